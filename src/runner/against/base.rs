//! The repository as it was at the merge base, and each pack in it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::moves;
use super::pairing::{self, Pair};
use crate::config::{Config, SETTINGS_FILE};
use crate::error::{Error, Result};
use crate::git::Changes;
use crate::pack::{self, Pack, Skill};
use crate::record::Against;
use crate::runner::configured_pack::rules;
use crate::runner::neighbours::Neighbourhood;
use crate::runner::selection::{Candidate, Found, changed_script, own_changes};
use crate::runner::{ConfiguredPack, Options, Selection};
use crate::settings::{Harness, Settings};
use crate::workspace::Scratch;
use crate::{files, ignored};

pub struct Base {
    pub changes: Changes,
    /// The top folder of the copy.
    top: PathBuf,
    /// The project in the checkout.
    current: Config,
    /// The project in the copy.
    config: Config,
    /// Changed files of the checkout whose old contents are not in the copy.
    absent: Vec<PathBuf>,
    /// For a pack that has moved, the folder of the checkout in which it was.
    moves: HashMap<PathBuf, PathBuf>,
    /// The same, for packs that are now outside the checked folder.
    moves_outside: HashMap<PathBuf, PathBuf>,
    neighbourhood: Option<Neighbourhood>,
    _scratch: Scratch,
}

/// A pack's cases, paired with those that it had at the base.
pub struct Compared {
    /// Its `cases` are still empty.
    pub against: Against,
    pub pairs: Vec<Pair>,
    pub earlier: Option<Earlier>,
    pub note: Option<String>,
}

/// A pack as it was at the base.
pub struct Earlier {
    pub configured: ConfiguredPack,
    pub neighbours: Vec<Arc<Skill>>,
    /// Today's versions of the other skills that its cases need, by their names at the base.
    pub needed_now: HashMap<String, Arc<Skill>>,
    /// Why the skill cannot be rebuilt exactly. A failure of an inexact copy would prove nothing.
    pub rebuild_error: Option<Error>,
}

impl Compared {
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }
}

impl Base {
    /// Copies the base if `--against` needs it, and selects the packs that have lost their evals since.
    pub async fn copy(
        config: &Config,
        selection: &Selection,
        found: &mut Found,
        options: &Options,
    ) -> Result<Option<Base>> {
        let (Some(changes), Some(_)) = (found.changes.clone(), &selection.against) else { return Ok(None) };
        let has_removed_file = changes.files.iter().any(|file| !file.exists());
        let is_affected = |one: &Candidate| one.selected || !own_changes(&one.folder, &changes).is_empty();
        if !has_removed_file && !found.candidates.iter().any(is_affected) {
            return Ok(None);
        }
        let scratch = Scratch::new()?;
        // A skill at the top of its repository may take its name from that folder.
        let top = scratch.join(pack::folder_name(&changes.repository));
        let absent = changes.write_base(&top).await?;
        let mut base = Base {
            changes,
            top,
            current: config.clone(),
            config: config.clone(),
            absent,
            moves: HashMap::new(),
            moves_outside: HashMap::new(),
            neighbourhood: None,
            _scratch: scratch,
        };
        base.config.root = base.path_in_copy(&config.root);
        base.copy_ignored(base.changes.ignored.iter().filter(|file| file.ends_with(SETTINGS_FILE)))?;
        base.moves = moves::find(&base, found.candidates.iter().map(|one| one.folder.as_path()));
        let skill_files = base.changes.files.iter().filter(|file| file.ends_with("SKILL.md"));
        let outside = skill_files.filter(|file| !file.starts_with(&found.root) && file.is_file());
        base.moves_outside = moves::find(&base, outside.filter_map(|file| file.parent()));
        if let Some(library) = &options.neighbours {
            base.neighbourhood = Neighbourhood::read(&base.path_in_copy(&pack::folder(library)?)).ok();
        }
        for candidate in found.candidates.iter_mut().filter(|one| !one.has_evals) {
            if base.earlier_folder(&candidate.folder).is_some_and(|folder| pack::has_evals(&folder)) {
                (candidate.has_evals, candidate.selected) = (true, true);
                candidate.reason = format!("it had evals at {}", base.changes.since);
            }
        }
        Ok(Some(base))
    }

    /// Where a path of the checkout is in the copy. One outside the repository stays as it is.
    pub(super) fn path_in_copy(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(&self.changes.repository) {
            Ok(inside) => self.top.iter().chain(inside).collect(),
            Err(_) => path.to_owned(),
        }
    }

