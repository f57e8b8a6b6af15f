//! A server on a free port of the loopback interface.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

/// Dropping it ends its connections.
pub struct Listener {
    pub address: SocketAddr,
    _task: AbortOnDropHandle<()>,
}

impl Listener {
    /// Serves up to `most` connections at a time.
    pub async fn start<F>(most: usize, serve: impl Fn(TcpStream) -> F + Send + 'static) -> io::Result<Self>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let accept = async move {
            let mut connections = JoinSet::new();
            loop {
                if connections.len() >= most {
                    connections.join_next().await;
                }
                match listener.accept().await {
                    Ok((stream, _)) => {
                        // Failing to set it costs only time.
                        let _ = stream.set_nodelay(true);
                        connections.spawn(serve(stream));
                    }
                    // Out of descriptors, most likely, which passes.
                    Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
                }
            }
        };
        Ok(Self { address, _task: AbortOnDropHandle::new(tokio::spawn(accept)) })
    }
}
