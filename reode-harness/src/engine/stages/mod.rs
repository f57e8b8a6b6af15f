//! The ten stages. Each takes its settings by value and destructures them, so none can go unread.
#![deny(unused_variables)]

mod act;
mod context;
mod decide;
mod finalize;
mod history;
mod input;
mod judging;
mod model;
mod policy;
mod prompt;
mod summary;
mod tool;

use super::{
    BuildError, Error, Explanation, Origin, Stage,
    builder::{Parts, Slots},
    settings::{Resolved, resolve},
    state::Change,
};

/// What a stage gives.
type Changes = Result<Vec<Change>, Error>;

pub(crate) struct Engine {
    pub model: model::ModelStage,
    pub input: input::InputStage,
    pub history: history::HistoryStage,
    pub prompt: prompt::PromptStage,
    pub tool: tool::ToolStage,
    pub policy: policy::PolicyStage,
    pub context: context::ContextStage,
    pub act: act::ActStage,
    pub decide: decide::DecideStage,
    pub finalize: finalize::FinalizeStage,
    pub explanation: Explanation,
}

impl Engine {
    pub fn new(
        Parts { model, data, coded, slots, shape, tools, filled: mut told, .. }: Parts,
    ) -> Result<Self, BuildError> {
        let data = data.unwrap_or_default();
        let models = [
            ("model", Stage::Model, &data.model, Some(&model)),
            ("summary_model", Stage::Context, &data.summary_model, slots.summary_model.as_ref()),
        ];
        for (setting, stage, named, model) in models {
            let name = model.map(|model| model.name());
            let origin = match named {
                Some(named) if Some(named.as_str()) != name => return Err(BuildError::conflict(setting, named, &name)),
                Some(_) => Origin::Settings,
                None if name.is_some() => Origin::Builder,
                None => Origin::Default,
            };
            told.set(setting, &name, origin, stage);
        }
        let (Resolved(of_model, of_history, of_prompt, of_tool, of_policy, of_context, of_act, of_decide), listed) =
            resolve(data, coded)?;
        told.0.extend(listed);
        let Slots {
            budget,
            intake,
            memory,
            prompter,
            policy,
            guards,
            approver,
            retrievers,
            summary_model,
            compactor,
            actor,
            judge,
            decider,
            finalizer,
        } = slots;

        let tool = tool::ToolStage::new(of_tool, tools, shape, &mut told)?;
        let model = model::ModelStage::new(of_model, model, budget, &tool, &mut told)?;
        let policy = policy::PolicyStage::new(of_policy, policy, guards, approver);
        let (has_tools, has_rules) = (tool.has_connected(), policy.has_rules());
        let readers: [(&[_], _, _); 6] = [
            (&["history_turns"], memory.is_some(), "a memory"),
            (&["mode", "role"], has_rules, "a policy or rules"),
            (&["max_denials", "approver"], has_rules || policy.has_guards(), "a policy, rules or a guard"),
            (&["rules", "max_parallel_calls", "tool_timeout_seconds", "max_result_bytes"], has_tools, "a tool"),
            (&["policy", "guard", "actor", "decider"], has_tools, "a tool"),
            (&["summary_model"], compactor.is_none(), "the engine's own compactor"),
        ];
        for (settings, is_read, needs) in readers {
            if let Some(setting) = settings.iter().find(|setting| !is_read && told.is_given(setting)) {
                return Err(BuildError::Unread { setting, needs });
            }
        }
        let context = context::ContextStage::new(of_context, &model, retrievers, summary_model, compactor, &mut told)?;
        let act = act::ActStage::new(of_act, actor, context.window, &mut told);
        let decide = decide::DecideStage::new(of_decide, judge, decider, &model, &mut told)?;
        told.0.sort_by_key(|value| value.stage);
        Ok(Self {
            model,
            input: input::InputStage { intake },
            history: history::HistoryStage::new(of_history, memory),
            prompt: prompt::PromptStage::new(of_prompt, prompter, &tool),
            tool,
            policy,
            context,
            act,
            decide,
            finalize: finalize::FinalizeStage { finalizer },
            explanation: told,
        })
    }
}