    /// Git has no old versions of ignored files, so the base gets the current ones.
    fn copy_ignored<'a>(&self, files: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
        for file in files.filter(|file| self.changes.ignores(file) && file.is_file()) {
            let target = self.path_in_copy(file);
            let folder = target.parent().unwrap_or(&self.top);
            let is_linked = folder.ancestors().take_while(|above| *above != self.top).any(Path::is_symlink);
            if !is_linked && target.symlink_metadata().is_err() {
                let copied = std::fs::create_dir_all(folder).and_then(|()| std::fs::copy(file, &target));
                copied.map_err(Error::writing(&target))?;
            }
        }
        Ok(())
    }

    pub fn moved_from(&self, folder: &Path) -> Option<&Path> {
        self.moves.get(folder).map(PathBuf::as_path)
    }

    pub fn has_moved_away(&self, folder: &Path) -> bool {
        self.moves.values().any(|from| from == folder)
    }

    /// Where the pack that was in `folder` is now, if it had evals and has left the checked folder.
    pub fn moved_outside(&self, folder: &Path) -> Option<&Path> {
        let (now, _) = self.moves_outside.iter().find(|(_, from)| *from == folder)?;
        pack::has_evals(&self.path_in_copy(folder)).then_some(now.as_path())
    }

    /// The folder in the copy that holds this pack as it was.
    pub(super) fn earlier_folder(&self, folder: &Path) -> Option<PathBuf> {
        let real = files::real(&self.path_in_copy(self.moved_from(folder).unwrap_or(folder))).ok()?;
        (real.starts_with(&self.top) && pack::is_pack(&real)).then_some(real)
    }

    /// Loads a pack of the checkout. One that has lost its evals loads with no cases.
    pub fn load_current(&self, config: &Config, folder: &Path) -> Result<ConfiguredPack> {
        ConfiguredPack::load(config, folder).or_else(|error| match Pack::read(folder) {
            Ok(pack) if pack.eval_files.is_empty() && matches!(self.load_earlier(folder), Some(Ok(_))) => {
                ConfiguredPack::of(config, pack, None)
            }
            _ => Err(error),
        })
    }

    /// `None` if there was no such pack, or it had no evals.
    fn load_earlier(&self, folder: &Path) -> Option<Result<ConfiguredPack>> {
        let earlier = self.earlier_folder(folder).filter(|earlier| pack::has_evals(earlier))?;
        Some(ConfiguredPack::load(&self.config, &earlier))
    }

    pub fn compare(
        &self,
        current: &ConfiguredPack,
        selection: &Selection,
        options: &Options,
    ) -> Result<Compared> {
        let (folder, reference) = (&current.pack.root, &self.changes.since);
        for evals in [current.pack.evals(), current.pack.evals_outside()] {
            self.copy_ignored(evals.iter().map(|(_, blob)| &blob.path))?;
        }
        let mut against = Against {
            reference: reference.clone(),
            commit: self.changes.base.clone(),
            rules: rules(&options.flags.clone().or(&current.settings)),
            accepts_case_changes: options.accept_case_changes,
            ..Against::default()
        };
        let (mut earlier, mut cause) = (None, None);
        match self.load_earlier(folder) {
            Some(Ok(configured)) => earlier = Some(self.earlier(configured, current, &options.flags)),
            Some(Err(error)) => {
                let message = error.message.replace(&format!("{}/", self.top.display()), "");
                if !options.accept_case_changes && self.changes_skill_and_evals(&current.pack) {
                    let message = format!(
                        "the skill and its evals have both changed, and its cases at {reference} cannot be read: {message}"
                    );
                    let hint = "repair the pack in a separate pull request; or, if you changed the cases on purpose, pass --accept-case-changes";
                    return Err(Error::invalid(message).hint(hint));
                }
                cause = Some(message);
            }
            None if self.absent.iter().any(|absent| folder.starts_with(absent)) => {
                cause = Some("it is in a submodule that now points to another commit".to_owned());
            }
            None => {}
        }
        let before = earlier.as_ref().map(|earlier| &earlier.configured);
        if let Some(before) = before {
            against.pack = Some(self.current.pack_path(self.moved_from(folder).unwrap_or(folder)));
            against.rules = rules(&options.flags.clone().or(&before.settings));
        }
        let pairs = pairing::pair(before, current, selection, &options.flags)?;
        let note = cause.map(|cause| {
            format!(
                "The pack cannot be read as it was at {reference}, so all its cases count as new: {cause}."
            )
        });
        Ok(Compared { against, pairs, earlier, note })
    }

    /// Whether the change edits the skill, and also edits or removes an eval file. Only such a change can
    /// break a case and hide that.
    fn changes_skill_and_evals(&self, current: &Pack) -> bool {
        let folder = self.moved_from(&current.root).unwrap_or(&current.root);
        let current_evals = current.evals();
        let is_eval = |file: &Path| {
            file.starts_with(folder.join("evals")) || current_evals.iter().any(|(_, blob)| blob.path == file)
        };
        let own = || self.changes.files.iter().filter(|file| file.starts_with(folder));
        let changes_evals = own().any(|file| is_eval(file) && self.path_in_copy(file).exists())
            || pack::changed_evals(&current.root, &self.changes.files).is_some();
        changes_evals && own().any(|file| !is_eval(file))
    }

    fn earlier(&self, mut configured: ConfiguredPack, current: &ConfiguredPack, flags: &Settings) -> Earlier {
        configured.path.clone_from(&current.path);
        configured.settings = on_this_machine(configured.settings, &current.settings, flags);
        let mut neighbours = Vec::new();
        if let Some(neighbourhood) = &self.neighbourhood {
            neighbours = neighbourhood.of(&configured.pack, &mut Vec::new());
        }
        let rebuild_error = self.rebuild_error(&flags.clone().or(&configured.settings), &current.pack);
        let needed_now = self.needed_now(&configured.pack, &current.pack);
        Earlier { configured, neighbours, needed_now, rebuild_error }
    }

    /// The current versions of the skills that the earlier cases need. If no current case names one any more,
    /// it is read from the folder where it was.
    fn needed_now(&self, earlier: &Pack, current: &Pack) -> HashMap<String, Arc<Skill>> {
        let in_same_place = |folder: &Path| {
            let now = self.changes.repository.join(folder.strip_prefix(&self.top).ok()?);
            let now = Pack::read(&now).ok().filter(|pack| pack::is_pack(&pack.root))?;
            Some((Pack::read(folder).ok()?.skill.name, Arc::new(now.skill)))
        };
        let named = current.cases.iter().flat_map(|case| case.surroundings.skills.clone());
        earlier.needed.folders().filter_map(in_same_place).chain(named).collect()
    }

    fn rebuild_error(&self, settings: &Settings, current: &Pack) -> Option<Error> {
        let changes = &self.changes;
        let hint = "fix the failing case, or make that change in a separate pull request";
        if let Some(script) = changed_script(&self.current, settings, changes) {
            let message = format!(
                "the agent script {} has changed, and its old version cannot be run",
                changes.name(script)
            );
            return Some(Error::invalid(message).hint(hint));
        }
        let folder = self.moved_from(&current.root).unwrap_or(&current.root);
        let is_staged = |file: &&PathBuf| file.starts_with(folder) && !file.starts_with(folder.join("evals"));
        if let Some(file) = self.absent.iter().find(is_staged) {
            let message = format!(
                "{} has changed, and its old version is not available: it is a submodule or is in Git LFS",
                changes.name(file)
            );
            return Some(Error::invalid(message).hint(hint));
        }
        let mut staged = current.skill.files.iter().filter(|(path, _)| !ignored::is_cache(path));
        let (_, file) = staged.find(|(_, file)| changes.ignores(&file.path))?;
        let message = format!("git ignores {}, so its old version is not known", changes.name(&file.path));
        Some(Error::invalid(message).hint("commit that file, or move it out of the skill"))
    }
}

/// The settings of the base. Those that only let trials run on this machine get their current values.
fn on_this_machine(mut earlier: Settings, current: &Settings, flags: &Settings) -> Settings {
    // A change that adds `harness` must be able to pass. The script harness is not copied, because it tests
    // less than any agent.
    if flags.harness.is_none() && current.harness != Some(Harness::Script) {
        earlier.harness = earlier.harness.or(current.harness);
    }
    if earlier.command.is_none() || earlier.command == current.command {
        earlier.command.clone_from(&current.command);
        earlier.command_version.clone_from(&current.command_version);
    }
    let added: Vec<String> = current.env.iter().filter(|name| !earlier.env.contains(name)).cloned().collect();
    earlier.env.extend(added);
    let timeout = Some(earlier.timeout().max(current.timeout()));
    Settings { timeout, sandbox: current.sandbox, evidence_days: current.evidence_days, ..earlier }
}
