//! What to look at before the upgraded project is deployed. None of it bears on the verdict.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use reode_judge::Finding;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::project::Project;
use crate::rules::{Step, unread_properties};
use crate::text::pattern;
use crate::{tree, war};

/// The endings of the files that are searched.
const SEARCHED: [&str; 12] =
    [".java", ".kt", ".groovy", ".xml", ".properties", ".yml", ".yaml", ".conf", ".env", ".sh", ".pem", ".key"];

/// What to look at before deploying.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Readiness {
    /// Where a password or key seems to be written down, outside tests. The value is never copied.
    pub secrets: Vec<Finding>,
    /// Where a path into someone's home folder is written down, outside tests.
    pub home_paths: Vec<Finding>,
    /// The application's properties that the raised Spring Boot no longer reads.
    pub unread_properties: Vec<Finding>,
    /// Whether the project has a README.
    pub readme: bool,
    /// The flags that production's JVM needs now and did not before.
    pub jvm_flags: Vec<String>,
    /// The servlet container that the project's wars need now.
    #[serde(default)]
    pub servlet_container: Option<String>,
    /// Jars that are committed under `WEB-INF/lib` and would be packed beside the libraries that replace them.
    #[serde(default)]
    pub stale_jars: Vec<String>,
}

static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    const NAME: &str = r"((?i-u:passw(?:or)?d|secret|(?:secret|api|access|private)[._-]?key|token))";
    let forms = [
        format!(r#"(?m)^[ \t]*[A-Za-z0-9_.-]*{NAME}[ \t]*[=:][ \t]*["']?[^\s"'$@#{{<][^\s;(]*\r?$"#),
        format!(r#"{NAME} *= *"[^"\s$@#{{]{{4,}}""#),
        format!(r#"{NAME}"\s+value="[^"$@#{{]+""#),
        format!(r"<{NAME}>[^<$@{{\s]+<"),
        r"-----BEGIN [A-Z ]*(PRIVATE KEY)-----".to_owned(),
    ];
    pattern(&forms.join("|"))
});
static HOME_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:[\s"'=>:,]|file://)((?:/Users|/home|[A-Za-z]:[\\/]+Users)[\\/]+[A-Za-z0-9._-]+)[\\/]"#)
});
static JVM_FLAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"--add-(?:opens|exports|modules)[= ][A-Za-z0-9_./=,-]+|-Djava\.(?:security\.manager|locale\.providers)=[A-Za-z,]+",
    )
});

impl Readiness {
    pub(crate) fn of(before: &Project, after: &Project, steps: &[Step]) -> Result<Self, Error> {
        let (mut secrets, mut home_paths) = (Vec::new(), Vec::new());
        for file in after
            .tree()
            .files()
            .filter(|file| SEARCHED.iter().any(|ending| file.ends_with(ending)) && !after.is_test(file))
        {
            let text = after.text(file)?;
            let named = |pattern: &Regex| -> Vec<_> {
                pattern
                    .captures_iter(text.as_str())
                    .filter_map(|found| found.iter().skip(1).flatten().next())
                    .take(20)
                    .collect()
            };
            secrets.extend(named(&SECRET).iter().map(|name| {
                Finding::new("secret", format!("a value for `{}` is written here", name.as_str().to_lowercase()))
                    .at(file, text.line_of(name.start()))
            }));
            home_paths.extend(
                named(&HOME_PATH)
                    .iter()
                    .map(|path| Finding::new("home-path", path.as_str()).at(file, text.line_of(path.start()))),
            );
        }
        let readme =
            after.tree().files().any(|file| tree::folder(file).is_empty() && file.to_lowercase().starts_with("readme"));

        let jvm_flags = production_flags(after, steps).difference(&production_flags(before, &[])).cloned().collect();
        let mut stale_jars = Vec::new();
        for module in after.built() {
            stale_jars.extend(war::stale_jars(before, after, module)?.into_iter().map(str::to_owned));
        }
        let (unread_properties, servlet_container) = (unread_properties(after, before)?, war::container(after)?);
        Ok(Self { secrets, home_paths, unread_properties, readme, jvm_flags, servlet_container, stale_jars })
    }
}

