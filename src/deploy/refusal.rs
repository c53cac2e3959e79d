//! Says why a pack may not be deployed, and what would change that.

use super::report::Report;
use crate::error::{Error, Result};
use crate::gate::clearance::{Decision, command_digest, strictest, unmet_setting};
use crate::record::{Run, RunAgent, RunFacts};
use crate::runner::ConfiguredPack;
use crate::settings::{Harness, Settings};
use crate::store::Store;
use crate::{config, files, text, tree};

#[derive(Debug)]
pub struct Refusal {
    /// The current version of the pack was checked, and failed.
    pub red: bool,
    pub error: Error,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal { red: false, error }
    }
}

/// `source` gives the arguments that open a run which is not in the store.
pub fn red(
    configured: &ConfiguredPack,
    decision: &Decision,
    source: impl Fn(&str) -> Option<String>,
) -> Refusal {
    let (mut newest, mut commands) = (Vec::<&RunFacts>::new(), Vec::new());
    for red in &decision.reds {
        if newest.iter().all(|known| known.agent != red.agent) {
            newest.push(red);
            let own: Vec<&RunFacts> = decision.reds.iter().filter(|other| other.agent == red.agent).collect();
            commands.push(clearing_command(configured, &red.agent, &own));
        }
    }
    commands.dedup();
    let name = &configured.pack.skill.name;
    let say = |red: &&RunFacts| format!("{name} on {} is red: {}", red.agent, red.failure());
    let message = newest.iter().map(say).collect::<Vec<_>>().join("; ");
    let open = |red: &&RunFacts| source(&red.run_id).unwrap_or_else(|| red.run_id.clone());
    let hint = format!(
        "see why with `skillgate report {}`; then fix the pack, or get a green run with {}",
        newest.first().map(open).unwrap_or_default(),
        commands.join(" and with ")
    );
    let mut alternative = String::new();
    if let Some(red) = newest.iter().find(|red| could_be_ruled_out(red, decision, &configured.settings)) {
        let advice = "set `harness` and `model` in skillgate.yaml to those that it is meant for";
        alternative = format!(". If the skill is not meant for {}, {advice}", red.agent);
    }
    let mut error = Error::invalid(message).hint(hint + &alternative);
    // The UI has no field for a stricter rule, so there too only the command can clear such a red.
    if rule_flags(configured, &decision.reds.iter().collect::<Vec<_>>()).is_empty() {
        let on_model = newest.iter().any(|red| red.agent.harness != Harness::Script);
        let place = if on_model { " on the same agent and model" } else { "" };
        error = error.ui_hint(format!(
            "see why on the History page; then fix the pack, or get a green run{place} with “Reuse nothing” ticked{alternative}"
        ));
    }
    Refusal { red: true, error }
}

/// Whether it would stop blocking if the settings named a real agent on which the pack is green.
fn could_be_ruled_out(red: &RunFacts, decision: &Decision, settings: &Settings) -> bool {
    let is_elsewhere = |green: &RunFacts| green.agent != red.agent && green.agent.harness != Harness::Command;
    red.agent.harness != Harness::Script
        && unmet_setting(settings, &red.agent).is_none()
        && decision.greens.iter().any(is_elsewhere)
}

/// The command whose green result would clear all these red runs of one agent.
fn clearing_command(configured: &ConfiguredPack, agent: &RunAgent, reds: &[&RunFacts]) -> String {
    let mut words = vec![check_command(configured), "--fresh".to_owned()];
    words.extend(agent_flags(&configured.settings, agent));
    words.extend(rule_flags(configured, reds));
    let command = config::variable("SKILLGATE_COMMAND").or_else(|| configured.settings.command.clone());
    let is_set = command.is_some_and(|line| agent.may_be_command(Some(&command_digest(&line))));
    let rest = if agent.harness == Harness::Command && !is_set { " with that run's --command" } else { "" };
    format!("`{}`{rest}", words.join(" "))
}

fn agent_flags(settings: &Settings, agent: &RunAgent) -> Vec<String> {
    // A complete run on any agent clears the red of a script.
    if agent.harness == Harness::Script {
        return Vec::new();
    }
    let mut flags = vec![format!("--harness {}", agent.harness.name())];
    for (flag, used, named) in [
        ("--model", &agent.model, &settings.model),
        ("--reasoning-effort", &agent.reasoning_effort, &settings.reasoning_effort),
    ] {
        match used {
            Some(value) => flags.push(format!("{flag} {}", text::shell_word(value))),
            None if named.is_some() => flags.push(format!("{flag}=")),
            None => {}
        }
    }
    flags
}

