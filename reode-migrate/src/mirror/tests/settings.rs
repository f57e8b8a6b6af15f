use url::Url;

use super::*;
use crate::mirror::access::Proxy;
use crate::mirror::settings::Settings;

pub fn proxy(site: &Site, more: &str) -> String {
    let port = site.host.rsplit(':').next().unwrap();
    format!("<proxies><proxy><host>127.0.0.1</host><port>{port}</port>{more}</proxy></proxies>")
}

fn load(machine: &Machine, settings: &str) -> Settings {
    let config = machine.config(settings, &[]);
    let properties = |name: &str| (name == "env.TEAM").then(|| "blue".to_owned());
    Settings::load(&config.maven_home, config.user_settings.as_deref(), &properties).unwrap()
}

#[tokio::test]
async fn mirrors_are_chosen_as_maven_chooses_them() {
    let mirrors = [("wide", "external:*, !own"), ("list", "own,near"), ("exact", "named")]
        .map(|(id, pattern)| format!("<mirror><id>{id}</id><mirrorOf>{pattern}</mirrorOf></mirror>"));
    let machine = Machine::new().await;
    let (plain, settings) = (load(&machine, ""), load(&machine, &format!("<mirrors>{}</mirrors>", mirrors.concat())));
    for (settings, id, url, expected) in [
        (&settings, "any", "http://a.test", Some("wide")),
        (&settings, "named", "https://a.test", Some("exact")),
        (&settings, "own", "https://a.test", Some("list")),
        (&settings, "near", "http://localhost", Some("list")),
        (&settings, "any", "http://localhost", None),
        (&settings, "any", "file:///a", None),
        (&plain, "any", "http://a.test", Some("http-blocker")),
        (&plain, "any", "https://a.test", None),
    ] {
        let mirror = settings.mirror_of(id, Url::parse(url).ok().as_ref());
        assert_eq!(mirror.map(|mirror| mirror.id.as_str()), expected, "{id} {url}");
    }
}

#[tokio::test]
async fn active_profiles_add_and_replace_repositories() {
    let profile = |id: &str, kind: &str, more: &str| {
        let repository = format!("<{kind}y><id>{id}</id><url>${{base}}/${{env.TEAM}}/${{unknown}}</url></{kind}y>");
        format!("<profile><id>{id}</id><{kind}ies>{repository}</{kind}ies>{more}</profile>")
    };
    let when = |condition: &str| format!("<activation><property>{condition}</property></activation>");
    let profiles = [
        profile("central", "repositor", "<properties><base>https://a.test</base></properties>"),
        profile("idle", "repositor", ""),
        profile("unset", "repositor", &when("<name>!x</name>")),
        profile("red", "repositor", &when("<name>env.TEAM</name><value>red</value>")),
        profile("blue", "pluginRepositor", &when("<name>env.TEAM</name><value>blue</value>")),
    ];
    let active = "<activeProfiles><activeProfile>central</activeProfile></activeProfiles>";
    let settings = load(&Machine::new().await, &format!("<profiles>{}</profiles>{active}", profiles.concat()));
    assert_eq!(
        settings.repositories,
        ["unset", "central", "blue"].map(|id| repository(id, "https://a.test/blue/${unknown}"))
    );
}

#[tokio::test]
async fn the_default_repository_of_maven_3_10_is_built_in_unless_the_environment_names_one() {
    let machine = Machine::new().await;
    machine.super_pom("${maven.repo.central}", "\x01\0\x10https://a.test/m\x01\0\x04Code");
    assert_eq!(load(&machine, "").repositories[0].url, "https://a.test/m");
    let named = |name: &str| (name == "env.MAVEN_REPO_CENTRAL").then(|| "https://b.test".to_owned());
    let settings = Settings::load(&machine.config("", &[]).maven_home, None, &named).unwrap();
    assert_eq!(settings.repositories[0].url, "https://b.test");
}

#[tokio::test]
async fn a_servers_alias_has_its_credentials() {
    let aliased = server("own").replace("</id>", "</id><aliases><alias>other</alias></aliases>");
    let settings = load(&Machine::new().await, &aliased);
    let has_login = |id| settings.credentials(id).headers.contains_key("authorization");
    assert_eq!(["own", "other", "central"].map(has_login), [true, true, false]);
}

