use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reode_tools::Program;
use serde_json::{Value, json};

use crate::cluster::{Cluster, Process, free_port, locate, until};
use crate::support::{Ran, Site, each, files};

const PASSES: &str = "org.junit.Assert.assertEquals(450, Price.cents());";
const KEY: &str = "sk-never-in-a-history";

fn ran(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

/// Every payload in a history, decoded.
fn payloads(value: &Value) -> String {
    match value {
        Value::Object(fields) => match fields.get("data").and_then(Value::as_str) {
            Some(data) => String::from_utf8_lossy_owned(BASE64_STANDARD.decode(data).unwrap()),
            None => fields.values().map(payloads).collect(),
        },
        Value::Array(items) => items.iter().map(payloads).collect(),
        other => other.to_string(),
    }
}

#[test]
fn two_workers_give_the_results_of_a_local_batch_although_one_is_killed() {
    let (cluster, old_java) = (
        Cluster::start(),
        r#"org.junit.Assert.assertEquals("1.8", System.getProperty("java.specification.version"));"#,
    );
    let site = &cluster.site;
    let mut urls = Vec::from_iter(["a", "b", "c", "d", "e"].map(|name| cluster.repository(name, Some(PASSES))));
    urls.extend(
        [("bare", None), ("old", Some(old_java)), ("broken", Some("missing();"))]
            .map(|it| cluster.repository(it.0, it.1)),
    );
    urls.push(format!("file://{}", site.path("gone.git").display()));

    let worker = |log| cluster.spawn(cluster.command("worker --jobs 1 --cores 1").env("ANTHROPIC_API_KEY", KEY), log);
    let (mut doomed, _survivor) = (worker("doomed.log"), worker("survivor.log"));
    let mut batch = cluster.command("batch --to 17 --out far");
    let mut batch =
        cluster.spawn(batch.args(&urls).env("ANTHROPIC_API_KEY", KEY).env("AWS_SECRET_ACCESS_KEY", KEY), "batch.log");
    until(|| site.read("doomed.log").contains(": Java 8"));
    doomed.kill();
    assert_eq!(batch.0.wait().unwrap().code(), Some(1), "{}", site.read("batch.log"));
    ran(site.command("batch --to 17 --out near --jobs 2").args(&urls)).assert(1, "5 verified");

    let [far, near] = ["far", "near"].map(|out| {
        let mut table = cluster.json(&format!("{out}/batch.json"));
        for row in table["projects"].as_array_mut().unwrap() {
            row["seconds"] = Value::Null;
            row["detail"] = json!(row["detail"].as_str().and_then(|detail| detail.lines().next()));
        }
        (table["projects"].take(), table["causes"].take())
    });
    assert_eq!(far, near);
    let verdicts = Vec::from_iter(far.0.as_array().unwrap().iter().map(|row| row["verdict"].as_str()));
    assert_eq!(verdicts[4..], [Some("verified"), Some("untested"), Some("failed"), None, None]);
    for name in &each(&far.0, "name")[..7] {
        let names = |out| {
            BTreeSet::from_iter(
                files(&site.path(&format!("{out}/{name}"))).into_keys().filter(|it| !it.starts_with('.')),
            )
        };
        assert_eq!(names("far"), names("near"));
        assert_eq!(site.read(&format!("far/{name}/patch.diff")), site.read(&format!("near/{name}/patch.diff")));
        assert_eq!(cluster.json(&format!("far/{name}/report.json"))["out"], json!(site.path("far").join(name)));
    }
    let log = site.path("far/broken/baseline.log");
    assert!(log.is_file() && site.read("far/batch.json").contains(log.to_str().unwrap()));
    assert!(!site.path("far/.fleet").exists());

    let told = site.read("batch.log");
    assert!(each(&far.0, "name").iter().all(|name| told.matches(&format!("  {name}: ")).count() == 1), "{told}");
    until(|| cluster.workflows("Completed").len() == urls.len());
    let mut attempts = Vec::new();
    for id in cluster.workflows("Completed") {
        let history = cluster.ask(&["workflow", "show", "--workflow-id", &id, "--no-json-shorthand-payloads"]).unwrap();
        assert!(payloads(&history).contains("file://") && !payloads(&history).contains(KEY));
        let events = history["events"].as_array().unwrap().iter();
        attempts.extend(events.filter_map(|event| event["activityTaskStartedEventAttributes"]["attempt"].as_u64()));
    }
    assert!(attempts.len() == urls.len() && attempts.contains(&2), "one activity each, and one repeated: {attempts:?}");
}

#[test]
fn a_batch_is_taken_off_the_queue_when_interrupted_and_collected_later_when_killed() {
    let cluster = Cluster::start();
    let (site, url) = (&cluster.site, cluster.repository("shop", Some(PASSES)));
    let batch = || {
        let mut command = cluster.command("batch --to 17 --out out --store shelf");
        command.arg(&url);
        command
    };
    let mut interrupted = cluster.spawn(&mut batch(), "batch.log");
    until(|| cluster.workflows("Running").len() == 1);
    assert_eq!(interrupted.interrupt().code(), Some(130));
    until(|| cluster.workflows("Running").is_empty());

    let mut killed = cluster.spawn(&mut batch(), "batch.log");
    until(|| cluster.workflows("Running").len() == 1);
    killed.kill();
    let mut first = cluster.worker("first.log");
    until(|| site.read("first.log").contains(": Java 8"));
    assert!(first.interrupt().success());
    let _second = cluster.worker("second.log");
    until(|| cluster.workflows("Completed").len() == 1);
    assert!(!site.path("out/shop").exists());

    ran(&mut batch()).assert(0, "1 verified");
    assert!(
        site.read("out/shop/patch.diff").contains("<maven.compiler.target>17") && files(&site.path("shelf")).is_empty()
    );
    assert_eq!(site.read("second.log").matches("nothing has changed since its verdict").count(), 1);

    site.write("git/shop/pom.xml", "<project>");
    cluster.commit("shop");
    ran(&mut batch()).assert(1, "A POM is not well-formed");
    assert!(!site.path("out/shop/report.json").exists());
}

#[test]
fn jobs_caps_the_whole_fleet_and_a_worker_that_cannot_see_the_store_says_so() {
    let cluster = Cluster::start();
    let site = &cluster.site;
    let mut batch =
        cluster.spawn(&mut cluster.command("batch a b --to 17 --out out --store shelf --jobs 1"), "batch.log");
    until(|| !cluster.workflows("Running").is_empty());
    let [first] = &cluster.workflows("Running")[..] else { panic!("more than one is under way") };
    cluster.ask(&["workflow", "terminate", "--workflow-id", first]).unwrap();
    until(|| cluster.workflows("Running").iter().any(|id| id != first));
    fs::remove_dir_all(site.path("shelf/.fleet")).unwrap();
    let _worker = cluster.worker("worker.log");
    assert_eq!(batch.0.wait().unwrap().code(), Some(1), "{}", site.read("batch.log"));
    let table = cluster.json("out/batch.json");
    assert_eq!(table["causes"], json!([{"cause": "No worker gave a result", "projects": ["a", "b"]}]));
    assert!(each(&table["projects"], "detail")[1].contains("cannot see the batch's"), "{table}");
}

#[test]
fn only_a_worker_needs_the_key_of_a_model() {
    let cluster = Cluster::start();
    let (site, url) = (&cluster.site, cluster.repository("bare", None));
    let command = |arguments| {
        let mut command = cluster.command(arguments);
        command.env_remove("ANTHROPIC_API_KEY").env_remove("ANTHROPIC_AUTH_TOKEN");
        command.env("ANTHROPIC_BASE_URL", format!("http://127.0.0.1:{}", free_port()));
        command
    };
    let mut keyless = cluster.spawn(&mut command("worker"), "keyless.log");
    let mut batch = cluster.spawn(command("batch --to 17 --out out --model claude-sonnet-4-6").arg(url), "batch.log");
    until(|| site.read("keyless.log").contains("ANTHROPIC_API_KEY"));
    keyless.interrupt();
    let _worker = cluster.spawn(command("worker").env("ANTHROPIC_API_KEY", KEY), "worker.log");
    assert!(batch.0.wait().unwrap().success(), "{}", site.read("out/batch.json"));
    until(|| !cluster.workflows("Completed").is_empty());
    let id = &cluster.workflows("Completed")[0];
    let history =
        payloads(&cluster.ask(&["workflow", "show", "--workflow-id", id, "--no-json-shorthand-payloads"]).unwrap());
    assert!(history.contains("claude-sonnet-4-6") && !history.contains(KEY));
}

#[test]
fn results_travel_through_s3() {
    let (cluster, rclone) = (Cluster::start(), locate(Program::new("rclone").package("rclone").without_dependencies()));
    let (site, address) = (&cluster.site, format!("127.0.0.1:{}", free_port()));
    fs::create_dir_all(site.path("s3/bucket")).unwrap();
    let mut server = Command::new(rclone);
    server.args(["serve", "s3", "--addr", &address, "--auth-key", &format!("tester,{KEY}")]).arg(site.path("s3"));
    let _server = Process(server.stderr(Stdio::null()).spawn().unwrap());
    until(|| std::net::TcpStream::connect(&address).is_ok());
    let command = |arguments, key| {
        let mut command = cluster.command(arguments);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
            command.env_remove(name);
        }
        command.env("AWS_ENDPOINT", format!("http://{address}")).env("AWS_ALLOW_HTTP", "true");
        command.env("AWS_ACCESS_KEY_ID", "tester").env("AWS_SECRET_ACCESS_KEY", key);
        command
    };
    let _worker = cluster.spawn(&mut command("worker --task-queue cloud", KEY), "worker.log");
    let url = cluster.repository("bare", None);
    let batch = |key| ran(command("batch --to 17 --out out --store s3://bucket/up/ --task-queue cloud", key).arg(&url));
    batch("wrong").assert(2, "s3://bucket/up/ cannot be used");
    batch(KEY).assert(0, "1 untested");
    assert!(site.read("out/bare/report.html").contains("untested") && files(&site.path("s3")).is_empty());
}

#[test]
fn what_cannot_work_is_refused_before_any_project_starts() {
    let (site, address) = (Site::empty(), format!("127.0.0.1:{}", free_port()));
    let run = |arguments: &str| site.run(&format!("{arguments} --temporal {address}"));
    run("batch https://ann:secret@127.0.0.1/shop --to 17").assert(2, "would stay in Temporal's history");
    run("batch shop --to 17 --sandbox external").assert(2, "give --sandbox to each worker");
    run("batch shop --to 17").assert(2, "cannot be reached");
    run("worker").assert(2, "cannot be reached");
    run("worker --settings gone.xml").assert(2, "gone.xml");
    site.run("batch shop --to 17 --store shelf").assert(2, "--temporal");
    assert!(files(&site.path("")).is_empty());
}
