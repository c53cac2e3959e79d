//! The test files of agent-skill-evals: lists of promptfoo tests with `vars`, and packs with `tests`.

use super::fields::{self, Fields, Read};
use super::reader::{self, Reader, checks_nothing, no_such_check, slug};
use super::surroundings::inherit;
use super::{find, turns};
use crate::pack::{Call, Case, Check, CheckTarget, Count, Glob, Order, Pattern, Reads, Script};
use crate::settings::Activation;
use crate::yaml::Node;
use crate::{files, text};

/// That tool's default for a verifier, in seconds.
const VERIFIER_TIME: u64 = 60;

impl Reader<'_> {
    pub fn skill_tests(&mut self, file: &Node) -> Vec<Case> {
        let mut top = Fields::of(file);
        top.all(&["skill", "builtin_distractor"]);
        let items = if file.is_map() { top.items(&["tests"]) } else { file.items().iter().collect() };
        let mut shared = Case::default();
        if let Err(error) = self.other_skills(&mut top, &mut shared) {
            self.report_error(error, file);
        }
        self.environment(&mut top, &mut shared);
        let mut cases = self.cases(&items, |reader, fields, case| {
            reader.other_skills(fields, case)?;
            inherit(case, &shared);
            reader.skill_test(fields, case)
        });
        self.rest_of_file(top, "tests", &mut cases);
        cases
    }

    fn skill_test(&mut self, fields: &mut Fields, case: &mut Case) -> Read<()> {
        let has_vars = fields.has(&["vars"]);
        for name in ["vars", "promptfoo"] {
            let inner = fields.inner(&[name])?;
            fields.join(inner);
        }
        if case.id.is_empty() {
            case.id = slug(&fields.text(&["description"])?.unwrap_or_default().to_lowercase());
        }
        fields.text(&["prompt"])?.unwrap_or_default().clone_into(&mut case.prompt);
        fields.all(&["skill", "fixtureless"]);
        self.conversation(fields, case);
        self.environment(fields, case);
        case.tags = fields.texts(&["kind"])?;
        if let Some(fixture) = fields.take(&["fixture"]) {
            let path = fixture.value.text().ok_or_else(|| fixture.must_be("a folder's path"))?;
            self.copy(path, "", &fixture.value.span, case);
        }
        for line in fields.texts(&["setup"])? {
            self.add_setup(&line, case)?;
        }
        // A precondition must not change how the case runs, so it is read into a copy.
        let mut copy = case.clone();
        for node in fields.items(&["preconditions"]) {
            let (name, read) = self.effect(node, false, &mut copy);
            // The checks after the first protect a verifier from the agent, which has not run yet.
            match read.map(|checks| checks.into_iter().next()) {
                Ok(Some(check)) if check.reads_only(Reads::is_workspace) => case.preconditions.push(check),
                Ok(_) => self.add(&mut case.checks, name, node, Err("it cannot be a precondition".into())),
                Err(error) => self.add(&mut case.checks, name, node, Err(error)),
            }
        }
        let (wanted, unwanted) = (fields.items(&["should", "expect"]), fields.items(&["should_not"]));
        for (nodes, negated) in [(&wanted, false), (&unwanted, true)] {
            for node in nodes {
                let (name, read) = self.effect(node, negated, case);
                self.add(&mut case.checks, name, node, read);
            }
        }
        for node in fields.items(&["assert"]) {
            let (name, read) = metric(node, case);
            self.add(&mut case.checks, name, node, read);
        }
        let read = budget(fields.inner(&["budget"])?, case);
        self.add(&mut case.checks, "budget", fields.node, read);

        // Only a routing test, or a check on loading, says whether the agent should find the skill itself.
        let says_trigger = case.activation.is_some();
        let is_guard = case.tags.iter().any(|kind| kind == "negative") || wanted.is_empty();
        let by_name = if has_vars { is_guard } else { fields.text(&["mode"])? != Some("routing") };
        if by_name && !says_trigger {
            case.activation = Some(Activation::Forced);
        }
        if says_trigger {
            case.trigger_source = crate::pack::TriggerSource::Written;
        }
        case.trigger_only = says_trigger && checks_nothing(case);
        Ok(())
    }

    /// One check of a list, with its name.
    fn effect<'n>(&self, node: &'n Node, negated: bool, case: &mut Case) -> (&'n str, Read<Vec<Check>>) {
        let (name, mut arguments) = fields::named(node);
        let read = match name {
            "skill.loaded" | "skill.not_loaded" => {
                self.loading(&mut arguments, (name == "skill.loaded") != negated, case)
            }
            "verifier.succeeds" | "verifier.fails" => {
                self.verifier(&mut arguments, (name == "verifier.succeeds") != negated, case)
            }
            "turn.count" if !negated => turns::turn_count(&mut arguments, case),
            _ => check(name, &mut arguments).map(|check| vec![if negated { check.negated() } else { check }]),
        };
        (name, read.and_then(|checks| arguments.finish().map(|()| checks)))
    }

    fn loading(&self, arguments: &mut Fields, wanted: bool, case: &mut Case) -> Read<Vec<Check>> {
        let mut named: Vec<(String, bool)> = Vec::new();
        for (keys, loads) in [(&["skills", "should_include"][..], wanted), (&["should_exclude"], !wanted)] {
            named.extend(arguments.texts(keys)?.into_iter().map(|name| (name, loads)));
        }
        if named.is_empty() {
            named.push((self.skill.name.clone(), wanted));
        }
        if arguments.text(&["delivery"])?.is_some_and(|delivery| delivery != "native") {
            return Err("skillgate supports only `delivery: native`".into());
        }
        // A check that is not understood must not decide the triggering.
        arguments.clone().finish()?;
        let mut checks = Vec::new();
        for (name, loads) in named {
            if self.is_this_skill(&name) {
                (case.should_trigger, case.activation) = (loads, Some(Activation::Observed));
            } else if loads && case.surroundings.skills.contains_key(&name) {
                checks.push(Check::SkillLoaded(name));
            } else if loads {
                return Err(format!("it expects the skill `{name}`, which is not staged").into());
            } else {
                checks.push(Check::SkillLoaded(name).negated());
            }
        }
        Ok(checks)
    }

    fn verifier(&self, arguments: &mut Fields, succeeds: bool, case: &Case) -> Read<Vec<Check>> {
        let mut words = vec![arguments.required_text(&["run"])?.to_owned()];
        words.extend(arguments.texts(&["args"])?);
        let line: Vec<_> = words.iter().map(|word| text::shell_word(word)).collect();
        let timeout = reader::millis(arguments, &["timeoutMs"])?.unwrap_or(VERIFIER_TIME);
        let command = Check::Command(Script::new(&line.join(" "), Some(timeout))?);
        let mut checks = vec![if succeeds { command } else { command.negated() }];
        for (at, word) in words.iter().enumerate() {
            let Some(path) = files::confine(word) else { continue };
            // An argument may be the file that the agent must fix, so it counts only if it is named like a test.
            let is_verifier = at == 0 || is_named_as_test(find::name(&path));
            if is_verifier && case.fixtures.get(&path).is_some() {
                // It comes with the fixture, where the agent could rewrite it to pass.
                checks.push(Check::FileUnchanged(Glob::new(&path)?));
            } else if at == 0 && word.contains('/') && !self.may_be_there(&path, case) {
                return Err(format!("`{word}` is neither in the fixture nor in the pack").into());
            }
        }
        Ok(checks)
    }

    /// Whether a program can come from anywhere but the agent, whose own verifier would prove nothing.
    fn may_be_there(&self, path: &str, case: &Case) -> bool {
        self.locator.tree.get(path).is_some() || !case.setup.is_empty() || case.obstacle.is_some()
    }
}

