//! Values that wait in memory for a later request, which names them by an id.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::lock;
use crate::record;

/// The later request may never come, so the oldest value is dropped when there are this many.
const MAX_HELD: usize = 100;

pub struct Held<T>(Mutex<VecDeque<(String, T)>>);

impl<T: Clone> Held<T> {
    pub fn new() -> Held<T> {
        Held(Mutex::default())
    }

    /// Returns the value's id.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_taken_once_and_the_oldest_is_dropped() {
        let held = Held::new();
        let ids: Vec<String> = (0..=MAX_HELD).map(|number| held.add(number)).collect();
        assert_eq!(held.get(&ids[0]), None);
        assert_eq!(held.get(&ids[1]), Some(1));
        assert_eq!(held.take(&ids[1]), Some(1));
        assert_eq!(held.take(&ids[1]), None);
    }
}
