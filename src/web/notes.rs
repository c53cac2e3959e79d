//! Saving a reviewer's notes on a run: all of a form's, or one as it is typed.

use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use super::form::{ById, Form, Query, link};
use super::{App, Shared, run};
use crate::error::{Error, Result};
use crate::record::Run;
use crate::store::{Notes, Store};

/// Before a case's id, this names the field that holds its note as the page showed it.
const SHOWN: &str = "shown ";

#[derive(Deserialize)]
pub struct Edit {
    case: String,
    /// The note that the page started from. If it is `None`, the stored note is always replaced.
    shown: Option<String>,
    note: String,
}

impl Edit {
    /// Returns the note that is stored after the edit.
    fn save(&self, app: &App, run: &Run) -> Result<String> {
        if !run.tasks.iter().any(|task| task.id == self.case) {
            return Err(
                Error::invalid(format!("that run has no case `{}`", self.case)).hint("reload its page")
            );
        }
        let typed = app.secrets().mask(self.note.trim()).into_owned();
        Store::open(&app.config.state())?.change_note(&run.run_id, &self.case, |stored| match &self.shown {
            Some(shown) if shown.trim() != stored => merge(stored, &typed),
            _ => typed.clone(),
        })
    }
}

/// Merges a note that another tab has changed with the typed one, so that neither text is lost.
fn merge(stored: &str, typed: &str) -> String {
    if typed.contains(stored) {
        typed.to_owned()
    } else if stored.contains(typed) {
        stored.to_owned()
    } else {
        format!("{stored}\n\n{typed}")
    }
}

/// For the page's script. The answer is the stored note, as text.
pub async fn save_one(
    State(app): Shared,
    Query(ById { id }): Query<ById>,
    Form(edit): Form<Edit>,
) -> Result<String> {
    edit.save(&app, &run::load(&app, &id)?)
}

pub async fn save_all(
    State(app): Shared,
    Query(ById { id }): Query<ById>,
    Form(fields): Form<Notes>,
) -> Result<Response> {
    let (run, secrets) = (run::load(&app, &id)?, app.secrets());
    let mut sentences = vec!["Saved your notes.".to_owned()];
    for (case, note) in fields.iter().filter(|(name, _)| !name.starts_with(SHOWN)) {
        let shown = fields.get(&format!("{SHOWN}{case}")).cloned();
        if shown.as_deref().map(str::trim) == Some(note.trim()) {
            continue;
        }
        let stored = Edit { case: case.clone(), shown, note: note.clone() }.save(&app, &run)?;
        if stored != secrets.mask(note.trim()) {
            sentences
                .push(format!("The note on {case} was changed in another tab too, and now has both texts."));
        }
    }
    Ok(app.redirect_with_notice(Ok(sentences.join(" ")), &link("run", "id", &run.run_id)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_loses_neither_text_and_repeats_none() {
        for (stored, typed, expected) in
            [("a", "b", "a\n\nb"), ("a", "a b", "a b"), ("a b", "b", "a b"), ("", "b", "b"), ("a", "", "a")]
        {
            assert_eq!(merge(stored, typed), expected);
        }
    }
}
