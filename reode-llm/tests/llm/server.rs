//! A loopback server that gives prepared responses and records the requests.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use reode_llm::{Model, Providers, Reply, Result, Retry};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::Notify,
};

pub const KEY: &str = "sk-Zq7v0Lx93TtB5mWc81Yh";
const PROVIDERS: &str =
    "ANTHROPIC OPENAI ZAI DASHSCOPE MOONSHOT MINIMAX GEMINI DEEPSEEK BEDROCK VERTEX OPENROUTER OLLAMA VLLM LLAMACPP";

#[derive(Clone, Debug, Default)]
pub struct Response {
    /// 0 sends nothing at all.
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    /// The client decodes each before the next is sent.
    pub pieces: Vec<Vec<u8>>,
    pub pause: Duration,
    pub end: End,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum End {
    #[default]
    Clean,
    Break,
    Hang,
}

impl Response {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, ..Self::bytes(body.to_string()) }
    }

    pub fn bytes(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, pieces: vec![body.into()], ..Self::default() }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Cuts the body into pieces of these sizes, over and over.
    pub fn split(self, sizes: &[usize]) -> Self {
        let body = self.pieces.concat();
        let mut rest = &body[..];
        let take = |size: &usize| {
            rest.split_off(..rest.len().min(*size)).filter(|piece| !piece.is_empty()).map(<[u8]>::to_vec)
        };
        Self { pieces: sizes.iter().cycle().map_while(take).collect(), ..self }
    }

    pub fn end(self, end: End) -> Self {
        Self { end, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub text: String,
    pub json: Value,
    pub connection: usize,
}

pub struct Server {
    pub url: String,
    shared: Arc<Shared>,
}

struct Shared {
    responses: Vec<Response>,
    seen: Mutex<Vec<Seen>>,
    asked: Notify,
    hung_up: Notify,
}

impl Server {
    /// Gives the responses in order, and then the last one again and again.
    pub async fn start(responses: impl IntoIterator<Item = Response>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let responses = responses.into_iter().collect();
        let shared =
            Arc::new(Shared { responses, seen: Mutex::default(), asked: Notify::new(), hung_up: Notify::new() });
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), shared: shared.clone() };
        tokio::spawn(async move {
            for connection in 0..usize::MAX {
                let (socket, _) = listener.accept().await.unwrap();
                tokio::spawn(serve(socket, connection, shared.clone()));
            }
        });
        server
    }

    pub fn providers(&self) -> Providers {
        providers_at(&self.url)
    }

    pub fn model(&self, name: &str) -> Model {
        hasty(self.providers().model(name).unwrap())
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.shared.seen.lock().unwrap().clone()
    }

    pub fn last(&self) -> Value {
        self.seen().pop().unwrap().json
    }

    pub async fn asked(&self) {
        self.shared.asked.notified().await;
    }

    /// Waits for the client to close a connection on which a response hangs.
    pub async fn hung_up(&self) {
        tokio::time::timeout(Duration::from_secs(60), self.shared.hung_up.notified())
            .await
            .expect("the connection stayed open");
    }
}

/// Every provider with a key, and with `url` in place of its own address.
pub fn providers_at(url: &str) -> Providers {
    with_keys(
        PROVIDERS.split(' ').fold(Providers::new(), |providers, name| providers.var(format!("{name}_BASE_URL"), url)),
    )
}

pub fn with_keys(providers: Providers) -> Providers {
    let providers = providers
        .var("ANTHROPIC_VERTEX_PROJECT_ID", "shop")
        .var("CLOUD_ML_REGION", "global")
        .var("AWS_REGION", "us-east-1");
    PROVIDERS.split(' ').fold(providers, |providers, name| providers.var(format!("{name}_API_KEY"), KEY))
}

pub fn hasty(model: Model) -> Model {
    model.with_retry(Retry { first_pause: Duration::from_millis(1), ..Retry::default() })
}

/// What a model makes of one response.
pub async fn decode(model: &str, response: Response) -> Result<Reply> {
    Server::start([response]).await.model(model).with_retry(Retry::never()).complete("Hi").await
}

async fn serve(socket: TcpStream, connection: usize, shared: Arc<Shared>) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let mut socket = BufReader::new(socket);
    loop {
        let seen = read_request(&mut socket, connection).await?;
        let response = {
            let mut all = shared.seen.lock().unwrap();
            all.push(seen);
            shared.responses[all.len().min(shared.responses.len()) - 1].clone()
        };
        shared.asked.notify_one();
        let mut bytes = Vec::new();
        if response.status != 0 {
            let headers: String = response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            bytes.extend(
                format!("HTTP/1.1 {} X\r\ntransfer-encoding: chunked\r\n{headers}\r\n", response.status).bytes(),
            );
        }
        for piece in response.pieces.iter().filter(|piece| !piece.is_empty()) {
            bytes.extend([format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat());
            if response.pieces.len() > 1 {
                socket.write_all(&std::mem::take(&mut bytes)).await.ok()?;
                // The client shares this thread, and would join the pieces unless it got to decode each one first.
                for _ in 0..4 {
                    tokio::task::yield_now().await;
                }
            }
            if !response.pause.is_zero() {
                tokio::time::sleep(response.pause).await;
            }
        }
        if response.end == End::Clean {
            bytes.extend(b"0\r\n\r\n");
        }
        socket.write_all(&bytes).await.ok()?;
        if response.end == End::Hang {
            _ = socket.read_u8().await;
            shared.hung_up.notify_one();
        }
        (response.end == End::Clean).then_some(())?;
    }
}

async fn read_request(socket: &mut BufReader<TcpStream>, connection: usize) -> Option<Seen> {
    let mut lines = socket.lines();
    let path = lines.next_line().await.ok()??.split(' ').nth(1)?.to_owned();
    let mut headers = HashMap::new();
    while let Some((name, value)) = lines.next_line().await.ok()??.split_once(": ") {
        headers.insert(name.to_owned(), value.to_owned());
    }
    let mut body = vec![0; headers["content-length"].parse().unwrap()];
    socket.read_exact(&mut body).await.ok()?;
    let text = String::from_utf8(body).unwrap();
    Some(Seen { path, headers, json: serde_json::from_str(&text).unwrap(), text, connection })
}
