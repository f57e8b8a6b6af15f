//! A Maven project: its modules, what they use, and their source files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::level::{self, Level};
use crate::pom::{Artifact, COMPILER, Catalog, Library, Model, Place, Reactor, Resolution};
use crate::text::Text;
use crate::tree::{self, Tree};

/// The level that Maven's compiler plugin takes when a POM names none.
const DEFAULT_LEVEL: Level = 8;

/// What Maven itself reported about each module, by `group:artifact`. It fills the gaps of our own reading.
pub type Reported = BTreeMap<String, ReportedModule>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReportedModule {
    pub properties: BTreeMap<String, String>,
    pub libraries: Vec<Library>,
}

pub struct Module {
    /// The path of its POM.
    pub path: String,
    /// `group:artifact`.
    pub id: String,
    pub model: Model,
    /// Whether a plain build includes it.
    pub built: bool,
    test_folders: Vec<String>,
    /// That of its sources.
    pub encoding: &'static Encoding,
    resolution: OnceLock<Resolution>,
    uses: OnceLock<BTreeSet<Artifact>>,
}

impl Module {
    fn new(path: String, model: Model) -> Self {
        let setting = model.setting(COMPILER, "encoding").map(|place| model.expand(place.value()));
        let label = setting.or_else(|| model.property("project.build.sourceEncoding"));
        let encoding = label.and_then(|label| Encoding::for_label(label.as_bytes())).unwrap_or(UTF_8);
        let named =
            model.all("build/testSourceDirectory").chain(model.all("build/testResources/testResource/directory"));
        let in_tree = |place: Place| {
            let folder = model.expand(place.value()).replace("${basedir}", ".").replace("${project.basedir}", ".");
            tree::join(tree::folder(&path), &folder)
                .filter(|folder| !folder.contains("src/main") && *folder != tree::folder(&path))
        };
        let test_folders = named.filter_map(in_tree).collect();
        Self {
            path,
            id: model.own_artifact().id,
            model,
            built: false,
            test_folders,
            encoding,
            resolution: OnceLock::new(),
            uses: OnceLock::new(),
        }
    }

    pub fn folder(&self) -> &str {
        tree::folder(&self.path)
    }

    pub fn packaging(&self) -> &str {
        self.model.pom().root().text("packaging").unwrap_or("jar")
    }

    pub fn has_code(&self) -> bool {
        self.packaging() != "pom"
    }

    /// Where the compiler takes `source`, `target` or `release` from.
    pub fn compiler_setting(&self, name: &str) -> Option<Place<'_>> {
        let executions = self.model.plugin(COMPILER).flat_map(|plugin| plugin.all("executions/execution"));
        let mut default = executions.filter(|execution| execution.element.text("id") == Some("default-compile"));
        let place = default.find_map(|execution| execution.get("configuration")?.get(name));
        place
            .or_else(|| self.model.setting(COMPILER, name))
            .or_else(|| self.model.definition(&format!("maven.compiler.{name}")))
    }

    pub fn compiler_level(&self, name: &str) -> Option<Level> {
        level::parse(&self.model.expand(self.compiler_setting(name)?.value()))
    }

    /// The level that its classes are compiled for.
    pub fn level(&self) -> Level {
        self.compiler_level("release").or_else(|| self.compiler_level("target")).unwrap_or(DEFAULT_LEVEL)
    }
}

pub struct Project {
    pub reactor: Reactor,
    /// Sorted by path.
    pub modules: Vec<Module>,
    by_folder: HashMap<String, usize>,
    by_id: HashMap<String, usize>,
    reported: Arc<Reported>,
}

impl Project {
    /// Reads the project as Maven would on `jdk`.
    pub fn open(tree: Tree, jdk: Level, catalog: Arc<Catalog>, reported: Arc<Reported>) -> Result<Self, Error> {
        let reactor = Reactor::open(tree, jdk, catalog)?;
        let mut modules = BTreeMap::new();
        for pom in reactor.poms() {
            let properties = reported.get(&pom.id()).map(|module| module.properties.clone()).unwrap_or_default();
            let path = pom.path.clone().unwrap_or_default();
            modules.insert(path.clone(), Module::new(path, reactor.model(pom, &properties)?));
        }
        let mut pending = vec!["pom.xml".to_owned()];
        while let Some(path) = pending.pop() {
            if let Some(module) = modules.get_mut(&path).filter(|module| !module.built) {
                module.built = true;
                pending.extend(reactor.submodules(&module.model));
            }
        }
        let modules: Vec<_> = modules.into_values().collect();
        let by_folder = modules.iter().enumerate().map(|(at, module)| (module.folder().to_owned(), at)).collect();
        let by_id = modules.iter().enumerate().map(|(at, module)| (module.id.clone(), at)).collect();
        Ok(Self { reactor, modules, by_folder, by_id, reported })
    }

    /// Reads another state of the same project.
    pub fn reopen(&self, tree: Tree, jdk: Level) -> Result<Self, Error> {
        Self::open(tree, jdk, self.reactor.catalog.clone(), self.reported.clone())
    }

    pub fn tree(&self) -> &Tree {
        &self.reactor.tree
    }

    pub fn built(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().filter(|module| module.built)
    }

    pub fn module(&self, path: &str) -> Option<&Module> {
        self.modules.get(self.modules.binary_search_by_key(&path, |module| &module.path).ok()?)
    }

    /// The module whose folder is the nearest above `file`.
    pub fn module_of(&self, file: &str) -> Option<&Module> {
        let mut folders = std::iter::successors(Some(tree::folder(file)), |folder| {
            (!folder.is_empty()).then(|| tree::folder(folder))
        });
        self.modules.get(*folders.find_map(|folder| self.by_folder.get(folder))?)
    }

