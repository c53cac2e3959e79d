//! Finds the plugin that a skill is part of, from a plugin.json or an entry of a marketplace.json.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::{files, text};

/// Where a plugin may have its manifest. Claude Code and Codex both read the first.
pub const MANIFESTS: [&str; 5] = [
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
    ".github/plugin/plugin.json",
    "plugin.json",
];
pub const MARKETPLACE: &str = ".claude-plugin/marketplace.json";

type Object = Map<String, Value>;

/// What is written about one plugin.
pub struct Declaration {
    pub root: PathBuf,
    pub name: String,
    /// Its manifest, with what its entry in a marketplace adds.
    pub keys: Object,
    /// The files that say all this.
    pub sources: Vec<PathBuf>,
    /// The folder of the skill that was looked for, from `root`. It is empty if the skill is the whole plugin.
    pub folder: String,
    /// Each is a skill, or a folder of skills.
    skill_paths: Vec<String>,
}

/// A plugin that a marketplace holds in its own repository.
struct Entry {
    root: PathBuf,
    keys: Object,
    file: PathBuf,
    /// Several plugins may have the whole marketplace as their folder, and each then lists its skills.
    shares_root: bool,
}

impl Declaration {
    /// The nearest plugin in the same repository that has the skill in `pack`.
    pub fn find(pack: &Path) -> Result<Option<Declaration>> {
        let top = pack.ancestors().position(|folder| folder.join(".git").exists());
        let folders: Vec<&Path> = pack.ancestors().take(top.map_or(usize::MAX, |top| top + 1)).collect();
        let mut entries = Vec::new();
        for folder in &folders {
            entries.extend(marketplace_entries(folder)?);
        }
        for root in folders {
            let manifest = manifest(root)?;
            let listed = entries.iter().filter(|entry| entry.root == root).map(Some);
            for entry in listed.chain([None]) {
                let found = Declaration::new(root, pack, manifest.as_ref(), entry);
                if let Some(declaration) = found.filter(Declaration::has_the_skill) {
                    return declaration.with_valid_name().map(Some);
                }
            }
        }
        Ok(None)
    }

    fn new(
        root: &Path,
        pack: &Path,
        manifest: Option<&(PathBuf, Object)>,
        entry: Option<&Entry>,
    ) -> Option<Declaration> {
        let (mut keys, mut sources, mut skill_paths) = (Object::new(), Vec::new(), Vec::new());
        let listed = entry.map(|entry| (&entry.file, &entry.keys));
        for (file, written) in listed.into_iter().chain(manifest.map(|(file, keys)| (file, keys))) {
            keys.extend(written.clone());
            sources.push(file.clone());
            skill_paths.extend(paths(written.get("skills")));
        }
        if skill_paths.is_empty() && !root.join("skills").is_dir() {
            skill_paths.push(String::new());
        } else if skill_paths.is_empty() || !entry.is_some_and(|entry| entry.shares_root) {
            skill_paths.push("skills".to_owned());
        }
        Some(Declaration {
            root: root.to_owned(),
            name: keys.get("name")?.as_str()?.to_owned(),
            folder: files::relative(pack, root)?,
            keys,
            sources,
            skill_paths,
        })
    }

    fn has_the_skill(&self) -> bool {
        let above = self.folder.rsplit_once('/').map(|(above, _)| above);
        self.skill_paths.iter().any(|path| *path == self.folder || Some(path.as_str()) == above)
    }

