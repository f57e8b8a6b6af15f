//! Finds what a build has left in its copy.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::{Classes, TestResult, reports};
use crate::error::Error;
use crate::project::{Module, Project};
use crate::tree;
use crate::workspace::Scratch;

pub fn is_source(file: &str) -> bool {
    [".java", ".kt", ".groovy", ".scala", ".aj"].iter().any(|ending| file.ends_with(ending))
}

/// Reads the reports and the classes that the build made. A file that the project brought along is neither.
pub fn collect(project: &Project, scratch: &Scratch) -> Result<(Vec<TestResult>, Classes), Error> {
    let mut files = Vec::new();
    for entry in
        tree::walk(&scratch.project, |entry| entry.file_name() != ".git" && entry.file_name() != "node_modules")
            .flatten()
    {
        files.extend(tree::relative(&scratch.project, entry.path()).filter(|_| entry.file_type().is_file()));
    }
    let mut sources: HashMap<_, Vec<_>> = HashMap::new();
    for file in files.iter().filter(|file| is_source(file)) {
        sources.entry(stem(file)).or_default().push(file.as_str());
    }
    let shipped: HashSet<_> =
        project.tree().files().map(tree::file_name).filter(|name| name.ends_with(".class")).collect();

    let (mut tests, mut classes, mut folders) = (Vec::new(), Classes::default(), HashMap::new());
    for file in files.iter().filter(|file| !project.tree().contains(file)) {
        let Some(module) = project.module_of(file) else { continue };
        let name = tree::file_name(file);
        let inside = file[module.folder().len()..].trim_start_matches('/');
        let Folders { classes: main, test_classes, .. } =
            folders.entry(&module.path).or_insert_with(|| Folders::of(module));
        let class_path =
            [main, test_classes].into_iter().find_map(|folder| inside.strip_prefix(&*folder)?.strip_prefix('/'));
        let full = scratch.project.join(file);
        match class_path {
            Some(class) if name.ends_with(".class") => {
                let own = sources
                    .get(stem(file))
                    .into_iter()
                    .flatten()
                    .filter(|source| tree::is_within(source, module.folder()));
                let own: Vec<_> = own.collect();
                // A class without a source here was unpacked from a library, or is a resource.
                let is_resource = shipped.contains(name)
                    && !own.iter().any(|source| source.contains("src/main/java/") || source.contains("src/test/java/"));
                if !own.is_empty() && !is_resource {
                    classes.add(&module.path, &full, class)?;
                    let suffix = Path::new(class).with_extension("java");
                    classes.sources.extend(
                        own.into_iter()
                            .filter(|source| Path::new(source).ends_with(&suffix) && project.tree().contains(source))
                            .map(|source| source.to_string()),
                    );
                }
            }
            // TestNG writes each result a second time.
            None if name.starts_with("TEST-") && name.ends_with(".xml") && !file.contains("/junitreports/") => {
                tests.extend(reports::read(&full, &module.path)?)
            }
            _ => {}
        }
    }
    Ok((tests, classes))
}

/// Where a module's build puts things, relative to its folder.
pub struct Folders {
    pub target: String,
    pub classes: String,
    test_classes: String,
}

impl Folders {
    pub fn of(Module { model, .. }: &Module) -> Self {
        let folder = |path, default: &str| {
            model.all(path).next().map_or_else(|| default.to_owned(), |place| model.expand(place.value()))
        };
        let target = folder("build/directory", "target");
        let names = [
            ("build/directory", ""),
            ("build/outputDirectory", "classes"),
            ("build/testOutputDirectory", "test-classes"),
        ];
        let [target, classes, test_classes] = names.map(|(path, name)| {
            let folder = folder(path, &format!("{target}/{name}")).replace("${project.build.directory}", &target);
            tree::join("", &folder.replace("${project.basedir}", ".").replace("${basedir}", ".")).unwrap_or_default()
        });
        Self { target, classes, test_classes }
    }
}

/// The name of the top-level class that a source or class file belongs to.
fn stem(file: &str) -> &str {
    tree::file_name(file).split(['.', '$']).next().unwrap_or_default()
}