/// The flags in `project`'s POMs that open the JDK up, other than those that `steps` added for tests alone.
pub fn production_flags(project: &Project, steps: &[Step]) -> BTreeSet<String> {
    let places = project.modules.iter().flat_map(|module| module.model.pom().place().descendants());
    let flags = places.flat_map(|place| JVM_FLAG.find_iter(place.value())).map(|flag| flag.as_str().replace(' ', "="));
    flags.filter(|flag| !steps.iter().any(|step| step.test_only_flags.contains(flag))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, dependencies};

    #[test]
    fn secrets_and_home_paths_are_placed_but_a_secret_is_not_copied() {
        let properties = "db.password=${DB_PASSWORD}\r\ndb.user=shop\r\nmail.password = hunter2\r\nlog=/home/ada/log\r\nurl=http://a/home/b/\r\n";
        let fixture = Fixture::new()
            .pom("")
            .file("src/main/resources/app.properties", properties)
            .file("src/main/java/A.java", "class A {\n String API_KEY = \"hunter2\";\n String password = read();\n}")
            .file("src/test/resources/app.properties", properties);
        let readiness = Readiness::of(&fixture.open(), &fixture.open(), &[]).unwrap();
        let shown = |findings: &[Finding]| findings.iter().map(ToString::to_string).collect::<Vec<_>>();
        assert_eq!(
            shown(&readiness.secrets),
            [
                "src/main/java/A.java:2: a value for `api_key` is written here [secret]",
                "src/main/resources/app.properties:3: a value for `password` is written here [secret]"
            ]
        );
        assert_eq!(shown(&readiness.home_paths), ["src/main/resources/app.properties:4: /home/ada [home-path]"]);
        assert!(!readiness.readme);
    }

    #[test]
    fn a_war_names_its_container_and_the_committed_jars_that_its_libraries_have_left_behind() {
        let war = |libraries: &str| {
            let jars = ["spring-web-4.3.jar", "servlet-api-2.5.jar", "same-1.jar", "own-1.jar"];
            let fixture = Fixture::new().pom(&format!("<packaging>war</packaging>{}", dependencies(libraries)));
            jars.iter().fold(fixture, |fixture, jar| fixture.file(&format!("web/WEB-INF/lib/{jar}"), ""))
        };
        let before = war("org.springframework:spring-web:4.3 javax.servlet:servlet-api:2.5 g:same:1").open();
        let untouched = Readiness::of(&before, &before, &[]).unwrap();
        assert!(untouched.stale_jars.is_empty() && untouched.servlet_container.unwrap().contains("such as Tomcat 9"));
        let upgraded = Readiness::of(&before, &war("org.springframework:spring-web:6.2 g:same:1").open(), &[]).unwrap();
        assert_eq!(upgraded.stale_jars, ["web/WEB-INF/lib/servlet-api-2.5.jar", "web/WEB-INF/lib/spring-web-4.3.jar"]);
        assert!(upgraded.servlet_container.unwrap().contains("such as Tomcat 10.1"));
    }

    #[test]
    fn only_new_jvm_flags_are_listed() {
        let with = |flags: &str| {
            Fixture::new().file("ReadMe.txt", "").pom(&format!("<properties><argLine>{flags}</argLine></properties>"))
        };
        let (before, after) =
            (with("--add-opens a/b=ALL-UNNAMED"), with("--add-opens=a/b=ALL-UNNAMED --add-opens a/c=ALL-UNNAMED"));
        let readiness = Readiness::of(&before.open(), &after.open(), &[]).unwrap();
        assert_eq!((readiness.jvm_flags, readiness.readme), (vec!["--add-opens=a/c=ALL-UNNAMED".to_owned()], true));
    }
}
