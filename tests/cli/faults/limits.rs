//! Each stated limit, at it and just past it, under a cap on memory and processor time.
//!
//! The caps are several times what a debug build needs. They catch growth of the wrong order, and time nothing.

use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{CHECK, capped, is_tidy, limited, memory_cap, nothing_is_left, passing, with_cases};
use crate::support::{Judge, Project, Ran, Reply};

const SKILL: &str = "skills/greeter/SKILL.md";
const CASES: &str = "skills/greeter/evals/cases.yaml";
const JUDGED: &str = "check skills/greeter --json";
const MIB: usize = 1 << 20;

/// A refusal comes quickly, in little memory, and before any agent runs.
#[track_caller]
fn is_refused(project: &Project, said: &str) {
    project.agent_calls();
    let ran = capped(project, 300, 30, CHECK).exits(2);
    assert_eq!(ran.says(said).json()["error"]["kind"], "invalid_input");
    assert!(project.agent_calls().is_empty());
    nothing_is_left(project);
}

#[track_caller]
fn check(project: &Project, mib: u64) -> Ran {
    let ran = capped(project, mib, 300, CHECK);
    is_tidy(project, &ran);
    ran
}

/// Repeats `line` at the end of a file, until that has `size` bytes.
fn pad(project: &Project, path: &str, line: &str, size: usize) {
    let text = project.read(path) + "\n" + &line.repeat(size / line.len() + 1);
    project.write(path, &text[..size]);
}

#[test]
#[ignore = "slow in a debug build"]
fn skill_md_may_have_2_mib() {
    let project = passing();
    pad(&project, SKILL, "Greet them with a word or two, and see [the list](#list).\n\n", 2 * MIB);
    check(&project, 200).exits(0);
    pad(&project, SKILL, "a", 2 * MIB + 1);
    is_refused(&project, "SKILL.md limit of 2 MiB");
}

#[test]
#[ignore = "slow in a debug build"]
fn an_eval_file_may_have_32_mib_and_100_000_cases() {
    let project = passing();
    let case = |number| {
        format!("- {{id: c{number}, prompt: 'load; say hello # {number:0250}', contains: [hello]}}\n")
    };
    project.write(CASES, format!("cases:\n{}", (0..100_000).map(case).collect::<String>()));
    pad(&project, CASES, "# A comment.\n", 32 * MIB);
    capped(&project, 1500, 600, &format!("{CHECK} --case c99999")).exits(0);
}

