//! The fields of a query or a form. Every value is text, and a field that cannot be read gives an error page.

use std::future::ready;

use axum::body;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

const MAX_FORM_MIB: usize = 8;

pub struct Query<T>(pub T);
pub struct Form<T>(pub T);

/// The query of a page about one run, comparison or job.
#[derive(Deserialize)]
pub struct ById {
    pub id: String,
}

/// The query of a page about one pack.
#[derive(Deserialize)]
pub struct ByPack {
    pub pack: String,
}

/// The form of a button that acts on what its page showed.
#[derive(Deserialize)]
pub struct Confirmation {
    /// Identifies the diff or the case that was shown.
    pub shown: String,
}

impl<T: DeserializeOwned + Send, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    fn from_request_parts(parts: &mut Parts, _: &S) -> impl Future<Output = Result<Query<T>>> {
        ready(fields(parts.uri.query().unwrap_or_default().as_bytes()).map(Query))
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Form<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Form<T>> {
        let bytes = body::to_bytes(request.into_body(), MAX_FORM_MIB << 20).await.map_err(|_| {
            Error::invalid(format!("the form is over {MAX_FORM_MIB} MiB, or it did not arrive completely"))
                .hint("go back and shorten it")
        })?;
        fields(&bytes).map(Form)
    }
}

/// A browser ends the lines of a text area with CRLF.
fn fields<T: DeserializeOwned>(encoded: &[u8]) -> Result<T> {
    let pairs = form_urlencoded::parse(encoded).map(|(name, value)| (name, value.replace("\r\n", "\n")));
    serde_json::from_value(pairs.collect()).map_err(|cause| {
        Error::invalid(format!("this request cannot be read: {cause}")).hint("go back and reload the page")
    })
}

/// A page's relative address, with one parameter.
pub fn link(page: &str, name: &str, value: &str) -> String {
    format!("{page}?{name}={}", form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>())
}
