//! Usage as Chat and Responses report it, where the input includes what was cached.

use serde::Deserialize;

use crate::Usage;

#[derive(Default, Deserialize)]
pub(super) struct Counts {
    prompt_tokens: Option<u64>,
    input_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    output_tokens: Option<u64>,
    total_tokens: Option<u64>,
    cached_tokens: Option<u64>,
    prompt_cache_hit_tokens: Option<u64>,
    prompt_tokens_details: Option<Details>,
    input_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
    output_tokens_details: Option<Details>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Details {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

impl Counts {
    /// Each report is a running total, so it replaces the fields that it has. One without any count is no report.
    pub(super) fn over(&self, before: Usage) -> Option<Usage> {
        let (prompt, output) =
            (self.prompt_tokens.or(self.input_tokens), self.completion_tokens.or(self.output_tokens));
        prompt.or(output)?;
        let prompt = prompt.unwrap_or(before.prompt_tokens());
        let input = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        let read = input
            .cached_tokens
            .or(self.cached_tokens)
            .or(self.prompt_cache_hit_tokens)
            .unwrap_or(before.cache_read_tokens);
        let written = input.cache_write_tokens.unwrap_or(before.cache_write_tokens);
        let reasoning =
            self.completion_tokens_details.or(self.output_tokens_details).and_then(|details| details.reasoning_tokens);
        Some(Usage {
            input_tokens: prompt.saturating_sub(read).saturating_sub(written),
            cache_read_tokens: read,
            cache_write_tokens: written,
            // Gemini counts thinking only in the total.
            output_tokens: output
                .unwrap_or(before.output_tokens)
                .max(self.total_tokens.unwrap_or(0).saturating_sub(prompt)),
            reasoning_tokens: reasoning.unwrap_or(before.reasoning_tokens),
        })
    }
}
