//! Text in pictures, through tesseract.

use super::ImageError;
use super::job::Job;
use super::picture::Picture;
use crate::task::blocking;
use crate::{Isolation, Program};

pub(super) struct Ocr {
    job: Job,
    languages: String,
}

impl Ocr {
    /// Uses the machine's tesseract if it has the languages, else conda-forge's, which has them all.
    pub async fn new(languages: &[&str], isolation: Isolation) -> Result<Self, ImageError> {
        let program = Program::new("tesseract").package("tesseract 5.*");
        let job = Job::with(program, ("tesseract", "--list-langs"), languages, ImageError::Language, isolation).await?;
        Ok(Self { job, languages: languages.join("+") })
    }

    pub async fn read(&self, file: impl AsRef<[u8]> + Send + 'static) -> Result<String, ImageError> {
        self.job.put("page.png", &blocking(move || Picture::decode(file.as_ref())?.for_ocr()).await?)?;
        // Mode 6 reads row by row, which keeps a table's cells together. Without the option, Korean gets a space
        // after each syllable.
        let arguments = ["page.png", "page", "-l", &self.languages, "--psm", "6", "-c", "preserve_interword_spaces=1"];
        self.job.run("tesseract", &arguments).await?;
        Ok(String::from_utf8_lossy(&self.job.take("page.txt")?).trim().into())
    }
}
