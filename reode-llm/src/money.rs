//! Money, in integers.

use std::{fmt, iter::Sum, ops::Add, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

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
