//! What goes to each judge provider, and what each kind of reply does to a run.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Judge, Project, Reply, Request};

const KEY: &str = "dummy-judge-key";
const ACCOUNT: &str = "0123456789abcdef0123456789abcdef";

/// The questions of the samples' requests. A negative case is asked no others.
const FERRIES: &str = "
cases:
- id: first
  prompt: say Osprey and Tern
  should_trigger: false
  judge: &ferries
    extra_questions:
    - {id: grounded, ask: Is it supported?}
    - {id: outcome, ask: How much is done?, choices: [complete, partial, not_done]}
    - id: quality
      ask: How usable is it?
      levels: [Unusable, Usable after edits, Ready to send]
      pass_if: {in: [Ready to send]}
- {id: second, prompt: say Osprey, should_trigger: false, judge: *ferries}
";
const HELLO: &str = "cases: [{id: hello, prompt: load; say Hello, assertions: [It greets.]}]";

/// Each lasting fault: its meaning in the index, and what the user reads of it.
const LASTING: [(&str, &str, &str); 8] = [
    ("bad_key", "did not accept the key from the variable SKILLGATE_", "put a valid key in SKILLGATE_"),
    ("no_credit", "has no credit left", "add credit"),
    ("unknown_model", "does not know the model `", "--model"),
    ("unknown_account", "does not know that account id", "--account-id"),
    ("model_not_allowed", "does not let this key use the model `gpt-6-luna`", "allow the model"),
    ("data_policy", "that your account's data policy allows", "privacy settings"),
    ("region", "does not serve this country", "select another judge"),
    ("invalid_request", "rejected the request", "--verbose"),
];

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/judge-replies")
}

fn read(file: &str) -> Value {
    serde_json::from_slice(&fs::read(folder().join(file)).unwrap()).unwrap()
}

#[derive(Clone, serde::Deserialize)]
struct Sample {
    file: String,
    status: u16,
    headers: std::collections::BTreeMap<String, String>,
    meaning: String,
}

impl Sample {
    fn all() -> Vec<Sample> {
        serde_json::from_value(read("index.json")).unwrap()
    }

    fn meaning(meaning: &str) -> Vec<Sample> {
        let found: Vec<Sample> = Sample::all().into_iter().filter(|one| one.meaning == meaning).collect();
        assert!(!found.is_empty(), "no sample means {meaning}");
        found
    }

    fn maker(&self) -> &str {
        self.file.split('/').next().unwrap()
    }

    fn reply(&self) -> Reply {
        Reply {
            headers: self.headers.clone().into_iter().collect(),
            ..Reply::new(self.status, read(&self.file))
        }
    }

    fn judge(&self) -> Judge {
        let sample = self.clone();
        Judge::new(move |_| sample.reply())
    }

    fn project(&self, judge: &Judge) -> Project {
        let model = read(&format!("{}/request.json", self.maker()))["model"].as_str().unwrap().to_owned();
        let project = match self.maker() {
            "typesafe" | "local" => judged("custom", judge).with("SKILLGATE_JUDGE_MODEL", model),
            maker => judged(maker, judge),
        };
        project.pack("greet", FERRIES);
        project
    }
}

/// A project with the pack `greet`, whose provider is reached at a stand-in.
pub fn judged(provider: &str, judge: &Judge) -> Project {
    let key = match provider {
        "openrouter" => "JEV_API_KEY",
        "openai" => "OPENAI_API_KEY",
        "cloudflare" => "CLOUDFLARE_API_TOKEN",
        _ => "CUSTOM_DECISION_API_KEY",
    };
    let project = Project::with_agent()
        .judged_by(judge)
        .with("SKILLGATE_JUDGE_PROVIDER", provider)
        .with("SKILLGATE_JUDGE_ACCOUNT_ID", ACCOUNT)
        .with(&format!("SKILLGATE_{key}"), KEY);
    project.pack("greet", HELLO);
    project
}

/// The error of a run that must not be scored, whichever verdict was expected.
#[track_caller]
fn unscored(project: &Project) -> String {
    project.run("check skills/greet --expect-fail").exits(2).says("NOT SCORED");
    let run = project.run("check skills/greet --json").exits(2).json();
    assert_eq!((&run["gate"], &run["error"]["kind"]), (&json!("not scored"), &json!("judge_unavailable")));
    assert!(run["error"]["hint"].is_string(), "{}", run["error"]);
    run["error"]["message"].as_str().unwrap().to_owned()
}

