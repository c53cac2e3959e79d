//! Sends each kind of check to the code that makes it, and combines checks under `any_of` and `not`.

use std::pin::Pin;

use super::context::CheckContext;
use super::json::Document;
use super::observation::{Observation, Truth};
use super::{budgets, calls, golden, grounding, json, mocks, paths, search, verifier};
use crate::pack::{Check, CheckTarget};
use crate::record::Content;
use crate::text;

/// The future is boxed, because checks can contain other checks.
pub fn observe<'a>(
    context: CheckContext<'a>,
    check: &'a Check,
) -> Pin<Box<dyn Future<Output = Observation> + Send + 'a>> {
    Box::pin(async move { try_observe(context, check).await.unwrap_or_else(|obstacle| obstacle) })
}

/// An error says why the check could not be made.
async fn try_observe<'a>(context: CheckContext<'a>, check: &'a Check) -> Result<Observation, Observation> {
    let usage = context.evidence.usage;
    Ok(match check {
        Check::Output(path) => paths::output(context, path).await,
        Check::Contains(target, text) => {
            search::contains(context, &context.read(target).await?, text).await?
        }
        Check::Matches(target, pattern, count) => {
            search::matches(context, &context.read(target).await?, pattern, *count).await?
        }
        Check::MinPages(path, least) => match &*context.file(path).await?.content {
            Content::Document { pages: Some(pages), .. } => Observation::new(
                Truth::of(*pages as u64 >= *least),
                format!("{path} has {}; it needs {least} or more", text::count(*pages, "page")),
            ),
            _ => Observation::broken(format!("{path} is not a PDF")),
        },
        Check::Golden(target, how) => {
            let reading = context.read(target).await?;
            let is_answer = matches!(target, CheckTarget::File(path) if context.is_saved_answer(path));
            let target = if is_answer { &CheckTarget::Answer } else { target };
            golden::compare(context.checker.case, *how, target, reading.label, &reading.content).await
        }
        Check::JsonSchema(target, schema) => json::schema(&document(context, target).await?, schema),
        Check::JsonValue(target, value) => json::value(&document(context, target).await?, value),
        Check::FileExists(glob) => paths::exists(context, glob).await,
        Check::FileCreated(glob) => paths::created(context, glob).await,
        Check::FileUnchanged(glob) => paths::unchanged(context, glob),
        Check::ChangesWithin(allowed) => paths::changes_within(context, allowed),
        Check::FilesMatch(glob, pattern) => paths::files_match(context, glob, pattern).await,
        Check::Command(script) => verifier::run(context, script).await,
        Check::ToolCalled(call, count) => calls::called(context, call, *count)?,
        Check::ToolOrder(wanted, order) => calls::in_order(context, wanted, *order)?,
        Check::MockCalled(name, filter, count) => mocks::called(context.evidence, name, filter, *count),
        Check::SkillLoaded(name) => calls::skill_loaded(context, name)?,
        Check::MaxInputTokens(most) => budgets::tokens(usage.input_tokens, *most, "input tokens"),
        Check::MaxOutputTokens(most) => budgets::tokens(usage.output_tokens, *most, "output tokens"),
        Check::TokensTotal(most) => budgets::tokens(usage.tokens(), *most, "tokens"),
        Check::MaxSteps(most) => budgets::steps(Some(*most), context.evidence),
        Check::Grounded(target, rules) => {
            grounding::check(context, &document(context, target).await?, rules).await?
        }
        Check::AnyOf(choices) => any_of(context, choices).await,
        Check::Not(inner) => {
            let mut observation = observe(context, inner).await;
            // A failed "contains" is clear by itself, but a failed "exists" or "succeeded" needs this
            // explanation.
            if observation.truth == Truth::Holds && !matches!(**inner, Check::Contains(..)) {
                observation.message.push_str(", which this case does not allow");
            }
            Observation { truth: observation.truth.negated(), ..observation }
        }
        Check::Unknown { name, cause } => {
            Observation::unknown(format!("`{name}` cannot be checked: {cause}"))
        }
    })
}

pub async fn document<'a>(
    context: CheckContext<'a>,
    target: &'a CheckTarget,
) -> Result<Document<'a>, Observation> {
    Document::parse(target, &context.read(target).await?)
}

async fn any_of<'a>(context: CheckContext<'a>, choices: &'a [Check]) -> Observation {
    let mut misses = Vec::new();
    for choice in choices {
        match observe(context, choice).await {
            observation if observation.truth == Truth::Holds => return observation,
            observation => misses.push(observation),
        }
    }
    let truth = misses.iter().map(|observation| observation.truth).min().unwrap_or(Truth::Unknown);
    let how = if truth == Truth::Unknown { "is known to have passed" } else { "passed" };
    Observation::new(truth, format!("no check under `any_of` {how}"))
        .list(misses.iter().map(|observation| &observation.message))
}
