//! A model's tools, all confined to its copy of the project.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use encoding_rs::{Encoding, UTF_8};
use reode_llm::{Arguments, ToolSpec};
use reode_tools::{BoxError, Sandbox, Tool, ToolError, ToolOutput, Toolbox};

use crate::project::Project;
use crate::tree;

const FILE_TOOLS: [&str; 3] = ["read_file", "str_replace_editor", "search"];

/// The file tools, for each file in the encoding that its module's POM names. XML names its own, as a rule UTF-8.
pub fn for_files(sandbox: &Sandbox, project: &Arc<Project>) -> Result<Toolbox, BoxError> {
    let mut by_encoding = HashMap::from([(UTF_8, sandbox.files().tools())]);
    for encoding in project.modules.iter().map(|module| encoding_of(project, module.folder())) {
        if let Entry::Vacant(place) = by_encoding.entry(encoding) {
            place.insert(sandbox.files().encoding(encoding.name())?.tools());
        }
    }
    let (plain, by_encoding) = (by_encoding[UTF_8].clone(), Arc::new(by_encoding));
    let root = format!("{}/", sandbox.project().display());
    let routed = |tool: &Arc<dyn Tool>| Routed {
        plain: tool.clone(),
        by_encoding: by_encoding.clone(),
        project: project.clone(),
        root: root.clone(),
    };
    Ok(FILE_TOOLS.iter().filter_map(|name| plain.get(name)).map(routed).try_fold(Toolbox::new(), Toolbox::with)?)
}

/// `path` is a file or a folder.
pub fn encoding_of(project: &Project, path: &str) -> &'static Encoding {
    let module = tree::join(path, "file").and_then(|file| project.module_of(&file)).filter(|_| !path.ends_with(".xml"));
    module.map_or(UTF_8, |module| module.encoding.output_encoding())
}

struct Routed {
    plain: Arc<dyn Tool>,
    by_encoding: Arc<HashMap<&'static Encoding, Toolbox>>,
    project: Arc<Project>,
    /// What a path starts with if it is absolute.
    root: String,
}

#[async_trait]
impl Tool for Routed {
    fn spec(&self) -> &ToolSpec {
        self.plain.spec()
    }

    fn is_read_only(&self) -> bool {
        self.plain.is_read_only()
    }

    async fn call(&self, arguments: &Arguments) -> Result<ToolOutput, ToolError> {
        let values = arguments.to_value();
        let path = values["path"].as_str().unwrap_or_default();
        let path = path.strip_prefix(&self.root).unwrap_or(path);
        let tools = self.by_encoding.get(encoding_of(&self.project, path));
        tools.and_then(|tools| tools.get(self.spec().name())).unwrap_or(&self.plain).call(arguments).await
    }
}
