//! Reading, editing and searching the files of one folder.

mod edit;
mod error;
mod read;
mod root;
mod search;
mod text;
mod walk;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub use error::{FileError, FileProblem, UnknownEncoding};
pub(crate) use root::Root;
pub(crate) use text::clip;
pub(crate) use walk::Selection;

use crate::sandbox::{Access, git_paths};
use crate::task::{blocking, lock};
use crate::{FnTool, ToolError, Toolbox};
use text::{Charset, Text};

/// The largest file that is read as text.
const LARGEST_TEXT: u64 = 32 << 20;

/// The files under one folder, reached through its handle: no symlink, `..` or race leads outside it or writes `.git`.
///
/// [`Sandbox::files`](crate::Sandbox::files) gives those of a sandbox's project, under the sandbox's limits.
///
/// ```
/// use reode_tools::llm::ToolCall;
/// use reode_tools::Files;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let project = tempfile::tempdir()?;
/// std::fs::write(project.path().join("note.txt"), b"\xD6\xD0\xCE\xC4\r\n")?;
///
/// let tools = Files::open(project.path())?.encoding("GBK")?.tools();
/// let read = tools.call(&ToolCall::new("1", "read_file", r#"{"path": "note.txt"}"#.parse()?)).await?;
/// assert_eq!(read.text(), "1\t中文\n");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Files {
    root: Arc<Root>,
    charset: Charset,
    /// Held from an edit's read to its write, so that none undoes another.
    editing: Arc<Mutex<()>>,
}

impl Files {
    /// Opens the folder. Its text files are taken to be UTF-8.
    pub fn open(root: impl AsRef<Path>) -> Result<Self, FileError> {
        let open = || {
            let real = root.as_ref().canonicalize()?;
            Root::open(&real, git_paths(&real)?.into_iter().map(|path| (path, Access::Read)))
        };
        open().map(Self::new).map_err(|cause| FileProblem::Io(cause).at(root))
    }

    pub(crate) fn new(root: Root) -> Self {
        Self { root: Arc::new(root), charset: Charset::utf8(), editing: Arc::default() }
    }

    /// Names the encoding of the text files by one of its WHATWG labels, such as `GBK`. A file that starts with a byte
    /// order mark is read as that says. Nothing is guessed: a file that does not decode is refused.
    pub fn encoding(self, label: &str) -> Result<Self, UnknownEncoding> {
        Ok(Self { charset: Charset::named(label)?, ..self })
    }

    /// The bytes of a regular file of at most `limit` bytes. It blocks.
    pub fn read(&self, path: impl AsRef<Path>, limit: u64) -> Result<Vec<u8>, FileError> {
        self.root.resolve(path.as_ref()).and_then(|real| self.root.read(&real, limit)).map_err(|it| it.at(path))
    }

    /// The text of a file of at most 32 MiB, with LF line ends and no byte order mark. It blocks.
    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<String, FileError> {
        let bytes = self.read(&path, LARGEST_TEXT)?;
        Text::decode(&bytes, self.charset).map(|text| text.lines).map_err(|problem| problem.at(path))
    }

    /// Replaces or creates a file, and the folders above it, in one step. It keeps its mode. It blocks.
    pub fn write(&self, path: impl AsRef<Path>, content: &[u8]) -> Result<(), FileError> {
        let _editing = lock(&self.editing);
        self.root.resolve(path.as_ref()).and_then(|real| self.root.write(&real, content)).map_err(|it| it.at(path))
    }

    /// `read_file`, `str_replace_editor`, `search` and `list_files`.
    ///
    /// The editor changes only files that this toolbox has read, so give each agent a toolbox of its own.
    pub fn tools(&self) -> Toolbox {
        let desk = Arc::new(Desk { files: self.clone(), seen: Mutex::default(), hasher: RandomState::new() });
        Toolbox::built_in([
            desk.tool("read_file", read::DESCRIPTION, read::run).read_only(),
            desk.tool("str_replace_editor", edit::DESCRIPTION, edit::run),
            desk.tool("search", search::SEARCH, search::search).read_only(),
            desk.tool("list_files", search::LIST, search::list).read_only(),
        ])
    }
}

/// What the tools of one toolbox share.
struct Desk {
    files: Files,
    /// A hash of each file as the model last saw it.
    seen: Mutex<HashMap<PathBuf, u64>>,
    hasher: RandomState,
}

impl Desk {
    fn tool<A: DeserializeOwned + JsonSchema + Send + 'static>(
        self: &Arc<Self>,
        name: &str,
        description: &str,
        run: fn(&Self, A) -> Result<String, ToolError>,
    ) -> FnTool {
        FnTool::with_state(name, description, self.clone(), move |desk, arguments| {
            blocking(move || run(&desk, arguments))
        })
    }

    fn remember(&self, real: PathBuf, content: &[u8]) {
        lock(&self.seen).insert(real, self.hasher.hash_one(content));
    }

    /// Whether the model saw this very content; `None` if it never saw the file.
    fn is_current(&self, real: &Path, content: &[u8]) -> Option<bool> {
        lock(&self.seen).get(real).map(|seen| *seen == self.hasher.hash_one(content))
    }
}
