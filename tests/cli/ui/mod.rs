//! `skillgate ui`, through HTTP and through a browser.

mod accepting;
mod again;
mod browser;
mod choosers;
mod comparisons;
mod editing;
mod experiments;
mod fresh_runs;
mod guards;
mod hints;
mod judge_settings;
mod live_forms;
mod notes;
mod notices;
mod packs;
mod pages;
mod restores;
mod runs;
mod scenarios;
mod trends;
#[cfg(unix)]
mod walk;

use std::io::{BufRead, BufReader};
use std::process::Child;

use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder, Url};
use tokio::runtime::Runtime;

use crate::support::{Project, wait_until};

/// A client for servers that a test started on loopback.
struct Http {
    client: Client,
    runtime: Runtime,
}

impl Http {
    fn new() -> Http {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        crate::support::tls_provider().install_default().ok();
        Http { client: Client::builder().no_proxy().referer(false).build().unwrap(), runtime }
    }

    fn send(&self, request: RequestBuilder) -> Page {
        self.runtime.block_on(async {
            let response = request.send().await.unwrap();
            let (status, url, headers) =
                (response.status().as_u16(), response.url().clone(), response.headers().clone());
            Page { status, url, headers, text: response.text().await.unwrap() }
        })
    }
}

/// An answer, after its redirects.
pub struct Page {
    status: u16,
    url: Url,
    headers: HeaderMap,
    text: String,
}

impl Page {
    #[track_caller]
    fn is(self, status: u16) -> Page {
        assert_eq!(self.status, status, "{}\n{}", self.url, self.text);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Page {
        assert!(self.text.contains(text), "{text:?} is not in {}:\n{}", self.url, self.text);
        self
    }

    #[track_caller]
    fn never_says(&self, text: &str) -> &Page {
        assert!(!self.text.contains(text), "{text:?} is in {}:\n{}", self.url, self.text);
        self
    }

    /// Of the job, run or comparison that it shows.
    pub fn id(&self) -> &str {
        self.url.query().unwrap().split('&').find_map(|pair| pair.strip_prefix("id=")).unwrap()
    }
}

pub struct Ui {
    child: Child,
    link: Url,
    http: Http,
}

impl Ui {
    pub fn start(project: &Project) -> Ui {
        Ui::start_with(project, "")
    }

    fn start_with(project: &Project, flags: &str) -> Ui {
        let mut child = project.command(&format!("ui --port 0 {flags}")).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Ui { child, link: line.rsplit(' ').next().unwrap().parse().unwrap(), http: Http::new() }
    }

    fn token(&self) -> &str {
        self.link.path().trim_matches('/')
    }

    fn request(&self, method: Method, page: &str) -> RequestBuilder {
        self.http.client.request(method, self.link.join(page).unwrap())
    }

    pub fn get(&self, page: &str) -> Page {
        self.http.send(self.request(Method::GET, page))
    }

    /// As one of its own forms would.
    pub fn post(&self, page: &str, fields: &[(&str, &str)]) -> Page {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.http.send(
            self.request(Method::POST, page)
                .header("origin", self.link.origin().ascii_serialization())
                .body(body),
        )
    }

    /// Follows a job to the page at which it ends.
    pub fn finish(&self, mut page: Page) -> Page {
        wait_until("the job has ended", || {
            let is_live = page.text.contains(r#"id="live""#);
            if is_live {
                page = self.get(page.url.as_str());
            }
            !is_live
        });
        page
    }

    pub fn check(&self, pack: &str, mode: &str) -> Page {
        self.finish(self.post(&format!("check?pack=skills/{pack}"), &[("mode", mode)])).is(200)
    }

    /// Ctrl-C. Gives the exit code.
    fn interrupt(&mut self) -> Option<i32> {
        if let Ok(None) = self.child.try_wait() {
            crate::support::interrupt(&mut self.child);
        }
        self.child.wait().ok()?.code()
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        self.interrupt();
    }
}
