//! The keys by which other tools give a case variables, images and other skills.

use super::fields::{Fields, Read};
use super::find;
use super::reader::Reader;
use crate::diagnostic::Span;
use crate::pack::needed::Tested;
use crate::pack::surroundings::{Variable, variables};
use crate::pack::{Case, Image};
use crate::settings;
use crate::tree::Tree;
use crate::yaml::Node;

impl Reader<'_> {
    /// Reads `env`, if it gives values. Any other `env` is left unread, since its meaning is not known.
    pub fn env(&mut self, fields: &mut Fields, case: &mut Case) {
        self.variables(fields, "env", case);
    }

    /// Like [`Reader::env`], for a format that has another key for them.
    pub fn variables(&mut self, fields: &mut Fields, key: &str, case: &mut Case) {
        let Some(env) = fields.clone().take(&[key]).filter(|env| env.value.is_map()) else { return };
        let Ok(variables) = variables(env.value).into_iter().collect::<Result<Vec<_>, _>>() else { return };
        fields.take(&[key]);
        for Variable { name, value, span } in variables {
            match settings::own_fault(&name, value.as_deref()) {
                Some((error, _)) => self.cannot_provide(&span, &format!("`{key}` {error}"), case),
                None => drop(case.surroundings.env.insert(name, value)),
            }
        }
    }

    /// Reads the paths of images to attach.
    pub fn images(&mut self, fields: &mut Fields, case: &mut Case) {
        for item in fields.items(&["images"]) {
            let Some(path) = item.text() else {
                self.cannot_provide(&item.span, "an image must be given as a path", case);
                continue;
            };
            for (name, blob) in self.files_at(path, find::name(path), &item.span, case).iter() {
                match Image::new(name, blob.clone()) {
                    Ok(image) => case.surroundings.images.push(image),
                    Err(cause) => self.cannot_provide(&item.span, &cause, case),
                }
            }
        }
    }

    /// Reads the skills to stage beside this one, by their paths from the eval file.
    pub fn other_skills(&mut self, fields: &mut Fields, case: &mut Case) -> Read<()> {
        let tested = Tested { root: self.locator.root, name: &self.skill.name };
        let base = self.locator.folder_of(self.path);
        for entry in fields.all(&["supporting_skills", "distractor_skills"]) {
            for item in entry.value.items() {
                let path = item.text().ok_or_else(|| entry.must_be("a list of paths"))?;
                if let Err(cause) = self.needed.add(tested, &base, path, &mut case.surroundings) {
                    self.cannot_provide(&item.span, &cause, case);
                }
            }
        }
        Ok(())
    }

    /// The files at a path, as they would be at `dest`. If there are none, the case is not scored.
    pub fn files_at(&mut self, path: &str, dest: &str, span: &Span, case: &mut Case) -> Tree {
        let mut found = Case::default();
        self.copy(path, dest, span, &mut found);
        case.obstacle = case.obstacle.take().or(found.obstacle);
        found.fixtures
    }

    /// Leaves the case not scored if what `node` asks for could not be read.
    pub fn not_scored_on_error(&mut self, read: Read<()>, node: &Node, case: &mut Case) {
        if let Err(error) = read {
            self.cannot_provide(error.span.as_ref().unwrap_or(&node.span), &error.message, case);
            self.source.unread_keys.extend(error.unread_keys);
        }
    }

    pub fn cannot_provide(&mut self, span: &Span, cause: &str, case: &mut Case) {
        self.unsupported(span, cause, std::slice::from_mut(case));
    }
}

/// Gives a case what the top of its file says for all, which was read into `shared`.
pub fn inherit(case: &mut Case, shared: &Case) {
    case.surroundings.inherit(&shared.surroundings);
    case.obstacle = case.obstacle.take().or_else(|| shared.obstacle.clone());
}
