//! The results of the verifiers of one trial. A verifier runs once, and its result stays with the evidence.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::observation::{Observation, Truth};
use crate::secrets::Masked;

pub struct Verifications {
    /// The evidence's id. It salts each digest, which covers the values of listed credentials.
    pub(super) salt: String,
    stored: HashMap<String, Masked<Observation>>,
    new: Mutex<HashMap<String, Masked<Observation>>>,
}

impl Verifications {
    /// `stored` are the results so far, by the digests of their verifiers.
    pub fn new(evidence_id: &str, stored: HashMap<String, Masked<Observation>>) -> Verifications {
        Verifications { salt: evidence_id.to_owned(), stored, new: Mutex::default() }
    }

    pub(super) fn get(&self, digest: &str) -> Option<Observation> {
        let known = self.stored.get(digest).cloned().or_else(|| self.added().get(digest).cloned());
        known.map(Masked::into_inner)
    }

    pub(super) fn add(&self, digest: String, result: Masked<Observation>) {
        self.added().insert(digest, result);
    }

    /// The new results. A result that is not scored is left out, so that its verifier runs again next time.
    pub fn to_store(&self) -> HashMap<String, Masked<Observation>> {
        let mut results = self.added().clone();
        results.retain(|_, result| result.truth != Truth::Unknown);
        results
    }

    fn added(&self) -> MutexGuard<'_, HashMap<String, Masked<Observation>>> {
        self.new.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
