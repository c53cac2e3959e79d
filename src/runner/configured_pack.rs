//! A pack together with the settings that apply to it.

use std::path::Path;
use std::sync::Arc;

use super::pack_digest;
use crate::config::Config;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::pack::{Case, Pack, Plugin};
use crate::record::Rules;
use crate::settings::{Activation, Budgets, OnUnsure, Settings};
use crate::{files, lint};

/// A pack, with the settings that it has before any flag.
#[derive(Clone)]
pub struct ConfiguredPack {
    pub pack: Pack,
    /// The pack's folder, relative to the project's root.
    pub path: String,
    pub settings: Settings,
    pub warnings: Vec<Diagnostic>,
    /// The eval file that takes the place of the pack's own, from the project's root.
    pub eval_file: Option<String>,
}

impl ConfiguredPack {
    pub fn load(config: &Config, folder: &Path) -> Result<ConfiguredPack> {
        ConfiguredPack::with_cases(config, folder, None)
    }

    pub fn with_cases(config: &Config, folder: &Path, eval_file: Option<&Path>) -> Result<ConfiguredPack> {
        let root = files::real(folder).map_err(Error::reading(folder))?;
        let pack = Pack::load_under(&config.settings(&root)?.0, root, eval_file)?;
        ConfiguredPack::of(config, pack, eval_file)
    }

    /// Like [`ConfiguredPack::load`], but the skill may have no evals yet. `root` has its links resolved.
    pub fn read(config: &Config, root: &Path) -> Result<ConfiguredPack> {
        let pack = Pack::read_under(&config.settings(root)?.0, root.to_owned(), None)?;
        ConfiguredPack::of(config, pack, None)
    }

    pub(super) fn of(config: &Config, mut pack: Pack, eval_file: Option<&Path>) -> Result<ConfiguredPack> {
        let (below, warnings) = config.settings(&pack.root)?;
        let eval_file = eval_file.and(pack.eval_files.first()).map(|file| config.pack_path(&file.real));
        let settings = pack.settings.clone().or(&below);
        pack.plugin = Plugin::of(&pack, &settings)?.map(Arc::new);
        let warnings = lint::before_run(&pack, &settings, warnings)?;
        Ok(ConfiguredPack { path: config.pack_path(&pack.root), pack, settings, warnings, eval_file })
    }

    /// The digest of the pack's files and requirements. A green run counts only for this digest.
    pub fn digest(&self) -> Result<String> {
        Ok(pack_digest::current(&self.pack.skill.name, &self.pack.manifest()?, &self.settings))
    }

    /// Each digest under which a run of the current pack may be stored. The newest version is first.
    pub fn digests(&self) -> Result<Vec<String>> {
        let (name, manifest) = (&self.pack.skill.name, self.pack.manifest()?);
        let mut digests = vec![pack_digest::current(name, &manifest, &self.settings)];
        digests.extend(pack_digest::released(name, &manifest, &self.settings));
        Ok(digests)
    }

    /// What green needs before any flag.
    pub fn rules(&self) -> Rules {
        rules(&self.settings)
    }

    /// The pass rate that a case needs before any flag.
    pub fn floor(&self, case: &Case) -> f64 {
        case.min_pass_rate.unwrap_or(self.settings.floor())
    }

    /// Whether one of these files of the skill is no longer executable. Windows does not record that.
    pub fn lost_an_executable(&self, executables: &[String]) -> bool {
        let is_lost = |path: &String| self.pack.skill.files.get(path).is_some_and(|file| !file.executable);
        cfg!(unix) && executables.iter().any(is_lost)
    }

    /// The flags that make the run easier than the pack's own settings do.
    pub fn lowered_by(&self, flags: &Settings) -> Vec<String> {
        let (own, flagged) = (&self.settings, flags.clone().or(&self.settings));
        let mut lowered = vec![
            // Fewer extra trials need fewer passes, and more allow more failures. Either can pass a red case.
            ("--confirm", flagged.confirm() > 0 && flagged.confirm() != own.confirm()),
            ("--runs", flagged.runs() < own.runs() && flagged.confirm() == 0),
            ("--threshold", flagged.threshold() < own.threshold()),
            ("--min-pass-rate", flags.min_pass_rate.is_some() && flagged.floor() < own.floor()),
            ("--max-flaky-rate", flagged.max_flaky_rate.unwrap_or(1.0) > own.max_flaky_rate.unwrap_or(1.0)),
        ];
        let (mut forced, mut unsure, mut confidence) = (false, false, false);
        if flags.activation.is_some() || flags.judge.is_set() {
            for case in &self.pack.cases {
                let own = case.settings().or(own);
                let flagged = flags.clone().or(&own);
                let (was, is) = (own.judge.policy(false, &[]), flagged.judge.policy(false, &[]));
                forced |= self.is_forced(case, &flagged) && !self.is_forced(case, &own);
                unsure |= is.on_unsure == OnUnsure::Majority && was.on_unsure != OnUnsure::Majority;
                confidence |= is.min_confidence < was.min_confidence;
            }
        }
        lowered.extend([("--activation", forced), ("--on-unsure", unsure), ("--min-confidence", confidence)]);
        lowered.into_iter().filter(|(_, lowered)| *lowered).map(|(flag, _)| flag.to_owned()).collect()
    }

    /// The settings that hold for one case under these flags.
    pub(super) fn settings_of(&self, case: &Case, flags: &Settings) -> Settings {
        let settings = flags.clone().or(&case.settings().or(&self.settings));
        if case.trigger_only { Settings { budgets: Budgets::default(), ..settings } } else { settings }
    }

    /// A case that is about triggering is never forced: it would then test nothing.
    pub(super) fn is_forced(&self, case: &Case, settings: &Settings) -> bool {
        case.should_trigger
            && !case.trigger_only
            && (self.pack.skill.manual_only || settings.activation == Some(Activation::Forced))
    }

    /// `settings`, with the variables that the pack's cases name added to their `env`.
    pub(super) fn with_all_listed(&self, settings: &Settings) -> Settings {
        let variables = self.pack.cases.iter().flat_map(|case| &case.surroundings.env);
        let named = variables.filter(|(_, value)| value.is_none()).map(|(name, _)| name.clone());
        Settings { env: named.collect(), ..Settings::default() }.or(settings)
    }

    /// The positions of the cases with one of these ids and one of these tags. An empty list allows all.
    pub fn select(&self, ids: &[String], tags: &[String]) -> Vec<usize> {
        let wanted = |case: &Case| {
            (ids.is_empty() || ids.contains(&case.id))
                && (tags.is_empty() || tags.iter().any(|tag| case.tags.contains(tag)))
        };
        self.pack.cases.iter().enumerate().filter(|(_, case)| wanted(case)).map(|(at, _)| at).collect()
    }
}

pub(super) fn rules(settings: &Settings) -> Rules {
    Rules {
        runs: settings.runs(),
        confirm: settings.confirm(),
        threshold: settings.threshold(),
        max_flaky_rate: settings.max_flaky_rate,
        ..Rules::default()
    }
}
