//! Finds a prompt that tells the agent to read a file which the case does not give it.
//!
//! Prompts also name files that are to be written, and files that are only talked about. So a name counts
//! only if the last verb before it, in its sentence, is one that needs the file to exist.

use super::evals::Evals;
use super::pattern;
use crate::pack::{Case, Skill};

pub fn review(evals: &mut Evals) {
    let skill = &evals.pack.skill;
    for case in evals.cases() {
        // `setup` can make any file, and a block of code is most often the file itself.
        let may_have_it = !case.setup.is_empty() || case.prompt.contains("```");
        if !case.should_trigger || case.trigger_only || case.obstacle.is_some() || may_have_it {
            continue;
        }
        if let Some(path) = files_to_read(&case.prompt).into_iter().find(|path| !is_given(path, case, skill))
        {
            let message =
                format!("the prompt of `{}` names `{path}`, but no fixture provides that file", case.id);
            let fix = "add the file to the case's inputs, or put its text in the prompt";
            evals.warn("unsupplied-file", case, path, message, fix);
        }
    }
}

fn files_to_read(prompt: &str) -> Vec<&str> {
    let needs_file = pattern!(
        r"^(read|open|load|parse|review|inspect|examine|analy[sz]e|audit|check|look|summari[sz]e|convert|translate|",
        r"transcribe|extract|compare|merge|total|count|sort|clean|process|fix|edit|refactor|rewrite|proofread|",
        r"debug|improve|update|attached|uploaded|provided)$",
    );
    let makes_file = pattern!(
        r"^(write|writes|create|creates|generate|generates|make|produce|save|export|output|put|store|add|build|",
        r"draft|scaffold|design|show|call|called|name|named|new|to|into|as|like|whether|if|how|what|why)$",
    );
    let (mut to_read, mut others) = (Vec::new(), Vec::new());
    let (mut is_reading, mut before) = (false, "");
    for written in prompt.split_inclusive(char::is_whitespace) {
        let word = written.trim_start_matches(|c: char| !c.is_alphanumeric() && !"/._~*<{$".contains(c));
        let word = word.trim_end_matches(|c: char| !c.is_alphanumeric()).trim_start_matches("**");
        if is_file(word) {
            // "A config.yaml" is any such file.
            let is_wanted =
                is_reading && !["a", "an", "A", "An"].contains(&before) && !others.contains(&word);
            if is_wanted { to_read.push(word) } else { others.push(word) }
        } else if needs_file.is_match(word.as_bytes()) {
            is_reading = true;
        } else if makes_file.is_match(word.as_bytes()) {
            is_reading = false;
        }
        if written.ends_with('\n') || written.trim_end().ends_with(['.', '?', '!', ';']) {
            is_reading = false;
        }
        before = word;
    }
    to_read
}

fn is_file(word: &str) -> bool {
    let file = pattern!(
        r"^[\w./~-]*\w\.(csv|tsv|jsonl?|ya?ml|toml|xml|ini|md|txt|log|pdf|docx|xlsx|pptx|png|jpe?g|gif|webp|svg|",
        r"mp[34]|m4a|wav|mov|srt|zip|html|css|sql|ipynb|py|[jt]sx?|go|rs|cs|java|rb|sh|csproj|sln|binlog)$",
    );
    // Names such as Node.js are products, not files.
    let is_product = word.starts_with(char::is_uppercase) && word.rsplit('.').next() == Some("js");
    file.is_match(word.as_bytes()) && !is_product && !word.starts_with("output/")
}

/// A file with that name in any folder is enough, because an agent would search for it.
fn is_given(path: &str, case: &Case, skill: &Skill) -> bool {
    let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let around = &case.surroundings;
    let skills = around.skills.values().map(|skill| &skill.files);
    let trees = [&case.fixtures, &around.home, &skill.files].into_iter().chain(skills);
    let images = around.images.iter().map(|image| image.name.as_str());
    let files = trees.flat_map(|tree| tree.iter().map(|(path, _)| path));
    let wanted = name(path);
    files.chain(images).chain(case.output.as_deref()).any(|given| name(given) == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_must_exist_is_to_be_read() {
        for (prompt, files) in [
            ("Total invoices.csv by currency into totals.json.", &["invoices.csv"][..]),
            ("Fix the typo in `scripts/gate.sh`, then review **a.md**.", &["scripts/gate.sh", "a.md"]),
            ("Write a Go file `session.go`. Then check session.go for races.", &[]),
            ("Review my plan. We keep the secret in config.yaml.", &[]),
            ("Read the port from a config.yaml file, in Node.js.", &[]),
            ("Read https://example.test/a.md and check whether b.txt exists.", &[]),
            ("Convert every *.csv and <name>.json", &[]),
        ] {
            assert_eq!(files_to_read(prompt), files, "{prompt}");
        }
    }
}
