//! One suite for sessions and conversations, in memory and on Redis.

use reode_llm::{Image, Message};
use reode_tools::{ConversationStore, MemoryConversations, MemorySessions, Session, SessionStore, StoreError};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::support::{call, names, refused};

/// `stores` are handles on one store.
async fn sessions(stores: &[impl SessionStore + Clone + 'static]) {
    let open = |id: &str| Session::new(stores[0].clone(), id).unwrap().merge_by("no");
    assert!(matches!(Session::new(stores[0].clone(), " "), Err(StoreError::NoId)));
    lists_merge_and_other_values_replace(open("merge")).await;
    keys_match_across_spacing_and_unicode_forms(open("keys")).await;
    a_write_that_would_lose_data_stores_nothing(open("refusals")).await;
    the_tools_get_set_and_submit(open("tools")).await;
    a_hundred_writers_lose_nothing(stores).await;

    assert!(open("other").fields().await.unwrap().is_empty());
    open("tools").clear().await.unwrap();
    assert!(open("tools").fields().await.unwrap().is_empty() && open("tools").submitted().await.unwrap().is_empty());
    assert!(!open("merge").fields().await.unwrap().is_empty());
}

async fn lists_merge_and_other_values_replace(session: Session) {
    let session = session.merge_list_by("people", "name");
    for (field, value) in [
        ("files", json!([{"no": 10, "code": "A", "tags": []}, {"no": 9, "code": "B"}])),
        ("files", json!([{"no": "10", "code": "C", "real": true}])),
        ("files", json!([])),
        ("grades", json!([1])),
        ("grades", json!([3, 3, 4])),
        ("people", json!([{"name": "Kim", "id": 9007199254740993_u64}])),
    ] {
        session.set(field, value).await.unwrap();
    }
    let files = json!([{"no": 9, "code": "B"}, {"no": "10", "code": "C", "tags": [], "real": true}]);
    let expected =
        json!({"files": files, "grades": [3, 3, 4], "people": [{"name": "Kim", "id": 9007199254740993_u64}]});
    assert_eq!(Value::from(session.fields().await.unwrap()), expected);
}

async fn keys_match_across_spacing_and_unicode_forms(session: Session) {
    session.set("완 제품", json!([{"no": "Ａ 1", "a": 1}])).await.unwrap();
    let decomposed = "\u{110b}\u{116a}\u{11ab}제\u{200b}품";
    session.set(decomposed, json!([{"n o": "A1", "b": 2}])).await.unwrap();
    assert_eq!(session.get("완제품").await.unwrap(), Some(json!([{"n o": "A1", "a": 1, "b": 2}])));
    assert_eq!(session.get("반제품").await.unwrap(), None);
}

async fn a_write_that_would_lose_data_stores_nothing(session: Session) {
    session.set("files", json!([{"no": 1}])).await.unwrap();
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    for value in [json!("done"), json!(null), json!([{"no": 2}, {"code": "A"}]), json!([{"no": " "}]), deep] {
        assert!(matches!(session.set("files", value).await, Err(StoreError::Refused(_))));
    }
    assert_eq!(session.get("files").await.unwrap(), Some(json!([{"no": 1}])));
}

async fn the_tools_get_set_and_submit(session: Session) {
    let tools = session.tools();
    assert_eq!(names(&tools), ["get", "set", "submit"]);
    assert_eq!(tools.submission().unwrap().spec().name(), "submit");
    call(&tools, "set", json!({"key": "색 상", "value": "red"})).await.unwrap();
    assert_eq!(call(&tools, "get", json!({"key": "색상"})).await.unwrap(), "\"red\"");
    refused(call(&tools, "get", json!({"key": "size"})).await, "색 상");
    refused(call(&tools, "submit", json!({"files": [{"code": "A"}]})).await, "needs a `no`");
    refused(call(&tools, "submit", json!({})).await, "empty");

    for no in [2, 1] {
        call(&tools, "submit", json!({"files": [{"no": no}]})).await.unwrap();
    }
    call(&tools, "set", json!({"key": "files", "value": [{"no": 3}]})).await.unwrap();
    assert_eq!(Value::from(session.submitted().await.unwrap()), json!({"files": [{"no": 1}, {"no": 2}]}));
    let strict = session.tools_with_schema(json!({"type": "object", "required": ["files"]})).unwrap();
    refused(call(&strict, "submit", json!({"file": 1})).await, "\"files\" is a required");
}

async fn a_hundred_writers_lose_nothing(stores: &[impl SessionStore + Clone + 'static]) {
    let mut writers = JoinSet::new();
    for (writer, store) in (1..=100).zip(stores.iter().cycle()) {
        let tools = Session::new(store.clone(), "crowd").unwrap().tools();
        let files = json!([{"id": writer}, {"id": 0, writer.to_string(): true}]);
        writers.spawn(async move {
            call(&tools, "set", json!({"key": "files", "value": files})).await.unwrap();
            call(&tools, "submit", json!({"files": files})).await.unwrap();
        });
    }
    writers.join_all().await;
    let session = Session::new(stores[0].clone(), "crowd").unwrap();
    for stored in [session.fields().await.unwrap(), session.submitted().await.unwrap()] {
        let files = stored["files"].as_array().unwrap();
        assert!(files.iter().map(|file| file["id"].as_u64().unwrap()).eq(0..=100));
        assert_eq!(files[0].as_object().unwrap().len(), 101);
    }
}

async fn conversations(store: impl ConversationStore + Clone + 'static) {
    let history = [Message::user(Image::new(b"\x89PNG").unwrap()), Message::assistant("완제품")];
    store.append("a", &history[..1]).await.unwrap();
    store.append("a", &[]).await.unwrap();
    store.append("a", &history[1..]).await.unwrap();
    assert_eq!(store.load("a").await.unwrap(), history);
    assert_eq!(store.load("b").await.unwrap(), []);
    store.replace("a", &history[1..]).await.unwrap();
    assert_eq!(store.load("a").await.unwrap(), history[1..]);
    store.replace("a", &[]).await.unwrap();
    assert!(matches!(store.append("", &history).await, Err(StoreError::NoId)));

    let mut writers = JoinSet::new();
    for text in (0..100).map(|writer| writer.to_string()) {
        let store = store.clone();
        writers
            .spawn(async move { store.append("a", &[Message::user(&*text), Message::assistant(text)]).await.unwrap() });
    }
    writers.join_all().await;
    let all = store.load("a").await.unwrap();
    assert!(all.len() == 200 && all.chunks(2).all(|pair| pair[0].text() == pair[1].text()));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_suite_passes_in_memory() {
    sessions(&[MemorySessions::new()]).await;
    conversations(MemoryConversations::new()).await;
}

#[cfg(all(feature = "redis", feature = "install"))]
mod redis {
    use std::time::Duration;

    use reode_llm::ToolCall;
    use reode_tools::{Command, Program, RedisStore};

    use super::*;
    use crate::support::{Site, eventually};

    /// A server of the test's own, on a unix socket. It ends with the task.
    async fn server(site: &Site) -> (tokio::task::JoinHandle<()>, String) {
        let redis = Program::new("redis-server").package("redis-server").locate().await.unwrap();
        // Debian's is a link to redis-check-rdb, which goes by the name that it is called.
        let (program, socket) = (site.root.join("redis-server"), site.root.join("socket"));
        std::os::unix::fs::symlink(redis.executable, &program).unwrap();
        let options = ["--port", "0", "--save", "", "--requirepass", "secret", "--unixsocket", "socket"];
        let run = Command::new(program).args(options).current_dir(&site.root).run_unconfined();
        let task = tokio::spawn(async { panic!("Redis ended: {:?}", run.await) });
        eventually("Redis listens", || std::os::unix::net::UnixStream::connect(&socket).is_ok()).await;
        (task, format!("unix://{}?pass=secret", socket.display()))
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn the_suite_passes_on_redis_with_a_connection_for_each_writer() {
        let site = Site::new();
        let (_server, url) = server(&site).await;
        let mut stores = Vec::new();
        for _ in 0..100 {
            stores.push(RedisStore::connect(&url).await.unwrap());
        }
        sessions(&stores).await;
        conversations(stores.remove(0)).await;
    }

    #[tokio::test]
    async fn data_can_expire_and_a_lost_server_is_an_error_that_keeps_the_password() {
        let site = Site::new();
        let (server, url) = server(&site).await;
        let wrong = RedisStore::connect(&format!("{url}2")).await.unwrap_err().to_string();
        assert!(wrong.contains("cannot use Redis at") && !wrong.contains("secret"), "{wrong}");
        let store = RedisStore::connect(&url).await.unwrap().expire_after(Duration::from_millis(1));
        let session = Session::new(store.clone(), "id").unwrap();
        assert!(!format!("{session:?}").contains("secret"));

        session.set("a", json!(1)).await.unwrap();
        store.append("id", &[Message::user("a")]).await.unwrap();
        tokio::time::sleep(Duration::from_millis(20)).await;
        assert!(session.fields().await.unwrap().is_empty() && store.load("id").await.unwrap().is_empty());

        server.abort();
        eventually("Redis is gone", || std::os::unix::net::UnixStream::connect(site.root.join("socket")).is_err())
            .await;
        let get = ToolCall::new("id", "get", Default::default());
        assert!(session.tools().call(&get).await.unwrap_err().to_string().contains("the store failed"));
    }
}
