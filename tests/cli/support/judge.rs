//! A judge on loopback that speaks both request formats, and says what a test tells it to.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::extract::{ConnectInfo, DefaultBodyLimit};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use serde_json::{Value, json};

/// The passing option and a failing one, of each built-in question.
const OPTIONS: [(&str, &str, &str); 6] = [
    ("task_completion", "Fully completed", "Not completed"),
    ("correctness", "Correct", "Incorrect"),
    ("instruction_adherence", "Fully followed", "Violated"),
    ("evidence_action_validity", "Fully supported", "Unsupported"),
    ("result_quality", "Clear and complete", "Poor"),
    ("path_efficiency", "Efficient", "Looping"),
];

#[derive(Debug, Clone)]
pub struct Request {
    /// Counted from 0.
    pub number: usize,
    /// Tells one connection from another.
    pub peer: SocketAddr,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Reply {
    pub fn new(status: u16, body: impl std::fmt::Display) -> Reply {
        Reply { status, headers: Vec::new(), body: body.to_string() }
    }
}

impl Request {
    /// What the judge was shown, in either format.
    pub fn state(&self) -> Value {
        let input = &self.body["input"];
        let text = input.as_str().or(input[0]["content"][0]["text"].as_str());
        text.map_or_else(|| self.body["state"].clone(), |text| serde_json::from_str(text).unwrap())
    }

    /// Each question with its id.
    pub fn questions(&self) -> Vec<(&str, &Value)> {
        match &self.body["questions"] {
            Value::Object(by_id) => by_id.iter().map(|(id, question)| (id.as_str(), question)).collect(),
            list => list
                .as_array()
                .unwrap()
                .iter()
                .map(|question| (question["name"].as_str().unwrap(), question))
                .collect(),
        }
    }

    /// Answers the yes/no and built-in questions. `p` gives a question's probability of passing, by its id.
    pub fn answer(&self, p: impl Fn(&str) -> f64) -> Reply {
        let listed = self.body["questions"].is_array();
        let answers = self.questions().into_iter().map(|(id, _)| {
            let p = p(id);
            let answer = match OPTIONS.iter().find(|(known, ..)| *known == id) {
                Some(&(_, good, bad)) => {
                    let as_list = json!([{"value": good, "probability": p}, {"value": bad, "probability": 1.0 - p}]);
                    let probabilities = if listed { as_list } else { json!({good: p, bad: 1.0 - p}) };
                    json!({"name": id, "type": "choice", "choice": if p > 0.5 { good } else { bad }, "probabilities": probabilities})
                }
                None if listed => json!({"name": id, "type": "predicate", "probability": p}),
                None => json!({"type": "noul", "noul": p}),
            };
            (id, answer)
        });
        let answers: Value =
            if listed { answers.map(|(_, answer)| answer).collect() } else { answers.collect() };
        Reply::new(
            200,
            json!({"model": "stand-in", "answers": answers, "usage": {"input_tokens": 500, "output_tokens": 0, "cost": 0.001}}),
        )
    }
}

pub struct Judge {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Judge {
    pub fn lenient() -> Judge {
        Judge::new(|request| request.answer(|_| 0.99))
    }

    pub fn new(reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Judge {
        let (reply, requests) = (Arc::new(reply), Arc::<Mutex<Vec<Request>>>::default());
        let seen = Arc::clone(&requests);
        let handle = async move |ConnectInfo(peer): ConnectInfo<SocketAddr>,
                                 uri: Uri,
                                 headers: HeaderMap,
                                 body: String| {
            let request = {
                let mut seen = seen.lock().unwrap();
                let request = Request {
                    number: seen.len(),
                    peer,
                    path: uri.path().to_owned(),
                    headers,
                    body: serde_json::from_str(&body).unwrap(),
                };
                seen.push(request.clone());
                request
            };
            let reply = tokio::task::block_in_place(|| reply(&request));
            let response = reply
                .headers
                .into_iter()
                .fold(Response::builder(), |response, (name, value)| response.header(name, value));
            response.status(reply.status).body(reply.body).unwrap()
        };
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(handle).layer(DefaultBodyLimit::disable());
        runtime.spawn(
            axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()).into_future(),
        );
        Judge { url, requests, _runtime: runtime }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}
