//! Selects the packs and cases of a run.

mod outside;

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::ConfiguredPack;
use crate::config::{Config, SETTINGS_FILE};
use crate::error::{Error, Result};
use crate::git::{self, Changes};
use crate::pack::Plugin;
use crate::record::Shard;
use crate::settings::Settings;
use crate::{files, pack, text};

pub(super) use outside::changed_script;

#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// The ids of the cases to run. If this is empty, every case runs.
    pub cases: Vec<String>,
    pub tags: Vec<String>,
    /// Its cases run in place of the pack's own.
    pub eval_file: Option<PathBuf>,
    /// Only the packs that changed since this branch left the main one.
    pub changed: bool,
    pub changed_since: Option<String>,
    /// Selects as `changed_since` does, and each pack is then compared with the merge base.
    pub against: Option<String>,
    pub shard: Option<Shard>,
}

/// A pack that was found, and why it is in or out.
#[derive(Debug, Clone, Serialize)]
pub struct Candidate {
    #[serde(skip)]
    pub folder: PathBuf,
    pub pack: String,
    pub selected: bool,
    pub has_evals: bool,
    pub reason: String,
    /// The packs were selected by what has changed in git.
    #[serde(skip)]
    pub by_change: bool,
}

/// The packs at a path.
pub struct Found {
    pub root: PathBuf,
    /// The path is itself a pack.
    pub single: bool,
    pub candidates: Vec<Candidate>,
    /// How the packs were selected, in words, if not all were.
    pub scope: Option<String>,
    /// The file whose cases run in place of each pack's own.
    pub eval_file: Option<PathBuf>,
    pub unrun_evals: Vec<pack::UnrunEvals>,
    /// What has changed, if the packs were selected by change.
    pub changes: Option<Changes>,
}

impl Found {
    /// A skill that is staged beside every pack can take the prompts of any of them.
    pub fn select_all_if_a_neighbour_changed(&mut self, neighbours: &Path) {
        let (Some(changes), Ok(folder)) = (&self.changes, files::real(neighbours)) else { return };
        let is_neighbour = |file: &&PathBuf| file.starts_with(&folder) && file.ends_with("SKILL.md");
        let Some(file) = changes.files.iter().find(is_neighbour) else { return };
        for candidate in self.candidates.iter_mut().filter(|other| other.has_evals && !other.selected) {
            candidate.selected = true;
            candidate.reason = format!("its neighbour {} changed", changes.name(file));
        }
    }
}

impl Selection {
    pub fn is_by_change(&self) -> bool {
        self.changed || self.changed_since.is_some() || self.against.is_some()
    }

    pub async fn find(&self, config: &Config, path: &Path, flags: &Settings) -> Result<Found> {
        if pack::is_eval_file(path) && self.is_by_change() {
            return Err(Error::invalid(format!("{} is an eval file, not a folder", files::shown(path)))
                .hint("leave out --changed, --changed-since and --against, or name a folder"));
        }
        let target = pack::Target::find(path, self.eval_file.as_deref())?;
        let unrun_evals = target.unrun_evals(&config.root);
        let pack::Target { root, folders, eval_file, .. } = target;
        let single = folders == [root.as_path()];
        let changes = if self.is_by_change() {
            let since = self.changed_since.as_deref().or(self.against.as_deref());
            Some(git::changes(&config.root, &root, since).await?)
        } else {
            None
        };
        let candidates = folders.into_iter().map(|folder| {
            let has_evals = single || eval_file.is_some() || pack::has_evals(&folder);
            let (selected, reason) = if !has_evals {
                (false, "it has no evals".to_owned())
            } else if let Some(changes) = &changes {
                affected(config, &folder, flags, changes)
            } else {
                (true, "every pack is checked".to_owned())
            };
            Candidate {
                pack: config.pack_path(&folder),
                folder,
                selected,
                has_evals,
                reason,
                by_change: changes.is_some(),
            }
        });
        let scope = changes.as_ref().map(|changes| self.scope(&changes.since));
        let candidates = candidates.collect();
        Ok(Found { root, single, candidates, scope, eval_file, unrun_evals, changes })
    }

    /// Describes a selection by change. It names the ids and tags too, because a changed pack that has none
    /// of them gets no run that could explain why.
    fn scope(&self, since: &str) -> String {
        let mut named = Vec::new();
        for (kind, names) in [("the case", &self.cases), ("the tag", &self.tags)] {
            if !names.is_empty() {
                named.push(format!("{kind} {}", names.join(" or ")));
            }
        }
        let lead = if named.is_empty() { "" } else { " that have " };
        format!("packs changed since {since}{lead}{}", named.join(" with "))
    }

    /// Refuses an id or a tag that no case of these packs has.
    pub fn check_names_in<'a>(
        &self,
        configured_packs: impl Iterator<Item = &'a ConfiguredPack> + Clone,
    ) -> Result<()> {
        let cases = configured_packs.flat_map(|configured| &configured.pack.cases);
        check_known("id", &self.cases, &cases.clone().map(|case| &case.id))?;
        check_known("tag", &self.tags, &cases.flat_map(|case| &case.tags))
    }

    /// Like `check_names_in`, for a library. The id or the tag may be in a broken or unchanged pack.
    pub(super) fn check_names(
        &self,
        config: &Config,
        candidates: &[Candidate],
        chosen: &[(Candidate, Result<ConfiguredPack>)],
    ) -> Result<()> {
        if self.cases.is_empty() && self.tags.is_empty() {
            return Ok(());
        }
        let unchanged = candidates.iter().filter(|candidate| candidate.has_evals && !candidate.selected);
        let unchanged: Vec<_> =
            unchanged.map(|candidate| ConfiguredPack::load(config, &candidate.folder)).collect();
        let configured_packs = chosen.iter().map(|(_, configured)| configured).chain(&unchanged);
        if configured_packs.clone().any(Result::is_err) {
            return Ok(());
        }
        self.check_names_in(configured_packs.flatten())
    }
}

