//! Shows and edits the questions that the judge is asked.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::draft::{Draft, Saved};
use super::ids::IdMaker;
use super::values::{items, list, mapping, set};
use crate::config::Config;
use crate::diagnostic;
use crate::error::{Error, Result};
use crate::files;
use crate::pack::{self, Pack};
use crate::settings::{Form, GUARD, Policy, Question};
use crate::text::near_miss;

const EXTRAS: [&str; 2] = ["judge", "extra_questions"];

/// A question to add.
#[derive(Debug, Clone, Default)]
pub struct NewQuestion {
    /// By default, it is made from the question's first words.
    pub id: Option<String>,
    pub ask: String,
    /// By default, a choice if there are options, and else yes/no.
    pub form: Option<Form>,
    /// The choices, or a score's levels from the lowest.
    pub options: Vec<String>,
    /// The options that pass. By default the first choice, or the upper half of the levels.
    pub passing: Vec<String>,
    /// The least probability of yes, or the lowest passing level.
    pub at_least: Option<f64>,
    pub warn_only: bool,
}

/// The judge's questions for one case. Without a case, they are those of the pack, and without a pack,
/// those of the project.
pub fn questions(config: &Config, folder: Option<&Path>, case: Option<&str>) -> Result<Policy> {
    let Some(folder) = folder else { return Ok(config.settings(&config.root)?.0.judge.policy(true, &[])) };
    let pack = Pack::read(&pack::folder(folder)?)?;
    if diagnostic::has_errors(&pack.diagnostics) {
        return Err(Error::faults(&files::shown(&pack.root), pack.diagnostics));
    }
    let settings = pack.settings.clone().or(&config.settings(&pack.root)?.0);
    let Some(id) = case else { return Ok(settings.judge.policy(true, &[])) };
    let case =
        pack.cases.iter().find(|case| case.id == id).ok_or_else(|| super::draft::no_case(&pack, id))?;
    Ok(case.settings().or(&settings).judge.policy(case.should_trigger, &case.assertions))
}

/// Adds a question to a pack, or to one of its cases.
pub fn add_question(config: &Config, folder: &Path, case: Option<&str>, new: &NewQuestion) -> Result<Saved> {
    let mut draft = Draft::open(folder)?;
    // A new question would override a pack's or a project's question with the same id.
    let mut taken: Vec<String> =
        questions(config, Some(folder), None)?.questions.into_iter().map(|asked| asked.id).collect();
    let cases = draft.pack.cases.iter().filter(|other| case.is_none_or(|id| other.id == id));
    taken.extend(
        cases.flat_map(|case| case.judge.on_case().policy(false, &[]).questions).map(|asked| asked.id),
    );
    if let Some(id) = new.id.as_ref().filter(|id| taken.contains(id)) {
        return Err(Error::invalid(format!("there is already a question `{id}`"))
            .hint("choose another --id, or change it with `skillgate judge set-question`"));
    }
    // Ids that start with `assertion` are reserved for a case's assertions.
    let words = new.ask.to_lowercase().replace("assertion", "");
    let id = new.id.clone().unwrap_or_else(|| IdMaker::new("_", taken).make(&words));
    let holder = judge_parent(&mut draft, case)?;
    let mut extras = extra_questions(holder);
    extras.push(new.written(&id));
    set(holder, &EXTRAS, extras.into());
    draft.save(Some(&id))
}

/// Removes a question of your own. A built-in one can only be made to warn.
pub fn remove_question(config: &Config, folder: &Path, case: Option<&str>, id: &str) -> Result<Saved> {
    if is_built_in(id) {
        return Err(Error::invalid(format!("`{id}` is built in, and cannot be removed")).hint(format!(
            "make it only warn with `skillgate judge set-question PACK --id {id} --on-fail warn`"
        )));
    }
    let mut draft = Draft::open(folder)?;
    let at = position(config, &mut draft, case, id)?;
    let holder = judge_parent(&mut draft, case)?;
    let mut extras = extra_questions(holder);
    extras.remove(at);
    set(holder, &EXTRAS, if extras.is_empty() { Value::Null } else { extras.into() });
    draft.save(Some(id))
}

