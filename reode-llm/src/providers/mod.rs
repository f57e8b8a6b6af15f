//! From a model's name to a [`Model`].

mod address;
mod catalog;
mod keys;
mod provider;
mod route;
mod table;
mod vars;

use std::{collections::BTreeMap, fmt::Display, fs, sync::Arc};

use futures::{FutureExt, TryFutureExt};

pub(crate) use self::provider::Host;
pub use self::provider::{Dialect, Provider, Quirks, ThinkingSwitch};
use self::{address::Address, catalog::Catalog, vars::Vars};
use crate::{
    Allowed, Error, Model, Profile, Result,
    http::{Http, TokenSource},
    wire::Protocol,
};

/// The table of providers, the catalogue of models, and the variables that hold keys and addresses.
///
/// [`Model::from_env`] is `Providers::from_env()?.model(name)`. Use this type to add to any of the three.
///
/// ```
/// let providers = reode_llm::Providers::new().var("ZAI_API_KEY", "secret");
/// let model = providers.model("GLM-5")?;
/// assert_eq!(model.origin(), "zai/glm-5");
///
/// let error = providers.model("kimi-k3").unwrap_err();
/// assert_eq!(error.to_string(), "`kimi-k3` needs MOONSHOT_API_KEY to be set");
/// # Ok::<(), reode_llm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Providers {
    table: Vec<Provider>,
    catalog: Catalog,
    vars: Vars,
    tokens: BTreeMap<String, TokenSource>,
    #[cfg(feature = "sigv4")]
    aws: Option<crate::http::AwsCredentials>,
}

impl Default for Providers {
    fn default() -> Self {
        Self::new()
    }
}

impl Providers {
    /// The built-in providers and catalogue. Keys and addresses come only from [`var`](Self::var).
    pub fn new() -> Self {
        Self {
            table: table::built_in(),
            catalog: Catalog::default(),
            vars: Vars::default(),
            tokens: BTreeMap::new(),
            #[cfg(feature = "sigv4")]
            aws: None,
        }
    }

    /// The same, but reading variables from the environment, and with the catalogue file that `REODE_MODELS` names.
    pub fn from_env() -> Result<Self> {
        let mut providers = Self::new();
        providers.vars.environment = true;
        if let Some(path) = providers.vars.get("REODE_MODELS")? {
            let source = format!("the catalogue {path}, named by REODE_MODELS,");
            let text = fs::read_to_string(&path)
                .map_err(|error| Error::Config(format!("{source} cannot be read: {error}")))?;
            providers.catalog.add(&text, &source)?;
        }
        Ok(providers)
    }

    /// Sets a variable such as `ZAI_API_KEY` for these providers only. It wins over the environment.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.vars.given.insert(name.into(), value.into());
        self
    }

    /// Adds a provider, or replaces the one of the same name.
    pub fn provider(mut self, provider: Provider) -> Self {
        self.table.retain(|other| other.name != provider.name);
        self.table.push(provider);
        self
    }

    /// Lays a catalogue in TOML over what is known so far. An entry has the fields of a [`Profile`], and changes
    /// only those that it names.
    ///
    /// ```
    /// let catalog = r#"
    ///     version = 1
    ///
    ///     [[model]]
    ///     provider = "ollama"
    ///     names = ["qwen3:*"]
    ///     max_output = 8192
    ///     price = { input = 0, output = 0 }
    /// "#;
    /// let model = reode_llm::Providers::new().catalog(catalog)?.model("qwen3:4b")?;
    /// assert_eq!(model.profile().max_output, Some(8192));
    /// # Ok::<(), reode_llm::Error>(())
    /// ```
    pub fn catalog(mut self, toml: &str) -> Result<Self> {
        self.catalog.add(toml, "the catalogue")?;
        Ok(self)
    }

    /// Gets a provider's bearer token from a callback in place of a key, as Vertex needs. It is called for every
    /// attempt, so it should keep a token until that expires.
    ///
    /// ```
    /// let model = reode_llm::Providers::new()
    ///     .var("ANTHROPIC_VERTEX_PROJECT_ID", "my-project")
    ///     .var("CLOUD_ML_REGION", "global")
    ///     .token("vertex", || async { std::fs::read_to_string("/run/secrets/vertex-token") })
    ///     .model("vertex/claude-opus-5-5")?;
    /// assert_eq!(model.provider(), "vertex");
    /// # Ok::<(), reode_llm::Error>(())
    /// ```
    pub fn token<F, E>(mut self, provider: &str, token: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: Display,
    {
        let failed = |error: E| Error::Config(format!("the token callback failed: {error}"));
        self.tokens
            .insert(provider.to_ascii_lowercase(), TokenSource(Arc::new(move || token().map_err(failed).boxed())));
        self
    }

    /// Signs Bedrock requests with these credentials, such as those of `aws-config`, in place of any variable.
    /// They are asked for at every attempt.
    #[cfg(feature = "sigv4")]
    pub fn aws_credentials(
        mut self,
        credentials: impl aws_credential_types::provider::ProvideCredentials + 'static,
    ) -> Self {
        self.aws = Some(crate::http::AwsCredentials::new(credentials));
        self
    }

    /// The model of that name, bound to its provider. The first rule that fits decides, in any letter case:
    ///
    /// 1. `PROVIDER/NAME`, such as `vllm/my-model` or `openrouter/vendor/model`.
    /// 2. A Bedrock id or ARN, such as `us.anthropic.claude-opus-5-5`.
    /// 3. A Claude name with an `@`, for Vertex.
    /// 4. `NAME:TAG`, for Ollama.
    /// 5. A provider's prefix, such as `claude-` or `glm-`.
    ///
    /// Any other name is an error, as is a missing key.
    pub fn model(&self, name: &str) -> Result<Model> {
        let name = name.trim();
        let (provider, id) = self.route(name)?;
        let address = Address { provider, vars: &self.vars, name, id: &id };
        let (url, dialect) = address.url()?;
        let (auth, profile) = (self.auth(&address, dialect)?, self.profile(&address, dialect)?);
        let protocol = Protocol { id: id.clone(), dialect, host: provider.host, quirks: provider.quirks };
        Ok(Model::new(&provider.name, &id, Http::new(url, auth, protocol)).with_name(name).with_profile(profile))
    }

    fn profile(&self, address: &Address<'_>, dialect: Dialect) -> Result<Profile> {
        let Address { provider, id, .. } = address;
        match provider.host {
            Host::Bedrock => {
                let percent = match id.rsplit('/').next().and_then(|id| id.split('.').next()) {
                    Some("global") => 100,
                    Some("us-gov") => 120,
                    _ => 110,
                };
                self.catalog.resold(&provider.name, id, Some(percent))
            }
            Host::Vertex => self.catalog.resold(&provider.name, id, (address.region()? == "global").then_some(100)),
            Host::MakerWithChat if dialect == Dialect::Chat => {
                Ok(Profile { forced_tool: Allowed::Never, ..self.catalog.profile(&provider.name, id)? })
            }
            _ => self.catalog.profile(&provider.name, id),
        }
    }
}