    pub fn owns(&self, module: &Module, file: &str) -> bool {
        self.module_of(file).is_some_and(|owner| owner.path == module.path)
    }

    /// The files of `module`, without those of the modules in its folder.
    pub fn files_of<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = &'a str> {
        self.tree().files_in(module.folder()).filter(move |file| self.owns(module, file))
    }

    pub fn java_files_of<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = &'a str> {
        self.files_of(module).filter(|file| file.ends_with(".java"))
    }

    pub fn config_files_of<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = &'a str> {
        self.files_of(module).filter(|file| is_config(file))
    }

    /// The module that builds the artifact `id`.
    pub fn module_named(&self, id: &str) -> Option<&Module> {
        self.modules.get(*self.by_id.get(id)?)
    }

    /// The highest level of any module with code.
    pub fn level(&self) -> Level {
        self.built().filter(|module| module.has_code()).map(Module::level).max().unwrap_or(DEFAULT_LEVEL)
    }

    pub fn resolution<'a>(&self, module: &'a Module) -> Result<&'a Resolution, Error> {
        if let Some(resolution) = module.resolution.get() {
            return Ok(resolution);
        }
        let known = self.reported.get(&module.model.pom().id()).map_or(&[][..], |module| &module.libraries);
        let resolution = self.reactor.resolve(&module.model, known)?;
        Ok(module.resolution.get_or_init(|| resolution))
    }

    pub fn libraries<'a>(&self, module: &'a Module) -> Result<&'a [Library], Error> {
        Ok(&self.resolution(module)?.libraries)
    }

    /// The libraries of `module`, which is of another state of the project, in this one.
    pub fn libraries_here(&self, module: &Module) -> Result<&[Library], Error> {
        self.module(&module.path).map_or(Ok(&[]), |own| self.libraries(own))
    }

    /// The modules that `module` depends on.
    pub fn siblings<'a>(&'a self, module: &'a Module) -> Result<impl Iterator<Item = &'a Module>, Error> {
        Ok(self.libraries(module)?.iter().filter_map(|library| self.module_named(&library.artifact.id)))
    }

    /// A module's libraries, parents and plugins, and the libraries that its plugins are given.
    pub fn uses<'a>(&self, module: &'a Module) -> Result<&'a BTreeSet<Artifact>, Error> {
        if let Some(uses) = module.uses.get() {
            return Ok(uses);
        }
        let model = &module.model;
        let mut uses: BTreeSet<_> = self.libraries(module)?.iter().map(|library| library.artifact.clone()).collect();
        uses.extend(model.all("parent").map(|parent| model.artifact(parent.element)));
        for plugin in model.plugins() {
            let named = model.plugin(&plugin.id).flat_map(|declaration| declaration.descendants().skip(1));
            // The strongest declaration decides a version.
            let mut seen = BTreeSet::new();
            let named =
                named.filter(|place| place.get("artifactId").is_some()).map(|place| model.artifact(place.element));
            uses.extend(named.filter(|artifact| seen.insert(artifact.id.clone())));
            uses.insert(plugin.clone());
        }
        Ok(module.uses.get_or_init(|| uses))
    }

    /// Whether `file` belongs to tests.
    pub fn is_test(&self, file: &str) -> bool {
        let named = |module: &Module| module.test_folders.iter().any(|folder| tree::is_within(file, folder));
        let parts: Vec<_> = file.split('/').collect();
        let is_test_set = |name: &str| name == "it" || name.to_lowercase().contains("test");
        let conventional = parts.windows(3).find(|parts| parts[0] == "src").is_some_and(|parts| is_test_set(parts[1]));
        conventional || self.module_of(file).is_some_and(named)
    }

    /// A source file, in its module's encoding.
    pub fn text(&self, file: &str) -> Result<Text, Error> {
        Ok(Text::decode(self.tree().read(file)?, self.module_of(file).map_or(UTF_8, |module| module.encoding)))
    }

    pub fn java_files(&self) -> impl Iterator<Item = &str> {
        self.tree().files().filter(|file| file.ends_with(".java"))
    }

    /// The files that configure the application or its tests, such as Spring's XML.
    pub fn config_files(&self) -> impl Iterator<Item = &str> {
        self.tree().files().filter(|file| is_config(file))
    }

    /// The files other than Java and POMs that may name a class: configuration, pages, service lists and scripts.
    pub fn resource_files(&self) -> impl Iterator<Item = &str> {
        const ENDINGS: [&str; 14] = [
            "jsp", "jspf", "jspx", "tag", "tagx", "tld", "xhtml", "ftl", "vm", "kt", "groovy", "scala", "aj", "imports",
        ];
        self.tree().files().filter(|file| {
            is_config(file)
                || file.rsplit('.').next().is_some_and(|ending| ENDINGS.contains(&ending))
                || tree::folder(file).ends_with("META-INF/services")
                || file.ends_with(".js") && file.contains("/resources/") && !file.contains("/static/")
        })
    }

    /// A module's `application.properties` and its kin.
    pub fn boot_settings<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = &'a str> {
        let is_named = |file: &str| {
            ["application", "bootstrap"].iter().any(|name| tree::file_name(file).starts_with(name))
                && !file.ends_with(".xml")
        };
        self.config_files_of(module).filter(move |file| is_named(file))
    }
}

fn is_config(file: &str) -> bool {
    let has_ending = [".xml", ".properties", ".yml", ".yaml", ".factories"].iter().any(|ending| file.ends_with(ending));
    has_ending && file.split('/').any(|part| ["src", "WEB-INF"].contains(&part)) && tree::file_name(file) != "pom.xml"
}
