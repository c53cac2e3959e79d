//! The `evals` key of skillgate.yaml, which finds evals that are outside their skills' folders.

use std::collections::BTreeMap;

use globset::Glob;
use schemars::JsonSchema;

use crate::diagnostic::Source;
use crate::files;
use crate::yaml::Node;

pub const SKILL: &str = "{skill}";
pub const PLUGIN: &str = "{plugin}";

/// One path under `evals`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EvalPath {
    /// Relative to the folder of its skillgate.yaml. It may contain `*`, [`SKILL`] and [`PLUGIN`].
    pub pattern: String,
    /// The one skill that it is for. `None` means every skill.
    pub skill: Option<String>,
    /// It was written with `!`, so the files that it matches are not evals.
    pub excludes: bool,
}

/// A path such as `tests/{plugin}/{skill}/eval.yaml`, or a mapping from the names of skills to their paths.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) enum WrittenEvalPath {
    ForAll(String),
    BySkill(BTreeMap<String, Vec<String>>),
}

impl EvalPath {
    /// The paths that a settings file gives. Its errors are reported to `source`.
    pub fn read_all(source: &mut Source, settings: &Node) -> Vec<EvalPath> {
        let mut paths = Vec::new();
        for item in settings.get("evals").map(Node::items).unwrap_or_default() {
            if !item.is_map() {
                paths.extend(EvalPath::read(source, item, None));
            }
            for (skill, written) in item.entries() {
                // This is how YAML reads a bare `{skill}`.
                if written.is_null() {
                    paths.extend(EvalPath::read(source, item, None));
                }
                for path in written.items() {
                    paths.extend(EvalPath::read(source, path, skill.text()));
                }
            }
        }
        paths
    }

    fn read(source: &mut Source, node: &Node, skill: Option<&str>) -> Option<EvalPath> {
        let Some(written) = node.text().map(str::trim).filter(|text| !text.is_empty()) else {
            let fix = "write a path such as 'tests/{skill}', with quotes around it";
            source.error("wrong-type", &node.span, "this item of `evals` is not a path", fix);
            return None;
        };
        let excludes = written.starts_with('!');
        match pattern(written.trim_start_matches('!'), excludes) {
            Ok(pattern) => Some(EvalPath { pattern, skill: skill.map(str::to_owned), excludes }),
            Err((problem, fix)) => {
                source.error("setting", &node.span, format!("`{written}` in `evals` {problem}"), fix);
                None
            }
        }
    }
}

/// An error is the problem and its fix.
fn pattern(written: &str, excludes: bool) -> Result<String, (&'static str, &'static str)> {
    let Some(pattern) = files::confine(written).filter(|path| !path.is_empty()) else {
        return Err(("is not inside this file's folder", "write a path relative to this file, without `..`"));
    };
    let plain = pattern.replace(SKILL, "a").replace(PLUGIN, "a");
    if plain.contains(['{', '}']) {
        return Err(("has an unknown name in braces", "use {skill} and {plugin} only"));
    }
    if excludes && plain != pattern {
        return Err(("has both `!` and a name in braces", "write `*` instead of the name"));
    }
    if plain.contains("**") || Glob::new(&plain).is_err() {
        return Err((
            "is not a valid pattern",
            "use `*` for any one name; a folder includes everything in it",
        ));
    }
    Ok(pattern)
}
