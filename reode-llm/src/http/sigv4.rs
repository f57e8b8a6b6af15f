//! AWS Signature Version 4, for Bedrock.

use std::{fmt, time::SystemTime};

use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use reqwest::{Url, header::HeaderName};

use super::auth::{Credentials, Secret};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct AwsCredentials(SharedCredentialsProvider);

impl AwsCredentials {
    pub(crate) fn new(provider: impl ProvideCredentials + 'static) -> Self {
        Self(SharedCredentialsProvider::new(provider))
    }

    pub(super) async fn sign(&self, region: &str, url: &Url, body: &[u8]) -> Result<Credentials> {
        let aws = self.0.provide_credentials().await.map_err(unsigned)?;
        let mut credentials = Credentials::default();
        for secret in
            [Some(aws.access_key_id()), Some(aws.secret_access_key()), aws.session_token()].into_iter().flatten()
        {
            credentials.secrets.push(Secret::new(secret, "an AWS credential")?);
        }
        let identity = aws.into();
        let params = SigningParams::builder().identity(&identity).region(region).name("bedrock");
        let params = params.time(SystemTime::now()).settings(SigningSettings::default()).build().map_err(unsigned)?;
        let headers = [("content-type", "application/json")].into_iter();
        let request =
            SignableRequest::new("POST", url.as_str(), headers, SignableBody::Bytes(body)).map_err(unsigned)?;
        for (name, value) in sign(request, &params.into()).map_err(unsigned)?.output().headers() {
            credentials.insert(HeaderName::try_from(name).map_err(unsigned)?, value)?;
        }
        Ok(credentials)
    }
}

fn unsigned(error: impl fmt::Display) -> Error {
    Error::Config(format!("the request to Bedrock cannot be signed: {error}"))
}

impl fmt::Debug for AwsCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AwsCredentials")
    }
}
