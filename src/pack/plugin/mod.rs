//! The plugin in which a skill ships, as a trial gets it.

mod contents;
mod declaration;
mod needs;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};

use super::formats::file_name;
use super::{Pack, Skill};
use crate::error::{Error, Result};
use crate::settings::{PluginUse, Settings};
use crate::tree::{Blob, Tree};
use crate::{files, text};
use declaration::{Declaration, MANIFESTS, MARKETPLACE};
pub(super) use declaration::{eval_folders, is_declared_in, names_of};
pub use needs::Need;

/// The keys of a manifest that start no program. One that we do not know might, so it is left out.
const PLAIN_KEYS: [&str; 7] =
    ["name", "version", "description", "agents", "commands", "outputStyles", "userConfig"];

/// A part of a plugin that runs outside the sandbox: its keys in the manifest, and its usual files.
struct OptIn {
    keys: &'static [&'static str],
    files: &'static [&'static str],
}

const HOOKS: OptIn = OptIn {
    keys: &["hooks", "monitors"],
    files: &["hooks/hooks.json", "hooks.json", "monitors/monitors.json"],
};
const SERVERS: OptIn = OptIn {
    keys: &["mcpServers", "lspServers"],
    files: &[".mcp.json", "mcp.json", ".lsp.json", ".app.json"],
};

/// A field that is not skipped goes into the key of a trial. None of those depends on the skill under test.
#[derive(Debug, Serialize)]
pub struct Plugin {
    pub name: String,
    /// The folder of the skill under test, from the plugin's. It is empty if the skill is the whole plugin.
    pub folder: String,
    pub runs_hooks: bool,
    /// The MCP servers by name, or `None` if they are not to be started.
    pub servers: Option<Map<String, Value>>,
    /// The names of its MCP servers, started or not. A mock takes the place of one that has its name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    server_names: Vec<String>,
    /// Without the skill under test.
    files: Tree,
    manifest: Map<String, Value>,
    /// The other skills, each with its folder. Their files are in `files`.
    #[serde(skip)]
    pub skills: Vec<(String, Arc<Skill>)>,
    #[serde(skip)]
    pub needs: Vec<Need>,
    /// What the user should know about how it is staged.
    #[serde(skip)]
    pub notes: Vec<String>,
    #[serde(skip)]
    root: PathBuf,
}

impl Plugin {
    /// `None` if the skill is to be staged by itself.
    pub fn of(pack: &Pack, settings: &Settings) -> Result<Option<Plugin>> {
        let is_asked_for = match settings.plugin.unwrap_or_default() {
            PluginUse::False => return Ok(None),
            PluginUse::True => true,
            PluginUse::Auto => false,
        };
        let declaration = match Declaration::find(&pack.root) {
            Ok(Some(declaration)) => declaration,
            Ok(None) if is_asked_for => return Err(not_in_a_plugin(pack)),
            Err(error) if is_asked_for || needs::variables(&pack.skill.text).next().is_some() => {
                return Err(error);
            }
            // A broken manifest does not matter to a skill that does not use its plugin.
            Ok(None) | Err(_) => return Ok(None),
        };
        let needs = needs::of(pack, &declaration);
        let runs_hooks = settings.plugin_hooks == Some(true);
        let runs_servers = settings.plugin_servers == Some(true);
        let wants_a_part =
            (runs_hooks && HOOKS.is_in(&declaration)) || (runs_servers && SERVERS.is_in(&declaration));
        if needs.is_empty() && !is_asked_for && !wants_a_part && !pack.outside.has_plugin_cases() {
            return Ok(None);
        }
        let contents = contents::read(&declaration, pack)?;
        let mut plugin = Plugin {
            name: declaration.name.clone(),
            folder: declaration.folder.clone(),
            runs_hooks,
            servers: runs_servers.then(|| declaration.servers()).transpose()?,
            server_names: declaration.servers().unwrap_or_default().keys().cloned().collect(),
            files: contents.files,
            manifest: Map::new(),
            skills: contents.skills,
            needs,
            notes: Vec::new(),
            root: declaration.root.clone(),
        };
        plugin.manifest = plugin.allowed_keys(&declaration);
        plugin.notes = plugin.describe(&declaration, &contents.left_out);
        Ok(Some(plugin))
    }

    /// The plugin's folder and the files that declare it, if the skill in `pack` is part of one.
    pub fn places_of(pack: &Path) -> Option<Vec<PathBuf>> {
        let Declaration { root, mut sources, .. } = Declaration::find(pack).ok()??;
        sources.push(root);
        Some(sources)
    }

    /// Whether a change to this file can change the plugin in a trial.
    pub fn depends_on(&self, file: &Path) -> bool {
        let Some(path) = files::relative(file, &self.root) else { return true };
        self.files.get(&path).is_some() || !file.is_file()
    }

    /// The servers of the plugin that holds this pack, each with its part in Claude Code's names for its tools.
    pub fn full_server_names(pack: &Path) -> BTreeMap<String, String> {
        let Ok(Some(declaration)) = Declaration::find(pack) else { return BTreeMap::new() };
        let servers = declaration.servers().unwrap_or_default().into_iter();
        servers.map(|(name, _)| (name.clone(), format!("plugin_{}_{name}", declaration.name))).collect()
    }

