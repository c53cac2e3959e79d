//! The proof that something has had its keys masked.

use std::ops::Deref;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Secrets;
use crate::error::Result;

/// Something that can hold text from an agent, a verifier or a judge.
pub trait Mask {
    /// Masks each such text, and gives whether any held a key.
    fn mask(&mut self, secrets: &Secrets) -> bool;
}

/// A value with no key in it. The store, the judge and the code that shortens evidence take only these.
///
/// A text must be masked before it is shortened, because a part of a key cannot be found.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Masked<T>(T);

impl Secrets {
    pub fn masked<T: Mask>(&self, mut value: T) -> Masked<T> {
        value.mask(self);
        Masked(value)
    }

    /// This is for a record that was made from the pack's text and from text that is already masked.
    pub fn masked_record<T: Serialize + DeserializeOwned>(&self, mut record: T) -> Result<Masked<T>> {
        self.mask_record(&mut record)?;
        Ok(Masked(record))
    }
}

impl<T> Masked<T> {
    /// For a value that was read from the store, which takes nothing unmasked.
    pub fn from_store(value: T) -> Masked<T> {
        Masked(value)
    }

    /// `change` may shorten or rearrange the value, but must bring in no text that is not masked.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Masked<U> {
        Masked(change(self.0))
    }

    pub fn zip<U>(self, other: Masked<U>) -> Masked<(T, U)> {
        Masked((self.0, other.0))
    }

    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Masked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl Mask for String {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let std::borrow::Cow::Owned(masked) = secrets.mask(self) else { return false };
        *self = masked;
        true
    }
}

impl<T: Mask> Mask for Option<T> {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        self.as_mut().is_some_and(|value| value.mask(secrets))
    }
}

impl<T: Mask> Mask for Vec<T> {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let mut held_key = false;
        for item in self {
            held_key |= item.mask(secrets);
        }
        held_key
    }
}
