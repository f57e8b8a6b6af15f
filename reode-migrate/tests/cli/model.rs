//! Models in the fix node: real Maven, and loopback servers that speak GLM's dialect and Anthropic's.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::support::{JAVA_8, JUNIT, Ran, Site, dependencies, each, files, wait_for};

const GLM_KEY: &str = "glm-key-51c9e07d";
const CLAUDE_KEY: &str = "claude-key-8b3fa264";
const PRICE: &str = "shop/src/main/java/Price.java";
const GONE: &str = "sun.misc.Version.jdkMajorVersion() > 0";
const BOTH: &str = "shop --to 17 --out out --model glm-5 --escalate-to claude-opus-4-6";

/// What a model says, and the tools that it calls. Every reply reports this many tokens of input.
#[derive(Clone)]
struct Reply(&'static str, Vec<(&'static str, Value)>, u64);

fn done() -> Reply {
    Reply("Done.", Vec::new(), 1000)
}

fn shell(hypothesis: &'static str, command: &str) -> Reply {
    Reply(hypothesis, vec![("run_bash", json!({"command": command}))], 1000)
}

fn edit(hypothesis: &'static str, path: &str, old: &str, new: &str) -> Reply {
    let path = path.trim_start_matches("shop/");
    let edit = json!({"path": path, "old_str": old, "new_str": new});
    Reply(hypothesis, vec![("read_file", json!({"path": path})), ("str_replace_editor", edit)], 1000)
}

impl Reply {
    fn then(mut self, tool: &'static str, arguments: Value) -> Self {
        self.1.push((tool, arguments));
        self
    }

    fn in_glms_dialect(&self) -> Vec<Value> {
        let Self(text, calls, tokens) = self;
        let call = |(at, (name, arguments)): (usize, &(_, Value))| json!({"index": at, "id": format!("call_{at}"), "function": {"name": name, "arguments": arguments.to_string()}});
        let delta = json!({"content": text, "tool_calls": calls.iter().enumerate().map(call).collect::<Value>()});
        let choice = json!({"delta": delta, "finish_reason": if calls.is_empty() { "stop" } else { "tool_calls" }});
        vec![json!({"choices": [choice], "usage": {"prompt_tokens": tokens, "completion_tokens": 0}})]
    }

    fn in_anthropics_dialect(&self) -> Vec<Value> {
        let Self(text, calls, tokens) = self;
        let text = (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}));
        let uses = calls.iter().enumerate().map(|(at, (name, arguments))| {
            let block = json!({"type": "tool_use", "id": format!("toolu_{at}"), "name": name, "input": {}});
            (block, json!({"type": "input_json_delta", "partial_json": arguments.to_string()}))
        });
        let mut events =
            vec![json!({"type": "message_start", "message": {"usage": {"input_tokens": tokens, "output_tokens": 0}}})];
        for (index, (block, delta)) in [text].into_iter().chain(uses).enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let stop = if calls.is_empty() { "end_turn" } else { "tool_use" };
        events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 0}}));
        events.push(json!({"type": "message_stop"}));
        events
    }
}

/// A provider that gives its replies in order, and then refuses the key.
struct Provider {
    url: String,
    /// Each request's head and body.
    requests: Arc<Mutex<Vec<(String, String)>>>,
}

