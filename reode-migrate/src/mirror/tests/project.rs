use super::*;

#[tokio::test]
async fn a_project_repository_is_asked_last_without_credentials_and_cached_apart() {
    let (machine, extra) = (Machine::new().await, Site::start().await);
    machine.central.put(JAR, "real");
    extra.put(JAR, "impostor");
    extra.put(OTHER_JAR, "other");
    let url = format!("http://me:secret@{}/", extra.host);
    let mirror = machine.project(&server("extra"), &url, &[&extra.host]).await;
    mirror.add_project_repositories(vec![repository("again", &extra.url), repository("same", &machine.central.url)]);
    assert_eq!(read(&mirror, JAR).await.unwrap(), "real");
    assert_eq!(read(&mirror, OTHER_JAR).await.unwrap(), "other");
    assert_eq!(extra.count(JAR), 0);
    assert!(!extra.requests().iter().any(|request| has_credentials(request)));
    let [trusted, apart] = &mirror.cache_dirs()[..] else { panic!("{:?}", mirror.cache_dirs()) };
    assert_eq!([files(trusted), files(apart)], [[trusted.join(JAR)], [apart.join(OTHER_JAR)]]);

    assert_eq!(read(&machine.mirror("").await, OTHER_JAR).await, None);
    assert_eq!(read(&machine.project("", &url, &[]).await, OTHER_JAR).await, None);
}

#[tokio::test]
async fn a_loopback_repository_needs_allow_host() {
    let (machine, extra) = (Machine::new().await, Site::start().await);
    extra.put(JAR, "jar");
    for name in ["127.0.0.1", "localhost", "[::ffff:7f00:1]"] {
        let host = extra.host.replace("127.0.0.1", name);
        let mirror = machine.project(NO_BLOCKER, &format!("http://{host}"), &[&machine.central.host]).await;
        assert_eq!(read(&mirror, JAR).await, None);
        let (trusted, message) = only_failure(&mirror);
        assert!(!trusted && message.ends_with(&format!("--allow-host {host}")), "{message}");
    }
    assert_eq!(extra.state.lock().unwrap().connections, 0);
    let mirror = machine.project("", &extra.url.replace("127.0.0.1", "localhost"), &["localhost"]).await;
    assert_eq!(read(&mirror, JAR).await.unwrap(), "jar");
}

const NO_BLOCKER: &str = "<mirrors><mirror><id>http-blocker</id><mirrorOf>none</mirrorOf></mirror></mirrors>";

#[tokio::test]
async fn neither_a_redirect_nor_a_proxy_leads_to_a_private_address() {
    let (machine, extra, inner) = (Machine::new().await, Site::start().await, Site::start().await);
    inner.always(reply(200, "", "private"));
    for url in [inner.url.clone(), inner.url.replace("127.0.0.1", "localhost")] {
        extra.always(redirect(&url));
        let mirror = machine.project("", &extra.url, &[&extra.host]).await;
        assert_eq!(read(&mirror, JAR).await, None);
        assert!(only_failure(&mirror).1.contains("--allow-host"));

        // The default repository's answer is cached by now, so nothing has a reason to reach the proxy.
        let mirror = machine.project(&settings::proxy(&inner, ""), &url, &[]).await;
        assert_eq!(read(&mirror, JAR).await, None);
        assert!(only_failure(&mirror).1.contains("--allow-host"));
    }
    assert_eq!(inner.state.lock().unwrap().connections, 0);
}

#[tokio::test]
async fn a_dead_project_repository_is_tried_once_and_is_no_error() {
    let (machine, (socket, host)) = (Machine::new().await, closed_port());
    let mirror = machine.project("", &format!("http://{host}"), &[&host]).await;
    assert_eq!(read(&mirror, JAR).await, None);
    assert!(matches!(only_failure(&mirror), (false, message) if message.contains("cannot be reached")));
    let listener = socket.listen(8).unwrap();
    tokio::select! {
        found = read(&mirror, OTHER_JAR) => assert_eq!(found, None),
        _ = listener.accept() => panic!("it was asked again"),
    }
}

#[tokio::test]
async fn a_project_repository_goes_to_the_mirror_that_covers_it() {
    let (machine, extra, company) = (Machine::new().await, Site::start().await, Site::start().await);
    company.put(JAR, "jar");
    let mirror = format!("<id>company</id><mirrorOf>*,!central</mirrorOf><url>{}</url>", company.url);
    let settings = format!("<mirrors><mirror>{mirror}</mirror></mirrors>{}", server("company"));
    assert_eq!(read(&machine.project(&settings, &extra.url, &[&extra.host]).await, JAR).await.unwrap(), "jar");
    assert_eq!((machine.central.count(JAR), extra.count(JAR)), (1, 0));
    assert!(has_credentials(&company.requests()[0]));
}

#[tokio::test]
async fn a_blocked_http_repository_is_routed_over_https() {
    let mirror = Machine::new().await.project("", "http://old.test:80/repo/", &[]).await;
    assert_eq!(mirror.resolver.routes().all()[1].upstream.url().unwrap().as_str(), "https://old.test/repo");
}

#[tokio::test]
async fn a_blocked_repository_is_never_asked() {
    let (machine, extra) = (Machine::new().await, Site::start().await);
    let settings = "<mirrors><mirror><id>no</id><mirrorOf>extra</mirrorOf><blocked>true</blocked></mirror></mirrors>";
    let mirror = machine.project(settings, &extra.url, &[&extra.host]).await;
    assert_eq!(read(&mirror, JAR).await, None);
    assert!(only_failure(&mirror).1.contains("blocked by the mirror `no`"));
    assert_eq!(extra.state.lock().unwrap().connections, 0);
}

#[tokio::test]
async fn a_folder_is_read_for_the_user_but_left_to_the_sandbox_for_a_project() {
    let machine = Machine::new().await;
    machine.write(&format!("my repo/{JAR}"), "jar");
    let url = format!("file://{}/my repo", machine.folder.path().display());
    assert_eq!(read(&machine.mirror(&profile(&url)).await, JAR).await.unwrap(), "jar");
    let mirror = machine.project("", &url, &[]).await;
    assert_eq!(read(&mirror, JAR).await, None);
    assert!(mirror.settings_xml().contains("<mirrorOf>*,!extra</mirrorOf>"));
}
