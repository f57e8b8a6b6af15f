//! OpenAI's Chat Completions, and the many variants of it.

mod calls;
mod decode;
mod encode;
mod think;

pub(super) use decode::Decode;
pub(super) use encode::encode;
