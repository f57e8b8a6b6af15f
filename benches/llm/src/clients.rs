//! The contestants. Each streams a reply, sees every piece of text, and ends with the whole reply.

use futures::{FutureExt, TryStreamExt, future::BoxFuture};

use crate::{
    Result,
    work::{DESCRIPTION, Dialect, MAX_TOKENS, QUESTION, SYSTEM, TOOLS, Work, schema},
};

/// The bytes of text that were streamed, and the text of the whole reply.
pub type Outcome = (usize, String);
/// Prepares a call. The peers take their request by value; it is cloned here, before the clock starts.
pub type Client = Box<dyn Fn() -> BoxFuture<'static, Result<Outcome>>>;

pub fn reode(url: &str, dialect: Dialect, work: Work) -> Result<Client> {
    use reode_llm::{Arguments, Chunk, Message, Part, Providers, Request, ToolCall, ToolSpec};
    let provider = match dialect {
        Dialect::Messages => "anthropic",
        Dialect::Responses => "openai",
        Dialect::Chat => "openrouter",
    };
    let variable = |suffix| format!("{}_{suffix}", provider.to_uppercase());
    let providers = Providers::new().var(variable("BASE_URL"), format!("{url}/v1")).var(variable("API_KEY"), "key");
    let model = providers.model(&format!("{provider}/{}", dialect.model()))?;
    let mut history = vec![Message::user(QUESTION)];
    for turn in work.history() {
        let call = ToolCall::new(turn.id, TOOLS[0], Arguments::of(&turn.arguments)?);
        let result = call.result(turn.result).into();
        history.extend([
            Message::Assistant { parts: vec![Part::Text(turn.text), Part::ToolCall(call)], origin: None },
            result,
        ]);
    }
    let tools = TOOLS.map(|name| ToolSpec::new(name, DESCRIPTION, schema())).to_vec().leak();
    let request = Request::new(history.leak()).system(SYSTEM).tools(tools).max_tokens(MAX_TOKENS);
    Ok(Box::new(move || {
        let (model, request) = (model.clone(), request.clone());
        async move {
            let (mut stream, mut streamed) = (model.stream(request), 0);
            while let Some(chunk) = stream.try_next().await? {
                if let Chunk::Text(text) = chunk {
                    streamed += text.len();
                }
            }
            Ok((streamed, stream.reply().await?.text()))
        }
        .boxed()
    }))
}

pub fn genai(url: &str, dialect: Dialect, work: Work) -> Result<Client> {
    use genai::{ModelIden, ServiceTarget, adapter::AdapterKind, chat::*, resolver::*};
    let adapter = match dialect {
        Dialect::Messages => AdapterKind::Anthropic,
        Dialect::Responses => AdapterKind::OpenAIResp,
        Dialect::Chat => AdapterKind::OpenAI,
    };
    let target = ServiceTarget {
        model: ModelIden::new(adapter, dialect.model()),
        endpoint: Endpoint::from_owned(format!("{url}/v1/")),
        auth: AuthData::Key("key".into()),
    };
    let mut history = vec![ChatMessage::user(QUESTION)];
    for turn in work.history() {
        let call = ToolCall {
            call_id: turn.id,
            fn_name: TOOLS[0].into(),
            fn_arguments: turn.arguments,
            thought_signatures: None,
        };
        let result = ToolResponse::from_tool_call(&call, turn.result).into();
        history.extend([
            ChatMessage::assistant(MessageContent::from_text(turn.text).append(ContentPart::ToolCall(call))),
            result,
        ]);
    }
    let tools = TOOLS.map(|name| Tool::new(name).with_description(DESCRIPTION).with_schema(schema()));
    let request = ChatRequest::new(history).with_system(SYSTEM).with_tools(tools);
    let options =
        ChatOptions::default().with_max_tokens(MAX_TOKENS).with_capture_content(true).with_capture_usage(true);
    let client = genai::Client::new()?;
    Ok(Box::new(move || {
        let (client, target, request, options) = (client.clone(), target.clone(), request.clone(), options.clone());
        async move {
            let mut stream = client.exec_chat_stream(target, request, Some(&options)).await?.stream;
            let (mut streamed, mut whole) = (0, None);
            while let Some(event) = stream.try_next().await? {
                match event {
                    ChatStreamEvent::Chunk(chunk) => streamed += chunk.content.len(),
                    ChatStreamEvent::End(end) => whole = end.captured_content.and_then(MessageContent::into_first_text),
                    _ => {}
                }
            }
            Ok((streamed, whole.unwrap_or_default()))
        }
        .boxed()
    }))
}

pub fn rig(url: &str, dialect: Dialect, work: Work) -> Result<Client> {
    use rig_core::{
        completion::{CompletionRequest, ToolDefinition},
        message::*,
        providers::{anthropic::AnthropicConfig, openai::OpenAIConfig},
        streaming::{Item, StreamEvent},
    };
    let mut history = vec![Message::user(QUESTION)];
    for turn in work.history() {
        let name = ToolName::new(TOOLS[0])?;
        let result = Message::tool_result(CallId::from_wire(&turn.id), name.clone(), turn.result);
        let said = vec![AssistantContent::text(turn.text), AssistantContent::tool_call(turn.id, name, turn.arguments)];
        history.extend([Message::Assistant(AssistantMessage::new(said)), result]);
    }
    let tools = TOOLS.iter().map(|name| Ok(ToolDefinition::new(ToolName::new(*name)?, DESCRIPTION, schema())));
    let request = CompletionRequest::from(history)
        .preamble(SYSTEM)
        .tools(tools.collect::<Result<Vec<_>>>()?)
        .max_tokens(u64::from(MAX_TOKENS));
    // Each dialect's model is a type of its own.
    macro_rules! client {
        ($model:expr) => {{
            let model = $model;
            Box::new(move || {
                let (model, request) = (model.clone(), request.clone());
                async move {
                    let (mut stream, mut streamed) = (model.stream(request)?, 0);
                    while let Some(item) = stream.try_next().await? {
                        if let Item::Event(StreamEvent::Text { text, .. }) = item {
                            streamed += text.len();
                        }
                    }
                    Ok((streamed, stream.finish().await?.text()))
                }
                .boxed()
            })
        }};
    }
    let openai = OpenAIConfig::new("key").with_base_url(format!("{url}/v1")).client();
    Ok(match dialect {
        Dialect::Messages => {
            client!(AnthropicConfig::new("key").with_base_url(url).client().completion(dialect.model()))
        }
        Dialect::Responses => client!(openai.responses(dialect.model())),
        Dialect::Chat => client!(openai.chat(dialect.model())),
    })
}
