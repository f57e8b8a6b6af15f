//! Other hosts: which ones a build lacked, and the way to those that `--allow-host` grants.

mod proxy;

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::LazyLock;

use regex::Regex;
use reode_tools::Isolation;
use url::Host;

use self::proxy::Proxy;
use crate::error::Error;
use crate::mirror::{AllowedHosts, MirrorError};
use crate::options::Options;
use crate::text::pattern;

/// The hosts that `failure`, a trace or a log, could not reach.
pub fn named_in(failure: &str) -> impl Iterator<Item = String> {
    static UNREACHED: LazyLock<Regex> = LazyLock::new(|| {
        const NAME: &str = "([A-Za-z0-9][A-Za-z0-9.-]*[A-Za-z0-9])";
        let forms = [
            format!("UnknownHostException: (?:[Ff]ailed to resolve '|Unable to resolve host \")?{NAME}"),
            format!("(?:Unknown host|Could not resolve host):? {NAME}"),
            r"[Cc]onnect to /?((?:[0-9]+\.){3}[0-9]+:[0-9]+)".to_owned(),
        ];
        pattern(&forms.join("|"))
    });
    UNREACHED
        .captures_iter(failure)
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()))
}

/// Whether `failure` is for want of a host, named or not.
pub fn explain(failure: &str) -> bool {
    let signs = ["Network is unreachable", "not allowed by ruleset", "Unable to tunnel through proxy"];
    signs.iter().any(|sign| failure.contains(sign)) || named_in(failure).next().is_some()
}

/// Whether the user lets builds reach their own server at this port of the loopback.
pub fn is_granted(options: &Options, port: u16) -> bool {
    AllowedHosts::parse(&options.allowed_hosts).is_ok_and(|hosts| own_ports(&hosts).any(|own| own == port))
}

fn own_ports(hosts: &AllowedHosts) -> impl Iterator<Item = u16> {
    hosts.all().iter().filter(|(host, _)| is_own(host)).filter_map(|(_, port)| *port)
}

fn is_own(host: &Host) -> bool {
    ["localhost", "127.0.0.1"].contains(&&*host.to_string())
}

/// The ways out of one sandbox.
#[derive(Default)]
pub struct Grants {
    /// Ports on the sandbox's loopback, each with the address that it leads to.
    pub ports: Vec<(u16, SocketAddr)>,
    proxy: Option<Proxy>,
}

impl Grants {
    /// A port on this machine's loopback is mapped as it is. Any other host is reached through a proxy.
    pub async fn open(options: &Options) -> Result<Self, Error> {
        let (hosts, mut grants) = (AllowedHosts::parse(&options.allowed_hosts)?, Self::default());
        if options.isolation == Isolation::External {
            return Ok(grants);
        }
        grants.ports.extend(own_ports(&hosts).map(|port| (port, SocketAddr::from((Ipv4Addr::LOCALHOST, port)))));
        if hosts.all().iter().any(|(host, _)| !is_own(host)) {
            let proxy = Proxy::start(hosts).await.map_err(MirrorError::Listen)?;
            grants.ports.push((proxy.address().port(), proxy.address()));
            grants.proxy = Some(proxy);
        }
        Ok(grants)
    }

    /// The options that send a JVM through the proxy. Java 11's HTTP client knows no SOCKS.
    pub fn jvm_options(&self) -> Option<String> {
        let port = self.proxy.as_ref()?.address().port();
        Some(format!(
            "-DsocksProxyHost=127.0.0.1 -DsocksProxyPort={port} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={port}"
        ))
    }

    /// The variables that do so for other programs.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let Some(address) = self.proxy.as_ref().map(Proxy::address) else { return Vec::new() };
        vec![
            ("all_proxy", format!("socks5h://{address}")),
            ("https_proxy", format!("http://{address}")),
            ("no_proxy", "localhost,127.0.0.1".to_owned()),
        ]
    }

    /// The hosts that were asked for and are not granted.
    pub fn refused(&self) -> BTreeSet<String> {
        self.proxy.iter().flat_map(Proxy::refused).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_named_however_its_absence_is_worded() {
        let log = "Caused by: java.net.UnknownHostException: a.test: Name or service not known
            Could not download: Unknown host b.test.
            curl: (6) Could not resolve host: c.test
            Connect to 203.0.113.7:8080 [/203.0.113.7] failed: Network is unreachable";
        assert_eq!(named_in(log).collect::<Vec<_>>(), ["a.test", "b.test", "c.test", "203.0.113.7:8080"]);
        assert!(!explain("java.lang.AssertionError: expected a.test"));
    }
}