/// The changed files that are the pack's own.
pub(super) fn own_changes<'a>(pack: &Path, changes: &'a Changes) -> Vec<&'a PathBuf> {
    // A changed path above the pack is a submodule that holds it; a changed link may now lead to it.
    let touches = |file: &&PathBuf| {
        file.starts_with(pack)
            || pack.starts_with(file)
            || (file.is_symlink() && files::real(file).is_ok_and(|real| pack.starts_with(real)))
    };
    let mut touched: Vec<&PathBuf> = changes.files.iter().filter(touches).collect();
    if touched.is_empty() {
        touched.extend(pack::changed_evals(pack, &changes.files));
    }
    touched
}

/// Whether the changes select a pack, and why.
fn affected(config: &Config, pack: &Path, flags: &Settings, changes: &Changes) -> (bool, String) {
    if !pack.starts_with(&changes.repository) {
        return (true, "it is outside the repository, so git cannot tell whether it changed".to_owned());
    }
    if changes.ignored.iter().any(|ignored| pack.join("SKILL.md").starts_with(ignored)) {
        return (true, "git ignores it, so git cannot tell whether it changed".to_owned());
    }
    let is_its_settings = |file: &&PathBuf| {
        file.ends_with(SETTINGS_FILE)
            && file.parent().is_some_and(|folder| pack.starts_with(folder) || folder == config.root)
    };
    let name = |file: &Path| files::relative(file, &changes.repository).unwrap_or_default();
    let in_plugin =
        || Some(format!("{} changed in its plugin", name(change_in_plugin(config, pack, changes)?)));
    let touched = own_changes(pack, changes);
    match (&touched[..], changes.files.iter().find(is_its_settings)) {
        (&[file], _) | ([], Some(file)) => (true, format!("{} changed", name(file))),
        ([first, rest @ ..], _) => {
            (true, format!("{} and {} changed", name(first), text::count(rest.len(), "other file")))
        }
        ([], None) => match outside::change(config, pack, flags, changes).or_else(in_plugin) {
            Some(reason) => (true, reason),
            None => (false, format!("nothing in it changed since {}", changes.since)),
        },
    }
}

/// A changed file of the plugin that the skill is staged in.
fn change_in_plugin<'a>(config: &Config, pack: &Path, changes: &'a Changes) -> Option<&'a PathBuf> {
    let places = Plugin::places_of(pack).unwrap_or_default();
    let is_near = |file: &&PathBuf| {
        // A manifest that is broken or gone no longer leads to the plugin.
        let declares = ["plugin.json", "marketplace.json"].iter().any(|name| file.ends_with(name))
            && file.ancestors().nth(2).is_some_and(|folder| pack.starts_with(folder));
        places.iter().any(|place| file.starts_with(place)) || (places.is_empty() && declares)
    };
    let mut near = changes.files.iter().filter(is_near).peekable();
    near.peek()?;
    let Ok(ConfiguredPack { pack, .. }) = ConfiguredPack::load(config, pack) else { return near.next() };
    near.find(|file| match &pack.plugin {
        Some(plugin) => plugin.depends_on(file),
        // The removed file may be the part of the plugin that the skill uses.
        None => !file.exists() && pack.skill.text.contains(&part_name(file)),
    })
}

/// What a skill would call the agent, command or skill in this file.
fn part_name(file: &Path) -> String {
    let named = if file.ends_with("SKILL.md") { file.parent().unwrap_or(file) } else { file };
    named.file_prefix().unwrap_or_default().to_string_lossy().into_owned()
}

/// Refuses an id or a tag that no case has, because a typo would otherwise run fewer cases than intended.
pub fn check_known<'a>(
    what: &str,
    asked: &[String],
    known: &(impl Iterator<Item = &'a String> + Clone),
) -> Result<()> {
    let Some(unknown) = asked.iter().find(|name| !known.clone().any(|known| known == *name)) else {
        return Ok(());
    };
    let mut some: Vec<&str> = known.clone().map(String::as_str).collect();
    let meant = text::near_miss(unknown, some.iter().copied());
    some.sort_unstable();
    some.dedup();
    some.truncate(12);
    let hint = match meant {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if some.is_empty() => format!("no case has any {what}"),
        None => format!("the known {what}s include {}", some.join(", ")),
    };
    Err(Error::invalid(format!("no case has the {what} `{unknown}`")).hint(hint))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strings(names: &[&str]) -> Vec<String> {
        names.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn an_unknown_name_is_refused_with_the_names_that_exist() {
        for (asked, known, hint) in [
            (&["smoke"][..], &["smoke", "billing"][..], None),
            (&[], &[], None),
            (&["smoke", "biling"], &["smoke", "billing"], Some("did you mean `billing`?")),
            (&["x"], &["smoke", "billing", "smoke"], Some("the known tags include billing, smoke")),
            (&["x"], &[], Some("no case has any tag")),
        ] {
            let error = check_known("tag", &strings(asked), &strings(known).iter()).err();
            assert_eq!(error.and_then(|error| error.hint).as_deref(), hint, "{asked:?}");
        }
    }

    #[test]
    fn the_scope_names_the_cases_and_the_tags() {
        for (cases, tags, ending) in [
            (&[][..], &[][..], ""),
            (&["a", "b"], &[], " that have the case a or b"),
            (&["a"], &["smoke"], " that have the case a with the tag smoke"),
        ] {
            let selection = Selection { cases: strings(cases), tags: strings(tags), ..Selection::default() };
            assert_eq!(selection.scope("main"), format!("packs changed since main{ending}"));
        }
    }
}
