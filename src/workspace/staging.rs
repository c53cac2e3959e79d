//! Puts skills where an agent finds them, and takes them away before its work is checked.

use std::path::PathBuf;
use std::{fs, io};

use super::Workspace;
use crate::error::{Error, Result};
use crate::snapshot::{self, Snapshot};
use crate::tree::Tree;
use crate::{files, git};

impl Workspace {
    pub fn stage(&mut self, skill: &Tree, folder: String) -> Result<()> {
        if !self.staged.contains(&folder) {
            skill.write_to(&self.path.join(&folder))?;
            self.staged.push(folder);
            self.hide_skills_from_git().map_err(Error::writing(&self.home()))?;
        }
        Ok(())
    }

    /// Keeps the skills out of `git status` and `git add -A`, without a change to the repository.
    pub(super) fn hide_skills_from_git(&self) -> io::Result<()> {
        let mut patterns = String::new();
        for folder in &self.staged {
            patterns.push('/');
            for letter in folder.chars() {
                if "*?[\\ ".contains(letter) {
                    patterns.push('\\');
                }
                patterns.push(letter);
            }
            patterns.push('\n');
        }
        fs::write(self.git_excludes(), patterns)
    }

    /// Makes git ignore those of these folders that the workspace does not have.
    pub fn hide_absent_from_git(&self, folders: &[&str]) -> Result<()> {
        let file = self.git_excludes();
        let mut patterns = crate::files::read_optional(&file)?.unwrap_or_default();
        for folder in folders.iter().filter(|folder| !self.path.join(folder).exists()) {
            patterns.extend(format!("/{folder}/\n").bytes());
        }
        fs::write(&file, patterns).map_err(Error::writing(&file))
    }

    /// Takes a snapshot without the staged skills, in which a search would find the skill's own words.
    /// A skill stays if git tracks it or a link leads into it. The skills that stay are returned too.
    pub(super) fn snapshot_without_skills(&self, start: &Snapshot) -> (Snapshot, Vec<String>) {
        let mut stayed = Vec::new();
        for (number, folder) in self.staged.iter().enumerate() {
            if git::tracks(&self.path, folder) || self.move_out(number, start).is_err() {
                stayed.push(folder.clone());
            }
        }
        let end = self.snapshot();
        let mut is_outdated = false;
        for (number, folder) in self.staged.iter().enumerate() {
            let place = self.path.join(folder);
            if end.link_targets().any(|target| target.starts_with(&place)) && self.move_back(number).is_ok() {
                stayed.push(folder.clone());
                is_outdated = true;
            }
        }
        (if is_outdated { self.snapshot() } else { end }, stayed)
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        let take = |name: String| (name.clone(), Snapshot::take(&self.scratch.join(name)));
        Snapshot { siblings: self.siblings().into_iter().map(take).collect(), ..Snapshot::take(&self.path) }
    }

    fn move_out(&self, number: usize, start: &Snapshot) -> io::Result<()> {
        let folder = &self.staged[number];
        let place = self.path.join(folder);
        // The agent may have put a link on the way, and we must not move what is behind it.
        if files::real(&place)? != place || start.entries.contains_key(folder) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        fs::rename(&place, self.place_outside(number))?;
        let mut above = snapshot::parent(folder);
        while !above.is_empty() && !start.entries.contains_key(above) {
            // This fails on a folder that holds something.
            let _ = fs::remove_dir(self.path.join(above));
            above = snapshot::parent(above);
        }
        Ok(())
    }

    pub(super) fn move_back(&self, number: usize) -> io::Result<()> {
        let (outside, place) = (self.place_outside(number), self.path.join(&self.staged[number]));
        fs::symlink_metadata(&outside)?;
        fs::create_dir_all(place.parent().unwrap_or(&self.path))?;
        fs::rename(outside, place)
    }

    fn place_outside(&self, number: usize) -> PathBuf {
        self.own(&format!("skill-{number}"))
    }
}
