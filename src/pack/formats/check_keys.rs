//! Keys that are checks by themselves, such as `files_exist`, and the parts that several formats make checks of.

use super::fields::{Entry, Fields, Read};
use super::reader::Reader;
use crate::pack::{Call, Case, Check, CheckTarget, Count, Glob, Mocks, Pattern, ToolKind};
use crate::text::{self, plain};

/// The largest file that a check or a mock may be made from.
pub const MAX_TEXT_FILE: u64 = 1 << 20;
/// Copilot's names, which waza and dotnet's validator use, for the tools that we know by other names.
const COPILOT_TOOLS: [(&str, &str); 4] =
    [("view", "Read"), ("create", "Write"), ("web_fetch", "WebFetch"), ("task", "subagent")];

/// How a text from a file is looked for.
#[derive(Clone, Copy)]
pub enum Search {
    Exact,
    AnyCase,
    Pattern,
}

impl Search {
    pub fn one(self, target: &CheckTarget, text: &str) -> Read<Check> {
        let pattern = match self {
            Search::Exact => return Ok(Check::contains(target.clone(), text)?),
            Search::AnyCase => Pattern::literal(text, "i")?,
            Search::Pattern => Pattern::new(text, "")?,
        };
        Ok(Check::Matches(target.clone(), pattern, Count::SOME))
    }

    /// Each of the texts under these keys must be there.
    pub fn all(self, target: &CheckTarget, fields: &mut Fields, names: &[&str]) -> Read<Vec<Check>> {
        fields.texts(names)?.iter().map(|text| self.one(target, text)).collect()
    }

    pub fn any(self, target: &CheckTarget, fields: &mut Fields, names: &[&str]) -> Read<Vec<Check>> {
        Ok(Check::any_of(self.all(target, fields, names)?).into_iter().collect())
    }

    pub fn none(self, target: &CheckTarget, fields: &mut Fields, names: &[&str]) -> Read<Vec<Check>> {
        self.all(target, fields, names).map(negated)
    }
}

impl Reader<'_> {
    /// Reads the keys of this kind that a mapping has. `answer` is the text that the format takes for the answer.
    pub fn check_keys(&mut self, fields: &mut Fields, search: Search, answer: &CheckTarget, case: &mut Case) {
        // `files_exist: true` names no file, so it is left unread.
        let is_check = |entry: Entry| entry.value.flag().is_none() && Kind::of(entry.name()).is_some();
        for entry in fields.take_where(is_check).into_iter().filter(|entry| !entry.is_empty()) {
            let Some(kind) = Kind::of(entry.name()) else { continue };
            let read = kind.checks(entry, search, answer, &case.surroundings.mocks);
            self.add(&mut case.checks, entry.name(), entry.key, read);
        }
    }

    /// The text of a file that a check or a mock is made of. It becomes part of the pack's digest.
    pub fn text_of(&mut self, written: &str) -> Read<String> {
        let missing = || format!("the file `{written}` does not exist");
        let found = self.locator.locate(written, self.path).map_err(|_| missing())?;
        let (_, blob) = found.files.into_iter().find(|(path, _)| path.is_empty()).ok_or_else(missing)?;
        if blob.size > MAX_TEXT_FILE {
            return Err(format!("`{written}` is over the limit of 1 MiB").into());
        }
        let bytes = blob.read().map_err(|error| error.message)?;
        if !found.place.starts_with(self.locator.root) {
            self.outside.insert(super::locator::from_pack(self.locator.root, &blob.path), blob);
        }
        let text = text::decode(&bytes).ok_or_else(|| format!("`{written}` is not text"))?;
        Ok(text.replace("\r\n", "\n"))
    }
}

#[derive(Clone, Copy)]
enum Kind {
    FilesExist,
    FilesAbsent,
    FileContains,
    AnswerHasAll,
    AnswerHasAny,
    AnswerHasNone,
    ToolsUsed,
    ToolsUnused,
}

