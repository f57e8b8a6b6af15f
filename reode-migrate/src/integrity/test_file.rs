//! Compares one file of tests with what it was.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::Had;
use super::members::{Member, members};
use super::sentences::{Sentence, is_assertion, sentences, spelling};
use crate::java::{self, Java};
use crate::text::pattern;

/// Annotations that may come and go.
const HARMLESS: [&str; 6] = ["Override", "Deprecated", "SuppressWarnings", "DisplayName", "Timeout", "SafeVarargs"];

fn is_test(member: &Member) -> bool {
    member.is_callable()
        && (member.name().starts_with("test")
            || member.annotations().any(|(name, _)| name.contains("Test") || ["Theory", "Property"].contains(&name)))
}

pub fn checks_something(member: &Member) -> bool {
    let is_suite = member.annotations().any(|(name, _)| name == "Test" || name == "RunWith");
    is_suite
        || is_test(member)
        || !member.is_type()
            && java::walk(member.node).any(|node| node.child_count() == 0 && is_assertion(member.java.source(node)))
}

/// One test file, before and after.
pub struct Comparison<'a> {
    old: &'a Java,
    new: &'a Java,
    /// The names of the untouched project's types and methods.
    declared: &'a HashSet<String>,
    /// Its variables, fields and parameters.
    variables: HashSet<&'a str>,
    /// The types of other makers that it no longer uses, and the variables that had them.
    departed: HashSet<&'a str>,
}

/// A line after the upgrade, and what is wrong there.
type Fault = (usize, String);

impl<'a> Comparison<'a> {
    pub fn new(old: &'a Java, new: &'a Java, declared: &'a HashSet<String>) -> Self {
        let remaining: HashSet<_> =
            new.body().filter(|node| node.child_count() == 0).map(|node| new.source(node)).collect();
        let qualified = old.body().filter(|node| node.kind() == "scoped_type_identifier").map(|node| old.source(node));
        let wildcards = old.imports().any(|import| import.is_wildcard && import.name.starts_with("sun."));
        let simple =
            old.body().filter(|node| wildcards && node.kind() == "type_identifier").map(|node| old.source(node));
        let foreign = old
            .imports()
            .filter(|import| !import.is_static)
            .map(|import| import.name)
            .chain(qualified)
            .chain(simple)
            .filter(|name| !name.starts_with("java."));
        let mut departed: HashSet<_> = foreign
            .map(java::simple_name)
            .filter(|name| {
                name.starts_with(char::is_uppercase) && !remaining.contains(name) && !declared.contains(*name)
            })
            .collect();
        let mut variables = HashSet::new();
        for (java, node) in [old, new].into_iter().flat_map(|java| java.body().map(move |node| (java, node))) {
            if [
                "variable_declarator",
                "formal_parameter",
                "catch_formal_parameter",
                "enhanced_for_statement",
                "resource",
            ]
            .contains(&node.kind())
            {
                let declaration = node.parent().filter(|_| node.kind() == "variable_declarator").unwrap_or(node);
                variables.insert(java.field(node, "name"));
                if departed.contains(java::simple_name(java.field(declaration, "type"))) {
                    departed.insert(java.field(node, "name"));
                }
            }
        }
        Self { old, new, declared, variables, departed }
    }

