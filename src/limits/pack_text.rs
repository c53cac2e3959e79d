//! What a skill and a case say of a program or a package: that they need it, or that it is their own.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::signs::regex;
use super::steps::file_name;
use crate::pack::{Case, Pack};
use crate::snapshot::{Entry, Snapshot};
use crate::text;
use crate::tree::Tree;

const MAX_FILE: u64 = 1 << 20;
const MAX_TEXT: u64 = 16 << 20;

/// Programs that agents try by habit, and whose names are also common in prose.
const ORDINARY_WORDS: [&str; 6] = ["column", "file", "less", "open", "time", "watch"];
/// The endings of the files that an interpreter can import.
const MODULE_ENDINGS: [&str; 7] = ["py", "js", "mjs", "cjs", "ts", "rb", "pm"];
/// How the names of the files that list a project's packages begin.
const MANIFESTS: [&str; 6] =
    ["requirements", "pyproject.toml", "setup.", "Pipfile", "package.json", "Gemfile"];
/// A fixture that imports one of these surely does not mean a module that the agent is to write.
const COMMON_PACKAGES: &str = "PIL bs4 cv2 django docx dotenv fastapi fitz flask httpx jinja2 jsonschema lxml \
    matplotlib numpy openpyxl pandas pdfplumber playwright pptx pydantic pypdf pytest reportlab requests scipy \
    sklearn sqlalchemy torch yaml";

