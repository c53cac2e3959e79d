//! Changes outside a pack's folder that can affect its result.

use std::path::{Path, PathBuf};

use crate::config::{Config, SETTINGS_FILE};
use crate::git::Changes;
use crate::pack::Pack;
use crate::settings::{Harness, Settings};
use crate::{files, shell};

/// Why a pack must be checked although none of its own files changed.
pub fn change(config: &Config, folder: &Path, flags: &Settings, changes: &Changes) -> Option<String> {
    if let Some(file) = linked_settings(config, folder, changes) {
        return Some(format!("its {SETTINGS_FILE} is a link to {}, which changed", changes.name(file)));
    }
    let pack = Pack::read_real(folder.to_owned(), None).ok()?;
    let below = config.settings(folder).map(|(settings, _)| settings).unwrap_or_default();
    if let Some(file) = changed_script(config, &flags.clone().or(&pack.settings.clone().or(&below)), changes)
    {
        return Some(format!("its `command` uses {}, which changed", changes.name(file)));
    }
    if let Some(file) = changed_input(&pack, changes) {
        return Some(format!("its evals use {}, which changed", changes.name(file)));
    }
    needed_change(&pack, changes)
}

/// The changed file that a path refers to, directly or through links.
fn changed_at<'a>(path: &Path, changes: &'a Changes) -> Option<&'a PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let folder = path.parent().map(|folder| files::real(folder).unwrap_or(folder.to_owned()))?;
        path = folder.join(path.file_name()?);
        // A changed path above it is a submodule that holds it.
        if let Some(file) = changes.files.iter().find(|file| path.starts_with(file)) {
            return Some(file);
        }
        path = folder.join(path.read_link().ok()?);
    }
    None
}

fn linked_settings<'a>(config: &Config, pack: &Path, changes: &'a Changes) -> Option<&'a PathBuf> {
    let settings = pack.ancestors().chain([&*config.root]).map(|folder| folder.join(SETTINGS_FILE));
    settings.filter(|file| file.is_symlink()).find_map(|link| changed_at(&link, changes))
}

/// A changed file that the line of the command harness names.
pub fn changed_script<'a>(config: &Config, settings: &Settings, changes: &'a Changes) -> Option<&'a PathBuf> {
    if settings.harness != Some(Harness::Command) {
        return None;
    }
    let line = settings.command.as_ref()?;
    let parsed = shell::parse(line).unwrap_or_default();
    let folders: Vec<PathBuf> = std::env::current_dir().into_iter().chain([config.root.clone()]).collect();
    let words = parsed.commands.iter().flat_map(shell::Command::words).filter_map(|(word, _)| word.literal());
    let mut places = words.flat_map(|word| folders.iter().map(move |folder| folder.join(word)));
    places.find_map(|place| changed_at(&place, changes))
}

/// A changed eval file or input that is outside the pack.
fn changed_input<'a>(pack: &Pack, changes: &'a Changes) -> Option<&'a PathBuf> {
    let evals = pack.evals_outside();
    let outside: Vec<[PathBuf; 2]> =
        evals.iter().map(|(path, blob)| [pack.root.join(path), blob.path.clone()]).collect();
    if let Some(file) = outside.iter().flatten().find_map(|path| changed_at(path, changes)) {
        return Some(file);
    }
    // A removed file is no longer among the pack's files. It counts if it was in the same folder as one of
    // them, or if a case now reports it as missing.
    let was_used = |file: &&PathBuf| {
        let gone = file.ancestors().take_while(|path| !path.exists()).map(files::shown);
        let mut causes = pack.cases.iter().filter_map(|case| case.obstacle.as_ref());
        let folder = file.ancestors().find(|path| path.exists()).filter(|path| !pack.root.starts_with(path));
        let is_beside = |folder: &Path| outside.iter().any(|[_, real]| real.starts_with(folder));
        folder.is_some_and(is_beside) || causes.any(|cause| gone.clone().any(|path| cause.contains(&path)))
    };
    changes.files.iter().filter(|file| !file.exists()).find(was_used)
}

/// Why a skill that the pack needs may have changed. Its evals are not staged, so they do not count.
fn needed_change(pack: &Pack, changes: &Changes) -> Option<String> {
    for written in pack.needed.folders() {
        let real = files::real(written).unwrap_or_else(|_| written.to_owned());
        let is_ignored = changes.ignores(&real.join("SKILL.md"));
        if is_ignored || !real.starts_with(&changes.repository) {
            return Some(format!(
                "it needs {}, and git cannot tell whether that changed",
                files::shown(written)
            ));
        }
        let is_staged = |file: &Path| file.starts_with(&real) && !file.starts_with(real.join("evals"));
        // A changed path above it is a submodule or a link that leads to it.
        let mut changed = changes.files.iter();
        if let Some(file) = changed.find(|file| is_staged(file) || written.starts_with(file)) {
            return Some(format!("it needs {}, which changed", changes.name(file)));
        }
    }
    None
}
