//! From tokens to money.

use serde::Deserialize;

use crate::{Result, Usage, Usd};

/// What a model charges for a million tokens.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For plain input.
    pub input: Usd,
    /// For output.
    pub output: Usd,
    /// For input read from the cache; the price of plain input if absent.
    pub cache_read: Option<Usd>,
    /// For input written to the cache; the price of plain input if absent.
    pub cache_write: Option<Usd>,
    /// The surcharge on a long prompt.
    pub long: Option<LongPrompt>,
}

/// The higher price of a whole call whose prompt is long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongPrompt {
    /// It applies to prompts of more tokens than this.
    pub over: u64,
    /// The price of each kind of input, in percent of the usual one.
    pub input_percent: u32,
    /// The price of output, in percent of the usual one.
    pub output_percent: u32,
}

impl Price {
    /// A price in dollars for a million tokens of input and of output.
    pub fn dollars(input: impl Into<f64>, output: impl Into<f64>) -> Result<Self> {
        Ok(Self { input: input.into().try_into()?, output: output.into().try_into()?, ..Self::default() })
    }

    /// The cost of one call, rounded up.
    pub fn cost(&self, usage: Usage) -> Usd {
        let times = |tokens: u64, price: Usd| u128::from(tokens) * u128::from(price.nanos());
        let input = times(usage.input_tokens, self.input)
            .saturating_add(times(usage.cache_read_tokens, self.cache_read.unwrap_or(self.input)))
            .saturating_add(times(usage.cache_write_tokens, self.cache_write.unwrap_or(self.input)));
        let long = self.long.filter(|long| usage.prompt_tokens() > long.over);
        let (input_percent, output_percent) = long.map_or((100, 100), |long| (long.input_percent, long.output_percent));
        let output = times(usage.output_tokens, self.output).saturating_mul(output_percent.into());
        let total = input.saturating_mul(input_percent.into()).saturating_add(output);
        Usd::from_nanos(total.div_ceil(100 * 1_000_000).try_into().unwrap_or(u64::MAX))
    }

    /// The most that a call of this size can cost, however the cache treats it.
    pub(crate) fn worst_cost(&self, input: u64, output: u64) -> Usd {
        let written = Usage { cache_write_tokens: input, ..Usage::new(0, output) };
        self.cost(Usage::new(input, output)).max(self.cost(written))
    }
}
