//! A model server on loopback.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::mpsc,
    thread,
};

use serde_json::Value;

/// A Chat Completions server that streams one event, `answer` of the request. It gives its address and the requests.
pub fn serve(mut answer: impl FnMut(&Value) -> Value + Send + 'static) -> (String, mpsc::Receiver<Value>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut socket in listener.incoming().map(|socket| BufReader::new(socket.unwrap())) {
            let head = Vec::from_iter((&mut socket).lines().map(Result::unwrap).take_while(|line| !line.is_empty()));
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
            let request = serde_json::from_reader((&mut socket).take(length)).unwrap();
            let event = answer(&request);
            // A test need not keep the requests, and a client may hang up once its verdict is settled.
            let _ = sender.send(request);
            let _ = write!(socket.get_mut(), "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\ndata: {event}\n\n");
        }
    });
    (url, requests)
}
