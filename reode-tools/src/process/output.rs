use std::collections::VecDeque;
use std::fmt;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited with this status. Like a shell, bubblewrap reports a death by signal N as the status 128 + N.
    Code(i32),
    /// This signal killed it.
    Signal(i32),
    /// It ran out of time and was ended.
    TimedOut,
    /// It was cancelled.
    Cancelled,
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with status {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Cancelled => f.write_str("was cancelled"),
        }
    }
}

/// How a command ended, and the start and the end of what it printed.
#[derive(Clone)]
pub struct Output {
    /// How it ended.
    pub exit: Exit,
    pub(super) printed: HeadAndTail,
}

impl Output {
    pub(super) fn cancelled() -> Self {
        Self { exit: Exit::Cancelled, printed: HeadAndTail::new(0) }
    }

    /// Whether it exited with status 0.
    pub fn success(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    /// Whether it printed more than its [limit](crate::Command::output_limit), so that the text lacks its middle.
    pub fn is_truncated(&self) -> bool {
        self.printed.omitted > 0
    }

    /// Standard output and standard error, in the order written. Past the limit, a line such as
    /// `[... 4096 bytes left out ...]` stands for the middle. Bytes that are not UTF-8 become U+FFFD.
    pub fn text(&self) -> String {
        self.printed.text()
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").field("exit", &self.exit).field("text", &self.text()).finish()
    }
}

/// The two ends of a stream of any length, in bounded memory.
#[derive(Clone)]
pub(super) struct HeadAndTail {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl HeadAndTail {
    pub fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), omitted: 0 }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        let (head, tail) = chunk.split_at(chunk.len().min(self.limit / 2 - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = (self.head.len() + self.tail.len()).saturating_sub(self.limit);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }

    pub fn text(&self) -> String {
        let tail = Vec::from(self.tail.clone());
        if self.omitted == 0 {
            return String::from_utf8_lossy_owned([self.head.as_slice(), &tail].concat());
        }
        // The pieces of a character that a cut has split count as left out.
        let head_piece = self.head.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let tail_piece = tail.iter().take(3).take_while(|&&byte| byte & 0xC0 == 0x80).count();
        format!(
            "{}\n[... {} bytes left out ...]\n{}",
            String::from_utf8_lossy(&self.head[..self.head.len() - head_piece]),
            self.omitted + (head_piece + tail_piece) as u64,
            String::from_utf8_lossy(&tail[tail_piece..]),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The same for every way to cut the stream into equal chunks.
    fn assert_kept(stream: &str, limit: usize, expected: &str) {
        for size in 1..=stream.len() {
            let mut kept = HeadAndTail::new(limit);
            stream.as_bytes().chunks(size).for_each(|chunk| kept.push(chunk));
            assert_eq!(kept.text(), expected, "limit {limit}, chunks of {size}");
        }
    }

    #[test]
    fn output_within_the_limit_is_whole() {
        assert_kept("완제품", 9, "완제품");
        assert_kept("완제품", usize::MAX, "완제품");
    }

    #[test]
    fn output_past_the_limit_loses_its_middle() {
        assert_kept("0123456789", 9, "0123\n[... 1 bytes left out ...]\n56789");
        assert_kept("0123456789", 0, "\n[... 10 bytes left out ...]\n");
    }

    #[test]
    fn a_cut_leaves_no_broken_character() {
        assert_kept("가나다라마", 10, "가\n[... 9 bytes left out ...]\n마");
    }
}
