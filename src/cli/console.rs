//! Results go to stdout, and everything else to stderr.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use super::status::{GREEN, NOT_SCORED, RED, Status};
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::record::{Library, Run, SCHEMA};
use crate::report::screen::{PLAIN, Screen, YELLOW};
use crate::report::{self, Format, faults, terminal};
use crate::secrets::Secrets;

/// Prints styled text. The colours are removed unless stdout is a terminal that shows them.
pub fn out(text: &str) -> Result<()> {
    written(anstream::stdout().write_all(text.as_bytes()))
}

pub fn raw(text: &str) -> Result<()> {
    written(io::stdout().write_all(text.as_bytes()))
}

/// Prints a rendered report. Only the terminal format has colours.
pub fn formatted(text: &str, format: Format) -> Result<()> {
    if format == Format::Terminal { out(text) } else { raw(text) }
}

pub fn json(document: &impl Serialize) -> Result<()> {
    written(report::write_json(io::stdout().lock(), document))
}

/// A reader such as `head` may close the pipe early. That is not an error, and does not change the exit code.
fn written(result: io::Result<()>) -> Result<()> {
    match result.and_then(|()| io::stdout().flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::writing("stdout".as_ref())(cause))
        }
        _ => Ok(()),
    }
}

pub fn err(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn warn(text: &str) {
    err(&Screen::default().put(YELLOW.bold(), "warning: ").line(PLAIN, text).finish());
}

/// The exit code after a result was printed or saved. A red stays red even if that failed.
pub fn status_after(written: Result<()>, status: Status) -> Result<Status> {
    match written {
        Err(error) if status == RED => {
            err(&faults::error(&error));
            Ok(RED)
        }
        written => written.map(|()| status),
    }
}

/// Prints a stored result, with its errors and warnings.
pub fn stored_results(library: &Library, format: Format) -> Result<()> {
    if format == Format::Terminal {
        err(&faults::of_library(library));
    }
    results(library, format)
}

/// Prints a result whose errors and warnings were already printed to stderr.
pub fn results(library: &Library, format: Format) -> Result<()> {
    match format {
        Format::Terminal => out(&terminal::render(library)),
        Format::Json => library.pack().map_or_else(|| json(library), json),
        _ => raw(&report::render(library, format)?),
    }
}

/// The keys to mask in anything that is printed.
pub fn secrets() -> Secrets {
    Config::find().map(|config| Keys::secrets_of(&config)).unwrap_or_default()
}

/// Reports why a command could not do its job.
pub fn fail(mut error: Error) -> Status {
    let _ = secrets().mask_record(&mut error);
    err(&faults::error(&error));
    error_document(error);
    NOT_SCORED
}

/// Prints the help, the version, or what is wrong with the arguments.
pub fn usage(usage: &clap::Error) -> Status {
    let text = usage.render().ansi().to_string();
    if !usage.use_stderr() {
        return out(&text).map_or_else(fail, |()| GREEN);
    }
    let secrets = secrets();
    let plain = usage.to_string();
    // A colour code joins the word after it, which would stop a key there from being masked.
    let masked = secrets.mask(&plain);
    err(if masked == plain { &text } else { &masked });
    let message = plain.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    error_document(
        Error::invalid(crate::text::one_line(&secrets.mask(message), 400))
            .hint("add --help to the command to see its flags"),
    );
    NOT_SCORED
}

/// The arguments as the user typed them, without the program's name.
pub fn typed_arguments() -> Vec<String> {
    std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect()
}

/// `--json` gives one document whatever happens, even when the arguments cannot be parsed.
fn error_document(error: Error) {
    let arguments = typed_arguments();
    let by_format = arguments.windows(2).any(|pair| pair == ["--format", "json"]);
    if by_format || arguments.iter().any(|word| word == "--json" || word == "--format=json") {
        let _ = match arguments[0].as_str() {
            "check" | "run" | "report" | "rescore" => json(&Run::refused("", "", error)),
            _ => json(&json!({"schema": SCHEMA, "error": error})),
        };
    }
}

/// `--json` and `--format`.
#[derive(Debug, clap::Args)]
pub struct Printing {
    /// Print the result as JSON, also when the command fails
    #[arg(long, conflicts_with = "format", help_heading = "Output")]
    json: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    format: Format,
}

impl Printing {
    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}