    pub fn declares_server(&self, name: &str) -> bool {
        self.server_names.iter().any(|own| own == name)
    }

    /// Each part that runs outside the sandbox, and whether it may.
    fn opt_ins(&self) -> [(&'static OptIn, bool); 2] {
        [(&HOOKS, self.runs_hooks), (&SERVERS, self.servers.is_some())]
    }

    fn allowed_keys(&self, declaration: &Declaration) -> Map<String, Value> {
        let mut keys = declaration.keys.clone();
        keys.retain(|key, _| {
            let is_opted_in =
                |(part, may_run): &(&OptIn, bool)| *may_run && part.keys.contains(&key.as_str());
            PLAIN_KEYS.contains(&key.as_str()) || self.opt_ins().iter().any(is_opted_in)
        });
        if let Some(servers) = &self.servers {
            let mut servers = servers.clone();
            for server in servers.values_mut().filter_map(Value::as_object_mut) {
                // Codex would otherwise go on without a server that does not start, and say nothing.
                server.insert("required".to_owned(), true.into());
            }
            keys.insert("mcpServers".to_owned(), servers.into());
        }
        keys
    }

    fn describe(&self, declaration: &Declaration, left_out: &[String]) -> Vec<String> {
        let name = &self.name;
        let mut notes = vec![match self.needs_in_words() {
            Some(needs) => format!("The skill is staged in its plugin `{name}`, since it uses {needs}."),
            None => format!("The skill is staged in its plugin `{name}`."),
        }];
        if !self.runs_hooks && HOOKS.is_in(declaration) {
            notes.push("The plugin's hooks do not run; `plugin_hooks: true` runs them.".to_owned());
        }
        if self.servers.is_none() && SERVERS.is_in(declaration) {
            notes.push("The plugin's servers do not start; `mocks.mcp` replaces one, and `plugin_servers: true` starts them.".to_owned());
        }
        if !left_out.is_empty() {
            let paths = text::one_line(&left_out.join(", "), 200);
            notes.push(format!("These links or skills of the plugin cannot be staged: {paths}."));
        }
        notes
    }

    pub fn needs_in_words(&self) -> Option<String> {
        let (first, others) = self.needs.split_first()?;
        Some(match others {
            [] => first.to_string(),
            [second] => format!("{first} and {second}"),
            _ => format!("{first} and {} other parts", others.len()),
        })
    }

    /// The files to stage, with this as the skill under test. A baseline has none.
    pub fn with_skill(&self, skill: Option<&Skill>) -> Tree {
        let mut files = self.files.clone();
        let mut folders: Vec<&String> = self.skills.iter().map(|(folder, _)| folder).collect();
        if let Some(skill) = skill {
            contents::add_skill(&mut files, &self.folder, skill);
            folders.push(&self.folder);
        }
        // Codex lists each path for its model, so the usual folder is named once, as a user's manifest does.
        let is_usual = |folder: &str| folder.rsplit_once('/').is_some_and(|(above, _)| above == "skills");
        let folders: BTreeSet<&str> =
            folders.into_iter().map(|folder| if is_usual(folder) { "skills" } else { folder }).collect();
        let mut files = files.filter(|path, _| {
            let is_withheld = |(part, may_run): &(&OptIn, bool)| !may_run && part.files.contains(&path);
            // An agent could prefer one of the other manifests to ours.
            !MANIFESTS.contains(&path) && path != MARKETPLACE && !self.opt_ins().iter().any(is_withheld)
        });
        let mut manifest = self.manifest.clone();
        manifest.insert("skills".to_owned(), folders.iter().map(|folder| format!("./{folder}")).collect());
        files.insert(MANIFESTS[0].to_owned(), Blob::of(Value::Object(manifest).to_string().into_bytes()));
        files
    }

    /// A skill's own name, from any name that an agent has for it in this plugin. `own` is the one under test.
    pub fn plain_name<'a>(&'a self, name: &str, own: &'a Skill) -> Option<&'a str> {
        let name = name.trim_start_matches('/');
        let name = name.strip_prefix(&format!("{}:", self.name)).unwrap_or(name);
        let others = self.skills.iter().map(|(folder, skill)| (folder, skill.as_ref()));
        let mut skills = [(&self.folder, own)].into_iter().chain(others);
        // Claude Code names some skills after their folders.
        let found = skills.find(|(folder, skill)| skill.name == name || file_name(folder) == name);
        found.map(|(_, skill)| skill.name.as_str())
    }
}

impl OptIn {
    fn is_in(&self, plugin: &Declaration) -> bool {
        self.keys.iter().any(|key| plugin.keys.contains_key(*key))
            || self.files.iter().any(|file| plugin.root.join(file).is_file())
    }
}

fn not_in_a_plugin(pack: &Pack) -> Error {
    Error::invalid(format!(
        "`plugin` is true, but the skill in {} is not part of a plugin",
        files::shown(&pack.root)
    ))
    .hint(format!("list it in a {} or a {MARKETPLACE} above it, or set `plugin: auto`", MANIFESTS[0]))
}
