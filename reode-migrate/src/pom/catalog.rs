//! Finds POMs, in the project and in repositories, and builds their models.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::hash::Hash;
use std::io::BufReader;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use zip::ZipArchive;

use super::activation::Environment;
use super::resolve::{Dependency, Managed};
use super::{Artifact, Model, Pom};
use crate::error::{At, Error};
use crate::level::{self, Level};
use crate::tree::{self, Tree};
use crate::version;
use crate::xml::Document;

/// The most ancestors that a POM may have.
const MAX_ANCESTORS: usize = 50;

/// Gets a file by its path in a repository. `None` if no repository has it.
pub type Fetch = Box<dyn Fn(&str) -> Result<Option<PathBuf>, Error> + Send + Sync>;

/// Remembers what was found, but not what was missing, which a repository that is admitted later may have. The lock is
/// not held while an answer is worked out, because that work recurses.
pub(super) struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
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
                .map(|jar| jar.file_names().filter(|name| !name.contains('$')).map(str::to_owned).collect()))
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

    fn pom(&self, artifact: &Artifact) -> Result<Option<Arc<Pom>>, Error> {
        Ok(read(self.file(artifact, ".pom")?)?.map(|document| Arc::new(Pom { path: None, document })))
    }
}

/// Maven carries on past a broken file in a repository, and so do we.
fn read(file: Option<PathBuf>) -> Result<Option<Document>, Error> {
    let Some(file) = file else { return Ok(None) };
    Ok(Document::parse(std::fs::read(&file).at(&file)?).ok())
}

/// The POMs of a project, as Maven sees them on one JDK.
pub struct Reactor {
    pub tree: Tree,
    pub catalog: Arc<Catalog>,
    environment: Environment,
    /// By path: the modules of all profiles, and their parents in the project.
    poms: BTreeMap<String, Arc<Pom>>,
    by_id: HashMap<String, Arc<Pom>>,
    /// What the project's own modules pass on, and what they manage.
    pub(super) dependencies: Memo<(Artifact, Level), Arc<[Dependency]>>,
    pub(super) managed: Memo<String, Arc<Managed>>,
}

impl Reactor {
    pub fn open(tree: Tree, jdk: Level, catalog: Arc<Catalog>) -> Result<Self, Error> {
        let mut poms = BTreeMap::new();
        let mut pending = vec!["pom.xml".to_owned()];
        while let Some(path) = pending.pop() {
            if poms.contains_key(&path) {
                continue;
            }
            let document = Document::parse(tree.read(&path)?)
                .map_err(|cause| Error::BrokenXml { file: path.clone(), cause: cause.to_string() })?;
            let pom = Arc::new(Pom { path: Some(path.clone()), document });
            let modules = pom.sections().flat_map(|section| section.all("modules/module"));
            pending.extend(modules.filter_map(|module| pom_at(&tree, &path, module.value())));
            pending.extend(parent_path(&tree, &pom));
            poms.insert(path, pom);
        }
        let environment = Environment::new(jdk, &String::from_utf8_lossy(&tree.read(".mvn/maven.config")?));
        let by_id = poms.values().map(|pom| (pom.id(), pom.clone())).collect();
        Ok(Self { tree, catalog, environment, poms, by_id, dependencies: Memo::new(), managed: Memo::new() })
    }

    pub fn jdk(&self) -> Level {
        self.environment.jdk
    }

    pub fn poms(&self) -> impl Iterator<Item = &Arc<Pom>> {
        self.poms.values()
    }

    /// The paths of the modules that `model` builds.
    pub fn submodules(&self, model: &Model) -> Vec<String> {
        let own = model.all("modules/module").filter(|module| module.pom.path == model.pom().path);
        own.filter_map(|module| pom_at(&self.tree, module.pom.path.as_deref()?, &model.expand(module.value())))
            .collect()
    }

    /// `defaults` are properties that are known from elsewhere.
    pub fn model(&self, pom: &Arc<Pom>, defaults: &BTreeMap<String, String>) -> Result<Model, Error> {
        let module = pom.path.as_deref().map(|path| (&self.tree, tree::folder(path)));
        let mut chain = Vec::new();
        let mut next = Some(pom.clone());
        while let Some(pom) = next.filter(|_| chain.len() < MAX_ANCESTORS) {
            next = self.parent(&pom)?;
            let active = self.environment.active(&pom, module);
            chain.push((pom, active));
        }
        let jdk = ("java.specification.version".to_owned(), level::specification(self.jdk()));
        Ok(Model::new(pom.clone(), chain, &self.environment.properties, defaults.clone().into_iter().chain([jdk])))
    }

    fn parent(&self, pom: &Pom) -> Result<Option<Arc<Pom>>, Error> {
        let Some(parent) = pom.root().get("parent") else { return Ok(None) };
        let text = |name| parent.text(name).unwrap_or_default();
        let wanted =
            Artifact { id: format!("{}:{}", text("groupId"), text("artifactId")), version: text("version").to_owned() };
        match self.local(&wanted).filter(|_| pom.path.is_some()) {
            Some(local) => Ok(Some(local.clone())),
            None => self.catalog.parents.get(wanted.clone(), || self.catalog.pom(&wanted)),
        }
    }

    /// The project's own POM for `artifact`.
    pub(super) fn local(&self, artifact: &Artifact) -> Option<&Arc<Pom>> {
        self.by_id.get(&artifact.id).filter(|pom| {
            let own = pom.own_or_parents("version");
            own == artifact.version || !version::is_fixed(own) || !version::is_fixed(&artifact.version)
        })
    }

    /// The model of an artifact, from the project or else from a repository.
    pub(super) fn model_of(&self, artifact: &Artifact) -> Result<Option<Model>, Error> {
        let pom = match self.local(artifact) {
            Some(local) => Some(local.clone()),
            None => self.catalog.pom(artifact)?,
        };
        pom.map(|pom| self.model(&pom, &BTreeMap::new())).transpose()
    }
}

/// The POM that `link`, a folder or a file, leads to from the POM at `from`.
fn pom_at(tree: &Tree, from: &str, link: &str) -> Option<String> {
    let path = tree::join(tree::folder(from), link)?;
    [tree::join(&path, "pom.xml")?, path].into_iter().find(|path| tree.contains(path))
}

fn parent_path(tree: &Tree, pom: &Pom) -> Option<String> {
    let link = pom.root().get("parent")?.get("relativePath").map_or("..", |link| &link.value);
    pom_at(tree, pom.path.as_deref()?, link)
}
