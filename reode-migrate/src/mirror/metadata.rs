//! `maven-metadata.xml`, of which each repository has its own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use quick_xml::escape::escape;

use super::MirrorError;
use super::cache::Cache;
use super::path::{Kind, RepositoryPath, SNAPSHOT};
use super::routes::Route;
use crate::xml::{Document, Element};

const VERSIONS: &str = "versioning/versions/version";

/// One repository's metadata.
pub struct Metadata {
    pub route: Route,
    pub file: PathBuf,
    pub root: Element,
}

impl Metadata {
    fn rank(&self) -> (bool, &str) {
        (self.route.upstream.trusted, self.root.text("versioning/lastUpdated").unwrap_or_default())
    }

    fn offers(&self, version: &str) -> bool {
        self.route.carries(if version.ends_with(SNAPSHOT) { Kind::Snapshot } else { Kind::Release })
    }
}

pub fn read(file: &Path) -> Option<Element> {
    Some(Document::parse(std::fs::read(file).ok()?).ok()?.root).filter(|root| root.name == "metadata")
}

/// One file that stands for all of `found`, which is in order of precedence.
pub fn combine(found: &[Metadata], kind: Kind, cache: &Cache) -> Result<Option<PathBuf>, MirrorError> {
    let mut ranked: Vec<&Metadata> = found.iter().collect();
    ranked.sort_by_key(|metadata| std::cmp::Reverse(metadata.rank()));
    match ranked[..] {
        [] => Ok(None),
        [best, ..] if kind == Kind::SnapshotMetadata => Ok(Some(best.file.clone())),
        [only] if only.root.all(VERSIONS).iter().all(|version| only.offers(&version.value)) => {
            Ok(Some(only.file.clone()))
        }
        _ => cache.merged(&merge(&ranked)).map(Some),
    }
}

/// Lists every version and plugin. What there is only one of comes from the first that has it.
fn merge(ranked: &[&Metadata]) -> String {
    let first = |path: &str| ranked.iter().find_map(|metadata| metadata.root.get(path)).map(leaf).unwrap_or_default();
    let offered = |path: &'static str| {
        ranked.iter().flat_map(move |one| one.root.all(path).into_iter().filter(|version| one.offers(&version.value)))
    };
    let newest = |path| offered(path).next().map(leaf).unwrap_or_default();
    let (mut versions, mut prefixes) = (HashSet::new(), HashSet::new());
    let versions: String = offered(VERSIONS).filter(|version| versions.insert(&version.value)).map(leaf).collect();
    let plugins: String = ranked
        .iter()
        .flat_map(|metadata| metadata.root.all("plugins/plugin"))
        .filter(|plugin| prefixes.insert(plugin.text("prefix")))
        .map(|plugin| format!("<plugin>{}</plugin>", plugin.children.iter().map(leaf).collect::<String>()))
        .collect();
    format!(
        "<metadata>{}{}<versioning>{}{}<versions>{versions}</versions>{}</versioning><plugins>{plugins}</plugins></metadata>\n",
        first("groupId"),
        first("artifactId"),
        newest("versioning/latest"),
        newest("versioning/release"),
        first("versioning/lastUpdated"),
    )
}

fn leaf(element: &Element) -> String {
    format!("<{0}>{1}</{0}>", element.name, escape(&element.value))
}

/// The timestamped file that a snapshot's `metadata` names for `path`.
pub fn latest_build(metadata: &Element, path: &RepositoryPath) -> Option<RepositoryPath> {
    let (artifact, version, ending) = path.unresolved_snapshot()?;
    let listed = metadata.all("versioning/snapshotVersions/snapshotVersion").into_iter().find(|build| {
        let classifier = build.text("classifier").map(|classifier| format!("-{classifier}")).unwrap_or_default();
        format!("{classifier}.{}", build.text("extension").unwrap_or_default()) == ending
    });
    let build = match listed {
        Some(build) => build.text("value")?.to_owned(),
        None => {
            let snapshot = metadata.get("versioning/snapshot")?;
            format!(
                "{}{}-{}",
                version.strip_suffix(SNAPSHOT)?,
                snapshot.text("timestamp")?,
                snapshot.text("buildNumber")?
            )
        }
    };
    path.sibling(&format!("{artifact}-{build}{ending}"))
}
