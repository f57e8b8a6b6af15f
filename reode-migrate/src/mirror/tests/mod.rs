//! The mirror against repositories on the loopback interface.

mod caching;
mod faults;
mod project;
mod serving;
mod settings;

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use sha1::{Digest, Sha1};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::{Mirror, MirrorConfig, Repository, cache};
use crate::digest::hex;

const JAR: &str = "g/a/1/a-1.jar";
const OTHER_JAR: &str = "g/a/2/a-2.jar";
const LISTING: &str = "g/a/maven-metadata.xml";

/// A web server that replays what it is told to, and records what it is asked.
#[derive(Clone)]
struct Site {
    host: String,
    url: String,
    state: Arc<Mutex<SiteState>>,
}

#[derive(Default)]
struct SiteState {
    replies: HashMap<String, VecDeque<String>>,
    fallback: Option<String>,
    requests: Vec<String>,
    connections: usize,
}

fn reply(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n{headers}\r\n{body}", body.len())
}

fn redirect(url: &str) -> String {
    reply(302, &format!("location: {url}\r\n"), "")
}

fn sha1(body: &str) -> String {
    hex(&Sha1::digest(body))
}

impl Site {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let site = Self { url: format!("http://{host}"), host, state: Arc::default() };
        let server = site.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                server.state.lock().unwrap().connections += 1;
                tokio::spawn(server.clone().serve(BufReader::new(stream)));
            }
        });
        site
    }

    async fn serve(self, mut stream: BufReader<TcpStream>) -> Option<()> {
        loop {
            let mut request = String::new();
            while !request.ends_with("\r\n\r\n") {
                stream.read_line(&mut request).await.ok().filter(|length| *length > 0)?;
            }
            let reply = {
                let mut state = self.state.lock().unwrap();
                state.requests.push(request.clone());
                match state.replies.get_mut(request.split(' ').nth(1)?.trim_start_matches('/')) {
                    Some(replies) if replies.len() > 1 => replies.pop_front()?,
                    Some(replies) => replies[0].clone(),
                    None => state.fallback.clone().unwrap_or(reply(404, "", "none")),
                }
            };
            stream.write_all(reply.as_bytes()).await.ok()?;
            if reply.contains("connection: close") {
                return None;
            }
        }
    }

    /// Gives these replies in turn, and repeats the last.
    fn script(&self, path: &str, replies: &[String]) {
        self.state.lock().unwrap().replies.insert(path.to_owned(), replies.iter().cloned().collect());
    }

    fn always(&self, reply: String) {
        let mut state = self.state.lock().unwrap();
        state.replies.clear();
        state.fallback = Some(reply);
    }

    fn put(&self, path: &str, body: &str) {
        self.script(path, &[reply(200, "", body)]);
        self.script(&format!("{path}.sha1"), &[reply(200, "", &sha1(body))]);
    }

    fn requests(&self) -> Vec<String> {
        self.state.lock().unwrap().requests.clone()
    }

    fn count(&self, path: &str) -> usize {
        self.requests().iter().filter(|request| request.starts_with(&format!("GET /{path} "))).count()
    }
}

/// A loopback port that refuses connections, and stays reserved while the socket lives.
fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let host = socket.local_addr().unwrap().to_string();
    (socket, host)
}

/// A Maven installation whose default repository is `central`, and a cache.
struct Machine {
    folder: TempDir,
    central: Site,
}

impl Machine {
    async fn new() -> Self {
        let machine = Self { folder: TempDir::new().unwrap(), central: Site::start().await };
        machine.super_pom(&machine.central.url, "");
        let blocker = "<id>http-blocker</id><mirrorOf>external:http:*</mirrorOf><blocked>true</blocked>";
        machine.write(
            "maven/conf/settings.xml",
            &format!("<settings><mirrors><mirror>{blocker}</mirror></mirrors></settings>"),
        );
        machine
    }

    fn super_pom(&self, url: &str, interpolator: &str) {
        let jar = fs::File::create(self.write("maven/lib/maven-model-builder-3.jar", "")).unwrap();
        let mut jar = zip::ZipWriter::new(jar);
        let central = format!("<id>central</id><url>{url}</url><snapshots><enabled>false</enabled></snapshots>");
        let pom = format!("<project><repositories><repository>{central}</repository></repositories></project>");
        for (name, text) in [("pom-4.0.0.xml", &*pom), ("interpolation/ModelInterpolator.class", interpolator)] {
            jar.start_file(format!("org/apache/maven/model/{name}"), zip::write::SimpleFileOptions::default()).unwrap();
            jar.write_all(text.as_bytes()).unwrap();
        }
        jar.finish().unwrap();
    }

    fn write(&self, path: &str, text: &str) -> PathBuf {
        let file = self.folder.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
        file
    }

    fn config(&self, settings: &str, allowed_hosts: &[&str]) -> MirrorConfig {
        MirrorConfig {
            cache: self.folder.path().join("cache"),
            maven_home: self.folder.path().join("maven"),
            user_settings: Some(self.write("m2/settings.xml", &format!("<settings>{settings}</settings>"))),
            allowed_hosts: allowed_hosts.iter().map(|host| (*host).to_owned()).collect(),
        }
    }

    async fn mirror(&self, settings: &str) -> Mirror {
        Mirror::start(self.config(settings, &[])).await.unwrap()
    }

    /// A mirror for a project that names `url` under the id `extra`.
    async fn project(&self, settings: &str, url: &str, allowed_hosts: &[&str]) -> Mirror {
        let mirror = Mirror::start(self.config(settings, allowed_hosts)).await.unwrap();
        mirror.add_project_repositories(vec![repository("extra", url)]);
        mirror
    }

    fn let_a_day_pass(&self) {
        for file in files(&self.folder.path().join("cache")) {
            fs::File::open(file).unwrap().set_modified(SystemTime::now() - cache::LIFETIME).unwrap();
        }
    }
}

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

fn repository(id: &str, url: &str) -> Repository {
    Repository { id: id.into(), url: url.into(), releases: true, snapshots: true }
}

/// Settings with an active profile that names `url` under the id `company`.
fn profile(url: &str) -> String {
    format!(
        "<profiles><profile><activation><activeByDefault>true</activeByDefault></activation><repositories>\
         <repository><id>company</id><url>{url}</url></repository></repositories></profile></profiles>"
    )
}

fn server(id: &str) -> String {
    format!(
        "<servers><server><id>{id}</id><username>me</username><password>secret</password><configuration><httpHeaders>\
         <property><name>X-Token</name><value>secret</value></property></httpHeaders></configuration></server></servers>"
    )
}

fn has_credentials(request: &str) -> bool {
    request.contains("authorization:") || request.contains("x-token:")
}

async fn read(mirror: &Mirror, path: &str) -> Option<String> {
    mirror.fetch(path).await.unwrap().map(|file| fs::read_to_string(file).unwrap())
}

async fn error(mirror: &Mirror, path: &str) -> String {
    mirror.fetch(path).await.unwrap_err().to_string()
}

fn only_failure(mirror: &Mirror) -> (bool, String) {
    let [failure] = &mirror.failures()[..] else { panic!("{:?}", mirror.failures()) };
    (failure.trusted, failure.to_string())
}
