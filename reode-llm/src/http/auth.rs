//! Credentials, and keeping them out of errors.

use std::{fmt, sync::Arc};

use futures::future::BoxFuture;
use reqwest::{
    Url,
    header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue},
};

use crate::{Error, Result};

/// A word that shares this many bytes with a key is taken for an echo of it.
const ECHO: usize = 8;

pub(crate) enum Auth {
    None,
    ApiKey(Secret),
    Bearer(Secret),
    Callback(TokenSource),
    /// With the region to sign for.
    #[cfg(feature = "sigv4")]
    SigV4(super::AwsCredentials, String),
}

/// A key that fits in a header. It has no `Debug`, so that nothing that holds it can derive one.
#[derive(Clone)]
pub(crate) struct Secret(Arc<str>);

impl Secret {
    pub(crate) fn new(key: &str, source: &str) -> Result<Self> {
        match key.trim() {
            key if !key.is_empty() && key.bytes().all(|b| b.is_ascii_graphic() || b == b' ') => Ok(Self(key.into())),
            _ => {
                Err(Error::Config(format!("{source} is empty or has a character that no key has; copy the key again")))
            }
        }
    }
}

#[derive(Clone)]
pub(crate) struct TokenSource(pub(crate) Arc<dyn Fn() -> BoxFuture<'static, Result<String>> + Send + Sync>);

impl fmt::Debug for TokenSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TokenSource")
    }
}

/// The headers that authorise one request, and the secrets in them.
#[derive(Default)]
pub(super) struct Credentials {
    pub(super) headers: HeaderMap,
    pub(super) secrets: Vec<Secret>,
}

impl Credentials {
    pub(super) fn insert(&mut self, name: HeaderName, value: &str) -> Result<()> {
        let bad = |_| Error::Config(format!("the credentials cannot be sent in the header {name}"));
        let mut value = HeaderValue::from_str(value).map_err(bad)?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(())
    }
}

impl Auth {
    #[cfg_attr(not(feature = "sigv4"), expect(unused_variables))]
    pub(super) async fn credentials(&self, url: &Url, body: &[u8]) -> Result<Credentials> {
        let mut credentials = Credentials::default();
        let (header, scheme, key) = match self {
            Self::None => return Ok(credentials),
            #[cfg(feature = "sigv4")]
            Self::SigV4(aws, region) => return Box::pin(aws.sign(region, url, body)).await,
            Self::ApiKey(key) => (HeaderName::from_static("x-api-key"), "", key.clone()),
            Self::Bearer(key) => (AUTHORIZATION, "Bearer ", key.clone()),
            Self::Callback(source) => {
                (AUTHORIZATION, "Bearer ", Secret::new(&source.0().await?, "the callback's token")?)
            }
        };
        credentials.insert(header, &format!("{scheme}{}", key.0))?;
        credentials.secrets.push(key);
        Ok(credentials)
    }
}

/// Removes the keys from an error, since providers echo a refused key whole, in part or masked.
pub(super) fn redact(mut error: Error, secrets: &[Secret]) -> Error {
    let texts = match &mut error {
        Error::Provider(fault) => [Some(&mut fault.message), fault.code.as_mut()],
        Error::Malformed(text) | Error::Transport(text) => [Some(text), None],
        _ => return error,
    };
    let echoes = |word: &str| {
        let word = word.trim_end_matches('.');
        secrets.iter().any(|Secret(key)| {
            let masked = word.contains("**") && word.rsplit('*').next().is_some_and(|tail| key.ends_with(tail));
            let mut pieces = (ECHO..=word.len()).filter_map(|end| word.get(end - ECHO..end));
            masked || word == &**key || pieces.any(|piece| key.contains(piece))
        })
    };
    let ends_word = |c: char| !c.is_ascii_graphic() || "\"'`,;:()[]{}<>".contains(c);
    for text in texts.into_iter().flatten() {
        let pieces =
            text.split_inclusive(ends_word).map(|piece| piece.split_at(piece.trim_end_matches(ends_word).len()));
        *text = pieces.flat_map(|(word, end)| [if echoes(word) { "[key]" } else { word }, end]).collect();
    }
    error
}
