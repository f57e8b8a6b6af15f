//! The models that vote, and how they are asked.

use futures::{StreamExt, stream::FuturesUnordered};
use reode_llm::{Budget, Effort, Message, Model, Request, Structured};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{Abstention, Cause, Error, Vote, prompt::Prompt, tally::Tally};

const MOST_SEATS: usize = 1_000;

/// The models that judge. Each has as many seats as there are samples; a [`Model`] converts into a panel of one seat.
///
/// A pass needs more than half of all seats, whether or not they answer. A majority is asked at once, further seats
/// only as dissent or failure makes them necessary, and calls are cancelled as soon as the outcome is settled.
#[derive(Clone, Debug)]
#[must_use]
pub struct Panel {
    models: Vec<Model>,
    samples: usize,
    eager: bool,
    early_stop: bool,
    require_enforced: bool,
    max_tokens: Option<u32>,
    temperature: Option<f64>,
    effort: Option<Effort>,
}

impl From<Model> for Panel {
    fn from(model: Model) -> Self {
        Self::new([model])
    }
}

/// A kind of question that a panel can vote on.
pub(crate) trait Question: Sync {
    /// The answer as a model writes it.
    type Raw: DeserializeOwned;
    type Answer: Send;
    const TIE_IS_NO: bool;

    /// Checks the whole answer, and says what is wrong with it.
    fn read(&self, raw: Self::Raw) -> Result<Self::Answer, String>;

    fn is_aye(answer: &Self::Answer) -> bool;
}

impl Panel {
    /// A panel with one seat for each model.
    pub fn new(models: impl IntoIterator<Item = Model>) -> Self {
        Self {
            models: models.into_iter().collect(),
            samples: 1,
            eager: false,
            early_stop: true,
            require_enforced: false,
            max_tokens: None,
            temperature: None,
            effort: None,
        }
    }

    /// Sets how many seats each model has. The default is 1; an odd number of seats cannot tie.
    pub fn samples(self, samples: usize) -> Self {
        Self { samples, ..self }
    }

    /// Asks every seat at once, so that a slow one holds nothing up, at the price of the calls that are cancelled.
    /// Off by default.
    pub fn eager(self, eager: bool) -> Self {
        Self { eager, ..self }
    }

    /// Sets whether to stop once the outcome is settled, as is the default. The full vote always has the same outcome;
    /// it asks every seat at once, and its agreement is that of the whole panel.
    pub fn early_stop(self, early_stop: bool) -> Self {
        Self { early_stop, ..self }
    }

    /// Refuses models whose provider cannot enforce the answer's schema. Off by default.
    pub fn require_enforced(self, require_enforced: bool) -> Self {
        Self { require_enforced, ..self }
    }

    /// Caps each answer, thinking included. The default is that of [`Request::max_tokens`].
    pub fn max_tokens(self, max_tokens: impl Into<Option<u32>>) -> Self {
        Self { max_tokens: max_tokens.into(), ..self }
    }

    /// Sets the temperature. By default none is sent.
    pub fn temperature(self, temperature: impl Into<Option<f64>>) -> Self {
        Self { temperature: temperature.into(), ..self }
    }

    /// Sets how hard the models think. By default the provider decides.
    pub fn effort(self, effort: impl Into<Option<Effort>>) -> Self {
        Self { effort: effort.into(), ..self }
    }

    /// Charges every call to `budget`. Fails if it limits money and a model's price is unknown.
    pub fn with_budget(self, budget: &Budget) -> Result<Self, Error> {
        let models = self.models.into_iter().map(|model| model.with_budget(budget)).collect::<Result<_, _>>()?;
        Ok(Self { models, ..self })
    }

    /// The models.
    pub fn models(&self) -> &[Model] {
        &self.models
    }

