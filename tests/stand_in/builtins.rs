//! The commands that the tests' scripts use, and the functions of the stand-in agent.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::time::Duration;
use std::{env, thread};

use crate::Shell;

impl Shell {
    pub fn builtin(&mut self, words: &[&str], input: &[u8], output: &mut Vec<u8>) -> u8 {
        let status = |succeeded: bool| u8::from(!succeeded);
        let line = match *words {
            ["exec", ref command @ ..] => {
                let status = self.builtin(command, input, output);
                return *self.exit.insert(status);
            }
            ["exit", code] => return *self.exit.insert(code.parse().unwrap()),
            // What it prints must be seen before it ends.
            ["eval", script] => return self.run(script, &mut std::io::stdout()),
            ["sh" | ".", file] => return self.run(&fs::read_to_string(file).unwrap(), output),
            // Wine's cmd.exe cannot run npm's shim, so this starts the script that is behind it.
            [shim] if Path::new(shim).extension().is_some_and(|ending| ending == "cmd") => {
                let mut command = Command::new(env::current_exe().unwrap());
                return status(command.arg(Path::new(shim).with_extension("")).status().unwrap().success());
            }
            ["true"] => return 0,
            ["false"] => return 1,
            ["test", "-e", path] | ["[", "-e", path, "]"] => return status(Path::new(path).exists()),
            ["test", one, "=", other] | ["[", one, "=", other, "]"] => return status(one == other),
            ["cp", from, to] => return status(fs::copy(from, to).is_ok()),
            ["touch", path] => return status(File::create(path).is_ok()),
            ["sleep", seconds] => return self.sleep(seconds),
            ["grep", ref arguments @ ..] => return status(grep(arguments, input, output)),
            ["echo", ref text @ ..] => text.join(" "),
            ["dirname", path] => Path::new(path).parent().unwrap().display().to_string(),
            ["wc", "-c"] => input.len().to_string(),
            ["start"] => match self.variable("SKILLGATE_TURN") {
                "" => r#"{"event": "start"}"#.to_owned(),
                turn => format!(r#"{{"event": "start", "turn": {turn}}}"#),
            },
            ["event", name, fields] => format!(r#"{{"event": "{name}", {fields}}}"#),
            ["load"] => format!(r#"{{"event": "skill", "name": "{}"}}"#, self.variable("SKILLGATE_SKILL")),
            ["say", text, ..] => format!(r#"{{"event": "answer", "text": "{text}"}}"#),
            ["tool", name, input, result] => {
                format!(r#"{{"event": "tool", "name": "{name}", "input": "{input}", "output": "{result}"}}"#)
            }
            [assignment] if assignment.contains('=') => {
                let (name, value) = assignment.split_once('=').unwrap();
                self.variables.insert(name.to_owned(), value.to_owned());
                return 0;
            }
            _ => {
                let message = format!("the stand-in for sh has no {words:?}\n");
                std::io::stderr().write_all(message.as_bytes()).unwrap();
                return 127;
            }
        };
        writeln!(output, "{line}").unwrap();
        0
    }

    /// A test sees by the lock on this file whether the process still lives.
    fn lock_file(&self, process: u32) -> PathBuf {
        Path::new(self.variable("0")).with_file_name(format!("{process}.alive"))
    }

    fn sleep(&self, seconds: &str) -> u8 {
        let file = File::create(self.lock_file(process::id())).unwrap();
        file.lock().unwrap();
        thread::sleep(Duration::from_secs_f64(seconds.parse().unwrap()));
        0
    }

    /// Only for `sleep`. It returns once a test can see the new process.
    #[expect(clippy::zombie_processes, reason = "it is left for skillgate to end")]
    pub fn start_in_background(&self, words: &[String]) -> u8 {
        let mut command = Command::new(env::current_exe().unwrap());
        let child = command.args(["-c", &words.join(" "), self.variable("0")]).spawn().unwrap();
        while !File::open(self.lock_file(child.id())).is_ok_and(|file| file.try_lock().is_err()) {
            thread::sleep(Duration::from_millis(10));
        }
        0
    }
}

/// The pattern is plain text.
fn grep(arguments: &[&str], input: &[u8], output: &mut Vec<u8>) -> bool {
    let (options, operands): (Vec<&str>, Vec<&str>) =
        arguments.iter().partition(|word| word.starts_with('-'));
    let has = |letter| options.iter().any(|option| option.contains(letter));
    let bytes = operands.get(1).map_or(input.to_vec(), |file| fs::read(file).unwrap_or_default());
    let text = String::from_utf8_lossy(&bytes);
    let found: Vec<&str> = text.lines().filter(|line| line.contains(operands[0]) != has('v')).collect();
    if !has('q') {
        output.extend(found.iter().flat_map(|line| [line.as_bytes(), b"\n"].concat()));
    }
    !found.is_empty()
}
