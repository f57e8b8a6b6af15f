//! From a model's name to its provider.

use super::{Provider, Providers, provider::Host};
use crate::{Error, Result};

impl Providers {
    /// The provider, and the model's id as that provider spells it.
    pub(super) fn route(&self, name: &str) -> Result<(&Provider, String)> {
        // Checked here, since a provider may be added after the catalogue that speaks of it.
        if let Some(unknown) = self.catalog.providers().find(|provider| self.named(provider).is_none()) {
            return Err(Error::Config(format!("the catalogue has an entry for `{unknown}`, which is no provider")));
        }
        let explicit = name.split_once('/').and_then(|(provider, id)| Some((self.named(provider)?, id)));
        let (provider, id) = match explicit {
            Some((provider, "")) => {
                return Err(Error::Config(format!("`{name}` lacks a model; write {}/NAME", provider.name)));
            }
            Some((provider, id)) => {
                self.refuse_strangers(provider, id)?;
                (provider, id.to_owned())
            }
            None => self.bare(name).ok_or_else(|| self.unknown(name))?,
        };
        let listed = self.catalog.names().find(|(of, listed)| *of == provider.name && listed.eq_ignore_ascii_case(&id));
        Ok((provider, listed.map_or(id, |(_, listed)| listed.to_owned())))
    }

    fn named(&self, name: &str) -> Option<&Provider> {
        self.table.iter().find(|provider| provider.name.eq_ignore_ascii_case(name))
    }

    fn bare(&self, name: &str) -> Option<(&Provider, String)> {
        let lower = name.to_ascii_lowercase();
        let after_geography = lower.split_once('.').unwrap_or_default().1;
        let (provider, id) = match lower.split_once(':') {
            Some(("arn", rest)) if rest.contains(":bedrock:") => ("bedrock", name),
            _ if lower.contains('/') => return None,
            _ if lower.starts_with("anthropic.claude-") || after_geography.starts_with("anthropic.claude-") => {
                ("bedrock", &*lower)
            }
            _ if lower.starts_with("claude-") && lower.contains('@') => ("vertex", &*lower),
            // A bare number after the colon is the version of some other Bedrock model.
            Some((_, tag)) if !tag.contains(':') && !tag.bytes().all(|b| b.is_ascii_digit()) => ("ollama", name),
            Some(_) => return None,
            None => return self.by_prefix(name),
        };
        Some((self.named(provider)?, id.to_owned()))
    }

    fn by_prefix(&self, name: &str) -> Option<(&Provider, String)> {
        let lower = name.to_ascii_lowercase();
        let claims = |prefix: &str| {
            let Some(rest) = lower.strip_prefix(&prefix.to_ascii_lowercase()) else { return false };
            let splits_word = prefix.ends_with(|c: char| c.is_ascii_digit()) && rest.starts_with(char::is_alphanumeric);
            // OpenAI publishes these weights but does not serve them.
            let open_weights = prefix == "gpt-" && rest.starts_with("oss");
            !splits_word && !open_weights
        };
        let all = self.table.iter().flat_map(|provider| provider.prefixes.iter().map(move |prefix| (provider, prefix)));
        let (provider, prefix) = all.filter(|(_, prefix)| claims(prefix)).max_by_key(|(_, prefix)| prefix.len())?;
        // Makers spell their names in the case of their prefix. Of other providers' names that is not known.
        let id = match name.starts_with(prefix) && provider.host == Host::Market {
            true => name.to_owned(),
            false if prefix.contains(char::is_uppercase) => format!("{prefix}{}", &name[prefix.len()..]),
            false => lower,
        };
        Some((provider, id))
    }

    /// A maker's own servers have only its own models, so another's name there is a mistake that would leak the prompt.
    fn refuse_strangers(&self, provider: &Provider, id: &str) -> Result<()> {
        let base_url = provider.variable("BASE_URL");
        let own_servers =
            matches!(provider.host, Host::Maker | Host::MakerWithChat) && self.vars.get(&base_url)?.is_none();
        match self.by_prefix(id) {
            Some((owner, _)) if own_servers && owner.name != provider.name => Err(Error::Config(format!(
                "`{id}` is a model of {}, not of {}; drop `{1}/`, or set {base_url} to a gateway that serves it",
                owner.name, provider.name
            ))),
            _ => Ok(()),
        }
    }

    fn unknown(&self, name: &str) -> Error {
        let providers = self.table.iter().map(|provider| provider.name.as_str());
        let nearest = match name.split_once('/') {
            Some((provider, id)) => Some(match nearest(provider, providers.clone(), 0.7) {
                Some(provider) => format!("{provider}/{id}"),
                None => format!("openrouter/{name}"),
            }),
            None => {
                let models = self.catalog.names().map(|(_, name)| name).filter(|name| self.by_prefix(name).is_some());
                nearest(name, models, 0.5).map(str::to_owned)
            }
        };
        Error::UnknownModel {
            name: name.into(),
            nearest,
            prefixes: self.table.iter().flat_map(|provider| provider.prefixes.clone()).collect(),
            providers: providers.map(str::to_owned).collect(),
        }
    }
}

/// The known name that is most like `given`, if its likeness, from 0 to 1, is at least `least`.
fn nearest<'a>(given: &str, known: impl Iterator<Item = &'a str>, least: f64) -> Option<&'a str> {
    let given = given[..given.floor_char_boundary(200)].to_ascii_lowercase();
    let scored =
        known.map(|known| (strsim::normalized_damerau_levenshtein(&given, &known.to_ascii_lowercase()), known));
    scored.filter(|(likeness, _)| *likeness >= least).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
}
