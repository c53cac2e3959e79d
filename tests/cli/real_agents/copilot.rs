//! What only Copilot CLI needs, beside the conformance suite.

use super::{KEY, installed};
use crate::support::Project;
use crate::support::model::Model;

/// A project with Copilot, which has no way to a model yet.
fn with_copilot(cases: &str) -> Project {
    // Each test would otherwise unpack it again.
    let cache = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("copilot");
    installed("copilot", cases).with("COPILOT_PKG_CACHE_HOME", cache.display())
}

pub fn with_provider(_: &str, model: &Model, cases: &str) -> Project {
    with_copilot(cases)
        .with("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", model.url))
        .with("COPILOT_PROVIDER_API_KEY", KEY)
        .with("COPILOT_MODEL", "my-model")
        .with("COPILOT_OFFLINE", "true")
}
