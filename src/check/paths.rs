//! Checks of which files are there, which changed, and what a set of them holds.

use super::scene::{FILES_CUT, Scene, is_inside};
use super::search::Haystack;
use super::seen::{Seen, Truth};
use crate::pack::{Glob, Pattern};
use crate::record::{Change, ChangedFile, Content, Evidence};
use crate::{diff, files, text};

/// git's own files match only a glob that asks for them.
fn picks(glob: &Glob, path: &str) -> bool {
    glob.matches(path) && (!path.starts_with(".git/") || files::below(&glob.text, ".git").is_some())
}

fn described(file: &ChangedFile) -> String {
    format!("{} {}", file.change.name(), file.path)
}

/// What the agent did instead, to show beside a file that was not found.
fn with_changes(seen: Seen, scene: Scene) -> Seen {
    match scene.evidence.work().next() {
        None if scene.before => {
            seen.list(scene.paths_at_start().iter().filter(|path| !path.starts_with(".git/")))
        }
        None => seen.detail("the agent changed no file"),
        Some(_) => seen.list(scene.evidence.work().map(described)),
    }
}

pub fn output(scene: Scene, path: &str) -> Seen {
    let evidence = scene.evidence;
    let seen = |truth, what: &str| Seen::new(truth, format!("{path}{what}"));
    let Some(file) = evidence.file(path) else {
        if scene.paths_at_start().contains(path) {
            return seen(Truth::Fails, " is still the fixture; the agent did not change it");
        }
        if let Some(cause) = scene.unrecorded(path) {
            return seen(Truth::Unknown, &format!(": {cause}"));
        }
        let written: Vec<&str> = evidence.work().take(8).map(|file| &*file.path).collect();
        let detail = match written[..] {
            [] => format!("no file was written, and {}", diff::excerpt("the answer", &evidence.answer)),
            _ => format!("written instead: {}", written.join(", ")),
        };
        return seen(Truth::Fails, " was not written").detail(detail);
    };
    let textual = [".json", ".txt", ".md", ".csv"].iter().any(|ending| path.to_lowercase().ends_with(ending));
    match &file.content {
        Content::Invalid { cause } => seen(Truth::Broken, &format!(": {cause}")),
        Content::Unread { cause } => seen(Truth::Unknown, &format!(": {cause}")),
        _ if file.size == 0 => seen(Truth::Broken, " is empty"),
        Content::Binary { .. } if textual => seen(Truth::Broken, " is not UTF-8 text"),
        _ => seen(Truth::Holds, " was written"),
    }
}

/// `None` if it was left out. One that is there must be as sound as any other.
pub fn optional_output(scene: Scene, path: &str) -> Option<Seen> {
    let Evidence { files: changed, layout, .. } = scene.evidence;
    let left = || changed.iter().filter(|file| file.change != Change::Deleted);
    if let Some(file) = left().find(|file| file.path == path) {
        return (!file.is_empty()).then(|| output(scene, path));
    }
    let mut inner = left().map(|file| &file.path).chain(&layout.empty_folders);
    let mut odd =
        left().filter(|file| matches!(file.content, Content::Invalid { .. })).map(|file| &file.path);
    if inner.any(|own| files::below(own, path).is_some()) {
        Some(Seen::broken(format!("{path} is a folder")))
    } else if scene.unrecorded(path).is_some() || odd.any(|link| is_inside(path, link)) {
        Some(output(scene, path))
    } else {
        scene.paths_at_end().contains(path).then(|| Seen::new(Truth::Holds, format!("{path} is the fixture")))
    }
}

pub fn exists(scene: Scene, glob: &Glob) -> Seen {
    found(scene, glob, scene.paths_at_end(), ["exists", "does not exist"])
}

pub fn created(scene: Scene, glob: &Glob) -> Seen {
    let created = scene.evidence.files.iter().filter(|file| file.change == Change::Created);
    found(scene, glob, created.map(|file| &*file.path), ["was created", "was not created"])
}