#[tokio::test]
async fn an_encrypted_password_is_decrypted_or_named_as_the_cause() {
    let machine = Machine::new().await;
    // Made by `mvn --encrypt-master-password` and `mvn --encrypt-password`.
    let master = "{9iLLRszMNmUHgCjoAhO0GJ0KoP0YcC6T9nQJmxlR6BTVuaHdoLUrNflT//ZaZVTr}";
    let password = "{LmKMsi4cvUYHi12B7ppuLBZdSBkhTsuKPl5yZ1Mc489IVxv8PaobwNN3zyEL/OLPaobylJgSFzKRAwDHZZE/ng==}";
    let settings = server("central").replacen("secret", &format!("reset in May {password}"), 1);
    machine.central.always(reply(401, "", ""));
    assert!(error(&machine.mirror(&settings).await, JAR).await.contains("settings-security.xml"));

    let moved = machine.write("stick/security.xml", &format!("<s><master>{master}</master></s>"));
    machine.write("m2/settings-security.xml", &format!("<s><relocation>{}</relocation></s>", moved.display()));
    let mut expected = crate::mirror::access::Credentials::default();
    expected.log_in("me", "open sesame, and more than a block");
    assert_eq!(
        load(&machine, &settings).credentials("central").headers["authorization"],
        expected.headers["authorization"]
    );
}

#[tokio::test]
async fn a_proxy_is_used_with_its_password() {
    let (machine, relay) = (Machine::new().await, Site::start().await);
    let settings = proxy(&relay, "<username>me</username><password>p@%41</password>");
    relay.put(&format!("{}/{JAR}", machine.central.url), "jar");
    assert_eq!(read(&machine.mirror(&settings).await, JAR).await.unwrap(), "jar");

    relay.always(reply(407, "", ""));
    let secure = profile(&format!("https://{}", machine.central.host));
    error(&machine.mirror(&(settings + &secure)).await, OTHER_JAR).await;
    let requests = relay.requests();
    assert!(requests.iter().any(|request| request.starts_with("CONNECT")));
    assert!(requests.iter().all(|request| request.contains("Basic bWU6cEAlNDE=")), "{requests:?}");
    assert!(machine.central.requests().is_empty());
}

#[tokio::test]
async fn a_proxy_is_skipped_when_inactive_or_for_exempt_hosts() {
    let machine = Machine::new().await;
    let proxied = |more: &str, url: &str| {
        let proxies = load(&machine, &proxy(&machine.central, more)).proxies;
        Proxy::select(&proxies, &Url::parse(url).unwrap()).is_some()
    };
    let exempt = "<nonProxyHosts>localhost|*.Corp.test</nonProxyHosts>";
    assert!(proxied(exempt, "https://corp.test.other.test"));
    assert!(!proxied(exempt, "https://a.b.corp.test"));
    assert!(!proxied("<active>false</active>", "https://a.test"));
    assert!(!proxied("<protocol>https</protocol>", "http://a.test"));
}

#[tokio::test]
async fn bad_configuration_names_its_cause() {
    let machine = Machine::new().await;
    let refusal = async |config| Mirror::start(config).await.unwrap_err().to_string();
    assert!(refusal(machine.config("<mirrors>", &[])).await.contains("settings.xml: line 1"));
    assert!(refusal(machine.config("<proxies><proxy/></proxies>", &[])).await.contains("<proxy>"));
    assert!(refusal(machine.config("", &["a/b"])).await.contains("--allow-host"));
    machine.write("other/lib/x.jar", "");
    let config = MirrorConfig { maven_home: machine.folder.path().join("other"), ..machine.config("", &[]) };
    assert!(refusal(config).await.contains("maven-model-builder"));
}

#[tokio::test]
async fn a_file_that_is_no_settings_is_refused() {
    let config = Machine::new().await.config("", &[]);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "<project/>").unwrap();
    let refused = Settings::load(&config.maven_home, Some(file.path()), &|_| None).err().unwrap();
    assert!(refused.to_string().contains("it starts with <project>"), "{refused}");
}
