//! The three dialects: requests to bytes and bytes to chunks, with no I/O.

mod chat;
mod counts;
pub(crate) mod fault;
mod frames;
mod history;
mod messages;
mod reader;
mod responses;
mod sse;
mod text;
mod writer;

pub(crate) use self::reader::Reader;
use self::writer::Writer;
use crate::{Attempt, Chunk, Dialect, Effort, OutputSpec, Quirks, Request, Result, ToolResult, providers::Host};

/// How one model is spoken to.
pub(crate) struct Protocol {
    pub(crate) id: String,
    pub(crate) dialect: Dialect,
    pub(crate) host: Host,
    pub(crate) quirks: Quirks,
}

impl Protocol {
    pub(crate) fn encode(&self, attempt: &Attempt<'_>) -> Result<Vec<u8>> {
        let steps = history::steps(&attempt.request.messages, attempt.origin)?;
        let mut w = Writer::new();
        w.object(|w| match self.dialect {
            Dialect::Messages => messages::encode(w, self, attempt, &steps),
            Dialect::Responses => responses::encode(w, self, attempt, &steps),
            Dialect::Chat => chat::encode(w, self, attempt, &steps),
        });
        Ok(w.finish())
    }

    pub(crate) fn headers(&self, attempt: &Attempt<'_>) -> Vec<(&'static str, &'static str)> {
        if self.dialect == Dialect::Messages { messages::headers(self.host, attempt) } else { Vec::new() }
    }

    pub(crate) fn reader(&self) -> Reader {
        let decoder: Box<dyn Decoder> = match self.dialect {
            Dialect::Messages => Box::new(messages::Decode::new(self.quirks)),
            Dialect::Responses => Box::new(responses::Decode::new(self.quirks)),
            Dialect::Chat => Box::new(chat::Decode::new(self.quirks)),
        };
        Reader::new(decoder, self.quirks, self.host == Host::Bedrock)
    }
}

type Out = Vec<Chunk>;

/// Turns the JSON of a dialect into chunks.
trait Decoder: Send {
    /// Reads one event, and says whether it was the last.
    fn event(&mut self, json: &str, out: &mut Out) -> Result<bool>;

    /// Reads a whole reply that came in place of a stream.
    fn whole(&mut self, json: &str, out: &mut Out) -> Result<()>;

    /// Gives up what was held back for more input.
    fn end(&mut self, _out: &mut Out) {}
}

/// The pieces of the system prompt, if there is one. They are sent as one text, as some templates take no second.
fn system_prompt<'a>(request: &'a Request<'_>) -> Option<[&'a str; 3]> {
    let instruction = request.output.as_ref().map_or("", OutputSpec::instruction);
    match (request.system.trim().is_empty(), instruction.is_empty()) {
        (true, true) => None,
        (false, false) => Some([&request.system, "\n\n", instruction]),
        _ => Some([&request.system, "", instruction]),
    }
}

/// The pieces of a result's text, for the dialects that have no flag for a failure.
fn result_text(result: &ToolResult) -> impl Iterator<Item = &str> + Clone {
    let lines = result.content.iter().filter_map(|content| content.as_text()).flat_map(|text| ["\n", text]).skip(1);
    result.is_error.then_some("Error: ").into_iter().chain(lines)
}

/// OpenAI's word for an effort.
fn effort_name(effort: Effort) -> String {
    match effort {
        Effort::Off => "none".into(),
        Effort::On => "medium".into(),
        level => level.to_string(),
    }
}
