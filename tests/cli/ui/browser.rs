//! Headless Chromium, over WebDriver.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Http;
use crate::support::{Project, wait_until};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --hide-scrollbars";

/// Each with its colour scheme and width.
const VIEWS: [(&str, &str, u32); 3] =
    [("narrow", "light", 390), ("dark", "dark", 1200), ("light", "light", 1200)];

pub struct Browser {
    driver: Child,
    /// The session's address.
    session: String,
    http: Http,
}

impl Browser {
    pub fn start(project: &Project) -> Browser {
        let program = |name| which::which(name).unwrap_or_else(|_| panic!("{name} is not on PATH"));
        let mut driver =
            project.other(program("chromedriver")).arg("--port=0").stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")))
            .unwrap();
        let mut browser =
            Browser { driver, session: format!("http://127.0.0.1:{port}/session"), http: Http::new() };
        let profile = format!("--user-data-dir={}", project.scratch.join("profile").display());
        #[cfg_attr(windows, expect(unused_mut))]
        let mut flags: Vec<&str> = FLAGS.split_whitespace().chain([&*profile]).collect();
        // Chromium does not start as root with its sandbox.
        #[cfg(unix)]
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({
            "goog:chromeOptions": {"binary": program("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        });
        let started = browser.ask("", &json!({"capabilities": {"alwaysMatch": wanted}})).unwrap();
        browser.session = format!("{}/{}", browser.session, started["sessionId"].as_str().unwrap());
        browser
    }

    fn ask(&self, path: &str, body: &Value) -> Result<Value, String> {
        let page = self.http.send(self.http.client.post(format!("{}{path}", self.session)).json(body));
        if page.status == 200 {
            Ok(serde_json::from_str::<Value>(&page.text).unwrap()["value"].take())
        } else {
            Err(page.text)
        }
    }

    pub fn open(&self, address: &str) {
        self.ask("/url", &json!({"url": address})).unwrap();
    }

    /// Tries until the element is there and takes the action, since the page may still be loading.
    #[track_caller]
    fn act(&self, xpath: &str, action: &str, body: &Value) {
        wait_until(&format!("{xpath} takes a {action}"), || {
            let found = self.ask("/element", &json!({"using": "xpath", "value": xpath})).unwrap_or_default();
            let id = found.as_object().and_then(|element| element.values().next()?.as_str());
            id.is_some_and(|id| self.ask(&format!("/element/{id}/{action}"), body).is_ok())
        });
    }

    /// Clicks the first link or button with these words, as its text or as its label.
    #[track_caller]
    pub fn click(&self, words: &str) {
        let xpath = format!(
            "(//a | //button | //summary)[normalize-space() = '{words}' or @aria-label = '{words}' or @title = '{words}']"
        );
        self.act(&xpath, "click", &json!({}));
    }

    #[track_caller]
    pub fn fill(&self, name: &str, text: &str) {
        self.act(&format!("//*[@name = '{name}']"), "value", &json!({"text": text}));
    }

    /// For a field that is not sent with its form.
    #[track_caller]
    pub fn fill_by_id(&self, id: &str, text: &str) {
        self.act(&format!("//*[@id = '{id}']"), "value", &json!({"text": text}));
    }

    pub fn back(&self) {
        self.ask("/back", &json!({})).unwrap();
    }

    pub fn clear_console(&self) {
        self.ask("/se/log", &json!({"type": "browser"})).unwrap();
    }

    #[track_caller]
    pub fn search(&self, text: &str) {
        self.act("//*[@id = 'search']", "value", &json!({"text": text}));
    }

    fn evaluate(&self, expression: &str) -> Value {
        self.ask("/execute/sync", &json!({"script": format!("return {expression}"), "args": []}))
            .unwrap_or_default()
    }

    /// Waits until the words are visible.
    #[track_caller]
    pub fn sees(&self, words: &str) {
        wait_until(&format!("the page shows {words:?}"), || {
            self.evaluate("document.body.innerText").as_str().is_some_and(|text| text.contains(words))
        });
    }

    fn devtools(&self, command: &str, parameters: &Value) -> Value {
        self.ask("/goog/cdp/execute", &json!({"cmd": command, "params": parameters})).unwrap()
    }

    /// Holds the page to fitting each view with no error in the console, where a breach of its policy would
    /// show. With SKILLGATE_TEST_SCREENSHOTS, saves a picture of each view in that folder.
    #[track_caller]
    pub fn inspect(&self, name: &str) {
        for (view, scheme, width) in VIEWS {
            let resize = |height: &Value| {
                let metrics =
                    json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
                self.devtools("Emulation.setDeviceMetricsOverride", &metrics);
            };
            resize(&json!(600));
            self.devtools(
                "Emulation.setEmulatedMedia",
                &json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
            );
            if let Some(folder) = std::env::var_os("SKILLGATE_TEST_SCREENSHOTS").map(PathBuf::from) {
                resize(&self.evaluate("document.documentElement.scrollHeight"));
                let picture = self.devtools("Page.captureScreenshot", &json!({}));
                let bytes = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
                std::fs::write(folder.join(format!("{name}-{view}.png")), bytes).unwrap();
            }
            assert_eq!(
                self.evaluate("document.documentElement.scrollWidth <= innerWidth"),
                true,
                "{name} overflows when {view}"
            );
        }
        assert_eq!(self.ask("/se/log", &json!({"type": "browser"})).unwrap(), json!([]), "{name}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Ending the session is what closes Chromium.
        let _ = self.http.runtime.block_on(async { self.http.client.delete(&self.session).send().await });
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