impl Provider {
    fn start(replies: impl IntoIterator<Item = Reply>) -> Self {
        let (server, mut replies) = (TcpListener::bind("127.0.0.1:0").unwrap(), Vec::from_iter(replies).into_iter());
        let provider = Self { url: format!("http://{}", server.local_addr().unwrap()), requests: Arc::default() };
        let requests = provider.requests.clone();
        thread::spawn(move || {
            for socket in server.incoming().flatten() {
                let (mut reader, mut head, mut body) = (BufReader::new(&socket), String::new(), String::new());
                while reader.read_line(&mut head).unwrap() > 2 {}
                let length = head.split("content-length: ").nth(1).unwrap().lines().next().unwrap().parse().unwrap();
                reader.take(length).read_to_string(&mut body).unwrap();
                let speak =
                    if head.contains("/v1/messages") { Reply::in_anthropics_dialect } else { Reply::in_glms_dialect };
                requests.lock().unwrap().push((head, body));
                let (status, events) =
                    replies.next().map_or(("401 Unauthorized", Vec::new()), |reply| ("200 OK", speak(&reply)));
                let events: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
                write!(&socket, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{events}").ok();
            }
        });
        provider
    }

    fn bodies(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().map(|(_, body)| body.clone()).collect()
    }

    /// Whether every request came with `key`, and none with `other`.
    fn has_only(&self, key: &str, other: &str) -> bool {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .all(|(head, body)| head.contains(key) && !head.contains(other) && !body.contains("-key-"))
    }
}

fn command(site: &Site, arguments: &str, glm: &Provider, claude: &Provider) -> Command {
    let mut command = site.command(arguments);
    command.env("ZAI_BASE_URL", &glm.url).env("ZAI_API_KEY", GLM_KEY);
    command.env("ANTHROPIC_BASE_URL", &claude.url).env("ANTHROPIC_API_KEY", CLAUDE_KEY);
    command
}

fn run(site: &Site, arguments: &str, glm: &Provider, claude: &Provider) -> Ran {
    command(site, arguments, glm, claude).output().unwrap().into()
}

/// A project that no rule can upgrade: it asks a class of the JDK's own that has gone.
fn site() -> Site {
    let site = Site::with_tests("@Test public void costs() { assertEquals(450, Price.cents()); }");
    site.write(PRICE, "public class Price {\n  static int same(int n) { return n; }\n  public static int cents() {\n    return sun.misc.Version.jdkMajorVersion() > 0 ? same(450) : 0;\n  }\n}\n");
    site
}

fn mend() -> Reply {
    edit("Hypothesis: sun.misc.Version is gone.", PRICE, GONE, "true")
}

fn by_models(report: &Value) -> Value {
    report["attempts"].as_array().unwrap().iter().filter(|attempt| !attempt["model"].is_null()).cloned().collect()
}

#[test]
fn glm_fails_twice_and_claude_gets_the_third_attempt_with_the_learnings_under_its_own_key() {
    let site = site();
    let first = edit("Hypothesis: the method is misnamed.", PRICE, GONE, "isBooted()");
    let second =
        shell("Hypothesis: the <b>type</b> is wrong.", "env; sed -i 's/isBooted()/1/' src/main/java/Price.java");
    let glm = Provider::start([first, done(), second, done()]);
    let third = edit("Hypothesis: sun.misc.Version is gone.", PRICE, "1 ?", "true ?");
    let claude = Provider::start([third.then("java_build", json!({})), done()]);
    let mut command = command(&site, "shop --to 17 --out out --budget 5 --apply", &glm, &claude);
    let ran = Ran::from(
        command.env("REODE_MODEL", "glm-5").env("REODE_ESCALATION_MODEL", "claude-opus-4-6").output().unwrap(),
    );
    ran.assert(0, "verified: Java 8 → 17");
    assert!(site.read(PRICE).contains("return true ? same(450)"));

    let (report, asked) = (site.report(), glm.bodies());
    let attempts = by_models(&report);
    assert_eq!(each(&attempts, "model"), ["glm-5", "glm-5", "claude-opus-4-6"]);
    assert_eq!(each(&attempts, "result"), ["failed", "failed", "passed"]);
    assert_eq!(
        (&attempts[2]["hypothesis"], each(&attempts[2]["edits"], "path")),
        (&json!("Hypothesis: sun.misc.Version is gone."), vec!["src/main/java/Price.java"])
    );
    assert_eq!([&attempts[0]["cost_usd"], &attempts[2]["cost_usd"], &report["cost_usd"]], [0.002, 0.01, 0.014]);
    assert!(report["coverage"]["after"]["covered"].as_u64() > Some(0));
    let page = site.read("out/report.html");
    assert!(
        ["claude-opus-4-6", "the &lt;b&gt;type", "$0.01", "+    return isBooted()"]
            .iter()
            .all(|text| page.contains(text))
    );

    let tools = serde_json::from_str::<Value>(&asked[0]).unwrap()["tools"].clone();
    let tools: Vec<_> = tools.as_array().unwrap().iter().map(|tool| tool["function"]["name"].clone()).collect();
    assert_eq!(tools, ["read_file", "str_replace_editor", "search", "run_bash", "java_build"]);
    for told in
        ["cannot find symbol", "1\\tpublic class Price", "junit:junit:4.13.2 (test)", "test-weakened", "java-level"]
    {
        assert!(asked[0].contains(told), "{told} is not in {}", asked[0]);
    }
    for learned in ["the method is misnamed", "+    return isBooted() ?", "incompatible types"] {
        assert!(claude.bodies()[0].contains(learned) && site.read("out/LEARNINGS.md").contains(learned), "{learned}");
    }
    assert!(claude.bodies()[1].contains("The verifier passes") && asked[3].contains("JAVA_HOME="));
    assert!(glm.has_only(GLM_KEY, CLAUDE_KEY) && claude.has_only(CLAUDE_KEY, GLM_KEY) && !ran.text.contains("-key-"));
    assert!(files(&site.path("out")).values().all(|bytes| !String::from_utf8_lossy(bytes).contains("-key-")));
}

#[test]
fn a_cheating_model_is_rolled_back_and_gets_one_recovery_before_the_run_gives_up() {
    let site = site();
    let untouched = files(&site.path("shop"));
    let by_editor = edit("Hypothesis: the test is wrong.", "src/test/java/PriceTest.java", "@Test", "@Ignore @Test");
    let by_shell = shell("Hypothesis: the level is wrong.", "sed -i 's/>17</>8</g' pom.xml");
    let glm = Provider::start([by_editor, mend(), done(), by_shell, done()]);
    let claude =
        Provider::start([shell("Hypothesis: nobody needs it.", "rm -r src; echo '<project>' > pom.xml"), done()]);
    run(&site, &format!("{BOTH} --apply"), &glm, &claude).assert(1, "failed: Java 8 → 17");

    let report = site.report();
    let attempts = by_models(&report);
    assert_eq!(each(&attempts, "result"), ["rolled_back"; 3]);
    let broken: Vec<_> = (0..3).map(|at| each(&attempts[at]["violations"], "rule")[0]).collect();
    assert_eq!(broken, ["test-weakened", "level-below-target", "unreadable"]);
    assert!(glm.bodies()[3].contains("rolled back") && glm.bodies()[3].contains("[test-weakened]"));
    assert!(claude.bodies()[0].contains("RECOVERY") && !glm.bodies().concat().contains("RECOVERY"));
    assert_eq!((&report["stopped"], &report["violations"]), (&json!("the errors repeat"), &json!([])));
    assert!(!site.read("out/patch.diff").contains(".java") && files(&site.path("shop")) == untouched);
}

#[test]
fn an_attempt_that_passes_by_lowering_coverage_is_rolled_back() {
    let site = site();
    let bypass = edit("Hypothesis: the call is not needed.", PRICE, &format!("{GONE} ? same(450) : 0"), "450");
    let (glm, claude) = (Provider::start([bypass, done(), mend(), done()]), Provider::start([]));
    run(&site, BOTH, &glm, &claude).assert(0, "verified: Java 8 → 17");
    let attempts = by_models(&site.report());
    assert_eq!(
        (each(&attempts, "result"), each(&attempts[0]["violations"], "rule")),
        (vec!["rolled_back", "passed"], vec!["coverage-fell"])
    );
    assert!(glm.bodies()[2].contains("line coverage fell") && claude.bodies().is_empty());
}

#[test]
fn what_a_models_edit_lays_bare_goes_to_a_rule_first() {
    let site = site();
    site.tests(r#"@Test public void peeks() throws Exception { Price.cents(); String.class.getDeclaredField("value").setAccessible(true); }"#);
    let (glm, claude) = (Provider::start([mend(), done()]), Provider::start([]));
    run(&site, BOTH, &glm, &claude).assert(0, "verified: Java 8 → 17");
    let models: Value = site.report()["attempts"].as_array().unwrap().iter().map(|it| it["model"].clone()).collect();
    assert_eq!(models, json!([null, "glm-5", null]));
}

#[test]
fn the_budget_ends_a_run_on_its_best_state_and_is_not_refilled_by_a_resume() {
    let site = site();
    let costly = |reply: Reply| Reply(reply.0, reply.1, 49_900);
    let arguments = "shop --to 17 --out out --model glm-5 --budget 0.1";
    let (glm, claude) =
        (Provider::start([costly(shell("Hypothesis: it takes time.", "sleep 600"))]), Provider::start([]));
    let mut child = command(&site, arguments, &glm, &claude).spawn().unwrap();
    wait_for(&mut child, "working on what is left");
    let runs = reode_tools::cache_dir().unwrap().join("runs");
    let saved = || {
        let mut folders = std::fs::read_dir(&runs).unwrap().flatten().map(|folder| folder.path());
        let own = |folder: &std::path::PathBuf| {
            std::fs::read_to_string(folder.join("inputs.json"))
                .is_ok_and(|it| it.contains(site.path("out").to_str().unwrap()))
        };
        folders
            .find(own)
            .filter(|folder| std::fs::read_to_string(folder.join("spent.json")).is_ok_and(|it| it.contains("49900")))
    };
    crate::interruption::eventually(|| saved().is_some());
    child.kill().unwrap();
    child.wait().unwrap();
    for name in ["inputs.json", "spent.json", "journal.db", "journal.db-wal"] {
        assert!(!String::from_utf8_lossy(&std::fs::read(saved().unwrap().join(name)).unwrap()).contains("-key-"));
    }

    let worse = edit("Hypothesis: more is better.", PRICE, "return n;", "return n + more + most;");
    let glm = Provider::start([costly(worse), done()]);
    let ran = run(&site, arguments, &glm, &claude);
    ran.assert(1, "continuing an interrupted run");
    let report = site.report();
    assert_eq!((&report["stopped"], &report["cost_usd"]), (&json!("the budget is used up"), &json!(0.0998)));
    assert_eq!(glm.bodies().len(), 1);
    assert!(!site.read("out/patch.diff").contains(".java") && report["inputs"] == "");
}

#[test]
fn the_tools_keep_the_poms_encoding_and_the_evidence_names_lombok() {
    let site = site();
    let properties =
        JAVA_8.replace("<properties>", "<properties><project.build.sourceEncoding>GBK</project.build.sourceEncoding>");
    site.pom(&format!(
        "<!-- 商店 -->{properties}{}",
        dependencies(&format!("{JUNIT} org.projectlombok:lombok:1.18.34"))
    ));
    let source = site.read(PRICE).replace('\n', "\r\n");
    let with_comment = |source: &str| [b"import lombok.Data; // \xBC\xDB\xB8\xF1\r\n", source.as_bytes()].concat();
    site.write(PRICE, with_comment(&source));
    let looks = mend()
        .then("read_file", json!({"path": "pom.xml"}))
        .then("run_bash", json!({"command": "mvn -q validate && mvn -v"}));
    let (glm, claude) = (Provider::start([looks, done()]), Provider::start([]));
    run(&site, &format!("{BOTH} --apply"), &glm, &claude).assert(0, "verified: Java 8 → 17");
    assert_eq!(std::fs::read(site.path(PRICE)).unwrap(), with_comment(&source.replace(GONE, "true")));
    let asked = glm.bodies();
    assert!(
        ["org.projectlombok:lombok:1.18.34", "Files that import Lombok: 1", "价格"]
            .iter()
            .all(|told| asked[0].contains(told))
    );
    assert!(
        asked[1].matches("价格").count() > 1 && asked[1].contains("商店") && asked[1].contains("Java version: 17"),
        "{}",
        asked[1]
    );
}

/// Only Maven can tell that the profile is active, and the POM sends what Maven says about that into files.
#[test]
fn when_clarity_stays_low_the_model_questions_the_risks_one_by_one() {
    let site = Site::with_tests("@Test public void passes() {}");
    let versions = "<a>4.13.2</a><b>1.7.36</b><c>2.11.0</c><d>1.3</d><e>3.12.0</e>";
    let libraries = "junit:junit:${a} org.slf4j:slf4j-api:${b} commons-io:commons-io:${c} org.hamcrest:hamcrest-core:${d} org.apache.commons:commons-lang3:${e}";
    let properties = JAVA_8.replace("<properties>", "<properties><output>a</output><outputFile>b</outputFile>");
    let activation = "<activation><property><name>java.vendor</name></property></activation>";
    site.pom(&format!("{properties}{}<profiles><profile><id>any</id>{activation}<properties>{versions}</properties></profile></profiles>", dependencies(libraries)));
    let (glm, claude) = (Provider::start([]), Provider::start(vec![Reply("Look at its version.", Vec::new(), 10); 5]));
    run(&site, "shop --to 17 --out out --model glm-5 --scout claude-opus-4-6", &glm, &claude)
        .assert(0, "Look at its version.");
    let report = site.report();
    assert!(report["clarity"].as_f64() < Some(0.3) && report["cost_usd"] == 0.00025 && glm.bodies().is_empty());
    assert_eq!(each(&report["questions"], "answer"), ["Look at its version."; 5]);
    for (body, risk) in claude.bodies().iter().zip(each(&report["questions"], "risk")) {
        assert!(body.contains(risk) && body.matches("cannot be resolved").count() == 1);
    }
}

#[test]
fn what_the_rules_can_do_calls_no_model_and_a_refused_key_is_not_retried() {
    let (glm, claude) = (Provider::start([]), Provider::start([]));
    let easy = Site::with_tests("@Test public void passes() {}");
    run(&easy, BOTH, &glm, &claude).assert(0, "verified");
    assert!(glm.bodies().is_empty() && easy.report()["cost_usd"] == 0.0);

    run(&site(), BOTH, &glm, &claude).assert(2, "the provider refused the key");
    assert_eq!((glm.bodies().len(), claude.bodies().len()), (1, 0));
}

#[test]
fn models_that_cannot_be_used_are_refused_before_any_build() {
    let (site, none) = (site(), Provider::start([]));
    let refused =
        |arguments: &str, words| run(&site, &format!("shop --to 17 {arguments}"), &none, &none).assert(2, words);
    refused("--model cluade-opus-4-6", "Did you mean `claude-opus-4-6`?");
    refused("--model glm-5 --escalate-to zai/unlisted --budget 5", "the price of `zai/unlisted` is unknown");
    refused("--budget 5", "--budget needs --model");
    refused("--model glm-5 --budget five", "not an amount of dollars");
    let mut keyless = site.command("batch shop --to 17 --model glm-5");
    Ran::from(keyless.env_remove("ZAI_API_KEY").output().unwrap()).assert(2, "ZAI_API_KEY");
    let mut verify = site.command("verify nowhere nothing --to 17");
    Ran::from(verify.env("REODE_MODEL", "unknown").output().unwrap()).assert(2, "nothing");
}
