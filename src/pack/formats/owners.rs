//! Finds the packs that an eval file is for, when the user names the file and not a pack.

use std::path::{Path, PathBuf};

use super::eval_format::EvalFormat;
use super::find::{Document, main_file};
use super::locator::open_file;
use crate::error::{Error, Result};
use crate::yaml::Node;
use crate::{files, pack, text};

/// The packs that an eval file is for, and whether it has cases for them or only names them.
pub fn packs_of(file: &Path) -> Result<(Vec<PathBuf>, bool)> {
    let file = main_file(&files::real(file).map_err(Error::reading(file))?);
    let (beside, shown) = (file.parent().unwrap_or(&file), files::shown(&file));
    let Document { source, content, .. } = open_file(beside, &file)?;
    let Some((shape, node)) = content else {
        let hint = "name a pack's folder, a folder of packs, or an eval file";
        return Err(Error::faults(&shown, source.finish()).hint(hint));
    };
    let mut packs = Vec::new();
    for path in skill_paths(shape, &node) {
        let places = [beside.join(path), PathBuf::from(path)];
        let place = places.iter().find(|place| place.exists()).ok_or_else(|| {
            Error::invalid(format!("{shown} names the skill `{path}`, which does not exist"))
                .hint("write its path relative to that file's folder")
        })?;
        let pack = pack::folder(place)?;
        if !packs.contains(&pack) {
            packs.push(pack);
        }
    }
    if packs.is_empty() {
        packs = pack::outside::owners_of(&file);
    }
    if packs.is_empty() {
        let around = beside.ancestors().find(|folder| pack::is_pack(folder)).ok_or_else(|| {
            Error::invalid(format!("{shown} is not in a pack, and does not name a skill"))
                .hint(format!("run `skillgate check PACK --cases {}`", text::shell_word(&shown)))
        })?;
        packs.push(around.to_owned());
    }
    let has_cases = node.get("from_pack").is_none() || node.get("tasks").is_some();
    Ok((packs, has_cases))
}

fn skill_paths(shape: EvalFormat, file: &Node) -> Vec<&str> {
    // In the other formats, `skill` is a name and not a path.
    if !matches!(shape, EvalFormat::Suite | EvalFormat::SkillTests | EvalFormat::VerifierSettings) {
        return Vec::new();
    }
    let values = ["from_pack", "skill", "skills"].into_iter().filter_map(|key| file.get(key));
    values.flat_map(Node::items).filter_map(|item| item.get("path").unwrap_or(item).text()).collect()
}
