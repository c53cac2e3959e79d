//! The ways in which a run can be less than a full run.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Shard;
use crate::settings::Harness;
use crate::text::count;

/// How the run differs from a full run under the pack's own rules.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    /// Only these cases were asked for.
    pub cases: Vec<String>,
    /// Only the cases with one of these tags were asked for.
    pub tags: Vec<String>,
    /// This eval file took the place of the pack's own. From the project's root.
    pub eval_file: Option<String>,
    pub shard: Option<Shard>,
    /// A digest of what was split into shards, so that only matching shards merge.
    pub split_digest: Option<String>,
    /// Short digests of a shard's models and variables, which must agree with those of the other shards.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub conditions: BTreeMap<String, String>,
    /// The flags that made the run easier than the pack's own settings do.
    pub lowered: Vec<String>,
    /// It grades the evidence of this earlier run again.
    pub rescored_from: Option<String>,
    /// The evidence that it grades again came from the skill as it is in this run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub same_skill: bool,
    /// Its label, if it is an arm of a comparison.
    pub arm: Option<String>,
    /// The other skills that were staged beside this one.
    #[serde(default)]
    pub neighbours: Vec<String>,
    /// The cases whose failures do not count, since the base of `--against` has them too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forgiven: Vec<String>,
}

/// One way in which a run is less than a full run with a model and a judge.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Partial<'a> {
    EvalFile(&'a str),
    Cases(&'a [String]),
    Tags(&'a [String]),
    Shard(Shard),
    /// The pack's digest does not cover them, and one that takes a prompt can pass a negative case.
    Neighbours(&'a [String]),
    Lowered(&'a [String]),
    Forgiven(&'a [String]),
    Rescored(&'a str),
    Arm(&'a str),
    /// Only scripts ran, and no judge.
    Offline,
    /// Only scripts ran, and a judge graded them.
    ScriptsOnly,
    NoJudge,
}

impl Scope {
    /// Every way in which a run is partial. `harness` is `None` if the run stopped before an agent was
    /// chosen.
    pub fn partial(&self, harness: Option<Harness>, has_judge: bool) -> Vec<Partial<'_>> {
        fn listed(names: &[String]) -> Option<&[String]> {
            (!names.is_empty()).then_some(names)
        }
        // Every field is named, so that a new one cannot be forgotten here.
        let Scope {
            cases,
            tags,
            eval_file,
            shard,
            split_digest: _,
            conditions: _,
            lowered,
            rescored_from,
            same_skill: _,
            arm,
            neighbours,
            forgiven,
        } = self;
        let without_model = harness.and_then(|harness| match (harness == Harness::Script, has_judge) {
            (true, false) => Some(Partial::Offline),
            (true, true) => Some(Partial::ScriptsOnly),
            (false, false) => Some(Partial::NoJudge),
            (false, true) => None,
        });
        let ways = [
            eval_file.as_deref().map(Partial::EvalFile),
            listed(cases).map(Partial::Cases),
            listed(tags).map(Partial::Tags),
            shard.map(Partial::Shard),
            listed(neighbours).map(Partial::Neighbours),
            listed(lowered).map(Partial::Lowered),
            listed(forgiven).map(Partial::Forgiven),
            rescored_from.as_deref().map(Partial::Rescored),
            arm.as_deref().map(Partial::Arm),
            without_model,
        ];
        ways.into_iter().flatten().collect()
    }
}

impl Partial<'_> {
    /// Whether the failures of such a run still block a deploy. Its green never allows one.
    pub fn counts_failures_for_deploy(self) -> bool {
        // These two depend on files that the pack's digest does not cover.
        !matches!(self, Partial::EvalFile(_) | Partial::Neighbours(_))
    }

    /// For a list of runs.
    pub fn label(self) -> &'static str {
        match self {
            Partial::EvalFile(_) => "eval file",
            Partial::Cases(_) | Partial::Tags(_) => "some cases",
            Partial::Shard(_) => "shard",
            Partial::Neighbours(_) => "neighbours",
            Partial::Lowered(_) => "made easier",
            Partial::Forgiven(_) => "old failures ignored",
            Partial::Rescored(_) => "rescored",
            Partial::Arm(_) => "comparison",
            Partial::Offline | Partial::NoJudge => "no judge",
            Partial::ScriptsOnly => "no model",
        }
    }

    /// For the verdict line.
    pub fn in_verdict(self) -> String {
        match self {
            Partial::EvalFile(file) => format!("the cases of {file}"),
            Partial::Cases(ids) => format!("only case {}", ids.join(", ")),
            Partial::Tags(tags) => format!("only tag {}", tags.join(", ")),
            Partial::Shard(shard) => format!("shard {shard}"),
            Partial::Neighbours(skills) => format!("beside {}", count(skills.len(), "other skill")),
            Partial::Lowered(flags) => format!("made easier by {}", flags.join(", ")),
            Partial::Forgiven(_) => "old failures ignored".to_owned(),
            Partial::Rescored(earlier) => format!("run {earlier} graded again"),
            Partial::Arm(label) => format!("the arm {label} of a comparison"),
            Partial::Offline => "offline: scripts only, no model read SKILL.md".to_owned(),
            Partial::ScriptsOnly => "scripts only, no model acted on SKILL.md".to_owned(),
            Partial::NoJudge => "no judge: code checks only".to_owned(),
        }
    }

    /// Ends a sentence that starts with "the run".
    pub fn in_sentence(self) -> String {
        match self {
            Partial::EvalFile(_) => "ran an eval file in place of the pack's own".to_owned(),
            Partial::Cases(_) | Partial::Tags(_) => "covered only some of the cases".to_owned(),
            Partial::Shard(_) => "was one shard".to_owned(),
            Partial::Neighbours(_) => "ran beside other skills".to_owned(),
            Partial::Lowered(flags) => format!("was made easier by {}", flags.join(" and ")),
            Partial::Forgiven(ids) => format!("ignored {} under --against", count(ids.len(), "failing case")),
            Partial::Rescored(_) => "only graded older evidence again".to_owned(),
            Partial::Arm(_) => "was an arm of a comparison".to_owned(),
            Partial::Offline | Partial::ScriptsOnly => "ran the scripts only, with no model".to_owned(),
            Partial::NoJudge => "had no judge".to_owned(),
        }
    }
}
