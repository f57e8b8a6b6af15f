//! Files. Only their paths go along edges, so no journal of a workflow holds them.

use std::path::PathBuf;

use reode_graph::BoxError;
use reode_tools::normalize_key;
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::OneOrMore;
use crate::{
    canvas::{Call, NodeType, Outputs, Port, PortType, check::turn_on},
    file,
};

/// What the image preparation takes.
const LARGEST_FILE: u64 = 256 << 20;

pub(super) async fn read(path: PathBuf) -> Result<Vec<u8>, BoxError> {
    let read =
        move || file::read(&path, LARGEST_FILE).map_err(|error| format!("cannot read {}: {error}", path.display()));
    Ok(tokio::task::spawn_blocking(read).await??)
}

#[derive(Deserialize, JsonSchema)]
struct FilesSettings {
    /// The folder.
    path: String,
    /// Only the names that match one of these, with `*` and `?`, whatever their case and spacing. By default, all.
    pattern: Option<OneOrMore>,
}

pub(super) fn files() -> NodeType {
    async fn list(FilesSettings { path, pattern }: FilesSettings, call: Call) -> Result<Outputs, BoxError> {
        let patterns = pattern.map_or(vec!["*".into()], OneOrMore::all);
        let patterns = Vec::from_iter(patterns.iter().map(|it| WildMatch::new_case_insensitive(&normalize_key(it))));
        let (folder, mut paths) = (call.path(path), Vec::new());
        for entry in folder.read_dir().map_err(|error| format!("cannot list {}: {error}", folder.display()))? {
            let entry = entry?;
            let (name, path) = (normalize_key(&entry.file_name().to_string_lossy()), entry.path());
            if !name.starts_with('.') && patterns.iter().any(|pattern| pattern.matches(&name)) && !path.is_dir() {
                paths.push(
                    path.to_str()
                        .ok_or_else(|| format!("the name of {} is not UTF-8; rename it", path.display()))?
                        .to_owned(),
                );
            }
        }
        paths.sort();
        Ok(Outputs::new().data("files", paths))
    }
    NodeType::new("files", "The paths of the files in a folder, in order.", list)
        .output(Port::new("files", PortType::Files))
        .check(|check| check.folder("path"))
}

#[derive(Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "images"), expect(dead_code, reason = "a disabled type keeps its settings in the catalogue"))]
struct OcrSettings {
    /// tesseract's codes, such as `kor` and `eng`.
    #[serde(default = "english")]
    languages: Vec<String>,
}

fn english() -> Vec<String> {
    vec!["eng".into()]
}

pub(super) fn ocr() -> NodeType {
    let kind = NodeType::new("ocr", "The text of images and PDFs, whole and by page.", recognise)
        .input(Port::new("images", PortType::Files).many().required())
        .output(Port::new("text", PortType::Text))
        .output(Port::new("pages", PortType::List));
    if cfg!(feature = "images") { kind } else { kind.disabled(turn_on("images")) }
}

#[cfg(feature = "images")]
async fn recognise(OcrSettings { languages }: OcrSettings, call: Call) -> Result<Outputs, BoxError> {
    let (images, mut pages) = (reode_tools::Images::new().isolation(call.plan.host.isolation), Vec::new());
    let languages = Vec::from_iter(languages.iter().map(String::as_str));
    for path in call.input::<Vec<Vec<String>>>("images")?.concat() {
        let text = images.text(read(call.path(&path)).await?, &languages).await;
        pages.extend(text.map_err(|error| format!("{path}: {error}"))?);
    }
    Ok(Outputs::new().data("text", pages.join("\n\n")).data("pages", pages))
}

#[cfg(not(feature = "images"))]
async fn recognise(_: OcrSettings, _: Call) -> Result<Outputs, BoxError> {
    Err(turn_on("images").into())
}
