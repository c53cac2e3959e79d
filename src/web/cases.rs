//! Adding, editing and removing a case, and accepting an output as its golden.

use std::path::Path;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};

use super::form::{Form, Query, link};
use super::{App, Shared};
use crate::error::{Error, Result};
use crate::files;
use crate::pack::{self, Match};
use crate::report::html::parts::{Quote, Trouble};
use crate::scaffold::{self, CaseFields, Pick, Proposal, Saved};
use crate::secrets::{MASK, Secrets};

const MATCHES: [(Option<Match>, &str, &str); 4] = [
    (None, "", "An example for the judge"),
    (Some(Match::Json), "json", "To match as JSON"),
    (Some(Match::Lines), "lines", "To match line by line"),
    (Some(Match::Exact), "exact", "To match byte for byte"),
];

#[derive(Deserialize)]
pub struct ByCase {
    pack: String,
    /// With none, a new case.
    case: Option<String>,
}

/// A case as its form has it. A list has an item on each line, and a box that is not ticked is empty.
#[derive(Serialize, Deserialize, Default)]
#[serde(default)]
pub struct Typed {
    /// Names the case as it was when the form was shown.
    shown: String,
    /// An item of a list holds that list's separator, so the form would cut it in two.
    #[serde(skip)]
    splits_items: bool,
    #[serde(skip)]
    removable: bool,
    id: String,
    prompt: String,
    unrelated: String,
    draft: String,
    inputs: String,
    output: String,
    golden: String,
    compare: String,
    contains: String,
    not_contains: String,
    expected: String,
    assertions: String,
    entry: String,
    tags: String,
}

impl Typed {
    fn of(case: CaseFields) -> Typed {
        let lines = |list: Option<Vec<String>>| list.unwrap_or_default().join("\n");
        let tick = |ticked: bool| if ticked { "on" } else { "" }.to_owned();
        let compare = MATCHES.iter().find(|(own, ..)| *own == case.compare.flatten());
        let holds = |list: &Option<Vec<String>>, separator| {
            list.iter().flatten().any(|item| item.contains(separator))
        };
        let by_line = [&case.inputs, &case.contains, &case.not_contains, &case.assertions];
        Typed {
            shown: String::new(),
            splits_items: by_line.iter().any(|list| holds(list, '\n')) || holds(&case.tags, ','),
            removable: false,
            id: String::new(),
            prompt: case.prompt.unwrap_or_default(),
            unrelated: tick(case.should_trigger == Some(false)),
            draft: tick(case.draft == Some(true)),
            inputs: lines(case.inputs),
            output: case.output.unwrap_or_default(),
            golden: case.golden.unwrap_or_default(),
            compare: compare.map_or("", |(_, name, _)| name).to_owned(),
            contains: lines(case.contains),
            not_contains: lines(case.not_contains),
            expected: case.expected.unwrap_or_default(),
            assertions: lines(case.assertions),
            entry: case.entry.unwrap_or_default(),
            tags: case.tags.unwrap_or_default().join(", "),
        }
    }

    fn check_shown(&self, shown: &str) -> Result<()> {
        if self.shown == shown {
            return Ok(());
        }
        Err(Error::invalid("this case has changed since the form was opened")
            .hint("open it again from the pack's page, and repeat your edit"))
    }

    /// Only what differs from the form as it was shown, since that had its keys masked and its lists flattened.
    fn changes(&self, old: &Typed, secrets: &Secrets) -> Result<CaseFields> {
        old.check_shown(&self.shown)?;
        let text = |field: fn(&Typed) -> &String| match field(self).trim() {
            new if new == secrets.mask(field(old)).trim() => Ok(None),
            new if new.contains(MASK) => {
                Err(Error::invalid(format!("saving would write {MASK} in place of a key"))
                    .hint("edit this case in evals/cases.yaml"))
            }
            new => Ok(Some(new.to_owned())),
        };
        let list = |field, separator| {
            let items = |text: String| {
                text.split(separator).map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
            };
            match text(field)? {
                Some(_) if old.splits_items => {
                    Err(Error::invalid("an item of this case's lists would be cut in two")
                        .hint("edit its lists in evals/cases.yaml"))
                }
                text => Ok(text.map(items)),
            }
        };
        let compare =
            |wanted: String| MATCHES.iter().find(|(_, name, _)| *name == wanted).map(|(own, ..)| *own);
        Ok(CaseFields {
            prompt: text(|case| &case.prompt)?,
            should_trigger: text(|case| &case.unrelated)?.map(|tick| tick.is_empty()),
            draft: text(|case| &case.draft)?.map(|tick| !tick.is_empty()),
            inputs: list(|case| &case.inputs, '\n')?,
            output: text(|case| &case.output)?,
            golden: text(|case| &case.golden)?,
            compare: text(|case| &case.compare)?.and_then(compare),
            contains: list(|case| &case.contains, '\n')?,
            not_contains: list(|case| &case.not_contains, '\n')?,
            expected: text(|case| &case.expected)?,
            assertions: list(|case| &case.assertions, '\n')?,
            entry: text(|case| &case.entry)?,
            tags: list(|case| &case.tags, ',')?,
            ..CaseFields::default()
        })
    }
}

