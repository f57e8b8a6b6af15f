//! The POMs, jars and versions in repositories.

use std::collections::HashMap;
use std::fs::File;
use std::hash::Hash;
use std::io::BufReader;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use zip::ZipArchive;

use super::resolve::{Dependency, Managed};
use super::{Artifact, Pom};
use crate::error::{At, Error};
use crate::level::Level;
use crate::version;
use crate::xml::Document;

/// Gets a file by its path in a repository. `None` if no repository has it.
pub type Fetch = Box<dyn Fn(&str) -> Result<Option<PathBuf>, Error> + Send + Sync>;

/// Remembers what was found, but not what was missing, which a repository that is admitted later may have. The lock is
/// not held while an answer is worked out, because that work recurses.
pub(super) struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(super) fn get(&self, key: K, find: impl FnOnce() -> Result<Option<V>, Error>) -> Result<Option<V>, Error> {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = entries().get(&key) {
            return Ok(Some(known.clone()));
        }
        Ok(find()?.inspect(|found| drop(entries().insert(key, found.clone()))))
    }
}

/// What repositories hold.
pub struct Catalog {
    fetch: Fetch,
    parents: Memo<Artifact, Arc<Pom>>,
    jars: Memo<Artifact, Arc<[String]>>,
    pub(super) boms: Memo<(Artifact, Level), Arc<Managed>>,
    pub(super) dependencies: Memo<(Artifact, Level), Arc<[Dependency]>>,
}

impl Catalog {
    pub fn new(fetch: Fetch) -> Self {
        Self { fetch, parents: Memo::new(), jars: Memo::new(), boms: Memo::new(), dependencies: Memo::new() }
    }

    /// An artifact's file whose name ends in `ending`.
    pub fn file(&self, artifact: &Artifact, ending: &str) -> Result<Option<PathBuf>, Error> {
        let path = artifact.path(ending);
        let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "/.-_+".contains(c)) && !path.contains("//");
        if is_plain && !path.starts_with('/') && !path.contains("..") { (self.fetch)(&path) } else { Ok(None) }
    }

    /// An artifact's jar, if it has one that is an archive.
    pub fn jar(&self, artifact: &Artifact) -> Result<Option<ZipArchive<BufReader<File>>>, Error> {
        let Some(jar) = self.file(artifact, ".jar")? else { return Ok(None) };
        Ok(ZipArchive::new(BufReader::new(File::open(&jar).at(&jar)?)).ok())
    }

    /// The names of the files in an artifact's jar, other than nested classes.
    pub fn entries(&self, artifact: &Artifact) -> Result<Arc<[String]>, Error> {
        let names = || {
            Ok(self
                .jar(artifact)?
                .map(|jar| jar.file_names().flatten().filter(|name| !name.contains('$')).map(String::from).collect()))
        };
        Ok(self.jars.get(artifact.clone(), names)?.unwrap_or_default())
    }

    /// The releases of an artifact, oldest first.
    pub fn versions(&self, artifact: &Artifact) -> Result<Vec<String>, Error> {
        let known = !artifact.id.contains(['$', ' ']);
        let file = if known { (self.fetch)(&format!("{}/maven-metadata.xml", artifact.folder()))? } else { None };
        let Some(metadata) = read(file)? else { return Ok(Vec::new()) };
        let mut versions: Vec<_> =
            metadata.root.all("versioning/versions/version").iter().map(|v| v.value.clone()).collect();
        versions.retain(|version| !version.ends_with("-SNAPSHOT"));
        versions.sort_by(|a, b| version::compare(a, b));
        Ok(versions)
    }

    /// Many POMs share a parent, so it is kept.
    pub(super) fn parent(&self, artifact: &Artifact) -> Result<Option<Arc<Pom>>, Error> {
        self.parents.get(artifact.clone(), || self.pom(artifact))
    }

    pub(super) fn pom(&self, artifact: &Artifact) -> Result<Option<Arc<Pom>>, Error> {
        Ok(read(self.file(artifact, ".pom")?)?.map(|document| Arc::new(Pom { path: None, document })))
    }
}

/// Maven carries on past a broken file in a repository, and so do we.
fn read(file: Option<PathBuf>) -> Result<Option<Document>, Error> {
    let Some(file) = file else { return Ok(None) };
    Ok(Document::parse(std::fs::read(&file).at(&file)?).ok())
}
