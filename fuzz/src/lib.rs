//! What the fuzz targets share.

pub mod graph;
mod mutate;
pub mod reply;

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    RUNTIME.block_on(future)
}
