//! Adding, editing and removing a case. A form that is refused comes back with all that was typed.

mod case_form;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use self::case_form::{CaseForm, MATCHES};
use super::fixtures::{MAX_UPLOAD_MIB, PackFiles};
use super::form::{Confirmation, Form, Query, link};
use super::{App, Shared, lock};
use crate::error::{Error, Result};
use crate::report::html::parts::ErrorView;
use crate::scaffold::{self, CaseRow, Saved};
use crate::secrets::Secrets;
use crate::{pack, record};

/// The case that each form for a new case has added, so that going back to the form adds no second one.
#[derive(Default)]
pub struct AddedCases(Mutex<HashMap<String, String>>);

#[derive(Deserialize)]
pub struct ByCase {
    pack: String,
    /// `None` means a new case.
    case: Option<String>,
    /// The id of a form for a new case. It differs for each form.
    form: Option<String>,
}

#[derive(Template, Default)]
#[template(path = "edit-case.html")]
struct CasePage {
    name: String,
    pack: String,
    case: Option<String>,
    /// The id under which this form adds a case.
    form: String,
    typed: CaseForm,
    other_keys: Option<String>,
    removable: bool,
    files: PackFiles,
    error: Option<Error>,
    /// The fields that were changed both here and in the file, each with the file's text.
    replaced: Vec<(String, String)>,
    /// The form now edits a different case than the user opened, so it also offers to save a new case.
    offers_new: bool,
}

impl CasePage {
    fn blank(app: &App, path: &str, form: String) -> CasePage {
        let folder = app.pack(path).ok();
        CasePage {
            name: folder.as_deref().map_or_else(|| path.to_owned(), pack::folder_name),
            pack: path.to_owned(),
            form,
            files: folder.as_deref().map(PackFiles::of).unwrap_or_default(),
            ..CasePage::default()
        }
    }

    /// Makes it the form of this case, and leaves its fields as they are.
    fn set_case(&mut self, row: &CaseRow, secrets: &Secrets) {
        self.case = Some(row.id.clone());
        self.other_keys = case_form::other_keys(row, secrets);
        self.removable = !row.original;
    }

    /// After a refused save, updates the form from the current version of the case `id`, so that it can be saved.
    fn update_from_pack(&mut self, id: &str, rows: &[CaseRow], secrets: &Secrets) -> Result<()> {
        let Some(row) = rows.iter().find(|row| row.id == id) else {
            self.handle_missing_case(id, rows, secrets);
            return Ok(());
        };
        if !row.editable {
            return Ok(());
        }
        let now = CaseForm::of(row, secrets)?;
        if self.case.is_none() {
            let error = Error::invalid(format!("this form has already added the case `{id}`"));
            self.error = Some(error.hint("save it again to change that case, or save it as a new case"));
            self.offers_new = true;
            self.typed.shown = now.shown;
        } else if let Err(error) = now.check_shown(&self.typed.shown) {
            self.error =
                Some(error.hint("the form now has those changes and yours; review it, and save again"));
            (self.typed, self.replaced) = self.typed.merged_into(&now, secrets)?;
        }
        self.set_case(row, secrets);
        Ok(())
    }

    /// The case `id` was renamed or removed.
    fn handle_missing_case(&mut self, id: &str, rows: &[CaseRow], secrets: &Secrets) {
        let is_same = |row: &&CaseRow| {
            row.editable && CaseForm::of(row, secrets).is_ok_and(|now| now.shown == self.typed.shown)
        };
        if let Some(row) = rows.iter().find(is_same) {
            let error = Error::invalid(format!("the case `{id}` is now called `{}`", row.id));
            self.error = Some(error.hint("nothing was saved; save again to change it under its new name"));
            self.offers_new = true;
            self.set_case(row, secrets);
        } else {
            let error = Error::invalid(format!("there is no case `{id}` any more"));
            self.error = Some(error.hint("nothing was saved; save again to add what is below as a new case"));
            self.case = None;
            id.clone_into(&mut self.typed.id);
        }
    }

    fn respond(&self, app: &App) -> Result<Response> {
        app.page("Skills", self.case.as_deref().unwrap_or("New case"), self)
    }
}

fn editable_case(folder: &Path, id: &str) -> Result<CaseRow> {
    match scaffold::list_cases(folder)?.into_iter().find(|row| row.id == id) {
        Some(row) if row.editable => Ok(row),
        Some(row) => {
            Err(Error::invalid(format!("`{id}` cannot be edited here"))
                .hint(format!("edit it in {}", row.file)))
        }
        None => {
            Err(Error::invalid(format!("there is no case `{id}`")).hint("the pack's page lists its cases"))
        }
    }
}

