//! SKILL.md with its defended and undefended lines marked, and each mutant below its text.

use askama::Template;

use super::content::{PageContent, VerdictView};
use super::parts::{ErrorView, Look, Quote};
use crate::record::{Mutant, MutantOutcome, Mutation, Mutator};
use crate::report::mutation::words;

const DEFENDED: Look = Look { class: "good", sign: "✓", word: "defended" };
const PARTLY: Look = Look { class: "open", sign: "±", word: "partly defended" };
const UNDEFENDED: Look = Look { class: "bad", sign: "✗", word: "undefended" };
const UNKNOWN: Look = Look { class: "idle", sign: "?", word: "not scored" };
const UNFINISHED: Look = Look { class: "idle", sign: "–", word: "not tried on every case" };

pub fn content(mutation: &Mutation) -> askama::Result<PageContent> {
    let (word, outcome) = words::headline(mutation);
    let verdict =
        VerdictView { look: Look { word, ..Look::of(outcome) }, sentence: words::verdict(mutation) };
    Ok(PageContent { verdict, body: MutationView { mutation }.render()? })
}

#[derive(Template)]
#[template(path = "mutation.html")]
struct MutationView<'a> {
    mutation: &'a Mutation,
}

struct Line<'a> {
    number: usize,
    text: &'a str,
    /// `None` if no mutant shows whether the line is defended.
    look: Option<Look>,
    mutants: Vec<MutantView<'a>>,
}

struct MutantView<'a> {
    mutant: &'a Mutant,
    look: Look,
    diff: Quote<'a>,
}

impl<'a> MutantView<'a> {
    fn of(mutant: &'a Mutant) -> MutantView<'a> {
        let outcome = words::outcome(mutant.outcome);
        MutantView {
            mutant,
            look: Look { word: mutant.outcome.name(), ..Look::of(outcome) },
            diff: Quote::of(&mutant.diff),
        }
    }
}

impl<'a> MutationView<'a> {
    fn legend(&self) -> Vec<Look> {
        if self.mutation.has_all_cases() {
            vec![DEFENDED, PARTLY, UNDEFENDED, UNKNOWN]
        } else {
            vec![DEFENDED, UNFINISHED, UNKNOWN]
        }
    }

    fn error_view(&self) -> Option<ErrorView<'a>> {
        self.mutation.error.as_ref().map(ErrorView::of)
    }

    fn tried(&self) -> impl Iterator<Item = &'a Mutant> {
        [MutantOutcome::Missed, MutantOutcome::NotScored, MutantOutcome::Caught]
            .into_iter()
            .flat_map(|fate| words::mutants_with(self.mutation, fate))
    }

    fn scripts(&self) -> Vec<MutantView<'a>> {
        self.tried().filter(|mutant| mutant.kind == Mutator::StubScript).map(MutantView::of).collect()
    }

    fn lines(&self) -> Vec<Line<'a>> {
        let all: Vec<&Mutant> = self.tried().filter(|mutant| mutant.kind != Mutator::StubScript).collect();
        if all.is_empty() {
            return Vec::new();
        }
        let line = |(number, text): (usize, &'a str)| {
            let below = all.iter().copied().filter(|mutant| shown_below(mutant) == number);
            Line {
                number,
                text,
                look: if text.trim().is_empty() { None } else { look(self.mutation, &all, number) },
                mutants: below.map(MutantView::of).collect(),
            }
        };
        (1..).zip(self.mutation.skill_text.lines()).map(line).collect()
    }
}

fn shown_below(mutant: &Mutant) -> usize {
    if mutant.kind == Mutator::DropSection { mutant.line } else { mutant.end_line }
}

fn look(mutation: &Mutation, mutants: &[&Mutant], line: usize) -> Option<Look> {
    let covering = || mutants.iter().filter(|mutant| (mutant.line..=mutant.end_line).contains(&line));
    // A dropped section may be caught because of any one of its lines, so it marks only its heading.
    let own = || covering().filter(|mutant| mutant.kind != Mutator::DropSection || mutant.line == line);
    let has = |fate| own().any(|mutant| mutant.outcome == fate);
    if has(MutantOutcome::Missed) && !mutation.has_all_cases() {
        return Some(UNFINISHED);
    }
    // A missed section marks its other lines too, unless their own mutants may have been left out.
    let is_in_missed_section = mutation.has_all_cases()
        && mutation.untried.count() == 0
        && covering().any(|mutant| mutant.outcome == MutantOutcome::Missed);
    match (has(MutantOutcome::Caught), has(MutantOutcome::Missed), has(MutantOutcome::NotScored)) {
        (true, true, _) => Some(PARTLY),
        (false, true, _) => Some(UNDEFENDED),
        (_, false, true) => Some(UNKNOWN),
        (true, false, false) => Some(DEFENDED),
        (false, false, false) => is_in_missed_section.then_some(UNDEFENDED),
    }
}
