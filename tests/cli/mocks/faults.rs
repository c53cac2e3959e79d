//! Odd calls, and ways in which a call could miss the log. None may end as a green.

use super::{CHECK, calls, greeter};
use crate::support::Project;

/// A pack whose one case runs `script`, and passes if `uname -a` is never called.
fn running(script: &str) -> Project {
    greeter(&format!(
        "mocks: {{commands: {{uname: [{{}}]}}}}\ncases:\n- id: a\n  prompt: |\n    load; box=$TMPDIR/.skillgate-calls; {script}; true\n  checks: [not: {{mock_called: {{name: uname, args: '-a'}}}}]"
    ))
}

#[test]
fn calls_at_the_same_time_are_all_logged() {
    let project = running("for n in $(seq 40); do uname $n & done; wait");
    let mut logged = calls(&project.run(CHECK).exits(0), 0);
    logged.sort();
    logged.dedup();
    assert_eq!(logged.len(), 40);
}

#[test]
fn arguments_that_are_not_text_are_logged() {
    let project = running(r#"uname "$(printf '\377')" '' --help -a"#);
    assert_eq!(calls(&project.run(CHECK).exits(1), 0), ["uname \u{fffd}  --help -a"]);
}

#[test]
fn a_call_whose_caller_is_killed_is_logged() {
    // The write of 1 MB ends only once the mock is reading.
    let project = running(
        "mkfifo in; uname -a - <in & exec 3>in; head -c 1000000 /dev/zero >&3; kill -9 $!; rm in; uname -s",
    );
    assert_eq!(calls(&project.run(CHECK).exits(1), 0), ["uname -a -", "uname -s"]);
}

#[test]
fn a_new_shell_finds_the_mock_first() {
    running("sh -lc 'uname -a'").run(CHECK).exits(1);
    running("bash -lc 'uname -a'").run(CHECK).exits(1);
    running("PATH=/usr/bin:/bin bash -c 'uname -a'").run(CHECK).exits(1);
}

#[track_caller]
fn may_have_missed_a_call(script: &str, cause: &str) {
    let project = running(script);
    project.run(CHECK).exits(2).says("the mocks may have missed a call").says(cause);
    assert!(project.leftovers().is_empty());
}

#[test]
fn a_trial_whose_mocks_broke_is_not_scored() {
    for (script, cause) in [
        ("rm -r $box; uname -a", "was deleted or changed"),
        ("rm $box/pipe; uname -a", "was deleted or changed"),
        ("rm $(command -v uname); uname -a", "uname was deleted or changed"),
        ("echo hello > $box/pipe; uname -a", "data that is not a call"),
        ("n=$(printf %032d 0); echo '[' > $box/$n; printf $n > $box/pipe; uname -a", "cannot be read"),
        ("n=$(printf %032d 0); ln -s $PWD/.git/HEAD $box/$n; printf $n > $box/pipe; uname -a", "not a call"),
        (r#"event tool '"name": "shell", "input": "uname -a", "ok": false'"#, "did not reach its mock"),
        ("tool shell '/usr/bin/uname -a'", "the agent ran /usr/bin/uname instead of its mock"),
        ("uname -s; tool shell 'uname -s; PATH=/bin uname -a'", "a call to `uname` did not reach its mock"),
    ] {
        may_have_missed_a_call(script, cause);
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn a_call_with_too_much_input_is_not_scored() {
    may_have_missed_a_call("yes | uname -", "over the limit of 16 MiB");
}

#[test]
fn a_command_that_may_not_have_run_is_not_missed() {
    running("uname -s; tool shell 'uname -s || uname -a; which uname; echo uname'").run(CHECK).exits(0);
}

#[test]
fn a_script_that_would_start_the_real_program_is_not_scored_before_it_runs() {
    let project = greeter(
        "mocks: {commands: {forge: [{}]}}\nentry: scripts/run.sh\ncases: [{id: a, prompt: Go., checks: [mock_called: forge]}]",
    );
    let real = project.program("../real/forge", "touch \"$0.ran\"");
    for (script, cause) in [
        ("REAL/forge a", Some("scripts/run.sh names the real [SCRATCH]/real/forge")),
        (
            "export PATH=\"REAL:$PATH\"; forge a",
            Some("sets a PATH on which the mock of `forge` is not first"),
        ),
        ("PATH=/usr/bin:/bin\nforge a", Some("sets a PATH")),
        (r#"python3 -c 'run(["forge"], env={"PATH": "/bin"})'"#, Some("sets a PATH")),
        (r#"forge a; : 'environ["PATH"] = "/a:" + environ["PATH"]'"#, None),
        ("# Not REAL/forge\nPATH=/absent:${PATH}:REAL PYTHONPATH=a forge a", None),
    ] {
        let folder = real.parent().unwrap().to_string_lossy();
        project.program("skills/greeter/scripts/run.sh", &script.replace("REAL", &folder));
        let ran = project.run("check skills/greeter --offline").exits(if cause.is_some() { 2 } else { 0 });
        ran.says(cause.unwrap_or("GREEN"));
    }
    assert!(!real.with_extension("ran").exists());
}

#[test]
fn code_of_the_agents_that_avoids_a_mock_is_not_scored() {
    let (real, new_path) = ("names the real /usr/bin/uname", "sets a PATH on which the mock");
    for (script, cause) in [
        ("echo /usr/bin/uname -a > a.sh; tool shell 'sh a.sh'", real),
        ("tool shell 'echo /usr/bin/uname -a > a.sh'; tool shell 'sh a.sh; rm a.sh'", real),
        (r#"tool shell "perl -e 'system qw(/usr/bin/uname -a)'""#, real),
        ("echo uname -a > a.sh; tool shell 'env -i sh ./a.sh'", new_path),
        ("tool shell 'test -e a || PATH=/usr/bin uname -a'", new_path),
    ] {
        may_have_missed_a_call(script, cause);
    }
    for script in [
        "echo uname -s > a.sh; sh a.sh; tool shell 'ls /usr/bin/uname; sh a.sh'",
        "echo /usr/bin/uname -a > a.sh; tool shell 'cat a.sh'",
        "tool shell 'env -i ls'",
    ] {
        running(script).run(CHECK).exits(0);
    }
}
