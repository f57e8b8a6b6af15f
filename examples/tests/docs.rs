//! The diagrams in the docs are those that the graphs draw. `REODE_UPDATE_DOCS=1` writes them anew.

use std::{env, fs, path::Path};

use reode_harness::{
    Harness, Repairer,
    canvas::{Registry, Workflow},
    llm::Model,
};

#[test]
fn the_architectures_diagrams_are_current() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let canvas = Workflow::open(here.join("inspection/judge-file.json"), &Registry::new(Model::from_env)).unwrap();
    let diagrams =
        [("The engine", Harness::mermaid()), ("The repair loop", Repairer::mermaid()), ("A canvas", canvas.mermaid())];

    let file = here.join("../docs/architecture.md");
    let mut page = fs::read_to_string(&file).unwrap();
    for (heading, diagram) in diagrams {
        let after = |from: usize, text: &str| from + page[from..].find(text).unwrap() + text.len();
        let start = after(after(0, &format!("\n## {heading}\n")), "```mermaid\n");
        page.replace_range(start..after(start, "```"), &format!("{diagram}```"));
    }
    if env::var_os("REODE_UPDATE_DOCS").is_some() {
        fs::write(&file, &page).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap() == page, "run this test with REODE_UPDATE_DOCS=1");
}