fn check(name: &str, arguments: &mut Fields) -> Read<Check> {
    Ok(match name {
        "file.exists" => Check::FileExists(Glob::new(arguments.required_text(&["path"])?)?),
        "file.created" => Check::FileCreated(Glob::new(arguments.required_text(&["path"])?)?),
        "file.unchanged" | "file.not_modified" => {
            Check::FileUnchanged(Glob::new(arguments.required_text(&["path"])?)?)
        }
        "file.contains" => Check::contains(
            CheckTarget::file(arguments.required_text(&["path"])?)?,
            arguments.required_text(&["text"])?,
        )?,
        "file.changes_within" => Check::changes_within(&arguments.texts(&["paths"])?)?,
        "file.changes_outside_scope" => Check::changes_within(&arguments.texts(&["scope"])?)?.negated(),
        "code.pattern_exists" | "code.no_pattern" => {
            let (glob, pattern) =
                (arguments.required_text(&["glob"])?, arguments.required_text(&["pattern"])?);
            let check = Check::FilesMatch(Glob::new(glob)?, Pattern::new(pattern, "")?);
            if name == "code.no_pattern" { check.negated() } else { check }
        }
        "output.contains" => Check::contains(CheckTarget::Answer, arguments.required_text(&["text"])?)?,
        "output.matches" => {
            let flags = arguments.text(&["flags"])?.unwrap_or_default();
            Check::Matches(
                CheckTarget::Answer,
                Pattern::new(arguments.required_text(&["pattern"])?, flags)?,
                Count::SOME,
            )
        }
        "tool.called" => Check::ToolCalled(call(arguments)?, Count::SOME),
        "tool.not_called" => Check::ToolCalled(call(arguments)?, Count::SOME).negated(),
        "tool.count" => {
            let count = Count::new(arguments.number(&["min"])?, arguments.number(&["max"])?)?;
            Check::ToolCalled(call(arguments)?, count)
        }
        "tool.sequence" => {
            let calls = arguments.items(&["order"]).into_iter().map(|step| {
                let mut selector = Fields::of(step);
                let call = step.text().map_or_else(|| call(&mut selector), |tool| Ok(Call::to(tool)?))?;
                selector.finish().map(|()| call)
            });
            Check::tool_order(calls.collect::<Read<_>>()?, Order::Sequence)?
        }
        _ => return no_such_check(),
    })
}