    pub fn run(&self) -> Vec<Fault> {
        let mut faults = self.new_switches();
        let key = |member: &Member<'a>| {
            (member.owner.1.clone(), member.node.kind(), member.name().to_owned(), member.parameters().len())
        };
        let mut remaining: HashMap<_, Vec<Member>> = HashMap::new();
        members(self.new).into_iter().rev().for_each(|member| remaining.entry(key(&member)).or_default().push(member));
        for old in members(self.old) {
            match remaining.get_mut(&key(&old)).and_then(Vec::pop) {
                Some(new) if old.is_type() => faults.extend(self.type_change(&old, &new)),
                Some(new) => faults.extend(self.annotation_change(&old, &new).or_else(|| self.code_change(&old, &new))),
                None if checks_something(&old) => faults.push((old.line(), format!("{} is deleted", old.signature()))),
                None => {}
            }
        }
        for new in remaining.values().flatten().filter(|new| !is_test(new) && !new.is_type()) {
            let runs_with_tests = new.annotations().any(|(name, _)| {
                ["Before", "After", "Rule", "ClassRule", "RegisterExtension"].iter().any(|mark| name.starts_with(mark))
            }) || ["setUp", "tearDown", ""].contains(&new.name());
            let only_tends_mocks = sentences(self.new, new.node)
                .iter()
                .skip(1)
                .all(|sentence| sentence.has(|token| ["openMocks", "close", "}"].contains(&token)));
            if runs_with_tests && !(new.is_callable() && only_tends_mocks) {
                faults.push((new.line(), format!("{} is new, and runs around the tests", new.signature())));
            }
        }
        faults
    }

    /// Annotations, assumptions and exits that were not there before.
    fn new_switches(&self) -> Vec<Fault> {
        static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"^(Ignore|Disabled.*|Enabled.*|IfProfileValue|assum(e|ing)[A-Z].*|SkipException|TestAbortedException|AssumptionViolatedException)$",
            )
        });
        let switches = |java: &'a Java| {
            java.body()
                .filter(|&node| {
                    node.kind().ends_with("identifier") && node.child_count() == 0 && SWITCH.is_match(java.source(node))
                })
                .collect::<Vec<_>>()
        };
        let owner = |java: &'a Java, node: Node| {
            std::iter::successors(Some(node), Node::parent)
                .find(|node| node.kind().ends_with("_declaration") && !java.field(*node, "name").is_empty())
                .map(|node| java.field(node, "name"))
        };
        let mut had = Had::new(switches(self.old).into_iter().map(|node| owner(self.old, node)));
        switches(self.new)
            .into_iter()
            .filter(|&node| !had.excuses(&owner(self.new, node)))
            .map(|node| (java::line(node), format!("{} is new, and keeps a test from running", self.new.source(node))))
            .collect()
    }

    fn type_change(&self, old: &Member, new: &Member) -> Option<Fault> {
        static USUAL: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^@ (RunWith|ExtendWith) \( (Mockito|Spring)\w+ (\. (Silent|Strict) )?\. class \)$")
        });
        let runners = |member: &Member| -> Vec<_> {
            let runners = member
                .annotations()
                .filter(|(name, _)| ["RunWith", "ExtendWith", "Listeners", "SuiteClasses", "Test"].contains(name));
            runners.map(|(_, node)| spelling(member.java, node)).filter(|runner| !USUAL.is_match(runner)).collect()
        };
        let parent = |member: &Member| {
            member
                .node
                .child_by_field_name("superclass")
                .map(|node| spelling(member.java, node))
                .filter(|parent| self.declared.contains(&parent["extends ".len().min(parent.len())..]))
        };
        let has_tests = members(self.old).iter().any(checks_something);
        let what = if runners(old) != runners(new) {
            "is run in another way"
        } else if new.has_modifier("abstract") && !old.has_modifier("abstract") {
            "is now abstract"
        } else if parent(old) != parent(new)
            || has_tests
                && new.node.child_by_field_name("superclass").is_some()
                && old.node.child_by_field_name("superclass").is_none()
        {
            "has another superclass"
        } else {
            return None;
        };
        Some((new.line(), format!("{} {what}", new.signature())))
    }

    fn annotation_change(&self, old: &Member, new: &Member) -> Option<Fault> {
        let [had, has] = [old, new].map(|member| {
            let counted = member
                .annotations()
                .filter(|(name, _)| !HARMLESS.contains(name) && !self.departed.contains(member.name()));
            let mut spellings: Vec<_> = counted.map(|(_, node)| spelling(member.java, node)).collect();
            spellings.sort();
            spellings
        });
        // JUnit 5 says in other ways what the arguments of JUnit 4's @Test said.
        let timeout = test_argument(old, "timeout").is_none_or(|limit| {
            new.annotations()
                .any(|(name, node)| name == "Timeout" && spelling(self.new, node).contains(&format!(" {limit} ")))
        });
        let expected = test_argument(old, "expected")
            .is_none_or(|class| spelling(self.new, new.node).contains(&format!("assertThrows ( {class} ,")));
        let plain = |spelling: &String| {
            if timeout && expected && spelling.starts_with("@ Test (") { "@ Test".to_owned() } else { spelling.clone() }
        };
        // A JUnit 3 test gains its annotations, and a disabled one may be enabled.
        let gains = |spelling: &&String| {
            had.is_empty() && ["@ Test", "@ BeforeEach", "@ AfterEach"].contains(&spelling.as_str())
        };
        let is_moved = had
            .iter()
            .filter(|spelling| !spelling.starts_with("@ Disabled"))
            .map(plain)
            .eq(has.iter().filter(|spelling| !spelling.starts_with("@ Disabled") && !gains(spelling)).cloned());
        (had != has && !is_moved).then(|| (new.line(), format!("the annotations of {} changed", new.signature())))
    }

    fn code_change(&self, old: &Member, new: &Member) -> Option<Fault> {
        let [had, mut has] = [old, new].map(|member| {
            let code = member.node.child_by_field_name("body").filter(|_| member.is_callable());
            let declarators = java::children(member.node).filter(|child| child.kind() == "variable_declarator");
            let parts: Vec<_> = code.into_iter().chain(declarators).collect();
            let parts = if parts.is_empty() && !member.is_callable() { vec![member.node] } else { parts };
            parts.into_iter().flat_map(|part| sentences(member.java, part)).collect::<Vec<_>>()
        });
        if let Some(class) = test_argument(old, "expected").filter(|_| test_argument(new, "expected").is_none()) {
            unwrap_assert_throws(&mut has, &class);
        }
        let mut has = has.iter().peekable();
        for sentence in &had {
            let at = has.peek().map_or(new.line(), |next| next.line);
            while has.next_if(|added| !self.says_the_same(sentence, added) && added.only_asserts()).is_some() {}
            if !has.next().is_some_and(|next| self.says_the_same(sentence, next)) {
                let lost = sentence
                    .tokens
                    .join(" ")
                    .replace('\u{1}', " ")
                    .replace(" (", "(")
                    .replace("( ", "(")
                    .replace(" )", ")")
                    .replace(" . ", ".")
                    .replace(" ,", ",")
                    .replace(" ;", ";");
                return Some((
                    at,
                    format!("{} no longer does what it did: `{lost}` is changed or moved", new.signature()),
                ));
            }
        }
        has.next().map(|added| (added.line, format!("{} has new code", new.signature())))
    }

    fn says_the_same(&self, old: &Sentence, new: &Sentence) -> bool {
        let is_own = |name: &str| {
            self.variables.contains(name)
                || self.declared.contains(name)
                    && self.old.uses(name).next().is_some()
                    && self.new.uses(name).next().is_some()
        };
        let is_jupiter = |java: &Java| java.imports().any(|import| import.name.starts_with("org.junit.jupiter"));
        old.tokens == new.tokens
            || is_jupiter(self.new)
                && !is_jupiter(self.old)
                && old.with_message_last().is_some_and(|moved| moved == new.tokens)
            || old.has(|token| self.departed.contains(token)) && old.skeleton(is_own) == new.skeleton(is_own)
    }
}

/// The value of one argument of a method's `@Test`.
fn test_argument(member: &Member, key: &str) -> Option<String> {
    let arguments =
        member.annotations().filter(|(name, _)| *name == "Test").flat_map(|(_, node)| java::arguments(node));
    let pair = arguments.into_iter().find(|&pair| member.java.field(pair, "key") == key)?;
    Some(spelling(member.java, pair.child_by_field_name("value")?))
}

/// Takes `assertThrows(class, () -> …)` from around the code that throws.
fn unwrap_assert_throws(sentences: &mut Vec<Sentence>, class: &str) {
    let head: Vec<_> = format!("assertThrows ( {class} , ( ) ->").split(' ').map(str::to_owned).collect();
    let Some(at) = sentences.iter().position(|sentence| sentence.tokens.starts_with(&head)) else { return };
    let tokens = &mut sentences[at].tokens;
    tokens.drain(..head.len());
    if tokens.len() > 1 {
        tokens.remove(tokens.len() - 2);
    } else if let Some(end) = sentences
        .windows(2)
        .rposition(|pair| pair[0].tokens == ["}"] && pair[1].tokens == [")", ";"])
        .filter(|end| *end > at)
    {
        sentences.drain(end..end + 2);
        sentences.remove(at);
    }
}
