//! `skillgate schema`, from which schemas/ is made.

use schemars::schema_for;

use super::{GREEN, Status, console};
use crate::audit::Audit;
use crate::error::Result;
use crate::lint::Review;
use crate::record::{Comparison, Library, Mutation, Run};
use crate::report::replay::Replay;
use crate::settings::Settings;
use crate::{pack, yaml};

#[derive(Debug, clap::Args)]
pub struct Args {
    document: Document,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Document {
    /// evals/cases.yaml
    Cases,
    /// skillgate.yaml
    Settings,
    /// The result of checking a pack
    Run,
    /// The result of checking a library
    Library,
    /// The result of `compare`
    Comparison,
    /// The result of `mutate`
    Mutation,
    /// The result of `lint`
    Lint,
    /// A file in replays/
    Replay,
    /// The result of `judge audit`
    Audit,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let schema = match self.document {
            Document::Cases => pack::schema(),
            Document::Settings => yaml::schema::<Settings>(),
            Document::Run => schema_for!(Run),
            Document::Library => schema_for!(Library),
            Document::Comparison => schema_for!(Comparison),
            Document::Mutation => schema_for!(Mutation),
            Document::Lint => schema_for!(Review),
            Document::Replay => schema_for!(Replay),
            Document::Audit => schema_for!(Audit),
        };
        console::json(&schema).map(|()| GREEN)
    }
}
