//! Claude on Bedrock and Vertex.

use std::sync::atomic::{AtomicUsize, Ordering};

use reode_llm::*;

use crate::{
    server::{Response, Server, hasty, with_keys},
    synthetic::*,
};

#[tokio::test]
async fn vertex_asks_the_callback_for_a_token_at_every_attempt() {
    let server = Server::start([Response::new(503, "{}"), claude_text("Hello")]).await;
    let issued = AtomicUsize::new(0);
    let token =
        move || std::future::ready(Ok::<_, String>(format!("token-{}\n", issued.fetch_add(1, Ordering::Relaxed))));
    let model = hasty(server.providers().token("vertex", token).model("vertex/claude-opus-5").unwrap());
    model.complete("Hi").await.unwrap();
    let sent: Vec<_> = server.seen().iter().map(|seen| seen.headers["authorization"].clone()).collect();
    assert_eq!(sent, ["Bearer token-0", "Bearer token-1"]);

    let model =
        server.providers().token("vertex", || async { Err("not signed in") }).model("vertex/claude-opus-5").unwrap();
    assert!(model.complete("Hi").await.unwrap_err().to_string().contains("not signed in"));
    assert_eq!(server.seen().len(), 2);
}

#[test]
fn the_region_picks_the_host_and_can_be_nothing_but_a_region() {
    let vertex = |region| with_keys(Providers::new()).var("CLOUD_ML_REGION", region).model("vertex/claude-opus-5");
    for (region, host) in
        [("eu", "aiplatform.eu.rep.googleapis.com"), ("us-east5", "us-east5-aiplatform.googleapis.com")]
    {
        assert!(
            vertex(region)
                .unwrap()
                .url()
                .unwrap()
                .starts_with(&format!("https://{host}/v1/projects/shop/locations/{region}/"))
        );
    }
    assert!(matches!(vertex("other.example/"), Err(Error::Config(_))));
    assert!(matches!(with_keys(Providers::new()).model("arn:aws:bedrock:other.example/:1:x"), Err(Error::Config(_))));
}

#[cfg(feature = "sigv4")]
mod sigv4 {
    use aws_credential_types::Credentials;
    use hmac::{Hmac, KeyInit, Mac};
    use sha2::{Digest, Sha256};

    use super::*;
    use crate::{secrets::traced, server::Seen};

    const SECRET: &str = "wJalrXUtnFEMI/K7MDENG";

    fn providers(server: &Server) -> Providers {
        let providers = Providers::new().var("BEDROCK_BASE_URL", &server.url).var("AWS_DEFAULT_REGION", "eu-west-1");
        providers
            .var("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE")
            .var("AWS_SECRET_ACCESS_KEY", SECRET)
            .var("AWS_SESSION_TOKEN", "SessionToken99")
    }

    /// The header as AWS works it out from the request that arrived.
    fn expected_authorization(seen: &Seen) -> String {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let hmac = |key: Vec<u8>, text: &str| {
            Hmac::<Sha256>::new_from_slice(&key).unwrap().chain_update(text).finalize().into_bytes().to_vec()
        };
        let names = "content-type;host;x-amz-date;x-amz-security-token";
        let headers: String = names.split(';').map(|name| format!("{name}:{}\n", seen.headers[name])).collect();
        let path = seen.path.replace('%', "%25");
        let canonical = format!("POST\n{path}\n\n{headers}\n{names}\n{}", hex(&Sha256::digest(&seen.text)));
        let time = &seen.headers["x-amz-date"];
        let scope = format!("{}/eu-west-1/bedrock/aws4_request", &time[..8]);
        let key = scope.split('/').fold(format!("AWS4{SECRET}").into_bytes(), hmac);
        let signature = hmac(key, &format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hex(&Sha256::digest(canonical))));
        format!("AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/{scope}, SignedHeaders={names}, Signature={}", hex(&signature))
    }

    #[tokio::test]
    async fn a_bedrock_id_or_arn_is_encoded_twice_for_signing() {
        let server = Server::start([bedrock_text("Hello")]).await;
        for name in [BEDROCK, "arn:aws:bedrock:eu-west-1:123:application-inference-profile/AbC1"] {
            providers(&server).model(name).unwrap().complete("Hi").await.unwrap();
            let seen = server.seen().pop().unwrap();
            assert_eq!(seen.headers["authorization"], expected_authorization(&seen));
        }
    }

    #[tokio::test]
    async fn credentials_from_the_program_win_over_a_key_and_a_key_over_variables() {
        let server = Server::start([bedrock_text("Hello")]).await;
        let with_key = providers(&server).var("AWS_BEARER_TOKEN_BEDROCK", "key");
        let given = with_key.clone().aws_credentials(Credentials::new("AKIDGIVEN", SECRET, None, None, "test"));
        for (providers, start) in [(with_key, "Bearer key"), (given, "AWS4-HMAC-SHA256 Credential=AKIDGIVEN/")] {
            providers.model(BEDROCK).unwrap().complete("Hi").await.unwrap();
            assert!(server.seen().pop().unwrap().headers["authorization"].starts_with(start));
        }
    }

    #[tokio::test]
    async fn aws_credentials_show_in_no_error_or_span() {
        let echo = serde_json::json!({"message": "The canonical string should have been 'x-amz-security-token:SessionToken99'"});
        let server = Server::start([Response::new(403, echo)]).await;
        let model = providers(&server).model(BEDROCK).unwrap();
        let (outcome, fields) = traced(model.complete("Hi")).await;
        let all = format!("{outcome:?} {model:?} {fields}");
        assert!(all.contains("canonical string") && !all.contains("SessionToken99") && !all.contains(SECRET), "{all}");
    }
}
