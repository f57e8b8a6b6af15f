//! Seeded, random input for the readers of documents. `REODE_FUZZ_SECONDS` gives each test that long instead of 100
//! cases.

use std::time::Instant;
use std::{env, fs};

use fastrand::Rng;
use reode_tools::{Bm25Retriever, ProximityReranker, RetrievalMode, Retriever};
use serde_json::json;

use crate::support::{Site, call};

/// A generator for each case. The last seed that is printed is that of a failure.
fn cases() -> impl Iterator<Item = Rng> {
    let (start, seconds) = (Instant::now(), env::var("REODE_FUZZ_SECONDS").ok().map(|it| it.parse::<u64>().unwrap()));
    let goes_on = move |seed: &u64| seconds.map_or(*seed < 100, |seconds| start.elapsed().as_secs() < seconds);
    (0..).take_while(goes_on).inspect(|seed| println!("seed {seed}")).map(Rng::with_seed)
}

const PIECES: [&str; 22] = [
    "\n", "\n", "\n\n", "\r\n", "\r", " ", "\t", "# ", "### ", "#", "```", "~~~", "x", "aB", ". ", "。", "완", "规",
    "é", "e\u{301}", "😀", "\u{2028}",
];

fn text(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| rng.choice(PIECES).unwrap()).collect()
}

#[tokio::test]
async fn a_document_is_split_without_loss() {
    let site = Site::new();
    for mut rng in cases() {
        let part = |rng: &mut Rng| text(rng, 6).repeat(if rng.u8(..) < 8 { 700 } else { 1 });
        let parts = Vec::from_iter((0..rng.usize(1..12)).map(|number| format!("{}\nword{number}\n", part(&mut rng))));
        site.write("project/document", &parts.concat());
        let retriever = Bm25Retriever::open(&site.project).await.unwrap().top_k(usize::MAX);
        let passages = retriever.retrieve("document").await.unwrap();
        assert!(passages.iter().all(|passage| !passage.text.trim().is_empty()));
        for word in (0..parts.len()).map(|number| format!("word{number}")) {
            assert!(passages.iter().any(|passage| passage.text.contains(&word)), "{word} is lost");
        }
        let brief = retriever.top_k(1).reranker(ProximityReranker).mode(RetrievalMode::Snippets);
        assert!(brief.retrieve(&text(&mut rng, 5)).await.unwrap().len() <= 1);
    }
}

#[tokio::test]
async fn an_edit_does_what_it_says_or_nothing() {
    let site = Site::new();
    let (tools, file) = (site.files().tools(), site.project.join("a"));
    for mut rng in cases() {
        let (before, old, new) = (text(&mut rng, 12), text(&mut rng, 2), text(&mut rng, 3));
        let is_wide = rng.bool();
        let saved = |text: &str| match is_wide {
            true => Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes)),
            false => text.into(),
        };
        fs::write(&file, saved(&before)).unwrap();
        call(&tools, "read_file", json!({"path": "a"})).await.unwrap();
        let edited = call(&tools, "str_replace_editor", json!({"path": "a", "old_str": old, "new_str": new})).await;
        let [lines, old, new] = [&before, &old, &new].map(|text| text.replace("\r\n", "\n"));
        if edited.is_err() {
            assert_eq!(fs::read(&file).unwrap(), saved(&before));
        } else {
            // A carriage return that comes to stand before a line feed is a part of that line's end.
            let [after, wanted] = [site.files().read_text("a").unwrap(), lines.replacen(&old, &new, 1)];
            assert_eq!(after.replace('\r', ""), wanted.replace('\r', ""), "{before:?}: {old:?} to {new:?}");
        }
    }
}

#[cfg(feature = "images")]
#[tokio::test]
async fn a_damaged_image_is_prepared_or_refused() {
    use image::ImageFormat::{Jpeg, Png};
    use reode_tools::{ImageError, ImageLimits, Images};

    let whole = [Jpeg, Png].map(|format| {
        let mut file = std::io::Cursor::new(Vec::new());
        image::GrayImage::new(8, 4).write_to(&mut file, format).unwrap();
        file.into_inner()
    });
    for mut rng in cases() {
        let mut file = rng.choice(&whole).unwrap().clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..file.len());
            match rng.u8(..8) {
                0 => file.truncate(at + 1),
                1 => file.insert(at, 0xFF),
                _ => file[at] ^= 1 << rng.u8(..4),
            }
        }
        let prepared = Images::new().with_cache(0).prepare(file, ImageLimits::default()).await;
        std::assert_matches!(prepared, Ok(_) | Err(ImageError::Unreadable(_) | ImageError::TooLarge(_)));
    }
}
