//! Reviews skills and their tests without running anything. The rules are listed in `rule`.

mod activation;
mod cases;
mod effects;
mod evals;
mod instructions;
mod library;
mod links;
mod markdown;
mod prompt_files;
mod scripts;
mod similar;
mod structure;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use crate::config::Config;
use crate::diagnostic::{self, Diagnostic, Severity, Source};
use crate::error::{Error, Result};
use crate::files;
use crate::pack::{self, Pack, Target};
use crate::record::SCHEMA;
use crate::rule::{self, Group};
use crate::settings::{LintRules, Settings};
use evals::Evals;
use library::Listing;

/// What `lint` found.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Review {
    pub schema: u32,
    /// There is no error and, under `--strict`, no warning.
    pub passed: bool,
    pub packs: Vec<Reviewed>,
    /// The errors and warnings in skillgate.yaml, and the eval files that no pack runs.
    pub diagnostics: Vec<Diagnostic>,
}

/// One pack, whether or not it can be loaded.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Reviewed {
    /// The path, relative to the project's root.
    pub path: String,
    pub name: String,
    /// The cases that could be read, drafts included.
    pub cases: usize,
    /// False if the pack has a fatal error, so that `skillgate check` would refuse it.
    pub loads: bool,
    pub diagnostics: Vec<Diagnostic>,
}

impl Review {
    pub fn all(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().chain(self.packs.iter().flat_map(|pack| &pack.diagnostics))
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.all().filter(|diagnostic| diagnostic.severity == severity).count()
    }
}

/// A pack's problems before the rules' levels are applied. The pack itself is not kept, as there may be thousands.
struct Examined {
    reviewed: Reviewed,
    rules: LintRules,
    listing: Option<Listing>,
}

/// Reviews some packs. With groups in `only`, the other rules are left out.
pub fn review(config: &Config, target: &Target, only: &[Group], strict: bool) -> Result<Review> {
    let Target { root, folders, eval_file, .. } = target;
    // If the eval file on the command line cannot be opened, that is the command's error and not a pack's.
    if let Some(file) = eval_file {
        std::fs::File::open(file).map_err(Error::reading(file))?;
    }
    let settings_files: Vec<PathBuf> =
        folders.par_iter().map(|folder| config.settings_file(folder)).collect();
    let (mut settings, mut diagnostics) = (BTreeMap::new(), Vec::new());
    for (folder, file) in folders.iter().zip(&settings_files) {
        if !settings.contains_key(file) {
            let (own, warnings) = config.settings(folder)?;
            let new = warnings.into_iter().filter(|warning| !diagnostics.contains(warning)).collect();
            diagnostics.extend(with_levels(new, &own.lint, only));
            settings.insert(file, own);
        }
    }
    let unrun = target.unrun_evals(&config.root);
    if !unrun.is_empty() {
        let found = unrun.iter().flat_map(|unrun| library::not_run(&config.root, unrun)).collect();
        diagnostics.extend(with_levels(found, &config.settings(root)?.0.lint, only));
    }
    let both = folders.par_iter().zip(&settings_files);
    let mut packs: Vec<_> =
        both.map(|(folder, file)| examine(config, folder, eval_file.as_deref(), &settings[file])).collect();
    library::review(root, &mut packs);
    let packs = packs.into_iter().map(|Examined { reviewed, rules, .. }| Reviewed {
        diagnostics: with_levels(reviewed.diagnostics, &rules, only),
        ..reviewed
    });
    let mut review = Review { schema: SCHEMA, passed: false, packs: packs.collect(), diagnostics };
    review.passed = review.count(Severity::Error) == 0 && !(strict && review.count(Severity::Warning) > 0);
    Ok(review)
}

/// The warnings that a run of this pack carries, after `known`. Only a fatal error stops the run.
pub fn before_run(pack: &Pack, settings: &Settings, known: Vec<Diagnostic>) -> Result<Vec<Diagnostic>> {
    let found = [known, faults(pack, settings).0].concat();
    let is_fatal = diagnostic::has_errors(&found);
    let mut found = with_levels(found, &settings.lint, &[]);
    found.retain(|diagnostic| diagnostic.severity != Severity::Note);
    if is_fatal {
        return Err(Error::faults(&files::shown(&pack.root), found));
    }
    Ok(found.into_iter().map(|diagnostic| Diagnostic { severity: Severity::Warning, ..diagnostic }).collect())
}

