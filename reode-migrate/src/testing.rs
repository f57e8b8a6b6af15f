//! Small projects for unit tests, with a repository that is a folder.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use crate::error::Error;
use crate::pom::{Artifact, Catalog};
use crate::project::Project;
use crate::tree::Tree;

/// A POM for `group:artifact:version`.
pub fn pom_of(artifact: &str, body: &str) -> String {
    format!("<project>\n  {}\n{body}\n</project>\n", coordinates(artifact))
}

pub fn pom(body: &str) -> String {
    pom_of("own:app:1", body)
}

pub fn coordinates(artifact: &str) -> String {
    let parts = ["groupId", "artifactId", "version", "scope"].into_iter().zip(artifact.split(':'));
    parts.filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("<{name}>{value}</{name}>")).collect()
}

pub fn parent(artifact: &str) -> String {
    format!("<parent>{}</parent>", coordinates(artifact))
}

/// From `group:artifact:version:scope`, separated by spaces.
pub fn dependencies(artifacts: &str) -> String {
    let each =
        artifacts.split_whitespace().map(|artifact| format!("<dependency>{}</dependency>", coordinates(artifact)));
    format!("<dependencies>{}</dependencies>", each.collect::<String>())
}

pub fn managed(artifacts: &str) -> String {
    format!("<dependencyManagement>{}</dependencyManagement>", dependencies(artifacts))
}

pub fn plugin(artifact: &str, body: &str) -> String {
    format!("<build><plugins><plugin>{}{body}</plugin></plugins></build>", coordinates(artifact))
}

pub fn write(root: &Path, path: &str, contents: impl AsRef<[u8]>) {
    let file = root.join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, contents).unwrap();
}

/// Checks that a page of the docs is what `current` makes of it. `REODE_UPDATE_DOCS=1` makes it so.
pub fn assert_documented(page: &str, current: impl FnOnce(&str) -> String) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(page);
    let wanted = current(&fs::read_to_string(&file).unwrap());
    if std::env::var_os("REODE_UPDATE_DOCS").is_some() {
        fs::write(&file, &wanted).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap() == wanted, "run this test with REODE_UPDATE_DOCS=1");
}

#[derive(Clone)]
pub struct Fixture(Arc<TempDir>);

impl Fixture {
    pub fn new() -> Self {
        Self(Arc::new(TempDir::new().unwrap()))
    }

    pub fn file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        write(&self.0.path().join("project"), path, contents);
        self
    }

    pub fn pom(self, body: &str) -> Self {
        self.file("pom.xml", pom(body))
    }

    pub fn in_repository(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        write(&self.0.path().join("repository"), path, contents);
        self
    }

    pub fn published(self, artifact: &str, body: &str) -> Self {
        self.in_repository(&Artifact::from(artifact.to_owned()).path(".pom"), pom_of(artifact, body))
    }

    /// Publishes a jar. Each entry is a name, and after a space perhaps the contents.
    pub fn jar(self, artifact: &str, entries: &[&str]) -> Self {
        let mut jar = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (name, contents) in entries.iter().map(|entry| entry.split_once(' ').unwrap_or((entry, ""))) {
            jar.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            jar.write_all(contents.as_bytes()).unwrap();
        }
        self.in_repository(&Artifact::from(artifact.to_owned()).path(".jar"), jar.finish().unwrap().into_inner())
    }

    pub fn tree(&self) -> Tree {
        Tree::open(&self.0.path().join("project")).unwrap()
    }

    /// The project on JDK 8.
    pub fn open(&self) -> Project {
        self.try_open().unwrap()
    }

    pub fn try_open(&self) -> Result<Project, Error> {
        let folder = self.0.clone();
        let catalog = Catalog::new(Box::new(move |path| {
            Ok(Some(folder.path().join("repository").join(path)).filter(|file| file.exists()))
        }));
        Project::open(self.tree(), 8, Arc::new(catalog), Arc::default())
    }
}
