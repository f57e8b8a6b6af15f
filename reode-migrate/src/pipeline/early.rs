//! The first build on the target, begun beside the baseline in the hope that the baseline needs nothing special.

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::error::Error;
use crate::maven::Built;

/// It is no part of the graph's state: a run that is continued just builds again.
#[derive(Default)]
pub struct Early {
    task: Mutex<Option<AbortOnDropHandle<Result<Built, Error>>>>,
    ended: CancellationToken,
}

impl Early {
    pub async fn start(&self, build: impl Future<Output = Result<Built, Error>> + Send + 'static) {
        let ends = self.ended.clone().drop_guard();
        let task = tokio::spawn(async move {
            let _ends = ends;
            build.await
        });
        *self.task.lock().await = Some(AbortOnDropHandle::new(task));
    }

    /// Waits until it leaves the cores to others.
    pub async fn ended(&self) {
        if self.task.lock().await.is_some() {
            self.ended.cancelled().await;
        }
    }

    /// Ends it, and removes its copy.
    pub async fn discard(&self) {
        if let Some(task) = self.task.lock().await.take() {
            task.abort();
            task.await.ok();
        }
    }

    /// Its result, once. `None` if it was not started or was discarded.
    pub async fn take(&self) -> Result<Option<Built>, Error> {
        let Some(task) = self.task.lock().await.take() else { return Ok(None) };
        task.await.map_err(|error| Error::Bug(error.to_string()))?.map(Some)
    }
}
