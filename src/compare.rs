//! Experiments: the same cases under different conditions, as the arms of one plan.

use std::path::Path;
use std::str::FromStr;

use clap::ValueEnum;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::record::{self, Comparison, Experiment, LeftOut, LibraryComparison, Run, SCHEMA};
use crate::runner::{ConfiguredPack, Selection, Variant};
use crate::settings::{Harness, Settings};
use crate::store::Store;
use crate::{files, gate, git, pack, text, tree};

/// The skill at each ref, and in the working tree if there is only one ref. All get the working tree's
/// cases. The variants' files are in `exports`.
///
/// A ref's files keep their committed line endings, so under `core.autocrlf` they are listed as changed.
pub async fn versions(
    config: &Config,
    path: &Path,
    references: &[String],
    exports: &Path,
) -> Result<Vec<Variant>> {
    let folder = pack::folder(path)?;
    let mut variants = Vec::new();
    for (at, reference) in references.iter().enumerate() {
        let mut configured = ConfiguredPack::load(config, &folder)?;
        let export = exports.join(at.to_string()).join(pack::folder_name(&folder));
        git::export(&folder, reference, &export).await?;
        let current = configured.pack.evals().manifest()?;
        let mut old_evals = configured
            .pack
            .take_skill_from(&export)
            .map_err(|error| at_reference(error, &export, reference))?;
        // The old evals are removed, so that no agent can read an old golden file.
        files::remove_folder(&export.join("evals")).map_err(Error::writing(&export))?;
        for file in old_evals.keys().map(|path| export.join(path)).filter(|file| file.exists()) {
            std::fs::remove_file(&file).map_err(Error::writing(&file))?;
        }
        old_evals.extend(outside_evals_at(&configured.pack, reference, &exports.join("outside")).await?);
        let changes = tree::changes(&old_evals, &current);
        let note = format!(
            "The evals have changed since {reference} ({}). Both sides ran the current evals.",
            text::one_line(&changes.join(", "), 300)
        );
        let mut notes = if changes.is_empty() { Vec::new() } else { vec![note] };
        if configured.pack.plugin.is_some() {
            notes.push(format!(
                "Only the skill is from {reference}. The rest of its plugin is from the working tree."
            ));
        }
        variants.push(Variant { label: reference.clone(), configured, flags: Settings::default(), notes });
    }
    if references.len() == 1 {
        let configured = ConfiguredPack::load(config, &folder)?;
        variants.push(Variant {
            label: "working tree".to_owned(),
            configured,
            flags: Settings::default(),
            notes: Vec::new(),
        });
    }
    Ok(variants)
}

/// The manifest of the evals that the pack has outside its folder, as they were at a ref.
async fn outside_evals_at(pack: &pack::Pack, reference: &str, scratch: &Path) -> Result<tree::Manifest> {
    let mut manifest = tree::Manifest::new();
    for mount in &pack.outside.mounts {
        git::export_evals(&mount.folder, reference, scratch).await?;
        if let Ok(export) = files::real(scratch) {
            manifest.extend(mount.read(&export)?.0.manifest()?);
        }
        files::remove_folder(scratch).map_err(Error::writing(scratch))?;
    }
    Ok(manifest)
}

/// The two versions of each pack of a library whose skill differs, and a result that names the other packs.
/// An error in one pack does not stop the comparison of the others.
pub async fn library_versions(
    config: &Config,
    library: &Path,
    references: &[String],
    selection: &Selection,
    exports: &Path,
) -> Result<(Vec<Variant>, LibraryComparison)> {
    let mut result =
        LibraryComparison { schema: SCHEMA, error: None, comparisons: Vec::new(), left_out: Vec::new() };
    let mut variants = Vec::new();
    for (at, folder) in pack::Target::find(library, None)?.folders.iter().enumerate() {
        let mut reason = (!pack::has_evals(folder)).then(|| "it has no evals".to_owned());
        for reference in references {
            if reason.is_none() && !git::had_skill(folder, reference).await? {
                reason = Some(format!("it is not in {reference}"));
            }
        }
        if reason.is_none() {
            match versions(config, folder, references, &exports.join(at.to_string())).await {
                Ok(sides) => {
                    reason = why_left_out(&sides, selection)?.map(str::to_owned);
                    if reason.is_none() {
                        variants.extend(sides);
                    }
                }
                Err(error) => {
                    reason = Some(error.to_string());
                    result.error.get_or_insert(error);
                }
            }
        }
        result.left_out.extend(reason.map(|reason| LeftOut { id: config.pack_path(folder), reason }));
    }
    Ok((variants, result))
}

