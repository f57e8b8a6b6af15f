use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use rattler::install::{Reporter, Transaction};
use rattler_conda_types::{PrefixRecord, RepoDataRecord};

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

    fn fetched(&self, archive: usize, bytes: u64) {
        let mut archives = self.archives.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(archive) = archives.get_mut(archive) {
            archive.fetched = bytes.min(archive.size);
        }
        self.bar.set_position(archives.iter().map(|archive| archive.fetched).sum());
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

impl Reporter for Progress {
    fn on_transaction_start(&self, transaction: &Transaction<PrefixRecord, RepoDataRecord>) {
        self.bar.set_length(transaction.installed_packages().filter_map(|record| record.package_record.size).sum());
        self.bar.set_style(style("{spinner} Installing {prefix} {bar:24} {bytes}/{total_bytes}"));
        // A small install can be over before the next tick.
        self.bar.force_draw();
    }

    fn on_populate_cache_start(&self, _: usize, record: &RepoDataRecord) -> usize {
        let mut archives = self.archives.lock().unwrap_or_else(PoisonError::into_inner);
        archives.push(Archive { size: record.package_record.size.unwrap_or(0), fetched: 0 });
        archives.len() - 1
    }

    fn on_download_start(&self, archive: usize) -> usize {
        archive
    }

    fn on_download_progress(&self, archive: usize, bytes: u64, _: Option<u64>) {
        self.fetched(archive, bytes);
    }

    fn on_populate_cache_complete(&self, archive: usize) {
        self.fetched(archive, u64::MAX);
    }

    fn on_validate_start(&self, _: usize) -> usize {
        0
    }
    fn on_unlink_start(&self, _: usize, _: &PrefixRecord) -> usize {
        0
    }
    fn on_link_start(&self, _: usize, _: &RepoDataRecord) -> usize {
        0
    }
    fn on_post_link_start(&self, _: &str, _: &str) -> usize {
        0
    }
    fn on_pre_unlink_start(&self, _: &str, _: &str) -> usize {
        0
    }
    fn on_transaction_operation_start(&self, _: usize) {}
    fn on_validate_complete(&self, _: usize) {}
    fn on_download_completed(&self, _: usize) {}
    fn on_unlink_complete(&self, _: usize) {}
    fn on_link_complete(&self, _: usize) {}
    fn on_post_link_complete(&self, _: usize, _: bool) {}
    fn on_pre_unlink_complete(&self, _: usize, _: bool) {}
    fn on_transaction_operation_complete(&self, _: usize) {}
    fn on_transaction_complete(&self) {}
}
