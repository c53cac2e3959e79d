//! The cases of agent-skill-verifier, with its skill-contract.json and skill-verification.yaml.

use super::fields::{Fields, Read};
use super::reader::{self, Reader};
use crate::pack::checks::read_json;
use crate::pack::{AnswerStatus, Call, Case, Check, CheckTarget, Count, Grounding, Order};
use crate::settings::{Activation, MAX_RUNS, Settings};
use crate::yaml::Node;

const CONTRACT: &str = "skill-contract.json";

/// The keys of skill-contract.json that affect a run. The rest of it is prose.
#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Contract {
    tool_order: Vec<String>,
    fixture_root: Option<String>,
}

impl Reader<'_> {
    pub fn verifier_cases(&mut self, file: &Node) -> Read<Vec<Case>> {
        let contract = self.contract()?;
        // Citations name files by their paths from where that tool runs, so the corpus keeps its path.
        let mut corpus = Case::default();
        if let Some(root) = &contract.fixture_root {
            self.copy(root, root, &(0..0), &mut corpus);
        }
        let order = contract.tool_order.iter().map(|tool| call(tool)).collect::<Read<Vec<Call>>>()?;
        let mut top = Fields::of(file);
        let items = if file.is_map() { top.items(&["cases"]) } else { file.items().iter().collect() };
        let mut cases = self.cases(&items, |_, fields, case| {
            (case.fixtures, case.obstacle) = (corpus.fixtures.clone(), corpus.obstacle.clone());
            question(fields, case)?;
            case.checks.extend(Check::tool_order(order.clone(), Order::IfCalled));
            Ok(())
        });
        self.rest_of_file(top, "cases", &mut cases);
        Ok(cases)
    }

    fn contract(&self) -> Read<Contract> {
        let Some(blob) = self.locator.tree.get(CONTRACT) else {
            return Err(format!("these cases need a {CONTRACT} beside SKILL.md, to name their files").into());
        };
        Ok(read_json(CONTRACT, blob)?)
    }
}

fn question(fields: &mut Fields, case: &mut Case) -> Read<()> {
    let mut input = fields.inner(&["input"])?;
    input.text(&["question"])?.unwrap_or_default().clone_into(&mut case.prompt);
    fields.join(input);
    // That tool always hands the skill to the model. Its `negative` is a question that has no answer.
    case.activation = Some(Activation::Forced);
    case.tags = fields.texts(&["kind"])?;
    case.min_pass_rate = reader::share(fields, &["minPassRate"])?;
    let grounding = Grounding::new(
        AnswerStatus::new(fields.required_text(&["expectedStatus"])?)?,
        &fields.texts(&["requiredSymbols"])?,
        &fields.texts(&["expectedCitationFiles"])?,
        &fields.texts(&["forbiddenClaims"])?,
    )?;
    if grounding.status != AnswerStatus::Answered {
        case.expected
            .push(format!("The agent gives no answer, with the status `{}`.", grounding.status.name()));
    }
    case.checks.push(Check::Grounded(CheckTarget::Answer, grounding));
    for tool in fields.texts(&["requiredTools"])? {
        case.checks.push(Check::ToolCalled(call(&tool)?, Count::SOME));
    }
    Ok(())
}

/// That tool's two built-in tools map to any agent's tools for searching and reading.
fn call(tool: &str) -> Read<Call> {
    Ok(Call::to(match tool {
        "repo_search" => "search",
        "read_file" => "read",
        other => other,
    })?)
}

/// The rules that skill-verification.yaml gives.
pub fn settings(reader: &mut Reader, file: &Node) -> Read<Settings> {
    let mut top = Fields::of(file);
    let (mut evaluation, mut gate) = (top.inner(&["evaluation"])?, top.inner(&["qualityGate"])?);
    let settings = Settings {
        runs: evaluation
            .number_that(&["runs"], &format!("from 1 to {MAX_RUNS}"), |runs| (1..=MAX_RUNS).contains(runs))?,
        threshold: reader::share(&mut evaluation, &["threshold"])?,
        seed: evaluation.number(&["seed"])?,
        timeout: reader::millis(&mut evaluation, &["timeoutMs"])?,
        max_flaky_rate: reader::share(&mut gate, &["maximumFlakyRate"])?,
        ..Settings::default()
    };
    // The other sections say how that tool runs and reports.
    evaluation.take(&["cases"]);
    gate.take(&["failOnThreshold"]);
    reader.unused(evaluation);
    reader.unused(gate);
    Ok(settings)
}

/// Where skill-verification.yaml names its cases.
pub fn cases_path(file: &Node) -> Option<&Node> {
    file.get("evaluation")?.get("cases")
}
