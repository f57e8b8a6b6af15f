//! PDF pages, through poppler.

use std::collections::HashSet;

use super::ImageError;
use super::job::Job;
use crate::{Isolation, Program};

const MOST_PAGES: usize = 500;
const DOTS_PER_INCH: f64 = 200.0;
/// A poster is drawn more coarsely, to stay within these.
const MOST_PIXELS: f64 = 40e6;
const LONGEST_SIDE: f64 = 30e3;
/// A picture with fewer pixels is taken for a logo or a stamp.
const SMALLEST_SCAN: u64 = 100_000;
const FILE: &str = "input.pdf";

pub(super) struct Pdf {
    job: Job,
    /// Each page's width and height, in inches.
    sizes: Vec<(f64, f64)>,
}

impl Pdf {
    /// Readers accept some bytes before the header, and some writers put them there.
    pub fn recognises(file: &[u8]) -> bool {
        image::guess_format(file).is_err() && file.windows(5).take(1024).any(|bytes| bytes == b"%PDF-")
    }

    pub async fn open(file: &[u8], isolation: Isolation) -> Result<Self, ImageError> {
        // Without its character maps, poppler leaves out East Asian text and still succeeds. conda-forge's 26.09 does
        // not find its own.
        let program = Program::new("pdftoppm").package("poppler 24.12.*");
        let job =
            Job::with(program, ("pdfinfo", "-listenc"), &["GBK"], |_| ImageError::CharacterMaps, isolation).await?;
        job.put(FILE, file)?;
        let info = job.run("pdfinfo", &["-f", "1", "-l", &(MOST_PAGES + 1).to_string(), FILE]).await?;
        // The document's own title and author come before the last such line, and may look like anything.
        let pages = info.rsplit("\nPages:").next().unwrap_or_default();
        let sizes: Vec<_> = pages.lines().filter_map(page_size).collect();
        match sizes.len() {
            0 => Err(ImageError::Unreadable("it has no pages".into())),
            1..=MOST_PAGES => Ok(Self { job, sizes }),
            _ => Err(ImageError::TooLarge(format!("it has more than {MOST_PAGES} pages"))),
        }
    }

    /// Counted from 1.
    pub fn pages(&self) -> impl Iterator<Item = usize> + use<> {
        1..=self.sizes.len()
    }

    /// The page as a PNG.
    pub async fn draw(&self, page: usize) -> Result<Vec<u8>, ImageError> {
        let (width, height) = self.sizes[page - 1];
        let density = DOTS_PER_INCH.min((MOST_PIXELS / (width * height)).sqrt()).min(LONGEST_SIDE / width.max(height));
        let (page, density) = (page.to_string(), density.to_string());
        let arguments = ["-f", &page, "-l", &page, "-r", &density, "-cropbox", "-png", "-singlefile", FILE, "page"];
        let printed = self.job.run("pdftoppm", &arguments).await?;
        if let Some((_, rest)) = printed.split_once("Couldn't find a font for '") {
            return Err(ImageError::Font(rest.split('\'').next().unwrap_or(rest).into()));
        }
        self.job.take("page.png")
    }

    /// The text that the page holds as text, laid out as it stands.
    pub async fn text(&self, page: usize) -> Result<String, ImageError> {
        let page = page.to_string();
        self.job.run("pdftotext", &["-f", &page, "-l", &page, "-layout", "-enc", "UTF-8", FILE, "page.txt"]).await?;
        Ok(String::from_utf8_lossy(&self.job.take("page.txt")?).trim_end().into())
    }

    /// The pages with a picture that may show text.
    pub async fn scanned_pages(&self) -> Result<HashSet<usize>, ImageError> {
        let scan = |line: &str| {
            let [page, _, _, width, height, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
            let pixels = width.parse::<u64>().ok()?.saturating_mul(height.parse().ok()?);
            page.parse().ok().filter(|_| pixels >= SMALLEST_SCAN)
        };
        Ok(self.job.run("pdfimages", &["-list", FILE]).await?.lines().filter_map(scan).collect())
    }
}

/// Reads a line such as `Page    1 size:  612 x 792 pts (letter)`.
fn page_size(line: &str) -> Option<(f64, f64)> {
    let ["Page", _, "size:", width, "x", height, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    Some((width.parse::<f64>().ok()? / 72.0, height.parse::<f64>().ok()? / 72.0))
}