impl ByCase {
    /// The case that is named, or else the one that this form has added.
    fn id(&self, app: &App) -> Option<String> {
        if self.case.is_some() {
            return self.case.clone();
        }
        lock(&app.added_cases.0).get(self.form.as_ref()?).cloned()
    }

    fn save(&self, app: &App, typed: &CaseForm) -> Result<Saved> {
        let (folder, secrets) = (app.pack(&self.pack)?, app.secrets());
        if let Some(id) = self.id(app) {
            let old = CaseForm::of(&editable_case(&folder, &id)?, &secrets)?;
            old.check_shown(&typed.shown)?;
            return scaffold::edit_case(&folder, &id, &typed.changes(&old, &secrets)?);
        }
        let fields = typed.changes(&CaseForm::default(), &secrets)?;
        let saved = scaffold::add_case(&folder, Some(typed.id.as_str()), &fields, false)?;
        if let (Some(form), Some(id)) = (&self.form, &saved.id) {
            lock(&app.added_cases.0).insert(form.clone(), id.clone());
        }
        Ok(saved)
    }
}

pub async fn edit(State(app): Shared, Query(which): Query<ByCase>) -> Result<Response> {
    let folder = app.pack(&which.pack)?;
    let Some(id) = which.id(&app) else {
        if let Some(form) = which.form {
            return CasePage::blank(&app, &which.pack, form).respond(&app);
        }
        // The form's id is in its address, because going back loads that address again.
        let address = format!("{}&form={}", link("case", "pack", &which.pack), record::new_id());
        return Ok(Redirect::to(&address).into_response());
    };
    let (row, secrets) = (editable_case(&folder, &id)?, app.secrets());
    let mut page = CasePage::blank(&app, &which.pack, record::new_id());
    page.typed = CaseForm::of(&row, &secrets)?;
    page.set_case(&row, &secrets);
    page.offers_new = which.case.is_none();
    page.respond(&app)
}

pub async fn save(
    State(app): Shared,
    Query(which): Query<ByCase>,
    Form(typed): Form<CaseForm>,
) -> Result<Response> {
    let mut error = match which.save(&app, &typed) {
        Ok(saved) => return redirect_after_save(&app, Ok(saved), &which.pack),
        Err(error) => error,
    };
    let secrets = app.secrets();
    secrets.mask_record(&mut error)?;
    let blank = CasePage::blank(&app, &which.pack, record::new_id());
    let mut page = CasePage { case: which.case.clone(), typed, error: Some(error), ..blank };
    if let Some(id) = which.id(&app) {
        // If the pack cannot be read, the form stays unchanged. The user can fix the pack and send it again.
        if let Ok(rows) = app.pack(&which.pack).and_then(|folder| scaffold::list_cases(&folder)) {
            page.update_from_pack(&id, &rows, &secrets)?;
        }
    } else if let Some(form) = which.form {
        page.form = form;
    }
    Ok((StatusCode::BAD_REQUEST, page.respond(&app)?).into_response())
}

pub async fn remove(
    State(app): Shared,
    Query(which): Query<ByCase>,
    Form(Confirmation { shown }): Form<Confirmation>,
) -> Result<Response> {
    let (folder, id) = (app.pack(&which.pack)?, which.case.as_deref().unwrap_or_default());
    let now = CaseForm::of(&editable_case(&folder, id)?, &app.secrets())?;
    let removed = now.check_shown(&shown).and_then(|()| scaffold::remove_case(&folder, id));
    redirect_after_edit(&app, removed.map(|saved| (format!("Removed {id}."), saved)), &which.pack)
}

/// Redirects to the pack's page, which names the files that an edit wrote.
pub fn redirect_after_save(app: &App, saved: Result<Saved>, pack: &str) -> Result<Response> {
    let message = |saved: &Saved| match &saved.files[..] {
        [] => "There were no changes to save.".to_owned(),
        files => format!("Saved {} in {}.", saved.id.as_deref().unwrap_or_default(), files.join(" and ")),
    };
    redirect_after_edit(app, saved.map(|saved| (message(&saved), saved)), pack)
}

/// Redirects to the pack's page, which shows the sentence about an edit and the warnings that the edit caused.
pub fn redirect_after_edit(app: &App, edit: Result<(String, Saved)>, pack: &str) -> Result<Response> {
    let mut notice = edit.and_then(|(message, saved)| {
        if saved.warnings.is_empty() {
            return Ok(message);
        }
        // The notice is an error because only an error can show diagnostics.
        Err(Error { diagnostics: saved.warnings.into(), ..Error::invalid(message) })
    });
    app.secrets().mask_record(&mut notice)?;
    Ok(app.redirect_with_notice(notice, &link("pack", "pack", pack)))
}
