//! Searching a list of runs or packs, and showing more of its rows. Every page with such a list uses this,
//! with the markup of templates/chooser.html.

use std::path::PathBuf;

use serde::Deserialize;

use super::App;
use super::skills::Card;
use crate::error::Result;
use crate::store::{Heading, Store};

/// The rows that a list starts with, and that each "Show more" adds.
const STEP: usize = 50;

/// The part of a query that says which rows are wanted.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Search {
    q: String,
    limit: String,
}

/// What the search field and "Show more" need.
pub struct Chooser {
    /// The page's address without the search, ready for one more parameter.
    pub address: String,
    pub query: String,
    /// The limit that shows more rows, if there are any.
    pub more: Option<usize>,
    /// A search found nothing.
    pub has_no_match: bool,
}

impl Search {
    fn limit(&self) -> usize {
        self.limit.parse::<usize>().unwrap_or(STEP).max(1)
    }

    pub fn is_empty(&self) -> bool {
        self.q.trim().is_empty()
    }

    /// Whether every word of the search is in the text, in any letter case.
    pub fn matches(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.q.split_whitespace().all(|word| text.contains(&word.to_lowercase()))
    }

    /// Cuts `rows` to those that the page at `address` shows.
    pub fn cut<T>(&self, rows: &mut Vec<T>, address: &str) -> Chooser {
        let more = (rows.len() > self.limit()).then(|| self.limit().saturating_add(STEP));
        rows.truncate(self.limit());
        let separator = if address.contains('?') { '&' } else { '?' };
        Chooser {
            address: format!("{address}{separator}"),
            query: self.q.clone(),
            more,
            has_no_match: rows.is_empty() && !self.is_empty(),
        }
    }

    /// The newest runs that match, and one more than `cut` keeps if there is one.
    pub fn runs(&self, app: &App, pack: Option<&str>) -> Result<Vec<Heading>> {
        let limit = self.limit().saturating_add(1);
        app.stored(|store| store.find_headings(pack, limit, |run| self.matches(&search_text(run))))
    }

    /// The packs that match by their path or by their latest run. No pack is loaded, so this is quick.
    pub fn packs(&self, app: &App) -> Result<Vec<PathBuf>> {
        if self.is_empty() {
            return app.packs();
        }
        let store = Store::existing(&app.config.state())?;
        let mut found = Vec::new();
        for folder in app.packs()? {
            let path = app.config.pack_path(&folder);
            let latest = store.as_ref().map(|store| store.checks(&path, 1)).transpose()?.unwrap_or_default();
            let run = latest.first().map(search_text).unwrap_or_default();
            if self.matches(&format!("{path} {run}")) {
                found.push(folder);
            }
        }
        Ok(found)
    }
}

/// The text in which a search for runs looks.
fn search_text(run: &Heading) -> String {
    let Heading { run_id, pack, skill, started_at, .. } = run;
    let (gate, arm) = (run.gate.name(), run.scope.arm.as_deref().unwrap_or_default());
    format!(
        "{run_id} {pack} {skill} {gate} {arm} {} {} {}",
        run.how(),
        run.flaky(),
        started_at.strftime("%F")
    )
}

/// A list from which a form takes one pack.
pub struct PackChoice {
    pub cards: Vec<Card>,
    pub chooser: Chooser,
    chosen: String,
}

impl PackChoice {
    /// The chosen pack stays in the list whatever is searched for, so that the form keeps it.
    pub fn of(app: &App, search: &Search, chosen: &str, address: &str) -> Result<PackChoice> {
        let mut folders = search.packs(app)?;
        let chooser = search.cut(&mut folders, address);
        let folder = app.pack(chosen).ok().or_else(|| folders.first().cloned());
        let chosen = folder.as_ref().map(|folder| app.config.pack_path(folder)).unwrap_or_default();
        if let Some(folder) = folder {
            folders.retain(|other| *other != folder);
            folders.insert(0, folder);
        }
        Ok(PackChoice { cards: Card::all(app, &folders)?, chooser, chosen })
    }

    pub fn is_chosen(&self, card: &Card) -> bool {
        card.path == self.chosen
    }
}

/// A list from which a form takes an old run and a new one.
pub struct RunChoice {
    pub runs: Vec<Heading>,
    pub chooser: Chooser,
    old: String,
    new: String,
}

impl RunChoice {
    /// The chosen runs stay in the list whatever is searched for. By default they are the newest run and the run
    /// before it, from the same pack if possible.
    pub fn of(app: &App, search: &Search, old: &str, new: &str, address: &str) -> Result<RunChoice> {
        let mut runs = search.runs(app, None)?;
        let chooser = search.cut(&mut runs, address);
        let before = runs.iter().skip(1).find(|run| run.pack == runs[0].pack).or(runs.get(1));
        let id_of = |run: Option<&Heading>| run.map(|run| run.run_id.clone()).unwrap_or_default();
        let old = if old.is_empty() { id_of(before) } else { old.to_owned() };
        let new = if new.is_empty() { id_of(runs.first()) } else { new.to_owned() };
        for id in [&old, &new] {
            if runs.iter().all(|run| run.run_id != *id)
                && let Some(run) = app.stored(|store| store.heading(id))?
            {
                runs.insert(0, run);
            }
        }
        Ok(RunChoice { runs, chooser, old, new })
    }

    /// The store does not have two runs.
    pub fn are_too_few(&self) -> bool {
        self.runs.len() < 2 && self.chooser.query.is_empty() && self.chooser.more.is_none()
    }

    pub fn is_old(&self, run: &Heading) -> bool {
        run.run_id == self.old
    }

    pub fn is_new(&self, run: &Heading) -> bool {
        run.run_id == self.new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(query: &str, limit: &str) -> Search {
        Search { q: query.to_owned(), limit: limit.to_owned() }
    }

    #[test]
    fn every_word_must_match_in_any_letter_case() {
        for (query, expected) in [("", true), ("RED greeter", true), ("greet", true), ("red pdf", false)] {
            assert_eq!(search(query, "").matches("skills/Greeter red"), expected, "{query}");
        }
    }

    #[test]
    fn more_rows_are_offered_only_when_there_are_some() {
        for (limit, total, shown, more) in
            [("", 50, 50, None), ("", 51, 50, Some(100)), ("0", 3, 1, Some(51)), ("many", 3, 3, None)]
        {
            let mut rows = vec![0; total];
            let chooser = search("", limit).cut(&mut rows, "history");
            assert_eq!((rows.len(), chooser.more), (shown, more), "{limit}");
        }
    }
}
