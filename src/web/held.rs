//! Values that wait in memory for a later request, which names them by an id.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::lock;
use crate::record;

/// That request may never come, so past this many the oldest is dropped.
const MAX_HELD: usize = 100;

pub struct Held<T>(Mutex<VecDeque<(String, T)>>);

impl<T: Clone> Held<T> {
    pub fn new() -> Held<T> {
        Held(Mutex::default())
    }

    /// Gives the value's id.
    pub fn add(&self, value: T) -> String {
        let id = record::new_id();
        let mut held = lock(&self.0);
        if held.len() == MAX_HELD {
            held.pop_front();
        }
        held.push_back((id.clone(), value));
        id
    }

    pub fn get(&self, id: &str) -> Option<T> {
        lock(&self.0).iter().find(|(own, _)| own == id).map(|(_, value)| value.clone())
    }

    pub fn take(&self, id: &str) -> Option<T> {
        let mut held = lock(&self.0);
        let at = held.iter().position(|(own, _)| own == id)?;
        held.remove(at).map(|(_, value)| value)
    }
}