    /// The number of seats.
    pub fn seats(&self) -> usize {
        self.models.len().saturating_mul(self.samples)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        if !(1..=MOST_SEATS).contains(&self.seats()) {
            let seats = self.seats();
            return Err(Error::Panel(format!("models times samples is {seats}, and must be 1 to {MOST_SEATS}")));
        }
        self.models.iter().try_for_each(|model| {
            if self.require_enforced && !enforces(model) {
                let name = model.name();
                return Err(Error::Panel(format!(
                    "`{name}` cannot enforce a schema, which `require_enforced` demands"
                )));
            }
            Ok(model.check(&self.request(&[]))?)
        })
    }

    fn request<'a>(&self, messages: &'a [Message]) -> Request<'a> {
        Request::new(messages).max_tokens(self.max_tokens).temperature(self.temperature).effort(self.effort)
    }

    /// The outcome, and the votes that settled it, in the order of the seats. The calls are also entered in `account`.
    pub(crate) async fn poll<Q: Question>(
        &self,
        question: &Q,
        prompt: &Prompt,
        account: &Budget,
    ) -> (Option<bool>, Vec<Vote<Q::Answer>>) {
        let mut seats = self.models.iter().cycle().take(self.seats()).enumerate();
        let (mut tally, mut asked, mut votes) =
            (Tally::new(self.seats(), Q::TIE_IS_NO), FuturesUnordered::new(), Vec::new());
        while !(self.early_stop && tally.is_settled()) {
            while (self.eager || !self.early_stop || asked.len() < tally.wanted())
                && let Some((seat, model)) = seats.next()
            {
                asked.push(async move {
                    let answer = self.ask(model, question, prompt, account).await;
                    (seat, Vote { model: model.name().to_owned(), enforced: enforces(model), answer })
                });
            }
            let Some((seat, vote)) = asked.next().await else { break };
            tally.count(vote.answer.as_ref().ok().map(Q::is_aye));
            votes.push((seat, vote));
        }
        votes.sort_by_key(|(seat, _)| *seat);
        (tally.outcome(), votes.into_iter().map(|(_, vote)| vote).collect())
    }

    /// Asks one seat, and once more if its answer is malformed. No other fault would go away by asking again.
    async fn ask<Q: Question>(
        &self,
        model: &Model,
        question: &Q,
        prompt: &Prompt,
        account: &Budget,
    ) -> Result<Q::Answer, Abstention> {
        let model = model.clone().with_budget(account)?;
        match self.ask_once(&model, question, prompt).await {
            Err(Abstention { cause: Cause::Malformed, .. }) => self.ask_once(&model, question, prompt).await,
            answer => answer,
        }
    }

    async fn ask_once<Q: Question>(
        &self,
        model: &Model,
        question: &Q,
        prompt: &Prompt,
    ) -> Result<Q::Answer, Abstention> {
        #[derive(Deserialize)]
        struct Sealed<T> {
            seal: String,
            answer: T,
        }
        let request = self.request(&prompt.messages).system(&prompt.system).output(prompt.output.clone());
        let reply = model.complete(request).await?;
        let Sealed { seal, answer } = prompt.output.parse(&reply)?;
        if seal != prompt.seal {
            return Err(Abstention::new(Cause::Malformed, "the answer lacks the seal, so it may be a quotation"));
        }
        question.read(answer).map_err(|problem| Abstention::new(Cause::Malformed, problem))
    }
}

fn enforces(model: &Model) -> bool {
    model.profile().structured == Structured::Schema
}

/// Why `votes` settled nothing, unless they tied. A spent budget comes first, since callers treat it apart.
pub(crate) fn deadlock<T>(votes: &[Vote<T>], seats: usize) -> Option<Abstention> {
    let silent = || votes.iter().filter_map(|vote| Some((&vote.model, vote.answer.as_ref().err()?)));
    let (model, why) = silent().min_by_key(|(_, why)| why.cause != Cause::Budget)?;
    let message = match seats {
        1 => format!("`{model}` gave no answer: {why}"),
        _ => format!("{} of {seats} seats gave no answer, among them `{model}`: {why}", silent().count()),
    };
    Some(Abstention::new(why.cause, message))
}
