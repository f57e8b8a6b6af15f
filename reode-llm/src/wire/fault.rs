//! Classes a provider's error by its body first and its status last.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

use super::text::excerpt;
use crate::{
    Error, Fault,
    FaultKind::{self, Auth, ContextOverflow, Filtered, Invalid, NotFound, Quota, RateLimit, Server},
    Quirks,
};

type Table = &'static [(FaultKind, &'static [&'static str])];

/// Codes that settle the class, whatever the status.
const CODES: Table = &[
    (ContextOverflow, &["context_length_exceeded", "exceed_context_size_error"]),
    (Quota, &["insufficient_quota", "billing_error", "billing_hard_limit_reached", "credit_balance_exhausted"]),
    (Quota, &["enforced_spend_limit_reached", "contract_spend_limit_reached", "organization_usage_limit_exceeded"]),
    (Quota, &["exceeded_current_quota_error", "ServiceQuotaExceededException"]),
    (
        Auth,
        &["authentication_error", "permission_error", "invalid_api_key", "API_KEY_INVALID", "AccessDeniedException"],
    ),
    (NotFound, &["not_found_error", "model_not_found", "ResourceNotFoundException"]),
    (Filtered, &["content_filter", "content_policy_violation"]),
    (RateLimit, &["rate_limit_error", "rate_limit_exceeded", "rate_limit_reached_error", "ThrottlingException"]),
    (Server, &["overloaded_error", "engine_overloaded_error", "server_is_overloaded", "ModelNotReadyException"]),
    (Server, &["ModelTimeoutException", "ModelStreamErrorException"]),
];
/// Codes that are put on errors of every class, and so count only when there is no status.
const VAGUE_CODES: Table = &[(
    Server,
    &["api_error", "timeout_error", "server_error", "InternalServerException", "ServiceUnavailableException"],
)];
/// Fragments of the whole body, for quotas that have no code of their own.
const QUOTA_PHRASES: [&str; 3] = ["_spend_limit_exceeded", "credit balance is too low", "perday"];
const OVERFLOW_PHRASES: [&str; 10] = [
    "prompt is too long",
    "input is too long",
    "exceeds the context window",
    "maximum context length",
    "prompt too long",
    "prompt exceeds max length",
    "range of input length",
    "exceeded model token limit",
    "context window exceeds limit",
    "input token count",
];
/// What stands before the model's output limit, in a message without spaces.
const BEFORE_MAX_OUTPUT: [&str; 5] = [
    "exceedsthemodellimitof",
    "supportsatmost",
    "rangeofmax_tokensshouldbe[1,",
    "rangeofmax_tokensis[1,",
    "限制数值范围[1,",
];
const BEFORE_CONTEXT: [&str; 4] =
    ["maximumcontextlengthis", "max_total_tokens=", "max_model_len=", "exceededmodeltokenlimit:"];

pub(crate) fn from_response(quirks: &Quirks, status: u16, headers: &HeaderMap, body: &[u8]) -> Fault {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let exception = header("x-amzn-errortype").and_then(|name| name.split(':').next());
    let mut fault = classify(quirks, Some(status), exception, &String::from_utf8_lossy(body));
    let date = || {
        Some(
            httpdate::parse_http_date(header("retry-after")?)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    let asked = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1_000);
    fault.retry_after = asked.or(header("retry-after").and_then(seconds)).or_else(date).or(fault.retry_after);
    match header("x-should-retry") {
        Some("false") => fault.transient = false,
        Some("true") if matches!(fault.kind, Invalid | NotFound) => fault.transient = true,
        _ => {}
    }
    if (300..400).contains(&status) {
        fault.message = "the base URL redirects, and redirects are not followed; set it to the final address".into();
    }
    fault
}

/// An error inside a successful response.
pub(super) fn from_event(quirks: &Quirks, exception: Option<&str>, body: &str) -> Error {
    classify(quirks, None, exception, body).into()
}

/// A successful response whose whole body is no reply. Unless it says what failed, it is the wrong address.
pub(super) fn from_body(quirks: &Quirks, body: &str) -> Error {
    match classify(quirks, None, None, body) {
        Fault { code: None, message, .. } => {
            Error::Malformed(format!("it is no reply in this dialect, so check the base URL: {message}"))
        }
        fault => fault.into(),
    }
}

/// MiniMax's status, which can report a failure inside a successful response.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct BaseResp {
    status_code: Option<i64>,
}

impl BaseResp {
    pub(super) fn failed(base: Option<Self>) -> bool {
        base.and_then(|base| base.status_code).is_some_and(|code| code != 0)
    }
}

fn classify(quirks: &Quirks, status: Option<u16>, exception: Option<&str>, body: &str) -> Fault {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let root = json.get(0).unwrap_or(&json);
    let failed_base = root.get("base_resp").filter(|base| base["status_code"] != 0);
    let envelopes = [root.get("error"), root.pointer("/response/error"), root.pointer("/choices/0/error"), failed_base];
    let error = envelopes.into_iter().flatten().find(|error| !error.is_null()).unwrap_or(root);
    let said = [&error["message"], &error["Message"], &error["status_msg"], &error["detail"], error];
    let message = said.into_iter().find_map(Value::as_str).unwrap_or(body);
    let details = || error["details"].as_array().into_iter().flatten();

    // From the most exact to the most general.
    let exact = [&error["details"]["error_code"], &root["base_resp"]["status_code"]]
        .into_iter()
        .chain(details().map(|detail| &detail["reason"]));
    let trailing = message.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')).map(|(_, code)| code);
    let codes: Vec<String> = (exact.filter_map(code))
        .chain(trailing.filter(|code| code.len() == 4 && code.parse::<u16>().is_ok()).or(exception).map(str::to_owned))
        .chain([&error["code"], &error["type"], &error["status"]].into_iter().filter_map(code))
        .collect();
    let by_code = |table| codes.iter().find_map(|code| find(table, |known| known.eq_ignore_ascii_case(code)));
    let numeric = || codes.iter().filter_map(|code| code.parse().ok()).find(|code| (400..600).contains(code));
    let (lower, lower_body) = (message.to_lowercase(), body.to_lowercase());
    let by_status = status.or_else(numeric).map(by_status);
    let kind = by_code(quirks.codes)
        .or(QUOTA_PHRASES.iter().any(|phrase| lower_body.contains(phrase)).then_some(Quota))
        .or(by_code(CODES))
        .or(find(quirks.phrases, |phrase| lower.contains(phrase)))
        .or(by_status)
        .or(by_code(VAGUE_CODES))
        .unwrap_or(if codes.is_empty() { Server } else { Invalid });
    // Throttling can speak of token counts too, so only a refusal or a failure is read for overflow.
    let overflow = matches!(kind, Invalid | Server) && OVERFLOW_PHRASES.iter().any(|phrase| lower.contains(phrase));
    let kind = if overflow { ContextOverflow } else { kind };

    let dense: String = lower.split_whitespace().collect();
    let after =
        |fragments: &[&str]| fragments.iter().find_map(|fragment| leading_number(dense.split_once(fragment)?.1));
    let anthropic = || leading_number(dense.split_once("max_tokens:")?.1.split_once('>')?.1);
    let refused = matches!(kind, Invalid | ContextOverflow);
    Fault {
        status,
        code: codes.first().map(|code| excerpt(code)),
        retry_after: details().find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?)),
        max_output: after(&BEFORE_MAX_OUTPUT).or_else(anthropic).filter(|_| refused),
        context: after(&BEFORE_CONTEXT).filter(|_| refused),
        ..Fault::new(kind, excerpt(message))
    }
}

fn by_status(status: u16) -> FaultKind {
    match status {
        401 | 403 => Auth,
        402 => Quota,
        404 => NotFound,
        413 => ContextOverflow,
        429 => RateLimit,
        408 | 409 | 500.. => Server,
        _ => Invalid,
    }
}

fn find(table: Table, matches: impl Fn(&str) -> bool) -> Option<FaultKind> {
    table.iter().find(|(_, known)| known.iter().any(|known| matches(known))).map(|(kind, _)| *kind)
}

/// A code may be a string or a number. `0` and `error` say nothing.
fn code(value: &Value) -> Option<String> {
    let code = value.as_str().map(str::to_owned).or(value.as_number().map(ToString::to_string));
    code.filter(|code| !matches!(code.as_str(), "" | "0" | "error"))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
