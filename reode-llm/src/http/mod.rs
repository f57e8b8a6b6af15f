//! The backend that talks to real providers.

mod auth;
mod body;
#[cfg(feature = "sigv4")]
mod sigv4;

use std::{
    fmt, io, iter,
    net::IpAddr,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use reqwest::{Client, Response, Url, header::CONTENT_TYPE, redirect};
use tokio::time::timeout;

pub(crate) use self::auth::{Auth, Secret, TokenSource};
#[cfg(feature = "sigv4")]
pub(crate) use self::sigv4::AwsCredentials;
use crate::{
    Attempt, Backend, Chunks, Dialect, Error, Result, TimeoutKind, Timeouts,
    wire::{Protocol, fault},
};

/// How much of an error's body is read.
const ERROR_BYTES: usize = 64 << 10;

pub(crate) struct Http {
    url: Url,
    /// The URL without its user, password and query.
    shown: String,
    auth: Auth,
    protocol: Protocol,
    /// Built on first use, because loading the system's certificates is slow. It is for one connect time-out.
    client: Mutex<Option<(Duration, Client)>>,
}

impl Http {
    pub(crate) fn new(url: Url, auth: Auth, protocol: Protocol) -> Self {
        let shown = format!("{}{}", url.origin().ascii_serialization(), url.path());
        Self { url, shown, auth, protocol, client: Mutex::default() }
    }

    fn client(&self, connect: Duration) -> Result<Client> {
        let mut kept = self.client.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, client)) = kept.as_ref().filter(|(timeout, _)| *timeout == connect) {
            return Ok(client.clone());
        }
        // A redirect would carry the key and the prompt to a host that the user did not name.
        // Another crate may turn reqwest's compression on, and a proxy that compresses holds events back.
        let mut builder = Client::builder()
            .no_gzip()
            .no_deflate()
            .no_brotli()
            .no_zstd()
            .redirect(redirect::Policy::none())
            .connect_timeout(connect)
            .user_agent(concat!("reode-llm/", env!("CARGO_PKG_VERSION")));
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
            builder = builder.no_proxy();
        }
        if self.url.scheme() == "http" {
            // A server without TLS has to work on a machine without certificates.
            builder = builder.tls_certs_only([]);
        }
        let client =
            builder.build().map_err(|error| Error::Config(format!("HTTP cannot be set up: {}", causes(error))))?;
        Ok(kept.insert((connect, client)).1.clone())
    }

    async fn post(&self, request: reqwest::RequestBuilder, timeouts: Timeouts) -> Result<Response> {
        let Timeouts { connect, idle, .. } = timeouts;
        let response = timeout(idle, request.send()).await.map_err(|_| silent(idle))?;
        let mut response = response.map_err(|error| match error {
            _ if error.is_connect() && error.is_timeout() => {
                Error::Timeout { kind: TimeoutKind::Connect, after: connect }
            }
            _ if error.is_connect() && is_tls(&error) => Error::Config(format!(
                "TLS to {} failed, so check the URL's scheme and the system's certificates: {}",
                self.shown,
                causes(error)
            )),
            _ => Error::Transport(format!("{} cannot be reached: {}", self.shown, causes(error))),
        })?;
        if response.status().is_success() {
            return Ok(response);
        }
        let mut body = Vec::new();
        while body.len() < ERROR_BYTES
            && let Ok(Ok(Some(bytes))) = timeout(idle, response.chunk()).await
        {
            body.extend_from_slice(&bytes);
        }
        Err(fault::from_response(&self.protocol.quirks, response.status().as_u16(), response.headers(), &body).into())
    }
}

#[async_trait]
impl Backend for Http {
    async fn send(&self, attempt: Attempt<'_>) -> Result<Chunks> {
        let body = Bytes::from(self.protocol.encode(&attempt)?);
        let credentials = self.auth.credentials(&self.url, &body).await?;
        let mut request = self.client(attempt.timeouts.connect)?.post(self.url.clone());
        for (name, value) in self.protocol.headers(&attempt) {
            request = request.header(name, value);
        }
        let request = request.header(CONTENT_TYPE, "application/json").headers(credentials.headers).body(body);
        let redact = move |error| auth::redact(error, &credentials.secrets);
        // Boxed so that a call that is reading its reply no longer holds the memory of sending.
        let response = Box::pin(self.post(request, attempt.timeouts)).await.map_err(&redact)?;
        Ok(body::read(response, self.protocol.reader(), attempt.timeouts.idle).map_err(redact).boxed())
    }

    fn needs_max_tokens(&self) -> bool {
        self.protocol.dialect == Dialect::Messages
    }

    fn url(&self) -> Option<&str> {
        Some(&self.shown)
    }
}

fn silent(idle: Duration) -> Error {
    Error::Timeout { kind: TimeoutKind::Idle, after: idle }
}

/// Whether the handshake met a bad certificate or no TLS at all, which another attempt would meet again.
fn is_tls(error: &(dyn std::error::Error + 'static)) -> bool {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.kind() == io::ErrorKind::InvalidData || error.get_ref().is_some_and(|inner| is_tls(inner)),
        None => error.source().is_some_and(is_tls),
    }
}

/// The error with its causes, since the first alone says little, and without the URL, which can hold a password.
fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http")
            .field("url", &self.shown)
            .field("dialect", &self.protocol.dialect)
            .finish_non_exhaustive()
    }
}
