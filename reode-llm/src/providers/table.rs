//! The built-in providers.

use super::provider::{
    Dialect::{self, Chat, Messages, Responses},
    Host::{self, Bedrock, Local, Maker, MakerWithChat, Market, Vertex},
    Provider, Quirks, ThinkingSwitch,
};
use crate::FaultKind::{Auth, ContextOverflow, Filtered, Invalid, NotFound, Quota, RateLimit, Server};

pub(super) fn built_in() -> Vec<Provider> {
    let plain = Quirks::default();
    let zai = Quirks {
        codes: &[
            (Quota, &["1113", "1304", "1308", "1309", "1310", "1311"]),
            (Quota, &["1314", "1315", "1316", "1317", "1318", "1319", "1320", "1321"]),
            (Invalid, &["1210", "1214"]),
            (NotFound, &["1211"]),
            (ContextOverflow, &["1261"]),
            (Filtered, &["1301"]),
            (RateLimit, &["1302", "1303", "1305"]),
            (Server, &["1234"]),
        ],
        thinking: ThinkingSwitch::TypeKept,
        // Without it a call arrives whole, after a silence that can outlast the idle time-out.
        tool_flags: &["tool_stream"],
        ..plain
    };
    let dashscope = Quirks {
        codes: &[
            (RateLimit, &["insufficient_quota", "Throttling.AllocationQuota"]),
            (Quota, &["Arrearage"]),
            (Filtered, &["data_inspection_failed"]),
        ],
        thinking: ThinkingSwitch::Flag,
        flags: &["preserve_thinking"],
        tool_flags: &["parallel_tool_calls"],
        ..plain
    };
    let moonshot = Quirks { thinking: ThinkingSwitch::Type, reasoning_placeholder: Some("."), ..plain };
    let deepseek = Quirks { thinking: ThinkingSwitch::Type, reasoning_placeholder: Some(""), ..plain };
    let minimax = Quirks {
        codes: &[
            (Auth, &["1004", "2049"]),
            (Quota, &["1008", "2056"]),
            (Invalid, &["2013"]),
            (Filtered, &["1026"]),
            (RateLimit, &["1002", "2062"]),
            (Server, &["1000", "2064"]),
        ],
        max_tokens_field: "max_completion_tokens",
        think_tags: true,
        flags: &["reasoning_split"],
        ..plain
    };
    // The base64 of `skip_thought_signature_validator`.
    let signature_placeholder = Some("c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=");
    let gemini = Quirks { reasoning_field: None, signature_placeholder, ..plain };
    let openrouter = Quirks { thinking: ThinkingSwitch::Object, reasoning_field: Some("reasoning"), ..plain };
    let local = Quirks { reasoning_field: Some("reasoning"), think_tags: true, ..plain };
    let llamacpp = Quirks {
        phrases: &[(Invalid, &["--jinja", "not supported", "unsupported", "failed to parse"])],
        think_tags: true,
        tool_flags: &["parallel_tool_calls"],
        ..plain
    };

    type Names = &'static [&'static str];
    #[rustfmt::skip]
    let rows: [(&str, Host, Dialect, &str, Names, Names, Quirks); 14] = [
        ("anthropic", Maker, Messages, "https://api.anthropic.com", &["claude-"], &["ANTHROPIC_AUTH_TOKEN"], plain),
        ("openai", Maker, Responses, "https://api.openai.com/v1", &["gpt-", "o1", "o3", "o4", "chatgpt", "codex"], &[], plain),
        ("zai", Maker, Chat, "https://api.z.ai/api/paas/v4", &["glm-"], &["ZHIPU_API_KEY", "BIGMODEL_API_KEY"], zai),
        ("dashscope", Market, Chat, "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", &["qwen", "qwq"], &[], dashscope),
        ("moonshot", Maker, Chat, "https://api.moonshot.ai/v1", &["kimi-", "moonshot-"], &[], moonshot),
        ("minimax", MakerWithChat, Messages, "https://api.minimax.io/anthropic", &["MiniMax-"], &[], minimax),
        ("gemini", Maker, Chat, "https://generativelanguage.googleapis.com/v1beta/openai", &["gemini-"], &["GOOGLE_API_KEY"], gemini),
        ("deepseek", Maker, Chat, "https://api.deepseek.com", &["deepseek-"], &[], deepseek),
        ("bedrock", Bedrock, Messages, "", &["anthropic.claude-", "arn:aws"], &["AWS_BEARER_TOKEN_BEDROCK"], plain),
        ("vertex", Vertex, Messages, "", &[], &[], plain),
        ("openrouter", Market, Chat, "https://openrouter.ai/api/v1", &[], &[], openrouter),
        ("ollama", Local, Chat, "http://localhost:11434", &[], &[], local),
        ("vllm", Local, Chat, "", &[], &[], local),
        ("llamacpp", Local, Chat, "http://localhost:8080", &[], &[], llamacpp),
    ];
    let provider = |(name, host, dialect, url, prefixes, other_keys, quirks): (_, _, _, &str, Names, _, _)| Provider {
        prefixes: prefixes.iter().map(ToString::to_string).collect(),
        needs_key: host != Local,
        quirks,
        other_keys,
        host,
        ..Provider::new(name, dialect, url)
    };
    rows.into_iter().map(provider).collect()
}
