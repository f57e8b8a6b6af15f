//! What the workloads share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use futures::{StreamExt, stream};
use reode_harness::llm::{self, Attempt, Backend, CallDelta, Chunk, Chunks, Model, Request, Stop, Usage};
use reode_harness::{BoxError, async_trait};
use tempfile::TempDir;

pub type Result<T> = std::result::Result<T, BoxError>;
/// How long a workload's measured part took.
pub type Timed = Result<Duration>;

/// Times `work`, which says whether its result is right.
pub async fn timed(work: impl Future<Output = Result<bool>>) -> Timed {
    let began = Instant::now();
    if work.await? { Ok(began.elapsed()) } else { Err("the result is wrong".into()) }
}

pub fn write(folder: &Path, file: &str, text: impl AsRef<[u8]>) -> Result<()> {
    let file = folder.join(file);
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(fs::write(file, text)?)
}

/// Text of so many words, which differs with `seed`. A few words are common and most are rare.
pub fn prose(seed: usize, words: usize) -> String {
    (0..words).map(|at| format!("w{} ", (seed * 7919 + at * 104_729) % (10 + at * at % 5000))).collect()
}

/// A folder of Markdown files of about 2 kB, twenty to a subfolder.
pub fn documents(files: usize) -> Result<TempDir> {
    let folder = TempDir::new()?;
    for file in 0..files {
        let sections: String = (0..4).map(|at| format!("# Part {at}\n\n{}\n\n", prose(4 * file + at, 100))).collect();
        write(folder.path(), &format!("{}/{file}.md", file / 20), sections)?;
    }
    Ok(folder)
}

/// One of the workspace's programs, which are built beside this one.
pub fn program(name: &str) -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(name))
}

/// Times a command, which must print `words`.
pub async fn timed_command(command: &mut Command, words: &str) -> Timed {
    timed(async {
        let output = command.env_remove("REODE_MODEL").env_remove("REODE_ESCALATION_MODEL").output()?;
        let printed = String::from_utf8_lossy_owned([output.stderr, output.stdout].concat());
        if printed.contains(words) { Ok(true) } else { Err(printed.into()) }
    })
    .await
}

/// A model that answers in this process and, unlike a script, keeps no record.
pub fn model(answer: impl Fn(&Request) -> Chunk + Send + Sync + 'static) -> Model {
    Model::new("bench", "bench", Answers(Box::new(answer)))
}

pub fn call(id: usize, tool: &str, arguments: impl ToString) -> Chunk {
    let (id, name) = (Some(format!("call_{id}")), Some(tool.into()));
    Chunk::Call(CallDelta { id, name, arguments: arguments.to_string(), ..CallDelta::default() })
}

struct Answers(Box<dyn Fn(&Request) -> Chunk + Send + Sync>);

impl std::fmt::Debug for Answers {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Answers")
    }
}

#[async_trait]
impl Backend for Answers {
    async fn send(&self, attempt: Attempt<'_>) -> llm::Result<Chunks> {
        let chunks = [(self.0)(attempt.request), Chunk::Usage(Usage::default()), Chunk::Stop(Stop::EndTurn)];
        Ok(stream::iter(chunks.map(Ok)).boxed())
    }
}
