use std::collections::HashSet;
use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::diagnostic::{self, Source};
use crate::pack::Pack;
use crate::pack::checks::literal;
use crate::yaml;

fn read(file: &str, text: &str) -> Pack {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("demo");
    fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
    fs::write(root.join("SKILL.md"), "---\ndescription: A demo.\n---\n").unwrap();
    fs::write(root.join("skill-contract.json"), "{}").unwrap();
    fs::write(root.join(file), text).unwrap();
    Pack::read(&root).unwrap()
}

/// JSON made of the words that the formats use, in any arrangement.
fn eval_like() -> impl Strategy<Value = Value> {
    let key = "(evals|cases|tasks|tests|expects|suite|id|prompt|query|input|files|path|content|assertions|type|\
               should_trigger|expected_skill|scorers|vars|should|expect|expectedStatus|graders|pattern|setup|run)";
    let word = r"(true|1|\.\./a|/|\.|\(|regex|rubric|file\.exists|verifier\.fails|answered|é|)";
    let leaf = prop_oneof![Just(Value::Null), word.prop_map(Value::from)];
    leaf.prop_recursive(5, 60, 5, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            2 => prop::collection::vec((key, inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_arrangement_gives_sound_cases_or_a_fault(value in eval_like(), file in 0..3usize) {
        let pack = read(["evals/evals.json", "evals/evals.yaml", "evals/a/case.yaml"][file], &value.to_string());
        let ids: HashSet<&str> = pack.cases.iter().map(|case| &*case.id).collect();
        prop_assert!(file == 2 || pack.eval_files.len() == 1);
        if !diagnostic::has_errors(&pack.diagnostics) {
            prop_assert!(ids.len() == pack.cases.len() && !ids.contains(""));
            prop_assert!(pack.cases.iter().all(|case| !case.prompt.is_empty() || case.obstacle.is_some()));
        }
    }

    #[test]
    fn every_layout_gives_the_same_cases(written in prop::collection::vec((r"(?s)a.{0,12}", any::<bool>()), 1..6)) {
        let cases: Vec<Value> =
            written.iter().map(|(query, wanted)| json!({"query": query, "should_trigger": wanted})).collect();
        let lines: Vec<String> = cases.iter().map(Value::to_string).collect();
        for (file, text) in [
            ("evals/a.json", format!("{:#}", json!(cases))),
            ("evals/a.json", json!({"evals": cases}).to_string()),
            ("evals/a.jsonl", lines.join("\r\n")),
        ] {
            let pack = read(file, &text);
            let read: Vec<_> = pack.cases.iter().map(|case| (case.prompt.clone(), case.should_trigger)).collect();
            prop_assert_eq!((&read, &pack.diagnostics), (&written, &vec![]));
        }
    }

    #[test]
    fn any_text_is_json_or_has_a_fault(text in r#"("a"|\\ud83d|null|[-:,1é"\[\]{} \n]){0,20}"#) {
        let mut source = Source::new("a.json", &text);
        let node = yaml::parse_json(&mut source);
        prop_assert!(node.is_some() || source.has_errors());
        if let (Ok(value), false) = (serde_json::from_str::<Value>(&text), source.has_errors()) {
            let read = yaml::read(&mut source, &node.unwrap()).unwrap();
            prop_assert_eq!(literal::json(&read, &text), value);
        }
    }
}
