//! SKILL.md, as the loader, `lint` and `mutate` read it.
//!
//! A skill that loads has a description. A mutant loads, and differs only in the lines that it names.

use crate::diagnostic::{self, Diagnostic};
use crate::pack::{Pack, Skill};
use crate::settings::Settings;
use crate::{lint, mutate};

/// Making a mutant takes as long as reading the skill, so only some are made.
const MUTANTS: usize = 8;

pub fn check(bytes: &[u8]) {
    let (pack, faults) = read(bytes);
    super::check_faults(&pack, &faults);
    let loads = !diagnostic::has_errors(&pack.diagnostics);
    if let Some(windows) = super::as_on_windows(bytes) {
        let other = read(&windows).0;
        let essentials =
            |skill: &Skill| (skill.name.clone(), skill.manual_only, skill.body.replace('\r', ""));
        assert_eq!(loads, !diagnostic::has_errors(&other.diagnostics));
        if loads {
            assert_eq!(super::places(&pack.diagnostics), super::places(&other.diagnostics));
            assert_eq!(essentials(&pack.skill), essentials(&other.skill));
            assert_eq!(description(&pack.skill), description(&other.skill));
        }
    }
    if loads {
        assert!(!description(&pack.skill).trim().is_empty() && !pack.skill.name.contains(['/', '.']));
        check_mutants(&pack.skill);
    }
}

fn read(bytes: &[u8]) -> (Pack, Vec<Diagnostic>) {
    let pack = super::pack(&[("SKILL.md", bytes), ("references/layout.md", b"a"), ("scripts/a.sh", b"true")]);
    let faults = lint::faults(&pack, &Settings::default()).0;
    (pack, faults)
}

fn description(skill: &Skill) -> String {
    skill.front_matter().unwrap().0.get("description").unwrap().text().unwrap().to_owned()
}

/// A mutant is the same skill, changed only in the lines that it names.
fn check_mutants(skill: &Skill) {
    let lines: Vec<&str> = skill.text.split_inclusive('\n').collect();
    let mut flaws = mutate::flaws(skill).unwrap();
    flaws.retain(|flaw| flaw.path == "SKILL.md" && !flaw.subject(skill).is_empty());
    for flaw in flaws.iter().step_by(flaws.len() / MUTANTS + 1) {
        let Some((broken, mutant)) = flaw.apply(skill).unwrap() else {
            // Only the description's edits can leave the skill as it was, or unfit to load.
            assert!(flaw.kind.is_of_description(), "{flaw:?}");
            continue;
        };
        assert!(1 <= mutant.line && mutant.line <= mutant.end_line, "{mutant:?}");
        let (before, after) = (lines[..mutant.line - 1].concat(), lines[mutant.end_line..].concat());
        assert!(broken.text != skill.text && broken.text.len() >= before.len() + after.len(), "{mutant:?}");
        assert!(broken.text.starts_with(&before) && broken.text.ends_with(&after), "{mutant:?}");
        assert_eq!(broken.files.get("SKILL.md").unwrap().read().unwrap(), broken.text.as_bytes());
        assert_eq!(description(&broken) != description(skill), mutant.kind.is_of_description(), "{mutant:?}");
        assert!(broken.body == skill.body || !mutant.kind.is_of_description(), "{mutant:?}");
    }
}
