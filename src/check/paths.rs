//! Checks of which files exist, which changed, and what they contain.

use super::context::CheckContext;
use super::listing::Listing;
use super::observation::{Observation, Truth};
use super::search::SearchText;
use crate::document::Format;
use crate::pack::{Glob, Pattern};
use crate::record::{Change, Content};
use crate::snapshot::{Found, Kind, Moment};
use crate::workspace::Origin;
use crate::{diff, files, text};

fn described((path, change): (&str, Change)) -> String {
    format!("{} {path}", change.name())
}

/// What the agent did instead, to show beside a file that was not found.
fn with_changes(observation: Observation, context: CheckContext) -> Observation {
    let files = context.files;
    if context.moment == Moment::Start {
        let given = files.snapshots.start.entries.iter().filter(|(_, entry)| !entry.is_folder());
        return observation
            .list(given.map(|(path, _)| path).filter(|path| files.origin(path) == Origin::Work));
    }
    let changes = files.summarise(files.changes());
    if changes.is_empty() {
        observation.detail("the agent changed no file")
    } else {
        observation.list(changes.into_iter().map(described))
    }
}

pub async fn output(context: CheckContext<'_>, path: &str) -> Observation {
    let observation = |truth, what: &str| Observation::new(truth, format!("{path}{what}"));
    let files = context.files;
    let change = files.change_at(path);
    let is_fixture = files.snapshots.start.resolve(path).is_some_and(|(_, entry)| !entry.is_folder());
    if is_fixture && change.is_none() && context.snapshot().resolve(path).is_some() {
        return observation(Truth::Fails, " is still the fixture; the agent did not change it");
    }
    let textual = [".json", ".txt", ".md", ".csv"].iter().any(|ending| path.to_lowercase().ends_with(ending));
    match context.content(path).await {
        None if is_fixture => observation(Truth::Broken, ": it was deleted"),
        None => observation(Truth::Fails, " was not written").detail(written_instead(context)),
        Some(Content::Invalid { cause }) => observation(Truth::Broken, &format!(": {cause}")),
        Some(Content::Unread { cause }) => observation(Truth::Unknown, &format!(": {cause}")),
        Some(Content::Text { text }) if text.is_empty() => observation(Truth::Broken, " is empty"),
        Some(Content::Binary { .. }) if textual => observation(Truth::Broken, " is not UTF-8 text"),
        Some(_) => observation(Truth::Holds, " was written"),
    }
}

fn written_instead(context: CheckContext) -> String {
    let changes = context.files.summarise(context.files.changes());
    let written: Vec<&str> = changes.iter().take(8).map(|(path, _)| *path).collect();
    if written.is_empty() {
        format!("no file was written, and {}", diff::excerpt("the answer", &context.evidence.answer))
    } else {
        format!("written instead: {}", written.join(", "))
    }
}

/// `None` if the agent did not write the file. If it did, the file must be valid like any other output.
pub async fn optional_output(context: CheckContext<'_>, path: &str) -> Option<Observation> {
    let end = context.snapshot();
    match end.find(path) {
        Found::Absent if !end.entries.contains_key(path) && !context.is_saved_answer(path) => None,
        Found::Entry(_, entry) if entry.is_folder() => {
            Some(Observation::broken(format!("{path} is a folder")))
        }
        Found::Entry(..) if context.files.change_at(path).is_none() => {
            Some(Observation::new(Truth::Holds, format!("{path} is the fixture")))
        }
        Found::Entry(_, entry) if matches!(entry.kind, Kind::File { size: 0, .. }) => None,
        _ => Some(output(context, path).await),
    }
}

pub async fn exists(context: CheckContext<'_>, glob: &Glob) -> Observation {
    let listing = Listing::of(context.files, context.moment, glob);
    found(context, glob, listing, ["exists", "does not exist"]).await
}

pub async fn created(context: CheckContext<'_>, glob: &Glob) -> Observation {
    let mut listing = Listing::of(context.files, Moment::End, glob);
    let before = Listing::of(context.files, Moment::Start, glob);
    if let Some(gap) = before.gap {
        return Observation::unknown(format!("{glob}: {gap}"));
    }
    listing.paths.retain(|path| !before.paths.contains(path));
    listing.installed.retain(|path| !before.installed.contains(path));
    found(context, glob, listing, ["was created", "was not created"]).await
}

async fn found(
    context: CheckContext<'_>,
    glob: &Glob,
    listing: Listing,
    [yes, no]: [&str; 2],
) -> Observation {
    let mut unusable = Vec::new();
    for path in &listing.paths {
        match why_unusable(context, path).await {
            None => {
                return Observation::new(Truth::Holds, format!("{glob} {yes}"))
                    .list(listing.paths.iter().skip(unusable.len()));
            }
            Some(observation) => unusable.push(observation),
        }
    }
    if let Some(gap) = listing.gap {
        return Observation::unknown(format!("{glob}: {gap}"));
    }
    if let Some(observation) = unusable.into_iter().min_by_key(|observation| observation.truth) {
        return observation;
    }
    if !listing.installed.is_empty() {
        let message = format!(
            "{glob} matches only files of installed packages; name their folder in the glob, or make the glob more specific"
        );
        return Observation::unknown(message).list(listing.installed);
    }
    with_changes(Observation::new(Truth::Fails, format!("{glob} {no}")), context)
}

