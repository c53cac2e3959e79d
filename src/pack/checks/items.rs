//! Turns the items of `checks`, `preconditions` and `setup` into checks and commands, and reports errors.

use super::written::{self, Check as Written};
use crate::diagnostic::Span;
use crate::document::Format;
use crate::pack::cases_file::Reader;
use crate::pack::validation::{PATTERN_FIX, WORKSPACE_PATH_FIX};
use crate::pack::{
    self, Call, Case, Check, CheckTarget, Count, Glob, Grounding, JsonValue, PathError, Pattern, Schema,
    Script, Setup, ToolKind,
};
use crate::text;
use crate::yaml::Spanned;

/// With this prefix, `in` names a service.
const SERVICE: &str = "service:";
pub const EMPTY_CHECK: &str = "this check is empty";

/// What is wrong, and what to do about it.
struct ItemError {
    code: &'static str,
    message: String,
    fix: String,
}

fn item_error(message: impl Into<String>, fix: impl Into<String>) -> ItemError {
    ItemError { code: "check", message: message.into(), fix: fix.into() }
}

/// Adds a fix to the error message of a constructor.
fn fix(fix: &str) -> impl Fn(String) -> ItemError {
    move |message| item_error(message, fix)
}

/// The same for a path. One that leaves the workspace has a code and a fix of its own.
fn fix_path(fix: &str) -> impl Fn(PathError) -> ItemError {
    move |cause| match cause {
        PathError::Escapes(_) => {
            ItemError { code: "path-escapes", ..item_error(cause.to_string(), WORKSPACE_PATH_FIX) }
        }
        PathError::Invalid(message) => item_error(message, fix),
    }
}

/// The items of one case.
struct Items<'a, 'r> {
    reader: &'a mut Reader<'r>,
    case: &'a mut Case,
    /// What a check reads unless it says otherwise.
    output: &'a CheckTarget,
    pending: bool,
}

impl Reader<'_> {
    pub(super) fn items(
        &mut self,
        written: &pack::written::Case,
        output: &CheckTarget,
        pending: bool,
        case: &mut Case,
    ) {
        let mut items = Items { reader: self, case, output, pending };
        for command in &written.setup {
            match script(command) {
                Ok(script) => items.case.setup.push(Setup::new(script, items.reader.tree)),
                Err(error) => items.report(&command.span, error),
            }
        }
        for item in &written.preconditions {
            let checks = items.read(item);
            if let Some(check) =
                checks.iter().find(|check| !check.reads_only(crate::pack::Reads::is_workspace))
            {
                let message = format!(
                    "`{}` cannot be a precondition, because it needs the agent's result",
                    check.name()
                );
                items
                    .report(&item.span, item_error(message, "name a file with `in`, or move it to `checks`"));
            }
            items.case.preconditions.extend(checks);
        }
        let pages = written.min_pages.iter().filter(|pages| pages.value > 0);
        let pages =
            pages.map(|pages| Spanned { value: Written::MinPages(pages.value), span: pages.span.clone() });
        for item in pages.collect::<Vec<_>>().iter().chain(&written.checks) {
            let checks = items.read(item);
            items.case.checks.extend(checks);
        }
    }

    /// One item of a turn's `checks`. It reads that turn's answer unless it says otherwise.
    pub(in crate::pack) fn turn_checks(
        &mut self,
        item: &Spanned<Written>,
        pending: bool,
        case: &mut Case,
    ) -> Vec<Check> {
        Items { reader: self, case, output: &CheckTarget::Answer, pending }.read(item)
    }
}

impl Items<'_, '_> {
    fn report(&mut self, span: &Span, ItemError { code, message, fix }: ItemError) {
        self.reader.source.error(code, span, message, fix);
    }

    /// An item with a list gives a check for each entry.
    fn read(&mut self, item: &Spanned<Written>) -> Vec<Check> {
        self.checks(item).unwrap_or_else(|error| {
            self.report(&item.span, error);
            Vec::new()
        })
    }

