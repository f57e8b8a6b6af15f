//! The work, which is the same for both: a model that reads one page in each turn, and then answers.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures::future::BoxFuture;
use tokio::sync::Barrier;

pub const SYSTEM: &str = "You are a careful reader. Read every page before you answer.";
pub const TASK: &str = "Read the report, and say when you are done.";
pub const DESCRIPTION: &str = "Reads one page of the report";
pub const REMARK: &str = "I will read the next page.";
pub const ANSWER: &str = "Done.";

pub static PAGES_READ: AtomicUsize = AtomicUsize::new(0);

/// Starts one run of an agent, and gives its answer.
pub type Agent = Box<dyn Fn() -> BoxFuture<'static, Result<String, String>>>;

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct Read {
    /// The page's number.
    pub page: usize,
}

pub fn page(Read { page }: Read) -> String {
    PAGES_READ.fetch_add(1, Relaxed);
    format!("Page {page:5}. {}", "Lorem ipsum ".repeat(49))
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// Model calls in a run.
    pub turns: usize,
    /// Holds the last call of each run until all runs have reached theirs.
    pub meeting: Option<Arc<Barrier>>,
}

impl Plan {
    /// The page to read after `replies` earlier ones, or `None` when it is time to answer.
    pub async fn next(&self, replies: usize) -> Option<usize> {
        if replies + 1 < self.turns {
            return Some(replies);
        }
        if let Some(meeting) = &self.meeting {
            meeting.wait().await;
        }
        None
    }
}
