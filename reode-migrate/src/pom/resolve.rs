//! Works out a module's libraries as Maven does: the nearest version wins, and the module's management beats all.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Artifact, Model, Pattern, Reactor};
use crate::error::Error;
use crate::version;
use crate::xml::Element;

/// How deep BOMs may import BOMs.
const MAX_IMPORTS: usize = 10;

#[derive(Clone, Debug)]
pub struct Dependency {
    artifact: Artifact,
    /// The type and the classifier, which are part of a dependency's identity.
    variant: String,
    scope: String,
    optional: bool,
    exclusions: Vec<Pattern>,
}

impl Dependency {
    fn new(model: &Model, element: &Element) -> Self {
        let exclusion = |exclusion| Pattern::new(model.artifact(exclusion).id);
        Self {
            artifact: model.artifact(element),
            variant: model.value(element, "type").replace("jar", "") + &model.value(element, "classifier"),
            scope: model.value(element, "scope"),
            optional: model.value(element, "optional") == "true",
            exclusions: element.all("exclusions/exclusion").into_iter().map(exclusion).collect(),
        }
    }

    fn key(&self) -> String {
        format!("{}:{}", self.artifact.id, self.variant)
    }
}

/// What `dependencyManagement` says, with the BOMs that it imports.
#[derive(Debug, Default)]
pub(super) struct Managed {
    own: HashMap<String, Dependency>,
    imported: Vec<Arc<Managed>>,
    missing_boms: usize,
}

impl Managed {
    fn get(&self, key: &str) -> Option<&Dependency> {
        self.own.get(key).or_else(|| self.imported.iter().find_map(|bom| bom.get(key)))
    }

    /// Fills the gaps of a declared dependency, or overrides a transitive one.
    fn apply(&self, mut dependency: Dependency, transitive: bool) -> Dependency {
        if let Some(managed) = self.get(&dependency.key()) {
            for (own, managed) in
                [(&mut dependency.artifact.version, &managed.artifact.version), (&mut dependency.scope, &managed.scope)]
            {
                if !managed.is_empty() && (transitive || own.is_empty()) {
                    own.clone_from(managed);
                }
            }
            dependency.exclusions.extend(managed.exclusions.iter().cloned());
        }
        dependency
    }
}

/// An artifact on one of a module's class paths.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Library {
    pub artifact: Artifact,
    pub scope: String,
    /// The declared dependency that brings it along; `None` if it is declared itself.
    pub via: Option<String>,
}

#[derive(Debug, Default)]
pub struct Resolution {
    pub libraries: Vec<Library>,
    /// Those of the declared dependencies whose version or POM is unknown.
    pub unresolved: Vec<Artifact>,
    pub missing_boms: usize,
}

impl Reactor {
    /// `known` are libraries that Maven reported; they fill gaps.
    pub fn resolve(&self, model: &Model, known: &[Library]) -> Result<Resolution, Error> {
        let managed = self.managed(model, 0)?;
        let mut resolution = Resolution { missing_boms: managed.missing_boms, ..Resolution::default() };
        let mut pending: VecDeque<_> =
            declared(model, &managed).into_iter().map(|dependency| (dependency, None)).collect();
        let mut seen: HashMap<String, usize> = HashMap::new();
        let mut known_left = known.iter();
        while let Some((mut dependency, via)) = pending
            .pop_front()
            .or_else(|| known_left.next().map(|library| (managed.apply(library.into(), true), library.via.clone())))
        {
            let first = seen.get(&dependency.key()).and_then(|&at| resolution.libraries.get_mut(at));
            let is_new = first.is_none();
            match first {
                // A wider scope further down wins, also for all that the library brings along.
                Some(first) if first.via.is_some() && reach(&dependency.scope) > reach(&first.scope) => {
                    first.scope = scope_or_compile(&dependency.scope);
                    dependency.artifact = first.artifact.clone();
                }
                Some(_) => continue,
                None => {
                    seen.insert(dependency.key(), resolution.libraries.len());
                    dependency.artifact.version = self.fixed_version(&dependency.artifact, known)?;
                }
            }
            let children = if dependency.scope == "system" {
                Some(Arc::default())
            } else {
                self.dependencies(&dependency.artifact)?
            };
            if via.is_none() && children.is_none() {
                resolution.unresolved.push(dependency.artifact.clone());
            }
            for child in children.iter().flat_map(|children| children.iter()) {
                if !dependency.exclusions.iter().any(|exclusion| exclusion.names(&child.artifact.id)) {
                    let mut child = child.clone();
                    child.exclusions.extend(dependency.exclusions.iter().cloned());
                    if scope_or_compile(&dependency.scope) != "compile" {
                        child.scope.clone_from(&dependency.scope);
                    }
                    pending.push_back((
                        managed.apply(child, true),
                        via.clone().or_else(|| Some(dependency.artifact.id.clone())),
                    ));
                }
            }
            let library = Library { scope: scope_or_compile(&dependency.scope), artifact: dependency.artifact, via };
            resolution.libraries.extend(is_new.then_some(library));
        }
        Ok(resolution)
    }