/// Makes any question block or only warn, or rewords one of your own.
pub fn set_question(
    config: &Config,
    folder: &Path,
    case: Option<&str>,
    id: &str,
    blocking: Option<bool>,
    ask: Option<&str>,
) -> Result<Saved> {
    let mut draft = Draft::open(folder)?;
    let on_fail = blocking.map(|blocking| Value::from(if blocking { "block" } else { "warn" }));
    if !is_built_in(id) {
        let at = position(config, &mut draft, case, id)?;
        let parent = judge_parent(&mut draft, case)?;
        let extras = list(&mut parent[EXTRAS[0]][EXTRAS[1]]);
        let question = mapping(&mut extras[at]);
        let key = if question.contains_key("instructions") { "instructions" } else { "ask" };
        question.extend(ask.map(|ask| (key.to_owned(), ask.into())));
        question.extend(on_fail.map(|on_fail| ("on_fail".to_owned(), on_fail)));
    } else if ask.is_some() {
        return Err(Error::invalid(format!("`{id}` is built in, and cannot be reworded"))
            .hint("add your own with `skillgate judge add-question`"));
    } else if let Some(on_fail) = on_fail {
        set(judge_parent(&mut draft, case)?, &["judge", "on_fail", id], on_fail);
    }
    draft.save(Some(id))
}

fn is_built_in(id: &str) -> bool {
    id == GUARD || Question::built_in().iter().any(|question| question.id == id)
}

/// The mapping that the `judge` block belongs in: a case, or the top of the file.
fn judge_parent<'a>(draft: &'a mut Draft, case: Option<&str>) -> Result<&'a mut Map<String, Value>> {
    let Some(id) = case else { return draft.top() };
    let at = draft.position(id)?;
    Ok(mapping(&mut draft.cases()?[at]))
}

fn extra_questions(holder: &Map<String, Value>) -> Vec<Value> {
    holder.get(EXTRAS[0]).map(|judge| items(&judge[EXTRAS[1]]).to_vec()).unwrap_or_default()
}

/// The index of a question in its block. If it is defined elsewhere, the error says where.
fn position(config: &Config, draft: &mut Draft, case: Option<&str>, id: &str) -> Result<usize> {
    let own = extra_questions(judge_parent(draft, case)?);
    if let Some(at) = own.iter().position(|question| question["id"] == id) {
        return Ok(at);
    }
    let has =
        |holder: &Value| items(&holder[EXTRAS[0]][EXTRAS[1]]).iter().any(|question| question["id"] == id);
    let inherited = config.settings(&draft.pack.root)?.0.judge.policy(true, &[]).questions;
    let known = own
        .iter()
        .filter_map(|question| question["id"].as_str())
        .chain(inherited.iter().map(|asked| &*asked.id));
    let hint = if let Some(other) = items(&draft.file["cases"]).iter().find(|case| has(case)) {
        format!("it belongs to one case; pass `--case {}`", other["id"].as_str().unwrap_or("ID"))
    } else if has(&draft.file) {
        "it belongs to the whole pack; run the command without --case".to_owned()
    } else if inherited.iter().any(|asked| asked.id == id) {
        "it comes from skillgate.yaml; change it there".to_owned()
    } else if id.starts_with("assertion_") {
        "it is one of a case's assertions; change those with `skillgate case edit`".to_owned()
    } else {
        near_miss(id, known).map_or("run `skillgate judge show` to see the ids".to_owned(), |meant| {
            format!("did you mean `{meant}`?")
        })
    };
    let holder = case.map_or(draft.pack.skill.name.clone(), |case| format!("the case `{case}`"));
    Err(Error::invalid(format!("{holder} has no question `{id}` of its own")).hint(hint))
}

impl NewQuestion {
    fn written(&self, id: &str) -> Value {
        let form = self.form.unwrap_or(if self.options.is_empty() { Form::YesNo } else { Form::Choice });
        let mut written = json!({"id": id, "type": form, "ask": self.ask.trim()});
        if !self.options.is_empty() {
            written[if form == Form::Score { "levels" } else { "choices" }] = json!(self.options);
        }
        // The passing options are written out, so that reordering the options later does not change it.
        let default_passing = match (self.at_least, form) {
            (Some(_), _) | (None, Form::YesNo) => &[][..],
            (None, Form::Score) => &self.options[self.options.len().div_ceil(2)..],
            (None, Form::Choice) => self.options.get(..1).unwrap_or_default(),
        };
        let passing = if self.passing.is_empty() { default_passing } else { &self.passing };
        let mut at_least = self.at_least;
        if at_least.is_none() && form == Form::Score && passing.is_empty() {
            at_least = Some(4.0);
        }
        let entries = mapping(&mut written);
        if !passing.is_empty() {
            set(entries, &["pass_if", "in"], json!(passing));
        }
        if let Some(least) = at_least {
            // Going through text writes 4 and not 4.0.
            set(entries, &["pass_if", "gte"], least.to_string().parse().unwrap_or_default());
        }
        if self.warn_only {
            set(entries, &["on_fail"], json!("warn"));
        }
        written
    }
}
