//! The log that `SKILLGATE_LOG` switches on. It goes to stderr, with keys masked.

use std::io::{self, Write};
use std::sync::{LazyLock, PoisonError, RwLock};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::secrets::Secrets;
use crate::text;

const VARIABLE: &str = "SKILLGATE_LOG";

static SECRETS: LazyLock<RwLock<Secrets>> = LazyLock::new(RwLock::default);

/// Starts the log if it is asked for. `secrets` is called only then.
pub fn start(secrets: impl FnOnce() -> Secrets) {
    let Some(level) = level(&std::env::var(VARIABLE).unwrap_or_default()) else { return };
    mask_also(&secrets());
    // Only our own events: those of a library could spell a key in a way that cannot be masked.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer().with_writer(Line::default);
    let _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
}

/// For keys that are found later, such as those in an agent's stored login.
pub fn mask_also(secrets: &Secrets) {
    SECRETS.write().unwrap_or_else(PoisonError::into_inner).add_all(secrets);
}

/// A word that is not a level, such as `1` or `true`, means `debug`.
fn level(value: &str) -> Option<LevelFilter> {
    match value.trim().to_lowercase().as_str() {
        "" | "0" | "off" | "false" | "no" => None,
        "1" => Some(LevelFilter::DEBUG),
        word => Some(word.rsplit('=').next()?.parse().unwrap_or(LevelFilter::DEBUG)),
    }
}

/// One event. It is written when it is whole, so that no key is cut in two.
#[derive(Default)]
struct Line(Vec<u8>);

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let line = String::from_utf8_lossy(&self.0);
        let masked = SECRETS.read().unwrap_or_else(PoisonError::into_inner).mask(&line);
        let _ = io::stderr().write_all(text::inert(&text::printable(&masked)).as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_value_but_off_starts_the_log() {
        for (value, expected) in [
            ("", None),
            (" OFF ", None),
            ("1", Some(LevelFilter::DEBUG)),
            ("true", Some(LevelFilter::DEBUG)),
            ("skillgate=trace", Some(LevelFilter::TRACE)),
        ] {
            assert_eq!(level(value), expected, "{value}");
        }
    }
}
