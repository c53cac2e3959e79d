//! `skillgate schema`. The files in schemas/ are generated from the same code.

use schemars::{Schema, schema_for};

use super::console;
use super::status::{GREEN, Status};
use crate::audit::Audit;
use crate::error::Result;
use crate::lint::Review;
use crate::record::{Comparison, Library, Mutation, Run};
use crate::report::replay::Replay;
use crate::{config, pack};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The kind of file or result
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
        console::json(&self.document.schema()).map(|()| GREEN)
    }
}

impl Document {
    fn schema(self) -> Schema {
        match self {
            Document::Cases => pack::schema(),
            Document::Settings => config::schema(),
            Document::Run => schema_for!(Run),
            Document::Library => schema_for!(Library),
            Document::Comparison => schema_for!(Comparison),
            Document::Mutation => schema_for!(Mutation),
            Document::Lint => schema_for!(Review),
            Document::Replay => schema_for!(Replay),
            Document::Audit => schema_for!(Audit),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn the_schemas_are_current() {
        for document in Document::value_variants() {
            let path = format!("schemas/{}.json", document.to_possible_value().unwrap().get_name());
            crate::generated::assert_file(&path, &crate::report::json(&document.schema()).unwrap());
        }
    }
}
