//! From a name to a provider, and the catalogue. Models with a real address are only looked at, never called.

use reode_llm::*;

use crate::{
    server::{KEY, Server, with_keys},
    synthetic::*,
};

fn providers() -> Providers {
    with_keys(Providers::new())
}

fn problem(providers: &Providers, name: &str) -> String {
    providers.model(name).unwrap_err().to_string()
}

#[test]
fn the_name_picks_provider_dialect_and_address() {
    let names = [
        "claude-opus-4-6",
        "Claude-Opus-4-6",
        "GPT-6-Luna",
        "o3",
        "o4-mini",
        "codex-mini",
        " GLM-5\r\n",
        "glm-99",
        "Qwen3.8-Max",
        "qwq-plus",
        "KIMI-K3",
        "minimax-m3.1-flash",
        "minimax-M9",
        "gemini-4-neon",
        "DeepSeek-Flash",
        "anthropic.claude-opus-5-5",
        "us-gov.anthropic.claude-opus-4-6-v1",
        "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-5",
        "claude-haiku-4-5@20251001",
        "vertex/claude-opus-5-5",
        "qwen3:4b",
        "gpt-oss:20b",
        "ollama/llama3",
        "LlamaCpp/My-Model",
        "dashscope/glm-5.3",
        "openrouter/anthropic/claude-opus-5:free",
    ];
    let line = |name: &str| {
        let model = providers().model(name).unwrap();
        assert_eq!(model.name(), name.trim());
        format!("{name:?} is {} at {}\n", model.origin(), model.url().unwrap())
    };
    insta::assert_snapshot!(names.map(line).concat());
}

#[test]
fn a_base_url_has_the_form_that_the_vendors_sdk_takes() {
    for (name, variable, base, url) in [
        (CLAUDE, "ANTHROPIC_BASE_URL", "http://h/", "http://h/v1/messages"),
        (CLAUDE, "ANTHROPIC_BASE_URL", "http://h/gateway/v1", "http://h/gateway/v1/messages"),
        (GPT, "OPENAI_BASE_URL", "http://h/v1/", "http://h/v1/responses"),
        (GLM, "ZAI_BASE_URL", "http://h/api/coding/paas/v4\r", "http://h/api/coding/paas/v4/chat/completions"),
        ("MiniMax-M3", "MINIMAX_BASE_URL", "http://h/anthropic", "http://h/anthropic/v1/messages"),
        ("MiniMax-M3", "MINIMAX_BASE_URL", "http://h/v1", "http://h/v1/chat/completions"),
        ("vllm/Qwen/Qwen3-8B", "VLLM_BASE_URL", "http://h:8000/v1", "http://h:8000/v1/chat/completions"),
        ("qwen3:4b", "OLLAMA_BASE_URL", "http://h", "http://h/v1/chat/completions"),
        ("deepseek-flash", "DEEPSEEK_BASE_URL", "", "https://api.deepseek.com/chat/completions"),
    ] {
        assert_eq!(providers().var(variable, base).model(name).unwrap().url(), Some(url));
    }
    assert!(problem(&providers().var("ZAI_BASE_URL", "localhost:8080"), GLM).starts_with("ZAI_BASE_URL must be a URL"));
}

#[test]
fn an_unknown_name_is_an_error_that_suggests_the_nearest() {
    for (name, expected) in [
        ("gml-5", Some("glm-5")),
        ("sonnet-4-6", Some("claude-sonnet-4-6")),
        ("opnai/gpt-6-luna", Some("openai/gpt-6-luna")),
        ("llama3", None),
        ("o1x", None),
        ("완제품", None),
        ("", None),
        ("meta-llama/Llama-3", Some("openrouter/meta-llama/Llama-3")),
    ] {
        let error = providers().model(name).unwrap_err();
        assert!(
            ["claude-", "glm-", "MiniMax-", "vllm"].iter().all(|known| error.to_string().contains(known)),
            "{error}"
        );
        assert!(matches!(&error, Error::UnknownModel { nearest, .. } if nearest.as_deref() == expected), "{error}");
    }
    for name in ["gpt-oss-120b", "amazon.nova-pro-v1:0", "qwen/qwen3-max", "ft:gpt-4o:shop::1"] {
        assert!(matches!(providers().model(name), Err(Error::UnknownModel { .. })), "{name}");
    }
    assert!(problem(&providers(), "vllm/").contains("lacks a model"));
}

#[test]
fn a_missing_variable_is_named() {
    for (name, variable) in [
        (CLAUDE, "ANTHROPIC_API_KEY"),
        (GPT, "OPENAI_API_KEY"),
        (GLM, "ZAI_API_KEY"),
        ("qwen4-max", "DASHSCOPE_API_KEY"),
        ("kimi-k3", "MOONSHOT_API_KEY"),
        ("MiniMax-M3", "MINIMAX_API_KEY"),
        ("vllm/any", "VLLM_BASE_URL"),
        (BEDROCK, "AWS_REGION"),
        ("vertex/claude-opus-5", "CLOUD_ML_REGION"),
    ] {
        assert!(problem(&Providers::new().var("ZAI_API_KEY", " "), name).contains(variable), "{name}");
    }
    assert!(problem(&Providers::new().var("AWS_REGION", "us-east-1"), BEDROCK).contains("AWS_BEARER_TOKEN_BEDROCK"));
    assert!(Providers::new().model("qwen3:4b").is_ok());
}

