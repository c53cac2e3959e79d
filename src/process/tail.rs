//! The end of a program's output, in whole lines.

/// Keeps the last 64 KiB of what is pushed. Its text never begins in the middle of a line,
/// since the rest of a key that was cut in two could no longer be masked.
#[derive(Debug, Default)]
pub struct Tail {
    bytes: Vec<u8>,
}

impl Tail {
    const LIMIT: usize = 64 << 10;

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        // Waiting for twice the limit means that each byte is moved only about once.
        if self.bytes.len() > 2 * Tail::LIMIT {
            // One byte more than the limit stays, and shows whether the rest begins a line.
            self.bytes.drain(..self.bytes.len() - Tail::LIMIT - 1);
        }
    }

    pub fn text(&self) -> String {
        let mut kept = &self.bytes[..];
        if kept.len() > Tail::LIMIT {
            kept = &kept[kept.len() - Tail::LIMIT - 1..];
            let line_break = kept.iter().position(|byte| *byte == b'\n');
            kept = line_break.map_or(&[], |at| &kept[at + 1..]);
        }
        String::from_utf8_lossy(kept).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn it_keeps_as_many_whole_lines_as_fit(
            lengths in prop::collection::vec(prop::sample::select(vec![0, 7, 32_767, 65_535, 65_536]), 0..6),
            chunk in 1000..200_000_usize,
        ) {
            let lines: Vec<String> = lengths.iter().map(|length| "x".repeat(*length) + "\n").collect();
            let mut tail = Tail::default();
            for bytes in lines.concat().as_bytes().chunks(chunk) {
                tail.push(bytes);
            }
            let mut endings = (0..=lines.len()).map(|from| lines[from..].concat());
            prop_assert!(Some(tail.text()) == endings.find(|text| text.len() <= Tail::LIMIT));
        }
    }
}
