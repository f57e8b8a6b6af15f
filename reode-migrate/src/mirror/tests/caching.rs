use super::*;

fn listing(updated: &str, versions: &[&str]) -> String {
    let release = versions.last().unwrap();
    let versions: String = versions.iter().map(|version| format!("<version>{version}</version>")).collect();
    format!(
        "<metadata><versioning><release>{release}</release><versions>{versions}</versions>\
         <lastUpdated>{updated}</lastUpdated></versioning></metadata>"
    )
}

#[tokio::test]
async fn a_warm_run_makes_no_request() {
    let machine = Machine::new().await;
    machine.central.put(JAR, "jar");
    machine.central.put(LISTING, &listing("1", &["1"]));
    for _ in 0..2 {
        let mirror = machine.mirror("").await;
        assert_eq!(read(&mirror, OTHER_JAR).await, None);
        assert_eq!(read(&mirror, JAR).await.unwrap(), "jar");
        assert_eq!(read(&mirror, LISTING).await.unwrap(), listing("1", &["1"]));
        assert_eq!(machine.central.requests().len(), 6);
        let [folder] = &mirror.cache_dirs()[..] else { panic!() };
        assert_eq!(files(folder), [folder.join(JAR)]);
    }
    assert!(machine.central.state.lock().unwrap().connections < 6);
}

#[tokio::test]
async fn metadata_and_absence_expire_but_releases_do_not() {
    let machine = Machine::new().await;
    let mirror = machine.mirror("").await;
    machine.central.put(JAR, "jar");
    machine.central.put(LISTING, &listing("1", &["1"]));
    for path in [JAR, OTHER_JAR, LISTING] {
        read(&mirror, path).await;
    }
    machine.central.put(JAR, "changed");
    machine.central.put(OTHER_JAR, "new");
    machine.central.put(LISTING, &listing("2", &["1", "2"]));
    machine.let_a_day_pass();
    assert_eq!(read(&mirror, JAR).await.unwrap(), "jar");
    assert_eq!(read(&mirror, OTHER_JAR).await.unwrap(), "new");
    assert_eq!(read(&mirror, LISTING).await.unwrap(), listing("2", &["1", "2"]));
}

#[tokio::test]
async fn a_stale_copy_serves_when_the_upstream_fails_but_a_stale_absence_does_not() {
    let machine = Machine::new().await;
    let mirror = machine.mirror("").await;
    machine.central.put(LISTING, &listing("1", &["1"]));
    read(&mirror, LISTING).await;
    read(&mirror, JAR).await;
    machine.let_a_day_pass();
    machine.central.always(reply(501, "", ""));
    assert!(error(&mirror, JAR).await.contains("501"));
    assert_eq!(read(&mirror, LISTING).await.unwrap(), listing("1", &["1"]));
    assert!(only_failure(&mirror).1.contains("501"));
}

#[tokio::test]
async fn offline_uses_the_cache_alone() {
    let machine = Machine::new().await;
    machine.central.put(LISTING, &listing("1", &["1"]));
    read(&machine.mirror("").await, LISTING).await;
    machine.let_a_day_pass();
    let mirror = machine.mirror("<offline>true</offline>").await;
    assert!(read(&mirror, LISTING).await.is_some());
    assert!(error(&mirror, JAR).await.contains("<offline>"));
    assert_eq!(machine.central.requests().len(), 2);
}

#[tokio::test]
async fn concurrent_requests_share_a_download_and_mirrors_share_a_cache() {
    let machine = Machine::new().await;
    let body = "0123456789".repeat(100_000);
    machine.central.put(JAR, &body);
    let mirrors = [machine.mirror("").await, machine.mirror("").await];
    let copies = futures::future::join_all((0..16).map(|index| read(&mirrors[index % 2], JAR))).await;
    assert!(copies.iter().all(|copy| copy.as_ref() == Some(&body)));
    assert!(machine.central.count(JAR) <= mirrors.len());
    assert_eq!(files(&machine.folder.path().join("cache")).len(), 1);
}

#[tokio::test]
async fn listings_are_merged_and_the_newest_trusted_one_names_the_release() {
    let (machine, company, extra) = (Machine::new().await, Site::start().await, Site::start().await);
    company.put(LISTING, &listing("1", &["1", "4-SNAPSHOT"]));
    machine.central.put(LISTING, &listing("2", &["5-SNAPSHOT", "1", "2"]));
    extra.put(LISTING, &listing("3", &["3"]));
    let mirror = machine.project(&profile(&company.url), &extra.url, &[&extra.host]).await;
    let root = crate::xml::Document::parse(read(&mirror, LISTING).await.unwrap().into()).unwrap().root;
    let versions: Vec<_> = root.all("versioning/versions/version").iter().map(|version| &version.value).collect();
    assert_eq!(versions, ["1", "2", "4-SNAPSHOT", "3"]);
    assert_eq!(root.text("versioning/release"), Some("2"));
}

#[tokio::test]
async fn a_snapshot_is_found_through_its_metadata() {
    let (machine, company) = (Machine::new().await, Site::start().await);
    company.put(
        "g/a/1-SNAPSHOT/maven-metadata.xml",
        "<metadata><versioning><snapshot><timestamp>20200102.000000</timestamp><buildNumber>2</buildNumber></snapshot>\
         <snapshotVersions><snapshotVersion><classifier>tests</classifier><extension>jar</extension>\
         <value>1-20200101.000000-1</value></snapshotVersion></snapshotVersions></versioning></metadata>",
    );
    company.put("g/a/1-SNAPSHOT/a-1-20200102.000000-2.pom", "second");
    company.put("g/a/1-SNAPSHOT/a-1-20200101.000000-1-tests.jar", "first");
    company.put("g/b/1-SNAPSHOT/b-1-SNAPSHOT.pom", "bare");
    let mirror = machine.mirror(&profile(&company.url)).await;
    assert_eq!(read(&mirror, "g/a/1-SNAPSHOT/a-1-SNAPSHOT.pom").await.unwrap(), "second");
    assert_eq!(read(&mirror, "g/a/1-SNAPSHOT/a-1-SNAPSHOT-tests.jar").await.unwrap(), "first");
    assert_eq!(read(&mirror, "g/b/1-SNAPSHOT/b-1-SNAPSHOT.pom").await.unwrap(), "bare");
    assert!(machine.central.requests().is_empty());
    assert!(mirror.cache_dirs().iter().all(|folder| files(folder).is_empty()));
}
