use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::pack::Pack;

fn read(file: &str, text: &str) -> Pack {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("demo");
    fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
    fs::write(root.join("SKILL.md"), "---\ndescription: A demo.\n---\n").unwrap();
    fs::write(root.join(file), text).unwrap();
    Pack::read(&root).unwrap()
}

proptest! {
    #![proptest_config(crate::seeded())]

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
}
