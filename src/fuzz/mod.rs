//! Fuzz targets. Each takes any bytes, gives them to one of our readers, and asserts what must be true.
//!
//! `cargo test` runs them on the samples and on seeded variations, and `fuzz/run.sh` runs them under libFuzzer.
//! No reader may panic. A byte order mark and CRLF must not change any stream, skill, case or row.
//!
//! The seeded variations seldom find a rare input. So give each new assertion a sample that reaches it, and
//! break the code once to see the test fail.
//!
//! These are not fuzzed: HTTP, the settings files, what checks read of an agent's output, and PDF and Office
//! files, which other crates parse in a supervised process.

mod edit;
mod evals;
mod reply;
mod sheet;
mod shell;
mod skill;
mod stream;
mod vary;

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::diagnostic::Diagnostic;
use crate::pack::Pack;
use crate::tree::{Blob, Tree};
use crate::{files, report, rule, text};

/// Each target's name, what it asserts, and its samples.
type Row = (&'static str, fn(&[u8]), &'static str);

const YAML: &str = "{fuzz/samples/yaml/*,examples/*/evals/cases.yaml,tests/samples/packs/**/*.yaml}";
const TARGETS: [Row; 9] = [
    ("stream", stream::check, "{fuzz/samples/stream/*,tests/samples/agent-streams/*/*.jsonl}"),
    ("reply", reply::check, "{fuzz/samples/reply/*,tests/samples/judge-replies/*/*200*.json}"),
    ("skill", skill::check, "{fuzz/samples/skill/*,tests/samples/packs/**/SKILL.md}"),
    ("yaml", evals::check_yaml, YAML),
    ("json", evals::check_json, "{fuzz/samples/json/*,tests/samples/packs/**/eval*/*.json}"),
    ("plugin", evals::check_plugin, "fuzz/samples/plugin/*"),
    ("sheet", sheet::check, "fuzz/samples/sheet/*"),
    ("edit", edit::check, YAML),
    ("shell", shell::check, "fuzz/samples/shell/*"),
];

/// The assertions about one reader, and its sample inputs.
pub struct Target {
    /// Panics if an assertion fails.
    pub check: fn(&[u8]),
    pub samples: Vec<Vec<u8>>,
}

impl Target {
    /// # Panics
    /// If there is no such target, or the samples are not beside the source.
    #[must_use]
    pub fn named(name: &str) -> Target {
        let Some((_, check, glob)) = TARGETS.into_iter().find(|row| row.0 == name) else {
            panic!("`{name}` is not a target; use one of {:?}", TARGETS.map(|row| row.0));
        };
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let glob = globset::Glob::new(glob).unwrap().compile_matcher();
        let mut paths: Vec<_> = ["fuzz/samples", "tests/samples", "examples"]
            .into_iter()
            .flat_map(|folder| walkdir::WalkDir::new(root.join(folder)))
            .map(|entry| entry.unwrap().into_path())
            .filter(|path| path.is_file() && glob.is_match(files::relative(path, root).unwrap()))
            .collect();
        paths.sort();
        assert!(!paths.is_empty(), "`{name}` has no samples");
        Target { check, samples: paths.iter().map(|path| fs::read(path).unwrap()).collect() }
    }
}

/// The same text as Windows saves it, if it has neither a byte order mark nor a CR yet.
fn as_on_windows(bytes: &[u8]) -> Option<Vec<u8>> {
    let text = std::str::from_utf8(bytes).ok().filter(|text| !text.contains(['\r', '\u{feff}']))?;
    Some(format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes())
}

/// A pack in memory. Its folder does not exist, so no path in it leads to a real file.
fn pack(files: &[(&str, &[u8])]) -> Pack {
    let (root, mut tree) = (Path::new("/no/such/folder/demo"), Tree::default());
    for (path, bytes) in files {
        tree.insert((*path).to_owned(), Blob::held(root.join(path), bytes.to_vec(), false));
    }
    Pack::of(root.to_owned(), tree, Vec::new(), None).unwrap()
}

static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new("\u{1b}\\[[0-9;]*m").unwrap());

/// Each diagnostic has a rule and a fix, marks a part of its own line, and is shown without control characters.
fn check_faults(pack: &Pack, faults: &[Diagnostic]) {
    for fault in faults {
        assert!(rule::find(&fault.code).is_some() && !fault.message.is_empty(), "{fault:?}");
        assert!(!fault.fix.is_empty() && fault.text.get(fault.mark.clone()).is_some(), "{fault:?}");
        let blob = pack.files.iter().find(|(_, blob)| files::shown(&blob.path) == fault.file);
        let bytes = blob.unwrap_or_else(|| panic!("{fault:?}")).1.read().unwrap();
        if fault.code != "encoding" {
            let file = text::decode(&bytes).unwrap_or_default();
            let line = file.split('\n').nth(fault.line - 1);
            assert!(line.is_some_and(|line| line.contains(&fault.text)), "{fault:?}");
        }
    }
    let shown = report::faults::diagnostics(&faults.iter().take(8).collect::<Vec<_>>());
    let shown = COLOUR.replace_all(&shown, "");
    assert_eq!(shown, text::printable(&shown));
}

/// What two readings of one file must agree on.
fn places(faults: &[Diagnostic]) -> Vec<(usize, &str)> {
    let kept = faults.iter().filter(|fault| fault.code != "byte-order-mark");
    let mut places: Vec<_> = kept.map(|fault| (fault.line, &*fault.code)).collect();
    places.sort_unstable();
    places
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::TestRunner;

    use super::Target;

    fn run_target(name: &str) {
        let target = Target::named(name);
        target.samples.iter().for_each(|sample| (target.check)(sample));
        let inputs = (0..target.samples.len(), prop::collection::vec(any::<u32>(), 1..4));
        let varied = inputs.prop_map(|(at, seeds)| {
            let bytes =
                seeds.iter().fold(target.samples[at].clone(), |bytes, seed| target.vary(&bytes, *seed));
            // As text, so that a failure can be read and saved as a sample.
            String::from_utf8_lossy(&bytes).into_owned()
        });
        let result = TestRunner::new(crate::seeded()).run(&varied, |text| {
            (target.check)(text.as_bytes());
            Ok(())
        });
        result.unwrap_or_else(|failure| panic!("{failure}"));
    }

    macro_rules! targets {
        ($($name:ident),+) => {
            const _: () = assert!([$(stringify!($name)),+].len() == super::TARGETS.len());
            $(#[test] fn $name() { run_target(stringify!($name)) })+
        };
    }

    targets!(stream, reply, skill, yaml, json, plugin, sheet, edit, shell);
}
