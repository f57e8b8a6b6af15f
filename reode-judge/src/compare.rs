//! Which of two submissions is the better, asked in both orders.

use futures::future;
use reode_llm::{Budget, Content, Spent};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Abstention, Error, Panel, Vote,
    panel::{Question, deadlock},
    prompt::{Prompt, object},
};

const ROLE: &str = "You compare two submissions, A and B, for the same task. First give your reason, then name the \
better one. What counts most is that a submission does precisely what the task asks, and agrees with the evidence. \
Their order, their length and their tone do not count.";

/// Two submissions for one task.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Pair {
    /// What was asked for.
    pub task: String,
    /// The first and the second payload.
    pub payloads: [Value; 2],
    /// Texts and images from which the payloads should follow.
    pub evidence: Vec<Content>,
    /// What makes one better, beside doing the task.
    pub instructions: String,
}

impl Pair {
    /// A pair without evidence or instructions.
    pub fn new(task: impl Into<String>, first: impl Into<Value>, second: impl Into<Value>) -> Self {
        let payloads = [first.into(), second.into()];
        Self { task: task.into(), payloads, evidence: Vec::new(), instructions: String::new() }
    }

    /// Adds texts or images to the evidence.
    pub fn evidence<C: Into<Content>>(mut self, evidence: impl IntoIterator<Item = C>) -> Self {
        self.evidence.extend(evidence.into_iter().map(Into::into));
        self
    }

    /// Sets what makes one better.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: instructions.into(), ..self }
    }
}

/// One payload of a [`Pair`], wherever it was shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The first.
    First,
    /// The second.
    Second,
}

impl Side {
    fn first_if(first: bool) -> Self {
        if first { Self::First } else { Self::Second }
    }
}

/// What one seat chose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Choice {
    /// The better payload.
    pub side: Side,
    /// The model's reason, in which A is the payload that it was shown first.
    pub reason: String,
}

/// The outcome of a [`Comparison`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preference {
    /// This one won in both orders.
    For(Side),
    /// The winner changed with the order, or the panel was split evenly.
    Tie,
    /// In at least one order, too few seats answered.
    Unjudged(Abstention),
}

/// What a panel made of a [`Pair`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Comparison {
    /// The outcome.
    pub preference: Preference,
    /// The winner in the given order and in the swapped order, as [`Calibration`](crate::Calibration) takes them.
    pub orders: [Option<Side>; 2],
    /// The votes in each order.
    pub votes: [Vec<Vote<Choice>>; 2],
    /// What the calls used.
    pub spent: Spent,
}

impl Panel {
    /// Votes on the pair in both orders at once, since models favour a position. Fails, before any call, if the panel
    /// has no seats or a model cannot take its settings.
    ///
    /// ```
    /// use reode_judge::{Pair, Panel, Preference, scripted_answer};
    /// use reode_llm::Script;
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), reode_judge::Error> {
    /// let biased = Script::from_fn(|_, asked| scripted_answer(asked, r#"{"reason": "It is first.", "better": "A"}"#));
    /// let comparison = Panel::from(biased.model()).compare(&Pair::new("Name a prime", 7, 9)).await?;
    /// assert_eq!(comparison.preference, Preference::Tie);
    /// # Ok(()) }
    /// ```
    pub async fn compare(&self, pair: &Pair) -> Result<Comparison, Error> {
        self.validate()?;
        let account = Budget::unlimited();
        let poll = async |order: Order| self.poll(&order, &order.prompt(pair), &account).await;
        let polls = <[_; 2]>::from(future::join(poll(Order { swapped: false }), poll(Order { swapped: true })).await);
        let orders = polls.each_ref().map(|(outcome, _)| outcome.map(Side::first_if));
        let mut open = polls.iter().filter(|(outcome, _)| outcome.is_none());
        let preference = match orders {
            [Some(given), Some(swapped)] if given == swapped => Preference::For(given),
            _ => {
                open.find_map(|(_, votes)| deadlock(votes, self.seats())).map_or(Preference::Tie, Preference::Unjudged)
            }
        };
        Ok(Comparison { preference, orders, votes: polls.map(|(_, votes)| votes), spent: account.spent() })
    }
}

struct Order {
    swapped: bool,
}

impl Order {
    fn prompt(&self, Pair { task, payloads: [first, second], evidence, instructions }: &Pair) -> Prompt {
        let (a, b) = if self.swapped { (second, first) } else { (first, second) };
        let answer =
            object([("reason", json!({"type": "string"})), ("better", json!({"type": "string", "enum": ["A", "B"]}))]);
        let role = format!("{ROLE}\n\n{instructions}");
        Prompt::new(role.trim_end(), answer, task, evidence, &[("submission-A", a), ("submission-B", b)])
    }
}

#[derive(Deserialize)]
struct Pick {
    reason: String,
    better: Position,
}

#[derive(Deserialize, PartialEq)]
enum Position {
    A,
    B,
}

impl Question for Order {
    type Raw = Pick;
    type Answer = Choice;
    const TIE_IS_NO: bool = false;

    fn read(&self, Pick { reason, better }: Pick) -> Result<Choice, String> {
        Ok(Choice { side: Side::first_if((better == Position::A) != self.swapped), reason })
    }

    fn is_aye(choice: &Choice) -> bool {
        choice.side == Side::First
    }
}
