//! JUnit XML: a suite for each pack and a test for each case.

use std::io;
use std::time::Duration;

use quick_xml::events::{BytesDecl, BytesText, Event};

use super::words::{self, Problem};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{AS_IT_WAS, CaseResult, Library, Outcome, Run, Standing};
use crate::text::{self, printable};

type Writer = quick_xml::Writer<Vec<u8>>;

struct Suite {
    name: String,
    /// `None` for the suite of the tests that belong to no pack.
    pack: Option<PackFacts>,
    tests: Vec<Test>,
}

struct PackFacts {
    skill: String,
    millis: u64,
    properties: [(&'static str, String); 3],
}

struct Test {
    name: String,
    millis: Option<u64>,
    status: Status,
    remarks: Vec<String>,
}

enum Status {
    Passed,
    Skipped(String),
    Problem { outcome: Outcome, message: String, detail: String },
}

impl Status {
    fn element(&self) -> Option<&'static str> {
        match self {
            Status::Passed => None,
            Status::Skipped(_) => Some("skipped"),
            Status::Problem { outcome: Outcome::Failed, .. } => Some("failure"),
            Status::Problem { .. } => Some("error"),
        }
    }
}

pub fn render(library: &Library) -> Result<String> {
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 4);
    write_suites(&mut writer, &suites(library))
        .map_err(|cause| Error::new(ErrorKind::Internal, format!("cannot write JUnit XML: {cause}")))?;
    let xml = String::from_utf8_lossy(writer.get_ref());
    Ok(format!("{}\n", text::inert(&xml)))
}

fn suites(library: &Library) -> Vec<Suite> {
    // A gate can be red or not scored although no single case caused that. It is then a test named `(gate)`.
    let mut general = words::problems(library);
    general.retain(|problem| problem.task.is_none());
    let gate_tests = |run: Option<&Run>| -> Vec<Test> {
        let own =
            general.iter().filter(|problem| problem.run.map(|run| &run.run_id) == run.map(|run| &run.run_id));
        own.map(|problem| untimed("(gate)", status(problem))).collect()
    };

    let mut suites = Vec::new();
    for run in &library.runs {
        let tasks = run.tasks.iter().chain(words::against::blocking_earlier_forms(run));
        let tests = tasks.map(|task| case(run, task)).chain(gate_tests(Some(run))).collect();
        let properties = [
            ("run_id", run.run_id.clone()),
            ("gate", run.gate.name().to_owned()),
            ("verdict", words::run_verdict(run)),
        ];
        let pack = PackFacts { skill: run.skill.clone(), millis: run.duration_ms, properties };
        suites.push(Suite { name: run.pack.clone(), pack: Some(pack), tests });
    }

    let mut tests = Vec::new();
    for pack in &library.without_evals {
        tests.push(untimed(pack, Status::Skipped("the pack has no evals".to_owned())));
    }
    for unrun in library.all_unrun_evals() {
        tests.push(untimed(&unrun.file, Status::Skipped(words::why_unrun(unrun))));
    }
    tests.extend(gate_tests(None));
    if !tests.is_empty() {
        suites.push(Suite { name: "(library)".to_owned(), pack: None, tests });
    }
    suites
}

fn untimed(name: &str, status: Status) -> Test {
    Test { name: name.to_owned(), millis: None, status, remarks: Vec::new() }
}

fn case(run: &Run, task: &CaseResult) -> Test {
    let status = if let Some(problem) = words::problem(run, task) {
        status(&problem)
    } else if task.passed {
        Status::Passed
    } else if task.standing == Some(Standing::AlreadyFailing) {
        Status::Skipped(format!("already failing: {}", text::one_line(&task.failures.join("; "), 1000)))
    } else {
        Status::Skipped(task.cause.clone().unwrap_or_default())
    };
    let form = if run.is_earlier_form(task) { AS_IT_WAS } else { "" };
    let times = task.trials.iter().filter_map(|trial| Some(trial.evidence.as_ref()?.duration_ms));
    let millis = Some(times.fold(0, u64::saturating_add));
    Test { name: format!("{}{form}", task.id), millis, status, remarks: words::remarks(task) }
}

