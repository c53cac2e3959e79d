//! What the model can do: load a skill, and search, read and write inside the workspace.

use std::path::{Path, PathBuf};
use std::{fs, io};

use regex::Regex;
use serde_json::{Value, json};

use super::SKILLS;
use crate::agent::json::first_of;
use crate::pack::Skill;
use crate::record::Tool;
use crate::workspace::MAX_FILE;
use crate::{files, text};

/// The most bytes in one result. Open models have small contexts.
const MAX_RESULT: usize = 32 << 10;
/// A search enters these only if it starts in them, or it would show a skill that was never loaded.
const UNSEARCHED: [&str; 3] = [".git", ".agents", ".skillgate"];

/// An error is a message for the model, which may try again.
type Outcome<T = String> = Result<T, String>;

pub struct Tools {
    root: PathBuf,
    /// Whatever is staged in the skills folder, by name.
    skills: Vec<Skill>,
}

impl Tools {
    pub fn here() -> io::Result<Tools> {
        let root = files::real(Path::new("."))?;
        let folders = fs::read_dir(root.join(SKILLS)).into_iter().flatten().flatten();
        let mut skills: Vec<Skill> = folders.filter_map(|folder| Skill::staged(&folder.path())).collect();
        skills.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Tools { root, skills })
    }

    pub fn skill_names(&self) -> Vec<String> {
        self.skills.iter().map(|skill| skill.name.clone()).collect()
    }

    fn choosable(&self) -> impl Iterator<Item = &Skill> {
        self.skills.iter().filter(|skill| !skill.manual_only)
    }

    /// One line for each skill that the model may load.
    pub fn skill_list(&self) -> String {
        let line = |skill: &Skill| {
            let front = skill.front_matter();
            let description = front.as_ref().and_then(|(node, _)| node.get("description")?.text());
            format!("- {}: {}", skill.name, text::one_line(description.unwrap_or_default(), 1024))
        };
        self.choosable().map(line).collect::<Vec<_>>().join("\n")
    }

    pub fn instructions(&self, name: &str) -> Option<String> {
        let skill = self.skills.iter().find(|skill| skill.name == name)?;
        Some(format!("The files of the skill {name} are in {SKILLS}/{name}/.\n\n{}", skill.body))
    }

    pub fn offered(&self) -> Vec<Value> {
        let tool = |name: &str, description: &str, required: &[&str], optional: &[(&str, &str)]| {
            let fields = required.iter().map(|name| (*name, "string")).chain(optional.iter().copied());
            let properties: Value = fields.map(|(name, kind)| (name, json!({"type": kind}))).collect();
            let parameters = json!({"type": "object", "properties": properties, "required": required});
            json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
        };
        let load = tool("load_skill", "Gives the instructions of a skill.", &["name"], &[]);
        let search = "Finds the lines that match `pattern`, a regular expression, in the files under `path` \
            (by default the whole workspace). Without a pattern, lists those files.";
        let others = [
            tool("search", search, &[], &[("pattern", "string"), ("path", "string")]),
            tool(
                "read_file",
                "Gives a text file, from the byte `offset` on.",
                &["path"],
                &[("offset", "integer")],
            ),
            tool("write_file", "Creates or replaces a text file.", &["path", "content"], &[]),
        ];
        let mut tools = Vec::new();
        if self.choosable().next().is_some() {
            tools.push(load);
        }
        tools.extend(others);
        tools
    }

    /// The kind of tool, what the call is about, and its result.
    pub fn call(&self, name: &str, input: &Value) -> (Tool, String, Outcome) {
        let need =
            |field: &str| input[field].as_str().ok_or(format!("the arguments need `{field}`, as a string"));
        let (tool, about, outcome) = match name {
            "load_skill" => (Tool::Skill, &["name"][..], need("name").and_then(|name| self.load(name))),
            "search" => {
                let found = self.search(first_of(input, &["pattern"]), first_of(input, &["path"]));
                (Tool::Search, &["pattern", "path"][..], found)
            }
            "read_file" => {
                let offset = input["offset"].as_u64().and_then(|offset| offset.try_into().ok()).unwrap_or(0);
                (Tool::Read, &["path"][..], need("path").and_then(|path| self.read(path, offset)))
            }
            "write_file" => {
                (Tool::Write, &["path"][..], need("path").and_then(|path| self.write(path, need("content")?)))
            }
            _ => (Tool::Other, &[][..], Err(format!("there is no tool `{name}`"))),
        };
        (tool, first_of(input, about).to_owned(), outcome)
    }

    fn load(&self, name: &str) -> Outcome {
        let unknown = || format!("there is no skill `{name}`");
        if !self.choosable().any(|skill| skill.name == name) {
            return Err(unknown());
        }
        self.instructions(name).ok_or_else(unknown)
    }

    /// Where a path leads, if that is inside the workspace once every link is followed.
    fn place(&self, path: &str) -> Outcome<PathBuf> {
        let outside = || format!("{path} is outside the workspace");
        let inner = files::relative(Path::new(path), &self.root).unwrap_or_else(|| path.to_owned());
        let place = self.root.join(files::confine(&inner).ok_or_else(outside)?);
        let existing = place.ancestors().find(|above| above.symlink_metadata().is_ok());
        let real = existing.and_then(|above| files::real(above).ok());
        if real.is_some_and(|real| real.starts_with(&self.root)) { Ok(place) } else { Err(outside()) }
    }

    fn read(&self, path: &str, offset: usize) -> Outcome {
        let text = read_text(&self.place(path)?).map_err(|cause| format!("cannot read {path}: {cause}"))?;
        let start = text.floor_char_boundary(offset);
        let end = text.floor_char_boundary(start + MAX_RESULT);
        let more =
            if end < text.len() { format!("\n[The file goes on at offset {end}.]") } else { String::new() };
        Ok(format!("{}{more}", &text[start..end]))
    }

    fn write(&self, path: &str, content: &str) -> Outcome {
        let place = self.place(path)?;
        // git runs what its configuration names, so this would be a way to run a command after all.
        let is_in_git = |inner: &Path| inner.iter().any(|name| name.eq_ignore_ascii_case(".git"));
        if place.strip_prefix(&self.root).is_ok_and(is_in_git) {
            return Err("files in .git cannot be written".to_owned());
        }
        let written = fs::create_dir_all(place.parent().unwrap_or(&self.root))
            .and_then(|()| fs::write(&place, content));
        written.map_err(|cause| format!("cannot write {path}: {cause}"))?;
        Ok(format!("Wrote {} to {path}.", text::count(content.len(), "byte")))
    }

    fn search(&self, pattern: &str, path: &str) -> Outcome {
        let wanted = Regex::new(pattern).map_err(|cause| cause.to_string())?;
        let start = self.place(path)?;
        if !start.exists() {
            return Err(format!("there is no {path}"));
        }
        let walk = walkdir::WalkDir::new(start).sort_by_file_name().into_iter();
        let walk = walk.filter_entry(|entry| {
            entry.depth() == 0 || UNSEARCHED.iter().all(|name| entry.file_name() != *name)
        });
        let lines = walk.flatten().filter(|entry| entry.file_type().is_file()).flat_map(|entry| {
            let name = files::relative(entry.path(), &self.root).unwrap_or_default();
            if pattern.is_empty() {
                return vec![name];
            }
            let text = read_text(entry.path()).unwrap_or_default();
            let found = (1..).zip(text.lines()).filter(|(_, line)| wanted.is_match(line));
            found.map(|(number, line)| format!("{name}:{number}: {}", text::one_line(line, 300))).collect()
        });
        let mut found = String::new();
        for line in lines {
            if found.len() + line.len() > MAX_RESULT {
                return Ok(found + "[There is more. Narrow the search.]");
            }
            found.extend([&line, "\n"]);
        }
        Ok(if found.is_empty() { "Nothing was found.".to_owned() } else { found })
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    if fs::metadata(path)?.len() > MAX_FILE {
        return Err(io::Error::other("it is over the limit of 16 MiB"));
    }
    let text = text::decode(&fs::read(path)?).filter(|text| !text.contains('\0'));
    text.ok_or_else(|| io::Error::other("it is not text"))
}
