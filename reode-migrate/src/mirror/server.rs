//! The HTTP side that Maven talks to.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use http_body_util::{BodyExt, Full, StreamBody, combinators::BoxBody};
use hyper::body::{Frame, Incoming};
use hyper::ext::ReasonPhrase;
use hyper::header::{CONTENT_LENGTH, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use sha1::Sha1;
use sha2::{Sha256, Sha512};
use tokio::net::TcpStream;
use tokio_util::io::ReaderStream;

use super::checksum::{SHA1_HEADER, fingerprint};
use super::path::RepositoryPath;
use super::resolver::Resolver;
use super::{MirrorError, blocking};
use crate::digest::{self, hex};
use crate::loopback::Listener;

const MAX_CONNECTIONS: usize = 128;

type Response = hyper::Response<BoxBody<Bytes, io::Error>>;
type Algorithm = fn(&mut dyn Read) -> io::Result<String>;

pub struct Server {
    listener: Listener,
    /// The first segment of every path. Other users of the machine can reach the port, but do not know this.
    token: Arc<str>,
}

impl Server {
    pub async fn start(resolver: Arc<Resolver>) -> io::Result<Self> {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        let token: Arc<str> = hex(&secret).into();
        let shared = Arc::clone(&token);
        let connect = move |stream| converse(stream, Arc::clone(&resolver), Arc::clone(&shared));
        Ok(Self { listener: Listener::start(MAX_CONNECTIONS, connect).await?, token })
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    pub fn url(&self) -> String {
        format!("http://{}/{}", self.address(), self.token)
    }
}

async fn converse(stream: TcpStream, resolver: Arc<Resolver>, token: Arc<str>) -> hyper::Result<()> {
    let service = service_fn(|request| async {
        Ok::<_, !>(answer(request, &resolver, &token).await.unwrap_or_else(|error| failed(&error)))
    });
    http1::Builder::new().max_buf_size(128 << 10).serve_connection(TokioIo::new(stream), service).await
}

async fn answer(request: Request<Incoming>, resolver: &Resolver, token: &str) -> Result<Response, MirrorError> {
    let target = percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let (given, target) = target.trim_start_matches('/').split_once('/').unwrap_or_default();
    // Comparing digests takes no longer for a guess that is partly right.
    if fingerprint(given) != fingerprint(token) {
        return Ok(text(StatusCode::FORBIDDEN, String::new()));
    }
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        return Ok(text(StatusCode::METHOD_NOT_ALLOWED, String::new()));
    }
    let (target, algorithm): (_, Option<Algorithm>) = match target.rsplit_once('.') {
        Some((file, "sha1")) => (file, Some(digest::of::<Sha1>)),
        Some((file, "sha256")) => (file, Some(digest::of::<Sha256>)),
        Some((file, "sha512")) => (file, Some(digest::of::<Sha512>)),
        // Maven asks for MD5 only where there is no SHA-1, which is to say no file.
        Some((_, "md5")) => return Ok(not_found()),
        _ => (target, None),
    };
    let Some(path) = RepositoryPath::parse(target) else { return Ok(not_found()) };
    let Some(file) = resolver.resolve(&path).await? else { return Ok(not_found()) };
    blocking(move || serve(&file, algorithm).map_err(MirrorError::cache(&file))).await
}

/// The file, or its checksum.
fn serve(path: &Path, algorithm: Option<Algorithm>) -> io::Result<Response> {
    let mut file = File::open(path)?;
    if let Some(algorithm) = algorithm {
        return Ok(text(StatusCode::OK, algorithm(&mut file)?));
    }
    let sha1 = digest::of::<Sha1>(&mut file)?;
    let length = file.stream_position()?;
    file.rewind()?;
    let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 64 << 10).map_ok(Frame::data);
    let response =
        hyper::Response::builder().header(CONTENT_LENGTH, HeaderValue::from(length)).header(SHA1_HEADER, sha1);
    response.body(BodyExt::boxed(StreamBody::new(chunks))).map_err(io::Error::other)
}

/// Maven prints the reason phrase, which brings the cause into the build's log.
fn failed(error: &MirrorError) -> Response {
    let mut response = text(StatusCode::BAD_GATEWAY, error.to_string());
    if let Ok(reason) = ReasonPhrase::try_from(error.to_string()) {
        response.extensions_mut().insert(reason);
    }
    response
}

fn not_found() -> Response {
    text(StatusCode::NOT_FOUND, String::new())
}

fn text(status: StatusCode, body: String) -> Response {
    let mut response = Response::new(Full::from(body).map_err(|never| match never {}).boxed());
    *response.status_mut() = status;
    response
}