    /// The name is used as a folder name in a trial, so it must be safe as one.
    fn with_valid_name(self) -> Result<Declaration> {
        let is_plain = self.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if is_plain && self.name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            return Ok(self);
        }
        let file = files::shown(self.sources.last().unwrap_or(&self.root));
        Err(Error::invalid(format!("{file}: `{}` is not a valid name for a plugin", self.name))
            .hint("use letters, digits and hyphens, or set `plugin: false`"))
    }

    /// The folders of its other skills, from its root.
    pub fn other_skills(&self) -> Vec<String> {
        let mut folders = Vec::new();
        for path in &self.skill_paths {
            if self.is_skill(path) {
                folders.push(path.clone());
            } else {
                folders.extend(self.list(path).into_iter().filter(|inner| self.is_skill(inner)));
            }
        }
        folders.sort();
        folders.dedup();
        folders.retain(|folder| *folder != self.folder && !folder.is_empty());
        folders
    }

    pub fn is_skill(&self, folder: &str) -> bool {
        self.root.join(folder).join("SKILL.md").exists()
    }

    /// The files of a part such as `agents`: in the folder of that name, or where that key says.
    pub fn files_of(&self, part: &str) -> Vec<String> {
        let mut found = Vec::new();
        for path in paths(self.keys.get(part)).into_iter().chain([part.to_owned()]) {
            found.extend(self.list(&path));
            found.push(path);
        }
        found.retain(|path| self.root.join(path).is_file());
        found
    }

    /// Its MCP servers, by name.
    pub fn servers(&self) -> Result<Object> {
        let written = self.keys.get("mcpServers");
        let mut servers = Object::new();
        for path in [".mcp.json".to_owned()].into_iter().chain(paths(written)) {
            let file = read_object(&self.root.join(path))?.unwrap_or_default();
            // The file may leave out the outer key.
            servers.extend(file.get("mcpServers").and_then(Value::as_object).unwrap_or(&file).clone());
        }
        servers.extend(items(written).iter().filter_map(Value::as_object).flat_map(Object::clone));
        Ok(servers)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        let mut paths: Vec<String> =
            entries.map(|entry| files::join(folder, &entry.file_name().to_string_lossy())).collect();
        paths.sort();
        paths
    }
}

/// Whether a folder has the manifest of a plugin or of a marketplace.
pub fn is_declared_in(folder: &Path) -> bool {
    MANIFESTS.iter().chain([&MARKETPLACE]).any(|path| folder.join(path).is_file())
}

/// The name of the plugin that has the skill in `pack`, and that of its folder.
pub fn names_of(pack: &Path) -> Vec<String> {
    let Ok(Some(declaration)) = Declaration::find(pack) else { return Vec::new() };
    vec![crate::pack::folder_name(&declaration.root), declaration.name]
}

/// The real folders that a plugin's manifest names for its evals.
pub fn eval_folders(root: &Path) -> Vec<PathBuf> {
    let Ok(Some((_, keys))) = manifest(root) else { return Vec::new() };
    let written = paths(keys.get("experimental").and_then(|experimental| experimental.get("evals")));
    let folders = written.into_iter().filter_map(|path| files::real(&root.join(path)).ok());
    folders.filter(|folder| folder.starts_with(root) && folder != root).collect()
}

fn manifest(root: &Path) -> Result<Option<(PathBuf, Object)>> {
    for file in MANIFESTS.map(|path| root.join(path)) {
        if let Some(keys) = read_object(&file)? {
            return Ok(Some((file, keys)));
        }
    }
    Ok(None)
}

fn marketplace_entries(folder: &Path) -> Result<Vec<Entry>> {
    let file = folder.join(MARKETPLACE);
    let Some(marketplace) = read_object(&file)? else { return Ok(Vec::new()) };
    let base = marketplace.get("metadata").and_then(|more| more["pluginRoot"].as_str()).unwrap_or(".");
    let entry = |listed: &Value| {
        let source = listed["source"].as_str()?;
        let is_bare = !source.starts_with('.');
        let path = files::confine(&if is_bare { format!("{base}/{source}") } else { source.to_owned() })?;
        let keys = listed.as_object()?.clone();
        Some(Entry { root: folder.join(&path), keys, file: file.clone(), shares_root: path.is_empty() })
    };
    Ok(items(marketplace.get("plugins")).iter().filter_map(entry).collect())
}

fn read_object(file: &Path) -> Result<Option<Object>> {
    if !file.is_file() {
        return Ok(None);
    }
    let text = files::read_optional(file)?.and_then(|bytes| text::decode(&bytes)).unwrap_or_default();
    serde_json::from_str(&text)
        .map(Some)
        .map_err(|cause| Error::reading(file)(cause).hint("fix that file, or set `plugin: false`"))
}

/// A single value is read as a list of one.
fn items(value: Option<&Value>) -> &[Value] {
    match value {
        None => &[],
        Some(Value::Array(items)) => items,
        Some(one) => std::slice::from_ref(one),
    }
}

fn paths(value: Option<&Value>) -> Vec<String> {
    items(value).iter().filter_map(Value::as_str).filter_map(files::confine).collect()
}