#[test]
#[ignore = "slow in a debug build"]
fn an_eval_file_past_its_limits_is_refused() {
    let project = passing();
    pad(&project, CASES, "# A comment.\n", 32 * MIB + 1);
    is_refused(&project, "eval file limit of 32 MiB");
    project.write(CASES, format!("cases:\n{}", "- a\n".repeat(100_001)));
    is_refused(&project, "limit of 100,000 cases");

    fs::remove_file(project.root.join(CASES)).unwrap();
    let case = r#"{"prompt": "a"}"#;
    let listed = |cases: &str| format!(r#"{{"evals": [{cases}{case}]}}"#);
    let deep = format!(r#"{{"prompt": "a", "x": {}{}}}"#, "[".repeat(5000), "]".repeat(5000));
    for (name, text, said) in [
        ("evals.json", listed(&" ".repeat(32 * MIB)), "limit of 32 MiB"),
        ("evals.json", listed(&format!("{case},").repeat(100_000)), "limit of 100,000 cases"),
        ("evals.json", listed(&format!("{deep},")), "limit of 64 levels"),
        ("evals.jsonl", case.to_owned() + &"\n".repeat(32 * MIB), "limit of 32 MiB"),
        ("evals.jsonl", format!("{case}\n").repeat(100_001), "limit of 100,000 cases"),
        ("evals.jsonl", format!("{case}\n{deep}\n"), "limit of 64 levels"),
    ] {
        let file = project.write(&format!("skills/greeter/evals/{name}"), text);
        is_refused(&project, said);
        fs::remove_file(file).unwrap();
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn yaml_may_have_64_levels_and_64_mib_with_its_aliases() {
    let project = passing();
    let with = |yaml: String| project.write(CASES, yaml + "\ncases: [{id: a, prompt: load}]");
    let nested = |levels| format!("x-deep: {}{}", "[".repeat(levels), "]".repeat(levels));
    with(nested(63));
    check(&project, 200).exits(0);
    for levels in [64, 5000] {
        with(nested(levels));
        is_refused(&project, "limit of 64 levels");
    }
    let copies = |count| format!("x-a: &a {}\nx-b: [{}]", "a".repeat(MIB / 4), "*a, ".repeat(count));
    with(copies(254));
    check(&project, 200).exits(0);
    let doubling = (1..60).map(|level| format!("x-{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    with(copies(256));
    is_refused(&project, "64 MiB");
    with(format!("x-0: &a0 a\n{}", doubling.collect::<String>()));
    is_refused(&project, TOO_MANY_VALUES);
}

const TOO_MANY_VALUES: &str = "over the limit of 2,000,000 values";

/// Runs skillgate in 2 GiB of address space.
fn in_2_gib(project: &Project, arguments: &str) -> Ran {
    limited(project, &memory_cap("-v", 2048), arguments)
}

/// As many items as fit in 32 MB, between `start` and `end`.
fn long_list(start: &str, item: &str, end: &str) -> String {
    format!("{start}{}{end}", item.repeat(32_000_000 / item.len()))
}

#[test]
#[ignore = "slow in a debug build"]
fn a_yaml_list_of_32_mb_is_refused_in_2_gib() {
    for (path, text) in [
        (CASES, long_list("cases:\n", "- a\n", "")),
        (CASES, long_list("[", "a,", "]")),
        ("skillgate.yaml", long_list("env: [", "a,", "]")),
    ] {
        let project = passing();
        project.write(path, text);
        in_2_gib(&project, CHECK).exits(2).says(TOO_MANY_VALUES);
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn a_list_just_within_the_limit_on_values_is_read_in_2_gib() {
    let project = passing();
    let with = |key: &str, item: &str| {
        project
            .write(CASES, format!("cases:\n- id: a\n  prompt: load\n  {key}: [{}]", item.repeat(1_999_990)));
        in_2_gib(&project, CHECK)
    };
    with("x-data", "a,").exits(0);
    with("contains", "a,").exits(2).says("over the limit of 400,000 checks");
    with("contains", "[],").exits(2).says("more than 200,000 errors and warnings");
}

#[test]
#[ignore = "slow in a debug build"]
fn an_alias_counts_as_all_the_values_that_it_stands_for() {
    let project = passing();
    let (row, table) = ("a,".repeat(1500), "*row,".repeat(1500));
    project
        .write(CASES, format!("x-row: &row [{row}]\nx-table: [{table}]\ncases: [{{id: a, prompt: load}}]"));
    is_refused(&project, TOO_MANY_VALUES);
}

#[test]
#[ignore = "slow in a debug build"]
fn a_json_list_of_32_mb_is_refused_in_2_gib() {
    let list = long_list("[", "0,", "0]");
    let with_case = |keys: &str| {
        let project = passing();
        project.write(CASES, format!("cases: [{{id: a, prompt: load, {keys}}}]"));
        project
    };
    for (project, path) in [
        (passing(), "evals.json"),
        (with_case("golden: {path: evals/goldens/a.json, match: json}"), "goldens/a.json"),
        (with_case("checks: [json_schema: evals/files/a.json]"), "files/a.json"),
    ] {
        project.write(&format!("skills/greeter/evals/{path}"), &list);
        in_2_gib(&project, CHECK).exits(2).says(TOO_MANY_VALUES);
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn a_table_of_32_mb_is_refused_in_2_gib() {
    let project = passing();
    let wide_row = format!("a{}\n", ",".repeat(999));
    for (name, text, said) in [
        ("long.csv", long_list("prompt\n", "a\n", ""), "over the limit of 100,000 rows"),
        ("wide.csv", long_list(&format!("prompt{}\n", ",x".repeat(999)), &wide_row, ""), TOO_MANY_VALUES),
        ("rows.jsonl", long_list("", "{}\n", ""), TOO_MANY_VALUES),
    ] {
        project.write(name, text);
        in_2_gib(&project, &format!("case import skills/greeter {name}")).exits(2).says(said);
    }
}

/// A pack of so many bytes in all.
fn weighing(bytes: u64) -> Project {
    let project = passing();
    let rest = (project.read(SKILL).len() + project.read(CASES).len()) as u64;
    File::create(project.root.join("skills/greeter/evals/large.bin")).unwrap().set_len(bytes - rest).unwrap();
    project
}

/// A pack with `count` more of what `make` makes. Links to one folder are quicker to make than so many files.
fn holding(count: usize, make: fn(&std::path::Path) -> std::io::Result<()>) -> Project {
    let project = passing();
    let evals = project.root.join("skills/greeter/evals");
    fs::create_dir(evals.join("many")).unwrap();
    (0..250).for_each(|number| make(&evals.join(format!("many/{number}"))).unwrap());
    (1..count / 250).for_each(|number| symlink("many", evals.join(format!("link{number}"))).unwrap());
    (0..count % 250).for_each(|number| make(&evals.join(number.to_string())).unwrap());
    project
}

#[test]
#[ignore = "slow in a debug build"]
fn a_pack_may_have_1_gib_and_50_000_files_or_folders() {
    check(&weighing(1 << 30), 200).exits(0);
    // With SKILL.md and cases.yaml.
    check(&holding(49_998, |path| fs::write(path, "")), 400).exits(0);
    // With evals/, and the 199 ways into many/.
    check(&holding(49_800, |path| fs::create_dir(path)), 200).exits(0);
}

#[test]
#[ignore = "slow in a debug build"]
fn a_pack_past_its_limits_is_refused() {
    is_refused(&weighing((1 << 30) + 1), "pack limit of 1 GiB");
    is_refused(&holding(49_999, |path| fs::write(path, "")), "pack limit of 50,000 files");
    is_refused(&holding(49_801, |path| fs::create_dir(path)), "pack limit of 50,000 folders");
}

/// A command that prints so many bytes, in lines.
fn printing(bytes: usize) -> String {
    format!("yes $(printf %09999d 0) | head -c {bytes}")
}

#[test]
#[ignore = "slow in a debug build"]
fn a_stream_may_have_256_mib() {
    // Half of it on each stream. The three events take 86 bytes.
    let case = |id, extra: usize| {
        let prompt = format!(
            "load; head -c {} /dev/zero >&2; echo \"$A\"; {}",
            128 * MIB,
            printing(128 * MIB - 86 + extra)
        );
        json!({"id": id, "prompt": format!(r#"A='{{"event":"answer","text":""}}'; {prompt}"#)})
    };
    let ran = check(&with_cases(&json!([case("at", 0), case("past", 1)])), 200).exits(2);
    assert_eq!(ran.says("limit of 256 MiB per trial").outcomes(), ["passed", "not scored"]);
}

#[test]
#[ignore = "slow in a debug build"]
fn an_answer_may_have_16_mib() {
    let case = |id, bytes, check: Value| json!({"id": id, "prompt": format!("load; {}", printing(bytes)), "checks": [check]});
    let project = with_cases(&json!([
        case("at", 16 * MIB, json!({"not_contains": "NaN"})),
        case("past", 16 * MIB + 1, json!({"not_contains": "NaN"})),
        case("unread", 100 * MIB, json!({"skill_loaded": "greeter"})),
        {"id": "verified", "prompt": format!("load; touch output/a; {}; echo NaN", printing(17 * MIB)), "checks": [{"command": "! grep -q NaN"}]},
    ]));
    let ran = check(&project, 400).exits(2);
    assert_eq!(
        ran.says("the answer is over the limit of 16 MiB").outcomes(),
        ["passed", "not scored", "passed", "not scored"]
    );
}

#[test]
#[ignore = "slow in a debug build"]
fn a_trial_may_have_10_000_tool_calls_each_kept_to_64_kib() {
    let calls = |count| format!(r#"load; yes '{{"event": "tool", "name": "shell"}}' | head -n {count}"#);
    let output = |bytes| format!("load; tool shell ls $(printf %0{bytes}d 0)");
    let trace = json!([{"not_contains": {"text": "NaN", "in": "trace"}}]);
    let project = with_cases(&json!([
        {"id": "at", "prompt": calls(9999)},
        {"id": "past", "prompt": calls(10_000)},
        {"id": "whole", "prompt": output(64 << 10), "checks": trace},
        {"id": "cut", "prompt": output((64 << 10) + 1), "checks": trace},
    ]));
    let ran = check(&project, 200).exits(2);
    ran.says("limit of 10,000 per trial").says("was not stored completely");
    assert_eq!(ran.outcomes(), ["passed", "not scored", "passed", "not scored"]);
}

#[test]
#[ignore = "slow in a debug build"]
fn an_event_may_have_a_million_values() {
    let event = |count, quote| {
        let zeros = format!("yes 0, | head -n {count} | tr -d '\\n'");
        format!(
            r#"load; printf '{{"event": "tool", "name": "a", "input": [{quote}'; {zeros}; echo '0{quote}]}}'"#
        )
    };
    let project = with_cases(&json!([
        {"id": "below", "prompt": event(999_000, "")},
        {"id": "past", "prompt": event(10_000_000, "")},
        {"id": "text", "prompt": event(2_000_000, "\"")},
    ]));
    let ran = check(&project, 300).exits(2);
    assert_eq!(ran.says("limit of one million JSON values").outcomes(), ["passed", "not scored", "passed"]);
}

/// The agent removes the skillgate that runs it, as an upgrade would, and may leave a `reader` in its place.
#[cfg(target_os = "linux")]
fn is_not_scored_or_reused_with(reader: &str) {
    let project = passing();
    let own = project.scratch.join("skillgate");
    fs::copy(env!("CARGO_BIN_EXE_skillgate"), &own).unwrap();
    if !reader.is_empty() {
        project.program("../skillgate (deleted)", reader);
    }
    let sample = fs::canonicalize("tests/samples/documents/report.docx").unwrap();
    let prompt = format!("load; rm -f {}; cp {} a.docx", own.display(), sample.display());
    project.pack(
        "greeter",
        &json!({"cases": [{"id": "a", "prompt": prompt, "golden": {"output_path": "a.docx"}, "not_contains": "zebra"}]}).to_string(),
    );
    // A shell starts it, so that no other test's fork still holds the copy open for writing.
    let start =
        format!("until {0} --version >/dev/null; do sleep 0.1; done; exec {0} {CHECK}", own.display());
    let ran = project.ran(project.other("sh").args(["-c", &start]).output().unwrap()).exits(2);
    is_tidy(&project, ran.says("reader crashed, timed out or could not start"));
    project.run(CHECK).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_document_reader_that_cannot_start_or_crashes_is_an_outage() {
    is_not_scored_or_reused_with("");
    is_not_scored_or_reused_with("kill -KILL $$");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow: waits a minute for the reader"]
fn a_document_may_take_a_minute_to_read() {
    is_not_scored_or_reused_with("exec sleep 600");
}

#[test]
#[ignore = "slow in a debug build"]
fn a_check_reads_a_file_of_16_mib_whatever_else_was_written() {
    let four = format!("for name in a b c d; do {} > output/$name; done", printing(16 * MIB));
    let case = |id, prompt: String, file| json!({"id": id, "prompt": format!("load; {prompt}"), "checks": [{"contains": {"text": "000", "in": file}}]});
    let project = with_cases(&json!([
        case("one-past", format!("{} > output/a", printing(16 * MIB + 1)), "output/a"),
        case("all-past", format!("{four}; printf 000 > output/e"), "output/e"),
    ]));
    let ran = check(&project, 400).exits(2);
    assert_eq!(ran.says("limit of 16 MiB for one file").outcomes(), ["not scored", "passed"]);
    ran.says("limit of 16 MiB that can be shown").says("limit of 64 MiB");
}

#[test]
#[ignore = "slow in a debug build"]
fn checks_see_more_changed_files_than_the_5000_that_are_listed() {
    let make = |count| format!("cd output; seq {count} | xargs touch");
    let within = json!([{"changes_within": ["output/"]}, {"file_exists": "output/5000"}]);
    let project = with_cases(&json!([
        {"id": "at", "prompt": format!("load; {}", make(5000)), "checks": within},
        {"id": "past", "prompt": format!("load; {}", make(5001)), "checks": within},
        {"id": "outside", "prompt": format!("load; touch z; {}", make(5001)), "checks": within},
        {"id": "setup-past", "prompt": "load", "setup": make(5001), "checks": within},
    ]));
    let ran = check(&project, 200).exits(1);
    assert_eq!(ran.outcomes(), ["passed", "passed", "failed", "passed"]);
    assert_eq!([0, 1].map(|case| ran.trial(case)["evidence"]["files_cut"] == true), [false, true]);
}

#[test]
fn a_prompt_past_120_kib_comes_on_stdin_alone() {
    let case = |id, bytes: usize, seen: usize| json!({"id": id, "prompt": "a".repeat(bytes), "entry": "echo ${#SKILLGATE_TASK} $(wc -c) .", "contains": [format!("{seen} {bytes} .")]});
    let project = with_cases(&json!([case("at", 120 << 10, 120 << 10), case("past", (120 << 10) + 1, 0)]));
    capped(&project, 200, 60, "check skills/greeter --offline").exits(0);
}

#[test]
fn a_judge_may_be_asked_64_questions_about_4_images() {
    let judge = Judge::lenient();
    let project = |questions: usize, images| {
        let draw =
            format!(r"load; for n in $(seq {images}); do printf '\211PNG\r\n\032\n\0' > output/$n.png; done");
        // Six are built in.
        let assertions: Vec<_> = (6..questions).map(|number| format!("It has part {number}.")).collect();
        let project =
            with_cases(&json!([{"id": "a", "prompt": draw, "assertions": assertions}])).judged_by(&judge);
        project.with("SKILLGATE_JUDGE_PROVIDER", "openai").with("OPENAI_API_KEY", "dummy-judge-key")
    };
    capped(&project(64, 4), 200, 60, JUDGED).exits(0);
    assert_eq!(judge.requests()[0].questions().len(), 64);
    is_refused(&project(65, 4), "65 questions for the judge, over the limit of 64");
    capped(&project(64, 5), 200, 60, JUDGED).exits(2).says("output/5.png");
}

#[test]
fn a_judges_reply_may_have_4_mib() {
    for (size, code) in [(4 * MIB, 0), (4 * MIB + 1, 2)] {
        let judge = Judge::new(move |request| {
            let body = request.answer(|_| 0.99).body;
            Reply::new(200, " ".repeat(size - body.len()) + &body)
        });
        let ran = capped(&passing().judged_by(&judge), 200, 60, JUDGED).exits(code);
        assert_eq!(ran.stdout.contains("limit of 4 MiB"), code == 2);
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn a_table_of_cases_may_have_32_mib() {
    let project = passing();
    project.write("cases.csv", "id,prompt\ntwo,load");
    for (size, code, said) in [(32 * MIB, 0, "1 case"), (32 * MIB + 1, 2, "32 MiB")] {
        pad(&project, "cases.csv", &format!("{}\n", " ".repeat(1000)), size);
        capped(&project, 400, 120, "case import skills/greeter cases.csv").exits(code).says(said);
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn an_archive_may_have_50_000_entries() {
    let project = passing();
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (entries, code, said) in [(50_000, 0, "greeter"), (50_001, 2, "limit of 50,000 files")] {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file("SKILL.md", stored).unwrap();
        archive.write_all(project.read(SKILL).as_bytes()).unwrap();
        (1..entries).for_each(|number| archive.add_directory(number.to_string(), stored).unwrap());
        project.write("a.zip", archive.finish().unwrap().into_inner());
        capped(&project, 200, 60, "import a.zip --dest imported").exits(code).says(said);
        nothing_is_left(&project);
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn a_case_may_run_1000_times_with_256_jobs() {
    let project = passing();
    let ran =
        capped(&project, 2000, 600, "check skills/greeter --no-judge --json --runs 1000 --jobs 256").exits(0);
    assert_eq!(project.agent_calls().len(), 1000);
    is_tidy(&project, &ran);
}

#[test]
fn a_low_soft_limit_on_open_files_does_not_limit_the_jobs() {
    // Each agent waits until the last has started, so all 64 run at once.
    let prompt = "load; cd $(dirname $0); until [ $(wc -l < calls) -ge 64 ]; do sleep 1; done";
    let project = with_cases(&json!([{"id": "a", "prompt": prompt}]));
    limited(&project, "ulimit -Sn 256", "check skills/greeter --no-judge --runs 64 --jobs 64").exits(0);
    assert_eq!(project.agent_calls().len(), 64);
}

#[test]
fn a_setting_past_its_limit_is_refused() {
    let project = passing();
    for (command, most) in [
        ("check --runs", 1000),
        ("check --jobs", 256),
        ("check --timeout", 604_800),
        ("mutate skills/greeter --max-mutants", 2000),
    ] {
        capped(&project, 200, 60, &format!("{command} {most} --no-judge --dry-run")).exits(0);
        let refused = capped(&project, 200, 60, &format!("{command} {} --no-judge", most + 1)).exits(2);
        assert!(refused.stderr.replace(',', "").contains(&most.to_string()), "{}", refused.stderr);
    }
    assert!(project.agent_calls().is_empty());
}
