//! Binds the tools: all that are connected, from the first call.

use reode_llm::ToolSpec;
use reode_tools::Toolbox;

use super::Changes;
use crate::engine::{
    BuildError, Explanation, Origin, Stage,
    live::Cx,
    output::{SUBMIT_PART, Shape, Submit},
    settings::ToolSettings,
    state::{Change, Kind},
    text,
};

pub(crate) struct ToolStage {
    pub tools: Toolbox,
    pub submit: Option<Submit>,
    /// The tools as the model is told of them, and last the one that takes a submission in batches.
    specs: Vec<ToolSpec>,
    tokens: u64,
}

impl ToolStage {
    pub fn new(
        ToolSettings { only_tools }: ToolSettings,
        mut tools: Toolbox,
        shape: Shape,
        told: &mut Explanation,
    ) -> Result<Self, BuildError> {
        if let Some(only) = only_tools {
            if let Some(name) = only.iter().find(|name| tools.get(name).is_none()) {
                return Err(BuildError::NoSuchTool { name: name.clone(), connected: names(&tools) });
            }
            tools = tools.filter(|tool| only.iter().any(|name| name == tool.spec().name()));
        }
        let (submit, tools) = Submit::bind(shape, tools)?;
        told.set("tools", &names(&tools), Origin::Builder, Stage::Tool);
        let told_as = |spec| {
            submit.iter().map(|submit| &submit.spec).find(|own| own.name() == ToolSpec::name(spec)).unwrap_or(spec)
        };
        let specs =
            Vec::from_iter(tools.specs().iter().map(told_as).cloned().chain(submit.as_ref().map(Submit::part_spec)));
        let size = |spec: &ToolSpec| spec.name().len() + spec.description().len() + spec.schema().to_string().len();
        let tokens = text::tokens_in(specs[..tools.len()].iter().map(size).sum());
        Ok(Self { tools, submit, specs, tokens })
    }

    pub fn specs(&self, batches: bool) -> &[ToolSpec] {
        if batches { &self.specs } else { &self.specs[..self.tools.len()] }
    }

    pub fn kind(&self, name: &str, batches: bool) -> Kind {
        match self.tools.get(name) {
            Some(tool) if tool.is_submission() => Kind::Submit,
            Some(tool) if tool.is_read_only() => Kind::Read,
            None if batches && name == SUBMIT_PART => Kind::Part,
            _ => Kind::Write,
        }
    }

    /// Whether the tool of this name is the user's, and so the policy's concern.
    pub fn is_connected(&self, name: &str) -> bool {
        let is_own = self.submit.as_ref().is_some_and(|submit| !submit.connected && submit.spec.name() == name);
        !is_own && self.tools.get(name).is_some()
    }

    pub fn has_connected(&self) -> bool {
        self.tools.specs().iter().any(|spec| self.is_connected(spec.name()))
    }

    pub fn is_read_only(&self) -> bool {
        self.tools
            .iter()
            .all(|tool| !self.is_connected(tool.spec().name()) || (tool.is_read_only() && !tool.is_submission()))
    }

    pub async fn run(&self, cx: &Cx) -> Changes {
        let names = if cx.is_durable() { names(&self.tools) } else { Vec::new() };
        Ok(vec![Change::Tools { names, tokens: self.tokens }])
    }
}

fn names(tools: &Toolbox) -> Vec<String> {
    tools.specs().iter().map(|spec| spec.name().to_owned()).collect()
}