#[test]
fn every_sample_is_served_by_some_test() {
    let walk = walkdir::WalkDir::new(folder()).min_depth(2).into_iter().map(Result::unwrap);
    let on_disk: BTreeSet<PathBuf> =
        walk.filter(|entry| entry.file_name() != "request.json").map(walkdir::DirEntry::into_path).collect();
    assert_eq!(on_disk, Sample::all().iter().map(|sample| folder().join(&sample.file)).collect());
    let tested =
        [&LASTING.map(|(meaning, ..)| meaning)[..], &["ok", "retry", "too_long", "refusal"]].concat();
    for sample in Sample::all() {
        assert!(tested.contains(&&*sample.meaning), "no test serves {}", sample.file);
    }
}

/// What a JSON value has in it, without what it says.
fn shape(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, field)| (name, shape(field))).collect(),
        Value::Array(items) => items.iter().map(shape).collect(),
        other => json!(other.is_string()),
    }
}

#[test]
fn each_provider_is_asked_as_its_maker_documents_and_its_answers_are_read() {
    for sample in Sample::meaning("ok") {
        let judge = sample.judge();
        let run = sample.project(&judge).run("check skills/greet --case first --json").exits(0).json();
        let answers = &run["tasks"][0]["judge"]["answers"];
        for (id, choice, p) in
            [("grounded", "yes", 0.94), ("outcome", "complete", 0.88), ("quality", "Ready to send", 0.82)]
        {
            assert_eq!(answers[id]["choice"], choice, "{}", sample.file);
            // The provider's own figure for confidence is another one in each sample.
            assert!(
                (answers[id]["confidence"].as_f64().unwrap() - (2.0 * p - 1.0)).abs() < 0.01,
                "{answers}"
            );
        }
        let [request] = &judge.requests()[..] else { panic!("{} was not asked once", sample.file) };
        let path = match sample.maker() {
            "openai" => "/v1/decisions".to_owned(),
            "cloudflare" => format!("/v1/accounts/{ACCOUNT}/ai/run/@cf/cloudflare/clef"),
            _ => "/v1/systemone".to_owned(),
        };
        assert_eq!(request.path, path);
        assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
        assert_eq!(request.headers["content-type"], "application/json");
        let (mut sent, mut documented) =
            (request.body.clone(), read(&format!("{}/request.json", sample.maker())));
        assert_eq!(sent["model"], documented["model"]);
        // The guard comes last, and the samples neither ask nor answer it.
        match &mut sent["questions"] {
            Value::Array(list) => assert_eq!(list.pop().unwrap()["name"], "no_grader_text"),
            by_id => assert!(by_id.as_object_mut().unwrap().shift_remove("no_grader_text").is_some()),
        }
        let state = [&mut sent, &mut documented].map(|body| body["state"].take().is_object());
        assert_eq!((state[0], shape(&sent)), (state[1], shape(&documented)), "{}", sample.file);
    }
}

#[test]
fn a_temporary_fault_is_retried_no_sooner_than_the_provider_asks() {
    for sample in Sample::meaning("retry") {
        let times = Arc::new(Mutex::new(Vec::new()));
        let (seen, fault, ok) =
            (Arc::clone(&times), sample.clone(), format!("{}/200-ok.json", sample.maker()));
        let judge = Judge::new(move |request| {
            seen.lock().unwrap().push(Instant::now());
            if request.number == 0 { fault.reply() } else { Reply::new(200, read(&ok)) }
        });
        sample.project(&judge).run("check skills/greet --case first").exits(0);
        let [first, second] = times.lock().unwrap()[..] else {
            panic!("{} was not asked twice", sample.file)
        };
        let asked = sample.headers.get("retry-after").map_or(0, |seconds| seconds.parse().unwrap());
        assert!(second - first >= Duration::from_secs(asked), "{}", sample.file);
    }
}

#[test]
fn a_wait_past_the_deadline_is_not_sat_out() {
    for (name, wait) in [
        ("retry-after", "3600"),
        ("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"),
        ("retry-after-ms", "3600000"),
    ] {
        let judge = Judge::new(move |_| Reply {
            headers: vec![(name.into(), wait.into())],
            ..Reply::new(429, "slow down")
        });
        assert!(unscored(&judged("custom", &judge)).contains("was still busy"));
        assert_eq!(judge.requests().len(), 2, "one request for each of two runs");
    }
}

#[test]
fn a_lasting_fault_is_asked_once_put_plainly_and_stops_the_spending() {
    let status_code = Regex::new(r"\b[2-5][0-9][0-9]\b|HTTP").unwrap();
    for (meaning, what, next) in LASTING {
        for sample in Sample::meaning(meaning) {
            let judge = sample.judge();
            let project = sample.project(&judge);
            let ran = project.run("check skills/greet --jobs 1 --expect-fail --json").exits(2);
            assert_eq!(ran.outcomes(), ["not scored"; 2], "{}", sample.file);
            assert_eq!((judge.requests().len(), project.agent_calls().len()), (1, 1), "{}", sample.file);
            let error = &ran.json()["error"];
            let (message, hint) = (error["message"].as_str().unwrap(), error["hint"].as_str().unwrap());
            assert!(message.contains(what) && hint.contains(next), "{}: {error}", sample.file);
            assert!(!status_code.is_match(&format!("{message} {hint}")), "{error}");
            assert_eq!((&error["kind"], &error["upstream"]), (&json!("judge_unavailable"), &Value::Null));
        }
    }
}

