//! Every rule has a case in `cases.toml`: a project, perhaps a failure, and what the rule then writes.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{book, jakarta_book, upgraded_with};
use crate::maven::Maven;
use crate::pom::Artifact;
use crate::rules::remedy::Remedy;
use crate::testing::*;
use crate::{Options, Target};

const SOURCE: &str = "src/main/java/A.java";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    /// 21 by default.
    to: Option<u32>,
    /// Dependencies, separated by spaces.
    uses: String,
    plugin: Option<String>,
    /// What is inside the plugin, or else more of the POM.
    xml: String,
    code: String,
    files: BTreeMap<String, String>,
    /// Artifacts in the repository, each with its dependencies.
    published: BTreeMap<String, String>,
    /// Parents in the repository, each with what it manages.
    managed: BTreeMap<String, String>,
    /// Parents in the repository, each with its plugin.
    parent_plugins: BTreeMap<String, String>,
    /// Parents in the repository, each with its properties.
    parent_properties: BTreeMap<String, String>,
    /// Jars in the repository, each with its one entry.
    jars: BTreeMap<String, String>,
    /// The releases of an artifact in the repository.
    releases: BTreeMap<String, Vec<String>>,
    /// The rules that have been withdrawn.
    withdrawn: Vec<String>,
    #[serde(skip)]
    jakarta: bool,
    /// What the build says. `PLUGIN` stands for the plugin's failing goal.
    failure: Option<String>,
    /// Text that appears, white space apart.
    writes: Option<String>,
    /// Text that disappears.
    removes: Option<String>,
    /// Text in its caution, for a rule that changes nothing.
    cautions: Option<String>,
}

impl Case {
    fn fixture(&self) -> Fixture {
        let rest = self.plugin.as_ref().map_or_else(|| self.xml.clone(), |artifact| plugin(artifact, &self.xml));
        let mut fixture = Fixture::new().pom(&(dependencies(&self.uses) + &rest)).file(SOURCE, &self.code);
        fixture = self.files.iter().fold(fixture, |fixture, (path, text)| fixture.file(path, text));
        fixture = self
            .published
            .iter()
            .fold(fixture, |fixture, (artifact, uses)| fixture.published(artifact, &dependencies(uses)));
        fixture = self
            .managed
            .iter()
            .fold(fixture, |fixture, (parent, artifacts)| fixture.published(parent, &managed(artifacts)));
        fixture = self
            .parent_plugins
            .iter()
            .fold(fixture, |fixture, (parent, artifact)| fixture.published(parent, &plugin(artifact, "")));
        fixture = self.parent_properties.iter().fold(fixture, |fixture, (parent, properties)| {
            fixture.published(parent, &format!("<properties>{properties}</properties>"))
        });
        fixture = self.jars.iter().fold(fixture, |fixture, (artifact, entry)| fixture.jar(artifact, &[entry]));
        self.releases.iter().fold(fixture, |fixture, (id, releases)| {
            let versions: String = releases.iter().map(|release| format!("<version>{release}</version>")).collect();
            let path = Artifact::from(id.clone()).folder() + "/maven-metadata.xml";
            fixture.in_repository(
                &path,
                format!("<metadata><versioning><versions>{versions}</versions></versioning></metadata>"),
            )
        })
    }
}

fn cases() -> BTreeMap<String, Case> {
    let [plain, mut jakarta] = [include_str!("cases.toml"), include_str!("jakarta-cases.toml")]
        .map(|text| toml::from_str::<BTreeMap<_, Case>>(text).unwrap());
    jakarta.values_mut().for_each(|case| case.jakarta = true);
    plain.into_iter().chain(jakarta).collect()
}

fn everything(tree: &crate::tree::Tree) -> String {
    tree.files()
        .map(|file| String::from_utf8(tree.read(file).unwrap()).unwrap().split_whitespace().collect::<String>())
        .collect()
}

