//! A stand-in for `sh` on Windows, so that the tests' scripts run where there is none.
//!
//! It knows `;`, `&&`, `||`, `|`, `&`, redirections, quotes, `$NAME`, `$(…)` and the commands in `builtins`.
//! A test whose script needs more is for Unix only.

mod builtins;
mod words;

use std::collections::HashMap;
use std::io::{self, Write};
use std::process::ExitCode;
use std::{env, fs};

use words::Token;

struct Shell {
    variables: HashMap<String, String>,
    /// The status that `exit` gave.
    exit: Option<u8>,
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let mut shell = Shell { variables: env::vars().collect(), exit: None };
    let (script, own) = match &arguments[..] {
        [option, ..] if option == "-n" => return ExitCode::SUCCESS,
        [option, script, own @ ..] if option == "-c" => (script.clone(), own),
        own => (fs::read_to_string(&own[0]).unwrap(), own),
    };
    shell.variables.extend(own.iter().enumerate().map(|(number, value)| (number.to_string(), value.clone())));
    shell.variables.insert("*".to_owned(), own[1..].join(" "));
    let status = shell.run(&script, &mut io::stdout());
    shell.exit.unwrap_or(status).into()
}

impl Shell {
    fn run(&mut self, script: &str, output: &mut dyn Write) -> u8 {
        let (mut status, mut before, mut input) = (0, ";", Vec::new());
        let (mut command, mut is_skipped) = (Vec::new(), false);
        for token in words::split(script).into_iter().chain([Token::End(";")]) {
            let Token::End(after) = token else {
                command.push(token);
                continue;
            };
            if command.is_empty() {
                continue;
            }
            if before != "|" {
                is_skipped = (before == "&&" && status != 0) || (before == "||" && status == 0);
            }
            if !is_skipped && self.exit.is_none() {
                let mut printed = Vec::new();
                status = self.command(&command, after == "&", std::mem::take(&mut input), &mut printed);
                if after == "|" {
                    input = printed;
                } else {
                    output.write_all(&printed).and_then(|()| output.flush()).unwrap();
                }
            }
            command.clear();
            before = after;
        }
        status
    }

    fn command(
        &mut self,
        tokens: &[Token],
        in_background: bool,
        mut input: Vec<u8>,
        output: &mut Vec<u8>,
    ) -> u8 {
        let (mut words, mut file) = (Vec::new(), None);
        let mut tokens = tokens.iter();
        while let Some(token) = tokens.next() {
            match token {
                Token::Word(word) => words.push(self.expand(word)),
                Token::Redirect(sign) => {
                    let Some(Token::Word(path)) = tokens.next() else { panic!("{sign} has no file") };
                    let path = self.expand(path);
                    if *sign == "<" {
                        input = fs::read(path).unwrap();
                    } else {
                        let mut options = fs::File::options();
                        options.create(true).write(true).append(*sign == ">>").truncate(*sign == ">");
                        file = Some(options.open(path).unwrap());
                    }
                }
                Token::End(_) => unreachable!(),
            }
        }
        if in_background {
            return self.start_in_background(&words);
        }
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let status = self.builtin(&words, &input, output);
        if let Some(mut file) = file {
            file.write_all(&std::mem::take(output)).unwrap();
        }
        status
    }
}
