//! Asks a model for new cases, adds them as drafts, and runs them with and without the skill.

mod fixtures;
mod prompt;
mod proof;
mod reply;

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::config::{Config, Keys};
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Error, Result};
use crate::pack::Case;
use crate::record::{SCHEMA, Setup};
use crate::runner::{
    ConfiguredPack, Observer, Options, Plan, Selection, Totals, Variant, Writer, WriterChoice,
    WriterForecast, WriterTask,
};
use crate::scaffold::{self, NewCase};
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::tree::Manifest;
use crate::{files, pack, text};

pub use proof::{Proof, ProofResult};
pub use reply::Kind;
use reply::Suggested;

/// Marks a case that a model wrote. It stays when the case is pinned.
pub const TAG: &str = "model-written";
pub const USUAL_COUNT: u8 = 8;
pub const MAX_COUNT: u8 = 30;

#[derive(Debug, Clone)]
pub struct Request {
    /// How many cases to ask for. With 0, only the earlier drafts are run.
    pub count: usize,
    pub prove: bool,
    pub writer: WriterChoice,
}

/// The result of `case suggest`.
#[derive(Debug, Serialize)]
pub struct Suggestions {
    pub schema: u32,
    pub skill: String,
    /// The pack's folder, relative to the project's root.
    pub pack: String,
    /// Null if no case was asked for.
    pub writer: Option<String>,
    /// Why nothing was added, or why a proof is not scored.
    pub error: Option<Error>,
    pub added: Vec<Added>,
    pub refused: Vec<Refused>,
    /// The files that were written.
    pub files: Vec<String>,
    /// The warnings that the pack did not have before.
    pub warnings: Vec<Diagnostic>,
    /// The agent and the judge that ran the drafts.
    pub setup: Option<Setup>,
    /// One for each model-written draft of the pack, earlier ones too.
    pub proofs: Vec<Proof>,
    pub notes: Vec<String>,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug, Serialize)]
pub struct Added {
    pub id: String,
    pub kind: Kind,
    pub prompt: String,
}

#[derive(Debug, Serialize)]
pub struct Refused {
    /// Its place in the reply, counted from 1.
    pub number: usize,
    pub reason: String,
}

/// A request that has been checked as far as it can be without spending.
pub struct Suggester {
    configured: ConfiguredPack,
    request: Request,
    options: Options,
    /// The writer and what it is asked. `None` if no case is asked for.
    writing: Option<(Writer, WriterTask)>,
    secrets: Secrets,
    notes: Vec<String>,
}

impl Suggester {
    pub async fn new(
        config: &Config,
        folder: &Path,
        request: Request,
        options: Options,
    ) -> Result<Suggester> {
        let configured = ConfiguredPack::read(config, &pack::folder(folder)?)?;
        if request.count > 0 {
            scaffold::check_editable(&configured.pack.root)?;
        } else if !request.prove || !configured.pack.cases.iter().any(is_suggested_draft) {
            return Err(Error::invalid("with --count 0 there is nothing to do")
                .hint(format!("use --count 0 with --prove, on a pack that has drafts with the tag `{TAG}`"))
                .ui_hint("the pack has no model-written draft to run, so ask for 1 case or more"));
        }
        let (mut writing, mut notes) = (None, Vec::new());
        if request.count > 0 {
            let writer = Writer::choose(config, &configured, &options.flags, &request.writer).await?;
            let (missed, note) = prompt::missed_mutants(config, &configured, &writer)?;
            let task = prompt::build(&configured, &writer, &missed, request.count);
            notes.extend(note);
            writing = Some((writer, task));
        }
        let secrets = Keys::load(config)?.secrets();
        let suggester = Suggester { configured, request, options, writing, secrets, notes };
        // A missing agent or judge is found now, before the writer is paid.
        if suggester.request.prove && !suggester.options.dry_run {
            suggester.plan(config, suggester.with_placeholders(), &Totals::default()).await?;
        }
        Ok(suggester)
    }

    /// The model that will be asked, if one will.
    pub fn writer(&self) -> Option<&str> {
        self.writing.as_ref().map(|(writer, _)| writer.label())
    }

    pub async fn forecast(&self, config: &Config) -> Result<WriterForecast> {
        let mut trials = None;
        if self.request.prove {
            trials = Some(
                self.plan(config, self.with_placeholders(), &Totals::default()).await?.forecast(config)?,
            );
        }
        let forecast = match &self.writing {
            Some((writer, task)) => writer.forecast(task, trials),
            None => WriterForecast::without_writer(trials),
        };
        Ok(WriterForecast { notes: self.notes.clone(), ..forecast })
    }

    /// An error is part of the result, so that what was spent and written before it is still reported.
    pub async fn run(self, config: &Config, observer: Observer, cancel: &CancellationToken) -> Suggestions {
        let mut result = Suggestions {
            schema: SCHEMA,
            skill: self.configured.pack.skill.name.clone(),
            pack: self.configured.path.clone(),
            writer: self.writer().map(str::to_owned),
            error: None,
            added: Vec::new(),
            refused: Vec::new(),
            files: Vec::new(),
            warnings: Vec::new(),
            setup: None,
            proofs: Vec::new(),
            notes: self.notes.clone(),
            totals: Totals::default(),
        };
        if let Some((writer, task)) = &self.writing {
            result.error = self.add_drafts(writer, task, &mut result, cancel).await.err();
        }
        if self.request.prove && result.error.is_none() {
            result.error = self.prove(config, &mut result, observer, cancel).await.err();
        }
        let _ = self.secrets.mask_record(&mut result.error);
        let _ = self.secrets.mask_record(&mut result.warnings);
        result
    }

