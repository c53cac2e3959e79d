//! `case import`.

use serde_json::{Value, json};

use super::{CASES, greeter, written};

const EMPTY: &str = "# Ours.\ncases: []\n";

fn imported(name: &str, content: impl AsRef<[u8]>, flags: &str) -> Value {
    let project = greeter(EMPTY);
    project.write(name, content);
    project.run(&format!("case import {name} {flags}")).exits(0);
    written(&project)["cases"].clone()
}

#[test]
fn every_way_of_saving_a_sheet_gives_the_same_cases() {
    let wanted = json!([
        {"id": "007", "prompt": "Greet \"Zoë\", then; wave\ntwice", "contains": ["1.10"], "status": "pinned"},
        {"id": "cat", "prompt": "Name a cat", "should_trigger": false, "status": "pinned"},
    ]);
    let table = |mark: &str| {
        "id@prompt@expected@should_trigger\n007@\"Greet \"\"Zoë\"\", then; wave\ntwice\"@1.10@TRUE\ncat@Name a cat@@FALSE\n".replace('@', mark)
    };
    let lines = r#"{"id": "007", "prompt": "Greet \"Zo\u00eb\", then; wave\ntwice", "contains": 1.10, "golden": null}

{"id": "cat", "prompt": "Name a cat", "no_trigger": true}"#;
    let titled = table(";").replace("prompt;expected;should_trigger", " Prompt ;EXPECTED;Should trigger;");
    for (name, content) in [
        ("a.csv", table(",")),
        ("a.csv", format!("\u{feff}sep=;\nPrompt;;\n;;\n{titled};;;\n").replace('\n', "\r\n")),
        ("a.tsv", table("\t").replace('\n', "\r")),
        ("a.jsonl", lines.to_owned()),
        ("a.json", format!("[{}]", lines.replace("\n\n", ",\n"))),
    ] {
        assert_eq!(imported(name, &content, ""), wanted, "{content}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{}", table("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(imported("a.txt", utf16, ""), wanted);
    let latin: Vec<u8> = table(",").chars().map(|c| u8::try_from(c).unwrap()).collect();
    assert_eq!(imported("a.csv", latin, "--encoding windows-1252"), wanted);
}

#[test]
fn columns_go_by_the_names_that_people_give_them() {
    let sheet = "ID,Prompt,Expected Output,must contain,Must-Not-Contain,Expected behaviour,x-Checked by\n\
                 a,p,A greeting.,Ada,Bo,It waves.,me\n";
    let wanted = json!([{
        "id": "a", "prompt": "p", "contains": ["Ada"], "not_contains": ["Bo"], "expected": "A greeting.",
        "assertions": ["It waves."], "status": "pinned",
    }]);
    assert_eq!(imported("a.csv", sheet, ""), wanted);
}

#[test]
fn json_may_escape_an_emoji() {
    assert_eq!(imported("a.jsonl", r#"{"prompt": "Wave \ud83d\udc4b"}"#, "")[0]["prompt"], "Wave 👋");
}

#[test]
fn records_keep_the_keys_that_have_no_column() {
    let case = json!({"id": "a", "prompt": "p", "expected": "Prose.", "checks": [{"contains": "1"}], "budgets": {"max_steps": 3}, "status": "draft"});
    assert_eq!(imported("a.yaml", json!({"cases": [case]}).to_string(), ""), json!([case]));
}

#[test]
fn a_doubtful_row_stops_the_import_and_names_its_line() {
    let project = greeter(EMPTY);
    let sheets: [(&str, &[u8], &str); 16] = [
        ("a.csv", b"id,prompt\na,fine\n\nb,\"open\nc,lost\n", "a.csv:4: a quote opens"),
        ("a.csv", b"id,prompt\na,one, two\n", "a.csv:2: `two` is in a cell after the last column"),
        ("a.csv", b"id,prompt\na,p\nb,\n", "a.csv:3: this case has no `prompt`"),
        ("a.csv", b"id,prompt\na,p\na,q\n", "a.csv:3: the id `a` is already used at a.csv:2"),
        ("a.csv", b"prompt,no_trigger\np,maybe\n", "a.csv:2: `maybe` is not a valid value"),
        ("a.csv", b"prompt,no_trigger,should_trigger\np,1,1\n", "two columns give different values"),
        ("a.csv", b"prompt,expcted\np,x\n", "did you mean `expected`?"),
        ("a.csv", b"prompt,input\np,../agent.sh\n", "neither in the pack nor below"),
        ("a.csv", b"prompt\ncaf\xe9\n", "a.csv:2: this is not UTF-8"),
        ("a.csv", b"question,answer\nq,a\n", "no column called `prompt`"),
        ("a.csv", b"prompt\n", "contains no cases"),
        ("a.jsonl", b"{\"prompt\": \"p\"}\n{\"prompt\": }\n", "a.jsonl:2:12"),
        ("a.yaml", b"- prompt: p\n  contains: Invoice #1042\n", "a.yaml:2:21"),
        (
            "a.csv",
            b"prompt,Forbidden words\np,sorry\n",
            "a.csv:2: `Forbidden words` is not a known column, and its name looks like a code check",
        ),
        (
            "a.json",
            b"[{\"prompt\": \"p\"},\n{\"prompt\": \"q\", \"regex\": \"a\"}]",
            "a.json:2: `regex` is not a known column",
        ),
        (
            "a.yaml",
            b"- prompt: p\n- {prompt: q, expected_output: {a: 1}}",
            "a.yaml:2: `expected_output` contains a value that is not text",
        ),
    ];
    for (name, content, cause) in sheets {
        project.write(name, content);
        project.run(&format!("case import greeter {name}")).exits(2).says(cause);
        assert_eq!(project.read(CASES), EMPTY);
    }
}

#[test]
fn rows_that_the_pack_has_fail_are_skipped_or_replace() {
    let before = "cases:\n  - id: one # first\n    prompt: old\n  - {id: two, prompt: Known by its prompt}\n";
    let project = greeter(before);
    project.write("data/names.txt", "Ada");
    project.write(
        "data/a.csv",
        "id,prompt,files,owner\none,new,,me\n,Known by its prompt,,\n,Greet them,names.txt,\n",
    );
    project.run("case import data/a.csv").exits(2).says("data/a.csv:2: the pack already has the case `one`");
    let dry = project.run("case import data/a.csv --on-conflict replace --dry-run").exits(0).stdout;
    assert_eq!(project.read(CASES), before);
    let skipping = project.run("case import data/a.csv --on-conflict skip").exits(0).stdout;
    project.run("case import data/a.csv --on-conflict replace").exits(0).says("replaced 3 cases");
    insta::assert_snapshot!([dry, skipping, project.read(CASES)].join("\n"));
    assert_eq!(project.read("skills/greeter/evals/fixtures/names.txt"), "Ada");
}

#[test]
fn numbers_are_read_as_spreadsheets_write_them() {
    let cases = imported("a.csv", "prompt;min_pass_rate;timeout\na;0,8;60,0\nb;80 %;60\n", "");
    for case in [&cases[0], &cases[1]] {
        assert_eq!((&case["min_pass_rate"], &case["timeout"]), (&json!(0.8), &json!(60)));
    }
    let project = greeter(EMPTY);
    project.write("a.csv", "prompt;timeout\na;1.200\n");
    project.run("case import a.csv").exits(2).says("a.csv:2: `1.200` is not a valid value for `timeout`");
}
