//! Reads the argument of `apply_patch`, a tool that several agents give to OpenAI's models.

use serde_json::{Value, json};

/// How the lines of a patch that name a file begin.
const PATCH_HEADINGS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// The files that a patch changes, and a list with the path and the part of the patch for each.
pub fn changes_of(patch: &str) -> (Vec<&str>, Value) {
    let mut changes: Vec<(&str, String)> = Vec::new();
    for line in patch.lines() {
        if let Some(path) = PATCH_HEADINGS.iter().find_map(|heading| line.strip_prefix(heading)) {
            changes.push((path.trim(), String::new()));
        } else if let Some((_, diff)) = changes.last_mut() {
            diff.extend([line, "\n"]);
        }
    }
    let paths = changes.iter().map(|(path, _)| *path).collect();
    (paths, changes.iter().map(|(path, diff)| json!({"path": path, "diff": diff})).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_gets_its_own_part_of_the_patch() {
        for (patch, paths, diffs) in [
            (
                "*** Begin Patch\n*** Add File: a b.md\n+one\n*** Delete File: c",
                &["a b.md", "c"][..],
                &["+one\n", ""][..],
            ),
            (
                "*** Update File: a\n*** Move to: b\n+*** Add File: c",
                &["a", "b"],
                &["", "+*** Add File: c\n"],
            ),
            ("not a patch", &[], &[]),
        ] {
            let expected: Value =
                paths.iter().zip(diffs).map(|(path, diff)| json!({"path": path, "diff": diff})).collect();
            assert_eq!(changes_of(patch), (paths.to_vec(), expected), "{patch}");
        }
    }
}
