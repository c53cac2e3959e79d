//! What a skill and the prompts of its cases ask of its plugin.

use std::collections::BTreeSet;
use std::fmt;

use super::declaration::Declaration;

use crate::pack::formats::file_name;
use crate::pack::{Case, Pack, Skill, in_evals};
use crate::{files, text};

const VARIABLES: [&str; 2] = ["CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA"];

/// A link to one of these is for people, and the skill works without it.
const FOR_PEOPLE: [&str; 4] = ["README", "LICENSE", "CONTRIBUTING", "CHANGELOG"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Need {
    Variable(&'static str),
    Agent(String),
    /// A workflow is invoked as a command too.
    Command(String),
    /// One in `bin/`.
    Program(String),
    /// Another skill, by the name that the plugin gives it.
    Skill(String),
    File(String),
    Server(String),
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Need::Variable(name) => write!(f, "`${{{name}}}`"),
            Need::Agent(name) => write!(f, "the agent `{name}`"),
            Need::Command(name) => write!(f, "the command `{name}`"),
            Need::Program(name) => write!(f, "the program `{name}`"),
            Need::Skill(name) => write!(f, "the skill `{name}`"),
            Need::File(path) => write!(f, "the file `{path}`"),
            Need::Server(name) => write!(f, "the MCP server `{name}`"),
        }
    }
}

pub fn variables(text: &str) -> impl Iterator<Item = Need> {
    VARIABLES.into_iter().filter(move |name| text.contains(name)).map(Need::Variable)
}

pub fn of(pack: &Pack, plugin: &Declaration) -> Vec<Need> {
    let skill = &pack.skill;
    let prompts = pack.cases.iter().filter(|case| !case.draft).flat_map(Case::prompts);
    let first_words = prompts.filter_map(|prompt| words(prompt.trim_start()).next());
    let invoked: Vec<&str> = first_words.filter(|word| word.starts_with('/')).collect();
    let reader = Reader { skill, plugin, words: words(&skill.text).chain(invoked.iter().copied()).collect() };
    let mut needs: Vec<Need> = variables(&skill.text).collect();
    needs.extend(reader.agents().map(Need::Agent));
    needs.extend(reader.commands().map(Need::Command));
    needs.extend(reader.programs().map(Need::Program));
    needs.extend(reader.skills().into_iter().map(Need::Skill));
    needs.extend(reader.files().into_iter().map(Need::File));
    needs.extend(reader.servers().map(Need::Server));
    // Outside its plugin, the skill does not have this name.
    let own_name = format!("{}:{}", plugin.name, skill.name);
    if invoked.contains(&format!("/{own_name}").as_str()) {
        needs.push(Need::Skill(own_name));
    }
    needs
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || "-_:/.".contains(letter);
    text.split(move |letter| !is_in_word(letter)).map(|word| word.trim_end_matches(['.', ':']))
}

fn is_for_people(path: &str) -> bool {
    FOR_PEOPLE.iter().any(|start| file_name(path).starts_with(start))
}

struct Reader<'a> {
    skill: &'a Skill,
    plugin: &'a Declaration,
    /// The words of SKILL.md, and the commands with which prompts start.
    words: BTreeSet<&'a str>,
}

