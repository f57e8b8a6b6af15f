//! The work that every client is given.

use serde_json::{Value, json};

pub const SYSTEM: &str = "You upgrade Java projects. Read before you edit, and build after you edit.";
pub const QUESTION: &str = "Make the build pass.";
pub const TOOLS: [&str; 8] = ["read_file", "edit", "search", "list_files", "run_bash", "build", "get", "submit"];
pub const DESCRIPTION: &str = "Works on a file of the project, and returns what came of it.";
pub const MAX_TOKENS: u32 = 8_000;
/// Stands once in each text, call and result, so that the server can tell that none was left out.
pub const MARK: &str = "Order";

#[derive(Clone, Copy, Debug)]
pub enum Dialect {
    Messages,
    Responses,
    Chat,
}

impl Dialect {
    pub fn model(self) -> &'static str {
        match self {
            Self::Messages => "claude-sonnet-4-6",
            Self::Responses => "gpt-5.4-mini",
            Self::Chat => "gpt-4o",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Work {
    pub name: &'static str,
    /// The turns of history in each request.
    pub turns: usize,
    /// The text events in each reply.
    pub events: usize,
    /// Whether the server pauses after each event, so that each one wakes the client.
    pub paced: bool,
    /// The calls in one sample.
    pub calls: usize,
}

pub const EVENT: Work = Work { name: "event", turns: 0, events: 5_000, paced: false, calls: 2 };
pub const REQUEST: Work = Work { name: "request", turns: 200, events: 1, paced: false, calls: 10 };
pub const PACED: Work = Work { name: "paced", turns: 0, events: 500, paced: true, calls: 1 };

/// A model's remark and call, and the call's result of about 600 bytes.
pub struct Turn {
    pub text: String,
    pub id: String,
    pub arguments: Value,
    pub result: String,
}

impl Work {
    pub fn history(self) -> impl Iterator<Item = Turn> {
        (0..self.turns).map(|turn| Turn {
            text: format!("The compiler blames {MARK}{turn}, so I will read it before I change anything."),
            id: format!("call_{turn:024}"),
            arguments: json!({"path": format!("src/main/java/shop/{MARK}{turn}.java"), "from": 1, "to": 40}),
            result: format!(
                "class {MARK}{turn} {{\n{}}}\n",
                "    private final String name = config.get(\"shop.name\", \"\");\n".repeat(10)
            ),
        })
    }

    pub fn words(self) -> impl Iterator<Item = &'static str> {
        [" The", " build", " passes", " now", ",", " 완료", " \"quoted\"", ".\n"].into_iter().cycle().take(self.events)
    }
}

pub fn schema() -> Value {
    let line = json!({"type": "integer", "description": "A line number, counted from 1."});
    let path = json!({"type": "string", "description": "The path inside the project."});
    json!({"type": "object", "properties": {"path": path, "from": line, "to": line}, "required": ["path"]})
}
