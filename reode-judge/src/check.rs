use std::error::Error;

use crate::Finding;

/// A deterministic test of a submission. Any function of the right shape is one, and so is a closure whose argument has
/// its type written out.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a check of `{T}`",
    note = "a check is a `fn(&{T}) -> Result<Vec<Finding>, CheckError>`; `Judge::require` takes one that returns a `bool`"
)]
pub trait Check<T: ?Sized>: Send + Sync {
    /// Everything that is wrong with `submission`; nothing if it passes.
    ///
    /// # Errors
    /// When the check itself cannot run, which says nothing about the submission.
    fn check(&self, submission: &T) -> Result<Vec<Finding>, CheckError>;
}

impl<T: ?Sized, F> Check<T> for F
where
    F: Fn(&T) -> Result<Vec<Finding>, CheckError> + Send + Sync,
{
    fn check(&self, submission: &T) -> Result<Vec<Finding>, CheckError> {
        self(submission)
    }
}

/// Why a check could not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// What the check needs could not be read.
    #[error("a check could not read its input: {0}")]
    Io(#[from] std::io::Error),
    /// Any other cause.
    #[error("a check could not run: {0}")]
    Other(#[from] Box<dyn Error + Send + Sync>),
}

impl CheckError {
    /// Wraps any error or message, as in `.map_err(CheckError::other)?`.
    pub fn other(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Other(cause.into())
    }
}