#[tokio::test]
async fn each_model_goes_to_its_own_provider_with_its_own_key() {
    let (zai, anthropic) = (Server::start([chat_text("Hello")]).await, Server::start([claude_text("Hello")]).await);
    let providers = Providers::new()
        .var("ZAI_BASE_URL", &zai.url)
        .var("ANTHROPIC_BASE_URL", &anthropic.url)
        .var("ZHIPU_API_KEY", "z\r\n");
    assert!(matches!(providers.model(CLAUDE), Err(Error::MissingVariable { .. })));
    let providers = providers.var("ANTHROPIC_AUTH_TOKEN", "token");
    for model in [providers.model(GLM), providers.model(CLAUDE), providers.var("ANTHROPIC_API_KEY", "a").model(CLAUDE)]
    {
        model.unwrap().complete("Hi").await.unwrap();
    }
    let (zai, anthropic) = (zai.seen(), anthropic.seen());
    assert_eq!((zai.len(), &*zai[0].headers["authorization"]), (1, "Bearer z"));
    assert_eq!(anthropic[0].headers["authorization"], "Bearer token");
    assert_eq!((&*anthropic[1].headers["x-api-key"], anthropic[1].headers.get("authorization")), ("a", None));
}

#[test]
fn a_claude_name_is_refused_for_glms_own_servers() {
    assert!(problem(&providers(), "zai/claude-opus-4-6").contains("is a model of anthropic, not of zai"));
    assert!(providers().var("ANTHROPIC_BASE_URL", "http://gateway").model("anthropic/glm-5").is_ok());
}

#[tokio::test]
async fn a_vendor_is_added_at_run_time() {
    let server = Server::start([chat_text("Hello")]).await;
    let quirks = Quirks { max_tokens_field: "max_completion_tokens", ..Quirks::default() };
    let acme = Provider::new("acme-ai", Dialect::Chat, format!("{}/v2", server.url)).prefix("glm-acme-").quirks(quirks);
    let providers = Providers::new().provider(acme.clone());
    assert!(problem(&providers, "glm-acme-Big").contains("ACME_AI_API_KEY"));
    let model = providers.var("ACME_AI_API_KEY", KEY).model("glm-acme-Big").unwrap();
    model.complete(Request::user("Hi").max_tokens(9)).await.unwrap();
    Providers::new().provider(acme.key_optional()).model("acme-ai/small").unwrap().complete("Hi").await.unwrap();
    let seen = server.seen();
    assert_eq!((&*seen[0].path, &seen[0].json["model"]), ("/v2/chat/completions", &"glm-acme-Big".into()));
    assert_eq!(seen[0].json["max_completion_tokens"], 9);
    assert_eq!(seen[1].headers.get("authorization"), None);
}

#[test]
fn a_price_belongs_to_a_model_at_its_provider() {
    let providers = providers().var("VLLM_BASE_URL", "http://h");
    let input = |providers: &Providers, name| {
        providers.model(name).unwrap().profile().price.as_ref().map(|price| price.input.to_string())
    };
    for (name, dollars) in [
        ("claude-haiku-4-5-20251001", Some("$1.00")),
        ("gpt-5.4-mini-2026-03-17", Some("$0.75")),
        ("global.anthropic.claude-opus-4-6-v1", Some("$5.00")),
        (BEDROCK, Some("$1.10")),
        ("us-gov.anthropic.claude-opus-5", Some("$6.00")),
        ("claude-haiku-4-5@20251001", Some("$1.00")),
        ("claude-opus-5-9", None),
        ("glm-5-turbo", None),
        ("vllm/glm-5", None),
        ("dashscope/glm-5.3", None),
    ] {
        assert_eq!(input(&providers, name).as_deref(), dollars, "{name}");
    }
    assert_eq!(input(&providers.var("CLOUD_ML_REGION", "us-east5"), "vertex/claude-opus-5"), None);
}

#[test]
fn a_catalogue_overrides_only_what_it_names() {
    let file = "\u{feff}version = 1\r\n[[model]]\r\nprovider = 'zai'\r\nnames = ['GLM-5']\r\nprice = { input = 0.5, output = 2 }\r\n";
    let (before, after) = (providers().model(GLM).unwrap(), providers().catalog(file).unwrap().model(GLM).unwrap());
    assert_eq!(after.profile(), &Profile { price: Price::dollars(0.5, 2).ok(), ..before.profile().clone() });
    assert_eq!(after.id(), "glm-5");
}

#[test]
fn a_bad_catalogue_names_its_fault() {
    let entry = |facts| format!("version = 1\n[[model]]\nprovider = 'zai'\nnames = ['glm-5']\n{facts}");
    for (file, cause) in [
        ("version = 2".into(), "version = 1"),
        ("version = 1\n[[models]]".into(), "models"),
        (entry("max_ouput = 1"), "max_ouput"),
        (entry("max_output = -1"), "-1"),
        (entry("price = { input = -1, output = 1 }"), "not an amount of dollars"),
        (entry("price = { input = 1 }"), "output"),
        (entry("context = "), "line 5"),
    ] {
        let error = Providers::new().catalog(&file).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let misspelt = providers().catalog(&entry("context = 1").replace("zai", "zia")).unwrap();
    assert!(problem(&misspelt, GLM).contains("`zia`"));
}