impl Kind {
    fn of(key: &str) -> Option<Kind> {
        Some(match &*plain(key) {
            "filesexist" | "fileexists" => Kind::FilesExist,
            "filesnotexist" | "filenotexists" => Kind::FilesAbsent,
            "filecontains" => Kind::FileContains,
            "mustcontain" | "mustcontainall" | "outputcontains" => Kind::AnswerHasAll,
            "mustcontainany" | "outputcontainsany" => Kind::AnswerHasAny,
            "mustnotcontain" | "outputnotcontains" => Kind::AnswerHasNone,
            "expecttools" | "requiredtools" => Kind::ToolsUsed,
            "rejecttools" | "forbiddentools" => Kind::ToolsUnused,
            _ => return None,
        })
    }

    fn checks(self, entry: Entry, search: Search, answer: &CheckTarget, mocks: &Mocks) -> Read<Vec<Check>> {
        let (fields, key) = (&mut Fields::of_entry(entry), &[entry.name()]);
        match self {
            Kind::FilesExist => files_exist(fields, key),
            Kind::FilesAbsent => files_exist(fields, key).map(negated),
            Kind::FileContains => file_contains(entry, search),
            Kind::AnswerHasAll => search.all(answer, fields, key),
            Kind::AnswerHasAny => search.any(answer, fields, key),
            Kind::AnswerHasNone => search.none(answer, fields, key),
            Kind::ToolsUsed => tools_used(fields, key, mocks),
            Kind::ToolsUnused => tools_used(fields, key, mocks).map(negated),
        }
    }
}

pub fn negated(checks: Vec<Check>) -> Vec<Check> {
    checks.into_iter().map(Check::negated).collect()
}

pub fn files_exist(fields: &mut Fields, names: &[&str]) -> Read<Vec<Check>> {
    fields.texts(names)?.iter().map(|path| Ok(Check::FileExists(Glob::new(path)?))).collect()
}

/// Items with `path` and `content`, or a mapping from paths to texts.
fn file_contains(entry: Entry, search: Search) -> Read<Vec<Check>> {
    let mut checks = Vec::new();
    for item in entry.value.items() {
        let mut fields = Fields::of(item);
        if !item.is_map() {
            return Err(entry.must_be("a list of mappings with `path` and `content`"));
        }
        if let Some(path) = fields.text(&["path"])? {
            let text = fields.required_text(&["content", "text", "value"])?;
            checks.push(search.one(&CheckTarget::file(path)?, text)?);
            fields.finish()?;
        } else {
            for file in fields.take_rest() {
                let target = CheckTarget::file(file.name())?;
                checks.extend(search.all(&target, &mut Fields::of_entry(file), &[file.name()])?);
            }
        }
    }
    Ok(checks)
}

pub fn tools_used(fields: &mut Fields, names: &[&str], mocks: &Mocks) -> Read<Vec<Check>> {
    fields
        .texts(names)?
        .iter()
        .map(|name| Ok(Check::ToolCalled(call_to(name, mocks)?, Count::SOME)))
        .collect()
}

/// A call to a tool that the agent has here. A check on any other tool would have a fixed result.
pub fn call_to(name: &str, mocks: &Mocks) -> Read<Call> {
    let name = name.trim();
    for (server, tool) in mocks.tools() {
        let whole = format!("mcp__{server}__{tool}");
        if [tool, &whole, &format!("{server}-{tool}")].contains(&name) {
            return Ok(Call::to(&whole)?);
        }
    }
    let name = COPILOT_TOOLS.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours);
    if ToolKind::of(name).is_none() {
        return Err(format!("skillgate does not know the tool `{}`", text::one_line(name, 60)).into());
    }
    Ok(Call::to(name)?)
}

/// The target is this text and nothing more, apart from its line endings and any space around it.
pub fn equals(target: CheckTarget, text: &str) -> Read<Check> {
    let lines: Vec<String> = text.trim().lines().map(regex::escape).collect();
    let pattern = Pattern::new(&format!(r"\A\s*{}\s*\z", lines.join(r"\r?\n")), "")?;
    Ok(Check::Matches(target, pattern, Count::SOME))
}
