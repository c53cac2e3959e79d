//! The skillgate.yaml files above a pack, and how a nested file inherits from the next one above it.

use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde_json::Value;

use super::{Config, SETTINGS_FILE};
use crate::diagnostic::{Diagnostic, Source};
use crate::error::Result;
use crate::settings::Settings;
use crate::yaml::{self, Spanned};
use crate::{files, text};

/// These lists are combined across layers. Any other value replaces the value of a lower layer.
const COMBINED_LISTS: [&str; 3] = ["ignore_keys", "env", "judge.extra_questions"];

/// The keys that skillgate.yaml has, and the other layers of settings do not.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct OwnKeys {
    /// Also use the settings of the next skillgate.yaml above this one. The default is false.
    inherit: Option<Spanned<bool>>,
}

pub fn schema() -> Schema {
    /// The settings of a project. Flags, variables and a pack's cases.yaml override them.
    #[derive(JsonSchema)]
    #[schemars(rename = "Settings")]
    #[expect(dead_code, reason = "only its schema is used")]
    struct SettingsFile {
        #[serde(flatten)]
        own: OwnKeys,
        #[serde(flatten)]
        settings: Settings,
    }
    yaml::schema::<SettingsFile>()
}

/// One skillgate.yaml. A file that does not exist is an empty layer.
pub(super) struct Layer {
    path: PathBuf,
    pub settings: Settings,
    inherit: Option<Spanned<bool>>,
    /// Its keys and values as written, for the warning about dropped settings.
    written: Value,
    source: Source,
}

impl Layer {
    pub fn read(path: &Path) -> Result<Layer> {
        let bytes = files::read_optional(path)?.unwrap_or_default();
        let mut source = Source::decode(files::shown(path), &bytes);
        let whole = 0..source.text.len();
        let (mut own, mut settings, mut written) = (OwnKeys::default(), Settings::default(), Value::Null);
        if let Some(node) = yaml::parse(&mut source, whole) {
            let (own_keys, rest) = node.split(&["inherit"]);
            own = yaml::read(&mut source, &own_keys).unwrap_or_default();
            settings = Settings::read(&mut source, &rest);
            // `evals` is read from every file above a pack, so it is never dropped.
            written = rest.split(&["evals"]).1.json();
        }
        Ok(Layer { path: path.to_owned(), settings, inherit: own.inherit, written, source })
    }

    pub fn diagnostics(self) -> Vec<Diagnostic> {
        self.source.finish()
    }
}

impl Config {
    /// The skillgate.yaml that applies to a folder, followed by the files that it inherits from.
    pub(super) fn layers(&self, folder: &Path) -> Result<Vec<Layer>> {
        let mut layers = self.with_inherited(&self.settings_file(folder))?;
        self.warn_of_dropped(&mut layers);
        Ok(layers)
    }

    fn with_inherited(&self, file: &Path) -> Result<Vec<Layer>> {
        let mut layers = Vec::new();
        let mut next = Some(file.to_owned());
        while let Some(file) = next.take() {
            let mut layer = Layer::read(&file)?;
            if let Some(Spanned { value: true, span }) = &layer.inherit {
                next = self.file_above(&file);
                if next.is_none() {
                    let message = format!("there is no {SETTINGS_FILE} above this one to inherit from");
                    layer.source.error("setting", span, message, "remove `inherit`, or create that file");
                }
            }
            layers.push(layer);
        }
        Ok(layers)
    }

    /// The search ends at the top of the repository. It does not end at a submodule of this project.
    fn file_above(&self, file: &Path) -> Option<PathBuf> {
        for folder in file.parent()?.ancestors() {
            let is_below_root = folder != self.root && folder.starts_with(&self.root);
            if !is_below_root && folder.join(".git").exists() {
                break;
            }
            let above = folder.parent()?.join(SETTINGS_FILE);
            if above.is_file() {
                return Some(above);
            }
        }
        None
    }

    /// Warns about the settings that the last of these layers hides, unless it says `inherit: false`.
    fn warn_of_dropped(&self, layers: &mut [Layer]) {
        let [nearer @ .., last] = layers else { return };
        // If the file has errors, it is not known which settings it has.
        if last.inherit.is_some() || last.source.has_errors() {
            return;
        }
        let Some(above) = self.file_above(&last.path) else { return };
        // The hidden files are not used, so their errors must not stop a run.
        let hidden = self.with_inherited(&above).unwrap_or_default();
        let mut kept: Vec<&Layer> = nearer.iter().chain([&*last]).collect();
        let mut dropped = Vec::new();
        for layer in &hidden {
            dropped.extend(dropped_by(&kept, layer));
            kept.push(layer);
        }
        if !dropped.is_empty() {
            let dropped = text::one_line(&dropped.join(", "), 400);
            let message = format!(
                "this file is used instead of {}, so these settings are lost: {dropped}",
                files::shown(&above)
            );
            let fix = "add `inherit: true` to keep them, or `inherit: false` to hide this warning";
            let first_line = last.source.span_of_line(1);
            last.source.warn("dropped-settings", &first_line, message, fix);
        }
    }
}

/// The settings of `hidden` that would apply if the `nearer` layers inherited them.
fn dropped_by(nearer: &[&Layer], hidden: &Layer) -> Vec<String> {
    let given: Vec<_> = nearer.iter().flat_map(|layer| entries("", &layer.written)).collect();
    let repeats = nearer.iter().any(|layer| layer.settings.runs() > 1 || layer.settings.confirm() > 0);
    let mut dropped = Vec::new();
    for (key, value) in entries("", &hidden.written) {
        let is_combined = COMBINED_LISTS.contains(&&*key);
        let is_given =
            given.iter().any(|(own, own_value)| *own == key && (!is_combined || *own_value == value));
        let is_turned_off = repeats && (key == "runs" || key == "confirm");
        if is_given || is_turned_off {
            continue;
        }
        dropped.push(match value {
            Value::Number(_) | Value::Bool(_) => format!("`{key}: {value}`"),
            _ => format!("`{key}`"),
        });
    }
    dropped.dedup();
    dropped
}

/// Each value by its full key, such as `budgets.max_steps`. A combined list gives one entry for each item.
fn entries<'a>(key: &str, value: &'a Value) -> Vec<(String, &'a Value)> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) if COMBINED_LISTS.contains(&key) => {
            items.iter().map(|item| (key.to_owned(), item)).collect()
        }
        Value::Object(fields) if !COMBINED_LISTS.contains(&key) => {
            let full = |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
            let settings = fields.iter().filter(|(name, _)| !name.starts_with("x-"));
            settings.flat_map(|(name, value)| entries(&full(name), value)).collect()
        }
        _ => vec![(key.to_owned(), value)],
    }
}
