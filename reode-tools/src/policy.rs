//! Which calls may run.

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use reode_llm::ToolCall;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::BoxError;

/// Rules and permission lookups, tried in order. The first that applies decides, and a call to which none applies
/// is allowed; end the chain with `Rule::deny("default")` to turn that round.
///
/// ```
/// use reode_tools::llm::ToolCall;
/// use reode_tools::{Access, Decision, PolicyChain, Rule};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let policy = PolicyChain::new()
///     .rule(Rule::deny("plans change nothing").modes(["plan"]).writing())
///     .rule(Rule::ask("shell needs approval").tools(["run_*"]));
///
/// let call = ToolCall::new("1", "run_bash", r#"{"command": "ls"}"#.parse()?);
/// let decision = policy.decide(&Access::new(&call).mode("plan")).await?;
/// assert_eq!(decision, Decision::Deny { rule: "plans change nothing".into() });
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct PolicyChain(Arc<Vec<(String, Arc<dyn Permissions>)>>);

impl PolicyChain {
    /// A chain that allows everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a rule.
    #[must_use]
    pub fn rule(self, rule: Rule) -> Self {
        self.lookup(rule.name.clone(), rule)
    }

    /// Appends a lookup, under the name that decisions and errors give for it.
    #[must_use]
    pub fn lookup(mut self, name: impl Into<String>, permissions: impl Permissions + 'static) -> Self {
        Arc::make_mut(&mut self.0).push((name.into(), Arc::new(permissions)));
        self
    }

    /// The names of the rules and lookups, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// Decides on one call. An error means that nobody knows whether it may run, so the run has to stop.
    pub async fn decide(&self, access: &Access<'_>) -> Result<Decision, PolicyError> {
        for (name, link) in self.0.iter() {
            match link.effect(access).await.map_err(|cause| PolicyError { rule: name.clone(), cause })? {
                Some(Effect::Allow) => break,
                Some(Effect::Deny) => return Ok(Decision::Deny { rule: name.clone() }),
                Some(Effect::Ask) => return Ok(Decision::Ask { rule: name.clone() }),
                None => {}
            }
        }
        Ok(Decision::Allow)
    }
}

impl fmt::Debug for PolicyChain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}

/// A call, and who makes it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Access<'a> {
    /// The call.
    pub call: &'a ToolCall,
    /// Whether the tool [changes nothing](crate::Tool::is_read_only).
    pub read_only: bool,
    /// The mode that the agent is in, such as `plan`.
    pub mode: Option<&'a str>,
    /// The agent's role, such as `reviewer`.
    pub role: Option<&'a str>,
}

impl<'a> Access<'a> {
    /// A call to a tool that may write, in no mode and no role.
    pub fn new(call: &'a ToolCall) -> Self {
        Self { call, read_only: false, mode: None, role: None }
    }

    /// Says whether the tool changes nothing.
    #[must_use]
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// Sets the mode.
    #[must_use]
    pub fn mode(self, mode: impl Into<Option<&'a str>>) -> Self {
        Self { mode: mode.into(), ..self }
    }

    /// Sets the role.
    #[must_use]
    pub fn role(self, role: impl Into<Option<&'a str>>) -> Self {
        Self { role: role.into(), ..self }
    }
}

/// What a rule does to the calls that it applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// They run.
    Allow,
    /// They do not run.
    Deny,
    /// They run once someone approves.
    Ask,
}

/// What a [`PolicyChain`] decided, and which rule did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The call may run.
    Allow,
    /// The call must not run.
    Deny {
        /// The name of the rule that blocked it.
        rule: String,
    },
    /// The call needs approval.
    Ask {
        /// The name of the rule that wants it.
        rule: String,
    },
}

/// A source of permissions outside the program, such as a directory of users.
#[async_trait]
pub trait Permissions: Send + Sync {
    /// The effect on this call, or `None` to leave it to the rest of the chain.
    async fn effect(&self, access: &Access<'_>) -> Result<Option<Effect>, BoxError>;
}

/// A permission could not be looked up.
#[derive(Debug, thiserror::Error)]
#[error("the permission lookup `{rule}` failed: {cause}")]
pub struct PolicyError {
    /// The lookup's name.
    pub rule: String,
    /// What went wrong.
    pub cause: BoxError,
}

/// A named rule. It applies to every call until it is narrowed, and then to those that meet all its conditions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// The name that a decision gives.
    name: String,
    /// What happens to the calls that the rule applies to.
    effect: Effect,
    /// Only these tools; `*` and `?` are wildcards.
    tools: Option<Vec<String>>,
    /// Only these modes.
    modes: Option<Vec<String>>,
    /// Only these roles.
    roles: Option<Vec<String>>,
    /// Only tools that are not read-only.
    #[serde(default)]
    writing: bool,
}

impl Rule {
    /// A rule with this effect.
    pub fn new(name: impl Into<String>, effect: Effect) -> Self {
        Self { name: name.into(), effect, tools: None, modes: None, roles: None, writing: false }
    }

    /// A rule that lets calls run.
    pub fn allow(name: impl Into<String>) -> Self {
        Self::new(name, Effect::Allow)
    }

    /// A rule that blocks calls.
    pub fn deny(name: impl Into<String>) -> Self {
        Self::new(name, Effect::Deny)
    }

    /// A rule that holds calls for approval.
    pub fn ask(name: impl Into<String>) -> Self {
        Self::new(name, Effect::Ask)
    }

    /// Narrows it to these tools. `*` stands for any text and `?` for one character.
    #[must_use]
    pub fn tools(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { tools: listed(names), ..self }
    }

    /// Narrows it to these modes.
    #[must_use]
    pub fn modes(self, modes: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { modes: listed(modes), ..self }
    }

    /// Narrows it to these roles.
    #[must_use]
    pub fn roles(self, roles: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { roles: listed(roles), ..self }
    }

    /// Narrows it to tools that are not read-only.
    #[must_use]
    pub fn writing(self) -> Self {
        Self { writing: true, ..self }
    }
}

#[async_trait]
impl Permissions for Rule {
    async fn effect(&self, access: &Access<'_>) -> Result<Option<Effect>, BoxError> {
        let applies = !(self.writing && access.read_only)
            && admits(&self.modes, |mode| Some(mode) == access.mode)
            && admits(&self.roles, |role| Some(role) == access.role)
            && admits(&self.tools, |pattern| WildMatch::new(pattern).matches(&access.call.name));
        Ok(applies.then_some(self.effect))
    }
}

fn listed(names: impl IntoIterator<Item: Into<String>>) -> Option<Vec<String>> {
    Some(names.into_iter().map(Into::into).collect())
}

fn admits(condition: &Option<Vec<String>>, matches: impl Fn(&str) -> bool) -> bool {
    condition.as_ref().is_none_or(|names| names.iter().any(|name| matches(name)))
}
