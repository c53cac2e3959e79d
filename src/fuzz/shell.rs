//! Command lines, as their words are pointed at the pack's files. No line is ever run.
//!
//! Replacing those words must change no other word, and must leave no quote open.

use std::path::Path;

use crate::files;
use crate::shell::{self, Command, Parsed, Word};
use crate::workspace::Shell;

/// It does not exist, and its name needs quotes.
const PACK: &str = "/no/such folder/it's";
const FILES: [&str; 3] = ["scripts/a.py", "evals/a b.sh", "b.js"];

pub fn check(bytes: &[u8]) {
    let line = String::from_utf8_lossy(bytes);
    for script in Shell::invocations(&line) {
        assert_eq!(files::confine(&script.path).as_ref(), Some(&script.path));
    }
    assert_eq!(Shell::new(&line, |_| None).line, line.trim());
    let pointed =
        Shell::new(&line, |named| FILES.contains(&&*named.path).then(|| Path::new(PACK).join(&named.path)))
            .line;
    let Ok(written) = shell::parse(line.trim()) else { return assert_eq!(pointed, line.trim()) };
    // The pack's folder makes the line longer, which may take it past a limit.
    if pointed.len() > 4096 {
        return;
    }
    let rewritten = shell::parse(&pointed).unwrap_or_else(|_| panic!("{pointed:?} no longer parses"));
    if !line.contains("./") && !line.contains("/.") && !line.contains("//") && !line.contains('\\') {
        assert_eq!(essentials(&rewritten), essentials(&written), "{pointed:?}");
    }
}

/// The words that stand in the line itself, without the pack's folder and the added interpreters.
fn essentials(parsed: &Parsed) -> Vec<String> {
    let words = parsed.commands.iter().flat_map(Command::words).map(|(word, _)| word);
    let mut words: Vec<&Word> = words.filter(|word| word.span.is_some()).collect();
    words.sort_by_key(|word| word.span.as_ref().map(|span| span.start));
    words.retain(|word| !["python3", "node", "sh"].contains(&word.text.as_str()));
    words.iter().map(|word| word.text.replace(&format!("{PACK}/"), "")).collect()
}
