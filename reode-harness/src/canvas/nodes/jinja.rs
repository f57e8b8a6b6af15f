//! Jinja, the language of templates and conditions.

use std::{
    collections::{BTreeSet, HashSet},
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::LazyLock,
};

use minijinja::{Environment, ErrorKind, UndefinedBehavior, syntax::SyntaxConfig, value::ValueKind};
use regex::Regex;
use reode_tools::normalize_key;
use serde_json::Value;

use crate::{
    canvas::{Check, Port, PortType, ProblemKind},
    engine::text::{self, pattern},
};

type Jinja<T> = Result<T, minijinja::Error>;

/// minijinja recurses once for each operator of a chain and for each `elif`, with no limit of its own.
const MOST_TOKENS: usize = 500;
const MOST_ELIFS: usize = 100;

const STRING: &str = r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#;
/// A comment, a raw block, or a tag with its code as the first group.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let inert = r"\{#.*?(?:#\}|$)|\{%[-+]?\s*raw\b.*?(?:endraw|$)";
    pattern(&format!(r"(?s){inert}|\{{[{{%]((?:{STRING}|.)*?)(?:[}}%]\}}|$)"))
});
static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?s){STRING}|\w+|[^[:space:],:]")));

static JINJA: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.set_syntax(SyntaxConfig::builder().keep_trailing_newline(true).build().unwrap_or_default());
    jinja.set_formatter(|out, _, value| Ok(out.write_str(&text::of(data(value)?))?));
    jinja.add_filter("key", |value: minijinja::Value| key(&value));
    jinja.add_filter("without", |items: Vec<minijinja::Value>, others: Vec<minijinja::Value>| {
        let others = HashSet::<_>::from_iter(others.iter().map(key));
        Vec::from_iter(items.into_iter().filter(|item| !others.contains(&key(item))))
    });
    jinja.add_filter("file_name", |path: &str| Path::new(path).file_name().unwrap_or_default().display().to_string());
    jinja.add_filter("file_stem", |path: &str| Path::new(path).file_stem().unwrap_or_default().display().to_string());
    jinja
});

/// A text without its case, spacing and Unicode variants.
pub(super) fn key(value: &impl ToString) -> String {
    normalize_key(&value.to_string()).to_lowercase()
}

fn data(value: &minijinja::Value) -> Jinja<Value> {
    match value.kind() {
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        _ => serde_json::to_value(value)
            .map_err(|error| minijinja::Error::new(ErrorKind::BadSerialization, error.to_string())),
    }
}

/// The filled text or, if it is one `{{ expression }}` and nothing else, the expression's value.
pub(super) fn fill(template: &str, variables: &minijinja::Value) -> Jinja<Value> {
    tokens(tags(template))?;
    let inside = template.strip_circumfix("{{", "}}");
    let inside = inside.filter(|it| !it.contains("}}") && !it.starts_with(['-', '+']));
    guarded(|| match inside.and_then(|inside| JINJA.compile_expression(inside).ok()) {
        Some(expression) => data(&expression.eval(variables)?),
        None => JINJA.render_str(template, variables).map(Value::from),
    })
}

pub(super) fn holds(condition: &str, variables: &minijinja::Value) -> Jinja<bool> {
    guarded(|| {
        let value = JINJA.compile_expression(condition)?.eval(variables)?;
        data(&value).map(|_| value.is_true())
    })
}

/// minijinja panics on some values, as on `text[::-1]` of an empty text.
fn guarded<T>(work: impl FnOnce() -> Jinja<T>) -> Jinja<T> {
    let failed =
        |_| Err(minijinja::Error::new(ErrorKind::InvalidOperation, "Jinja cannot work it out for these values"));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(failed)
}

fn tags(template: &str) -> impl Iterator<Item = &str> {
    TAG.captures_iter(template).filter_map(|tag| Some(tag.get(1)?.as_str()))
}

/// The words and signs of some code, if it is within the limits.
fn tokens<'a>(code: impl IntoIterator<Item = &'a str>) -> Jinja<Vec<&'a str>> {
    let mut all = Vec::new();
    for code in code {
        let before = all.len();
        all.extend(TOKEN.find_iter(code).take(MOST_TOKENS + 1).map(|token| token.as_str()));
        if all.len() - before > MOST_TOKENS {
            return Err(syntax(format!("an expression has more than {MOST_TOKENS} words and signs; split it")));
        }
    }
    if all.iter().filter(|token| **token == "elif").count() > MOST_ELIFS {
        return Err(syntax(format!("a template has more than {MOST_ELIFS} `elif`s; split it")));
    }
    match all.iter().find(|token| token.trim().is_empty()) {
        Some(space) => Err(syntax(format!("an expression has the space {space:?}; type a plain one"))),
        None => Ok(all),
    }
}

fn syntax(problem: String) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::SyntaxError, problem)
}

/// What some templates or conditions read.
#[derive(Default)]
pub(super) struct Variables {
    pub certain: BTreeSet<String>,
    /// minijinja overlooks the `text` of `text[:9]` and of `set text = text | trim`, so any word may be one.
    possible: BTreeSet<String>,
}

impl Variables {
    pub fn add_template(&mut self, template: &str) -> Jinja<()> {
        self.add_words(&tokens(tags(template))?);
        self.certain.extend(JINJA.template_from_str(template)?.undeclared_variables(false));
        Ok(())
    }

    pub fn add_condition(&mut self, condition: &str) -> Jinja<()> {
        let tokens = tokens([condition])?;
        // minijinja would take a stray `}}` for the end of a tag, and panic at what follows.
        let depth = tokens.iter().try_fold(0_usize, |depth, token| match *token {
            "(" | "[" | "{" => Some(depth + 1),
            ")" | "]" | "}" => depth.checked_sub(1),
            _ => Some(depth),
        });
        depth.ok_or_else(|| syntax("a bracket closes that was not opened".into()))?;
        self.add_words(&tokens);
        self.certain.extend(JINJA.compile_expression(condition)?.undeclared_variables(false));
        Ok(())
    }

    fn add_words(&mut self, tokens: &[&str]) {
        let before = std::iter::once(&"").chain(tokens);
        let words = tokens.iter().zip(before).filter(|(_, before)| ![".", "|"].contains(before));
        self.possible.extend(words.map(|(word, _)| (*word).to_owned()));
    }

    /// Makes an input of each, or reports why the `setting` could not be `read`.
    pub fn declare(self, check: &mut Check<'_>, setting: &str, read: Jinja<()>) {
        if let Err(error) = read {
            check.node.unknown = true;
            return check.problem(ProblemKind::Invalid, setting, error);
        }
        let given = Vec::from_iter(self.possible.into_iter().filter(|word| word != setting && check.is_given(word)));
        for name in self.certain.into_iter().chain(given) {
            if name == setting {
                let message = "a variable has the name of this setting; rename the variable";
                check.problem(ProblemKind::Conflict, setting, message);
            } else if check.is_given(&name) || JINJA.globals().all(|(global, _)| global != name) {
                check.input(Port::new(name, PortType::Json).required());
            }
        }
    }
}
