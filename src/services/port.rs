//! A loopback port for one service, which neither another trial nor another program is given.

use std::io;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// The system never picks these for a program that asks for any free port. A port that it does pick could be
/// taken between our choice and the start of the service.
const CANDIDATES: Range<u16> = 20_000..32_000;
const TRIES: usize = 200;
const REPLY_TIME: Duration = Duration::from_secs(2);

pub struct Port {
    pub number: u16,
    /// Only one socket can have this UDP port. That locks the number against all other trials, also those
    /// of another skillgate, and leaves the TCP port free.
    _lock: UdpSocket,
}

impl Port {
    pub fn reserve() -> io::Result<Port> {
        let mut attempt = Port::try_one();
        for _ in 1..TRIES {
            attempt = attempt.or_else(|_| Port::try_one());
        }
        attempt
    }

    fn try_one() -> io::Result<Port> {
        let [first, second, ..] = *uuid::Uuid::new_v4().as_bytes();
        let number =
            CANDIDATES.start + u16::from_le_bytes([first, second]) % (CANDIDATES.end - CANDIDATES.start);
        let lock = UdpSocket::bind((Ipv4Addr::LOCALHOST, number))?;
        drop(TcpListener::bind((Ipv4Addr::LOCALHOST, number))?);
        Ok(Port { number, _lock: lock })
    }

    async fn connect(&self) -> io::Result<TcpStream> {
        tokio::time::timeout(REPLY_TIME, TcpStream::connect((Ipv4Addr::LOCALHOST, self.number))).await?
    }

    pub async fn has_listener(&self) -> bool {
        self.connect().await.is_ok()
    }

    /// Whether a GET of this path gives a status of 2xx.
    pub async fn answers(&self, path: &str) -> bool {
        let request =
            format!("GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{}\r\nConnection: close\r\n\r\n", self.number);
        let mut reply = Vec::new();
        let ask = async {
            let mut stream = self.connect().await?;
            stream.write_all(request.as_bytes()).await?;
            // A server may report an error if its reply is not read to the end.
            stream.take(1 << 20).read_to_end(&mut reply).await
        };
        let _ = tokio::time::timeout(REPLY_TIME, ask).await;
        let status = reply.split(|byte| *byte == b' ').nth(1);
        reply.starts_with(b"HTTP/") && status.is_some_and(|status| status.starts_with(b"2"))
    }
}