#[test]
fn a_page_from_a_proxy_is_not_blamed_on_the_key() {
    for status in [403, 407] {
        let judge = Judge::new(move |_| Reply::new(status, "<html><h1>Access denied</h1></html>"));
        let ran = judged("openai", &judge).run("check skills/greet").exits(2);
        ran.says("blocked by a proxy or a firewall").says("check the proxy variables").never_says("key");
        assert_eq!(judge.requests().len(), 1);
    }
}

#[test]
fn a_refusal_leaves_the_other_cases_scored_and_only_its_own_is_asked_again() {
    for sample in Sample::meaning("refusal") {
        let (refusal, ok) = (sample.clone(), format!("{}/200-ok.json", sample.maker()));
        let is_refused = |request: &Request| request.state().to_string().contains("Tern");
        let judge =
            Judge::new(
                move |request| {
                    if is_refused(request) { refusal.reply() } else { Reply::new(200, read(&ok)) }
                },
            );
        let project = sample.project(&judge);
        for _ in 0..2 {
            let ran = project.run("check skills/greet --jobs 1 --json").exits(2);
            assert_eq!(ran.outcomes(), ["not scored", "passed"], "{}", sample.file);
            ran.says("refused to answer the question `").says("reword the question");
        }
        assert_eq!(project.agent_calls(), ["first 1", "second 1"]);
        assert_eq!(judge.requests().iter().filter(|request| !is_refused(request)).count(), 1);
    }
}

#[test]
fn a_request_that_is_refused_for_one_question_loses_no_other_answer() {
    let refusals = [
        (502, read("openrouter/502-refusal.json")),
        (400, json!({"error": {"code": "content_filter", "message": "Filtered."}})),
    ];
    // The refused question, the probability of a pass on the others, and the exit code.
    let rows = [("assertion_1", 0.99, 2), ("assertion_1", 0.01, 1), ("no_grader_text", 0.99, 0)];
    for (status, body) in refusals {
        for (refused, p, code) in rows {
            let body = body.clone();
            let judge = Judge::new(move |request| {
                let is_asked = request.questions().iter().any(|(id, _)| *id == refused);
                if is_asked { Reply::new(status, &body) } else { request.answer(|_| p) }
            });
            let run = judged("openrouter", &judge).run("check skills/greet --json").exits(code).json();
            let answers = &run["tasks"][0]["judge"]["answers"];
            assert!(answers["correctness"].is_object() && answers[refused].is_null(), "{answers}");
        }
    }
}

#[test]
fn a_trial_that_was_too_long_is_not_scored_and_the_others_go_on() {
    for sample in Sample::meaning("too_long") {
        let judge = sample.judge();
        let ran = sample.project(&judge).run("check skills/greet --jobs 1").exits(2);
        ran.says("because it is too long").says("--window");
        assert_eq!(judge.requests().len(), 2, "{}", sample.file);
    }
}

#[test]
fn a_state_that_cloudflare_cut_in_silence_is_not_scored() {
    let judge = Judge::new(|request| edited(request, |reply| reply["usage"]["input_tokens"] = json!(2048)));
    let project = judged("cloudflare", &judge);
    project.pack("greet", "cases: [{id: long, prompt: load; yes hello there | head -n 4000 > output/a.txt}]");
    assert!(unscored(&project).contains("because it is too long"));
}

#[test]
fn answers_without_probabilities_count_beside_a_refusal() {
    let sparse = Sample::all().into_iter().find(|sample| sample.file.contains("sparse")).unwrap();
    let judge = sparse.judge();
    let run = sparse.project(&judge).run("check skills/greet --case first --json").exits(2).json();
    let answers = &run["tasks"][0]["judge"]["answers"];
    assert_eq!([&answers["outcome"]["outcome"], &answers["quality"]["outcome"]], ["passed"; 2]);
    assert_eq!([&answers["grounded"], &answers["outcome"]["confidence"]], [&Value::Null; 2]);
}

#[test]
fn verbose_adds_the_providers_reason_with_keys_masked() {
    let said = format!("{KEY} is revoked, like dumm***-key and {} another-saved-key", "x".repeat(405));
    let judge = Judge::new(move |_| Reply::new(401, json!({"error": {"message": said}})));
    let project = judged("openai", &judge).with("GATEWAY_TOKEN", "another-saved-key");
    project.run("check skills/greet").exits(2).says("did not accept the key").never_says("revoked");
    for command in
        ["check skills/greet --verbose", "check skills/greet --verbose --json", "judge test --verbose"]
    {
        let ran = project.run(command).exits(2);
        ran.says("HTTP 401").says("[masked key] is revoked").never_says("dumm").never_says("another-");
    }
}