static PROBE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"\b(?:command -v|which|type|hash)[ (]["']?(\w[\w.+-]*)(?:["']\)|"? +[&12]?>|\))"#)
});
/// As in "write a Python module called `slugs`".
static NEW_MODULE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)\b(?:an?|new) (?:\w+ )?(?:module|package),? (?:called |named )?[`'\x22]?(\w+)")
});

pub struct PackText<'a> {
    pack: &'a Pack,
    case: &'a Case,
    /// Few trials show a sign, so the files are read only when one does.
    skill: OnceCell<Vec<File<'a>>>,
    fixtures: OnceCell<Vec<File<'a>>>,
    probed: OnceCell<BTreeSet<String>>,
}

struct File<'a> {
    path: &'a str,
    text: String,
}

impl File<'_> {
    fn is_markdown(&self) -> bool {
        ending(self.path) == "md"
    }
}

impl<'a> PackText<'a> {
    pub fn new(pack: &'a Pack, case: &'a Case) -> PackText<'a> {
        PackText { pack, case, skill: OnceCell::new(), fixtures: OnceCell::new(), probed: OnceCell::new() }
    }

    fn skill(&self) -> &[File<'a>] {
        self.skill.get_or_init(|| read(&self.pack.skill.files))
    }

    fn fixtures(&self) -> &[File<'a>] {
        self.fixtures.get_or_init(|| read(&self.case.fixtures))
    }

    /// The skill's files, and what the case tells the harness to do.
    fn instructions(&self) -> impl Iterator<Item = &str> {
        let files = self.skill().iter().map(|file| file.text.as_str());
        files.chain(self.case.prompts()).chain(self.case.entry.as_deref())
    }

    /// The words of SKILL.md and of the prompts.
    pub fn instruction_words(&self) -> impl Iterator<Item = &str> {
        let texts = self.case.prompts().chain([self.pack.skill.text.as_str()]);
        texts.flat_map(|text| text.split(|c| !is_in_word(c))).collect::<BTreeSet<_>>().into_iter()
    }

    /// Whether the skill, the prompt or a fixture names this program, package or tool.
    pub fn names(&self, name: &str) -> bool {
        let mut texts = self.instructions().chain(self.fixtures().iter().map(|file| file.text.as_str()));
        if ORDINARY_WORDS.contains(&name) {
            let as_code = [format!("`{name} "), format!("`{name}`"), format!("\n{name} -")];
            return texts.any(|text| as_code.iter().any(|code| text.contains(code)));
        }
        // A skill may name a server's tool without the server.
        let short = name.strip_prefix("mcp__").and_then(|rest| rest.rsplit("__").next());
        texts.any(|text| has_word(text, name) || short.is_some_and(|short| has_word(text, short)))
    }

    /// Whether the pack relies on this package being installed.
    pub fn declares_package(&self, name: &str) -> bool {
        let is_manifest = |file: &File| MANIFESTS.iter().any(|start| file_name(file.path).starts_with(start));
        let is_common = COMMON_PACKAGES.split_whitespace().any(|common| common == name);
        self.skill().iter().any(|file| has_word(&file.text, name))
            || self.fixtures().iter().any(|file| is_manifest(file) && has_word(&file.text, name))
            || (is_common && self.names(name))
    }

    /// Whether a module is one that the skill ships or that the agent was to write. Its import then failed
    /// because of an error in that work.
    pub fn is_own_module(&self, name: &str, workspace: &Snapshot) -> bool {
        let root = name.split(['.', '/', ':']).next().unwrap_or(name);
        let is_source = |path: &str| {
            let (stem, ending) = path.rsplit_once('.').unwrap_or_default();
            MODULE_ENDINGS.contains(&ending) && stem.split('/').any(|part| part == root)
        };
        // A script may be named after the package that it uses, as `scripts/docx/make.py` is.
        if COMMON_PACKAGES.split_whitespace().any(|common| common == root) {
            return false;
        }
        let prompt = &self.case.prompts().collect::<Vec<_>>().join("\n");
        self.paths(workspace).any(is_source)
            || crate::shell::mentions(prompt).any(|word| is_source(word.trim_end_matches(['.', ':'])))
            || NEW_MODULE.captures_iter(prompt).any(|found| &found[1] == root)
    }

    /// Whether a name is of a script that was started without its folder.
    pub fn is_own_program(&self, name: &str, workspace: &Snapshot) -> bool {
        let is_program = |path: &str| {
            let is_executable = workspace.entries.get(path).is_none_or(Entry::is_executable);
            file_name(path) == name && (is_executable || name.contains('.'))
        };
        self.paths(workspace).any(is_program)
    }

    /// The files of the skill, the case and the workspace, except those that an install put there.
    fn paths<'s>(&'s self, workspace: &'s Snapshot) -> impl Iterator<Item = &'s str> {
        let given = self.pack.skill.files.iter().chain(self.case.fixtures.iter()).map(|(path, _)| path);
        let left = workspace.entries.iter().filter(|(_, entry)| !entry.is_folder());
        let all = given.chain(left.map(|(path, _)| path.as_str())).chain(self.case.output.as_deref());
        all.filter(|path| !path.contains("node_modules/") && !path.contains("site-packages/"))
    }

    /// Whether a line of output appears in one of the pack's files. A skill's pages often quote the very
    /// errors that it may meet, so those count only if the command may have shown a file.
    pub fn quotes(&self, line: &str, may_show_pages: bool) -> bool {
        let mut files = self.skill().iter().chain(self.fixtures());
        files.any(|file| (may_show_pages || !file.is_markdown()) && file.text.contains(line))
    }

    /// The programs that the skill's scripts look for before they use them.
    pub fn probed_by_scripts(&self) -> &BTreeSet<String> {
        self.probed.get_or_init(|| {
            let scripts = self.skill().iter().filter(|file| !file.is_markdown());
            scripts
                .flat_map(|file| PROBE.captures_iter(&file.text))
                .map(|found| found[1].to_owned())
                .collect()
        })
    }
}

fn read(tree: &Tree) -> Vec<File<'_>> {
    let mut bytes_left = MAX_TEXT;
    let mut files = Vec::new();
    for (path, blob) in tree.iter() {
        if blob.size > MAX_FILE.min(bytes_left) {
            continue;
        }
        bytes_left -= blob.size;
        let text = blob.read().ok().and_then(|bytes| text::decode(&bytes));
        files.extend(text.map(|text| File { path, text }));
    }
    files
}

fn ending(path: &str) -> &str {
    path.rsplit_once('.').unwrap_or_default().1
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether `text` has `word`, in upper or lower case, and not as part of a longer word.
pub fn has_word(text: &str, word: &str) -> bool {
    let (text, word) = (text.to_ascii_lowercase(), word.to_ascii_lowercase());
    let stands_alone = |(at, _): (usize, &str)| {
        !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word)
    };
    !word.is_empty() && text.match_indices(&word).any(stands_alone)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_not_found_inside_a_longer_one() {
        for (text, word, expected) in [
            ("Run `Pandoc`.", "pandoc", true),
            ("pnpm, then npm", "npm", true),
            ("pnpm", "npm", false),
            ("jq_filter", "jq", false),
            ("a", "", false),
        ] {
            assert_eq!(has_word(text, word), expected, "{text}");
        }
    }
}