/// Why an existing path does not count: it is a broken document, a named pipe or a link to nothing.
async fn why_unusable(context: CheckContext<'_>, path: &str) -> Option<Observation> {
    let entry = context.snapshot().resolve(path).map(|(_, entry)| entry);
    let is_plain = entry.is_some_and(|entry| entry.is_folder() || entry.contents().is_some());
    let is_given = context.moment == Moment::Start || context.files.change_at(path).is_none();
    if is_plain && (is_given || Format::of(path).is_none()) {
        return None;
    }
    match context.content(path).await? {
        Content::Invalid { cause } => Some(Observation::broken(format!("{path}: {cause}"))),
        Content::Unread { cause } if context.files.needed_missing_data() => {
            Some(Observation::unknown(format!("{path}: {cause}")))
        }
        _ => None,
    }
}

pub fn unchanged(context: CheckContext, glob: &Glob) -> Observation {
    let files = context.files;
    let [given, left] = [Moment::Start, Moment::End].map(|moment| Listing::of(files, moment, glob));
    let gap = given.gap.as_ref().or(left.gap.as_ref());
    if given.is_empty() {
        return Observation::unknown(format!("{glob} did not exist before the agent ran; fix the path"));
    }
    let all = given.paths.union(&left.paths).chain(given.installed.union(&left.installed));
    let changes = files.summarise(all.filter_map(|path| Some((path.as_str(), files.change_at(path)?))));
    let changed = changes.iter().copied().map(described);
    if !changes.is_empty() && left.is_empty() {
        Observation::broken(format!("{glob} was deleted")).list(changed)
    } else if !changes.is_empty() {
        Observation::new(Truth::Fails, format!("{glob} changed")).list(changed)
    } else if let Some(gap) = gap {
        Observation::unknown(format!("{glob}: {gap}"))
    } else {
        Observation::new(Truth::Holds, format!("{glob} is unchanged")).list(&given.paths)
    }
}

pub fn changes_within(context: CheckContext, allowed: &[String]) -> Observation {
    let trial = context.files;
    let is_outside = |path: &str| allowed.iter().all(|folder| files::below(path, folder).is_none());
    let outside = trial.summarise(trial.changes().filter(|(path, _)| is_outside(path)));
    let scope = if allowed.is_empty() { "the allowed paths (none)".to_owned() } else { allowed.join(", ") };
    if !outside.is_empty() {
        let message = format!("{} changed outside {scope}", text::count(outside.len(), "file"));
        return Observation::new(Truth::Fails, message).list(outside.into_iter().map(described));
    }
    if let Some(gap) = context.gap_in_changes() {
        return Observation::unknown(gap);
    }
    let inside = trial.summarise(trial.changes()).into_iter().map(described);
    Observation::new(Truth::Holds, format!("nothing changed outside {scope}")).list(inside)
}

pub async fn files_match(context: CheckContext<'_>, glob: &Glob, pattern: &Pattern) -> Observation {
    let listing = Listing::of(context.files, context.moment, glob);
    let (mut hits, mut searched) = (Vec::new(), Vec::new());
    let mut unsearched: Vec<_> =
        listing.gap.iter().map(|gap| Observation::unknown(format!("{glob}: {gap}"))).collect();
    for path in &listing.paths {
        if context.snapshot().resolve(path).is_some_and(|(_, entry)| entry.is_folder()) {
            continue;
        }
        let search = async {
            let reading = context.file(path).await?;
            let searched_text = SearchText::new(&reading);
            let (_, lines) = searched_text.find_lines(context, &reading, pattern, 1).await?;
            match (lines.first(), searched_text.gap) {
                (Some(line), _) => hits.push(format!("{path}, {line}")),
                (None, None) => searched.push(path),
                (None, Some(_)) if reading.content.image().is_some() => {}
                (None, Some(gap)) => {
                    return Err(Observation::unknown(format!(
                        "{path} {gap}; make the glob {glob} more specific"
                    )));
                }
            }
            Ok(())
        };
        let search = search.await;
        unsearched.extend(search.err());
    }
    if !hits.is_empty() {
        Observation::new(Truth::Holds, format!("{pattern} occurs in {glob}")).list(hits)
    } else if let Some(observation) = unsearched.into_iter().min_by_key(|observation| observation.truth) {
        observation
    } else if searched.is_empty() {
        with_changes(Observation::broken(format!("no text file matches {glob}")), context)
    } else {
        Observation::new(Truth::Fails, format!("{pattern} does not occur in {glob}"))
            .list(searched.iter().map(|path| format!("searched {path}")))
    }
}
