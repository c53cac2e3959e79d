//! Whether the scripts that cases run exist and can start.
//!
//! A verifier that cannot start exits like one that found a problem, and would be shown as a red.

use super::evals::Evals;
use crate::files;
use crate::pack::Case;
use crate::workspace::{Invocation, Shell};

pub fn review(evals: &mut Evals) {
    for case in evals.cases().filter(|case| case.obstacle.is_none()) {
        for line in case.own_lines().chain(&case.entry) {
            for invocation in Shell::invocations(line) {
                script(evals, case, line, &invocation);
            }
        }
    }
}

fn script<'a>(evals: &mut Evals<'a>, case: &'a Case, line: &str, invocation: &Invocation) {
    let Invocation { written, path, direct, .. } = invocation;
    let mut services = case.surroundings.services.values().filter(|service| service.line == line);
    let of_service = services.find_map(|service| service.files.get(path));
    let (fixture, own) = (case.fixtures.get(path), of_service.or(evals.pack.files.get(path)));
    if let Some(blob) = fixture.or(own) {
        // A script of the pack is given to the interpreter that its name suggests; a fixture is not.
        let has_interpreter = fixture.is_none() && Shell::is_script(path);
        if cfg!(unix)
            && *direct
            && !blob.executable
            && !has_interpreter
            && !may_be_created(evals, case, line, invocation)
        {
            let fix = "run `chmod +x` on it, or put its interpreter before it";
            evals.warn("script-cannot-run", case, written, format!("`{path}` is not executable"), fix);
        }
    } else if !may_be_created(evals, case, line, invocation) {
        let message = format!("the script `{path}` is not in the pack or in the case's fixtures");
        let fix = "add it, or fix the path; paths start at the pack's folder";
        if files::below(path, "evals").is_some() {
            let (source, span) = evals.find(case, written);
            source.error("missing-verifier", &span, message, fix);
        } else if files::below(path, "output").is_none() {
            evals.warn("missing-script", case, written, message, fix);
        }
    }
}

/// Whether the agent, the setup or the command itself may have made the file ready by the time it runs.
fn may_be_created(evals: &Evals, case: &Case, line: &str, invocation: &Invocation) -> bool {
    let path = invocation.path.as_str();
    let name = path.rsplit('/').next().unwrap_or(path);
    let by_agent = case.entry.as_deref() != Some(line)
        && (case.prompts().any(|prompt| prompt.contains(name))
            || case.output.as_deref() == Some(path)
            || (files::below(path, "evals").is_none() && evals.pack.skill.body.contains(name)));
    let by_setup =
        files::below(path, "evals").is_none() && case.setup.iter().any(|setup| setup.script.line != line);
    // As in `make && ./app`.
    let is_built =
        files::below(path, "evals").is_none() && !Shell::is_script(path) && invocation.follows_program;
    by_agent || by_setup || is_built || line.matches(name).count() > 1
}
