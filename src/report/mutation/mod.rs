//! The reports of `mutate`.

pub mod terminal;
pub mod words;

use super::markdown_blocks::{bullets, escape, fenced, finish, labelled, table};
use super::screen::{self, PLAIN, Screen};
use super::{Format, github};
use crate::error::{Error, Result};
use crate::files;
use crate::record::{Mutant, MutantOutcome, Mutation};

/// Keeps a job summary well under GitHub's limit.
const MAX_DIFFS: usize = 40;

pub fn check_format(format: Format) -> Result<()> {
    if format == Format::Junit {
        return Err(Error::invalid("`mutate` has no report in that format")
            .hint("set --format to terminal, brief, json, markdown, github or html"));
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
    for mutant in words::mutants_with(mutation, MutantOutcome::Missed) {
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
    for mutant in words::mutants_with(mutation, MutantOutcome::Missed).take(MAX_DIFFS) {
        blocks.push(format!("**{}** missed: {}", escape(&mutant.place()), escape(&mutant.change)));
        blocks.push(fenced(&mutant.diff));
    }
    let row = |mutant: &Mutant| {
        vec![mutant.place(), mutant.change.clone(), mutant.outcome.name().to_owned(), words::reason(mutant)]
    };
    let all = [MutantOutcome::Missed, MutantOutcome::NotScored, MutantOutcome::Caught]
        .into_iter()
        .flat_map(|fate| words::mutants_with(mutation, fate));
    blocks.extend(table(&["Line", "Change", "Outcome", "Why"], &all.map(row).collect::<Vec<_>>()));
    let figures = labelled(words::figures(mutation));
    blocks.extend(bullets([figures, mutation.notes.clone()].concat()));
    finish(&blocks)
}

fn annotations(mutation: &Mutation) -> String {
    let pack = if mutation.pack == "." { "" } else { &mutation.pack };
    let none = if mutation.has_all_cases() { "No case" } else { "None of the chosen cases" };
    let mut commands = Vec::new();
    for mutant in words::mutants_with(mutation, MutantOutcome::Missed) {
        let place = Some((files::join(pack, &mutant.file), mutant.line));
        let message = format!("{none} fails after this change: {}\n{}", mutant.change, mutant.diff);
        commands.push(github::command("warning", place, "skillgate: missed mutant", &message));
    }
    if let Some(error) = &mutation.error {
        commands.push(github::command("error", None, "skillgate: not scored", &error.to_string()));
    }
    if mutation.setup.as_ref().is_some_and(|setup| setup.uncalibrated) {
        let title = format!("skillgate: {}", super::words::UNCALIBRATED);
        commands.push(github::command("notice", None, &title, &words::verdict(mutation)));
    }
    commands.concat()
}
