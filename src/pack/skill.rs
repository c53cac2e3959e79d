//! SKILL.md and the files that go with it.

use std::path::Path;
use std::sync::OnceLock;

use super::{PathScope, front_matter, in_evals};
use serde::{Serialize, Serializer};

use crate::diagnostic::{Diagnostic, Source};
use crate::error::Result;
use crate::files;
use crate::tree::{Blob, Tree};
use crate::yaml;

const MAX_SKILL_FILE: u64 = 2 << 20;

#[derive(Debug, Clone)]
pub struct Skill {
    /// Also the name of the folder that it is staged and installed in.
    pub name: String,
    /// All of SKILL.md.
    pub text: String,
    /// The Markdown after the front matter.
    pub body: String,
    /// The model may not pick this skill by itself.
    pub manual_only: bool,
    /// A user may not invoke it by name, so a list of commands leaves it out.
    pub model_only: bool,
    /// Some agents offer it only for these files.
    pub paths: Option<PathScope>,
    /// Exactly what is staged and installed.
    pub files: Tree,
    front_matter: Option<(yaml::Node, usize)>,
    names_own_folder: OnceLock<bool>,
}

/// What an agent gets of it. All else about a skill is read from its files.
impl Serialize for Skill {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.name, &self.files).serialize(serializer)
    }
}

impl Skill {
    pub(super) fn load(
        root: &Path,
        pack: &Tree,
        external_links: &[String],
    ) -> Result<(Skill, Vec<Diagnostic>)> {
        let shown = files::shown(&root.join("SKILL.md"));
        let blob = pack.get("SKILL.md").filter(|blob| blob.size <= MAX_SKILL_FILE);
        let bytes = blob.map(|blob| blob.read()).transpose()?.unwrap_or_default();
        let mut source = Source::decode(shown, &bytes);
        if blob.is_none() {
            report_unusable(&mut source, root, pack);
        }

        // A link's target is tested too. Otherwise a link could bring a golden file into the workspace.
        let mut staged = pack.filter(|path, blob| {
            !in_evals(path) && !files::relative(&blob.path, root).is_some_and(|target| in_evals(&target))
        });
        if let Some(blob) = blob
            && !source.has_errors()
            && source.text.as_bytes() != bytes
        {
            let message = "this file starts with a byte order mark, which hides a skill from some agents";
            let fix = "save it as plain UTF-8; skillgate checks and deploys it without the mark";
            source.warn("byte-order-mark", &(0..0), message, fix);
            staged.insert("SKILL.md".to_owned(), blob.with(source.text.clone().into_bytes()));
        }
        for link in external_links.iter().filter(|link| !in_evals(link) && *link != "SKILL.md") {
            let message =
                format!("the link `{link}` is broken or points outside the pack, so it is left out");
            source.warn("stray-link", &(0..0), message, super::validation::LINK_FIX);
        }
        let mut skill = Skill::unread(root, &source, staged);
        if !source.has_errors() {
            skill.read_text(&mut source);
        }
        Ok((skill, source.finish()))
    }

    /// The text of a skill that is staged in `folder`, under that folder's name. `None` if no agent could use it.
    pub fn staged(folder: &Path) -> Option<Skill> {
        let mut source = Source::decode("SKILL.md", &std::fs::read(folder.join("SKILL.md")).ok()?);
        let mut skill = Skill::unread(folder, &source, Tree::default());
        skill.read_text(&mut source);
        (!source.has_errors()).then(|| Skill { name: super::folder_name(folder), ..skill })
    }

    /// The name of the skill in `folder`, which is the folder's if SKILL.md gives no valid one.
    pub fn name_in(folder: &Path) -> String {
        let blob = Blob::at(&folder.join("SKILL.md")).ok().filter(|blob| blob.size <= MAX_SKILL_FILE);
        let mut source =
            Source::decode("SKILL.md", &blob.and_then(|blob| blob.read().ok()).unwrap_or_default());
        let mut skill = Skill::unread(folder, &source, Tree::default());
        skill.read_text(&mut source);
        skill.name
    }

    fn unread(root: &Path, source: &Source, files: Tree) -> Skill {
        Skill {
            name: super::folder_name(root),
            text: source.text.clone(),
            body: String::new(),
            manual_only: false,
            model_only: false,
            paths: None,
            files,
            front_matter: None,
            names_own_folder: OnceLock::new(),
        }
    }

