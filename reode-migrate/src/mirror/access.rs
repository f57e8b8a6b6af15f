//! The credentials and the proxies in Maven's settings.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::password;
use crate::text::glob;
use crate::xml::Element;

#[derive(Clone, Default)]
pub struct Credentials {
    pub headers: HeaderMap,
    /// The password looks encrypted but could not be decrypted. Like Maven, we then send it as it is.
    pub undecrypted: bool,
}

#[derive(Clone)]
pub struct Proxy {
    /// With the user's name and password.
    url: Url,
    protocol: String,
    exempt_hosts: String,
}

impl Credentials {
    pub fn read(server: &Element, master: Option<&str>) -> Self {
        let mut credentials = Self::default();
        if let Some(user) = server.text("username") {
            let (password, undecrypted) = read_password(server, master);
            credentials.undecrypted = undecrypted;
            credentials.log_in(user, &password);
        }
        for header in server.all("configuration/httpHeaders/*") {
            if let Some(Ok(name)) = header.text("name").map(HeaderName::try_from) {
                credentials.set(name, header.text("value").unwrap_or_default());
            }
        }
        credentials
    }

    pub fn log_in(&mut self, user: &str, password: &str) {
        let pair = format!("{user}:{password}");
        // Maven sends Latin-1, so that is what the server is known to accept.
        let latin1: Result<Vec<u8>, _> = pair.chars().map(u8::try_from).collect();
        let encoded = BASE64_STANDARD.encode(latin1.unwrap_or_else(|_| pair.into_bytes()));
        self.set(AUTHORIZATION, &format!("Basic {encoded}"));
    }

    fn set(&mut self, name: HeaderName, value: &str) {
        if let Ok(mut value) = HeaderValue::from_str(&value.replace(['\r', '\n'], " ")) {
            value.set_sensitive(true);
            self.headers.insert(name, value);
        }
    }
}

impl Proxy {
    pub fn read(proxy: &Element, master: Option<&str>) -> Option<Self> {
        let mut url =
            Url::parse(&format!("http://{}:{}", proxy.text("host")?, proxy.text("port").unwrap_or("8080"))).ok()?;
        if let Some(user) = proxy.text("username") {
            // The setters escape everything but the escape character.
            url.set_username(&user.replace('%', "%25")).ok()?;
            url.set_password(Some(&read_password(proxy, master).0.replace('%', "%25"))).ok()?;
        }
        let lowercase = |name, default| proxy.text(name).unwrap_or(default).to_ascii_lowercase();
        Some(Self { url, protocol: lowercase("protocol", "http"), exempt_hosts: lowercase("nonProxyHosts", "") })
    }

    /// The first proxy for the URL's protocol. As in Maven, one for `http` also serves `https`.
    pub fn select(proxies: &[Self], url: &Url) -> Option<Url> {
        let host = url.host_str()?;
        let usable = |proxy: &&Self| !proxy.exempt_hosts.split(['|', ',']).any(|hosts| glob(hosts.trim(), host));
        let find = |protocol: &str| proxies.iter().filter(usable).find(|proxy| proxy.protocol == protocol);
        find(url.scheme()).or_else(|| find("http")).map(|proxy| proxy.url.clone())
    }
}

/// The password, and whether decrypting it failed.
fn read_password(owner: &Element, master: Option<&str>) -> (String, bool) {
    let written = owner.text("password").unwrap_or_default();
    match password::ciphertext(written).map(|ciphertext| password::decrypt(ciphertext, master?)) {
        Some(Some(password)) => (password, false),
        attempt => (written.to_owned(), attempt.is_some()),
    }
}
