//! The one table of names that belong to tools, and not to anyone's work.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ignored {
    VersionControl,
    /// Installed packages.
    Packages,
    /// Appears by itself, as when Python imports a script. It is not part of a pack.
    Clutter,
    /// Left by a tool that someone ran.
    Cache,
    /// skillgate's own state.
    State,
}

/// The folder in a pack where an edit is written before it takes effect.
pub const UNFINISHED_EDITS: &str = ".skillgate-edits";

const TABLE: [(&str, Ignored); 15] = [
    (".git", Ignored::VersionControl),
    (".hg", Ignored::VersionControl),
    (".svn", Ignored::VersionControl),
    (".jj", Ignored::VersionControl),
    ("node_modules", Ignored::Packages),
    (".venv", Ignored::Packages),
    ("__pycache__", Ignored::Clutter),
    (".DS_Store", Ignored::Clutter),
    (UNFINISHED_EDITS, Ignored::Clutter),
    (".pytest_cache", Ignored::Cache),
    (".mypy_cache", Ignored::Cache),
    (".ruff_cache", Ignored::Cache),
    (".cc-writes", Ignored::Cache),
    (".skillgate", Ignored::State),
    (".skillgate-deploys", Ignored::State),
];

impl Ignored {
    /// What a file or a folder of this name is.
    pub fn of(name: &str) -> Option<Ignored> {
        TABLE.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind)
    }

    /// Each name in a confined path that is in the table: the path up to that name, and its kind.
    pub fn along(path: &str) -> impl Iterator<Item = (&str, Ignored)> {
        let mut start = 0;
        path.split('/').filter_map(move |name| {
            let end = start + name.len();
            start = end + 1;
            Some((&path[..end], Ignored::of(name)?))
        })
    }
}

/// Whether builds often write to a folder of this name. Only git can tell whether a given folder is build output.
pub fn may_be_build_folder(name: &str) -> bool {
    ["build", "_build", "dist", "target", "out", "bin", "obj", "coverage", "venv", ".tox", ".next"]
        .contains(&name)
}

/// Whether a confined path is clutter, or is inside it.
pub fn is_clutter(path: &str) -> bool {
    Ignored::along(path).any(|(_, kind)| kind == Ignored::Clutter)
}

/// Whether a confined path is left by tools as they run, or is in such a folder.
pub fn is_cache(path: &str) -> bool {
    Ignored::along(path).any(|(_, kind)| matches!(kind, Ignored::Clutter | Ignored::Cache))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_at_any_depth_and_only_whole() {
        let found: Vec<_> = Ignored::along("web/.venv/lib/__pycache__/a.pyc").collect();
        assert_eq!(
            found,
            [("web/.venv", Ignored::Packages), ("web/.venv/lib/__pycache__", Ignored::Clutter)]
        );
        assert_eq!(Ignored::along(".github/my_node_modules").count(), 0);
    }
}
