//! Reads `mocks` and `mock_called` in cases.yaml.

pub mod written;

use std::collections::BTreeMap;

use serde_json::Value;

use super::cases_file::Reader;
use super::validation::PATTERN_FIX;
use super::{JsonPath, MockFilter, MockReply, MockRule, MockTool, Mocks, Pattern};
use crate::diagnostic::Span;
use crate::text;
use crate::yaml::Spanned;
use written::ByName;

/// The mocks that a check may name.
#[derive(Default)]
pub struct InScope {
    pub of_file: Mocks,
    /// Of the case that is being read.
    pub of_case: Mocks,
}

impl Reader<'_> {
    pub(super) fn mocks(&mut self, written: &written::Mocks) -> Mocks {
        let mut mocks = Mocks::default();
        for (name, rules) in &written.commands {
            if let Some(message) = Mocks::program_name_error(name) {
                self.source.error("mock", &name.span, message, "name a program such as `gh`");
            }
            mocks.commands.insert(name.value.clone(), self.rules(rules, Reader::command_rule));
        }
        for (server, tools) in &written.mcp {
            for name in [server].into_iter().chain(tools.keys()) {
                if let Some(message) = Mocks::mcp_name_error(name) {
                    let fix = "write the server's name without a prefix, and the names of its tools below it";
                    self.source.error("mock", &name.span, message, fix);
                }
            }
            if tools.is_empty() {
                let message = format!("the server `{}` has no tool", server.value);
                self.source.error(
                    "mock",
                    &server.span,
                    message,
                    "add one, as in `get_issue: [{result: Done}]`",
                );
            }
            let tools: BTreeMap<_, _> =
                tools.iter().map(|(name, tool)| (name.value.clone(), self.tool(tool))).collect();
            mocks.servers.insert(server.value.clone(), tools);
        }
        mocks
    }

    fn rules<T>(&mut self, written: &[Spanned<T>], read: fn(&mut Self, &T) -> MockRule) -> Vec<MockRule> {
        let mut rules = Vec::new();
        // The filters of the rules that have no `times`, each with its line.
        let mut lasting: BTreeMap<String, usize> = BTreeMap::new();
        for one in written {
            let rule = read(self, one);
            let filter = if rule.when.matches_all() { Value::Null } else { serde_json::json!(rule.when) };
            if let Some(line) = lasting.get(&filter.to_string()).or(lasting.get("null")) {
                let message =
                    format!("this rule is never reached, since the one on line {line} answers first");
                self.source.warn(
                    "unreachable-rule",
                    &one.span,
                    message,
                    "move it up, or give that one `times`",
                );
            } else if rule.times.is_none() && !self.source.has_errors() {
                lasting.insert(filter.to_string(), self.source.line(one.span.start));
            }
            rules.push(rule);
        }
        rules
    }

    fn command_rule(&mut self, written: &written::CommandRule) -> MockRule {
        let mut exit_code = 0;
        if let Some(code) = &written.exit_code {
            match u8::try_from(code.value) {
                Ok(code) => exit_code = code,
                Err(_) => self.source.error("mock", &code.span, "`exit_code` is over 255", "write 0 to 255"),
            }
        }
        MockRule {
            when: self.command_filter(written.args.as_ref(), written.stdin.as_ref()),
            reply: MockReply {
                output: written.stdout.as_str().into(),
                stderr: written.stderr.clone(),
                exit_code,
            },
            times: self.times(written.times.as_ref()),
        }
    }

    fn tool(&mut self, written: &written::Tool) -> MockTool {
        if let Some(schema) = &written.input_schema {
            let is_valid = jsonschema::meta::is_valid(&schema.value);
            if schema.value["type"] != "object" || !is_valid {
                let message = "`input_schema` must be a JSON Schema with `type: object`";
                let fix = "write it like `{type: object, properties: {id: {type: integer}}}`";
                self.source.error("mock", &schema.span, message, fix);
            }
        }
        MockTool {
            description: written.description.clone(),
            input_schema: written.input_schema.as_ref().map(|schema| schema.value.clone()),
            rules: self.rules(&written.rules, Reader::tool_rule),
        }
    }

    fn tool_rule(&mut self, written: &written::ToolRule) -> MockRule {
        let mut reply =
            MockReply { output: written.result.clone().unwrap_or_default(), ..MockReply::default() };
        if let Some(error) = &written.error {
            if written.result.is_some() {
                self.source.error("mock", &error.span, "a rule has both `result` and `error`", "keep one");
            }
            (reply.output, reply.exit_code) = (error.as_str().into(), 1);
        }
        let when = self.tool_filter(written.input.as_ref(), &written.matches);
        MockRule { when, reply, times: self.times(written.times.as_ref()) }
    }

    fn times(&mut self, written: Option<&Spanned<u64>>) -> Option<u64> {
        let times = written?;
        if times.value == 0 {
            self.source.error(
                "mock",
                &times.span,
                "`times` must be 1 or more",
                "remove `times` to allow any number of calls",
            );
        }
        Some(times.value)
    }

    fn command_filter(
        &mut self,
        args: Option<&Spanned<String>>,
        stdin: Option<&Spanned<String>>,
    ) -> MockFilter {
        MockFilter {
            args: args.and_then(|source| self.mock_pattern(source)),
            stdin: stdin.and_then(|source| self.mock_pattern(source)),
            ..MockFilter::default()
        }
    }

    fn tool_filter(
        &mut self,
        input: Option<&Spanned<Value>>,
        matches: &ByName<Spanned<String>>,
    ) -> MockFilter {
        if let Some(input) = input.filter(|input| !input.is_object()) {
            let fix = "write it like `input: {id: 7}`; for a pattern, use `matches: {title: '^Fix'}`";
            self.source.error("mock", &input.span, "`input` must be a mapping", fix);
        }
        let mut fields = Vec::new();
        for (field, source) in matches {
            match JsonPath::new(field) {
                Ok(path) => fields.extend(self.mock_pattern(source).map(|pattern| (path, pattern))),
                Err(message) => self.source.error("mock", &field.span, message, "name one argument"),
            }
        }
        MockFilter { input: input.map(|input| input.value.clone()), fields, ..MockFilter::default() }
    }

    /// `.` matches a line break too. An argument may have one, and `not` would otherwise miss that call.
    fn mock_pattern(&mut self, source: &Spanned<String>) -> Option<Pattern> {
        let pattern = Pattern::new(source, "s");
        pattern.map_err(|message| self.source.error("mock", &source.span, message, PATTERN_FIX)).ok()
    }

    /// The calls that `mock_called` asks about. A check that no call could match would always pass under `not`.
    pub(super) fn mock_filter(&mut self, call: &written::MockCall) -> MockFilter {
        let name = call.name.trim();
        let scope = [&self.mocks_in_scope.of_case, &self.mocks_in_scope.of_file];
        let is_program = scope.iter().any(|mocks| mocks.commands.contains_key(name));
        let is_tool = scope.iter().any(|mocks| mocks.tool(name).is_some());
        let has_input = call.input.is_some() || !call.matches.is_empty();
        if !is_program && !is_tool {
            self.unknown_mock(name, &call.name.span);
        } else if is_program && has_input {
            let message = format!("`{name}` is a program, so it has no `input` or `matches`");
            self.source.error("check", &call.name.span, message, "use `args` or `stdin`");
        } else if is_tool && (call.args.is_some() || call.stdin.is_some()) {
            let message = format!("`{name}` is a tool, so it has no `args` or `stdin`");
            self.source.error("check", &call.name.span, message, "use `input` or `matches`");
        }
        if let Some(args) = call.args.as_ref().filter(|args| args.starts_with(&format!("^{name} "))) {
            let message = format!(
                "`args` starts with `{name}`, but it is matched only against the arguments after the program's name"
            );
            self.source.error("check", &args.span, message, "remove the program's name from `args`");
        }
        if is_program {
            self.command_filter(call.args.as_ref(), call.stdin.as_ref())
        } else {
            self.tool_filter(call.input.as_ref(), &call.matches)
        }
    }

    fn unknown_mock(&mut self, name: &str, span: &Span) {
        let mut known = Vec::new();
        for mocks in [&self.mocks_in_scope.of_case, &self.mocks_in_scope.of_file] {
            known.extend(mocks.commands.keys().cloned());
            known.extend(mocks.tools().map(|(server, tool)| format!("{server}.{tool}")));
        }
        let fix = match text::near_miss(name, known.iter().map(String::as_str)) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if known.is_empty() => "add it under `mocks`".to_owned(),
            None => {
                format!("add it under `mocks`, or name one of {}", text::one_line(&known.join(", "), 200))
            }
        };
        let message = format!("this case has no mock `{}`", text::one_line(name, 80));
        self.source.error("check", span, message, fix);
    }
}
