//! Finds a project's POMs, and builds their models.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::activation::Environment;
use super::catalog::Memo;
use super::resolve::{Dependency, Managed};
use super::{Artifact, Catalog, Model, Pom};
use crate::error::Error;
use crate::level::{self, Level};
use crate::tree::{self, Tree};
use crate::version;
use crate::xml::Document;

/// The most ancestors that a POM may have.
const MAX_ANCESTORS: usize = 50;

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
            None => self.catalog.parent(&wanted),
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
