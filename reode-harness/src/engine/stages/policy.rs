//! Allows, denies or holds each call. A decision that cannot be made stops the run.

use std::borrow::Cow;

use reode_llm::ToolCall;
use reode_tools::{Access, Decision, PolicyChain};

use super::Changes;
use crate::engine::{
    Approval, Approver, End, Error, Guard, Stage,
    live::Cx,
    settings::PolicySettings,
    state::{Change, Kind, Status},
};

pub(crate) struct PolicyStage {
    chain: PolicyChain,
    mode: Option<String>,
    role: Option<String>,
    guards: Vec<Box<dyn Guard>>,
    approver: Option<Box<dyn Approver>>,
}

impl PolicyStage {
    pub fn new(
        PolicySettings { rules, mode, role }: PolicySettings,
        chain: Option<PolicyChain>,
        guards: Vec<Box<dyn Guard>>,
        approver: Option<Box<dyn Approver>>,
    ) -> Self {
        Self {
            chain: rules.into_iter().fold(chain.unwrap_or_default(), PolicyChain::rule),
            mode,
            role,
            guards,
            approver,
        }
    }

    pub fn has_rules(&self) -> bool {
        self.chain.names().next().is_some()
    }

    pub fn has_guards(&self) -> bool {
        !self.guards.is_empty()
    }

    /// Runs again when a submission has passed the judge, since only then is its approval asked for.
    pub async fn run(&self, cx: &Cx) -> Changes {
        let tools = &cx.engine().tool;
        let kind = |call: &ToolCall| tools.kind(&call.name, cx.parts.is_some());
        let submissions = cx.each_call().filter(|(_, _, written)| kind(written) == Kind::Submit).count();
        let (mut changes, mut held) = (Vec::new(), Vec::from_iter(cx.held()));
        for (call, _, written) in cx.each_call().filter(|(_, call, _)| matches!(call.status, Status::Unchecked)) {
            let kind = kind(written);
            let status = match kind {
                Kind::Submit if submissions > 1 => {
                    Status::Done(written.error("Nothing was submitted. Submit your whole answer in one call."))
                }
                Kind::Read | Kind::Write | Kind::Part if cx.last_turn => {
                    Status::Done(written.error("This call was not run: the rounds of tool calls are used up."))
                }
                _ if !tools.is_connected(&written.name) => Status::Allowed,
                _ => match self.decide(cx, written, kind).await? {
                    Decision::Allow => Status::Allowed,
                    Decision::Ask { rule } => {
                        let approval = Approval { id: String::new(), call: written.clone(), rule: rule.clone() };
                        held.extend((kind != Kind::Submit).then_some((call, approval)));
                        Status::Held(rule)
                    }
                    Decision::Deny { rule } => {
                        changes.push(Change::Denied {
                            call,
                            reason: format!("the rule `{rule}` denies `{}`", written.name),
                        });
                        continue;
                    }
                },
            };
            changes.push(Change::Checked { call, kind, status });
        }
        for (call, approval) in held {
            if let Some(approver) = &self.approver {
                changes.push(approver.approve(&approval).await.map_err(Stage::Policy.failed())?.change(call));
            } else if !cx.is_durable() {
                let Approval { call, rule, .. } = approval;
                changes.push(Change::End(End::Blocked(format!(
                    "the rule `{rule}` holds `{}` for approval, and the run has neither an approver nor a journal",
                    call.name
                ))));
                break;
            }
        }
        Ok(changes)
    }

    /// The strictest of the decisions of the chain and the guards.
    async fn decide(&self, cx: &Cx, call: &ToolCall, kind: Kind) -> Result<Decision, Error> {
        // A submission is decided on whole. One whose batches do not join is refused before it is judged.
        let call =
            (kind == Kind::Submit).then_some(call).and_then(|call| cx.joined(call).ok()).unwrap_or(Cow::Borrowed(call));
        let access = Access::new(&call).read_only(kind == Kind::Read).mode(self.mode.as_deref());
        let mut decision = self.chain.decide(&access.role(self.role.as_deref())).await?;
        for guard in &self.guards {
            if matches!(decision, Decision::Deny { .. }) {
                break;
            }
            match guard.check(&call, &cx.messages).await.map_err(Stage::Policy.failed())? {
                Decision::Allow => {}
                stricter => decision = stricter,
            }
        }
        Ok(decision)
    }
}
