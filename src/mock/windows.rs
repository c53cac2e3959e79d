//! Windows has no transport for mocks. A case that has mocks is not scored there, before anything is spent.

use std::io;
use std::path::{Path, PathBuf};

pub const IS_AVAILABLE: bool = false;

pub enum Mailbox {}

pub struct Request {
    pub message: Vec<u8>,
}

pub fn exchange(_: &Path, _: &[u8]) -> io::Result<Vec<u8>> {
    Err(io::ErrorKind::Unsupported.into())
}

impl Mailbox {
    pub fn create(_: PathBuf) -> io::Result<Mailbox> {
        Err(io::ErrorKind::Unsupported.into())
    }

    #[expect(clippy::unused_async, reason = "it waits on other systems")]
    pub async fn receive(&mut self) -> io::Result<Request> {
        match *self {}
    }

    pub fn unreceived(&self) -> io::Result<Vec<Request>> {
        match *self {}
    }
}

impl Request {
    #[expect(clippy::unused_self, reason = "it has the reply's place on other systems")]
    pub fn reply(self, _: &str) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
