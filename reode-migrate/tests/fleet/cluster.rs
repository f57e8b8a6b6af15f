//! A server, workers and repositories for one test.

use std::fs::File;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use reode_tools::Program;
use serde_json::Value;

use crate::support::{JAVA_8, JUNIT, Site, coordinates, dependencies};

/// A process that ends with its test.
pub struct Process(pub Child);

impl Process {
    pub fn interrupt(&mut self) -> ExitStatus {
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", self.0.id())]).status().unwrap().success());
        self.0.wait().unwrap()
    }

    pub fn kill(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn until(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(1200), "it never happened");
        std::thread::sleep(Duration::from_millis(200));
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn locate(program: Program) -> PathBuf {
    tokio::runtime::Runtime::new().unwrap().block_on(program.locate()).unwrap().executable
}

pub struct Cluster {
    _server: Process,
    temporal: PathBuf,
    pub address: String,
    pub site: Site,
}

impl Cluster {
    pub fn start() -> Self {
        let (temporal, port) =
            (locate(Program::new("temporal").package("temporalio-cli").without_dependencies()), free_port());
        let mut server = Command::new(&temporal);
        server.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", &port.to_string()]);
        let server = Process(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let cluster = Self { _server: server, temporal, address: format!("127.0.0.1:{port}"), site: Site::empty() };
        until(|| cluster.ask(&["operator", "namespace", "describe", "--namespace", "default"]).is_some());
        cluster
    }

    /// What `temporal` prints as JSON.
    pub fn ask(&self, arguments: &[&str]) -> Option<Value> {
        let mut command = Command::new(&self.temporal);
        let output = command.args(arguments).args(["--address", &self.address, "--output", "json"]).output().unwrap();
        output.status.success().then(|| serde_json::from_slice(&output.stdout).unwrap_or_default())
    }

    /// The ids of the workflows with this status.
    pub fn workflows(&self, status: &str) -> Vec<String> {
        let list = self.ask(&["workflow", "list", "--query", &format!("ExecutionStatus = '{status}'")]).unwrap();
        let list = list.as_array().into_iter().flatten();
        list.map(|workflow| workflow["execution"]["workflowId"].as_str().unwrap().to_owned()).collect()
    }

    /// `arguments` with `--temporal`.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.site.command(arguments);
        command.args(["--temporal", &self.address]);
        command
    }

    /// Starts a command whose progress goes to the file `log`.
    pub fn spawn(&self, command: &mut Command, log: &str) -> Process {
        Process(command.stderr(File::create(self.site.path(log)).unwrap()).stdout(Stdio::null()).spawn().unwrap())
    }

    pub fn worker(&self, log: &str) -> Process {
        self.spawn(&mut self.command("worker --jobs 1 --cores 1"), log)
    }

    /// Commits a Java 8 project whose one test has this body, or that has no test, and gives its URL.
    pub fn repository(&self, name: &str, test: Option<&str>) -> String {
        let write = |path: &str, text: String| self.site.write(&format!("git/{name}/{path}"), text);
        let pom = [coordinates(&format!("own:{name}:1")), JAVA_8.into(), dependencies(JUNIT)].concat();
        write("pom.xml", format!("<project><modelVersion>4.0.0</modelVersion>{pom}</project>\n"));
        write("src/main/java/Price.java", "public class Price { public static int cents() { return 450; } }\n".into());
        if let Some(body) = test {
            let class = format!(
                "public class PriceTest {{ @org.junit.Test public void holds() throws Exception {{ {body} }} }}\n"
            );
            write("src/test/java/PriceTest.java", class);
        }
        self.commit(name)
    }

    pub fn commit(&self, name: &str) -> String {
        let folder = format!("git/{name}");
        self.site.commit(&folder);
        format!("file://{}", self.site.path(&folder).display())
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.site.read(path)).unwrap()
    }
}
