//! Copies skills into a library from a folder, a repository, an archive or an agent. Nothing in them is run.

mod origin;

use std::path::Path;

use serde::Serialize;

pub use self::origin::Origin;
use self::origin::fetch;
use super::staging::Staging;
use crate::config::Config;
use crate::diagnostic::Severity;
use crate::error::{Error, Result};
use crate::pack::{self, Pack};
use crate::workspace::Scratch;
use crate::{files, text};

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    pub packs: Vec<ImportedPack>,
    /// For each skipped skill, the reason.
    pub skipped: Vec<String>,
    /// What was left out of the copies.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ImportedPack {
    pub skill: String,
    pub path: String,
    pub cases: usize,
    /// The number of errors that must be fixed before it can be checked.
    pub errors: usize,
}

#[derive(Debug, Default)]
pub struct Import {
    pub origins: Vec<Origin>,
    /// Import only the skills with these names.
    pub only: Vec<String>,
    /// Skip a skill whose name is already used, instead of failing.
    pub skip_existing: bool,
    pub dry_run: bool,
}

/// Imports every skill that the origins hold, with its evals, or none of them.
pub async fn import(config: &Config, request: &Import, library: &Path) -> Result<Imported> {
    let scratch = Scratch::new()?;
    let (mut imported, mut found) = (Imported::default(), Vec::<(String, Pack)>::new());
    for (number, origin) in request.origins.iter().enumerate() {
        let own = scratch.join(number.to_string());
        for folder in fetch(config, origin, &own, &mut imported.notes).await? {
            // A skill inside another is copied with it, and two agents may share one folder.
            if found.iter().any(|(_, earlier)| folder.starts_with(&earlier.root)) {
                continue;
            }
            let pack = Pack::read(&folder)?;
            // The top folder of a repository or an archive has that name, so the skill's name is used.
            let name = if folder.parent() == Some(&own) {
                pack.skill.name.clone()
            } else {
                pack::folder_name(&folder)
            };
            found.push((name, pack));
        }
    }
    // A note may say where the skills that were not found are.
    select(&mut found, &request.only).map_err(|mut error| {
        for note in &imported.notes {
            error.message = format!("{}; {note}", error.message);
        }
        error
    })?;

    // A dry run must not create the library, so an empty folder stands in for it.
    let stands_in = request.dry_run && !library.exists();
    let staging = if stands_in { Staging::new(&scratch.join("library"))? } else { Staging::new(library)? };
    let destination = if stands_in { library.to_owned() } else { staging.library.clone() };
    // An import that was killed may have copied some of its packs. They must not block the others.
    if !request.skip_existing && found.iter().any(|(name, _)| !staging.library.join(name).exists()) {
        for (name, _) in found.extract_if(.., |(name, pack)| staging.has_copy(name, pack)) {
            imported.notes.push(format!("{name} is already there, with the same files"));
        }
    }
    let names: Vec<_> = found.iter().map(|(name, pack)| (name.as_str(), pack.skill.name.as_str())).collect();
    let clashes = staging.clashes(&names)?;
    imported.skipped = clashes.iter().flatten().cloned().collect();
    if !imported.skipped.is_empty() && !request.skip_existing {
        return Err(Error::invalid(format!(
            "nothing was imported: {}",
            text::shorten(&imported.skipped.join("; "), 600)
        ))
        .hint(
            "choose skills with --only NAME, pass --skip-existing, or import into another folder with --dest",
        ));
    }
    let mut staged = Vec::new();
    for ((name, pack), clash) in found.iter().zip(clashes) {
        if clash.is_some() {
            continue;
        }
        if !request.dry_run {
            pack.files.write_to(&staging.staged(name))?;
            staged.push(name.as_str());
        }
        for link in &pack.external_links {
            imported
                .notes
                .push(format!("{name}/{link} is a link to a path outside the skill, so it was not copied"));
        }
        for file in pack.eval_files.iter().filter(|file| pack.files.get(&file.path).is_none()) {
            imported
                .notes
                .push(format!("{name}/{} is outside the skill, so its cases were not copied", file.path));
        }
        let copied = pack.eval_files.iter().filter(|file| pack.files.get(&file.path).is_some());
        imported.packs.push(ImportedPack {
            skill: pack.skill.name.clone(),
            path: files::shown(&destination.join(name)),
            cases: copied.map(|file| file.cases).sum(),
            errors: pack.diagnostics.iter().filter(|problem| problem.severity == Severity::Error).count(),
        });
    }
    staging.move_into_library(&staged)?;
    Ok(imported)
}

fn select(found: &mut Vec<(String, Pack)>, only: &[String]) -> Result<()> {
    let is_called =
        |(name, pack): &(String, Pack), wanted: &String| name == wanted || pack.skill.name == *wanted;
    if found.is_empty() {
        return Err(Error::invalid("there is no skill to import: no folder there contains a SKILL.md")
            .hint("give another source, or create a skill with `skillgate new NAME`"));
    }
    if let Some(missing) = only.iter().find(|wanted| !found.iter().any(|skill| is_called(skill, wanted))) {
        let names: Vec<&str> = found.iter().map(|(name, _)| name.as_str()).collect();
        return Err(Error::invalid(format!("there is no skill `{missing}` to import"))
            .hint(format!("choose one of these: {}", text::shorten(&names.join(", "), 600))));
    }
    found.retain(|skill| only.is_empty() || only.iter().any(|wanted| is_called(skill, wanted)));
    Ok(())
}
