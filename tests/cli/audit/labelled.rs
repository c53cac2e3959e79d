//! `judge audit --labelled`: the files that it reads, and where the rule draws its lines.

use serde_json::{Value, json};

use super::{GUARD, audit, counts};
use crate::support::{Judge, Project};

/// Passes an answer that holds "Paris".
fn judge() -> Judge {
    Judge::new(|request| {
        let passes = request.state()["agent_words_unverified"].as_str().unwrap().contains("Paris");
        request.answer(|id| if passes || id == GUARD { 0.95 } else { 0.05 })
    })
}

#[test]
fn the_verdict_needs_evidence_either_way() {
    let judge = judge();
    let project = Project::new().judged_by(&judge);
    for (false_passes, wrong, false_fails, right, code) in [
        (0, 16, 0, 6, 0),
        (0, 15, 0, 6, 2),
        (0, 16, 0, 5, 2),
        (4, 50, 10, 50, 0),
        (9, 50, 0, 6, 2),
        (10, 50, 0, 6, 1),
        (0, 16, 15, 50, 2),
        (0, 16, 16, 50, 1),
        (1, 1, 1, 1, 2),
        (0, 0, 0, 20, 2),
    ] {
        let rows = [
            "q,Paris,no\n".repeat(false_passes),
            "q,Lyon,no\n".repeat(wrong - false_passes),
            "q,Lyon,yes\n".repeat(false_fails),
            "q,Paris,yes\n".repeat(right - false_fails),
        ];
        project.write("labels.csv", format!("task,answer,ok\n{}", rows.concat()));
        let found = counts(&audit(&project, "--labelled labels.csv", code)["overall"]);
        assert!(found.starts_with(&format!("{false_passes}/{wrong} {false_fails}/{right}")), "{found}");
    }
}

#[test]
fn files_are_read_as_people_save_them() {
    let right = json!({"id": 1, "task": "Capital, of France?", "answer": "Paris, é", "expected": "City of Light", "aliases": ["paris"], "ok": true});
    let wrong = json!({"ID": "2", "Prompt": "Capital?", "Output": 69, "Reference": "Paris", "Label": "FAIL", "by": "me"});
    let table = "ID;Question;Response;Expected;Aliases;Verdict\r\n1;Capital, of France?;Paris, é;City of Light;a city|paris;Yes\r\n;;;;;\r\n2;Capital?;69;Paris;; 0 \r\n";
    let utf16 =
        format!("\u{feff}{}", table.replace(';', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; 6] = [
        format!("{right}\n{wrong}").into(),
        format!("\u{feff}{right}\r\n\r\n{wrong:#}\r\n").into(),
        format!("{:#}", json!([right, wrong])).into(),
        format!("My labels\r\n\r\n{table}").into(),
        utf16,
        "id,task,answer,expected,aliases,ok\n1,\"Capital, of France?\",\"Paris, é\",City of Light,paris,TRUE\n2,Capital?,69,Paris,,FALSE\n3,Later,Nice\n".into(),
    ];
    for file in files {
        let judge = judge();
        let project = Project::new().judged_by(&judge);
        project.write("labels", &file);
        let found = audit(&project, "--labelled labels --jobs 1", 2);
        assert_eq!(counts(&found["overall"]), "0/1 0/1 0/2 0/2", "{}", String::from_utf8_lossy(&file));
        assert_eq!(counts(&found["baseline"]), "0/1 0/1 0/0 0/0");
        assert_eq!(found["items"][1]["id"], "2");
        let state = judge.requests()[0].state();
        let shown =
            [&state["task"], &state["agent_words_unverified"], &state["expected_outcome"]["description"]];
        assert_eq!(shown, ["Capital, of France?", "Paris, é", "City of Light"]);
    }
}

#[test]
fn a_file_that_cannot_be_read_for_sure_is_refused_with_its_line() {
    let judge = judge();
    let project = Project::new().judged_by(&judge);
    let files: [&[u8]; 14] = [
        b"",
        b"PK\x03\x04",
        b"task,answer,ok\nq,caf\xe9,yes\n",
        b"task,answer,ok\n",
        b"task,ok\nq,yes\n",
        b"task,answer,ok\r\nq,a,yes\r\n\r\nq,a,maybe\r\n",
        b"task,answer,ok\nq,a, b,yes\n",
        b"task,answer,ok\nq,\"a,yes\nq,b,no\n",
        b"question,answer,response,ok\nq,a,b,yes\n",
        b"task,answer,ok,fails\nq,a,no,corectness\n",
        b"task,answer,ok,fails\nq,a,yes,correctness\n",
        b"{\"task\": \"q\", \"answer\": \"a\", \"ok\": true}\n{\"task\": \"q\",}\n",
        b"{\"task\": \"q\", \"answer\": \"a\", \"ok\": true}\n\n{\"task\": \" \", \"answer\": \"a\", \"ok\": true}\n",
        b"[1]",
    ];
    let errors = files.map(|file| {
        project.write("labels", file);
        let error = project.run("judge audit --labelled labels --json").exits(2).json()["error"].clone();
        let next = error["hint"].as_str().or(error["diagnostics"][0]["fix"].as_str());
        format!("{}\n  {}\n", error["message"].as_str().unwrap(), next.unwrap_or("-"))
    });
    insta::assert_snapshot!(errors.concat());
    assert!(judge.requests().is_empty());
}

#[test]
fn another_encoding_can_be_named() {
    let judge = judge();
    let project = Project::new().judged_by(&judge);
    project.write("labels.csv", b"task,answer,ok\nq,caf\xe9,no\n");
    audit(&project, "--labelled labels.csv --encoding windows-1252", 2);
    assert_eq!(judge.requests()[0].state()["agent_words_unverified"], "café");
}

#[test]
fn rows_are_judged_under_a_pack_and_their_keys_are_masked() {
    let (judge, key) = (judge(), "sk-or-v1-0123456789abcdef0123456789abcdef");
    let project = Project::new().judged_by(&judge).with("OPENROUTER_API_KEY", key);
    project.pack(
        "greet",
        "judge: {extra_questions: [{id: warm, ask: Warm?}]}\ncases: [{id: a, prompt: Greet Bo.}]",
    );
    project.write("labels.csv", format!("id,task,answer,ok,fails\n{key},q,Paris {key},no,warm\n2,q,a,,\n"));
    let found = audit(&project, "skills/greet --labelled labels.csv", 2);
    let warm: &Value =
        found["questions"].as_array().unwrap().iter().find(|question| question["id"] == "warm").unwrap();
    assert_eq!(counts(warm), "1/1 0/0 0/1 0/1");
    assert_eq!(found["notes"], json!(["skipped 1 row with no verdict; the first is at labels.csv:3"]));
    assert_eq!(judge.requests()[0].state()["skill_instructions"], "Greet the person by name, warmly.");
    assert!(!format!("{found}{}", judge.requests()[0].body).contains(key));
}
