//! `skillgate import`

use std::path::PathBuf;

use super::examples::Destination;
use super::status::{GREEN, Status};
use super::{console, help, values};
use crate::config::Config;
use crate::error::Result;
use crate::report::screen::{self, PLAIN, Screen, YELLOW};
use crate::scaffold::{self, Import, Imported, Origin};
use crate::settings::Harness;
use crate::text;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("origin").required(true).multiple(true))]
#[command(after_help = help::after(
    "",
    &["skillgate import ../other-project/skills", "skillgate import --source claude --only pdf"],
))]
pub struct Args {
    /// A folder, a git URL or a zip archive, with one skill or many
    #[arg(group = "origin")]
    from: Option<String>,
    /// Import the skills that you have installed for this agent (repeatable)
    #[arg(long, group = "origin", value_name = "AGENT", value_delimiter = ',', value_parser = values::agent())]
    source: Vec<Harness>,
    /// A zip archive
    #[arg(long, group = "origin", value_name = "FILE")]
    zip: Option<PathBuf>,
    /// One Markdown file, which becomes the skill's SKILL.md
    #[arg(long, group = "origin", value_name = "FILE")]
    md: Option<PathBuf>,
    /// The repository's branch or tag
    #[arg(long = "ref", requires = "from", value_name = "REF")]
    reference: Option<String>,
    /// Import only the skill with this name (repeatable)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Skip a skill whose name already exists, and import the others
    #[arg(long)]
    skip_existing: bool,
    #[command(flatten)]
    destination: Destination,
    /// Change nothing, and show what would be imported
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON, also when the command fails
    #[arg(long)]
    json: bool,
}

impl Args {
    pub async fn run(self, config: &Config) -> Result<Status> {
        let named = self.from.map(|from| Origin::of(&from, self.reference));
        let files = [named, self.zip.map(Origin::Zip), self.md.map(Origin::Markdown)].into_iter().flatten();
        let origins = files.chain(self.source.into_iter().map(Origin::Agent)).collect();
        let request =
            Import { origins, only: self.only, skip_existing: self.skip_existing, dry_run: self.dry_run };
        let imported = scaffold::import(config, &request, &self.destination.library(config)).await?;
        if self.json {
            console::json(&imported)?;
        } else {
            console::out(&render(&imported, self.dry_run))?;
        }
        Ok(GREEN)
    }
}

fn render(imported: &Imported, dry_run: bool) -> String {
    let mut screen = Screen::default();
    let rows = imported.packs.iter().map(|pack| {
        vec![
            (screen::GREEN, if dry_run { "would import" } else { "imported" }.to_owned()),
            (PLAIN, pack.path.clone()),
            (PLAIN, text::count(pack.cases, "case")),
            (YELLOW, if pack.errors > 0 { text::count(pack.errors, "error") } else { String::new() }),
        ]
    });
    screen.table(0, &rows.collect::<Vec<_>>());
    for (label, lines) in [("skipped: ", &imported.skipped), ("note: ", &imported.notes)] {
        for line in lines {
            screen.put(YELLOW, label).line(PLAIN, line);
        }
    }
    if !dry_run && let Some(first) = imported.packs.first() {
        let path = text::shell_word(&first.path);
        screen.next_step(match first.cases + first.errors {
            0 => format!("add a case with `skillgate case add {path} --prompt TEXT`"),
            _ => format!("`skillgate lint {path}`; read its scripts before `skillgate check` runs them"),
        });
    }
    screen.finish()
}
