//! Carries a message to skillgate and its reply back, in a way that the agents' sandboxes allow.
//!
//! A mailbox is a folder with one named pipe. A caller writes its message to a new file there, sends the
//! file's name down the pipe, and waits until the reply has been added to that file. So only a process that
//! may write in the folder can call, calls never mix, and skillgate never waits for a caller.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{AtFlags, Mode, OFlags};
use tokio::io::{AsyncReadExt, BufReader};
use tokio::net::unix::pipe;

use super::log::{MAX_BYTES, TOO_MUCH};

pub const IS_AVAILABLE: bool = true;

const PIPE: &str = "pipe";
/// A write of this length to a pipe is never split.
const NAME_LENGTH: usize = 32;
const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

/// Sends one line and waits for one. It fails, and does not hang, if skillgate has stopped listening.
pub fn exchange(mailbox: &Path, message: &[u8]) -> io::Result<Vec<u8>> {
    let name = uuid::Uuid::new_v4().simple().to_string();
    let mut file = OpenOptions::new().read(true).write(true).create_new(true).open(mailbox.join(&name))?;
    file.write_all(message)?;
    let mut pipe = open_pipe(mailbox)?;
    // From here on, a full pipe makes the write wait.
    rustix::fs::fcntl_setfl(&pipe, OFlags::empty())?;
    pipe.write_all(name.as_bytes())?;
    let (mut reply, mut pause) = (Vec::new(), FIRST_PAUSE);
    loop {
        std::thread::sleep(pause);
        let listening = open_pipe(mailbox);
        file.read_to_end(&mut reply)?;
        if reply.ends_with(b"\n") {
            return Ok(reply);
        }
        listening?;
        pause = LONGEST_PAUSE.min(pause * 3 / 2);
    }
}

/// It fails at once if nobody reads the pipe.
fn open_pipe(mailbox: &Path) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(mailbox.join(PIPE), flags, Mode::empty())?.into())
}

pub struct Mailbox {
    path: PathBuf,
    /// Files are opened through this, so that a link put in place of the folder leads nowhere.
    folder: File,
    pipe: BufReader<pipe::Receiver>,
    /// The part of a name that has come so far.
    name: Vec<u8>,
    /// The inode and the mode of the folder and of the pipe, to tell whether they were changed or replaced.
    identity: [(u64, u32); 2],
}

pub struct Request {
    pub message: Vec<u8>,
    file: File,
}

impl Mailbox {
    pub fn create(path: PathBuf) -> io::Result<Mailbox> {
        fs::create_dir(&path)?;
        let folder = File::open(&path)?;
        rustix::fs::mkfifoat(&folder, PIPE, Mode::RUSR | Mode::WUSR)?;
        // It is open for writing too, so that it does not end when a caller closes it.
        let pipe = OpenOptions::new().read(true).write(true).open(path.join(PIPE))?;
        let pipe = BufReader::new(pipe::Receiver::from_file(pipe)?);
        Ok(Mailbox { identity: identity(&path)?, path, folder, pipe, name: Vec::new() })
    }

    /// The next message. Nothing is lost if this is dropped while it waits.
    pub async fn receive(&mut self) -> io::Result<Request> {
        while self.name.len() < NAME_LENGTH {
            let byte = self.pipe.read_u8().await?;
            if !byte.is_ascii_hexdigit() {
                return Err(not_a_call());
            }
            self.name.push(byte);
        }
        let name = std::mem::take(&mut self.name);
        self.take(&String::from_utf8_lossy(&name))
    }

    /// The messages that were written and not yet received. An error if callers may have found no mailbox.
    pub fn unreceived(&self) -> io::Result<Vec<Request>> {
        if identity(&self.path).ok() != Some(self.identity) {
            return Err(io::Error::other(format!("{} was deleted or changed", self.path.display())));
        }
        let mut requests = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let name = entry?.file_name();
            if name.len() == NAME_LENGTH {
                requests.push(self.take(&name.to_string_lossy())?);
            }
        }
        Ok(requests)
    }

    fn take(&self, name: &str) -> io::Result<Request> {
        let flags = OFlags::RDWR | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let opened = rustix::fs::openat(&self.folder, name, flags, Mode::empty());
        let file = File::from(opened.map_err(|_| not_a_call())?);
        let metadata = file.metadata()?;
        if !metadata.is_file() || metadata.nlink() != 1 {
            return Err(not_a_call());
        }
        // The caller has it open, and reads the reply from there.
        rustix::fs::unlinkat(&self.folder, name, AtFlags::empty())?;
        // JSON may take six bytes for one.
        let most = 6 * MAX_BYTES;
        let mut message = Vec::new();
        if (&file).take(most as u64).read_to_end(&mut message)? == most {
            return Err(io::Error::other(TOO_MUCH));
        }
        Ok(Request { message, file })
    }
}

impl Request {
    /// `line` must have no line break in it.
    pub fn reply(mut self, line: &str) -> io::Result<()> {
        self.file.write_all(format!("{line}\n").as_bytes())
    }
}

fn identity(mailbox: &Path) -> io::Result<[(u64, u32); 2]> {
    let of = |path: &Path| path.symlink_metadata().map(|metadata| (metadata.ino(), metadata.mode()));
    Ok([of(mailbox)?, of(&mailbox.join(PIPE))?])
}

fn not_a_call() -> io::Error {
    io::Error::other("the mocks got data that is not a call")
}
