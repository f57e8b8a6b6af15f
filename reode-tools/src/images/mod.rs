//! Images and PDFs, made ready for a model or read as text.

mod cache;
mod error;
mod job;
mod ocr;
mod pdf;
mod picture;

use std::fmt;
use std::sync::{Arc, LazyLock, Mutex};

use reode_llm::{Content, Image, Model};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

pub use error::ImageError;

use crate::Isolation;
use crate::task::{blocking, lock};
use cache::Cache;
use ocr::Ocr;
use pdf::Pdf;
use picture::Picture;

const LARGEST_FILE: usize = 256 << 20;

static SHARED_CACHE: LazyLock<Arc<Mutex<Cache>>> = LazyLock::new(|| Arc::new(Mutex::new(Cache::new(512_000_000))));
/// Decoded pixels are large, so only as many files are worked on as there are cores.
static WORKERS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, Into::into)));

/// The largest image that a provider takes. The default fits every built-in one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLimits {
    /// The most pixels on either side.
    pub max_side: u32,
    /// The most bytes, in base64.
    pub max_bytes: usize,
}

impl Default for ImageLimits {
    fn default() -> Self {
        Self { max_side: 2000, max_bytes: 5_000_000 }
    }
}

impl ImageLimits {
    /// Those of the model's provider.
    pub fn of(model: &Model) -> Self {
        match model.provider() {
            // Anthropic takes 8,000 pixels, but only while a request has at most 20 images.
            "anthropic" => Self { max_side: 2000, max_bytes: 10_000_000 },
            "openai" => Self { max_side: 2048, max_bytes: 20_000_000 },
            _ => Self::default(),
        }
    }

    fn holds(self, file: &[u8]) -> bool {
        file.len().div_ceil(3) * 4 <= self.max_bytes
    }
}

/// Prepares PNG, JPEG, GIF, WebP and PDF files for a model, and reads their text.
///
/// poppler and tesseract run in a [`Sandbox`](crate::Sandbox), and are installed as a [`Program`](crate::Program) when
/// first needed. Results go to one LRU cache of 512 MB for the whole process.
///
/// ```
/// use reode_tools::{ImageLimits, Images};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let mut receipt = Vec::new();
/// # image::GrayImage::new(100, 5000).write_to(&mut std::io::Cursor::new(&mut receipt), image::ImageFormat::Png)?;
/// // A scan of 100 x 5000 pixels.
/// let pieces = Images::new().prepare(receipt, ImageLimits::default()).await?;
/// assert_eq!(pieces.len(), 3);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Images {
    cache: Arc<Mutex<Cache>>,
    isolation: Isolation,
}

impl Default for Images {
    fn default() -> Self {
        Self { cache: SHARED_CACHE.clone(), isolation: Isolation::default() }
    }
}

impl Images {
    /// With the process's cache and a native sandbox.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives it and its clones a cache of their own, of this many bytes.
    #[must_use]
    pub fn with_cache(self, bytes: usize) -> Self {
        Self { cache: Arc::new(Mutex::new(Cache::new(bytes))), ..self }
    }

    /// Chooses the boundary around poppler and tesseract.
    #[must_use]
    pub fn isolation(self, isolation: Isolation) -> Self {
        Self { isolation, ..self }
    }

    /// How many bytes the cache holds.
    pub fn cached_bytes(&self) -> usize {
        lock(&self.cache).bytes
    }

    /// How many bytes the cache may hold.
    pub fn cache_limit(&self) -> usize {
        lock(&self.cache).limit
    }

    /// The file's content as images within `limits`, in reading order.
    ///
    /// Each image or page is turned as its EXIF data says, put on white, and enlarged if it is small. One that is too
    /// large is scaled down or, if it is more than twice as long as wide, split into pieces that overlap.
    pub async fn prepare(&self, file: impl Into<Vec<u8>>, limits: ImageLimits) -> Result<Vec<Image>, ImageError> {
        if limits.max_side < 64 || limits.max_bytes < 16_000 {
            return Err(ImageError::Limits);
        }
        let fit = move |file: Vec<u8>| blocking(move || Picture::decode(&file)?.for_model(limits));
        let prepare = |file: Vec<u8>| async move {
            let mut images = Vec::new();
            if Pdf::recognises(&file) {
                let pdf = Pdf::open(&file, self.isolation).await?;
                for page in pdf.pages() {
                    images.extend(fit(pdf.draw(page).await?).await?);
                }
            } else {
                images = fit(file).await?;
            }
            Ok(images.into_iter().map(Content::from).collect())
        };
        let content = self.cached(format!("{limits:?}"), file.into(), prepare).await?;
        Ok(content.iter().filter_map(Content::as_image).cloned().collect())
    }

    /// The text of each page; an image is one page. `languages` are tesseract's codes, such as `["kor", "eng"]`, and
    /// none means English.
    ///
    /// A PDF page gives the text that it holds. If it holds none, or also a picture larger than a logo, what OCR reads
    /// on the page follows.
    pub async fn text(&self, file: impl Into<Vec<u8>>, languages: &[&str]) -> Result<Vec<String>, ImageError> {
        let languages = if languages.is_empty() { &["eng"] } else { languages };
        let read = |file: Vec<u8>| async move {
            if !Pdf::recognises(&file) {
                // Before anything is installed for it.
                image::guess_format(&file).map_err(ImageError::of)?;
                return Ok(vec![Ocr::new(languages, self.isolation).await?.read(file).await?.into()]);
            }
            let pdf = Pdf::open(&file, self.isolation).await?;
            let (scanned, ocr, mut pages) = (pdf.scanned_pages().await?, tokio::sync::OnceCell::new(), Vec::new());
            for page in pdf.pages() {
                let mut text = pdf.text(page).await?;
                if text.is_empty() || scanned.contains(&page) {
                    let ocr = ocr.get_or_try_init(|| Ocr::new(languages, self.isolation)).await?;
                    text = format!("{text}\n\n{}", ocr.read(pdf.draw(page).await?).await?).trim().into();
                }
                pages.push(text.into());
            }
            Ok(pages)
        };
        let content = self.cached(format!("{languages:?}"), file.into(), read).await?;
        Ok(content.iter().filter_map(Content::as_text).map(Into::into).collect())
    }

    async fn cached<F: Future<Output = Result<Vec<Content>, ImageError>>>(
        &self,
        settings: String,
        file: Vec<u8>,
        work: impl FnOnce(Vec<u8>) -> F,
    ) -> Result<Vec<Content>, ImageError> {
        if file.len() > LARGEST_FILE {
            return Err(ImageError::TooLarge(format!("the limit is {} MiB", LARGEST_FILE >> 20)));
        }
        let (key, file): (cache::Key, _) =
            blocking(|| (Sha256::new_with_prefix(settings).chain_update(&file).finalize().into(), file)).await;
        let known = || lock(&self.cache).get(&key);
        if let Some(content) = known() {
            return Ok(content);
        }
        let _worker = WORKERS.acquire().await;
        // Another task may have done it meanwhile.
        if let Some(content) = known() {
            return Ok(content);
        }
        let content = work(file).await?;
        lock(&self.cache).put(key, content.clone());
        Ok(content)
    }
}

impl fmt::Debug for Images {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Images").field("isolation", &self.isolation).finish_non_exhaustive()
    }
}