/// A reply that would pass, but for one change.
fn edited(request: &Request, edit: impl Fn(&mut Value)) -> Reply {
    let mut reply = serde_json::from_str(&request.answer(|_| 0.99).body).unwrap();
    edit(&mut reply);
    Reply::new(200, reply)
}

#[test]
fn a_reply_that_is_no_decision_is_not_scored() {
    for (status, body, said) in [
        (200, "<html>Welcome</html>", "it is not JSON"),
        (200, "", "it is not JSON"),
        (200, "{}", "has no answers"),
        (200, "[]", "has no answers"),
        (200, r#"{"answers": {}}"#, "is missing"),
        (200, r#"{"choices": [{"message": {"content": "yes"}}]}"#, "is a chat endpoint"),
        (200, r#"{"error": {"code": 402, "message": "Broke."}}"#, "no credit"),
        (200, r#"{"success": false, "errors": [{"code": 10000}]}"#, "did not accept the key"),
        (404, "Not Found", "has no decision endpoint"),
    ] {
        let judge = Judge::new(move |_| Reply::new(status, body));
        let message = unscored(&judged("custom", &judge));
        assert!(message.contains(said), "{body}: {message}");
    }
}

#[test]
fn one_unsound_answer_among_passes_is_not_scored() {
    let sure = json!({"Correct": 0.02, "Incorrect": 0.98});
    for (id, answer, said) in [
        ("correctness", json!({"type": "choice", "choice": "Splendid"}), "was not offered"),
        ("correctness", json!({"choice": "Correct", "probabilities": {"Splendid": 1}}), "was not offered"),
        ("correctness", json!({"choice": "Correct", "probabilities": {"Correct": 0.3}}), "do not add up"),
        ("correctness", json!({"choice": "Correct", "probabilities": sure}), "contradicts"),
        ("correctness", json!({"type": "noul", "noul": 1}), "wrong type"),
        ("correctness", Value::Null, "is empty"),
        ("assertion_1", json!({"type": "noul", "noul": 99}), "from 0 to 1"),
        ("assertion_1", json!({"type": "noul", "noul": "yes"}), "from 0 to 1"),
    ] {
        let judge = Judge::new(move |request| edited(request, |reply| reply["answers"][id] = answer.clone()));
        let message = unscored(&judged("custom", &judge));
        assert!(message.contains(id) && message.contains(said), "{message}");
    }
    // In a list, the next answer must not stand in for a missing one.
    let judge = Judge::new(|request| {
        edited(request, |reply| drop(reply["answers"].as_array_mut().unwrap().remove(0)))
    });
    assert!(unscored(&judged("openai", &judge)).contains("`task_completion` is missing"));
}

#[test]
fn an_image_goes_to_each_provider_in_its_own_form() {
    const DRAWS: &str = r"cases: [{id: draw, prompt: 'load; printf ''\211PNG\r\n\032\n\0'' > output/a.png'}]";
    let (data, url) = ("iVBORw0KGgoA", "data:image/png;base64,iVBORw0KGgoA");
    for (provider, place, image) in [
        ("openrouter", "/assets/<image_1>", json!({"type": "image", "format": "png", "data_base64": data})),
        ("cloudflare", "/images/0", json!(url)),
        ("openai", "/input/0/content/2", json!({"type": "input_image", "image_url": url})),
    ] {
        let judge = Judge::lenient();
        judged(provider, &judge).pack("greet", DRAWS).run("check skills/greet").exits(0);
        let request = &judge.requests()[0];
        assert_eq!(request.body.pointer(place), Some(&image), "{provider}");
        assert_eq!(request.state()["files_produced"][0]["content"], "<image_1>");
    }
    let judge = Judge::lenient();
    assert!(unscored(judged("custom", &judge).pack("greet", DRAWS)).contains("output/a.png: it is an image"));
    assert!(judge.requests().is_empty());
}

#[test]
fn requests_share_a_connection_and_pass_by_the_proxy_on_loopback() {
    let judge = Judge::lenient();
    let project = judged("custom", &judge).with("HTTP_PROXY", "http://127.0.0.1:1");
    let cases = (1..=6).map(|n| format!("- {{id: c{n}, prompt: load; say {n}}}\n"));
    project.pack("greet", &format!("cases:\n{}", cases.collect::<Vec<_>>().concat()));
    project.run("check skills/greet --jobs 1").exits(0);
    let peers: BTreeSet<_> = judge.requests().iter().map(|request| request.peer).collect();
    assert_eq!((judge.requests().len(), peers.len()), (6, 1));
}
