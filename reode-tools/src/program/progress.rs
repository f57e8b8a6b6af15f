use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use rattler::package_cache::CacheReporter;
use rattler_conda_types::RepoDataRecord;

use crate::task::lock;

/// One line for a whole install: a spinner, then a bar over the bytes of all its archives.
#[derive(Clone)]
pub(super) struct Progress {
    bar: ProgressBar,
    archives: Arc<Mutex<Vec<Archive>>>,
}

struct Archive {
    size: u64,
    fetched: u64,
}

impl Progress {
    pub fn new(spec: &str, bars: Option<MultiProgress>) -> Self {
        let bar = bars.unwrap_or_default().add(ProgressBar::no_length());
        bar.set_style(style("{spinner} Installing {prefix}: {msg}"));
        bar.set_prefix(spec.to_owned());
        bar.enable_steady_tick(Duration::from_millis(100));
        Self { bar, archives: Arc::default() }
    }

    pub fn stage(&self, stage: &'static str) {
        self.bar.set_message(stage);
    }

    pub fn clear_on_drop(&self) -> impl Drop + use<> {
        struct Clear(ProgressBar);
        impl Drop for Clear {
            fn drop(&mut self) {
                self.0.finish_and_clear();
            }
        }
        Clear(self.bar.clone())
    }

    pub fn start_download(&self, records: &[RepoDataRecord]) {
        let sizes = records.iter().map(|record| record.package_record.size.unwrap_or(0));
        *lock(&self.archives) = sizes.clone().map(|size| Archive { size, fetched: 0 }).collect();
        self.bar.set_length(sizes.sum());
        self.bar.set_style(style("{spinner} Installing {prefix} {bar:24} {bytes}/{total_bytes}"));
        // A small install can be over before the next tick.
        self.bar.force_draw();
    }

    pub fn archive(&self, number: usize) -> Arc<dyn CacheReporter> {
        Arc::new(Download(self.clone(), number))
    }

    pub fn fetched(&self, archive: usize, bytes: u64) {
        let mut archives = lock(&self.archives);
        if let Some(archive) = archives.get_mut(archive) {
            archive.fetched = bytes.min(archive.size);
        }
        self.bar.set_position(archives.iter().map(|archive| archive.fetched).sum());
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

/// Reports on the archive of this number.
struct Download(Progress, usize);

impl CacheReporter for Download {
    fn on_download_progress(&self, _: usize, bytes: u64, _: Option<u64>) {
        self.0.fetched(self.1, bytes);
    }

    fn on_validate_start(&self) -> usize {
        0
    }
    fn on_download_start(&self) -> usize {
        0
    }
    fn on_validate_complete(&self, _: usize) {}
    fn on_download_completed(&self, _: usize) {}
}
