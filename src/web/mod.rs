//! The local UI: pages made on the server, from the functions that the commands call.
//!
//! Every page is one segment below the token and every link is relative, so no page holds the token.

mod accept;
mod again;
mod cases;
mod check;
mod chooser;
mod compare;
mod cost;
mod deploy;
mod fixtures;
mod form;
mod guard;
mod held;
mod history;
mod job;
mod judge_form;
mod markdown;
mod mutate;
mod mutation;
mod notes;
mod notice;
mod pack;
mod page;
mod run;
mod scenario;
mod settings;
mod skills;
mod suggest;
mod trends;

use std::io::Write;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};
use axum::{Router, middleware};
use tempfile::NamedTempFile;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::config::{self, Config, Keys};
use crate::error::{Error, ErrorKind, Result};
use crate::report::html;
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::store::Store;

const SCRIPT: &str = concat!(include_str!("templates/ui.js"), include_str!("templates/editing.js"));

/// What all requests share.
struct App {
    config: Config,
    /// The folder whose packs are shown. It may not exist yet.
    library: PathBuf,
    /// The flags and variables that `skillgate ui` was started with. They apply to every run.
    flags: Settings,
    port: u16,
    token: String,
    /// The file that `--open` gives to the browser. It contains the token, and is removed at the first visit.
    launcher: Mutex<Option<NamedTempFile>>,
    added_cases: cases::AddedCases,
    jobs: job::Jobs,
    /// The notices that no page has shown yet.
    notices: held::Held<notice::Notice>,
    /// The keys in forms that were tested or refused, until they are saved.
    typed_keys: held::Held<String>,
    stop: CancellationToken,
}

type Shared = axum::extract::State<Arc<App>>;

impl App {
    fn packs(&self) -> Result<Vec<PathBuf>> {
        if self.library.exists() { crate::pack::find_packs(&self.library) } else { Ok(Vec::new()) }
    }

    /// A request picks one of the packs that were found. Its text is never used as a path.
    fn pack(&self, path: &str) -> Result<PathBuf> {
        self.packs()?.into_iter().find(|folder| self.config.pack_path(folder) == path).ok_or_else(|| {
            Error::invalid(format!("there is no pack `{path}` here"))
                .hint("it may have been moved; the Skills page lists the packs")
        })
    }

    /// Reads from the store, and does not create a store if there is none.
    fn stored<T: Default>(&self, read: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        Store::existing(&self.config.state())?.map_or_else(|| Ok(T::default()), |store| read(&store))
    }

    /// A run may have been pruned, or belong to another project. A page links only to one that is here.
    fn has_run(&self, id: &str) -> bool {
        matches!(self.stored(|store| store.heading(id)), Ok(Some(_)))
    }

