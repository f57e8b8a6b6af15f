//! What Maven's installation and the user's `settings.xml` say about repositories.

use std::fs;
use std::path::Path;

use url::Url;

use super::access::{Credentials, Proxy};
use super::{MirrorError, Repository, password, super_pom};
use crate::text::interpolate;
use crate::xml::{Document, Element};

const REPOSITORY_LISTS: [&str; 2] = ["repositories/repository", "pluginRepositories/pluginRepository"];

/// The user's settings merged over the global ones. It holds secrets, and so has no `Debug`.
#[derive(Default)]
pub struct Settings {
    pub offline: bool,
    /// The super POM's repositories.
    pub defaults: Vec<Repository>,
    /// Those of the active profiles, then the defaults that they do not replace.
    pub repositories: Vec<Repository>,
    pub mirrors: Vec<MirrorRule>,
    pub servers: Vec<(String, Credentials)>,
    pub proxies: Vec<Proxy>,
    pub plugin_groups: Vec<String>,
}

pub struct MirrorRule {
    pub id: String,
    pub url: String,
    pub mirror_of: String,
    pub blocked: bool,
}

/// Looks up a property such as `env.HOME`.
pub type Properties<'a> = &'a dyn Fn(&str) -> Option<String>;

pub fn system_property(name: &str) -> Option<String> {
    match name {
        "user.home" => std::env::home_dir()?.into_os_string().into_string().ok(),
        _ => std::env::var(name.strip_prefix("env.")?).ok(),
    }
}

impl Settings {
    pub fn load(maven_home: &Path, user_file: Option<&Path>, properties: Properties) -> Result<Self, MirrorError> {
        let global_file = maven_home.join("conf/settings.xml");
        let mut roots = Vec::new();
        for file in user_file.into_iter().chain(global_file.exists().then_some(&*global_file)) {
            let bytes = fs::read(file).map_err(|cause| MirrorError::configuration(file, cause))?;
            let mut root = Document::parse(bytes).map_err(|cause| MirrorError::configuration(file, cause))?.root;
            if root.name != "settings" {
                let cause = format!("it starts with <{}>, where Maven's settings start with <settings>", root.name);
                return Err(MirrorError::configuration(file, cause));
            }
            interpolate_all(&mut root, properties);
            roots.push(root);
        }
        let master = user_file.and_then(|file| password::master(&file.with_file_name("settings-security.xml")));
        let master = master.as_deref();
        let library = maven_home.join("lib");
        let super_pom =
            super_pom::read(&library, properties).map_err(|cause| MirrorError::configuration(&library, cause))?;
        let profiles = active_profiles(&roots, properties);
        let proxies = merged(&roots, "proxies/proxy").into_iter().filter(|proxy| flag(proxy, "active", true));
        let unusable =
            || MirrorError::configuration(user_file.unwrap_or(&global_file), "a <proxy> has no valid host and port");
        Ok(Self {
            offline: roots.iter().any(|root| flag(root, "offline", false)),
            defaults: repositories(&[&super_pom]),
            repositories: repositories(&profiles.into_iter().rev().chain([&super_pom]).collect::<Vec<_>>()),
            mirrors: merged(&roots, "mirrors/mirror").into_iter().map(MirrorRule::read).collect(),
            servers: merged(&roots, "servers/server")
                .into_iter()
                .flat_map(|server| ids(server).map(move |id| (id.to_owned(), Credentials::read(server, master))))
                .collect(),
            proxies: proxies.map(|proxy| Proxy::read(proxy, master).ok_or_else(unusable)).collect::<Result<_, _>>()?,
            plugin_groups: values(&roots, "pluginGroups/pluginGroup").map(String::from).collect(),
        })
    }

    pub fn credentials(&self, id: &str) -> Credentials {
        self.servers.iter().find(|(server, _)| server == id).map(|(_, found)| found.clone()).unwrap_or_default()
    }

    /// The mirror that Maven would choose: one that names the id alone, else the first whose pattern matches.
    pub fn mirror_of(&self, id: &str, url: Option<&Url>) -> Option<&MirrorRule> {
        let exact = self.mirrors.iter().find(|mirror| mirror.mirror_of == id);
        exact.or_else(|| self.mirrors.iter().find(|mirror| mirror.covers(id, url)))
    }
}

