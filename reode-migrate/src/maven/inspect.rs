//! Maven's own account of a project: its effective POMs and dependency trees.

use std::sync::LazyLock;

use regex::Regex;

use super::{Conditions, Maven, Order};
use crate::error::Error;
use crate::pom::{Artifact, Library};
use crate::project::{Project, Reported};
use crate::text::pattern;
use crate::workspace::Workspace;
use crate::xml::Document;

const GOALS: [&str; 2] = [
    "org.apache.maven.plugins:maven-help-plugin:3.5.1:effective-pom",
    "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:tree",
];

impl Maven {
    /// What Maven can tell. A module that it cannot resolve is left out; the baseline then says why.
    pub async fn inspect(&self, project: &Project, workspace: &Workspace) -> Result<Reported, Error> {
        let ask = async |conditions: Conditions| {
            let scratch = workspace.scratch(project.tree())?;
            let arguments = ["--fail-never", GOALS[0], GOALS[1]].map(str::to_owned).into();
            let log = self.run(project, &scratch, &Order { arguments, ..Order::new(&conditions) }).await?.log;
            workspace.write_log("analysis.log", &log).map(|()| parse(&log))
        };
        match ask(Conditions::default()).await? {
            nothing if nothing.is_empty() && self.is_current => {
                ask(Conditions { older_maven: true, ..Conditions::default() }).await
            }
            reported => Ok(reported),
        }
    }
}

fn parse(log: &str) -> Reported {
    static PROJECT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?ms)^ {0,2}<project[ >].*?^ {0,2}</project>"));
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\[INFO\] ([-+\\| ]*)([\w.-]+:[\w.-]+):[\w.-]+:(\S+)"));
    let mut reported = Reported::new();
    for Document { root, .. } in PROJECT.find_iter(log).filter_map(|found| Document::parse(found.as_str().into()).ok())
    {
        let id =
            format!("{}:{}", root.text("groupId").unwrap_or_default(), root.text("artifactId").unwrap_or_default());
        let properties =
            root.all("properties/*").into_iter().map(|property| (property.name.clone(), property.value.clone()));
        reported.entry(id).or_default().properties = properties.collect();
    }
    let (mut module, mut declared) = ("", "");
    for (_, [branch, id, rest]) in log.lines().filter_map(|line| ENTRY.captures(line)).map(|found| found.extract()) {
        let mut rest = rest.rsplit(':').map(str::to_owned);
        match (rest.next(), rest.next()) {
            _ if branch.is_empty() => module = id,
            (Some(scope), Some(version)) => {
                let via = (branch.len() > "+- ".len()).then(|| declared.to_owned());
                declared = if via.is_none() { id } else { declared };
                let library = Library { artifact: Artifact { id: id.to_owned(), version }, scope, via };
                reported.entry(module.to_owned()).or_default().libraries.push(library);
            }
            _ => {}
        }
    }
    reported
}
