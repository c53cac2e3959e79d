//! Reads and writes the files that several agents use: logs, settings, logins and attached images.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::outage::unavailable;
use super::trace::{self, Trace};
use crate::error::{Error, Result};
use crate::files;
use crate::pack::Image;
use crate::workspace::Workspace;

const MAX_LOG: u64 = 256 << 20;

/// In both patterns the first group is a string, which stays as it is.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"("(?:\\.|[^"\\])*")|//[^\n]*|/\*(?s:.*?)\*/"#).expect("the pattern is valid")
});
static LAST_COMMA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"("(?:\\.|[^"\\])*")|,(\s*[}\]])"#).expect("the pattern is valid"));

/// The entries of a log that has one JSON value to a line. A missing file has none, and neither has one
/// that `check_log_size` refuses.
pub fn log_entries(file: &Path) -> impl Iterator<Item = Value> + use<> {
    let log = if is_too_long(file) { None } else { File::open(file).ok() };
    let lines = log.into_iter().flat_map(|log| BufReader::new(log.take(MAX_LOG)).split(b'\n'));
    let lines = lines.map_while(io::Result::ok);
    lines.filter_map(|line| trace::parse_line(&String::from_utf8_lossy(&line)))
}

/// Leaves the trial not scored if a log is too long to read, because it may hold calls that the stream lacks.
pub fn check_log_size(file: &Path, trace: &mut Trace) {
    if is_too_long(file) {
        let message = "the agent's session log is over the limit of 256 MiB";
        let hint = "make the case smaller, or make its commands print less";
        trace.note_outage(unavailable(message, hint).into());
    }
}

fn is_too_long(log: &Path) -> bool {
    log.metadata().is_ok_and(|log| log.len() > MAX_LOG)
}

/// The text of one of the user's configuration files. A missing file reads as empty. Bytes that are not
/// text are replaced, so that one such byte in a comment does not cost the user all their settings.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = files::read_optional(path)?.unwrap_or_default();
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// Reads a JSON object that may have comments, and a comma after a last item. A missing file is empty.
pub fn read_settings(path: &Path) -> Result<Map<String, Value>> {
    let text = read_text(path)?;
    parse_settings(&text, &path.display().to_string())
}

/// `source` is the file or the variable that the text is from.
pub fn parse_settings(text: &str, source: &str) -> Result<Map<String, Value>> {
    let text = COMMENT.replace_all(text, "${1}");
    let text = LAST_COMMA.replace_all(&text, "${1}${2}");
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    // The cause is left out, since it may quote a key.
    serde_json::from_str(&text).map_err(|cause| {
        Error::invalid(format!("{source}:{}: this is not a valid JSON object", cause.line()))
            .hint("fix the JSON at that line")
    })
}

/// Links the user's login file into a trial.
/// With a copy, a refreshed token would be lost and the user signed out.
pub fn link_login(login: &Path, link: &Path) -> io::Result<()> {
    // An earlier turn may have made the link.
    if !login.exists() || link.symlink_metadata().is_ok() {
        return Ok(());
    }
    let login = files::real(login)?;
    match files::symlink(&login, link) {
        Err(cause) if cause.kind() == io::ErrorKind::Unsupported => fs::hard_link(&login, link),
        linked => linked,
    }
}

/// Writes a prompt's images outside the workspace, where a pasted image would be.
pub fn write_images(images: &[Image], workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let mut written = Vec::new();
    for (number, image) in (1..).zip(images) {
        // Codex splits its argument at commas, so the image's own name is not used.
        let file = workspace.own(&format!("image-{number}.{}", image.format));
        fs::write(&file, image.blob.read()?).map_err(Error::writing(&file))?;
        written.push(file);
    }
    Ok(written)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn settings_may_have_comments_and_a_last_comma() {
        for (text, settings) in [
            (" // nothing\n", json!({})),
            ("{/* a\nb */ \"a\": [1,], // c\n}", json!({"a": [1]})),
            (r#"{"url": "http://a/*b*/", "c": "\",}"}"#, json!({"url": "http://a/*b*/", "c": "\",}"})),
        ] {
            assert_eq!(Value::Object(parse_settings(text, "a.json").unwrap()), settings, "{text}");
        }
    }

    #[test]
    fn an_error_gives_the_line_and_quotes_nothing() {
        let error = parse_settings("\n\"secret\"", "a.json").unwrap_err();
        assert_eq!(error.message, "a.json:2: this is not a valid JSON object");
    }
}