impl MirrorRule {
    fn read(mirror: &Element) -> Self {
        Self {
            id: id(mirror).to_owned(),
            url: mirror.text("url").unwrap_or_default().to_owned(),
            mirror_of: mirror.text("mirrorOf").unwrap_or_default().to_owned(),
            blocked: flag(mirror, "blocked", false),
        }
    }

    fn covers(&self, id: &str, url: Option<&Url>) -> bool {
        let external =
            url.filter(|url| url.scheme() != "file" && !matches!(url.host_str(), Some("localhost" | "127.0.0.1")));
        let mut covered = false;
        for pattern in self.mirror_of.split(',').map(str::trim) {
            match pattern {
                _ if pattern == id => return true,
                _ if pattern.strip_prefix('!') == Some(id) => return false,
                "*" => covered = true,
                "external:*" => covered |= external.is_some(),
                "external:http:*" => covered |= external.is_some_and(|url| url.scheme() == "http"),
                _ => {}
            }
        }
        covered
    }
}

fn active_profiles<'a>(roots: &'a [Element], properties: Properties) -> Vec<&'a Element> {
    let mut profiles = merged(roots, "profiles/profile");
    profiles.retain(|profile| {
        values(roots, "activeProfiles/activeProfile").any(|listed| listed == id(profile))
            || flag(profile, "activation/activeByDefault", false)
            || profile.get("activation/property").is_some_and(|condition| holds(condition, properties))
    });
    profiles
}

/// Whether an activation's `<property>` holds. A leading `!` negates the value or, if there is none, the name.
fn holds(condition: &Element, properties: Properties) -> bool {
    let name = condition.text("name").unwrap_or_default();
    let actual = properties(name.trim_start_matches('!')).filter(|value| !value.is_empty());
    match condition.text("value") {
        Some(value) => (actual.as_deref() == Some(value.trim_start_matches('!'))) != value.starts_with('!'),
        None => actual.is_some() != name.starts_with('!'),
    }
}

/// The repositories of `owners`. In each list, the first with an id replaces the later ones.
fn repositories(owners: &[&Element]) -> Vec<Repository> {
    let property = |name: &str| Some(owners.iter().find_map(|owner| owner.get("properties")?.text(name))?.to_owned());
    let read = |repository: &Element| Repository {
        id: id(repository).to_owned(),
        url: interpolate(repository.text("url").unwrap_or_default(), property),
        releases: flag(repository, "releases/enabled", true),
        snapshots: flag(repository, "snapshots/enabled", true),
    };
    REPOSITORY_LISTS.iter().flat_map(|list| merged(owners.iter().copied(), list)).map(read).collect()
}

/// The elements at `path`, without those whose id an earlier owner has.
fn merged<'a>(owners: impl IntoIterator<Item = &'a Element>, path: &str) -> Vec<&'a Element> {
    owners.into_iter().fold(Vec::new(), |mut all, owner| {
        let mut own = owner.all(path);
        own.retain(|element| !all.iter().any(|earlier| id(earlier) == id(element)));
        all.append(&mut own);
        all
    })
}

fn values<'a>(roots: &'a [Element], path: &'a str) -> impl Iterator<Item = &'a str> {
    roots.iter().flat_map(move |root| root.all(path)).map(|element| element.value.as_str())
}

fn id(element: &Element) -> &str {
    element.text("id").unwrap_or("default")
}

/// A server's id and its aliases.
fn ids(server: &Element) -> impl Iterator<Item = &str> {
    std::iter::once(id(server)).chain(values(std::slice::from_ref(server), "aliases/alias"))
}

fn flag(element: &Element, path: &str, default: bool) -> bool {
    element.text(path).map_or(default, |value| value.eq_ignore_ascii_case("true"))
}

fn interpolate_all(element: &mut Element, properties: Properties) {
    element.value = interpolate(&element.value, properties);
    element.children.iter_mut().for_each(|child| interpolate_all(child, properties));
}