fn found<'a>(
    scene: Scene,
    glob: &Glob,
    paths: impl IntoIterator<Item = &'a str>,
    [yes, no]: [&str; 2],
) -> Seen {
    let fault = |path: &str| match &scene.evidence.file(path)?.content {
        Content::Invalid { cause } => Some(format!("{path}: {cause}")),
        _ => None,
    };
    let matching = paths.into_iter().filter(|path| picks(glob, path));
    let (sound, broken): (Vec<&str>, Vec<&str>) = matching.partition(|path| fault(path).is_none());
    if !sound.is_empty() {
        Seen::new(Truth::Holds, format!("{glob} {yes}")).list(sound)
    } else if let Some(cause) = scene.blind_spot(&glob.text) {
        Seen::unknown(format!("{glob}: {cause}"))
    } else if let Some(fault) = broken.into_iter().find_map(fault) {
        Seen::broken(fault)
    } else {
        with_changes(Seen::new(Truth::Fails, format!("{glob} {no}")), scene)
    }
}

pub fn unchanged(scene: Scene, glob: &Glob) -> Seen {
    let given: Vec<&str> = scene.paths_at_start().into_iter().filter(|path| picks(glob, path)).collect();
    if given.is_empty() {
        return Seen::unknown(format!("{glob} was not there before the agent ran; correct the path"));
    }
    let touched = |file: &&ChangedFile| file.change != Change::Answer && picks(glob, &file.path);
    let changed: Vec<String> = scene.evidence.files.iter().filter(touched).map(described).collect();
    match scene.blind_spot(&glob.text) {
        _ if !scene.paths_at_end().iter().any(|path| picks(glob, path)) => {
            Seen::broken(format!("{glob} was deleted")).list(changed)
        }
        _ if !changed.is_empty() => Seen::new(Truth::Fails, format!("{glob} changed")).list(changed),
        Some(cause) => Seen::unknown(format!("{glob}: {cause}")),
        None => Seen::new(Truth::Holds, format!("{glob} is unchanged")).list(given),
    }
}

pub fn changes_within(allowed: &[String], evidence: &Evidence) -> Seen {
    let is_outside =
        |file: &&ChangedFile| allowed.iter().all(|folder| files::below(&file.path, folder).is_none());
    let outside: Vec<String> = evidence.work().filter(is_outside).map(described).collect();
    let scope = if allowed.is_empty() { "the allowed paths (none)".to_owned() } else { allowed.join(", ") };
    match outside.len() {
        0 if evidence.files_cut => Seen::unknown(FILES_CUT),
        0 => Seen::new(Truth::Holds, format!("nothing changed outside {scope}"))
            .list(evidence.work().map(described)),
        count => Seen::new(Truth::Fails, format!("{} changed outside {scope}", text::count(count, "file")))
            .list(outside),
    }
}

pub async fn files_match(scene: Scene<'_>, glob: &Glob, pattern: &Pattern) -> Seen {
    let (mut hits, mut searched) = (Vec::new(), Vec::new());
    let mut doubt = scene.blind_spot(&glob.text).map(|cause| Seen::unknown(format!("{glob}: {cause}")));
    for path in scene.paths_at_end().into_iter().filter(|path| picks(glob, path)) {
        let search = scene.file(path).await.and_then(|reading| {
            let haystack = Haystack::new(&reading);
            match (haystack.find(pattern, 1)?.first(), haystack.gap) {
                (Some(at), _) => hits.push(format!("{path}, {}", haystack.line(*at))),
                (None, None) => searched.push(path),
                (None, Some(_)) if reading.content.image().is_some() => {}
                (None, Some(gap)) => {
                    return Err(Seen::unknown(format!("{path} {gap}; narrow the glob {glob}")));
                }
            }
            Ok(())
        });
        doubt = doubt.into_iter().chain(search.err()).min_by_key(|seen| seen.truth);
    }
    match doubt {
        _ if !hits.is_empty() => Seen::new(Truth::Holds, format!("{pattern} occurs in {glob}")).list(hits),
        Some(doubt) => doubt,
        None if searched.is_empty() => {
            with_changes(Seen::broken(format!("no text file matches {glob}")), scene)
        }
        None => Seen::new(Truth::Fails, format!("{pattern} does not occur in {glob}"))
            .list(searched.iter().map(|path| format!("searched {path}"))),
    }
}
