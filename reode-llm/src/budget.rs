//! A limit on spending that concurrent calls share.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::{Error, Price, Result, Usage, Usd};

/// A limit on money or tokens, and the account of what was spent. Clones share both.
///
/// Each call first reserves the most that it could cost, and settles for what it did cost. A call that does not fit
/// waits for those in flight. If it still does not fit, its `max_tokens` is lowered to what is left, and when that
/// is too little it fails with [`Error::Budget`] without being sent.
///
/// ```
/// # use reode_llm::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// let budget = Budget::dollars(5);
/// let script = Script::new([Turn::text("Hello").usage(Usage::new(1_000, 200))]);
/// let model = script.model().with_price(Price::dollars(3, 15)?).with_budget(&budget)?;
/// model.complete("Hi").await?;
/// assert_eq!(budget.spent().cost, Some("0.006".parse()?));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Budget(Arc<Account>);

#[derive(Debug)]
struct Account {
    limit: Option<Limit>,
    books: Mutex<Books>,
    settled: Notify,
}

#[derive(Debug, Default)]
struct Books {
    spent: Spent,
    /// Reserved by calls in flight, in the unit of the limit.
    held: u64,
}

/// The size of a [`Budget`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// An amount of money.
    Money(Usd),
    /// A number of tokens of every kind.
    Tokens(u64),
}

impl Limit {
    fn amount(self) -> u64 {
        match self {
            Self::Money(money) => money.nanos(),
            Self::Tokens(tokens) => tokens,
        }
    }

    fn in_same_unit(self, amount: u64) -> Self {
        match self {
            Self::Money(_) => Self::Money(Usd::from_nanos(amount)),
            Self::Tokens(_) => Self::Tokens(amount),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Money(money) => money.fmt(f),
            Self::Tokens(tokens) => write!(f, "{tokens} tokens"),
        }
    }
}

/// What the calls under a [`Budget`] have used.
///
/// A call that was cancelled, broke off or reported no usage is counted at one token for each byte, which errs high.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spent {
    /// The tokens.
    pub usage: Usage,
    /// Their cost; `None` once a model of unknown price was used.
    pub cost: Option<Usd>,
}

impl Default for Spent {
    fn default() -> Self {
        Self { usage: Usage::default(), cost: Some(Usd::ZERO) }
    }
}

impl Budget {
    /// A budget of the given size, or an account without a limit.
    pub fn new(limit: impl Into<Option<Limit>>) -> Self {
        Self(Arc::new(Account { limit: limit.into(), books: Mutex::default(), settled: Notify::new() }))
    }

    /// A limit on money. An amount that is negative or not finite allows nothing.
    pub fn dollars(dollars: impl Into<f64>) -> Self {
        Self::new(Limit::Money(dollars.into().try_into().unwrap_or(Usd::ZERO)))
    }

    /// A limit on tokens, which needs no price.
    pub fn tokens(tokens: u64) -> Self {
        Self::new(Limit::Tokens(tokens))
    }

    /// An account that only counts.
    pub fn unlimited() -> Self {
        Self::new(None)
    }

    /// The limit, if there is one.
    pub fn limit(&self) -> Option<Limit> {
        self.0.limit
    }

    /// What has been settled so far.
    pub fn spent(&self) -> Spent {
        self.books().spent
    }

    /// Enters spending from elsewhere, such as that of a run before it was resumed.
    pub fn charge(&self, more: Spent) {
        let spent = &mut self.books().spent;
        spent.usage += more.usage;
        spent.cost = spent.cost.zip(more.cost).map(|(before, more)| before + more);
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.0.books.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells budgets apart, and gives them an order in which to be reserved without a deadlock.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn check_price(&self, model: &str, price: Option<&Price>) -> Result<()> {
        match (self.limit(), price) {
            (Some(Limit::Money(_)), None) => Err(Error::UnknownPrice { model: model.into() }),
            _ => Ok(()),
        }
    }

    /// Reserves a call, and lowers `call.output` if no more is left. There is nothing to hold without a limit.
    pub(crate) async fn reserve(&self, call: &mut Estimate<'_>) -> Result<Option<Hold>> {
        let Some(limit) = self.limit() else { return Ok(None) };
        loop {
            // Made before looking, so that a settlement in between is not missed.
            let settled = self.0.settled.notified();
            if let Some(amount) = self.try_reserve(limit, call)? {
                return Ok(Some(Hold { budget: self.clone(), amount }));
            }
            settled.await;
        }
    }

    fn try_reserve(&self, limit: Limit, call: &mut Estimate<'_>) -> Result<Option<u64>> {
        let mut books = self.books();
        let left = limit.amount().saturating_sub(match limit {
            Limit::Money(_) => books.spent.cost.map_or(u64::MAX, Usd::nanos),
            Limit::Tokens(_) => books.spent.usage.total_tokens(),
        });
        let least = call.output.min(call.least_output);
        let needed = call.worst(limit, least);
        if needed > left {
            return Err(Error::Budget { limit, left: limit.in_same_unit(left), needed: limit.in_same_unit(needed) });
        }
        if call.worst(limit, call.output) > left.saturating_sub(books.held) {
            if books.held > 0 {
                return Ok(None);
            }
            let (mut fits, mut too_many) = (least, call.output);
            while too_many - fits > 1 {
                let middle = fits.midpoint(too_many);
                *(if call.worst(limit, middle) <= left { &mut fits } else { &mut too_many }) = middle;
            }
            call.output = fits;
        }
        let amount = call.worst(limit, call.output);
        books.held += amount;
        Ok(Some(amount))
    }
}

/// The upper bounds of a call that is about to be made.
pub(crate) struct Estimate<'a> {
    pub(crate) price: Option<&'a Price>,
    pub(crate) input: u64,
    pub(crate) output: u32,
    /// With less room than this, the call is not worth making.
    pub(crate) least_output: u32,
}

impl Estimate<'_> {
    fn worst(&self, limit: Limit, output: u32) -> u64 {
        match limit {
            Limit::Money(_) => self.price.map_or(u64::MAX, |price| price.worst_cost(self.input, output.into()).nanos()),
            Limit::Tokens(_) => self.input.saturating_add(output.into()),
        }
    }
}

/// A reservation, released when dropped. Charge the real cost first.
pub(crate) struct Hold {
    budget: Budget,
    amount: u64,
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.budget.books().held -= self.amount;
        self.budget.0.settled.notify_waiters();
    }
}
