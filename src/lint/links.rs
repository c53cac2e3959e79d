//! Whether the files that SKILL.md refers to exist. Links in other files are not followed.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;

use super::markdown::{self, Kind, Piece};
use super::pattern;
use crate::diagnostic::Source;
use crate::files;
use crate::pack::Pack;
use crate::text::near_miss;

/// Ways to say "this skill's folder".
const OWN_FOLDER: [&str; 2] = ["${CLAUDE_SKILL_DIR}/", "{baseDir}/"];
/// A path in backticks is most often the user's, unless it is in one of these.
const BUNDLES: [&str; 5] = ["references", "reference", "scripts", "assets", "templates"];
/// A suggestion compares the path with each file. This limits both the number of paths and of files.
const MAX_GUESSES: usize = 100;

pub fn review(pack: &Pack, pieces: &[Piece], source: &mut Source) {
    let mut seen = HashSet::new();
    for piece in pieces.iter().filter(|piece| piece.kind == Kind::Link) {
        let Some(target) = link_target(&piece.text).filter(|target| seen.insert(target.clone())) else {
            continue;
        };
        let inside = files::confine(&target);
        if inside.as_ref().is_some_and(|path| is_shipped(pack, path)) {
            continue;
        }
        // The file may be under `evals/` or outside the pack. Some file systems also find a name in the wrong case.
        let exists =
            pack.root.join(&target).exists() && inside.as_ref().is_none_or(|path| !is_miscased(pack, path));
        let copy = "copy the file into the skill, or link to its web address";
        if exists {
            let message = format!("`{target}` is not installed with the skill, so an agent may not find it");
            source.warn("unshipped-link", &piece.span, message, copy);
        } else if let Some(path) = inside {
            let message = format!("this links to `{path}`, which does not exist");
            source.warn("dead-link", &piece.span, message, suggest_fix(pack, &path, source));
        } else {
            let message = format!("`{target}` is outside the pack, and does not exist");
            source.warn("dead-outside-link", &piece.span, message, copy);
        }
    }
    for piece in pieces.iter().filter(|piece| piece.kind == Kind::Code) {
        let Some(path) = bundled_path(pack, &piece.text).filter(|path| !is_shipped(pack, path)) else {
            continue;
        };
        // The first mention says what the file is, such as an example or an output.
        if seen.insert(path.clone())
            && is_assumed_to_exist(&pack.skill.text, piece)
            && !is_elsewhere(pack, &path)
        {
            let message = format!("`{path}` is probably missing: the pack has its folder, but not the file");
            source.warn("dead-path", &piece.span, message, suggest_fix(pack, &path, source));
        }
    }
}

/// The relative path that a link names, unless it is an address or a placeholder.
fn link_target(link: &str) -> Option<String> {
    let path = from_own_folder(link).split(['#', '?']).next()?;
    let path = percent_decode_str(path).decode_utf8().ok()?;
    let other = pattern!(r"^([a-z][a-z0-9+.-]*:|[/~\\]|www\.)|[{}<>$*\[\]|\x00]|\.\.\.|(?u:…)|(^|/)path/to/");
    // A bare word, as in `[title](url)`, is a placeholder.
    (path.contains(['.', '/']) && !other.is_match(path.as_bytes())).then(|| path.into_owned())
}

fn from_own_folder(path: &str) -> &str {
    OWN_FOLDER.iter().find_map(|prefix| path.strip_prefix(prefix)).unwrap_or(path)
}

/// The one file that some code names in a folder that the skill ships.
fn bundled_path(pack: &Pack, code: &str) -> Option<String> {
    let code = from_own_folder(code);
    let is_one_file = pattern!(r"^[\w./-]+/[\w.-]*\w\.[a-z]{1,5}$").is_match(code.as_bytes());
    if !is_one_file {
        return None;
    }
    let path = files::confine(code)?;
    let (folder, _) = path.rsplit_once('/')?;
    (BUNDLES.contains(&path.split('/').next()?) && is_shipped(pack, folder)).then_some(path)
}

/// Whether the sentence assumes that the file exists.
fn is_assumed_to_exist(file: &str, piece: &Piece) -> bool {
    let (before, after) = markdown::in_sentence(file, &piece.span);
    let hypothetical = pattern!(
        r"\b(examples?|e\.g|such as|like|might|could|would|if|optional(ly)?|creat(e|es|ed|ing)|add|writes?|",
        r"saved?|generat(e|es|ed)|outputs?|no|not|removed|your|their|repo(sitory)?|project|upstream|",
        r"checkout|must contain|skill's|xxx|foo)\b",
    );
    ![before, &piece.text, after].iter().any(|text| hypothetical.is_match(text.as_bytes()))
}

/// A skill that lives in a repository often names that repository's `scripts/`.
fn is_elsewhere(pack: &Pack, path: &str) -> bool {
    pack.root.ancestors().take(5).any(|folder| folder.join(path).exists())
}

fn is_shipped(pack: &Pack, path: &str) -> bool {
    pack.skill.files.get(path).is_some() || pack.skill.files.within(path).next().is_some()
}

fn is_miscased(pack: &Pack, path: &str) -> bool {
    pack.skill.files.iter().any(|(known, _)| known.eq_ignore_ascii_case(path))
}

fn suggest_fix(pack: &Pack, path: &str, source: &Source) -> String {
    let most = if source.faults().len() < MAX_GUESSES { MAX_GUESSES } else { 0 };
    let known = || pack.skill.files.iter().map(|(known, _)| known).take(most);
    let moved = || known().find(|known| known.rsplit('/').next() == path.rsplit('/').next());
    match near_miss(path, known()).or_else(moved) {
        Some(meant) if meant != "SKILL.md" => format!("did you mean `{meant}`?"),
        _ => "add the file, or fix the path; paths start at the skill's folder".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_relative_path_is_a_link_target() {
        for (link, expected) in [
            ("references/a%20b.md#top", Some("references/a b.md")),
            ("{baseDir}/scripts/run.py", Some("scripts/run.py")),
            ("https://example.test/a.md", None),
            ("/etc/hosts", None),
            ("path/to/file.md", None),
            ("url", None),
        ] {
            assert_eq!(link_target(link).as_deref(), expected, "{link}");
        }
    }
}
