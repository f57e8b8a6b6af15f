use std::io;

use crate::{CommandError, FileError, ProgramError, SandboxError, ToolError};

/// An image or a PDF could not be prepared or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    /// The file is damaged, locked or of another kind.
    #[error("cannot read the file as a PNG, JPEG, GIF, WebP or PDF: {0}")]
    Unreadable(String),
    /// The file is past a limit.
    #[error("the file is too large: {0}; split it or scale it down")]
    TooLarge(String),
    /// No useful image fits in the [limits](crate::ImageLimits).
    #[error("the image limits are too small; allow at least 64 pixels a side and 16 kB")]
    Limits,
    /// tesseract lacks a language.
    #[error("tesseract has no language `{0}`; use its codes, such as `eng`, `kor` or `chi_sim`")]
    Language(String),
    /// poppler would leave out Korean, Chinese and Japanese text.
    #[error("poppler has no character maps; install poppler-data")]
    CharacterMaps,
    /// The page would be drawn without some of its text.
    #[error("the PDF does not embed its font `{0}`; install a font for its script, such as Noto Sans CJK")]
    Font(String),
    /// poppler or tesseract is not to be had.
    #[error(transparent)]
    Program(#[from] ProgramError),
    /// The sandbox for them cannot be built.
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    /// One of them did not start.
    #[error(transparent)]
    Command(#[from] CommandError),
    /// What one of them wrote cannot be read.
    #[error(transparent)]
    Output(#[from] FileError),
    /// The temporary folder cannot be written.
    #[error("cannot write a temporary file: {0}")]
    Scratch(#[from] io::Error),
}

impl ImageError {
    pub(super) fn of(error: image::ImageError) -> Self {
        match error {
            image::ImageError::Limits(_) => Self::TooLarge("decoding it would take too much memory".into()),
            other => Self::Unreadable(other.to_string()),
        }
    }
}

impl From<ImageError> for ToolError {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::Unreadable(_) | ImageError::TooLarge(_) => Self::failed(error),
            _ => Self::broken(error),
        }
    }
}
