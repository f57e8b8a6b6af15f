//! Folds chunks into a reply. Every backend goes through here, so the rules on tool calls hold for all of them.

use crate::{
    Adjustment, Arguments, BadArguments, CallDelta, Chunk, Error, Model, Part, Reasoning, Reply, Result, Stop,
    ToolCall, Usage,
};

#[derive(Default)]
pub(crate) struct Fold {
    parts: Vec<Part>,
    /// Each call so far, with its place in `parts`.
    calls: Vec<(usize, CallDelta)>,
    id: Option<String>,
    served_by: Option<String>,
    pub(crate) stop: Option<Stop>,
    pub(crate) usage: Option<Usage>,
    /// The bytes of text, reasoning and arguments so far.
    pub(crate) written: u64,
}

impl Fold {
    pub(crate) fn push(&mut self, chunk: &Chunk) -> Result<()> {
        match chunk {
            Chunk::Start { id, model } => (self.id, self.served_by) = (id.clone(), model.clone()),
            Chunk::Text(more) => {
                self.written += more.len() as u64;
                match self.parts.last_mut() {
                    Some(Part::Text(text)) => text.push_str(more),
                    _ => self.parts.push(Part::Text(more.clone())),
                }
            }
            Chunk::Reasoning(more) => {
                self.written += more.len() as u64;
                self.reason(|reasoning| reasoning.text.push_str(more));
            }
            Chunk::Signature(signature) => self.reason(|reasoning| reasoning.signature = Some(signature.clone())),
            Chunk::Phase(phase) => self.parts.push(Part::Phase(phase.clone())),
            Chunk::Call(delta) => self.call(delta)?,
            Chunk::Usage(usage) => self.usage = Some(*usage),
            Chunk::Stop(stop) => self.stop = Some(stop.clone()),
            Chunk::Restart => return Err(Error::Malformed("a backend must fail instead of restarting".into())),
        }
        Ok(())
    }

    pub(crate) fn has_output(&self) -> bool {
        !self.parts.is_empty()
    }

    /// Changes the reasoning that is still open, or a new one.
    fn reason(&mut self, change: impl FnOnce(&mut Reasoning)) {
        if let Some(Part::Reasoning(open @ Reasoning { signature: None, .. })) = self.parts.last_mut() {
            return change(open);
        }
        let mut reasoning = Reasoning::default();
        change(&mut reasoning);
        self.parts.push(Part::Reasoning(reasoning));
    }

    fn call(&mut self, delta: &CallDelta) -> Result<()> {
        self.written += delta.arguments.len() as u64;
        if delta.index == self.calls.len() {
            self.calls.push((self.parts.len(), CallDelta::default()));
            self.parts.push(Part::ToolCall(ToolCall::new("", "", Arguments::default())));
        }
        let Some((_, call)) = self.calls.get_mut(delta.index) else {
            return Err(Error::Malformed(format!("tool call {} began before the calls ahead of it", delta.index)));
        };
        call.arguments.push_str(&delta.arguments);
        call.id = call.id.take().or_else(|| delta.id.clone());
        call.name = call.name.take().or_else(|| delta.name.clone());
        call.signature = call.signature.take().or_else(|| delta.signature.clone());
        Ok(())
    }

    pub(crate) fn finish(self, model: &Model, adjustments: Vec<Adjustment>, retries: u32) -> Result<Reply> {
        let stop = match (self.stop.ok_or(Error::Incomplete)?, self.calls.is_empty()) {
            (Stop::EndTurn, false) => Stop::ToolUse,
            (Stop::ToolUse, true) => {
                return Err(Error::Malformed("the model stopped to call a tool, but no call came".into()));
            }
            (stop, _) => stop,
        };
        let mut reply = Reply {
            parts: self.parts,
            origin: model.origin().into(),
            id: self.id,
            served_by: self.served_by,
            stop,
            usage: self.usage.unwrap_or_default(),
            cost: self.usage.zip(model.profile().price.as_ref()).map(|(usage, price)| price.cost(usage)),
            adjustments,
            retries,
        };
        let last = self.calls.len().saturating_sub(1);
        for (index, (place, call)) in self.calls.into_iter().enumerate() {
            let name = call.name.filter(|name| !name.is_empty());
            let arguments = match call.arguments.trim() {
                // The model may have meant to write more, even if what it wrote so far parses.
                _ if reply.stop != Stop::ToolUse && index == last => Err(format!("were cut off by `{}`", reply.stop)),
                _ if name.is_none() => Err("came without the name of a tool".into()),
                "" => Ok(Arguments::default()),
                text => text.parse().map_err(|error| format!("are not a JSON object: {error}")),
            };
            let name = name.unwrap_or_default();
            match arguments {
                Ok(arguments) => {
                    let id = call.id.filter(|id| !id.is_empty()).unwrap_or_else(|| format!("call_{index}"));
                    reply.parts[place] = Part::ToolCall(ToolCall { id, name, arguments, signature: call.signature });
                }
                Err(problem) => {
                    reply.parts.retain(|part| part.as_call().is_none());
                    return Err(Error::Arguments(Box::new(BadArguments {
                        tool: name,
                        text: call.arguments,
                        problem,
                        reply,
                    })));
                }
            }
        }
        Ok(reply)
    }
}