fn status(problem: &Problem) -> Status {
    Status::Problem {
        outcome: problem.outcome,
        message: text::one_line(&problem.message, 1000),
        detail: problem.detail.unwrap_or(&problem.message).to_owned(),
    }
}

fn write_suites(writer: &mut Writer, suites: &[Suite]) -> io::Result<()> {
    let tests: Vec<&Test> = suites.iter().flat_map(|suite| &suite.tests).collect();
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    // The schema that Jenkins's xUnit plugin enforces allows no count of skipped tests here.
    let attributes = [
        ("name", "skillgate".to_owned()),
        ("tests", tests.len().to_string()),
        ("failures", count(&tests, "failure")),
        ("errors", count(&tests, "error")),
    ];
    element(writer, "testsuites", &attributes)
        .write_inner_content(|writer| suites.iter().try_for_each(|suite| write_suite(writer, suite)))?;
    Ok(())
}

fn write_suite(writer: &mut Writer, suite: &Suite) -> io::Result<()> {
    let tests: Vec<&Test> = suite.tests.iter().collect();
    let mut attributes = vec![
        ("name", suite.name.clone()),
        ("tests", tests.len().to_string()),
        ("skipped", count(&tests, "skipped")),
        ("errors", count(&tests, "error")),
        ("failures", count(&tests, "failure")),
    ];
    attributes.extend(suite.pack.as_ref().map(|pack| ("time", seconds(pack.millis))));
    element(writer, "testsuite", &attributes).write_inner_content(|writer| {
        if let Some(pack) = &suite.pack {
            write_properties(writer, pack)?;
        }
        tests.iter().try_for_each(|test| write_test(writer, suite, test))
    })?;
    Ok(())
}

fn write_properties(writer: &mut Writer, pack: &PackFacts) -> io::Result<()> {
    writer.create_element("properties").write_inner_content(|writer| {
        for (name, value) in &pack.properties {
            let attributes = [("name", (*name).to_owned()), ("value", value.clone())];
            element(writer, "property", &attributes).write_empty()?;
        }
        Ok(())
    })?;
    Ok(())
}

fn write_test(writer: &mut Writer, suite: &Suite, test: &Test) -> io::Result<()> {
    let mut attributes = vec![("name", test.name.clone())];
    attributes.extend(suite.pack.as_ref().map(|pack| ("classname", pack.skill.clone())));
    attributes.extend(test.millis.map(|millis| ("time", seconds(millis))));
    let start = element(writer, "testcase", &attributes);
    if test.status.element().is_none() && test.remarks.is_empty() {
        start.write_empty()?;
        return Ok(());
    }
    start.write_inner_content(|writer| {
        write_status(writer, &test.status)?;
        if !test.remarks.is_empty() {
            let remarks = printable(&test.remarks.join("; "));
            writer.create_element("system-out").write_text_content(BytesText::new(&remarks))?;
        }
        Ok(())
    })?;
    Ok(())
}

fn write_status(writer: &mut Writer, status: &Status) -> io::Result<()> {
    let name = status.element().unwrap_or_default();
    match status {
        Status::Passed => {}
        Status::Skipped(cause) => {
            element(writer, name, &[("message", cause.clone())]).write_empty()?;
        }
        Status::Problem { outcome, message, detail } => {
            let attributes = [("message", message.clone()), ("type", outcome.name().to_owned())];
            element(writer, name, &attributes).write_text_content(BytesText::new(&printable(detail)))?;
        }
    }
    Ok(())
}

/// XML has no way to write most control characters, so each value is made printable.
fn element<'a>(
    writer: &'a mut Writer,
    name: &'static str,
    attributes: &[(&str, String)],
) -> quick_xml::ElementWriter<'a, Vec<u8>> {
    let mut element = writer.create_element(name);
    for (key, value) in attributes {
        element = element.with_attribute((*key, printable(value).as_str()));
    }
    element
}

fn count(tests: &[&Test], element: &str) -> String {
    tests.iter().filter(|test| test.status.element() == Some(element)).count().to_string()
}

fn seconds(millis: u64) -> String {
    format!("{:.3}", Duration::from_millis(millis).as_secs_f64())
}
