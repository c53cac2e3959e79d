//! The flags that narrow a run to some cases or some packs.

use std::path::PathBuf;

use crate::record::Shard;
use crate::runner::Selection;

#[derive(Debug, clap::Args)]
pub struct Cases {
    /// Only this case (repeatable)
    #[arg(long = "case", value_name = "ID", help_heading = "Selection")]
    cases: Vec<String>,
    /// Only the cases with this tag (repeatable)
    #[arg(long = "tag", value_name = "TAG", help_heading = "Selection")]
    tags: Vec<String>,
}

impl Cases {
    pub fn selection(&self) -> Selection {
        Selection { cases: self.cases.clone(), tags: self.tags.clone(), ..Selection::default() }
    }
}

#[derive(Debug, clap::Args)]
pub struct Packs {
    #[command(flatten)]
    cases: Cases,
    /// Run the cases of this eval file instead of the pack's own
    #[arg(long = "cases", value_name = "FILE", conflicts_with_all = ["changed", "changed_since", "against"], help_heading = "Selection")]
    eval_file: Option<PathBuf>,
    /// Only the packs that changed on this branch, compared with the main branch
    #[arg(long, help_heading = "Selection")]
    changed: bool,
    /// Only the packs that changed since the merge base with REF
    #[arg(long, value_name = "REF", conflicts_with = "changed", help_heading = "Selection")]
    changed_since: Option<String>,
    /// Fail only on what your change broke, compared with REF (such as main)
    #[arg(long, value_name = "REF", help_heading = "Selection")]
    #[arg(conflicts_with_all = ["changed", "changed_since", "early_stop", "fail_fast"])]
    against: Option<String>,
    /// Split the cases into N parts and run part K; `skillgate report` merges the results
    #[arg(long, value_name = "K/N", help_heading = "Selection")]
    shard: Option<Shard>,
}

impl Packs {
    pub fn selection(&self) -> Selection {
        Selection {
            eval_file: self.eval_file.clone(),
            changed: self.changed,
            changed_since: self.changed_since.clone(),
            against: self.against.clone(),
            shard: self.shard,
            ..self.cases.selection()
        }
    }
}
