use super::*;

#[tokio::test]
async fn a_file_that_fails_its_checksum_is_not_cached() {
    let machine = Machine::new().await;
    machine.central.put(JAR, "jar");
    machine.central.script(JAR, &[reply(200, "", "spoilt")]);
    machine.central.script(OTHER_JAR, &[reply(200, &format!("x-checksum-sha1: {}\r\n", sha1("jar")), "spoilt")]);
    let mirror = machine.mirror("").await;
    for path in [JAR, OTHER_JAR] {
        assert!(error(&mirror, path).await.contains("does not match its checksum"));
    }
    assert!(files(&machine.folder.path().join("cache")).is_empty());
}

#[tokio::test]
async fn a_checksum_header_spares_later_requests() {
    let machine = Machine::new().await;
    machine.central.always(reply(200, &format!("x-checksum-sha1: {}\r\n", sha1("jar")), "jar"));
    let mirror = machine.mirror("").await;
    for path in [JAR, OTHER_JAR] {
        assert_eq!(read(&mirror, path).await.unwrap(), "jar");
    }
    assert_eq!(machine.central.count(&format!("{OTHER_JAR}.sha1")), 0);
}

#[tokio::test]
async fn without_a_checksum_a_file_is_taken_but_a_web_page_is_not() {
    let machine = Machine::new().await;
    machine.central.script(JAR, &[reply(200, "", "jar")]);
    machine.central.script(OTHER_JAR, &[reply(200, "content-type: text/html\r\n", "for sale")]);
    machine.central.script(LISTING, &[reply(200, "", "<html/>")]);
    let mirror = machine.mirror("").await;
    assert_eq!(read(&mirror, JAR).await.unwrap(), "jar");
    assert!(error(&mirror, OTHER_JAR).await.contains("a web page"));
    assert!(error(&mirror, LISTING).await.contains("malformed metadata"));
    machine.central.put(LISTING, &" ".repeat(3 << 20));
    assert!(error(&mirror, LISTING).await.contains("more than 2 MiB"));
}

#[tokio::test]
async fn transient_faults_are_retried() {
    let machine = Machine::new().await;
    let cut_short = reply(200, "connection: close\r\n", "jar").replace("jar", "j");
    machine.central.script(JAR, &[reply(429, "", ""), cut_short, reply(200, "", "jar")]);
    machine.central.script(OTHER_JAR, &[reply(503, "", ""), reply(200, "", "other")]);
    let mirror = machine.mirror("").await;
    assert_eq!(read(&mirror, JAR).await.unwrap(), "jar");
    assert_eq!(read(&mirror, OTHER_JAR).await.unwrap(), "other");
    assert!(mirror.failures().is_empty());
}

#[tokio::test]
async fn a_refusal_is_not_retried_and_shows_no_credentials() {
    let (machine, company) = (Machine::new().await, Site::start().await);
    company.always(reply(401, "", ""));
    machine.central.put(OTHER_JAR, "other");
    let mirror = machine.mirror(&profile(&format!("http://me:secret@{}/secret/?key=secret", company.host))).await;
    let message = error(&mirror, JAR).await;
    assert!(message.contains("401") && message.contains(&company.url), "{message}");
    assert_eq!(company.count(&format!("secret/{JAR}")), 1);
    assert!(company.requests()[0].contains("authorization: Basic bWU6c2VjcmV0"));
    assert_eq!(only_failure(&mirror), (true, message));
    assert!(!format!("{mirror:?} {:?} {:?}", mirror.failures(), mirror.cache_dirs()).contains("secret"));
    assert_eq!(read(&mirror, OTHER_JAR).await.unwrap(), "other");
}

#[tokio::test]
async fn an_unreachable_trusted_upstream_is_an_error_that_the_project_cannot_cover() {
    let (machine, extra, (_socket, dead)) = (Machine::new().await, Site::start().await, closed_port());
    extra.put(JAR, "impostor");
    let mirror = machine.project(&profile(&format!("http://{dead}")), &extra.url, &[&extra.host]).await;
    for path in [JAR, LISTING] {
        let message = error(&mirror, path).await;
        assert!(message.contains("cannot be reached") && message.contains(&dead), "{message}");
    }
    assert!(only_failure(&mirror).0);
    assert!(extra.requests().is_empty());
}

#[tokio::test]
async fn credentials_follow_a_redirect_within_the_origin_only() {
    let (machine, storage) = (Machine::new().await, Site::start().await);
    machine.central.script(JAR, &[redirect("/moved")]);
    machine.central.script("moved", &[redirect(&format!("{}/blob", storage.url))]);
    storage.put("blob", "jar");
    assert_eq!(read(&machine.mirror(&server("central")).await, JAR).await.unwrap(), "jar");
    for request in machine.central.requests() {
        assert!(request.contains("authorization: Basic bWU6c2VjcmV0") && request.contains("x-token: secret"));
    }
    assert!(!has_credentials(&storage.requests()[0]));
}

#[tokio::test]
async fn redirects_neither_loop_nor_leave_https() {
    let machine = Machine::new().await;
    machine.central.always(redirect("/again"));
    assert!(error(&machine.mirror("").await, JAR).await.contains("redirects more than"));
    let from = url::Url::parse("https://repo.test/a").unwrap();
    let follows = |location| crate::mirror::network::redirect_target(&from, Some(location)).is_ok();
    assert_eq!(["/b", "http://repo.test/a", "file:///a"].map(follows), [true, false, false]);
}
