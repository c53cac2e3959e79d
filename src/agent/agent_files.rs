//! Reads and writes the files that several agents use: logs, settings, logins and attached images.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::pack::Image;
use crate::workspace::Workspace;
use crate::{files, text};

const MAX_LOG: u64 = 256 << 20;

/// In both patterns the first group is a string, which stays as it is.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"("(?:\\.|[^"\\])*")|//[^\n]*|/\*(?s:.*?)\*/"#).expect("the pattern is valid")
});
static LAST_COMMA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"("(?:\\.|[^"\\])*")|,(\s*[}\]])"#).expect("the pattern is valid"));

/// The entries of a log that has one JSON value to a line. A missing file has none.
pub fn log_entries(file: &Path) -> impl Iterator<Item = Value> + use<> {
    let log = File::open(file).into_iter();
    let lines = log.flat_map(|log| BufReader::new(log.take(MAX_LOG)).lines().map_while(io::Result::ok));
    lines.filter_map(|line| serde_json::from_str(&line).ok())
}

/// The text of one of the user's configuration files. A file that is missing, or is not text, reads as empty.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = files::read_optional(path)?.unwrap_or_default();
    Ok(text::decode(&bytes).unwrap_or_default())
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
