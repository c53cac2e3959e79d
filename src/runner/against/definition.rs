//! All that a case asks of a skill, in a form in which two versions of the case can be compared.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use crate::error::Result;
use crate::files::digest_of;
use crate::pack::{Case, Check, Pack};
use crate::settings::Settings;
use crate::tree::Tree;
use crate::workspace::Sources;

#[derive(Default, Serialize)]
pub struct Definition {
    /// Any change to one of these may make the case easier. Each is a name and a digest.
    exact: Vec<(&'static str, String)>,
    /// Adding to one of these makes the case stricter.
    lists: Vec<(&'static str, BTreeSet<String>)>,
    /// Minimum rates. Raising one of these makes the case stricter.
    bars: Vec<(&'static str, f64)>,
    /// A digest of the case without its settings, so that a renamed case is found even if a setting changed.
    #[serde(skip)]
    pub digest: String,
}

impl Definition {
    /// `settings` are those that hold for this case.
    pub fn of(case: &Case, settings: &Settings, is_forced: bool) -> Result<Definition> {
        let mut definition = Definition::default();
        definition.add_case(case)?;
        definition.digest = digest_of(&definition)?;
        definition.add_settings(case, settings)?;
        definition.add("activation", &is_forced)?;
        Ok(definition)
    }

    /// Every field is named, so that a new one cannot be forgotten.
    fn add_case(&mut self, case: &Case) -> Result<()> {
        let Case {
            prompt,
            turns,
            user,
            obstacle,
            should_trigger,
            trigger_only,
            fixtures,
            surroundings,
            setup,
            preconditions,
            entry,
            output,
            output_optional,
            golden,
            checks,
            expected,
            assertions,
            // These are among its settings.
            activation: _,
            subagents: _,
            budgets: _,
            min_pass_rate: _,
            judge: _,
            // A trial that times out is not scored, so the timeout cannot make a case pass.
            timeout: _,
            // These, too, can only leave a trial not scored.
            unread_keys: _,
            trigger_source: _,
            // These name it, or say whether it runs.
            id: _,
            file: _,
            line: _,
            tags: _,
            draft: _,
        } = case;
        // The skills that it needs are under test too, so only their names belong to the case.
        let mut surroundings = surroundings.clone();
        let needed: Vec<String> = std::mem::take(&mut surroundings.skills).into_keys().collect();
        self.add("prompt", prompt)?;
        self.add("turns", &(turns, user))?;
        self.add("should_trigger", &(should_trigger, trigger_only))?;
        self.add("fixtures", fixtures)?;
        self.add("setup", &(setup, preconditions))?;
        self.add("surroundings", &(surroundings, needed))?;
        self.add("entry", entry)?;
        self.add("output", &(output, output_optional))?;
        self.add("golden", &golden.as_ref().map(|golden| golden.blob.digest()).transpose()?)?;
        self.add("expected", expected)?;
        self.add("whether it can run", &obstacle.is_some())?;
        self.lists.push(("checks", checks.iter().map(digest_of).collect::<Result<_>>()?));
        self.lists.push(("assertions", assertions.iter().cloned().collect()));
        Ok(())
    }

    fn add_settings(&mut self, case: &Case, settings: &Settings) -> Result<()> {
        let Settings {
            harness,
            model,
            reasoning_effort,
            network,
            command,
            max_flaky_rate,
            seed,
            subagents,
            plugin,
            plugin_hooks,
            plugin_servers,
            budgets,
            judge,
            user_harness,
            user_model,
            // The skill's front matter can force it too, so the caller works that out.
            activation: _,
            // These are read below, with their defaults.
            runs: _,
            confirm: _,
            threshold: _,
            min_pass_rate: _,
            // These only let trials run, or limit what is spent.
            timeout: _,
            sandbox: _,
            env: _,
            command_version: _,
            jobs: _,
            max_spend_usd: _,
            max_tokens: _,
            time_limit: _,
            evidence_days: _,
            lint: _,
            strict_keys: _,
            // Its effect is already visible in the checks of the case.
            ignore_keys: _,
            // It decides which cases there are.
            evals: _,
        } = settings;
        self.add("harness", &(harness.unwrap_or_default(), command, seed.unwrap_or(0)))?;
        self.add("model", &(model, reasoning_effort))?;
        self.add("user_model", &case.user.as_ref().map(|_| (user_harness, user_model)))?;
        self.add("network", &network.unwrap_or(false))?;
        self.add("subagents", &subagents.unwrap_or(true))?;
        let opt_ins = [plugin_hooks, plugin_servers].map(|is_on| is_on.unwrap_or(false));
        self.add("plugin", &(plugin.unwrap_or_default() as u8, opt_ins))?;
        self.add("budgets", budgets)?;
        self.add("judge", &judge.policy(case.should_trigger, &[]))?;
        self.add("runs", &settings.runs())?;
        self.add("confirm", &settings.confirm())?;
        self.bars.push(("threshold", settings.threshold()));
        self.bars.push(("min_pass_rate", case.min_pass_rate.unwrap_or(settings.floor())));
        self.bars.push(("max_flaky_rate", -max_flaky_rate.unwrap_or(1.0)));
        Ok(())
    }

    fn add(&mut self, name: &'static str, value: &impl Serialize) -> Result<()> {
        self.exact.push((name, digest_of(value)?));
        Ok(())
    }

    /// The parts in which `now` may be easier than this, and those in which it is stricter.
    pub fn differences(&self, now: &Definition) -> (Vec<&'static str>, Vec<&'static str>) {
        let changed = self.exact.iter().zip(&now.exact).filter(|(before, now)| before != now);
        let mut weaker: Vec<&str> = changed.map(|((name, _), _)| *name).collect();
        let mut stricter = Vec::new();
        for ((name, before), (_, now)) in self.lists.iter().zip(&now.lists) {
            if !before.is_subset(now) {
                weaker.push(*name);
            } else if before != now {
                stricter.push(*name);
            }
        }
        for ((name, before), (_, now)) in self.bars.iter().zip(&now.bars) {
            if now < before {
                weaker.push(*name);
            } else if now > before {
                stricter.push(*name);
            }
        }
        (weaker, stricter)
    }
}

/// Detects that a `command` check may behave differently although its command line is the same.
pub struct Verifiers<'a> {
    before: &'a Pack,
    now: &'a Pack,
    /// The files that were edited or removed.
    edited: Vec<String>,
    /// One of those is among the evals. A verifier may read it without naming it.
    has_edited_evals: bool,
    by_line: HashMap<String, bool>,
}

impl<'a> Verifiers<'a> {
    pub fn of(before: &'a Pack, now: &'a Pack) -> Result<Verifiers<'a>> {
        let edited = |before: &Tree, now: &Tree| -> Result<Vec<String>> {
            let (mut before, now) = (before.manifest()?, now.manifest()?);
            before.retain(|path, digest| now.get(path) != Some(&*digest));
            Ok(before.into_keys().collect())
        };
        let holds_cases = |path: &String| before.eval_files.iter().any(|file| file.path == *path);
        let has_edited_evals = !edited(&before.evals(), &now.evals())?.iter().all(holds_cases);
        let edited = edited(&before.files, &now.files)?;
        Ok(Verifiers { before, now, edited, has_edited_evals, by_line: HashMap::new() })
    }

    pub fn may_differ(&mut self, case: &Case) -> bool {
        let mut leaves = case.all_checks().chain(&case.preconditions).flat_map(Check::leaves);
        leaves.any(|check| matches!(check, Check::Command(script) if self.line_may_differ(&script.line)))
    }

    fn line_may_differ(&mut self, line: &str) -> bool {
        if let Some(known) = self.by_line.get(line) {
            return *known;
        }
        let none = Tree::default();
        let [before, now] = [self.before, self.now].map(|pack| Sources::of(line, [&pack.files, &none]));
        let may_differ = self.has_edited_evals
            || before.own_texts(&none) != now.own_texts(&none)
            || self.edited.iter().any(|path| before.mentions_file(path));
        self.by_line.insert(line.to_owned(), may_differ);
        may_differ
    }
}
