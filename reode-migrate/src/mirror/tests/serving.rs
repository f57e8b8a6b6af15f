use tokio::io::AsyncReadExt;

use super::*;
use crate::xml::Document;

/// The path of the mirror's URL in the generated settings.
fn token(mirror: &Mirror) -> String {
    let root = Document::parse(mirror.settings_xml().into()).unwrap().root;
    root.text("mirrors/mirror/url").unwrap().strip_prefix(&format!("http://{}/", mirror.address())).unwrap().to_owned()
}

async fn send(mirror: &Mirror, method: &str, target: &str) -> String {
    let mut stream = TcpStream::connect(mirror.address()).await.unwrap();
    stream.write_all(format!("{method} /{target} HTTP/1.1\r\nconnection: close\r\n\r\n").as_bytes()).await.unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).await.unwrap();
    response
}

#[tokio::test]
async fn files_come_with_their_checksum() {
    let machine = Machine::new().await;
    machine.central.put(JAR, "jar");
    let mirror = machine.mirror("").await;
    let target = format!("{}/{JAR}", token(&mirror));
    for (method, body) in [("GET", "jar"), ("HEAD", "")] {
        let response = send(&mirror, method, &target).await;
        assert!(response.contains(&format!("x-checksum-sha1: {}", sha1("jar"))), "{response}");
        assert!(response.contains("content-length: 3") && response.ends_with(&format!("\r\n\r\n{body}")));
    }
    assert!(send(&mirror, "GET", &format!("{target}.sha1")).await.ends_with(&sha1("jar")));
    assert_eq!(machine.central.requests().len(), 2);
}

#[tokio::test]
async fn only_reads_of_repository_paths_with_the_token_reach_an_upstream() {
    let machine = Machine::new().await;
    let (mirror, other) = (machine.mirror("").await, machine.mirror("").await);
    let (token, wrong) = (token(&mirror), token(&other));
    for (method, target, status) in [
        ("GET", JAR.to_owned(), "403"),
        ("GET", format!("{wrong}/{JAR}"), "403"),
        ("PUT", format!("{token}/{JAR}"), "405"),
        ("GET", format!("{token}/../{JAR}"), "404"),
        ("GET", format!("{token}/%2e%2e%2f{JAR}"), "404"),
        ("GET", format!("{token}/service/rest/v1/users"), "404"),
    ] {
        assert_eq!(&send(&mirror, method, &target).await[9..12], status, "{method} {target}");
    }
    assert!(error(&mirror, "../x").await.contains("not a path"));
    assert!(machine.central.requests().is_empty());
}

#[tokio::test]
async fn a_missing_file_is_404_and_a_failure_is_502_with_its_cause() {
    let machine = Machine::new().await;
    machine.central.script(JAR, &[reply(403, "", "")]);
    let mirror = machine.mirror("").await;
    assert!(send(&mirror, "GET", &format!("{}/{OTHER_JAR}", token(&mirror))).await.starts_with("HTTP/1.1 404"));
    let response = send(&mirror, "GET", &format!("{}/{JAR}", token(&mirror))).await;
    assert!(response.starts_with("HTTP/1.1 502 repository `central`"), "{response}");
}

#[tokio::test]
async fn generated_settings_hold_the_plugin_groups_and_no_secret() {
    let settings = format!("{}<pluginGroups><pluginGroup>a&amp;b</pluginGroup></pluginGroups>", server("central"));
    let xml = Machine::new().await.mirror(&settings).await.settings_xml();
    assert!(!xml.contains("secret"));
    let root = Document::parse(xml.into()).unwrap().root;
    assert_eq!((root.text("pluginGroups/pluginGroup"), root.text("mirrors/mirror/mirrorOf")), (Some("a&b"), Some("*")));
}

#[tokio::test]
async fn dropping_the_mirror_ends_its_connections() {
    let mirror = Machine::new().await.mirror("").await;
    let mut stream = TcpStream::connect(mirror.address()).await.unwrap();
    // Connections are accepted in order, so the first is being served once this is answered.
    send(&mirror, "GET", "").await;
    drop(mirror);
    assert_eq!(stream.read(&mut [0]).await.unwrap_or(0), 0);
}
