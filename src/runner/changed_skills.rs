//! Lists each skill that a change touched, including those without evals.

use std::path::Path;

use super::Plan;
use super::selection::{Candidate, Found, own_changes};
use crate::config::Config;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Error, Result};
use crate::git::Changes;
use crate::lint;
use crate::pack::{self, Pack};
use crate::record::{ChangedSkill, Run, SkillChange};

impl Plan {
    /// Fills in the library's `changed_skills` and `lacking_evals`.
    pub(super) async fn record_changed_skills(&mut self, config: &Config, found: &Found) -> Result<()> {
        let has_evals = |one: &Candidate| found.eval_file.is_some() || pack::has_evals(&one.folder);
        let Some(changes) = &found.changes else {
            if self.options.require_evals {
                let without_evals = found.candidates.iter().filter(|one| !has_evals(one));
                self.library.lacking_evals = without_evals.map(|one| one.pack.clone()).collect();
            }
            return Ok(());
        };
        for candidate in found.candidates.iter().filter(|one| !own_changes(&one.folder, changes).is_empty()) {
            let mut skill = self.describe(config, candidate, changes).await?;
            skill.has_evals = has_evals(candidate);
            if !candidate.has_evals {
                skill.warnings = self.lint_warnings(config, candidate, changes);
            }
            if self.options.require_evals && !skill.has_evals {
                self.library.lacking_evals.push(skill.pack.clone());
            }
            self.library.changed_skills.push(skill);
        }
        for folder in removed_skills(changes).into_iter().filter(|folder| folder.starts_with(&found.root)) {
            let has_moved = self.base.as_ref().is_some_and(|base| base.has_moved_away(folder));
            let is_broken = found.candidates.iter().any(|one| one.folder == folder);
            if has_moved || is_broken || is_bundled(folder, &found.root, changes) {
                continue;
            }
            let pack = config.pack_path(folder);
            if let Some(error) = self.removal_error(config, folder) {
                self.library.runs.push(Run::refused(&pack::folder_name(folder), &pack, error));
            } else {
                self.library.changed_skills.push(changed_skill(pack, SkillChange::Removed));
            }
        }
        self.library.changed_skills.sort_by(|a, b| a.pack.cmp(&b.pack));
        self.secrets.mask_record(&mut self.library.changed_skills).map(drop)
    }

    /// Why a folder whose SKILL.md is gone does not count as a removed skill.
    fn removal_error(&self, config: &Config, folder: &Path) -> Option<Error> {
        let pack = config.pack_path(folder);
        if is_still_meant_as_skill(folder) {
            let message = format!("{pack} no longer has a SKILL.md, so no agent will load it");
            return Some(
                Error::invalid(message).hint("name the file exactly SKILL.md, or remove the whole folder"),
            );
        }
        if self.options.accept_case_changes {
            return None;
        }
        let now = config.pack_path(self.base.as_ref()?.moved_outside(folder)?);
        let message =
            format!("{pack} has moved to {now}, outside the checked folder, so its cases did not run");
        let hint =
            "check a folder that contains it; or, if it no longer needs checking, pass --accept-case-changes";
        Some(Error::invalid(message).hint(hint))
    }

    async fn describe(
        &self,
        config: &Config,
        candidate: &Candidate,
        changes: &Changes,
    ) -> Result<ChangedSkill> {
        let (pack, file) = (candidate.pack.clone(), candidate.folder.join("SKILL.md"));
        if let Some(from) = self.base.as_ref().and_then(|base| base.moved_from(&candidate.folder)) {
            return Ok(ChangedSkill {
                moved_from: Some(config.pack_path(from)),
                ..changed_skill(pack, SkillChange::Moved)
            });
        }
        let is_new = changes.files.contains(&file) && changes.before(&file).await?.is_none();
        Ok(changed_skill(pack, if is_new { SkillChange::Added } else { SkillChange::Edited }))
    }

    /// The lint warnings of a skill that has no run. If its SKILL.md was edited and does not load, this adds
    /// a run with that error.
    fn lint_warnings(
        &mut self,
        config: &Config,
        candidate: &Candidate,
        changes: &Changes,
    ) -> Vec<Diagnostic> {
        let folder = &candidate.folder;
        // An error in skillgate.yaml does not belong to this skill, and the packs that run report it.
        let settings = config.settings(folder).map(|(settings, _)| settings).unwrap_or_default();
        let reviewed = Pack::read(folder).and_then(|pack| lint::before_run(&pack, &settings, Vec::new()));
        let file = folder.join("SKILL.md");
        let is_edited = file.is_symlink() || changes.files.iter().any(|changed| file.starts_with(changed));
        match reviewed {
            Ok(warnings) => warnings,
            Err(error) if is_edited => {
                self.library.runs.push(Run::refused(&pack::folder_name(folder), &candidate.pack, error));
                Vec::new()
            }
            Err(error) => {
                let as_warning = |diagnostic| Diagnostic { severity: Severity::Warning, ..diagnostic };
                error.diagnostics.into_vec().into_iter().map(as_warning).collect()
            }
        }
    }
}

fn changed_skill(pack: String, change: SkillChange) -> ChangedSkill {
    ChangedSkill { pack, change, moved_from: None, has_evals: false, warnings: Vec::new() }
}

/// The folders whose SKILL.md is gone.
pub(super) fn removed_skills(changes: &Changes) -> Vec<&Path> {
    let gone =
        changes.files.iter().filter(|file| file.ends_with("SKILL.md") && file.symlink_metadata().is_err());
    gone.filter_map(|file| file.parent()).collect()
}

/// Whether a folder with no SKILL.md has that name in another letter case, or still has eval files.
fn is_still_meant_as_skill(folder: &Path) -> bool {
    let names = |folder: &Path| std::fs::read_dir(folder).into_iter().flatten().flatten();
    let is_misnamed = names(folder).any(|entry| entry.file_name().eq_ignore_ascii_case("SKILL.md"));
    is_misnamed || names(&folder.join("evals")).any(|entry| entry.path().is_file())
}

/// Whether it was a sample or a fixture of another skill.
fn is_bundled(folder: &Path, library: &Path, changes: &Changes) -> bool {
    let mut above =
        folder.ancestors().skip(1).take_while(|above| above.starts_with(library) && *above != library);
    above.any(|above| pack::is_pack(above) || changes.files.contains(&above.join("SKILL.md")))
}
