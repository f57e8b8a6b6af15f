//! Time-outs, cancellation and connections.

use std::time::Duration;

use futures::TryStreamExt;
use reode_llm::*;
use serde_json::json;
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpSocket},
};

use crate::{
    server::{End, Response, Server, hasty, providers_at},
    synthetic::*,
};

const SHORT: Duration = Duration::from_millis(50);

fn begun() -> Response {
    sse([delta(json!({"content": "Hel"}))]).end(End::Hang)
}

#[tokio::test]
async fn a_handshake_that_never_ends_is_a_connect_timeout() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let model = providers_at(&format!("https://{}", silent.local_addr().unwrap())).model(GLM).unwrap();
    let model = hasty(model).with_timeouts(Timeouts { connect: SHORT, ..Timeouts::default() });
    assert_eq!(model.complete("Hi").await, Err(Error::Timeout { kind: TimeoutKind::Connect, after: SHORT }));
}

#[tokio::test]
async fn silence_before_or_inside_the_reply_is_an_idle_timeout() {
    for response in [Response::default().end(End::Hang), begun()] {
        let model =
            Server::start([response]).await.model(GLM).with_timeouts(Timeouts { idle: SHORT, ..Timeouts::default() });
        assert_eq!(model.complete("Hi").await, Err(Error::Timeout { kind: TimeoutKind::Idle, after: SHORT }));
    }
}

#[tokio::test]
async fn a_reply_that_trickles_on_runs_into_the_total_timeout() {
    let trickle =
        Response { pieces: vec![b": ping\n\n".to_vec(); 100_000], pause: Duration::from_millis(5), ..begun() };
    let model =
        Server::start([trickle]).await.model(GLM).with_timeouts(Timeouts { total: SHORT, ..Timeouts::default() });
    assert_eq!(model.complete("Hi").await, Err(Error::Timeout { kind: TimeoutKind::Total, after: SHORT }));
}

#[tokio::test]
async fn the_longest_timeouts_mean_none() {
    let timeouts = Timeouts { connect: Duration::MAX, idle: Duration::MAX, total: Duration::MAX };
    let model = Server::start([chat_text("Hello")]).await.model(GLM).with_timeouts(timeouts);
    assert_eq!(model.complete("Hi").await.unwrap().text(), "Hello");
}

#[tokio::test]
async fn dropping_the_future_or_the_stream_closes_the_connection() {
    let server = Server::start([Response::default().end(End::Hang), begun()]).await;
    let model = server.model(GLM);
    tokio::select! {
        outcome = model.complete("Hi") => panic!("{outcome:?}"),
        () = server.asked() => {}
    }
    server.hung_up().await;

    let mut stream = model.stream("Hi");
    stream.try_next().await.unwrap();
    drop(stream);
    server.hung_up().await;
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn a_connection_is_used_again() {
    let server = Server::start([claude_text("Hello")]).await;
    let model = server.model(CLAUDE);
    for _ in 0..10 {
        tokio::spawn(model.clone().stream("Hi").reply()).await.unwrap().unwrap();
    }
    assert!(server.seen().last().unwrap().connection < 5);
}

#[tokio::test]
async fn a_refused_connection_names_the_address_and_the_cause() {
    let unlistening = TcpSocket::new_v4().unwrap();
    unlistening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", unlistening.local_addr().unwrap());
    let error = hasty(providers_at(&url).model(GLM).unwrap()).complete("Hi").await.unwrap_err();
    assert!(
        error.is_transient() && error.to_string().contains(&url) && error.to_string().contains("refused"),
        "{error}"
    );
}

#[tokio::test]
async fn a_server_without_tls_is_a_permanent_error() {
    let plain = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let model = providers_at(&format!("https://{}", plain.local_addr().unwrap())).model(GLM).unwrap();
    let (outcome, _socket) = tokio::join!(model.complete("Hi"), async {
        let (mut socket, _) = plain.accept().await.unwrap();
        socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await.unwrap();
        socket
    });
    assert!(
        matches!(&outcome, Err(Error::Config(text)) if text.starts_with("TLS to https://127.0.0.1")),
        "{outcome:?}"
    );
}

#[tokio::test]
async fn a_chunk_reaches_the_caller_without_waiting_for_the_next() {
    let mut stream = Server::start([begun()]).await.model(GLM).stream("Hi");
    stream.try_next().await.unwrap();
    assert_eq!(stream.try_next().await, Ok(Some(Chunk::Text("Hel".into()))));
}

#[tokio::test]
async fn a_reply_says_how_often_its_call_was_sent_again() {
    let busy = || reode_llm::Turn::error(Error::Incomplete);
    let model = hasty(reode_llm::Script::new([busy(), "One".into(), "Two".into()]).model());
    assert_eq!(model.complete("Hi").await.unwrap().retries, 1);
    assert_eq!(model.complete("Hi").await.unwrap().retries, 0);
}
