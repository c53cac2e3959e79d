//! `skillgate case`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use encoding_rs::Encoding;
use serde_json::json;

use super::authoring::{self, Target};
use super::status::{GREEN, NOT_SCORED, Status};
use super::{console, help, suggest, values};
use crate::config::{self, Config};
use crate::error::{Error, Result};
use crate::pack::Match;
use crate::report::screen::{self, BOLD, DIM, PLAIN, Screen};
use crate::scaffold::{self, CaseFields, CaseImport, CaseRow, OnConflict, OutputChoice};
use crate::text;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List a pack's cases, in any format
    List(Target),
    /// Add a case
    #[command(after_help = help::after(
        "--expected is another name for --contains. To write the key `expected`, use --outcome.",
        &[
            "skillgate case add pdf --prompt 'Make a PDF of a.md' --input a.md --output output/a.pdf",
            "skillgate case add pdf --prompt 'Sum a.csv' --contains 42 --outcome 'It explains the sum'",
            "skillgate case add pdf --prompt 'Name a grey cat' --no-trigger",
        ],
    ))]
    #[command(mut_arg("prompt", |prompt| prompt.required(true)))]
    Add {
        #[command(flatten)]
        target: Target,
        /// The case's id [default: the first words of the prompt]
        #[arg(long)]
        id: Option<String>,
        /// Replace the case that has this id
        #[arg(long, requires = "id")]
        force: bool,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change fields of a case
    #[command(after_help = "An empty value removes a field. A new list replaces the whole old list.")]
    Edit {
        #[command(flatten)]
        target: Target,
        /// The case to change
        #[arg(long, alias = "case")]
        id: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Remove a case, but keep its fixtures and its golden file
    Remove {
        #[command(flatten)]
        target: Target,
        /// The case to remove
        #[arg(long, alias = "case")]
        id: String,
    },
    /// Add cases from CSV, TSV, JSON Lines, JSON or YAML
    Import(Import),
    /// Show the diff, then save a case's output as its golden file
    Accept(Accept),
    /// Ask a model for new cases, and add them as drafts
    Suggest(Box<suggest::Suggest>),
    /// Turn drafts into cases that run
    Pin(suggest::Pin),
}

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "The case")]
pub struct Fields {
    /// What the user says to the agent
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Exact text that the output must contain; this and --expected write the key `contains` (repeatable)
    #[arg(long, visible_alias = "expected", value_name = "TEXT", allow_hyphen_values = true)]
    contains: Option<Vec<String>>,
    /// Exact text that the output must not contain (repeatable)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    not_contains: Option<Vec<String>>,
    /// A description of a good result, for the judge; this writes the key `expected`
    #[arg(long, value_name = "TEXT")]
    outcome: Option<String>,
    /// An assertion: a statement that the judge must find true (repeatable)
    #[arg(long = "assert", value_name = "TEXT")]
    assertions: Option<Vec<String>>,
    /// A file or folder for the agent, which is copied into the pack; `PATH -> DEST` sets its place (repeatable)
    #[arg(long = "input", visible_alias = "fixture", value_name = "PATH")]
    inputs: Option<Vec<String>>,
    /// The file that the agent must write, such as output/report.md
    #[arg(long, value_name = "PATH")]
    output: Option<String>,
    /// Do not fail if the agent does not write the --output file; --contains is then only a hint for the judge
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    output_optional: Option<bool>,
    /// A file with the correct output; it is copied into evals/goldens/
    #[arg(long, value_name = "FILE")]
    golden: Option<String>,
    /// How a code check compares the output with the golden file
    #[arg(long = "match", value_name = "HOW", value_parser = ["exact", "lines", "json", "none"])]
    compare: Option<String>,
    /// The minimum number of pages of the output PDF
    #[arg(long, value_name = "N")]
    min_pages: Option<u64>,
    /// The skill must not load on this prompt
    #[arg(long, conflicts_with = "trigger")]
    no_trigger: bool,
    /// The skill must load; this undoes --no-trigger
    #[arg(long)]
    trigger: bool,
    /// A tag, for `check --tag` (repeatable)
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// A pinned case runs, and a draft does not
    #[arg(long, value_parser = ["pinned", "draft"])]
    status: Option<String>,
    /// The command that `check --offline` runs
    #[arg(long, value_name = "COMMAND")]
    entry: Option<String>,
    /// A note for people who read the case
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

impl From<Fields> for CaseFields {
    fn from(flags: Fields) -> CaseFields {
        CaseFields {
            prompt: flags.prompt,
            description: flags.description,
            draft: flags.status.map(|status| status == "draft"),
            should_trigger: (flags.trigger || flags.no_trigger).then_some(flags.trigger),
            tags: flags.tags,
            entry: flags.entry,
            inputs: flags.inputs,
            output: flags.output,
            output_optional: flags.output_optional,
            golden: flags.golden,
            compare: flags.compare.map(|name| serde_json::from_value::<Match>(name.into()).ok()),
            contains: flags.contains,
            not_contains: flags.not_contains,
            min_pages: flags.min_pages,
            expected: flags.outcome,
            assertions: flags.assertions,
            copy_from: Some(".".into()),
        }
    }
}

impl Command {
    pub async fn run(self, config: &Config) -> Result<Status> {
        match self {
            Command::List(target) => list(&scaffold::list_cases(&target.folder(config)?)?, target.json),
            Command::Add { target, id, force, fields } => {
                let saved =
                    scaffold::add_case(&target.folder(config)?, id.as_deref(), &fields.into(), force)?;
                target.report("added the case", &saved)
            }
            Command::Edit { fields, .. } if fields == Fields::default() => {
                Err(Error::invalid("no field was given, so there is nothing to change")
                    .hint("add a flag such as --prompt TEXT; `skillgate case edit --help` lists them"))
            }
            Command::Edit { target, id, fields } => target.report(
                "changed the case",
                &scaffold::edit_case(&target.folder(config)?, &id, &fields.into())?,
            ),
            Command::Remove { target, id } => {
                target.report("removed the case", &scaffold::remove_case(&target.folder(config)?, &id)?)
            }
            Command::Import(import) => import.run(config),
            Command::Accept(accept) => accept.run(config),
            Command::Suggest(args) => Box::pin(args.run(config)).await,
            Command::Pin(args) => args.run(config),
        }
    }
}

fn list(cases: &[CaseRow], json: bool) -> Result<Status> {
    let mut screen = Screen::default();
    if json {
        return console::json(&cases).map(|()| GREEN);
    } else if cases.is_empty() {
        screen
            .line(PLAIN, "This pack has no case yet.")
            .next_step("use `skillgate case add`, `skillgate case suggest` or `skillgate case import`");
    }
    let row = |case: &CaseRow| {
        let fields = &case.fields;
        let assertions = fields.assertions.as_ref().map_or(0, Vec::len);
        let mut labels = Vec::new();
        if fields.draft == Some(true) {
            labels.push("draft".to_owned());
        }
        if fields.should_trigger == Some(false) {
            labels.push("must not load".to_owned());
        }
        if case.checks > 0 {
            labels.push(text::count(case.checks, "code check"));
        }
        if assertions > 0 {
            labels.push(text::count(assertions, "assertion"));
        }
        if !case.editable {
            labels.push(format!("read-only, in {}", case.file));
        }
        let prompt = text::one_line(fields.prompt.as_deref().unwrap_or_default(), 56);
        vec![(BOLD, case.id.clone()), (PLAIN, prompt), (DIM, labels.join(", "))]
    };
    console::out(&screen.table(0, &cases.iter().map(row).collect::<Vec<_>>()).finish()).map(|()| GREEN)
}

#[derive(Debug, clap::Args)]
#[command(allow_missing_positional = true)]
pub struct Import {
    #[command(flatten)]
    target: Target,
    /// A table with a `prompt` column, or objects with that key
    file: PathBuf,
    /// What to do with a case that is already in the pack
    #[arg(long, value_name = "HOW", value_enum, default_value_t)]
    on_conflict: OnConflict,
    /// The file's encoding, such as windows-1252 [default: from its byte order mark, else UTF-8]
    #[arg(long, value_name = "NAME", value_parser = values::encoding)]
    encoding: Option<&'static Encoding>,
    /// Change nothing, and show what would be added
    #[arg(long)]
    dry_run: bool,
}

impl Import {
    fn run(self, config: &Config) -> Result<Status> {
        let Import { on_conflict, encoding, dry_run, .. } = self;
        let options = CaseImport { on_conflict, encoding, dry_run };
        let imported = scaffold::import_cases(&self.target.folder(config)?, &self.file, options)?;
        if self.target.json {
            return console::json(&imported).map(|()| GREEN);
        }
        authoring::warn(&imported.saved);
        let mut screen = Screen::default();
        let lists = [
            ("added", "would add", &imported.added),
            ("replaced", "would replace", &imported.replaced),
            ("skipped", "would skip", &imported.skipped),
        ];
        for (did, would, ids) in lists.into_iter().filter(|(.., ids)| !ids.is_empty()) {
            let head = format!("{} {}: ", if dry_run { would } else { did }, text::count(ids.len(), "case"));
            screen.put(screen::GREEN, head).line(PLAIN, text::one_line(&ids.join(", "), 300));
        }
        for column in &imported.ignored_columns {
            screen.note(format!("the column `{column}` is unknown, so it was ignored"));
        }
        if !dry_run {
            authoring::written(&mut screen, &imported.saved);
        }
        console::out(&screen.finish()).map(|()| GREEN)
    }
}

#[derive(Debug, clap::Args)]
pub struct Accept {
    #[command(flatten)]
    target: Target,
    /// The case whose output to accept
    #[arg(long, alias = "id", value_name = "ID")]
    case: String,
    /// Take the output from this run [default: the newest in which the case ran]
    #[arg(long)]
    run: Option<String>,
    /// Take the output from this trial [default: the first with the same result as the case]
    #[arg(long, value_name = "N")]
    trial: Option<u32>,
    /// Do not ask for confirmation; this is required in CI and without a terminal
    #[arg(long, short)]
    yes: bool,
}

impl Accept {
    fn run(self, config: &Config) -> Result<Status> {
        let folder = self.target.folder(config)?;
        let pick = OutputChoice { case: self.case, run: self.run, trial: self.trial };
        let proposal = scaffold::propose_golden(config, &folder, &pick)?;
        let accept = || scaffold::accept_golden(config, &folder, &pick, &proposal.token);
        if self.target.json {
            let saved = self.yes.then(accept).transpose()?;
            console::json(&json!({"proposal": proposal, "accepted": self.yes, "saved": saved}))?;
            return Ok(if self.yes || proposal.diff.is_none() { GREEN } else { NOT_SCORED });
        }
        let mut screen = Screen::default();
        let from = format!("trial {} of run {}", proposal.trial, proposal.run_id);
        let Some(diff) = &proposal.diff else {
            screen.line(PLAIN, format!("{} is already the output of {from}", proposal.golden));
            return console::out(&screen.finish()).map(|()| GREEN);
        };
        screen.put(BOLD, &proposal.case).line(DIM, format!("  {from}")).quote(2, diff);
        for note in &proposal.notes {
            screen.note(note);
        }
        console::out(&console::secrets().mask(&screen.finish()))?;
        if !self.yes {
            confirm(&proposal.golden)?;
        }
        self.target.report("accepted the output of", &accept()?)
    }
}

fn confirm(golden: &str) -> Result<()> {
    let unchanged = Error::invalid(format!("{golden} is unchanged"));
    let in_ci = config::variable("CI").is_some_and(|value| !["false", "0"].contains(&&*value));
    if in_ci || !io::stdin().is_terminal() {
        return Err(unchanged.hint(
            "skillgate cannot ask for confirmation here; if the diff is right, run this again with --yes",
        ));
    }
    console::err("Save this as the golden file? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).map_err(Error::reading("stdin".as_ref()))?;
    if ["y", "yes"].contains(&&*answer.trim().to_lowercase()) { Ok(()) } else { Err(unchanged) }
}
