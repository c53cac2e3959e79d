//! What an agent finds when it reads SKILL.md: files that it is sent to, and the length of the text.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;

use super::markdown::{self, Kind, Piece};
use super::pattern;
use crate::diagnostic::Source;
use crate::files;
use crate::pack::Pack;
use crate::settings::LintRules;
use crate::text::near_miss;

/// Ways to say "this skill's folder".
const OWN_FOLDER: [&str; 2] = ["${CLAUDE_SKILL_DIR}/", "{baseDir}/"];
/// A path in backticks is most often the user's, unless it is in one of these.
const BUNDLES: [&str; 5] = ["references", "reference", "scripts", "assets", "templates"];
/// Looking for what was meant compares with each file, so it is bounded on both sides.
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
        // Under `evals/`, or linked from elsewhere. A match in another case is only the file system's doing.
        let exists =
            pack.root.join(&target).exists() && inside.as_ref().is_none_or(|path| !is_miscased(pack, path));
        let copy = "copy the file into the skill, or link to its web address";
        match inside {
            _ if exists => {
                let message =
                    format!("`{target}` is not installed with the skill, so an agent may not find it");
                source.warn("unshipped-link", &piece.span, message, copy);
            }
            Some(path) => {
                let message = format!("this links to `{path}`, which does not exist");
                source.warn("dead-link", &piece.span, message, remedy(pack, &path, source));
            }
            None => {
                let message = format!("`{target}` leaves the pack, and does not exist");
                source.warn("dead-outside-link", &piece.span, message, copy);
            }
        }
    }
    for piece in pieces.iter().filter(|piece| piece.kind == Kind::Code) {
        let Some(path) = bundled_path(pack, &piece.text).filter(|path| !is_shipped(pack, path)) else {
            continue;
        };
        // The first mention says what the file is, such as an example or an output.
        if seen.insert(path.clone()) && is_to_be_used(&pack.skill.text, piece) && !is_elsewhere(pack, &path) {
            let message = format!("`{path}` is probably missing: its folder is in the pack, but it is not");
            source.warn("dead-path", &piece.span, message, remedy(pack, &path, source));
        }
    }
}

/// The relative path that a link names, unless it is an address or stands for something else.
fn link_target(link: &str) -> Option<String> {
    let path = from_own_folder(link).split(['#', '?']).next()?;
    let path = percent_decode_str(path).decode_utf8().ok()?;
    let other = pattern!(r"^([a-z][a-z0-9+.-]*:|[/~\\]|www\.)|[{}<>$*\[\]|\x00]|\.\.\.|(?u:…)|(^|/)path/to/");
    // A bare word, as in `[title](url)`, shows where a link would go.
    (path.contains(['.', '/']) && !other.is_match(path.as_bytes())).then(|| path.into_owned())
}

fn from_own_folder(path: &str) -> &str {
    OWN_FOLDER.iter().find_map(|prefix| path.strip_prefix(prefix)).unwrap_or(path)
}

/// The one file that some code names in a folder that the skill ships.
fn bundled_path(pack: &Pack, code: &str) -> Option<String> {
    let code = from_own_folder(code);
    let is_one_file = pattern!(r"^[\w./-]+/[\w.-]*\w\.[a-z]{1,5}$").is_match(code.as_bytes());
    let path = files::confine(code).filter(|_| is_one_file)?;
    let (folder, _) = path.rsplit_once('/')?;
    (BUNDLES.contains(&path.split('/').next()?) && is_shipped(pack, folder)).then_some(path)
}

/// Whether the sentence takes the file to exist.
fn is_to_be_used(file: &str, piece: &Piece) -> bool {
    let (before, after) = markdown::in_sentence(file, &piece.span);
    let supposed = pattern!(
        r"\b(examples?|e\.g|such as|like|might|could|would|if|optional(ly)?|creat(e|es|ed|ing)|add|writes?|",
        r"saved?|generat(e|es|ed)|outputs?|no|not|removed|your|their|repo(sitory)?|project|upstream|",
        r"checkout|must contain|skill's|xxx|foo)\b",
    );
    ![before, &piece.text, after].iter().any(|text| supposed.is_match(text.as_bytes()))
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

fn remedy(pack: &Pack, path: &str, source: &Source) -> String {
    let most = if source.faults().len() < MAX_GUESSES { MAX_GUESSES } else { 0 };
    let known = || pack.skill.files.iter().map(|(known, _)| known).take(most);
    let moved = || known().find(|known| known.rsplit('/').next() == path.rsplit('/').next());
    near_miss(path, known())
        .or_else(moved)
        .filter(|meant| *meant != "SKILL.md")
        .map_or("add the file, or correct the path; paths start at the skill's folder".to_owned(), |meant| {
            format!("did you mean `{meant}`?")
        })
}

pub fn size(rules: &LintRules, source: &mut Source) {
    let (lines, most) = (source.line(source.text.len().saturating_sub(1)), rules.max_skill_lines());
    if let Some(most) = usize::try_from(most).ok().filter(|most| lines > *most) {
        let message =
            format!("SKILL.md has {lines} lines, over the limit of {most}, and all of it is loaded");
        let fix = "move detail into files that it links to, or raise `max_skill_lines` under `lint`";
        source.warn("skill-size", &source.span_of_line(most + 1), message, fix);
    }
}
