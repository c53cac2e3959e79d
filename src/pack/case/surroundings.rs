//! The environment that a case asks for: programs, variables, mocks, other skills and so on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::{History, Service};
use crate::pack::{Mocks, Skill};
use crate::settings::Settings;
use crate::tree::{Blob, Tree};

/// Variables by their names. One without a value is passed on from skillgate's own environment.
pub type Variables = BTreeMap<String, Option<String>>;

/// A digest of this is stored with evidence, so a field is written only when it is set.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Surroundings {
    /// Programs that must be on the trial's PATH.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub requires: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: Variables,
    #[serde(skip_serializing_if = "Mocks::is_empty")]
    pub mocks: Mocks,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<bool>,
    /// Other skills to stage, in the baseline too, by their names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub skills: BTreeMap<String, Arc<Skill>>,
    /// Programs that run while the agent does, by their names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub services: BTreeMap<String, Service>,
    /// Programs from the pack that come first on the agent's PATH, by their names.
    #[serde(skip_serializing_if = "Tree::is_empty")]
    pub programs: Tree,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    /// Files by their paths in the trial's home.
    #[serde(skip_serializing_if = "Tree::is_empty")]
    pub home: Tree,
    /// They are attached to the first prompt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl Surroundings {
    /// The part that is a layer of settings. It overrides the pack's settings, and flags override it.
    pub(super) fn settings(&self) -> Settings {
        Settings { network: self.network, ..Settings::default() }
    }

    /// Adds what the pack or the file says for all its cases. Where both have a value, this one wins.
    pub fn inherit(&mut self, shared: &Surroundings) {
        let Surroundings { requires, env, mocks, network, skills, services, programs, history, home, images } =
            shared.clone();
        self.requires.extend(requires);
        self.mocks.inherit(mocks);
        self.env = env.into_iter().chain(std::mem::take(&mut self.env)).collect();
        self.network = self.network.or(network);
        self.skills = skills.into_iter().chain(std::mem::take(&mut self.skills)).collect();
        self.services = services.into_iter().chain(std::mem::take(&mut self.services)).collect();
        for (name, blob) in programs.filter(|name, _| self.programs.get(name).is_none()).iter() {
            self.programs.insert(name.to_owned(), Arc::clone(blob));
        }
        self.history = self.history.take().or(history);
        let own = std::mem::take(&mut self.home);
        self.home = home.filter(|path, _| !own.clashes_with(path));
        for (path, blob) in own.iter() {
            self.home.insert(path.to_owned(), Arc::clone(blob));
        }
        self.images.splice(..0, images);
    }
}

#[derive(Debug, Clone)]
pub struct Image {
    /// Only the file's name.
    pub name: String,
    /// As in `image/png`.
    pub format: &'static str,
    pub blob: Arc<Blob>,
}

impl Image {
    /// The largest image that the agents' providers accept.
    const MAX_SIZE: u64 = 5 << 20;

    /// The error says why no agent would take the file.
    pub fn new(name: &str, blob: Arc<Blob>) -> Result<Image, String> {
        if blob.size > Image::MAX_SIZE {
            return Err(format!("the image `{name}` is over the limit of 5 MiB"));
        }
        let bytes = blob.read().map_err(|error| error.message)?;
        let holds = |mark: &[u8]| memchr::memmem::rfind(&bytes, mark).is_some();
        let (format, is_whole) = match bytes[..] {
            [0x89, b'P', b'N', b'G', ..] => ("png", holds(b"IEND")),
            [0xff, 0xd8, 0xff, ..] => ("jpeg", holds(b"\xff\xd9")),
            [b'G', b'I', b'F', b'8', ..] => ("gif", holds(b"\0;")),
            [b'R', b'I', b'F', b'F', s0, s1, s2, s3, b'W', b'E', b'B', b'P', ..] => {
                ("webp", u64::from(u32::from_le_bytes([s0, s1, s2, s3])) < blob.size)
            }
            _ => return Err(format!("`{name}` is not a PNG, JPEG, GIF or WebP image")),
        };
        // The agents leave out an image that they cannot read, and their streams do not show that.
        if !is_whole {
            return Err(format!("the image `{name}` is incomplete or damaged"));
        }
        Ok(Image { name: name.rsplit('/').next().unwrap_or(name).to_owned(), format, blob })
    }
}

impl Serialize for Image {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.name, self.blob.digest().map_err(serde::ser::Error::custom)?).serialize(serializer)
    }
}