fn why_left_out(sides: &[Variant], selection: &Selection) -> Result<Option<&'static str>> {
    let [old, new] = sides else { return Ok(None) };
    if old.configured.pack.skill.files.digest()? == new.configured.pack.skill.files.digest()? {
        return Ok(Some("the skill is the same on both sides"));
    }
    let has_no_case = new.configured.select(&selection.cases, &selection.tags).is_empty();
    Ok(has_no_case.then_some("none of its cases is selected"))
}

/// Names the ref in place of the scratch folder that it was exported to.
fn at_reference(mut error: Error, export: &Path, reference: &str) -> Error {
    let scratch = format!("{}/", files::shown(&files::real(export).unwrap_or(export.to_owned())));
    for text in
        error.diagnostics.iter_mut().map(|diagnostic| &mut diagnostic.file).chain([&mut error.message])
    {
        *text = text.replace(&scratch, &format!("{reference}:"));
    }
    error
}

/// One arm of `compare models`, written as LABEL:HARNESS[:MODEL].
#[derive(Debug, Clone)]
pub struct ModelArm {
    label: String,
    harness: Harness,
    model: Option<String>,
}

impl FromStr for ModelArm {
    type Err = String;

    fn from_str(text: &str) -> Result<ModelArm, String> {
        // A model's name may itself hold a colon.
        let mut parts = text.splitn(3, ':').map(str::trim);
        let mut next_part = || parts.next().filter(|part| !part.is_empty());
        let (Some(label), Some(harness)) = (next_part(), next_part()) else {
            return Err("write LABEL:HARNESS[:MODEL], such as small:claude:haiku".to_owned());
        };
        let harness = <Harness as ValueEnum>::from_str(harness, true).map_err(|_| {
            let names: Vec<&str> = Harness::value_variants().iter().map(|known| known.name()).collect();
            format!("its harness must be {}", crate::text::or_list(&names))
        })?;
        Ok(ModelArm { label: label.to_owned(), harness, model: next_part().map(str::to_owned) })
    }
}

pub fn models(config: &Config, path: &Path, model_arms: &[ModelArm]) -> Result<Vec<Variant>> {
    if model_arms.len() < 2 {
        return Err(too_few_arms());
    }
    let mut variants: Vec<Variant> = Vec::new();
    for ModelArm { label, harness, model } in model_arms.iter().cloned() {
        if variants.iter().any(|variant| variant.label == label) {
            return Err(Error::invalid(format!("two arms are labelled `{label}`"))
                .hint("give each arm a different label")
                .ui_hint("choose two different agents or models"));
        }
        let mut configured = ConfiguredPack::load(config, &pack::folder(path)?)?;
        // The pack's model is one agent's, and would mean nothing to another.
        configured.settings.model = None;
        variants.push(Variant {
            label,
            configured,
            flags: Settings { harness: Some(harness), model, ..Settings::default() },
            notes: Vec::new(),
        });
    }
    Ok(variants)
}

pub fn of(kind: Experiment, runs: &[Run]) -> Result<Comparison> {
    let mut comparison = gate::compare(kind, record::new_id(), runs).ok_or_else(too_few_arms)?;
    if kind == Experiment::Runs {
        // Its runs may be of any age.
        comparison.started_at = record::Time::now();
    } else {
        (comparison.trials, comparison.reused_trials) = record::count_trials(runs);
        comparison.spent = runs.iter().map(Run::spent).sum();
    }
    Ok(comparison)
}

fn too_few_arms() -> Error {
    Error::invalid("a comparison needs two arms or more")
        .hint("give --arm again, such as --arm big:claude:opus")
}

/// Compares finished runs, and stores the result. A store that cannot be written changes no result.
pub fn conclude(config: &Config, kind: Experiment, runs: &[Run]) -> Result<Comparison> {
    let mut comparison = of(kind, runs)?;
    if let Err(error) = Store::open(&config.state()).and_then(|store| store.save_comparison(&comparison)) {
        comparison.notes.push(format!("This comparison is not stored: {error}."));
    }
    Ok(comparison)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arm_is_a_label_a_harness_and_perhaps_a_model() {
        for (text, expected) in [
            ("small:claude:haiku", Some(("small", Harness::Claude, Some("haiku")))),
            (" big : Codex ", Some(("big", Harness::Codex, None))),
            ("local:llm:qwen3:8b", Some(("local", Harness::Llm, Some("qwen3:8b")))),
            ("a:claude:", Some(("a", Harness::Claude, None))),
            ("claude", None),
            (":claude", None),
            ("a::haiku", None),
            ("a:nobody", None),
        ] {
            let arm = text.parse::<ModelArm>().ok();
            let parts = arm.as_ref().map(|arm| (arm.label.as_str(), arm.harness, arm.model.as_deref()));
            assert_eq!(parts, expected, "{text}");
        }
    }
}
