//! One item of a list of assertions: text for the judge, or a check with a `type`.

use super::fields::{Fields, Read};
use super::reader::{Reader, no_such_check};
use crate::pack::{Case, Check, CheckTarget, Count, Glob, Pattern, unread};
use crate::text::plain;
use crate::yaml::Node;

const WORDS: [&str; 8] =
    ["text", "statement", "assertion", "criterion", "rubric", "check", "description", "name"];
/// Beside a typed check, `text` is its title. Any other of [`WORDS`] that is left over may ask for more.
const LABELS: [&str; 3] = ["id", "category", "text"];
/// The types of assertion that the judge decides.
const JUDGED: [&str; 8] =
    ["semantic", "llm", "llmjudge", "llmrubric", "judge", "rubric", "qualitative", "behavioral"];

impl Reader<'_> {
    pub fn assertion(&mut self, item: &Node, case: &mut Case) {
        if let Some(statement) = item.text() {
            return add_assertion(statement, case);
        }
        let mut fields = Fields::of(item);
        let kind = fields.text(&["type", "kind"]).ok().flatten();
        let mut statement = "";
        let read = match kind.map(plain).filter(|kind| !JUDGED.contains(&&**kind)) {
            Some(kind) => typed(&kind, &mut fields),
            None => fields.required_text(&WORDS).map(|words| {
                statement = words;
                Vec::new()
            }),
        };
        fields.all(&LABELS);
        fields.take_where(|entry| unread::is_harmless(entry.name()));
        let read = read.and_then(|checks| fields.finish().map(|()| checks));
        // A key that was not read may reverse the meaning of the assertion.
        if read.is_ok() {
            add_assertion(statement, case);
        }
        let first_key = item.entries().first().and_then(|(key, _)| key.text());
        self.add(&mut case.checks, kind.or(first_key).unwrap_or("assertion"), item, read);
    }
}

/// A blank assertion is dropped, because the judge could only guess at its answer.
fn add_assertion(statement: &str, case: &mut Case) {
    if !statement.trim().is_empty() {
        case.assertions.push(statement.trim().to_owned());
    }
}

fn typed(kind: &str, fields: &mut Fields) -> Read<Vec<Check>> {
    const TEXT: [&str; 2] = ["value", "phrase"];
    const PATTERN: [&str; 3] = ["pattern", "regex", "value"];
    let negated = kind.contains("not");
    let check = match &*kind.replacen("not", "", 1) {
        // An agent that does not finish normally leaves its trial not scored in any case.
        "exitsuccess" if !negated => return Ok(Vec::new()),
        "contains" | "containsphrase" | "outputcontains" | "icontains" => {
            Check::Matches(CheckTarget::Answer, phrase(fields, &TEXT)?, Count::SOME)
        }
        "containspattern" | "outputmatches" | "matches" | "regex" => {
            let pattern =
                Pattern::new(fields.required_text(&PATTERN)?, fields.text(&["flags"])?.unwrap_or_default())?;
            Check::Matches(CheckTarget::Answer, pattern, Count::SOME)
        }
        "fileexists" => Check::FileExists(Glob::new(fields.required_text(&["path"])?)?),
        "filecontains" => {
            Check::FilesMatch(Glob::new(fields.required_text(&["path"])?)?, phrase(fields, &TEXT)?)
        }
        _ => return no_such_check(),
    };
    Ok(vec![if negated { check.negated() } else { check }])
}

/// These formats search for words in prose, so case is ignored unless the file says otherwise.
fn phrase(fields: &mut Fields, names: &[&str]) -> Read<Pattern> {
    let flags = if fields.flag(&["case_sensitive"])? == Some(true) { "" } else { "i" };
    Ok(Pattern::literal(fields.required_text(names)?, flags)?)
}
