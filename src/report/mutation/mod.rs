//! The reports of `mutate`.

pub mod terminal;
pub mod words;

use super::markdown_blocks::{bullets, escape, fenced, finish, table};
use super::screen::{self, PLAIN, Screen};
use super::{Format, github};
use crate::error::{Error, Result};
use crate::files;
use crate::record::{Fate, Mutant, Mutation};

/// Keeps a job summary well under GitHub's limit.
const MAX_DIFFS: usize = 40;

pub fn check_format(format: Format) -> Result<()> {
    if format == Format::Junit {
        return Err(Error::invalid("mutants cannot be given in that format")
            .hint("use terminal, brief, json, markdown, github or html"));
    }
    Ok(())
}

pub fn render(mutation: &Mutation, format: Format) -> Result<String> {
    check_format(format)?;
    match format {
        Format::Json => super::json(mutation),
        Format::Html => super::html::PageContent::of_mutation(mutation)?.into_document(),
        Format::Markdown => Ok(summary(mutation)),
        Format::Github => Ok(annotations(mutation)),
        Format::Brief => Ok(brief(mutation)),
        Format::Terminal | Format::Junit => Ok(terminal::render(mutation)),
    }
}

fn brief(mutation: &Mutation) -> String {
    let mut screen = Screen::default();
    screen
        .line(PLAIN, format!("{} {}", words::headline(mutation).0.to_uppercase(), words::verdict(mutation)));
    for mutant in words::mutants_with(mutation, Fate::Missed) {
        screen.line(PLAIN, format!("missed {}: {}", mutant.place(), mutant.change));
    }
    if let Some(error) = &mutation.error {
        screen.line(PLAIN, format!("not scored: {error}"));
    }
    screen::plain(&screen.finish())
}

fn summary(mutation: &Mutation) -> String {
    let mut blocks = vec![
        format!("## skillgate mutate: {}", words::headline(mutation).0),
        escape(&words::verdict(mutation)),
    ];
    blocks.extend(mutation.error.iter().map(|error| escape(&format!("Not scored: {error}"))));
    for mutant in words::mutants_with(mutation, Fate::Missed).take(MAX_DIFFS) {
        blocks.push(format!("**{}** missed: {}", escape(&mutant.place()), escape(&mutant.change)));
        blocks.push(fenced(&mutant.diff));
    }
    let row = |mutant: &Mutant| {
        vec![mutant.place(), mutant.change.clone(), mutant.outcome.name().to_owned(), words::reason(mutant)]
    };
    let all = [Fate::Missed, Fate::NotScored, Fate::Caught]
        .into_iter()
        .flat_map(|fate| words::mutants_with(mutation, fate));
    blocks.extend(table(&["Line", "Change", "Outcome", "Why"], &all.map(row).collect::<Vec<_>>()));
    let figures = words::figures(mutation).into_iter().map(|(label, figure)| format!("{label}: {figure}"));
    blocks.extend(bullets(figures.chain(mutation.notes.clone())));
    finish(&blocks)
}

fn annotations(mutation: &Mutation) -> String {
    let pack = if mutation.pack == "." { "" } else { &mutation.pack };
    let none = if mutation.has_all_cases() { "No case" } else { "None of the chosen cases" };
    let missed = words::mutants_with(mutation, Fate::Missed).map(|mutant| {
        let place = Some((files::join(pack, &mutant.file), mutant.line));
        github::command(
            "warning",
            place,
            "skillgate: missed mutant",
            &format!("{none} fails after this change: {}\n{}", mutant.change, mutant.diff),
        )
    });
    let error = mutation
        .error
        .iter()
        .map(|error| github::command("error", None, "skillgate: not scored", &error.to_string()));
    let uncalibrated = mutation.setup.iter().filter(|setup| setup.uncalibrated).map(|_| {
        github::command(
            "notice",
            None,
            &format!("skillgate: {}", super::words::UNCALIBRATED),
            &words::verdict(mutation),
        )
    });
    missed.chain(error).chain(uncalibrated).collect()
}