    fn read_text(&mut self, source: &mut Source) {
        self.front_matter = front_matter::read(source);
        let Some((node, body)) = self.front_matter.clone() else { return };
        source.text[body..].trim().clone_into(&mut self.body);
        let text =
            |key| node.get(key).and_then(yaml::Node::text).map(str::trim).filter(|text| !text.is_empty());
        if text("description").is_none() {
            let span = node.get("description").map_or(0..3, |description| description.span.clone());
            let fix = "add `description:` with what the skill does and when to use it";
            source.error(
                "description",
                &span,
                "the skill has no description, so no agent can choose it",
                fix,
            );
        }
        if let (Some(name), Some(written)) = (text("name"), node.get("name")) {
            if name.len() <= 64 && name.chars().all(|c| c.is_lowercase() || c.is_ascii_digit() || c == '-') {
                name.clone_into(&mut self.name);
            } else {
                let message =
                    format!("`{name}` is not a valid name, so the folder's name `{}` is used", self.name);
                source.warn(
                    "name",
                    &written.span,
                    message,
                    "use up to 64 lower-case letters, digits and hyphens",
                );
            }
        }
        self.model_only = node.get("user-invocable").is_some_and(|value| value.flag() != Some(true));
        self.paths = node.get("paths").and_then(PathScope::read);
        let manual = node.get("disable-model-invocation");
        self.manual_only = manual.and_then(|flag| yaml::read::<Option<bool>>(source, flag)?) == Some(true);
    }

    /// This skill with one file rewritten or removed. `None` if it would not load under the same name.
    pub fn with_file(&self, path: &str, text: Option<&str>) -> Option<Skill> {
        let mut files = self.files.filter(|own, _| own != path);
        if let Some(text) = text {
            files.insert(path.to_owned(), self.files.get(path)?.with(text.into()));
        }
        let mut skill = Skill { files, names_own_folder: OnceLock::new(), ..self.clone() };
        if path == "SKILL.md" {
            let mut source = Source::new(path, text?);
            skill.read_text(&mut source);
            skill.text.clone_from(&source.text);
            return (!source.has_errors() && skill.name == self.name).then_some(skill);
        }
        Some(skill)
    }

    /// This skill with the keys renamed that keep an agent from invoking it by name. `None` if it has none.
    pub fn made_invocable(&self) -> Option<Skill> {
        let mut keys = Vec::new();
        if self.paths.is_some() {
            keys.push("paths");
        }
        // With both keys nobody can use the skill, and a trial must not hide that.
        if self.model_only && !self.manual_only {
            keys.push("user-invocable");
        }
        let (front, _) = self.front_matter.as_ref()?;
        let mut text = self.text.clone();
        // From the last to the first, so that the positions of the earlier keys stay valid.
        for (key, _) in front.entries().iter().rev() {
            if let Some(name) = key.text().filter(|name| keys.contains(name)) {
                let offset = self.text.get(key.span.clone())?.find(name)?;
                text.insert_str(key.span.start + offset, "x-");
            }
        }
        if text == self.text { None } else { self.with_file("SKILL.md", Some(&text)) }
    }

    /// The front matter and where the body starts, if it is a mapping. Its errors were reported on loading.
    pub fn front_matter(&self) -> Option<(yaml::Node, usize)> {
        self.front_matter.clone().filter(|(node, _)| !node.entries().is_empty())
    }

    pub fn has_valid_yaml(&self) -> bool {
        front_matter::is_valid(&self.text)
    }

    /// Where packs written for skillgate-ai expect to find themselves in a workspace.
    pub fn own_folder(&self) -> String {
        format!(".skillgate/skills/{}", self.name)
    }

    pub fn names_own_folder(&self) -> bool {
        *self.names_own_folder.get_or_init(|| {
            // Scripts build the path from parts, so its first part is all that can be looked for.
            let texts = self.files.iter().filter(|(_, blob)| blob.size <= MAX_SKILL_FILE);
            texts.filter_map(|(_, blob)| blob.read().ok()).any(|bytes| {
                let text = String::from_utf8_lossy(&bytes);
                text.contains(".skillgate/skills")
                    || text.contains("\".skillgate\"")
                    || text.contains("'.skillgate'")
            })
        })
    }
}

/// Says why there is no SKILL.md to read.
fn report_unusable(source: &mut Source, root: &Path, pack: &Tree) {
    let folder = files::shown(root);
    let misnamed = pack.iter().find(|(path, _)| path.eq_ignore_ascii_case("SKILL.md"));
    let (code, message, fix) = if pack.get("SKILL.md").is_some() {
        let fix = "move the detail into files that SKILL.md links to";
        ("limit", "this file is over the SKILL.md limit of 2 MiB".to_owned(), fix)
    } else if let Ok(target) = root.join("SKILL.md").read_link() {
        let message = format!("SKILL.md is a link to {}, which is not a file of the pack", target.display());
        (
            "skill-file",
            message,
            "name the folder that contains the real file, or replace the link with a copy",
        )
    } else if let Some((path, _)) = misnamed {
        ("skill-file", format!("{folder} has {path}, but agents look for SKILL.md"), "rename it")
    } else {
        ("skill-file", format!("{folder} has no SKILL.md"), "name the folder that holds SKILL.md and evals/")
    };
    source.error(code, &(0..0), message, fix);
}
