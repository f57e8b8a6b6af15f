use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};

const BUFFER: usize = 64 << 10;
/// How long connections get, once the relay is dropped, to deliver what a command sent just before its end.
const GRACE: Duration = Duration::from_secs(5);

/// Carries each connection of a listening socket to one fixed address, until it is dropped.
#[derive(Debug)]
pub(super) struct Relay {
    _stop: DropGuard,
}

impl Relay {
    pub fn start(listener: std::net::TcpListener, host: SocketAddr) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let stop = CancellationToken::new();
        tokio::spawn(serve(TcpListener::from_std(listener)?, host, stop.clone()));
        Ok(Self { _stop: stop.drop_guard() })
    }

    /// Listens on the host's own loopback, unless `host` is already there.
    pub fn on_host(port: u16, host: SocketAddr) -> io::Result<Option<Self>> {
        let inside = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        if host == inside || host == SocketAddr::from((Ipv4Addr::UNSPECIFIED, port)) {
            return Ok(None);
        }
        Self::start(std::net::TcpListener::bind(inside)?, host).map(Some)
    }
}

async fn serve(listener: TcpListener, host: SocketAddr, stop: CancellationToken) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            () = stop.cancelled() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((inside, _)) => drop(connections.spawn(carry(inside, host))),
                // Out of descriptors, most likely: the connection waits in the backlog until others close.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            },
        }
    }
    if let Ok(backlog) = listener.into_std() {
        while let Ok(inside) = accept_now(&backlog) {
            connections.spawn(carry(inside, host));
        }
    }
    let _ = tokio::time::timeout(GRACE, connections.join_all()).await;
}

fn accept_now(backlog: &std::net::TcpListener) -> io::Result<TcpStream> {
    let (inside, _) = backlog.accept()?;
    inside.set_nonblocking(true)?;
    TcpStream::from_std(inside)
}

/// An error closes both sides, which is how the command learns of it.
async fn carry(mut inside: TcpStream, host: SocketAddr) -> io::Result<()> {
    let mut outside = TcpStream::connect(host).await?;
    inside.set_nodelay(true)?;
    outside.set_nodelay(true)?;
    tokio::io::copy_bidirectional_with_sizes(&mut inside, &mut outside, BUFFER, BUFFER).await.map(drop)
}
