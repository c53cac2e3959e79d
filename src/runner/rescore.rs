//! Plans to grade an earlier run's evidence with the current pack and judge.

use std::collections::HashMap;
use std::sync::Arc;

use super::arm::{Arm, Role, Source};
use super::configured_pack::ConfiguredPack;
use super::{Options, Plan};
use crate::agent::Agents;
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::judge::Judge;
use crate::record::{CaseResult, Run, Scope};
use crate::settings::{Harness, Settings};
use crate::workspace::Environment;

impl Plan {
    pub async fn rescore(config: &Config, earlier: Run, options: Options) -> Result<Plan> {
        options.flags.check_flags()?;
        let has_evidence = earlier.trials().any(|trial| trial.evidence.is_some());
        let setup = if has_evidence { earlier.setup.clone() } else { None };
        let Some(setup) = setup else {
            let message = format!("the run {} has no evidence to grade", earlier.run_id);
            return Err(Error::invalid(message).hint("run `skillgate check` instead"));
        };
        let keys = Keys::load(config)?;
        let eval_file = earlier.scope.eval_file.as_ref().map(|file| config.root.join(file));
        let configured =
            ConfiguredPack::with_cases(config, &config.root.join(&earlier.pack), eval_file.as_deref())?;
        let tasks: HashMap<&str, &CaseResult> = earlier.tasks.iter().map(|task| (&*task.id, task)).collect();
        let all = &configured.pack.cases;
        let cases: Vec<usize> = (0..all.len()).filter(|at| tasks.contains_key(&*all[*at].id)).collect();
        let notes = differences(&earlier, &configured, cases.len())?;
        let mut plan = Plan::new(&keys, options);
        plan.settings = plan.options.flags.clone().or(&configured.settings);
        config.check_listed(&keys, &plan.options.flags, &configured.with_all_listed(&plan.settings))?;
        let needs_judge =
            setup.harness != Harness::Script && earlier.tasks.iter().any(|task| !task.trigger_only);
        plan.load_judge(&mut Agents::new(config, &keys), setup.judge.is_some() || needs_judge).await?;
        let arm = Arm {
            environment: Environment::new(config, &keys, &plan.settings.env),
            keys: Arc::new(keys),
            judge_budget: plan.judge.as_ref().map(Judge::budget),
            flags: Settings {
                runs: Some(earlier.rules.runs),
                confirm: Some(earlier.rules.confirm),
                ..plan.options.flags.clone()
            },
            harness: setup.harness,
            source: Source::Missing,
            cases,
            configured: Arc::new(configured),
            role: Role::Own,
            has_separate_evidence: false,
            neighbours: Vec::new(),
            user_model: None,
        };
        // The rules of the earlier run are kept, so that a verdict changes only because a grade did.
        let same_skill = has_same_skill(&earlier, &arm.configured)?;
        let scope =
            Scope { rescored_from: Some(earlier.run_id.clone()), same_skill, ..earlier.scope.clone() };
        let mut run = Run {
            setup: Some(plan.with_judge(setup)),
            rules: earlier.rules,
            scope,
            notes,
            ..arm.blank_run()?
        };
        run.unrun_evals.clone_from(&earlier.unrun_evals);
        for flag in arm.configured.lowered_by(&plan.options.flags) {
            if !run.scope.lowered.contains(&flag) {
                run.scope.lowered.push(flag);
            }
        }
        for task in &mut run.tasks {
            if let Some(was) = tasks.get(&*task.id) {
                (task.earlier_outcome, task.min_pass_rate) = (Some(was.outcome), was.min_pass_rate);
                task.confirmation = was.confirmation;
            }
        }
        (plan.library.path, plan.library.shard) = (run.pack.clone(), run.scope.shard);
        let arm = Arm { source: Source::Stored(Arc::new(earlier)), ..arm };
        let baseline = run.rules.baseline.then(|| arm.without_skill(&mut run)).transpose()?;
        plan.push(run, [arm].into_iter().chain(baseline).collect());
        Ok(plan)
    }
}

/// Whether a run's evidence came from the current skill. Only the evals may have changed since.
fn has_same_skill(earlier: &Run, configured: &ConfiguredPack) -> Result<bool> {
    let (files, evals) = (configured.pack.manifest()?, configured.pack.evals());
    let is_eval = |path: &str| path.starts_with("evals/") || evals.get(path).is_some();
    let is_same = |path: &String| is_eval(path) || earlier.files.get(path) == files.get(path);
    let was_of_its_skill = earlier.scope.rescored_from.is_none() || earlier.scope.same_skill;
    Ok(was_of_its_skill && files.keys().chain(earlier.files.keys()).all(is_same))
}

/// Notes on how the current pack differs from the one that ran. `shared` cases are in both.
fn differences(earlier: &Run, configured: &ConfiguredPack, shared: usize) -> Result<Vec<String>> {
    let skill = configured.pack.skill.files.manifest()?;
    let notes = [
        (
            skill.iter().any(|(path, digest)| earlier.files.get(path) != Some(digest)),
            "The skill has changed since this evidence was recorded, and the judge reads the current SKILL.md.",
        ),
        (
            earlier.against.is_some(),
            "The earlier run used --against. This run grades the current cases, and every failure counts.",
        ),
        (
            shared < earlier.tasks.len(),
            "Cases that were removed from the pack after the earlier run are not graded.",
        ),
        (shared < configured.pack.cases.len(), "Cases that were not in the earlier run are not graded."),
    ];
    Ok(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()).collect())
}
