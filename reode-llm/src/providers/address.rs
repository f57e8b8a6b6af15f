//! The URL that a model's requests go to.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;

use super::{
    Dialect, Provider,
    provider::Host,
    vars::{Vars, missing},
};
use crate::{Error, Result};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const VERTEX_SEGMENT: &AsciiSet = &SEGMENT.remove(b'@');

/// A model on its provider, and the variables that say where that is.
pub(super) struct Address<'a> {
    pub(super) provider: &'a Provider,
    pub(super) vars: &'a Vars,
    pub(super) name: &'a str,
    pub(super) id: &'a str,
}

impl Address<'_> {
    pub(super) fn url(&self) -> Result<(Url, Dialect)> {
        let mut url = self.base()?;
        let base = url.path().trim_end_matches('/');
        let unversioned = base.strip_suffix("/v1").unwrap_or(base);
        let dialect = match self.provider.host {
            Host::MakerWithChat if base.ends_with("/v1") && !unversioned.ends_with("/anthropic") => Dialect::Chat,
            _ => self.provider.dialect,
        };
        let path = match (self.provider.host, dialect) {
            (Host::Bedrock, _) => {
                format!("{base}/model/{}/invoke-with-response-stream", utf8_percent_encode(self.id, SEGMENT))
            }
            (Host::Vertex, _) => format!(
                "{unversioned}/v1/projects/{}/locations/{}/publishers/anthropic/models/{}:streamRawPredict",
                utf8_percent_encode(&self.vars.require(self.name, &["ANTHROPIC_VERTEX_PROJECT_ID"])?, SEGMENT),
                self.region()?,
                utf8_percent_encode(self.id, VERTEX_SEGMENT),
            ),
            (Host::Local, _) if base.is_empty() => "/v1/chat/completions".into(),
            (_, Dialect::Messages) => format!("{unversioned}/v1/messages"),
            (_, Dialect::Responses) => format!("{base}/responses"),
            (_, Dialect::Chat) => format!("{base}/chat/completions"),
        };
        url.set_path(&path);
        Ok((url, dialect))
    }

    fn base(&self) -> Result<Url> {
        let variable = self.provider.variable("BASE_URL");
        let base = match (self.vars.get(&variable)?, self.provider.host) {
            (Some(base), _) => base,
            (None, Host::Bedrock) => format!("https://bedrock-runtime.{}.amazonaws.com", self.region()?),
            (None, Host::Vertex) => match self.region()?.as_str() {
                "global" => "https://aiplatform.googleapis.com".into(),
                region @ ("us" | "eu") => format!("https://aiplatform.{region}.rep.googleapis.com"),
                region => format!("https://{region}-aiplatform.googleapis.com"),
            },
            (None, _) if self.provider.base_url.is_empty() => return Err(missing(self.name, &[&variable])),
            (None, _) => self.provider.base_url.clone(),
        };
        // The value is not quoted, since a key that was put in the wrong variable would show.
        let url = Url::parse(&base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| Error::Config(format!("{variable} must be a URL that starts with https:// or http://")))
    }

    /// The cloud's region, which becomes part of a host name.
    pub(super) fn region(&self) -> Result<String> {
        let in_arn =
            self.id.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2)).filter(|region| !region.is_empty());
        let names: &[_] = if self.provider.host == Host::Vertex {
            &["CLOUD_ML_REGION"]
        } else {
            &["AWS_REGION", "AWS_DEFAULT_REGION"]
        };
        let region = in_arn.map_or_else(|| self.vars.require(self.name, names), |region| Ok(region.to_owned()))?;
        match region.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-') {
            true => Ok(region),
            false => Err(Error::Config(format!(
                "the region of `{}` must be letters, digits and `-`; check {}",
                self.name, names[0]
            ))),
        }
    }
}
