//! Writes the system prompt.

use super::{Changes, tool::ToolStage};
use crate::engine::{Error, Prompter, Stage, live::Cx, settings::PromptSettings, state::Change};

pub(crate) struct PromptStage {
    pub instructions: String,
    draft: String,
    prompter: Option<Box<dyn Prompter>>,
}

impl PromptStage {
    pub fn new(
        PromptSettings { instructions }: PromptSettings,
        prompter: Option<Box<dyn Prompter>>,
        tools: &ToolStage,
    ) -> Self {
        let sections = [Some(&instructions), tools.submit.as_ref().map(|submit| &submit.instruction)];
        let sections = sections.into_iter().flatten().filter(|text| !text.is_empty()).map(String::as_str);
        Self { draft: Vec::from_iter(sections).join("\n\n"), instructions, prompter }
    }

    pub async fn run(&self, cx: &Cx) -> Changes {
        let draft = self.draft.clone();
        Ok(vec![Change::System(match &self.prompter {
            Some(prompter) => {
                prompter.prompt(draft, cx.task().ok_or(Error::NoInput)?).await.map_err(Stage::Prompt.failed())?
            }
            None => draft,
        })])
    }
}
