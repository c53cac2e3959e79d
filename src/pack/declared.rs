//! The programs that a skill's own front matter says it needs.

use serde_json::Value;

use super::Skill;

impl Skill {
    /// Groups of programs. One program from each group must be installed.
    ///
    /// Skills write `requires` in `metadata`, or in a vendor's block there, such as `metadata.openclaw`.
    pub fn declared_programs(&self) -> Vec<Vec<String>> {
        let Some((front, _)) = self.front_matter() else { return Vec::new() };
        let front = front.json();
        let metadata = unpacked(&front["metadata"]);
        let vendors: Vec<Value> =
            metadata.as_object().into_iter().flatten().map(|(_, block)| unpacked(block)).collect();
        let mut groups = Vec::new();
        for block in [&front, &metadata].into_iter().chain(&vendors) {
            let requires = unpacked(&block["requires"]);
            groups.extend(names(&requires["bins"]).into_iter().map(|name| vec![name]));
            groups.push(names(&requires["anyBins"]));
        }
        groups.retain(|group| !group.is_empty());
        groups.sort();
        groups.dedup();
        groups
    }
}

/// The specification allows only text in `metadata`, so some skills write JSON inside a text.
fn unpacked(value: &Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}

fn names(list: &Value) -> Vec<String> {
    let items = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
    let words = items.iter().filter_map(Value::as_str).flat_map(|text| text.split(','));
    words.map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
