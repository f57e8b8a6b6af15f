//! A batch across many machines, on Temporal.
//!
//! [`work`] serves a task queue, and [`run`] gives it one activity for each project. It collects what
//! [`batch::run`](crate::batch::run) would have written.
//!
//! ```
//! use reode_migrate::fleet::{self, Error, Fleet, Machine};
//! use reode_migrate::Options;
//!
//! // On each machine:
//! async fn serve() -> Result<(), Error> {
//!     fleet::work(&Fleet::new("localhost:7233"), &Machine::default()).await
//! }
//!
//! // Anywhere:
//! async fn upgrade() -> Result<bool, Error> {
//!     let projects = vec!["https://git.example.com/shop.git".parse()?];
//!     let (fleet, options) = (Fleet::new("localhost:7233"), Options::new("21".parse()?));
//!     Ok(fleet::run(projects, &options, &fleet, Some("s3://upgrades/java-21"), None).await?.is_success())
//! }
//! ```

mod dispatch;
mod error;
mod order;
mod parcel;
mod store;
mod worker;

use reode_graph::temporal::TaskQueue;

pub use self::dispatch::run;
pub use self::error::Error;
pub use self::worker::{Machine, work};

/// Where the workers are to be found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fleet {
    /// The Temporal server, as `HOST:PORT` or a URL. The namespace, a key and certificates come from Temporal's own
    /// variables, such as `TEMPORAL_NAMESPACE`.
    pub address: String,
    /// The task queue. `reode-migrate` by default.
    pub task_queue: String,
}

impl Fleet {
    /// The usual task queue on the server at `address`.
    pub fn new(address: impl Into<String>) -> Self {
        Self { address: address.into(), task_queue: "reode-migrate".into() }
    }

    async fn connect(&self) -> Result<TaskQueue, Error> {
        TaskQueue::connect(&self.address, &self.task_queue).await.map_err(Error::Temporal)
    }
}
