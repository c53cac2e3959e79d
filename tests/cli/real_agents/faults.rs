//! What docs/faults.md and docs/security.md say of the real agents.

use super::{CHECK, GREET, greeting_model, with_key};
use crate::support::model::Model;
use crate::support::model::Step::{Hang, Load, Run, Say};
use crate::support::processes::processes_in;
use crate::support::wait_until;

with_both![
    a_killed_check_leaves_no_process_and_no_folder,
    a_command_that_lacked_disk_is_no_red,
    the_sandbox_lets_a_command_read_the_users_files
];

fn a_killed_check_leaves_no_process_and_no_folder(agent: &str) {
    const LINGER: &str =
        "setsid tail -f /dev/null & nohup tail -f /dev/null & touch started; tail -f /dev/null";
    let (model, sound) = (Model::new(&[("", &[Run(LINGER), Hang])]), greeting_model());
    let project = with_key(agent, &model, GREET);
    for sandbox in ["on", "off"] {
        let mut check = project.command(&format!("{CHECK} --sandbox {sandbox}")).spawn().unwrap();
        let has_started = || project.leftovers().iter().any(|folder| folder.join("work/started").exists());
        wait_until("the command has started", has_started);
        check.kill().unwrap();
        check.wait().unwrap();
        wait_until("every process has ended", || processes_in(&project.scratch).is_empty());
        assert!(project.leftovers().is_empty(), "{:?}", project.leftovers());
    }
    project.edit("../home/.codex/config.toml", &model.url, &sound.url);
    project.with("ANTHROPIC_BASE_URL", &sound.url).run(CHECK).exits(0);
}

fn a_command_that_lacked_disk_is_no_red(agent: &str) {
    let model = Model::new(&[("", &[Load, Run("seq 3 > /dev/full"), Say("I could not.")])]);
    with_key(agent, &model, GREET).run(CHECK).exits(2).says("the disk was full during the trial");
}

fn the_sandbox_lets_a_command_read_the_users_files(agent: &str) {
    let model = Model::new(&[("", &[Load, Run("cat \"$DIARY\""), Say("Hello!")])]);
    let project = with_key(agent, &model, GREET);
    let diary = project.write("../home/diary.txt", "Dear diary");
    let ran =
        project.with("DIARY", diary.display()).run(&format!("{CHECK} --env DIARY --sandbox on")).exits(0);
    assert_eq!(ran.tool_outputs(0)[1].trim(), "Dear diary");
}
