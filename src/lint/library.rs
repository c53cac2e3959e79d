//! Problems that are found only by comparing the skills of a library.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Examined, similar};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::files;
use crate::pack::{Pack, UnrunEvals};
use crate::yaml::Node;

/// A skill as an agent lists it.
pub struct Listing {
    root: PathBuf,
    /// `None` if the model may not pick the skill, which is then not listed.
    description: Option<String>,
    /// SKILL.md up to the end of its front matter.
    source: Source,
    name_at: Span,
    description_at: Span,
}

impl Listing {
    pub fn of(pack: &Pack, front: &Node, skill: &Source) -> Option<Listing> {
        let description = front.get("description")?;
        let text = description.text()?.trim();
        let end = skill.span_of_line(skill.line(front.span.end)).end;
        Some(Listing {
            root: pack.root.clone(),
            description: if pack.skill.manual_only { None } else { Some(text.to_owned()) },
            source: Source::new(&skill.file, &skill.text[..end]),
            name_at: front.get("name").map_or(0..3, |name| name.span.clone()),
            description_at: description.span.clone(),
        })
    }
}

/// Each problem is reported on the later of two packs, and names the earlier one.
pub fn review(root: &Path, packs: &mut [Examined]) {
    names(packs);
    descriptions(packs);
    listings(root, packs);
    for pack in packs {
        let found: Vec<Diagnostic> = pack.listing.take().map(|own| own.source.finish()).unwrap_or_default();
        pack.reviewed.diagnostics.extend(found);
    }
}

/// The warning for an eval file that no pack runs.
pub fn not_run(project: &Path, unrun: &UnrunEvals) -> Vec<Diagnostic> {
    let mut source = Source::new(files::shown(&project.join(&unrun.file)), "");
    let message = format!("this file looks like evals, but it is not run: {}", unrun.reason);
    source.warn("unrun-evals", &(0..0), message, &unrun.fix);
    source.finish()
}

fn names(packs: &mut [Examined]) {
    let mut first = HashMap::new();
    for Examined { reviewed, listing, .. } in packs {
        let Some(listing) = listing else { continue };
        let owner = *first.entry(&reviewed.name).or_insert(&reviewed.path);
        if *owner != reviewed.path {
            let message = format!("{owner} is also called `{}`, so one may hide the other", reviewed.name);
            let fix = "rename one of them; if this is a copy, make it a link to the other's folder";
            listing.source.warn("duplicate-name", &listing.name_at, message, fix);
        }
    }
}

fn descriptions(packs: &mut [Examined]) {
    let texts: Vec<&str> = packs
        .iter()
        .map(|pack| pack.listing.as_ref().and_then(|own| own.description.as_deref()).unwrap_or_default())
        .collect();
    for (later, earlier) in similar::pairs(&texts) {
        // A copy has been reported by its name.
        let is_copy = packs[later].reviewed.name == packs[earlier].reviewed.name;
        let message = format!(
            "this description is almost the same as the description of {}",
            packs[earlier].reviewed.path
        );
        if !is_copy && let Some(listing) = &mut packs[later].listing {
            let fix =
                "say how the two skills differ, because an agent chooses a skill only by its description";
            listing.source.warn("similar-description", &listing.description_at, message, fix);
        }
    }
}

/// An agent lists what is below one skills folder, and a repository may have one for each plugin.
fn listings(root: &Path, packs: &mut [Examined]) {
    let mut folders = HashMap::<PathBuf, (u64, Option<usize>)>::new();
    for (at, Examined { reviewed, rules, listing }) in packs.iter().enumerate() {
        let Some(Listing { root: pack, description: Some(description), .. }) = listing else { continue };
        let mut above = pack.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
        let folder = above.find(|folder| folder.ends_with("skills")).unwrap_or(root);
        let (total, first_over) = folders.entry(folder.to_owned()).or_default();
        *total += (reviewed.name.chars().count() + description.chars().count()) as u64;
        if first_over.is_none() && *total > rules.max_listing_chars() {
            *first_over = Some(at);
        }
    }
    for (folder, (total, first_over)) in folders {
        let Some(Examined { rules, listing: Some(listing), .. }) = first_over.map(|at| &mut packs[at]) else {
            continue;
        };
        let message = format!(
            "the names and descriptions in {} have {total} characters; this skill is the first over the limit of {}",
            files::shown(&folder),
            rules.max_listing_chars()
        );
        let fix = "shorten the descriptions or install fewer skills together, because an agent cuts off a long list";
        listing.source.warn("listing-budget", &listing.description_at, message, fix);
    }
}
