//! Command lines, as their words are pointed at the pack's files. No line is ever run.

use std::path::Path;

use crate::files;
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
    let pointed = Shell::new(&line, |path| FILES.contains(&path).then(|| Path::new(PACK).join(path))).line;
    let Some(written) = shlex::split(line.trim()) else { return };
    // With the pack's folder and the added interpreters taken out again, the words are those that were written.
    let gist = |words: Vec<String>| {
        let words = words.concat().replace(&format!("{PACK}/"), "");
        ["python3", "node", "sh"].iter().fold(words, |words, program| words.replace(program, ""))
    };
    let words = shlex::split(&pointed).unwrap_or_else(|| panic!("the quotes no longer close in {pointed:?}"));
    if !line.contains("./") && !line.contains("/.") && !line.contains("//") && !line.contains('\\') {
        assert_eq!(gist(words), gist(written), "{pointed:?}");
    }
}
