//! Tokens and money, in integers.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign},
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Tokens used. The three kinds of input do not overlap, whichever way the provider counts them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Input that was neither read from the cache nor written to it.
    pub input_tokens: u64,
    /// Input that was read from the cache.
    pub cache_read_tokens: u64,
    /// Input that was written to the cache.
    pub cache_write_tokens: u64,
    /// Output, reasoning included.
    pub output_tokens: u64,
    /// The part of the output that was reasoning, where the provider says.
    pub reasoning_tokens: u64,
}

impl Usage {
    /// Plain input and output.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    /// All input, cached or not: the size of the prompt.
    pub fn prompt_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.cache_read_tokens).saturating_add(self.cache_write_tokens)
    }

    /// All input and output.
    pub fn total_tokens(&self) -> u64 {
        self.prompt_tokens().saturating_add(self.output_tokens)
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            cache_read_tokens: self.cache_read_tokens.saturating_add(other.cache_read_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_add(other.cache_write_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            reasoning_tokens: self.reasoning_tokens.saturating_add(other.reasoning_tokens),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

/// US dollars, counted in billionths. It is parsed and serialised as a number of dollars.
///
/// ```
/// # use reode_llm::Usd;
/// let sum = "0.1".parse::<Usd>()? + "0.2".parse()?;
/// assert_eq!(sum.to_string(), "$0.30");
/// assert_eq!(sum.nanos(), 300_000_000);
/// # Ok::<(), reode_llm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Usd(u64);

const NANOS: u64 = 1_000_000_000;

impl Usd {
    /// Nothing.
    pub const ZERO: Self = Self(0);

    /// So many billionths of a dollar.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// The amount in billionths of a dollar.
    pub const fn nanos(self) -> u64 {
        self.0
    }

    /// The amount in dollars.
    pub fn dollars(self) -> f64 {
        self.0 as f64 / NANOS as f64
    }
}

impl TryFrom<f64> for Usd {
    type Error = Error;

    fn try_from(dollars: f64) -> Result<Self> {
        match dollars.is_finite() && dollars >= 0.0 {
            true => Ok(Self((dollars * NANOS as f64).round() as u64)),
            false => Err(not_money(dollars)),
        }
    }
}

impl FromStr for Usd {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.trim().trim_start_matches('$').parse::<f64>().map_err(|_| not_money(text))?.try_into()
    }
}

fn not_money(value: impl fmt::Display) -> Error {
    Error::Config(format!("`{value}` is not an amount of dollars; write a number such as 2.50"))
}

impl From<Usd> for f64 {
    fn from(amount: Usd) -> Self {
        amount.dollars()
    }
}

impl Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sum for Usd {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = format!("{:09}", self.0 % NANOS);
        write!(f, "${}.{:0<2}", self.0 / NANOS, fraction.trim_end_matches('0'))
    }
}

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
        let times = |tokens: u64, price: Usd| u128::from(tokens) * u128::from(price.0);
        let input = times(usage.input_tokens, self.input)
            .saturating_add(times(usage.cache_read_tokens, self.cache_read.unwrap_or(self.input)))
            .saturating_add(times(usage.cache_write_tokens, self.cache_write.unwrap_or(self.input)));
        let long = self.long.filter(|long| usage.prompt_tokens() > long.over);
        let (input_percent, output_percent) = long.map_or((100, 100), |long| (long.input_percent, long.output_percent));
        let output = times(usage.output_tokens, self.output).saturating_mul(output_percent.into());
        let total = input.saturating_mul(input_percent.into()).saturating_add(output);
        Usd(total.div_ceil(100 * 1_000_000).try_into().unwrap_or(u64::MAX))
    }

    /// The most that a call of this size can cost, however the cache treats it.
    pub(crate) fn worst_cost(&self, input: u64, output: u64) -> Usd {
        let written = Usage { cache_write_tokens: input, ..Usage::new(0, output) };
        self.cost(Usage::new(input, output)).max(self.cost(written))
    }
}