fn examine(config: &Config, folder: &Path, eval_file: Option<&Path>, below: &Settings) -> Examined {
    let (name, cases, rules, (diagnostics, listing)) =
        match Pack::read_under(below, folder.to_owned(), eval_file) {
            Ok(pack) => {
                let settings = pack.settings.clone().or(below);
                let found = faults(&pack, &settings);
                (pack.skill.name, pack.cases.len(), settings.lint, found)
            }
            Err(error) => {
                let mut source = Source::new(files::shown(&folder.join("SKILL.md")), "");
                source.error("unreadable", &(0..0), error.message, error.hint.unwrap_or_default());
                (pack::folder_name(folder), 0, below.lint.clone(), (source.finish(), None))
            }
        };
    let loads = !diagnostic::has_errors(&diagnostics);
    let reviewed = Reviewed { path: config.pack_path(folder), name, cases, loads, diagnostics };
    Examined { reviewed, rules, listing }
}

/// The problems that the loader and the lint rules found, and how an agent would list the skill.
pub fn faults(pack: &Pack, settings: &Settings) -> (Vec<Diagnostic>, Option<Listing>) {
    let mut skill = Source::new(files::shown(&pack.root.join("SKILL.md")), &pack.skill.text);
    let mut evals = Evals::new(pack, settings);
    let mut found = pack.diagnostics.clone();
    structure::explain_consequences(&mut found, &skill.file);
    structure::layout(pack, &mut skill);
    cases::review(&mut evals);
    scripts::review(&mut evals);
    prompt_files::review(&mut evals);
    let listing = pack.skill.front_matter().and_then(|(front, body)| {
        structure::front_matter(pack, &front, &mut skill);
        activation::review(&pack.skill, &front, &mut skill);
        let pieces = markdown::pieces(&pack.skill.text, body);
        links::review(pack, &pieces, &mut skill);
        structure::size(&settings.lint, &mut skill);
        instructions::commands(&pack.skill.text, &pieces, &mut skill);
        instructions::caution(&mut evals);
        Listing::of(pack, &front, &skill)
    });
    found.extend(skill.finish().into_iter().chain(evals.finish()));
    (found, listing)
}

/// Gives each problem the level of its rule, and drops the unwanted ones. A fatal one stays an error.
fn with_levels(found: Vec<Diagnostic>, rules: &LintRules, only: &[Group]) -> Vec<Diagnostic> {
    let apply_level = |diagnostic: Diagnostic| {
        let group = rule::find(&diagnostic.code).map_or(Group::Structure, |(group, _)| group);
        let is_fatal = diagnostic.severity == Severity::Error;
        // A file that cannot be read was not reviewed for any group, so that error is always shown.
        let wanted = only.is_empty() || only.contains(&group) || (is_fatal && group == Group::Structure);
        let severity = if is_fatal { diagnostic.severity } else { rules.severity(&diagnostic.code)? };
        wanted.then_some(Diagnostic { severity, ..diagnostic })
    };
    let mut kept: Vec<_> = found.into_iter().filter_map(apply_level).collect();
    // The fix for `no-negative-case` already asks for the same sentence in the description.
    if kept.iter().any(|diagnostic| diagnostic.code == "no-negative-case") {
        kept.retain(|diagnostic| diagnostic.code != "no-when-not" || diagnostic.severity != Severity::Note);
    }
    kept.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    kept
}

/// A pattern that is compiled once, when first used.
/// Its `\b` and its case know ASCII only, which keeps it fast on any text.
macro_rules! pattern {
    ($($part:literal),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::bytes::Regex> = std::sync::LazyLock::new(|| {
            regex::bytes::Regex::new(concat!("(?i-u)", $($part),+)).expect("the pattern is valid")
        });
        &PATTERN
    }};
}
use pattern;
