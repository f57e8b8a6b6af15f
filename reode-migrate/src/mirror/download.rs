//! One attempt to bring a file into the cache, checked.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use sha1::{Digest, Sha1};
use tempfile::NamedTempFile;
use tokio::io::{AsyncWriteExt, BufWriter};
use url::Url;

use super::access::Credentials;
use super::cache::{Shelf, publish};
use super::error::Fault;
use super::network::{Network, next_chunk, read_start};
use super::path::RepositoryPath;
use super::{MirrorError, blocking, checksum, metadata};
use crate::digest::hex;

const MAX_ARTIFACT: u64 = 4 << 30;
const MAX_METADATA: u64 = 2 << 20;
const MAX_CHECKSUM_FILE: usize = 4 << 10;

/// A repository that is reached over HTTP.
pub struct Remote {
    pub url: Url,
    pub credentials: Credentials,
    /// Its last file came with a checksum in a header, so that a second request is probably needless.
    sends_checksums: AtomicBool,
}

pub struct Download<'a> {
    pub network: &'a Network,
    pub remote: &'a Remote,
    pub trusted: bool,
    pub shelf: &'a Shelf,
    pub path: &'a RepositoryPath,
}

struct Received {
    file: NamedTempFile,
    sha1: String,
    sha1_header: Option<String>,
    is_web_page: bool,
}

impl Remote {
    pub fn new(url: Url, credentials: Credentials) -> Self {
        Self { url, credentials, sends_checksums: AtomicBool::new(false) }
    }
}

impl Download<'_> {
    pub async fn run(&self) -> Result<Option<PathBuf>, Fault> {
        let (received, early_sha1) = tokio::join!(self.receive(), async {
            if self.remote.sends_checksums.load(Relaxed) { None } else { Some(self.published_sha1().await) }
        });
        let Some(received) = received? else {
            self.shelf.note_missing(self.path)?;
            return Ok(None);
        };
        self.remote.sends_checksums.store(received.sha1_header.is_some(), Relaxed);
        let expected = match (received.sha1_header, early_sha1) {
            (Some(sha1), _) => Some(sha1),
            (None, Some(published)) => published?,
            (None, None) => self.published_sha1().await?,
        };
        match expected {
            Some(sha1) if sha1 != received.sha1 => return Err(Fault::Corrupt(self.path.as_str().to_owned())),
            // The domain of a dead repository often shows the same page for every path.
            None if received.is_web_page => return Err(self.unusable("a web page")),
            _ => {}
        }
        if self.path.is_metadata() && metadata::read(received.file.path()).is_none() {
            return Err(self.unusable("malformed metadata"));
        }
        let target = self.shelf.file(self.path);
        Ok(Some(blocking(move || publish(received.file, &target).map(|()| target)).await?))
    }

    async fn receive(&self) -> Result<Option<Received>, Fault> {
        let Some(mut response) = self.get("").await? else { return Ok(None) };
        let limit = if self.path.is_metadata() { MAX_METADATA } else { MAX_ARTIFACT };
        let file = self.shelf.cache.partial_file()?;
        let unwritable = |cause| MirrorError::cache(file.path())(cause);
        let handle = tokio::fs::File::from_std(file.as_file().try_clone().map_err(unwritable)?);
        let mut writer = BufWriter::with_capacity(256 << 10, handle);
        let (mut hasher, mut size) = (Sha1::new(), 0);
        while let Some(chunk) = next_chunk(&mut response).await? {
            size += chunk.len() as u64;
            if size > limit {
                return Err(self.unusable(&format!("more than {} MiB", limit >> 20)));
            }
            hasher.update(&chunk);
            writer.write_all(&chunk).await.map_err(unwritable)?;
        }
        writer.flush().await.map_err(unwritable)?;
        let headers = response.headers();
        Ok(Some(Received {
            file,
            sha1: hex(&hasher.finalize()),
            sha1_header: checksum::sha1_header(headers),
            is_web_page: headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")),
        }))
    }

    /// `None` if the repository publishes no checksum for the file, which Maven accepts too.
    async fn published_sha1(&self) -> Result<Option<String>, Fault> {
        let Some(response) = self.get(".sha1").await? else { return Ok(None) };
        let sha1 = checksum::sha1_in(&read_start(response, MAX_CHECKSUM_FILE).await?);
        sha1.map(Some).ok_or_else(|| self.unusable("a malformed checksum"))
    }

    async fn get(&self, suffix: &str) -> Result<Option<Response>, Fault> {
        let mut url = self.remote.url.clone();
        url.set_path(&format!("{}/{}{suffix}", url.path().trim_end_matches('/'), self.path.as_str()));
        self.network.get(url, &self.remote.credentials.headers, self.trusted).await
    }

    fn unusable(&self, what: &str) -> Fault {
        Fault::Unusable(format!("sent {what} for {}", self.path.as_str()))
    }
}
