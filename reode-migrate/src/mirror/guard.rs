//! Keeps a project's repositories away from this machine and its network.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use super::MirrorError;

/// The hosts that `--allow-host` names.
pub struct AllowedHosts(Vec<(Host, Option<u16>)>);

impl AllowedHosts {
    pub fn parse(values: &[String]) -> Result<Self, MirrorError> {
        let parse = |value: &str| match (Host::parse(value), value.parse()) {
            (Ok(host), _) => Some((host, None)),
            (_, Ok(address)) => Some((Host::Ipv6(address), None)),
            _ => {
                let (host, port) = value.rsplit_once(':')?;
                Some((Host::parse(host).ok()?, Some(port.parse().ok()?)))
            }
        };
        let hosts = values.iter().map(|value| parse(value).ok_or_else(|| MirrorError::AllowedHost(value.clone())));
        hosts.collect::<Result<_, _>>().map(Self)
    }

    pub fn allow(&self, url: &Url) -> bool {
        url.host().is_some_and(|host| self.has(&host.to_owned(), url.port_or_known_default()))
    }

    pub fn has(&self, asked: &Host, at: Option<u16>) -> bool {
        self.0.iter().any(|(host, port)| host == asked && (port.is_none() || *port == at))
    }

    pub fn all(&self) -> &[(Host, Option<u16>)] {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the address is not public")]
pub struct NotPublic;

/// Name resolution that yields public addresses only. The client connects to what it returns, so a name cannot
/// change its address between the check and the connection.
pub struct PublicOnly;

impl PublicOnly {
    pub async fn lookup(name: &str) -> Result<Vec<SocketAddr>, Box<dyn std::error::Error + Send + Sync>> {
        let addresses: Vec<_> = tokio::net::lookup_host((name, 0)).await?.collect();
        if addresses.iter().all(|address| is_public(address.ip())) { Ok(addresses) } else { Err(NotPublic.into()) }
    }
}

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move { Ok(Box::new(Self::lookup(name.as_str()).await?.into_iter()) as Addrs) })
    }
}

/// Whether the host is written as an address that is not public. Such a host is never resolved.
pub fn is_private_literal(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        _ => false,
    }
}

fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    match address {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 0, 0, _]
                | [192, 168, ..]
                | [198, 18 | 19, ..]
        ),
        IpAddr::V6(address) => match address.segments() {
            // IPv4-mapped, NAT64 and 6to4.
            [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                embedded(high, low)
            }
            // Teredo.
            [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(host: &str) -> Url {
        Url::parse(&format!("https://{host}/")).unwrap()
    }

    #[test]
    fn private_addresses_are_known_in_every_spelling() {
        let private = "127.0.0.1 127.1 2130706433 0x7f.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 \
            224.0.0.1 [::] [::1] [fe80::1] [fd00::1] [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::a00:1] [2002:7f00:1::]";
        for host in private.split(' ') {
            assert!(is_private_literal(&url(host)), "{host}");
        }
        for host in ["203.0.113.7", "172.32.0.1", "[2001:db8::1]", "[::ffff:203.0.113.7]", "repo.test"] {
            assert!(!is_private_literal(&url(host)), "{host}");
        }
    }

    #[test]
    fn an_allowed_host_may_be_limited_to_a_port() {
        let hosts = AllowedHosts::parse(&["Any.test", "one.test:443", "::1", "[fd00::1]:8"].map(String::from)).unwrap();
        for host in ["any.test:1", "one.test", "[::1]:9", "[fd00::1]:8"] {
            assert!(hosts.allow(&url(host)), "{host}");
        }
        for host in ["sub.any.test", "one.test:444", "[fd00::1]"] {
            assert!(!hosts.allow(&url(host)), "{host}");
        }
        assert!(AllowedHosts::parse(&["https://a.test/".into()]).is_err());
    }
}