    async fn add_drafts(
        &self,
        writer: &Writer,
        task: &WriterTask,
        result: &mut Suggestions,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let items = writer.ask(task, &mut result.totals, cancel).await?;
        if items.len() > self.request.count {
            let (all, count) = (items.len(), self.request.count);
            result
                .notes
                .push(format!("The writer gave {all} cases. Those after number {count} are ignored."));
        }
        let mut known = HashMap::new();
        for case in &self.configured.pack.cases {
            known
                .insert(input_of(&case.prompt, case.fixtures.manifest()?), format!("the case `{}`", case.id));
        }
        let (mut accepted, mut cases) = (Vec::new(), Vec::new());
        for (number, item) in (1..=self.request.count).zip(&items) {
            match self.accept(item, number, &mut known) {
                Ok((suggested, case)) => {
                    accepted.push(suggested);
                    cases.push(case);
                }
                Err(reason) => result.refused.push(Refused { number, reason: writer.excerpt(&reason, 300) }),
            }
        }
        if cases.is_empty() {
            return Err(writer.unusable("every suggestion was refused"));
        }
        let (ids, saved) = scaffold::add_drafts(&self.configured.pack.root, &cases)?;
        for (id, Suggested { kind, prompt, .. }) in ids.into_iter().zip(accepted) {
            result.added.push(Added { id, kind, prompt });
        }
        (result.files, result.warnings) = (saved.files, saved.warnings);
        Ok(())
    }

    /// The error says why the item is refused. `known` maps each input to the case that has it,
    /// and an accepted item is added to it.
    fn accept(
        &self,
        item: &Value,
        number: usize,
        known: &mut HashMap<(String, Manifest), String>,
    ) -> Result<(Suggested, NewCase), String> {
        let suggested = Suggested::read(item)?;
        if suggested.kind == Kind::Negative && self.configured.pack.skill.manual_only {
            return Err(
                "it is a negative case, but this skill loads only when a user calls it by name".to_owned()
            );
        }
        let given =
            suggested.files.iter().map(|file| (file.path.clone(), files::digest(file.content.as_bytes())));
        let input = input_of(&suggested.prompt, given.collect());
        if let Some(owner) = known.get(&input) {
            return Err(format!("it repeats {owner}"));
        }
        let case = suggested.to_case()?;
        scaffold::check_new_case(&self.configured.pack.root, &case).map_err(|error| {
            // The error's line number is left out, because that line was never written.
            match error.diagnostics.iter().find(|problem| problem.severity == Severity::Error) {
                Some(first) => first.message.clone(),
                None => error.message.clone(),
            }
        })?;
        known.insert(input, format!("suggestion {number}"));
        Ok((suggested, case))
    }

    async fn prove(
        &self,
        config: &Config,
        result: &mut Suggestions,
        observer: Observer,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let configured = ConfiguredPack::load(config, &self.configured.pack.root)?;
        let has_positive_case = configured.pack.cases.iter().any(|case| case.should_trigger && !case.draft);
        let plan = self.plan(config, configured, &result.totals).await?;
        let library = Box::pin(plan.run(config, observer, cancel)).await;
        result.totals.add_runs(&library.runs);
        for run in library.runs {
            result.proofs.extend(Proof::all(&run.tasks, has_positive_case));
            result.notes.extend(run.notes);
            result.setup = run.setup;
        }
        match result.proofs.iter().find_map(|proof| proof.error.clone()) {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// The model-written drafts, with the skill and without it.
    async fn plan(&self, config: &Config, mut configured: ConfiguredPack, earlier: &Totals) -> Result<Plan> {
        configured.pack.cases.retain(is_suggested_draft);
        for case in &mut configured.pack.cases {
            case.draft = false;
        }
        let label = "drafts".to_owned();
        let variant = Variant { label, configured, flags: Settings::default(), notes: Vec::new() };
        let options = Options { baseline: true, earlier: Some(*earlier), ..self.options.clone() };
        let selection = Selection::default();
        Ok(Box::pin(Plan::experiment(config, vec![variant], &selection, options)).await?.apart_from_gate())
    }

    /// The pack with an empty case for each that is to be written.
    fn with_placeholders(&self) -> ConfiguredPack {
        let mut configured = self.configured.clone();
        configured.pack.cases.extend((1..=self.request.count).map(|number| Case {
            id: format!("suggestion {number}"),
            tags: vec![TAG.to_owned()],
            draft: true,
            should_trigger: true,
            ..Case::default()
        }));
        configured
    }
}

fn is_suggested_draft(case: &Case) -> bool {
    case.draft && case.tags.iter().any(|tag| tag == TAG)
}

/// Two cases with the same input test the same thing.
fn input_of(prompt: &str, fixtures: Manifest) -> (String, Manifest) {
    (text::comparable(prompt), fixtures)
}
