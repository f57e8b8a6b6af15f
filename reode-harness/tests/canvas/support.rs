//! Canvases in few words, and a site to run them in.

use std::sync::{Arc, Mutex};

pub use reode_harness::canvas::*;
pub use reode_llm::{Message, Model, Request, Script, Turn};
pub use reode_tools::{FnTool, MemorySessions, Session, ToolError, Toolbox};
pub use serde_json::{Value, json};

/// The edges of a harness `qa` between the input and the output.
pub const ASK: &str = "start.text>qa.input, qa.output>end.result";

/// `nodes` has each id with a type, or with a type and data. `start` and `end` are added if an edge names them, and an
/// edge is `node.port>node.port`.
pub fn drawing(id: &str, nodes: Value, edges: &str) -> Value {
    let ends = [("start", "input"), ("end", "output")].into_iter();
    let ends = ends.filter(|(id, _)| edges.contains(&format!("{id}.")) && nodes.get(id).is_none());
    let mut drawn = Vec::from_iter(ends.map(|(id, kind)| json!({"id": id, "type": kind})));
    drawn.extend(nodes.as_object().unwrap().iter().map(|(id, node)| match node {
        Value::String(kind) => json!({"id": id, "type": kind}),
        node => json!({"id": id, "type": node[0], "data": node[1]}),
    }));
    let edges = edges.split(',').filter_map(|edge| edge.split_once('>')).map(|(from, to)| {
        let [from, to] = [from, to].map(|end| Vec::from_iter(end.trim().split('.')));
        json!({"source": from[0], "sourceHandle": from.get(1), "target": to[0], "targetHandle": to.get(1)})
    });
    json!({"id": id, "nodes": drawn, "edges": Vec::from_iter(edges)})
}

/// A folder, a store, and the models `agent` (the default) and `grader`.
pub struct Site {
    pub folder: tempfile::TempDir,
    pub agent: Script,
    pub grader: Script,
    pub sessions: MemorySessions,
    pub registry: Registry,
}

impl Site {
    pub fn new(agent: Script) -> Self {
        Self::graded(agent, reode_judge::scripted(|_, _| (10, "Fine.".into())))
    }

    /// Its agent repeats its task.
    pub fn echo() -> Self {
        Self::new(Script::from_fn(|_, request| Turn::text(task(request))))
    }

    pub fn graded(agent: Script, grader: Script) -> Self {
        let (sessions, own, other) = (MemorySessions::new(), agent.clone(), grader.clone());
        let models = move |name: &str| match name {
            "agent" => Ok(own.model()),
            "grader" => Ok(other.model()),
            // A real model's limits, with the script's answers.
            "claude-sonnet-4-6" => Ok(own.model().with_profile(real(name).profile().clone())),
            _ => reode_llm::Providers::new().model(name),
        };
        let registry = Registry::new(models).default_model("agent").sessions(sessions.clone());
        Self { folder: tempfile::tempdir().unwrap(), agent, grader, sessions, registry }
    }

    pub fn register(self, kind: NodeType) -> Self {
        Self { registry: self.registry.register(kind), ..self }
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// Saves a workflow under a file name that is not its id.
    pub fn save(&self, id: &str, nodes: Value, edges: &str) -> String {
        self.write(&format!("saved as {id}.json"), drawing(id, nodes, edges).to_string())
    }

    pub fn try_open(&self, nodes: Value, edges: &str) -> Result<Workflow, Error> {
        Workflow::open(self.save("main", nodes, edges), &self.registry)
    }

    pub fn open(&self, nodes: Value, edges: &str) -> Workflow {
        self.try_open(nodes, edges).unwrap_or_else(|error| panic!("{error}"))
    }

    pub async fn submitted(&self, session: &str) -> Value {
        Session::new(self.sessions.clone(), session).unwrap().submitted().await.unwrap().into()
    }

    pub fn first_request(&self) -> Request<'static> {
        self.agent.requests().remove(0)
    }
}

pub fn real(name: &str) -> Model {
    reode_llm::Providers::new().var("ANTHROPIC_API_KEY", "unused").model(name).unwrap()
}

/// The last thing that the user said.
pub fn task(request: &Request<'_>) -> String {
    request.messages.iter().rfind(|message| matches!(message, Message::User(_))).unwrap().text()
}

pub fn shown(request: &Request<'_>) -> String {
    Vec::from_iter(request.messages.iter().map(Message::text)).join("\n")
}

pub fn tool_names(request: &Request<'_>) -> Vec<String> {
    request.tools.iter().map(|spec| spec.name().to_owned()).collect()
}

/// The one problem has this kind and place, and its message has these words.
#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, kind: ProblemKind, place: &str, words: &str) {
    let error = result.unwrap_err();
    let [problem] = error.problems() else { panic!("{error}") };
    assert_eq!((problem.kind, format!("{}.{}", problem.node, problem.port).as_str()), (kind, place), "{error}");
    assert!(problem.message.contains(words), "{error}");
}

#[derive(Clone, Default)]
pub struct Notes(Arc<Mutex<Vec<String>>>);

impl Notes {
    pub fn push(&self, note: impl ToString) {
        self.0.lock().unwrap().push(note.to_string());
    }

    pub fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// The node type `probe`, which notes when it is built, and whose tool `poke` notes its calls.
    pub fn probe(&self) -> NodeType {
        let notes = self.clone();
        let build = move |(): (), call: Call| {
            let notes = notes.clone();
            async move {
                notes.push(format!("built {}", call.input::<Option<String>>("name")?.unwrap_or_default()).trim());
                let poke = FnTool::new("poke", "Pokes", move |_: serde_json::Map<String, Value>| {
                    notes.push("poked");
                    async { Ok::<_, ToolError>("Poked.") }
                });
                Ok(Outputs::new().live("tools", Toolbox::new().with(poke)?))
            }
        };
        NodeType::new("probe", "A tool", build)
            .input(Port::new("name", PortType::Text))
            .output(Port::live::<Toolbox>("tools"))
    }
}
