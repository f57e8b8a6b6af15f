//! The tool `search` beside `rg`, on the sources of this suite's own dependencies.

use std::path::{Path, PathBuf};
use std::process::Command;

use reode_llm::{Arguments, Message, ToolCall};
use reode_tools::Files;
use serde_json::{Value, json};

use crate::{Result, Samples, program, row};

const ROUNDS: usize = 21;
/// With fewer matches than the tool shows, so that it cannot stop early.
const LITERAL: &str = "pub fn block_on";
const REGEX: &str = r"impl<\w+: \w+> Drop for \w+Guard";

pub async fn measure() -> Result<Vec<Value>> {
    let (rg, sources) = (program("rg", "ripgrep").await?, sources()?);
    Ok(vec![
        compare("search", &rg, &sources, LITERAL).await?,
        compare("search-regex", &rg, &sources, REGEX).await?,
        compare("search-small", &rg, &sources.join("tokio"), LITERAL).await?,
    ])
}

fn sources() -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/sources");
    let vendor = Command::new("cargo").args(["vendor", "--quiet"]).arg(&folder).output()?;
    assert!(vendor.status.success(), "{}", String::from_utf8_lossy(&vendor.stderr));
    Ok(folder)
}

async fn compare(workload: &str, rg: &Path, folder: &Path, pattern: &str) -> Result<Value> {
    let tools = Files::open(folder)?.tools();
    let call = ToolCall::new("id", "search", Arguments::of(&json!({"pattern": pattern}))?);
    let mut rg = Command::new(rg);
    rg.args(["--no-config", "--hidden", "--no-require-git", "--no-ignore-parent", "--no-ignore-global", "-n", pattern]);
    rg.current_dir(folder);

    let (mut ours, mut peer) = (Samples::default(), Samples::default());
    for _ in 0..ROUNDS {
        let found = Message::from(ours.time(tools.call(&call)).await?).text();
        let expected = String::from_utf8(peer.time(async { rg.output() }).await?.stdout)?;
        assert_eq!(sorted(&found), sorted(&expected));
    }
    Ok(row(workload, &ours, &peer, "ripgrep"))
}

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}