impl Reader<'_> {
    /// Whether the text has `PLUGIN:NAME`.
    fn has_full_name(&self, name: &str) -> bool {
        let full = format!("{}:{name}", self.plugin.name);
        self.words.contains(full.as_str()) || self.words.contains(format!("/{full}").as_str())
    }

    fn agents(&self) -> impl Iterator<Item = String> {
        let names = self.plugin.files_of("agents").into_iter().filter_map(|path| self.agent_name(&path));
        names.filter(|name| self.has_full_name(name) || self.has_agent_name(name))
    }

    fn agent_name(&self, path: &str) -> Option<String> {
        let stem = file_name(path).strip_suffix(".md")?.trim_end_matches(".agent");
        let text = std::fs::read_to_string(self.plugin.root.join(path)).unwrap_or_default();
        let mut front_matter = text.lines().skip(1).take_while(|line| line.trim_end() != "---");
        let written = front_matter.find_map(|line| line.strip_prefix("name:"));
        let name = written.map_or(stem, |name| name.trim().trim_matches(['"', '\'']));
        (!name.is_empty()).then(|| name.to_owned())
    }

    /// A name of one word is in many texts by chance, and the skill's own name is in all.
    fn has_agent_name(&self, name: &str) -> bool {
        let as_agent = [format!("agent: {name}"), format!("{name} agent"), format!("{name} subagent")];
        let is_quoted =
            ['`', '"'].iter().any(|mark| self.skill.text.contains(&format!("{mark}{name}{mark}")));
        let stands_out = name != self.skill.name && (name.contains('-') || is_quoted);
        self.words.contains(name)
            && (stands_out || as_agent.iter().any(|words| self.skill.text.contains(words)))
    }

    fn commands(&self) -> impl Iterator<Item = String> {
        let paths = self.plugin.files_of("commands").into_iter();
        let names = paths.filter_map(|path| Some(file_name(&path).strip_suffix(".md")?.to_owned()));
        let workflows = self.plugin.files_of("workflows").into_iter();
        let names = names.chain(workflows.filter_map(|path| self.workflow_name(&path)));
        let is_named =
            |name: &str| self.has_full_name(name) || self.words.contains(format!("/{name}").as_str());
        names.filter(move |name| *name != self.skill.name && is_named(name))
    }

    /// A workflow is a script that starts with `export const meta = {name: '...'`.
    fn workflow_name(&self, path: &str) -> Option<String> {
        let script = std::fs::read_to_string(self.plugin.root.join(path)).ok()?;
        let (_, meta) = script.split_once("const meta")?;
        let (_, value) = meta.split_once("name:")?;
        value.split(['"', '\'', '`']).nth(1).map(str::to_owned)
    }

    fn programs(&self) -> impl Iterator<Item = String> {
        let names = self.plugin.files_of("bin").into_iter().map(|path| file_name(&path).to_owned());
        names.filter(|name| self.words.contains(name.as_str()))
    }

    fn skills(&self) -> Vec<String> {
        // Listing them for each pack of a large plugin would be slow.
        let prefix = format!("{}:", self.plugin.name);
        if !self.words.iter().any(|word| word.contains(&prefix)) {
            return Vec::new();
        }
        let folders = self.plugin.other_skills();
        let named = folders.iter().map(|folder| file_name(folder)).filter(|name| self.has_full_name(name));
        named.map(|name| format!("{}:{name}", self.plugin.name)).collect()
    }

    /// The plugin's files that a Markdown page of the skill names by a path that starts with `../`.
    fn files(&self) -> BTreeSet<String> {
        let folder = &self.plugin.folder;
        let mut paths = BTreeSet::new();
        for (page, blob) in self.skill.files.iter() {
            if !page.to_lowercase().ends_with(".md") || is_for_people(page) {
                continue;
            }
            let text = text::decode(&blob.read().unwrap_or_default()).unwrap_or_default();
            let beside = files::join(folder, page.rsplit_once('/').unwrap_or_default().0);
            // The `/` is what is left of `${CLAUDE_SKILL_DIR}/../`.
            let links = words(&text).map(|word| word.trim_start_matches("./").trim_start_matches('/'));
            let leaving = links.filter(|link| link.starts_with("../"));
            paths.extend(leaving.filter_map(|link| files::confine(&files::join(&beside, link))));
        }
        paths.retain(|path| {
            let is_outside = files::below(path, folder).is_none();
            is_outside && !is_for_people(path) && !in_evals(path) && self.plugin.root.join(path).is_file()
        });
        paths
    }

    fn servers(&self) -> impl Iterator<Item = String> {
        let names = self.plugin.servers().unwrap_or_default().into_iter().map(|(name, _)| name);
        names.filter(|name| {
            let starts = [format!("mcp__{name}__"), format!("mcp__plugin_{}_{name}__", self.plugin.name)];
            starts.iter().any(|start| self.skill.text.contains(start))
        })
    }
}
