//! An earlier conversation that a case continues, in the format in which Claude Code saves a session.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::text;
use crate::tree::Blob;

const MAX_SIZE: u64 = 16 << 20;

#[derive(Debug, Clone)]
pub struct History {
    pub blob: Arc<Blob>,
    /// Each with its `role` and its `text`, in which a tool's call or result is JSON.
    pub messages: Arc<[Value]>,
}

impl History {
    /// The error says why Claude Code would not give its model this conversation.
    pub fn new(blob: Arc<Blob>) -> Result<History, String> {
        if blob.size > MAX_SIZE {
            return Err("it is over the limit of 16 MiB".to_owned());
        }
        let bytes = blob.read().map_err(|error| error.message)?;
        let text = str::from_utf8(&bytes).map_err(|_| "it is not UTF-8 text")?.trim_start_matches('\u{feff}');
        let mut records: Vec<Value> = Vec::new();
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            records.push(serde_json::from_str(line).map_err(|_| format!("its line {number} is not JSON"))?);
        }
        let written = records.iter().filter(|record| is_message(record)).count();
        let messages: Vec<Value> =
            chain(&records).into_iter().rev().filter(|one| is_message(one)).map(shown).collect();
        match (written, messages.len()) {
            (0, _) => Err("it has no user or assistant message".to_owned()),
            (2.., 1) => Err("its messages are not linked by `uuid` and `parentUuid`".to_owned()),
            _ => Ok(History { blob, messages: messages.into() }),
        }
    }

    /// Whether the skill of this name was invoked or read in it.
    pub fn shows_skill(&self, name: &str) -> bool {
        let name = regex::escape(name);
        let signs = format!(r#"("skill":"|<command-name>/)([\w-]+:)?{name}["<]|skills/{name}([^\w-]|$)"#);
        let Ok(signs) = regex::Regex::new(&signs) else { return true };
        self.messages.iter().any(|message| signs.is_match(message["text"].as_str().unwrap_or_default()))
    }

    /// Its messages, each cut to this many bytes. They are masked first, because half of a key cannot be found.
    pub fn shortened(&self, limit: usize, mask: impl Fn(&str) -> String) -> Value {
        let cut = |message: &Value| {
            let whole = mask(message["text"].as_str().unwrap_or_default());
            json!({"role": message["role"], "text": text::shorten(&whole, limit)})
        };
        self.messages.iter().map(cut).collect()
    }
}

fn is_message(record: &Value) -> bool {
    (record["type"] == "user" || record["type"] == "assistant") && record["isSidechain"] != true
}

/// The records from the last message back to the first, as Claude Code follows them.
fn chain(records: &[Value]) -> Vec<&Value> {
    let mut by_id: HashMap<&str, &Value> =
        records.iter().filter_map(|record| Some((record["uuid"].as_str()?, record))).collect();
    let last = records.iter().rfind(|record| is_message(record));
    by_id.remove(last.and_then(|last| last["uuid"].as_str()).unwrap_or_default());
    // Each record is removed when it is used, so a cycle of links cannot loop forever.
    std::iter::successors(last, |record| by_id.remove(record["parentUuid"].as_str()?)).collect()
}

fn shown(record: &Value) -> Value {
    let content = &record["message"]["content"];
    let block = |block: &Value| match block["type"].as_str() {
        Some("text") => block["text"].as_str().map(str::to_owned),
        Some("tool_use") => Some(json!({"tool": block["name"], "input": block["input"]}).to_string()),
        Some("tool_result") => Some(json!({"result": block["content"]}).to_string()),
        _ => None,
    };
    let blocks = content.as_array().into_iter().flatten().filter_map(block);
    let parts: Vec<String> = content.as_str().map(str::to_owned).into_iter().chain(blocks).collect();
    json!({"role": record["type"], "text": parts.join("\n")})
}

impl Serialize for History {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.blob.digest().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}
