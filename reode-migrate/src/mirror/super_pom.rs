//! The POM that every project inherits from, and with it Maven's default repository.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::Path;

use zip::ZipArchive;

use super::settings::Properties;
use crate::text::pattern;
use crate::xml::{Document, Element};

/// From Maven 3.10 on, the POM has this property in the place of the repository's URL.
const CENTRAL: &str = "maven.repo.central";

/// The super POM in Maven's `library` folder, with every property that its repositories need.
pub fn read(library: &Path, properties: Properties) -> Result<Element, Box<dyn Error>> {
    let mut files = fs::read_dir(library)?.flatten().map(|entry| entry.path());
    let is_builder = |name: &str| name.starts_with("maven-model-builder") && name.ends_with(".jar");
    let jar = files.find(|file| file.file_name().and_then(|name| name.to_str()).is_some_and(is_builder));
    let jar = jar.ok_or("it has no maven-model-builder jar, so this is not an installation of Maven 3")?;
    let mut archive = ZipArchive::new(BufReader::new(File::open(jar)?))?;
    let mut entry = |name: &str| -> Result<Vec<u8>, Box<dyn Error>> {
        let mut bytes = Vec::new();
        archive.by_name(&format!("org/apache/maven/model/{name}"))?.read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let mut pom = Document::parse(entry("pom-4.0.0.xml")?)?.root;
    if pom.descendants().any(|element| element.value.contains(CENTRAL)) {
        // Its default is a constant of this class, and the only URL there.
        let class = entry("interpolation/ModelInterpolator.class")?;
        let built_in = || Some(pattern(r"https?://[\w.:/-]+").find(&String::from_utf8_lossy(&class))?.as_str().into());
        let value = properties("env.MAVEN_REPO_CENTRAL").or_else(built_in);
        let value = value.ok_or("it names no default repository; set MAVEN_REPO_CENTRAL")?;
        let children = vec![Element { name: CENTRAL.into(), value, ..Element::default() }];
        pom.children.insert(0, Element { name: "properties".into(), children, ..Element::default() });
    }
    Ok(pom)
}