    fn secrets(&self) -> Secrets {
        Keys::secrets_of(&self.config)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Server {
    app: Arc<App>,
    listener: TcpListener,
}

impl Server {
    pub async fn bind(
        config: Config,
        library: PathBuf,
        flags: Settings,
        port: u16,
        stop: CancellationToken,
    ) -> Result<Server> {
        let unusable = |cause| {
            Error::invalid(format!("cannot listen on port {port}: {cause}"))
                .hint("choose another with --port, or pass --port 0 for any free one")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(unusable)?;
        let app = App {
            config,
            library,
            flags,
            port: listener.local_addr().map_err(unusable)?.port(),
            token: uuid::Uuid::new_v4().simple().to_string(),
            launcher: Mutex::default(),
            added_cases: cases::AddedCases::default(),
            jobs: job::Jobs::default(),
            notices: held::Held::new(),
            typed_keys: held::Held::new(),
            stop,
        };
        Ok(Server { app: Arc::new(app), listener })
    }

    pub fn link(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.app.port, self.app.token)
    }

    /// Other users can read a command line, so the browser is given an owner-only file that leads to the link.
    /// A confined browser, such as a snap, may be unable to read that file.
    pub fn open_browser(&self) -> Result<()> {
        let failed = |cause: std::io::Error| {
            Error::invalid(format!("cannot open a browser: {cause}"))
                .hint("open the link yourself, or set BROWSER")
        };
        let mut file =
            tempfile::Builder::new().prefix("skillgate-ui-").suffix(".html").tempfile().map_err(failed)?;
        write!(file, r#"<!doctype html><meta http-equiv="refresh" content="0;url={}">"#, self.link())
            .map_err(failed)?;
        let mut command = browser(file.path());
        *lock(&self.app.launcher) = Some(file);
        command.spawn().map(drop).map_err(failed)
    }

    /// Serves until it is stopped, and then waits for the current run to stop its agents and be stored.
    pub async fn serve(self) -> Result<()> {
        let app = self.app;
        let serving = axum::serve(self.listener, router(&app)).into_future();
        let served = app.stop.run_until_cancelled(serving).await;
        app.stop.cancel();
        app.jobs.ended().await;
        lock(&app.launcher).take();
        served
            .unwrap_or(Ok(()))
            .map_err(|cause| Error::new(ErrorKind::Internal, format!("the UI stopped: {cause}")))
    }
}

fn browser(page: &Path) -> Command {
    let usual = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    };
    let mut command = Command::new(config::variable("BROWSER").unwrap_or_else(|| usual.to_owned()));
    command.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // Without this, Ctrl-C would close the browser too.
    crate::process::detach(&mut command);
    command
}

/// Only POST changes anything.
fn router(app: &Arc<App>) -> Router {
    let pages = [
        ("", get(skills::list)),
        ("examples", post(skills::install_examples)),
        ("pack", get(pack::show)),
        ("mutants", get(mutation::show)),
        ("mutate", get(mutate::show).post(mutate::start)),
        ("mutate-cost", get(mutate::cost)),
        ("suggest", get(suggest::show).post(suggest::start)),
        ("suggest-cost", get(suggest::cost)),
        ("pin", post(suggest::pin)),
        ("scenario", get(scenario::show)),
        ("obstacles", get(scenario::obstacles)),
        ("again", get(again::show).post(again::start)),
        ("again-cost", get(again::cost)),
        ("plan", get(check::plan)),
        ("check", post(check::start)),
        ("case", get(cases::edit).post(cases::save)),
        ("remove-case", post(cases::remove)),
        ("fixture", post(fixtures::upload)),
        ("accept", get(accept::propose).post(accept::accept)),
        ("job", get(job::show)),
        ("cancel", post(job::cancel)),
        ("run", get(run::show)),
        ("notes", post(notes::save_all)),
        ("note", post(notes::save_one)),
        ("feedback.json", get(run::feedback)),
        ("report.html", get(run::report)),
        ("history", get(history::list)),
        ("trends", get(trends::show)),
        ("compare", get(compare::choose).post(compare::start)),
        ("compare-cost", get(compare::cost)),
        ("comparison", get(compare::show)),
        ("deploy", get(deploy::list)),
        ("install", get(deploy::preview).post(deploy::install)),
        ("rollback", get(deploy::preview_roll_back).post(deploy::roll_back)),
        ("settings", get(settings::show).post(settings::save)),
        ("readiness", get(settings::readiness)),
        ("test-judge", post(settings::test)),
    ];
    let asset = |kind: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, kind)], text));
    pages
        .into_iter()
        .fold(Router::new(), |router, (name, route)| router.route(&format!("/{{token}}/{name}"), route))
        .route("/report.css", asset("text/css", html::STYLE))
        .route("/ui.css", asset("text/css", include_str!("templates/ui.css")))
        .route("/ui.js", asset("text/javascript", SCRIPT))
        .fallback(page::not_found)
        .layer(middleware::from_fn_with_state(Arc::clone(app), guard::guard))
        .with_state(Arc::clone(app))
}
