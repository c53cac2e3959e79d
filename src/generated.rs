//! Keeps the files that are made from the code in step with it. `INSTA_UPDATE=always` rewrites them.

use std::{env, fs};

#[track_caller]
pub fn assert_file(path: &str, fresh: &str) {
    if env::var("INSTA_UPDATE").is_ok_and(|when| when == "always") {
        return fs::write(path, fresh).unwrap();
    }
    let stored = fs::read_to_string(path).unwrap_or_default();
    assert!(stored == fresh, "{path} is stale; run `INSTA_UPDATE=always cargo test --lib`");
}

/// For a page that starts with written text, and goes on with what `source` generates.
#[track_caller]
pub fn assert_page(path: &str, source: &str, fresh: &str) {
    let marker = format!("<!-- From here on, this page is generated from {source}. -->\n");
    let stored = fs::read_to_string(path).unwrap();
    let (written, _) = stored.split_once(&marker).unwrap_or_else(|| panic!("{path} lacks {marker}"));
    assert_file(path, &format!("{written}{marker}{fresh}"));
}
