//! `skillgate judge show`, and the commands that edit a pack's questions

use serde_json::json;

use super::authoring::Target;
use super::status::{GREEN, Status};
use super::{console, help, values};
use crate::config::Config;
use crate::error::Result;
use crate::record::SCHEMA;
use crate::report::screen::{BOLD, DIM, PLAIN, Screen, YELLOW};
use crate::scaffold::{self, NewQuestion};
use crate::settings::{Form, Policy, Question};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the questions that the judge is asked
    Show(Scope),
    /// Add a question of your own to a pack
    AddQuestion {
        #[command(flatten)]
        scope: Scope,
        #[command(flatten)]
        question: Add,
    },
    /// Remove a question of your own
    RemoveQuestion {
        #[command(flatten)]
        scope: Scope,
        /// The question to remove
        #[arg(long)]
        id: String,
    },
    /// Change a question's text, or whether it blocks or only warns
    SetQuestion {
        #[command(flatten)]
        scope: Scope,
        /// The question to change
        #[arg(long)]
        id: String,
        /// Whether a failing answer fails the trial (block) or only warns
        #[arg(long, value_name = "block|warn", value_parser = parse_on_fail, required_unless_present = "ask")]
        on_fail: Option<bool>,
        /// The new text, for a question of your own
        #[arg(long, value_name = "TEXT")]
        ask: Option<String>,
    },
}

#[derive(Debug, clap::Args)]
pub struct Scope {
    #[command(flatten)]
    target: Target,
    /// Only for this case
    #[arg(long, value_name = "ID")]
    case: Option<String>,
}

#[derive(Debug, clap::Args)]
#[command(after_help = help::after(
    "",
    &[
        "skillgate judge add-question pdf --ask 'Does every page have a title?'",
        "skillgate judge add-question pdf --ask 'How clear is it?' --levels poor,fair,good",
    ],
))]
pub struct Add {
    /// The question; write it so that yes, or a high score, is good
    #[arg(long, value_name = "TEXT")]
    ask: String,
    /// The question's id [default: its first words]
    #[arg(long)]
    id: Option<String>,
    /// The kind of answer: yes/no, choice or score [default: from --choices or --levels, else yes/no]
    #[arg(long = "type", value_name = "TYPE", value_parser = parse_form)]
    form: Option<Form>,
    /// The possible answers; separate them with commas, or repeat the flag
    #[arg(long, alias = "choice", value_name = "A,B", conflicts_with = "levels")]
    choices: Vec<String>,
    /// A score's levels, lowest first [default: 1 to 5]
    #[arg(long, value_name = "A,B")]
    levels: Vec<String>,
    /// The answers that pass [default: the first choice, or the upper half of the levels]
    #[arg(long, value_name = "A,B", conflicts_with = "at_least")]
    pass: Vec<String>,
    /// The minimum probability of yes, or the lowest level that passes [default: 0.8, for yes/no]
    #[arg(long, value_name = "N", value_parser = values::within(f64::MIN..=f64::MAX, "it must be a number"))]
    at_least: Option<f64>,
    /// A failing answer warns, and does not fail the trial
    #[arg(long)]
    warn_only: bool,
}

fn parse_form(name: &str) -> Result<Form, &'static str> {
    serde_json::from_value(name.to_lowercase().replace("yes-no", "yes/no").into())
        .map_err(|_| "use yes/no, choice or score")
}

fn parse_on_fail(name: &str) -> Result<bool, &'static str> {
    match &*name.to_lowercase() {
        "block" | "fail" | "fail the check" => Ok(true),
        "warn" | "warning" | "warn only" => Ok(false),
        _ => Err("use block or warn"),
    }
}

/// One value is a list with commas. When the flag is repeated, each value is whole and may hold commas.
fn split_list(values: Vec<String>) -> Vec<String> {
    match &values[..] {
        [only] => only.split(',').map(|value| value.trim().to_owned()).collect(),
        _ => values,
    }
}

impl From<Add> for NewQuestion {
    fn from(Add { ask, id, form, choices, levels, pass, at_least, warn_only }: Add) -> NewQuestion {
        let form = form.or((!levels.is_empty()).then_some(Form::Score));
        let options = split_list([choices, levels].concat());
        let passing = if pass.iter().all(|one| options.contains(one)) { pass } else { split_list(pass) };
        NewQuestion { id, ask, form, options, passing, at_least, warn_only }
    }
}

impl Command {
    pub fn run(self, config: &Config) -> Result<Status> {
        match self {
            Command::Show(Scope { target, case }) => {
                // Without a pack, this shows the project's own questions.
                let needs_pack = target.pack.is_some() || case.is_some();
                let found = target.folder(config);
                let folder = if needs_pack { Some(found?) } else { found.ok() };
                let policy = scaffold::questions(config, folder.as_deref(), case.as_deref())?;
                show(&policy.for_trial(true), target.json).map(|()| GREEN)
            }
            Command::AddQuestion { scope: Scope { target, case }, question } => {
                let saved = scaffold::add_question(
                    config,
                    &target.folder(config)?,
                    case.as_deref(),
                    &question.into(),
                )?;
                target.report("added the question", &saved)
            }
            Command::RemoveQuestion { scope: Scope { target, case }, id } => {
                let saved = scaffold::remove_question(config, &target.folder(config)?, case.as_deref(), &id)?;
                target.report("removed the question", &saved)
            }
            Command::SetQuestion { scope: Scope { target, case }, id, on_fail, ask } => {
                let folder = target.folder(config)?;
                let saved =
                    scaffold::set_question(config, &folder, case.as_deref(), &id, on_fail, ask.as_deref())?;
                target.report("changed the question", &saved)
            }
        }
    }
}

fn show(policy: &Policy, json: bool) -> Result<()> {
    let Policy { questions, min_confidence, on_unsure, guard_warns } = policy;
    if json {
        return console::json(
            &json!({"schema": SCHEMA, "questions": questions, "min_confidence": min_confidence, "on_unsure": on_unsure, "guard_warns": guard_warns}),
        );
    }
    let row = |question: &Question| {
        let passing: Vec<&str> =
            question.options.iter().filter(|option| option.pass).map(|option| &*option.value).collect();
        let threshold = if question.needs_majority() {
            String::new()
        } else {
            format!(" at {} or more", question.threshold)
        };
        let (style, effect) = if question.blocking {
            (PLAIN, "blocks")
        } else if policy.can_withhold_pass(question) {
            (PLAIN, "guards")
        } else {
            (YELLOW, "warns")
        };
        vec![
            (BOLD, question.id.clone()),
            (style, effect.to_owned()),
            (PLAIN, crate::text::one_line(&question.label, 60)),
            (DIM, format!("passes on {}{threshold}", passing.join(", "))),
        ]
    };
    let mut screen = Screen::default();
    if questions.is_empty() {
        screen.line(PLAIN, "The judge is asked nothing: this case tests only that the skill does not load.");
    } else {
        screen.table(0, &questions.iter().map(row).collect::<Vec<_>>()).gap();
        let on_unsure = json!(on_unsure);
        screen.line(
            DIM,
            format!("min_confidence {min_confidence}, on_unsure {}", on_unsure.as_str().unwrap_or_default()),
        );
    }
    console::out(&screen.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_value_is_split_at_commas_and_repeated_values_are_not() {
        for (given, expected) in [
            (&["poor, fair,good"][..], &["poor", "fair", "good"][..]),
            (&["yes, fully", "no"], &["yes, fully", "no"]),
            (&[], &[]),
        ] {
            assert_eq!(split_list(given.iter().map(ToString::to_string).collect()), expected);
        }
    }
}
