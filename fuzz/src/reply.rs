//! What must hold for any body of a response.

use reode_llm::{Dialect, Message, Request, Script, Stop, Turn, fuzzing};
use serde::de::IgnoredAny;

use crate::block_on;

pub const DIALECTS: [Dialect; 3] = [Dialect::Chat, Dialect::Messages, Dialect::Responses];

pub fn check(dialect: Dialect, body: &[u8]) {
    let chunks = fuzzing::decode(dialect, [body]);
    assert_eq!(chunks, fuzzing::decode(dialect, body.chunks(1 + body.len() % 61)), "the size of the reads matters");
    let Ok(chunks) = chunks else { return };
    let Ok(reply) =
        block_on(Script::new([Turn::chunks(chunks)]).model().with_retry(reode_llm::Retry::never()).complete("Hi"))
    else {
        return;
    };

    let results = Vec::from_iter(reply.tool_calls().map(|call| {
        assert!(!call.id.is_empty() && !call.name.is_empty());
        call.arguments.parse::<serde_json::Map<_, _>>().expect("a call's arguments are no object");
        Message::from(call.result("done"))
    }));
    assert_eq!(reply.stop == Stop::ToolUse, !results.is_empty(), "calls come only with a clean stop");

    let origin = reply.origin.clone();
    let history = [vec![Message::user("Hi"), reply.into()], results].concat();
    let stored = serde_json::to_string(&history).unwrap();
    assert_eq!(serde_json::from_str::<Vec<Message>>(&stored).expect("the history cannot be read back"), history);
    for next in DIALECTS {
        let origin = if next == dialect { &origin } else { "another/model" };
        let body = fuzzing::encode(next, &Request::new(&history), origin).expect("the reply cannot be sent back");
        serde_json::from_slice::<IgnoredAny>(&body).expect("the next request is no JSON");
    }
}