#[test]
fn every_rule_has_a_case_that_it_solves() {
    let cases = cases();
    let books: BTreeMap<_, _> = Target::ALL.map(|target| (target.level(), book(target.level()))).into();
    let rules: BTreeSet<_> = books.values().flat_map(|book| &book.rules).map(|rule| &rule.id).collect();
    assert_eq!(rules, cases.keys().collect());

    let (mut unsolved, with_jakarta) = (Vec::new(), jakarta_book());
    for (rule, case) in &cases {
        let fixture = case.fixture();
        let goal = format!("{}:goal failed:", case.plugin.clone().unwrap_or_default());
        let failure = case.failure.as_ref().map(|failure| failure.replace("PLUGIN", &goal));
        let outcome = upgraded_with(
            if case.jakarta { &with_jakarta } else { &books[&case.to.unwrap_or(21)] },
            &fixture,
            &case.withdrawn,
            failure.as_deref().map(|failure| (SOURCE, failure)),
        );
        let (before, after) = (everything(&fixture.tree()), everything(&outcome.tree));
        let moves = |text: &String, from: &str, to: &str| {
            let text: String = text.split_whitespace().collect();
            !from.contains(&text) && to.contains(&text)
        };
        let is_solved = outcome.rules.contains(rule)
            && (case.writes.is_some() || case.removes.is_some() || case.cautions.is_some())
            && case.cautions.iter().all(|text| outcome.cautions.contains(text))
            && case.writes.iter().all(|text| moves(text, &before, &after))
            && case.removes.iter().all(|text| moves(text, &after, &before));
        unsolved.extend((!is_solved).then(|| format!("{rule}: {:?} gave {after}", outcome.rules)));
    }
    assert!(unsolved.is_empty(), "{}", unsolved.join("\n"));
}

/// Asks the user's real repository.
#[tokio::test(flavor = "multi_thread")]
async fn every_version_that_a_rule_writes_is_published() {
    let (cases, mut written) = (cases(), BTreeSet::new());
    for book in Target::ALL.map(|target| book(target.level())) {
        for rule in &book.rules {
            let case = &cases[&rule.id];
            let examples = case
                .uses
                .split_whitespace()
                .chain(case.plugin.as_deref())
                .map(|used| Artifact::from(used.to_owned()).id);
            if let Some(floor) = rule.floor_at(book.target) {
                written.extend(
                    examples
                        .chain(floor.artifacts.plain_ids())
                        .filter(|id| floor.artifacts.names(id))
                        .map(|id| format!("{id}:{}", floor.raise_to)),
                );
            }
            for remedy in &rule.remedy {
                match remedy {
                    Remedy::Add { artifact, .. }
                    | Remedy::AddToPlugin { artifact, .. }
                    | Remedy::Swap { to: artifact, .. } => {
                        written.extend([artifact.to_string().replace("{1}", "fxml")])
                    }
                    Remedy::Raise { artifacts, to, .. } | Remedy::RaiseAlone { artifacts, to, .. } => {
                        written.extend(artifacts.plain_ids().map(|id| format!("{id}:{to}")))
                    }
                    _ => {}
                }
            }
        }
    }
    let maven = Maven::start(&Options::new(Target::ALL[0]), &reode_tools::cache_dir().unwrap()).await.unwrap();
    let catalog = maven.catalog();
    let mut missing: Vec<_> = written.into_iter().map(Artifact::from).collect();
    assert!(missing.len() > 100);
    missing.retain(|artifact| !artifact.version.is_empty() && catalog.file(artifact, ".pom").unwrap().is_none());
    assert_eq!(missing, []);
}

#[test]
fn the_table_in_the_docs_is_that_of_the_book() {
    let books = Target::ALL.map(|target| book(target.level()));
    let mut page = "# Every rule\n\nThis table is generated from the [rule book](rules.md), in the order in which the rules are read. A rule that waits \
        is applied once a build shows its symptom; the others are part of the plan.\n\n| Rule | Targets | Waits | Why |\n|---|---|---|---|\n"
        .to_owned();
    let mut listed = BTreeSet::new();
    for rule in books.iter().rev().flat_map(|book| &book.rules).filter(|rule| listed.insert(&rule.id)) {
        let targets: Vec<_> =
            books.iter().filter(|book| book.rule(&rule.id).is_some()).map(|book| book.target.to_string()).collect();
        let waits = match (&rule.symptom, rule.shipped.is_some() || rule.sure.is_some()) {
            (None, _) => "",
            (Some(_), true) => "unless foreseen",
            (Some(_), false) => "yes",
        };
        let why = rule.reason.replace("{target}", "N").replace("{1}", "X").replace("{2}", "Y").replace('<', "&lt;");
        let targets = if targets.len() == books.len() { "all".to_owned() } else { targets.join(", ") };
        page += &format!(
            "| `{}` | {targets}{} | {waits} | {why} |\n",
            rule.id,
            if rule.jakarta { ", with jakarta" } else { "" }
        );
    }
    assert_documented("rule-table.md", |_| page);
}