    /// The version that `model` manages for `id`, if any.
    pub fn managed_version(&self, model: &Model, id: &str) -> Result<Option<String>, Error> {
        let managed = self.managed(model, 0)?;
        Ok(managed.get(&format!("{id}:")).map(|dependency| dependency.artifact.version.clone()))
    }

    /// The version that the published BOM `bom` gives the artifact `id`.
    pub fn version_in(&self, bom: &Artifact, id: &str) -> Result<Option<String>, Error> {
        self.model_of(bom)?.map_or(Ok(None), |model| self.managed_version(&model, id))
    }

    fn fixed_version(&self, artifact: &Artifact, known: &[Library]) -> Result<String, Error> {
        let wanted = &artifact.version;
        let fixed = if version::is_fixed(wanted) {
            None
        } else if wanted.is_empty() || wanted.contains('$') {
            known
                .iter()
                .find(|library| library.artifact.id == artifact.id)
                .map(|library| library.artifact.version.clone())
        } else {
            let is_range = wanted.starts_with(['[', '(']);
            self.catalog
                .versions(artifact)?
                .into_iter()
                .rfind(|release| !is_range || version::in_range(release, wanted))
        };
        Ok(fixed.unwrap_or_else(|| wanted.clone()))
    }

    /// What comes along with an artifact. `None` if its POM is not to be had.
    fn dependencies(&self, artifact: &Artifact) -> Result<Option<Arc<[Dependency]>>, Error> {
        let read = || {
            let Some(model) = self.model_of(artifact)? else { return Ok(None) };
            let mut passed_on = declared(&model, &*self.managed(&model, 0)?);
            passed_on.retain(|dependency| {
                !dependency.optional && ["", "compile", "runtime", "system"].contains(&dependency.scope.as_str())
            });
            if let Some(moved) = model.pom().root().get("distributionManagement/relocation") {
                let part = |name, old: &str| moved.text(name).map_or_else(|| old.to_owned(), |new| model.expand(new));
                let id = format!("{}:{}", part("groupId", artifact.group()), part("artifactId", artifact.name()));
                let artifact = Artifact { id, version: part("version", &artifact.version) };
                passed_on.push((&Library { artifact, scope: String::new(), via: None }).into());
            }
            Ok(Some(passed_on.into()))
        };
        let known = if self.local(artifact).is_some() { &self.dependencies } else { &self.catalog.dependencies };
        known.get((artifact.clone(), self.jdk()), read)
    }

    /// Most modules of a project manage the same, and a parent such as Spring Boot's has a thousand entries.
    fn managed(&self, model: &Model, depth: usize) -> Result<Arc<Managed>, Error> {
        let read = || self.read_managed(model, depth).map(|managed| Some(Arc::new(managed)));
        let managed = if model.pom().path.is_some() { self.managed.get(model.management_key(), read) } else { read() };
        Ok(managed?.unwrap_or_default())
    }

    fn read_managed(&self, model: &Model, depth: usize) -> Result<Managed, Error> {
        let mut managed = Managed::default();
        let mut imported = HashSet::new();
        for entry in model.all("dependencyManagement/dependencies/dependency") {
            let dependency = Dependency::new(model, entry.element);
            if dependency.scope != "import" {
                managed.own.entry(dependency.key()).or_insert(dependency);
            } else if depth < MAX_IMPORTS
                && imported.insert(dependency.key())
                && dependency.artifact != model.own_artifact()
            {
                let bom = &dependency.artifact;
                let read = || self.model_of(bom)?.map(|model| self.managed(&model, depth + 1)).transpose();
                match if self.local(bom).is_some() {
                    read()
                } else {
                    self.catalog.boms.get((bom.clone(), self.jdk()), read)
                }? {
                    Some(bom) => managed.imported.push(bom),
                    None => managed.missing_boms += 1,
                }
            }
        }
        Ok(managed)
    }
}

impl From<&Library> for Dependency {
    fn from(Library { artifact, scope, .. }: &Library) -> Self {
        Self {
            artifact: artifact.clone(),
            variant: String::new(),
            scope: scope.clone(),
            optional: false,
            exclusions: Vec::new(),
        }
    }
}

fn declared(model: &Model, managed: &Managed) -> Vec<Dependency> {
    let mut seen = HashSet::new();
    let all = model.all("dependencies/dependency").map(|place| Dependency::new(model, place.element));
    all.filter(|dependency| seen.insert(dependency.key())).map(|dependency| managed.apply(dependency, false)).collect()
}

/// How many class paths a scope puts a library on.
fn reach(scope: &str) -> usize {
    ["test", "provided", "runtime"].iter().position(|narrow| *narrow == scope).unwrap_or(3)
}

fn scope_or_compile(scope: &str) -> String {
    if scope.is_empty() { "compile" } else { scope }.to_owned()
}