/// The flags that make a run as strict as the red runs were, if they were stricter than the pack.
fn rule_flags(configured: &ConfiguredPack, reds: &[&RunFacts]) -> Vec<String> {
    let own = configured.rules();
    let needed = reds.iter().map(|red| red.rules).fold(own, strictest);
    let mut flags = Vec::new();
    if needed.runs > own.runs {
        flags.push(format!("--runs {}", needed.runs));
    } else if needed.confirm != own.confirm {
        flags.push(format!("--confirm {}", needed.confirm));
    }
    let raised_floors = configured.pack.cases.iter().flat_map(|case| {
        let floors = reds.iter().filter_map(|red| red.failed.get(&case.id).copied());
        floors.filter(|floor| *floor > configured.floor(case))
    });
    for (flag, needed, own) in [
        ("--threshold", Some(needed.threshold), Some(own.threshold)),
        ("--min-pass-rate", raised_floors.reduce(f64::max), None),
        ("--max-flaky-rate", needed.max_flaky_rate, own.max_flaky_rate),
        ("--min-lift", needed.min_lift, own.min_lift),
    ] {
        if needed != own {
            flags.extend(needed.map(|value| format!("{flag} {value}")));
        }
    }
    flags
}

fn check_command(configured: &ConfiguredPack) -> String {
    format!("skillgate check {}", text::shell_word(&files::shown(&configured.pack.root)))
}

pub fn no_green(configured: &ConfiguredPack, store: Option<&Store>) -> Result<Refusal> {
    let name = &configured.pack.skill.name;
    let mut message = format!("the current version of {name} has never been checked");
    if let Some(store) = store
        && let Some(explanation) = explain_no_green(configured, store)?
    {
        message = explanation;
    }
    let error = Error::invalid(message)
        .hint(format!("run `{}` on all cases, with a judge", check_command(configured)))
        .ui_hint("open the pack and run all its cases with a judge");
    Ok(error.into())
}

/// Why the last green run and the latest run do not allow a deploy. `None` if they give no reason.
fn explain_no_green(configured: &ConfiguredPack, store: &Store) -> Result<Option<String>> {
    let name = &configured.pack.skill.name;
    let mut opening = format!("{name} has no green run that allows a deploy");
    let mut has_changed = false;
    let mut causes = Vec::new();
    let green = store.last_green(&configured.path)?;
    if let Some(green) = &green {
        if let Some(changes) = changes(green, configured)? {
            opening = format!("{name} has changed since it last passed (run {}): {changes}", green.run_id);
            has_changed = true;
        } else if let Some(shortfall) = shortfall(green, configured) {
            causes.push(format!("its last green run ({}) {shortfall}", green.run_id));
        }
    }
    if let Some(latest) = store.headings(Some((&configured.path, "")), 1)?.pop()
        && green.is_none_or(|green| green.run_id != latest.run_id)
        && let Some(shortfall) = shortfall(&store.run(&latest.run_id)?, configured)
    {
        causes.push(format!("its latest run ({}) {shortfall}", latest.run_id));
    }
    if !has_changed && causes.is_empty() {
        return Ok(None);
    }
    causes.insert(0, opening);
    Ok(Some(causes.join("; ")))
}

pub fn not_in_report(configured: &ConfiguredPack, report: &Report) -> Result<Refusal> {
    let name = &configured.pack.skill.name;
    let cause = match report.nearest_run(configured)? {
        None => "it has no run of this pack".to_owned(),
        Some(run) if run.digest.is_none() => format!("its run {} could not start", run.run_id),
        Some(run) => match (changes(run, configured)?, shortfall(run, configured)) {
            (Some(changes), _) => format!("the pack has changed since its run {}: {changes}", run.run_id),
            (None, Some(shortfall)) => format!("its run {} {shortfall}", run.run_id),
            (None, None) => {
                format!("its run {} is missing cases or trials that the pack requires", run.run_id)
            }
        },
    };
    let problem = report.error().map(|error| format!("; {}", error.message)).unwrap_or_default();
    let error = Error::invalid(format!(
        "the report has no green run for the current version of {name}; {cause}{problem}"
    ));
    let hint =
        "give the report of a run of this commit that had all cases and a judge, and include all its shards";
    Ok(error.hint(hint).into())
}

/// Why a run does not allow a deploy of this pack. It ends a sentence that starts with "the run".
pub fn shortfall(run: &Run, configured: &ConfiguredPack) -> Option<String> {
    run.shortfall().or_else(|| {
        let agent = run.setup.as_ref()?.agent();
        let setting = unmet_setting(&configured.settings, &agent)?;
        Some(format!("was on {agent}, while the pack's settings name {setting}"))
    })
}

/// What has changed in a pack since a run, in a few words. `None` if nothing has.
pub fn changes(run: &Run, configured: &ConfiguredPack) -> Result<Option<String>> {
    let Some(digest) = &run.digest else { return Ok(None) };
    if configured.digests()?.contains(digest)
        && !configured.lost_an_executable(&tree::executables(&run.files))
    {
        return Ok(None);
    }
    let changes = tree::changes(&run.files, &configured.pack.manifest()?);
    Ok(Some(match changes.len() {
        0 => "its thresholds, budgets or other settings have changed".to_owned(),
        1..=8 => changes.join(", "),
        all => format!("{}, and {}", changes[..6].join(", "), text::count(all - 6, "other change")),
    }))
}