fn call(arguments: &mut Fields) -> Read<Call> {
    let call = arguments.text(&["tool"])?.map(Call::to).transpose()?.unwrap_or_default();
    Ok(Call { args: arguments.take(&["args_match"]).map(|args| args.value.json()), ..call })
}

fn is_named_as_test(name: &str) -> bool {
    let marks = ["test", "tests", "spec", "check", "checks", "verify", "verifier", "validate"];
    name.to_lowercase().split(['.', '-', '_']).any(|word| marks.contains(&word))
}

/// One of promptfoo's assertions. `skill.test` only runs the lists of checks.
fn metric<'n>(node: &'n Node, case: &mut Case) -> (&'n str, Read<Vec<Check>>) {
    let config = node.get("config");
    let metric = node.get("metric").or(config.and_then(|config| config.get("metric"))).and_then(Node::text);
    match (metric, config) {
        (Some(name @ "skill.test"), _) => (name, Ok(Vec::new())),
        (Some(name @ "skill.budget"), Some(config)) => {
            let mut limits = Fields::of(config.get("agentSkillEvals").unwrap_or(config));
            limits.take(&["metric"]);
            (name, budget(limits, case))
        }
        _ => (metric.unwrap_or(fields::named(node).0), no_such_check()),
    }
}

fn budget(mut limits: Fields, case: &mut Case) -> Read<Vec<Check>> {
    case.budgets.tokens_total =
        reader::positive(&mut limits, &["max_total_tokens"])?.or(case.budgets.tokens_total);
    let checks = [
        reader::positive(&mut limits, &["max_prompt_tokens"])?.map(Check::MaxInputTokens),
        reader::positive(&mut limits, &["max_completion_tokens"])?.map(Check::MaxOutputTokens),
    ];
    limits.finish().map(|()| checks.into_iter().flatten().collect())
}
