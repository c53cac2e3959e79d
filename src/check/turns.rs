//! The checks of a conversation's turns. Each turn is checked as if the trial had ended with it.
//!
//! Turns are graded after the conversation, so the evidence does not depend on the checks. The cost is a
//! snapshot for each turn, and that a failed turn does not stop the conversation.

use super::{Checker, Verifications};
use crate::record::{Ending, Evidence, Finding, Outcome};
use crate::secrets::Masked;
use crate::snapshot::Moment;
use crate::workspace::TrialFiles;

impl Checker<'_> {
    /// A conversation that did not finish has no findings for its turns, because its ending decides the trial.
    pub(super) async fn findings_of_turns(
        &self,
        real: &Evidence,
        masked: &Masked<Evidence>,
        files: &TrialFiles,
        verifications: &Verifications,
    ) -> Masked<Vec<Finding>> {
        let mut findings = Vec::new();
        if real.ending == Ending::Finished {
            for (number, case) in self.case.graded_turns() {
                let checker = Checker { case: &case, ..*self };
                let of_turn = checker.findings_of_turn(number, real, masked, files, verifications).await;
                findings.extend(of_turn.into_iter().map(|finding| finding.in_turn(number)));
            }
        }
        self.secrets.masked(findings)
    }

    /// Here `self.case` holds only the checks of this turn. The evidence and the files are of the whole trial.
    async fn findings_of_turn(
        &self,
        number: u32,
        real: &Evidence,
        masked: &Masked<Evidence>,
        files: &TrialFiles,
        verifications: &Verifications,
    ) -> Vec<Finding> {
        let is_last = real.ends_with_turn(number);
        let (Some(real), Some(masked)) = (real.clone().at_turn(number), masked.at_turn(number)) else {
            return vec![Finding::by_code(
                "turn",
                Outcome::NotScored,
                "this turn is missing from the evidence",
            )];
        };
        if self.case.checks.is_empty() {
            return Vec::new();
        }
        let files = files.at_turn(number, is_last, &real).await;
        self.findings_at(Moment::End, &real, &masked, &files, verifications).await.into_inner()
    }
}

/// Puts the findings in the order of what they are about: the trigger, the turns, and then the end.
pub fn in_order(mut of_end: Vec<Finding>, of_turns: Vec<Finding>) -> Vec<Finding> {
    let after_trigger = of_end.iter().take_while(|finding| finding.check == "trigger").count();
    of_end.splice(after_trigger..after_trigger, of_turns);
    of_end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_turns_come_after_the_trigger_and_before_the_end() {
        let findings = |names: &str| -> Vec<Finding> {
            names.split_whitespace().map(|name| Finding::by_code(name, Outcome::Passed, "")).collect()
        };
        for (of_end, of_turns, expected) in [
            ("trigger output", "first second", "trigger first second output"),
            ("output", "first", "first output"),
            ("trigger", "", "trigger"),
        ] {
            let ordered = in_order(findings(of_end), findings(of_turns));
            let names: Vec<String> = ordered.into_iter().map(|finding| finding.check).collect();
            assert_eq!(names.join(" "), expected);
        }
    }
}
