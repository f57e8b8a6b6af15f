/// Why a judge could not be set up.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rubric cannot be scored.
    #[error("the rubric cannot be used: {0}")]
    Rubric(String),
    /// The JSON Schema is invalid, or refers to another document.
    #[error("the JSON Schema cannot be used: {0}")]
    Schema(String),
    /// The panel cannot vote.
    #[error("the panel cannot be used: {0}")]
    Panel(String),
    /// A model cannot take the panel's settings, or has no price for a limit on money.
    #[error(transparent)]
    Model(#[from] reode_llm::Error),
}
