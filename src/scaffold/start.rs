//! Starts a project or a pack.

use std::fs;
use std::path::{Path, PathBuf};

use super::staging::Staging;
use crate::config::{Config, SETTINGS_FILE};
use crate::error::{Error, Result};
use crate::files::{self, Access};
use crate::pack::{self, CASE_FILES};
use crate::store::Store;

/// Makes `folder` a project. Returns each path, and whether it was created. Nothing is replaced.
pub fn init(config: &Config, folder: &Path) -> Result<Vec<(PathBuf, bool)>> {
    let (library, settings) = (folder.join("skills"), folder.join(SETTINGS_FILE));
    let (is_new_library, is_new_settings) =
        (library.symlink_metadata().is_err(), settings.symlink_metadata().is_err());
    fs::create_dir_all(&library).map_err(Error::writing(&library))?;
    if is_new_settings {
        files::write_atomic(&settings, include_bytes!("templates/skillgate.yaml.in"), Access::Shared)?;
    }
    write_schema(&Config { root: folder.to_owned(), ..config.clone() })?;
    Ok(vec![(library, is_new_library), (settings, is_new_settings)])
}

/// Writes a starter pack into `library`, and returns its folder.
pub fn new_pack(config: &Config, name: &str, library: &Path) -> Result<PathBuf> {
    let lower = name.to_lowercase();
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let tidy = words.join("-");
    if tidy != name || !(1..=64).contains(&name.len()) {
        let example = if (1..=64).contains(&tidy.len()) { &tidy } else { "invoice-totals" };
        return Err(Error::invalid(format!("`{name}` is not a valid name for a skill")).hint(format!(
            "use up to 64 lower-case letters, digits and single hyphens, such as `{example}`"
        )));
    }
    let staging = Staging::new(library)?;
    let folder = staging.library.join(name);
    if let Some(clash) = staging.clashes(&[(name, name)])?.pop().flatten() {
        return Err(Error::invalid(format!("{clash}, so nothing was written"))
            .hint("choose another name, or add to that pack with `skillgate case add`"));
    }
    let schema = write_schema(config)?;
    let schema = match files::relative(&folder.join("evals"), &config.root) {
        Some(below) => "../".repeat(below.split('/').count()) + &config.pack_path(&schema),
        None => schema.display().to_string(),
    };
    let title = name[..1].to_uppercase() + &name[1..].replace('-', " ");
    // Unquoted, such a name would be read as something other than text.
    let is_word =
        name.starts_with(char::is_alphabetic) && crate::yaml::flag(name).is_none() && name != "null";
    let written = if is_word { name.to_owned() } else { format!("\"{name}\"") };
    let templates = [
        ("SKILL.md", include_str!("templates/SKILL.md.in")),
        (CASE_FILES[0], include_str!("templates/cases.yaml.in")),
    ];
    for (path, template) in templates {
        let text =
            template.replace("{name}", &written).replace("{title}", &title).replace("{schema}", &schema);
        files::write_atomic(&staging.staged(name).join(path), text.as_bytes(), Access::Shared)?;
    }
    staging.move_into_library(&[name])?;
    Ok(folder)
}

/// The schema that editors check cases against. It depends on the installed version, so it is kept
/// with the stored runs, where git ignores it.
fn write_schema(config: &Config) -> Result<PathBuf> {
    Store::open(&config.state())?;
    let path = config.state().join("cases.schema.json");
    files::write_atomic(&path, &serde_json::to_vec_pretty(&pack::schema())?, Access::Shared)?;
    Ok(path)
}
