//! One GET, with its redirects.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, Response, redirect};
use url::Url;

use super::MirrorError;
use super::access::Proxy;
use super::error::{Fault, root_cause};
use super::guard::{AllowedHosts, NotPublic, PublicOnly, is_private_literal};
use super::settings::Settings;

const MAX_REDIRECTS: usize = 10;
const PROJECT_CONNECT: Duration = Duration::from_secs(5);
const PROJECT_READ: Duration = Duration::from_secs(30);
const TRUSTED_CONNECT: Duration = Duration::from_secs(10);
/// A repository manager may fetch a large file itself before it sends the first byte.
const TRUSTED_READ: Duration = Duration::from_secs(180);

pub struct Network {
    pub offline: bool,
    /// Connects to any address, through the user's proxies.
    open: Client,
    /// Connects to public addresses only, directly.
    guarded: Client,
    proxies: Arc<[Proxy]>,
    allowed_hosts: AllowedHosts,
}

impl Network {
    pub fn new(settings: &Settings, allowed_hosts: &[String]) -> Result<Self, MirrorError> {
        let proxies: Arc<[Proxy]> = settings.proxies.as_slice().into();
        let choices = Arc::clone(&proxies);
        let proxy = reqwest::Proxy::custom(move |url| Proxy::select(&choices, url));
        let build = |builder: ClientBuilder| {
            builder.build().map_err(|error| MirrorError::Client(root_cause(&error).to_string()))
        };
        Ok(Self {
            allowed_hosts: AllowedHosts::parse(allowed_hosts)?,
            offline: settings.offline,
            open: build(client(TRUSTED_CONNECT, TRUSTED_READ).proxy(proxy))?,
            guarded: build(client(PROJECT_CONNECT, PROJECT_READ).dns_resolver(Arc::new(PublicOnly)))?,
            proxies,
        })
    }

    /// The successful response, or `None` if there is no such file.
    pub async fn get(&self, mut url: Url, credentials: &HeaderMap, trusted: bool) -> Result<Option<Response>, Fault> {
        let mut headers = credentials.clone();
        for _ in 0..=MAX_REDIRECTS {
            let client = if trusted { &self.open } else { self.client_for_project(&url).await? };
            let response = client.get(url.clone()).headers(headers.clone()).send().await;
            let response = response.map_err(|error| fault(error, &url))?;
            let header = |name| response.headers().get(name)?.to_str().ok();
            let status = response.status();
            match status.as_u16() {
                200 | 203 => return Ok(Some(response)),
                404 | 410 => {
                    // Reading to the end keeps the connection open.
                    let _ = read_start(response, 64 << 10).await;
                    return Ok(None);
                }
                301..=303 | 307 | 308 => {
                    let next = redirect_target(&url, header(LOCATION))?;
                    if next.origin() != url.origin() {
                        headers.clear();
                    }
                    url = next;
                }
                401 | 403 | 407 => return Err(Fault::Denied(status)),
                408 | 429 | 500 | 502..=599 => {
                    let pause = header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
                    return Err(Fault::Busy { status, retry_after: pause.map(Duration::from_secs) });
                }
                _ => return Err(Fault::Unusable(format!("answered {status}"))),
            }
        }
        Err(Fault::Unusable(format!("redirects more than {MAX_REDIRECTS} times")))
    }

    async fn client_for_project(&self, url: &Url) -> Result<&Client, Fault> {
        if self.allowed_hosts.allow(url) {
            return Ok(&self.open);
        }
        if is_private_literal(url) {
            return Err(private(url));
        }
        if Proxy::select(&self.proxies, url).is_none() {
            return Ok(&self.guarded);
        }
        // The proxy makes the connection, so the most we can ask is that the name is public from here.
        match url.domain().map(|name| tokio::time::timeout(PROJECT_CONNECT, PublicOnly::lookup(name))) {
            Some(lookup) => lookup.await.ok().and_then(Result::ok).map(|_| &self.open).ok_or_else(|| private(url)),
            None => Ok(&self.open),
        }
    }
}

fn client(connect: Duration, read: Duration) -> ClientBuilder {
    // A checksum covers the bytes as they are stored, whichever features of reqwest another crate turns on.
    let builder = Client::builder().no_gzip().no_brotli().no_deflate().no_zstd();
    builder
        .user_agent(concat!("reode-migrate/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .no_proxy()
        .tcp_nodelay(true)
        .connect_timeout(connect)
        .read_timeout(read)
}

pub fn redirect_target(from: &Url, location: Option<&str>) -> Result<Url, Fault> {
    let target = location.and_then(|location| from.join(location).ok());
    let mut target = target.ok_or_else(|| Fault::Unusable("redirects without saying where to".into()))?;
    if !matches!((from.scheme(), target.scheme()), (_, "https") | ("http", "http")) {
        return Err(Fault::Unusable(format!("redirects from {} to {}", from.scheme(), target.scheme())));
    }
    // These fail only for URLs that have no host.
    let _ = (target.set_username(""), target.set_password(None));
    Ok(target)
}

/// The body, cut off once it is longer than `limit`.
pub async fn read_start(mut response: Response, limit: usize) -> Result<Vec<u8>, Fault> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = next_chunk(&mut response).await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub async fn next_chunk(response: &mut Response) -> Result<Option<bytes::Bytes>, Fault> {
    response.chunk().await.map_err(|error| fault(error, response.url()))
}

fn fault(error: reqwest::Error, url: &Url) -> Fault {
    let error = error.without_url();
    match root_cause(&error) {
        cause if cause.is::<NotPublic>() => private(url),
        _ if error.is_connect() && error.is_timeout() => {
            Fault::Unreachable { cause: "the connection timed out".into(), transient: true }
        }
        cause if error.is_connect() => Fault::Unreachable { cause: cause.to_string(), transient: is_transient(cause) },
        _ if error.is_timeout() => Fault::Stalled,
        cause => Fault::Interrupted(cause.to_string()),
    }
}

/// Whether a failure to connect may pass. An unknown name or a bad certificate does not.
fn is_transient(cause: &(dyn std::error::Error + 'static)) -> bool {
    use std::io::ErrorKind::{ConnectionAborted, ConnectionRefused, ConnectionReset, Other, UnexpectedEof};
    let mut error = cause.downcast_ref::<std::io::Error>();
    // An error in the TLS handshake comes wrapped in another.
    while let Some(outer) = error.filter(|error| error.kind() == Other) {
        error = outer.get_ref().and_then(|inner| inner.downcast_ref());
    }
    error.is_some_and(|error| {
        // Only its text tells a name server's hiccup (EAI_AGAIN) from an unknown name.
        error.to_string().contains("Temporary failure")
            || matches!(error.kind(), ConnectionAborted | ConnectionRefused | ConnectionReset | UnexpectedEof)
    })
}

fn private(url: &Url) -> Fault {
    Fault::Private(format!(
        "{}:{}",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default()
    ))
}
