//! The other skills of a library, to be staged beside the one under test.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::Severity;
use crate::error::{Error, Result};
use crate::files;
use crate::pack::{self, Pack, Skill};

/// Every skill of a library, each with its folder, and notes on those that cannot be staged.
pub struct Neighbourhood {
    skills: Vec<(PathBuf, Arc<Skill>)>,
    notes: Vec<String>,
}

impl Neighbourhood {
    pub fn read(library: &Path) -> Result<Neighbourhood> {
        let (mut skills, mut notes) = (Vec::<(PathBuf, Arc<Skill>)>::new(), Vec::new());
        let folders = pack::folder(library).and_then(|root| pack::find_packs(&root)).map_err(|error| {
            Error { message: format!("--neighbours: {}", error.message), ..error }
                .hint("name a folder with skills below it")
        })?;
        for folder in folders {
            match skill_at(&folder) {
                Ok(skill) => skills.push((folder, Arc::new(skill))),
                Err(cause) => {
                    notes.push(format!("{} is not staged as a neighbour: {cause}.", files::shown(&folder)))
                }
            }
        }
        Ok(Neighbourhood { skills, notes })
    }

    pub fn of(&self, pack: &Pack, notes: &mut Vec<String>) -> Vec<Arc<Skill>> {
        notes.extend(self.notes.clone());
        let mut skills: Vec<Arc<Skill>> = Vec::new();
        // A skill that holds this one would bring a second copy of it, even into a baseline.
        for (folder, skill) in self.skills.iter().filter(|(folder, _)| !pack.root.starts_with(folder)) {
            if skill.name == pack.skill.name || skills.iter().any(|other| other.name == skill.name) {
                notes.push(format!(
                    "{} is not staged as a neighbour: another skill already has the name `{}`.",
                    files::shown(folder),
                    skill.name
                ));
            } else {
                skills.push(Arc::clone(skill));
            }
        }
        if skills.is_empty() {
            notes.push("--neighbours found no other skill to give to the agent.".to_owned());
        }
        skills
    }
}

/// A neighbour is staged even if its evals have errors.
fn skill_at(folder: &Path) -> Result<Skill, String> {
    let pack = Pack::read(folder).map_err(|error| error.message)?;
    let mut errors = pack.diagnostics.into_iter().filter(|one| one.severity == Severity::Error);
    match errors.find(|error| error.file.ends_with("SKILL.md")) {
        Some(error) => Err(error.message),
        None => Ok(pack.skill),
    }
}
