//! The tools other than commands and search.

use std::io::Cursor;

use reode_harness::llm::ToolCall;
use reode_harness::tools::{
    Bm25Retriever, Command, Files, ImageLimits, Images, MemorySessions, ProximityReranker, Retriever, Sandbox, Session,
    Toolbox,
};
use serde_json::{Value, json};

use crate::support::{Result, Timed, documents, prose, timed, write};

pub async fn call(tools: &Toolbox, name: &str, arguments: Value) -> Result<String> {
    let result = tools.call(&ToolCall::new("1", name, arguments.to_string().parse()?)).await?;
    if result.is_error { Err(result.text().into()) } else { Ok(result.text()) }
}

pub async fn edit(lines: usize) -> Timed {
    let folder = tempfile::tempdir()?;
    write(
        folder.path(),
        "a.txt",
        (0..lines).map(|at| format!("line {at}: {}\r\n", prose(at, 10))).collect::<String>(),
    )?;
    let tools = Files::open(folder.path())?.tools();
    let replace = |old: String| json!({"command": "str_replace", "path": "a.txt", "old_str": old, "new_str": "new"});
    timed(async {
        call(&tools, "read_file", json!({"path": "a.txt", "start_line": lines - 10})).await?;
        let missed = call(&tools, "str_replace_editor", replace(format!("lime 7: {}", prose(7, 10)))).await.is_err();
        Ok(missed && call(&tools, "str_replace_editor", replace("line 7:".into())).await?.contains("new"))
    })
    .await
}

pub async fn list(files: usize) -> Timed {
    let folder = documents(files)?;
    let tools = Files::open(folder.path())?.tools();
    timed(async { Ok(call(&tools, "list_files", json!({"glob": "*.md"})).await?.contains("0/0.md")) }).await
}

pub async fn output(megabytes: usize) -> Timed {
    let folder = tempfile::tempdir()?;
    let sandbox = Sandbox::builder(folder.path()).build().await?;
    let command = Command::new("sh").args(["-c", &format!("yes a line of a log | head -c {megabytes}000000")]);
    timed(async { Ok(sandbox.run(command).await?.is_truncated()) }).await
}

pub async fn index(files: usize) -> Timed {
    let folder = documents(files)?;
    timed(async { Ok(!Bm25Retriever::open(folder.path()).await?.retrieve("w7").await?.is_empty()) }).await
}

pub async fn retrieve(files: usize) -> Timed {
    let retriever = Bm25Retriever::open(documents(files)?.path()).await?.reranker(ProximityReranker);
    timed(async { Ok(retriever.retrieve(&prose(1, 12)).await?.len() == 5) }).await
}

pub async fn session(items: usize) -> Timed {
    let session = Session::new(MemorySessions::new(), "bench")?;
    let tools = session.tools();
    timed(async {
        for id in 0..items {
            call(&tools, "submit", json!({"items": [{"id": id, "text": prose(id, 20)}]})).await?;
        }
        Ok(session.submitted().await?["items"].as_array().is_some_and(|all| all.len() == items))
    })
    .await
}

pub async fn image(megapixels: usize) -> Timed {
    let height = (megapixels as f64 * 750_000.0).sqrt() as u32;
    let photo =
        image::RgbImage::from_fn(height * 4 / 3, height, |x, y| [x / 9, y / 7, (x * y) >> 9].map(|it| it as u8).into());
    let mut file = Cursor::new(Vec::new());
    photo.write_to(&mut file, image::ImageFormat::Jpeg)?;
    let (images, limits) = (Images::new().with_cache(0), ImageLimits::default());
    timed(async { Ok(images.prepare(file.into_inner(), limits).await?.len() == 1) }).await
}