    fn checks(&mut self, item: &Spanned<Written>) -> Result<Vec<Check>, ItemError> {
        let check = match &item.value {
            Written::Contains(texts) => return each(texts, |text| self.contains(text)),
            Written::NotContains(texts) => {
                return each(texts, |text| self.contains(text).map(Check::negated));
            }
            Written::Matches(patterns) => return each(patterns, |pattern| self.matches(pattern)),
            Written::JsonValue(values) => return each(values, |value| self.json_value(value)),
            Written::FileExists(paths) => return each(paths, |path| glob(path).map(Check::FileExists)),
            Written::FileCreated(paths) => return each(paths, |path| glob(path).map(Check::FileCreated)),
            Written::FileUnchanged(paths) => return each(paths, |path| self.file_unchanged(path)),
            Written::ToolCalled(calls) => {
                return each(calls, |one| Ok(Check::ToolCalled(call(one)?, count(one.min, one.max)?)));
            }
            Written::MockCalled(calls) => {
                return each(calls, |one| {
                    // People write `max: 1` for "once, and not twice".
                    let min = one.min.or(one.max.map(|max| max.min(1)));
                    let (name, count) = (filled(one.name.trim())?.to_owned(), count(min, one.max)?);
                    Ok(Check::MockCalled(name, self.reader.mock_filter(one), count))
                });
            }
            Written::SkillLoaded(names) => {
                return each(names, |name| Ok(Check::SkillLoaded(filled(name.trim())?.to_owned())));
            }
            Written::JsonSchema(schema) => return self.json_schema(schema, &item.span),
            Written::Not(items) => {
                let checks = each(items, |item| Ok(self.read(item)))?;
                return Ok(checks.into_iter().flatten().map(Check::negated).collect());
            }
            Written::AnyOf(items) => {
                let choices = each(items, |item| Ok(self.read(item)))?;
                if choices.iter().any(|checks| checks.len() > 1) {
                    return Err(item_error(
                        "a check under `any_of` has a list, which could mean all of them or any of them",
                        "write one check for each entry, as in `any_of: [{contains: a}, {contains: b}]`",
                    ));
                }
                // If no check is left, an error was already reported for each.
                return Ok(Check::any_of(choices.concat()).into_iter().collect());
            }
            Written::MinPages(pages) => self.min_pages(*pages)?,
            Written::ChangesWithin(paths) => Check::changes_within(paths)
                .map_err(fix_path("name files and folders; a folder covers everything below it"))?,
            Written::FilesMatch(files) => {
                Check::FilesMatch(glob(&files.glob)?, pattern(&files.pattern, &files.flags)?)
            }
            Written::Command(command) => Check::Command(script(command)?),
            Written::ToolOrder(order) => tool_order(order)?,
            Written::MaxInputTokens(most) => Check::MaxInputTokens(*most),
            Written::MaxOutputTokens(most) => Check::MaxOutputTokens(*most),
            Written::Grounded(rules) => self.grounded(rules)?,
        };
        Ok(vec![check])
    }

    fn subject(&self, within: Option<&str>) -> Result<CheckTarget, ItemError> {
        match within {
            None => Ok(self.output.clone()),
            Some("answer") => Ok(CheckTarget::Answer),
            Some("trace") => Ok(CheckTarget::Trace),
            Some("created_paths") => Ok(CheckTarget::CreatedPaths),
            Some(name) if name.starts_with(SERVICE) => {
                Ok(CheckTarget::Service(name[SERVICE.len()..].to_owned()))
            }
            Some(path) if path.contains('*') => {
                Err(item_error("`in` does not support `*`", "use `files_match` for a glob"))
            }
            Some(path) => {
                CheckTarget::file(path).map_err(fix_path("name one file, or use `files_match` for a folder"))
            }
        }
    }

    fn json_subject(&self, within: Option<&str>) -> Result<CheckTarget, ItemError> {
        match self.subject(within)? {
            CheckTarget::Trace
            | CheckTarget::CreatedPaths
            | CheckTarget::Service(_)
            | CheckTarget::Reply
            | CheckTarget::MockCalls(_) => Err(item_error(
                "this check needs JSON, and the text that `in` names is not JSON",
                "name a file, or `answer`",
            )),
            subject => Ok(subject),
        }
    }

    fn contains(&self, written: &written::Contains) -> Result<Check, ItemError> {
        let (subject, text) = (self.subject(written.within.as_deref())?, filled(&written.text)?);
        let check = if written.ignore_case {
            Pattern::literal(text, "i").map(|pattern| Check::Matches(subject, pattern, Count::SOME))
        } else {
            Check::contains(subject, text)
        };
        check.map_err(fix("look for a shorter text"))
    }

    fn matches(&self, written: &written::Matches) -> Result<Check, ItemError> {
        let (subject, count) = (self.subject(written.within.as_deref())?, count(written.min, written.max)?);
        Ok(Check::Matches(subject, pattern(&written.pattern, &written.flags)?, count))
    }

    fn min_pages(&self, pages: u64) -> Result<Check, ItemError> {
        if pages == 0 {
            return Err(item_error("`min_pages: 0` cannot fail", "write 1 or more"));
        }
        match self.output {
            CheckTarget::File(path) if Format::of(path) == Some(Format::Pdf) => {
                Ok(Check::MinPages(path.clone(), pages))
            }
            _ => Err(item_error(
                "`min_pages` needs an output file that is a PDF",
                "add `golden: {output_path: output/NAME.pdf}`",
            )),
        }
    }

    fn json_schema(&mut self, written: &written::Schema, span: &Span) -> Result<Vec<Check>, ItemError> {
        let subject = self.json_subject(written.within.as_deref())?;
        let mut document = written
            .schema
            .clone()
            .ok_or_else(|| item_error(EMPTY_CHECK, "give it a `schema`, or the path of one"))?;
        if let Some(path) = document.as_str() {
            let Some(path) = self.reader.in_pack(path, span) else { return Ok(Vec::new()) };
            let Some(blob) = self.reader.tree.get(&path) else {
                self.reader.missing("schema", &path, span, self.pending, self.case);
                return Ok(Vec::new());
            };
            document = super::read_json(&path, blob).map_err(fix("fix that file"))?;
        }
        let schema = Schema::new(document)
            .map_err(fix("fix the schema; a `$ref` may point only into the schema itself"))?;
        Ok(vec![Check::JsonSchema(subject, schema)])
    }