#[derive(Template)]
#[template(path = "edit-case.html")]
struct CasePage<'a> {
    name: String,
    pack: &'a str,
    case: Option<&'a str>,
    typed: &'a Typed,
    error: Option<Error>,
}

impl ByCase {
    fn written(&self, folder: &Path) -> Result<Typed> {
        let Some(id) = &self.case else { return Ok(Typed::default()) };
        match scaffold::list_cases(folder)?.into_iter().find(|row| row.id == *id) {
            Some(row) if row.editable => {
                let typed = Typed::of(row.fields);
                Ok(Typed { shown: files::digest_of(&typed)?, removable: !row.original, ..typed })
            }
            Some(row) => Err(Error::invalid(format!("`{id}` cannot be edited here"))
                .hint(format!("edit it in {}", row.file))),
            None => {
                Err(Error::invalid(format!("there is no case `{id}`"))
                    .hint("the pack's page lists its cases"))
            }
        }
    }

    fn form(&self, app: &App, folder: &Path, typed: &Typed, error: Option<Error>) -> Result<Response> {
        let page = CasePage {
            name: pack::folder_name(folder),
            pack: &self.pack,
            case: self.case.as_deref(),
            typed,
            error,
        };
        app.page("Skills", page.case.unwrap_or("New case"), &page)
    }
}

pub async fn edit(State(app): Shared, Query(which): Query<ByCase>) -> Result<Response> {
    let folder = app.pack(&which.pack)?;
    which.form(&app, &folder, &which.written(&folder)?, None)
}

pub async fn save(
    State(app): Shared,
    Query(which): Query<ByCase>,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let folder = app.pack(&which.pack)?;
    let saved =
        typed.changes(&which.written(&folder)?, &app.secrets()).and_then(|fields| match &which.case {
            Some(id) => scaffold::edit_case(&folder, id, &fields),
            None => scaffold::add_case(&folder, Some(&typed.id), &fields, false),
        });
    match saved {
        Ok(saved) => Ok(app.tell(Ok(said(&saved)), &link("pack", "pack", &which.pack))),
        Err(error) => {
            Ok((StatusCode::BAD_REQUEST, which.form(&app, &folder, &typed, Some(error))?).into_response())
        }
    }
}

pub async fn remove(
    State(app): Shared,
    Query(which): Query<ByCase>,
    Form(Confirmation { shown }): Form<Confirmation>,
) -> Result<Response> {
    let (folder, id) = (app.pack(&which.pack)?, which.case.as_deref().unwrap_or_default());
    let removed =
        which.written(&folder)?.check_shown(&shown).and_then(|()| scaffold::remove_case(&folder, id));
    Ok(app.tell(removed.map(|_| format!("Removed {id}.")), &link("pack", "pack", &which.pack)))
}

fn said(saved: &Saved) -> String {
    match &saved.files[..] {
        [] => "Nothing had to change.".to_owned(),
        files => format!("Saved {} in {}.", saved.id.as_deref().unwrap_or_default(), files.join(" and ")),
    }
}

#[derive(Deserialize)]
pub struct Output {
    pack: String,
    case: String,
    run: String,
}

impl Output {
    fn pick(&self) -> Pick {
        Pick { case: self.case.clone(), run: Some(self.run.clone()), trial: None }
    }
}

#[derive(Template)]
#[template(path = "accept.html")]
struct AcceptPage<'a> {
    output: &'a Output,
    proposal: Result<Proposal>,
}

pub async fn propose(State(app): Shared, Query(output): Query<Output>) -> Result<Response> {
    let proposal = scaffold::propose_golden(&app.config, &app.pack(&output.pack)?, &output.pick());
    app.page("History", "Accept as the golden", &AcceptPage { output: &output, proposal })
}

#[derive(Deserialize)]
pub struct Confirmation {
    /// Names the diff or the case that was shown.
    shown: String,
}

pub async fn accept(
    State(app): Shared,
    Query(output): Query<Output>,
    Form(Confirmation { shown }): Form<Confirmation>,
) -> Result<Response> {
    let saved = scaffold::accept_golden(&app.config, &app.pack(&output.pack)?, &output.pick(), &shown);
    Ok(app.tell(saved.map(|saved| said(&saved)), &link("pack", "pack", &output.pack)))
}
