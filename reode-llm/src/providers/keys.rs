//! Which credentials a model's requests carry.

use super::{Dialect, Host, Providers, address::Address, vars};
use crate::{
    Result,
    http::{Auth, Secret},
};

impl Providers {
    pub(super) fn auth(&self, address: &Address<'_>, dialect: Dialect) -> Result<Auth> {
        let provider = address.provider;
        if let Some(source) = self.tokens.get(&provider.name) {
            return Ok(Auth::Callback(source.clone()));
        }
        let own = provider.variable("API_KEY");
        let mut names = [&[own.as_str()], provider.other_keys].concat();
        let key = self.vars.first(&names)?;
        #[cfg(feature = "sigv4")]
        if provider.host == Host::Bedrock
            && let Some(credentials) = self.aws(address.name, key.is_some())?
        {
            return Ok(Auth::SigV4(credentials, address.region()?));
        }
        let Some((variable, key)) = key else {
            names.extend(match provider.host {
                Host::Vertex => Some("a token callback"),
                Host::Bedrock if cfg!(feature = "sigv4") => Some("AWS_ACCESS_KEY_ID"),
                Host::Bedrock => Some("(with the feature `sigv4`) AWS_ACCESS_KEY_ID"),
                _ => None,
            });
            return if provider.needs_key { Err(vars::missing(address.name, &names)) } else { Ok(Auth::None) };
        };
        let key = Secret::new(&key, variable)?;
        let cloud = matches!(provider.host, Host::Bedrock | Host::Vertex);
        Ok(if dialect == Dialect::Messages && variable == own && !cloud {
            Auth::ApiKey(key)
        } else {
            Auth::Bearer(key)
        })
    }

    /// Credentials from the program win over a Bedrock key, which wins over credentials from variables.
    #[cfg(feature = "sigv4")]
    fn aws(&self, name: &str, has_key: bool) -> Result<Option<crate::http::AwsCredentials>> {
        let id = self.vars.get("AWS_ACCESS_KEY_ID")?.filter(|_| self.aws.is_none() && !has_key);
        let Some(id) = id else { return Ok(self.aws.clone()) };
        let (secret, token) =
            (self.vars.require(name, &["AWS_SECRET_ACCESS_KEY"])?, self.vars.get("AWS_SESSION_TOKEN")?);
        let credentials = aws_credential_types::Credentials::new(id, secret, token, None, "variables");
        Ok(Some(crate::http::AwsCredentials::new(credentials)))
    }
}