    fn json_value(&self, written: &written::JsonValue) -> Result<Check, ItemError> {
        let value = JsonValue::new(filled(&written.path)?, written.equals.clone(), written.tolerance)
            .map_err(fix("write it like `{path: $.total, equals: 12.5, tolerance: 0.01}`"))?;
        Ok(Check::JsonValue(self.json_subject(written.within.as_deref())?, value))
    }

    /// Whether the agent may be given a file that `is_wanted`. `setup` may create any file.
    fn may_start_with(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.pending
            || !self.case.setup.is_empty()
            || self.case.fixtures.iter().any(|(path, _)| is_wanted(path))
    }

    fn file_unchanged(&self, path: &str) -> Result<Check, ItemError> {
        let glob = glob(path)?;
        if !self.may_start_with(|path| glob.matches(path)) {
            return Err(item_error(
                format!("this case has no fixture at `{glob}`"),
                "name a fixture's `dest`, or use `not: {file_exists: …}`",
            ));
        }
        Ok(Check::FileUnchanged(glob))
    }

    fn grounded(&self, written: &written::Grounded) -> Result<Check, ItemError> {
        let written::Grounded { status, required_symbols, required_files, forbidden_claims, within } =
            written;
        let rules =
            Grounding::new(status.unwrap_or_default(), required_symbols, required_files, forbidden_claims)
                .map_err(fix_path(WORKSPACE_PATH_FIX))?;
        if rules.status != pack::AnswerStatus::Answered && required_symbols.len() + required_files.len() > 0 {
            let message = "`required_symbols` and `required_files` apply only where the status is `answered`";
            return Err(item_error(message, "remove them"));
        }
        if let Some(file) =
            rules.required_files.iter().find(|file| !self.may_start_with(|path| path == *file))
        {
            return Err(item_error(
                format!("this case has no fixture at `{file}`"),
                "name the file by its path in the workspace",
            ));
        }
        Ok(Check::Grounded(self.json_subject(within.as_deref())?, rules))
    }
}

fn call(written: &written::Call) -> Result<Call, ItemError> {
    let mut call = Call::default();
    if let Some(name) = &written.tool {
        // Under `not`, a check with a typo in the name would always pass.
        if ToolKind::of(name.trim()).is_none()
            && let Some(meant) = text::near_miss(name, ToolKind::names())
        {
            return Err(item_error(format!("`{name}` is not a tool"), format!("did you mean `{meant}`?")));
        }
        call = Call::to(name).map_err(fix("name one, such as `shell`"))?;
    }
    call.target = written.target.as_ref().map(|source| pattern(source, "")).transpose()?;
    call.input = written.input.as_ref().map(|source| pattern(source, "")).transpose()?;
    call.args.clone_from(&written.args);
    if call.args.as_ref().is_some_and(|args| !args.is_object()) {
        return Err(item_error("`args` must be a mapping", "to match a command or a path, use `target`"));
    }
    Ok(call)
}

fn tool_order(written: &written::ToolOrder) -> Result<Check, ItemError> {
    if written.calls.iter().any(|call| call.min.or(call.max).is_some()) {
        return Err(item_error(
            "`min` and `max` are not supported in `tool_order`",
            "use `tool_called` to count calls",
        ));
    }
    Check::tool_order(each(&written.calls, call)?, written.rule.unwrap_or_default())
        .map_err(fix("list them under `calls`, or use `tool_called`"))
}

fn empty() -> ItemError {
    item_error(EMPTY_CHECK, "give it a value, or remove it")
}

fn each<T, U>(entries: &[T], read: impl FnMut(&T) -> Result<U, ItemError>) -> Result<Vec<U>, ItemError> {
    if entries.is_empty() { Err(empty()) } else { entries.iter().map(read).collect() }
}

fn filled(text: &str) -> Result<&str, ItemError> {
    if text.is_empty() { Err(empty()) } else { Ok(text) }
}

fn pattern(source: &str, flags: &str) -> Result<Pattern, ItemError> {
    Pattern::new(source, flags).map_err(fix(PATTERN_FIX))
}

fn glob(written: &str) -> Result<Glob, ItemError> {
    Glob::new(written).map_err(fix_path("name a file, a folder or a glob such as `src/**/*.py`"))
}

fn count(min: Option<u64>, max: Option<u64>) -> Result<Count, ItemError> {
    Count::new(min, max).map_err(fix("write a range such as `min: 1, max: 3`"))
}

fn script(written: &written::Command) -> Result<Script, ItemError> {
    filled(written.run.trim())?;
    let script = Script::new(&written.run, written.timeout).map_err(fix("write seconds, such as 60"))?;
    let exit_code =
        written.exit_code.try_into().map_err(|_| item_error("`exit_code` is over 255", "write 0 to 255"))?;
    Ok(Script { exit_code, ..script })
}
