use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_reode-migrate");
pub const JUNIT: &str = "junit:junit:4.13.2:test";
pub const JAVA_8: &str = "<properties><maven.compiler.source>1.8</maven.compiler.source><maven.compiler.target>1.8</maven.compiler.target></properties>";

/// A folder to run the command in, with a project in `shop`. Its path has spaces and other scripts.
pub struct Site(TempDir);

impl Site {
    pub fn empty() -> Self {
        Self(tempfile::Builder::new().prefix("reode 시험 é ").tempdir_in("/tmp").unwrap())
    }

    pub fn sample() -> Self {
        let site = Self::empty();
        for (path, bytes) in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/legacy-shop")) {
            site.write(&format!("shop/{path}"), bytes);
        }
        site
    }

    /// A Java 8 project with JUnit, whose one test class has these members.
    pub fn with_tests(members: &str) -> Self {
        let site = Self::empty();
        site.pom(&(JAVA_8.to_owned() + &dependencies(JUNIT)));
        site.write(
            "shop/src/main/java/Price.java",
            "public class Price { public static int cents() { return 450; } }\n",
        );
        site.tests(members);
        site
    }

    pub fn pom(&self, body: &str) {
        self.write(
            "shop/pom.xml",
            format!("<project><modelVersion>4.0.0</modelVersion>{}\n{body}\n</project>\n", coordinates("own:shop:1")),
        );
    }

    pub fn tests(&self, members: &str) {
        self.write(
            "shop/src/test/java/PriceTest.java",
            format!(
                "import static org.junit.Assert.*;\nimport org.junit.*;\npublic class PriceTest {{\n{members}\n}}\n"
            ),
        );
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        String::from_utf8_lossy_owned(fs::read(self.path(path)).unwrap())
    }

    pub fn replace(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).contains(old), "{old}");
        self.write(path, self.read(path).replace(old, new));
    }

    pub fn copy(&self, from: &str, to: &str) {
        files(&self.path(from)).into_iter().for_each(|(path, bytes)| self.write(&format!("{to}/{path}"), bytes));
    }

    pub fn git(&self, folder: &str, arguments: &str) {
        let git = Command::new("git").args(arguments.split(' ')).current_dir(self.path(folder)).output();
        Ran::from(git.unwrap()).assert(0, "");
    }

    /// Commits all in `folder`, which need not be a repository yet.
    pub fn commit(&self, folder: &str) {
        for arguments in ["init", "add .", "-c user.name=a -c user.email=a@b.test commit -m next"] {
            self.git(folder, arguments);
        }
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(arguments.split(' ')).current_dir(self.0.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env_remove("REODE_MODEL").env_remove("REODE_ESCALATION_MODEL");
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs the command with `--out out`, and checks its exit status and its verdict.
    pub fn judged(&self, arguments: &str, verdict: &str) -> Value {
        let ran = self.run(&format!("{arguments} --out out"));
        ran.assert(i32::from(["failed", "rejected"].contains(&verdict)), &format!("{verdict}: Java"));
        assert_eq!(self.report()["verdict"], verdict);
        self.report()
    }

    pub fn report(&self) -> Value {
        serde_json::from_str(&self.read("out/report.json")).unwrap()
    }
}

pub struct Ran {
    pub status: Option<i32>,
    pub text: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            text: String::from_utf8_lossy_owned([output.stderr, output.stdout].concat()),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn assert(&self, status: i32, words: &str) {
        assert!(
            self.status == Some(status) && self.text.contains(words),
            "expected {status} and `{words}`, got {:?}:\n{}",
            self.status,
            self.text
        );
    }
}

/// Reads the command's progress until a line has `words`.
pub fn wait_for(child: &mut Child, words: &str) {
    let mut lines = BufReader::with_capacity(1, child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(words)), "the command ended before it said `{words}`");
}

pub fn files(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries =
        walkdir::WalkDir::new(root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    entries
        .map(|file| (file.path().strip_prefix(root).unwrap().display().to_string(), fs::read(file.path()).unwrap()))
        .collect()
}

pub fn coordinates(artifact: &str) -> String {
    ["groupId", "artifactId", "version", "scope"]
        .iter()
        .zip(artifact.split(':'))
        .map(|(name, value)| format!("<{name}>{value}</{name}>"))
        .collect()
}

pub fn dependencies(artifacts: &str) -> String {
    format!(
        "<dependencies>{}</dependencies>",
        artifacts
            .split_whitespace()
            .map(|each| format!("<dependency>{}</dependency>\n", coordinates(each)))
            .collect::<String>()
    )
}

/// The values of `field` in a list of objects.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}
