//! A proxy in the host process that connects to the allowed hosts alone. It speaks SOCKS 5 and HTTP's `CONNECT`.

use std::collections::BTreeSet;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use url::Host;

use crate::loopback::Listener;
use crate::mirror::AllowedHosts;

const SOCKS: u8 = 5;
const MAX_CONNECTIONS: usize = 4096;
/// The most bytes in the head of a `CONNECT`.
const MAX_HEAD: u64 = 16 << 10;
/// The most refused hosts that are remembered.
const MAX_REFUSED: usize = 100;

type Client = BufReader<TcpStream>;

pub struct Proxy {
    listener: Listener,
    gate: Arc<Gate>,
}

struct Gate {
    allowed: AllowedHosts,
    refused: Mutex<BTreeSet<String>>,
}

impl Proxy {
    pub async fn start(allowed: AllowedHosts) -> io::Result<Self> {
        let gate = Arc::new(Gate { allowed, refused: Mutex::default() });
        let shared = gate.clone();
        let listener = Listener::start(MAX_CONNECTIONS, move |client| shared.clone().serve(BufReader::new(client)));
        Ok(Self { listener: listener.await?, gate })
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    pub fn refused(&self) -> BTreeSet<String> {
        self.gate.refused.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Gate {
    async fn serve(self: Arc<Self>, mut client: Client) -> io::Result<()> {
        let is_socks = client.fill_buf().await?.first() == Some(&SOCKS);
        let (host, port) =
            if is_socks { socks_target(&mut client).await? } else { connect_target(&mut client).await? };
        let server = self.connect(&host, port).await;
        let (code, status) = match &server {
            Ok(_) => (0, "200 OK"),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => (2, "403 Forbidden"),
            Err(_) => (5, "502 Bad Gateway"),
        };
        let http = format!("HTTP/1.1 {status}\r\n\r\n");
        let socks = [SOCKS, code, 0, 1, 0, 0, 0, 0, 0, 0];
        client.write_all(if is_socks { &socks } else { http.as_bytes() }).await?;
        tokio::io::copy_bidirectional(&mut client, &mut server?).await.map(drop)
    }

    async fn connect(&self, host: &Host, port: u16) -> io::Result<TcpStream> {
        if !self.allowed.has(host, Some(port)) {
            let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
            if refused.len() < MAX_REFUSED {
                refused.insert(format!("{host}:{port}"));
            }
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        match host {
            // RFC 6761, which not every resolver follows.
            Host::Domain(name) if name.ends_with(".localhost") => TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await,
            host => TcpStream::connect(format!("{host}:{port}")).await,
        }
    }
}

async fn counted(client: &mut Client) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}

async fn socks_target(client: &mut Client) -> io::Result<(Host, u16)> {
    client.read_u8().await?;
    counted(client).await?;
    client.write_all(&[SOCKS, 0]).await?;
    let host = match client.read_u32().await?.to_be_bytes() {
        [SOCKS, 1, _, 1] => Host::Ipv4(client.read_u32().await?.into()),
        [SOCKS, 1, _, 3] => Host::parse(&String::from_utf8_lossy(&counted(client).await?)).map_err(io::Error::other)?,
        [SOCKS, 1, _, 4] => Host::Ipv6(Ipv6Addr::from(client.read_u128().await?)),
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    Ok((host, client.read_u16().await?))
}

async fn connect_target(client: &mut Client) -> io::Result<(Host, u16)> {
    let mut lines = client.take(MAX_HEAD).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
    let target = request.strip_prefix("CONNECT ").and_then(|rest| rest.split(' ').next()?.rsplit_once(':'));
    let target = target.and_then(|(host, port)| Host::parse(host).ok().zip(port.parse().ok()));
    target.ok_or_else(|| io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    /// All that comes back for `request`.
    async fn answer(proxy: &Proxy, request: &[u8]) -> Vec<u8> {
        let (mut client, mut answer) = (TcpStream::connect(proxy.address()).await.unwrap(), Vec::new());
        client.write_all(request).await.unwrap();
        client.read_to_end(&mut answer).await.unwrap();
        answer
    }

    #[tokio::test]
    async fn only_an_allowed_host_is_reached_and_the_others_are_named() {
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let port = server.local_addr().unwrap().port();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = server.accept().await {
                client.write_all(b"hello").await.unwrap();
            }
        });
        let proxy = Proxy::start(AllowedHosts::parse(&[format!("a.localhost:{port}")]).unwrap()).await.unwrap();
        let connect = |host: &str| format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: x\r\n\r\n").into_bytes();
        let socks = |host: &[u8]| [&[SOCKS, 1, 0, SOCKS, 1, 0], host, &port.to_be_bytes()].concat();

        assert_eq!(answer(&proxy, &connect("A.localhost")).await, b"HTTP/1.1 200 OK\r\n\r\nhello");
        assert!(answer(&proxy, &socks(b"\x03\x0ba.localhost")).await.ends_with(b"hello"));
        assert_eq!(answer(&proxy, &connect("b.localhost")).await, b"HTTP/1.1 403 Forbidden\r\n\r\n");
        assert_eq!(answer(&proxy, &socks(&[1, 127, 0, 0, 1])).await[2..4], [SOCKS, 2]);
        assert_eq!(Vec::from_iter(proxy.refused()), [format!("127.0.0.1:{port}"), format!("b.localhost:{port}")]);
    }
}
