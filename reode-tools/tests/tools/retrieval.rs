//! The BM25 retriever, and the settings that it owns.

use reode_tools::{Bm25Retriever, ProximityReranker, RetrievalMode, Retriever, RetrieverSettings};
use serde_json::json;

use crate::support::{Site, call, names, refused};

async fn over(documents: &[(&str, &str)]) -> Bm25Retriever {
    let site = Site::new();
    documents.iter().for_each(|(name, text)| drop(site.write(&format!("project/{name}"), text)));
    Bm25Retriever::open(&site.project).await.unwrap()
}

async fn ids(retriever: &Bm25Retriever, query: &str) -> Vec<String> {
    retriever.retrieve(query).await.unwrap().into_iter().map(|passage| passage.id).collect()
}

#[tokio::test]
async fn words_are_found_in_korean_chinese_and_code() {
    let retriever = over(&[
        ("a", "완제품의 필링은 3급 이상이어야 한다."),
        ("b", "원단의 수축률은 3% 이내로 한다."),
        ("c", "成品的色牢度不得低于四级。"),
        ("d", "面料的缩水率不得超过百分之三。"),
        ("e", "int maxRetryCount;"),
    ])
    .await;
    let queries =
        [("필링 기준", "a"), ("완 제품", "a"), ("수축률이", "b"), ("色牢度标准", "c"), ("缩水", "d"), ("RETRY", "e")];
    for (query, best) in queries {
        assert_eq!(ids(&retriever, query).await[0], format!("{best}#1"), "{query}");
    }
    assert!(ids(&retriever, "nothing?").await.is_empty());
}

#[tokio::test]
async fn a_rare_term_outweighs_a_repeated_common_one() {
    let retriever =
        over(&[("a", "test test test"), ("b", "pilling is checked"), ("c", "a test"), ("d", "the test")]).await;
    assert_eq!(ids(&retriever, "pilling test").await[..2], ["b#1", "a#1"]);
}

#[tokio::test]
async fn passages_are_whole_by_default_and_snippets_come_with_a_fetch_tool() {
    let section = format!("## Surface\n{}\n\nPilling passes at grade 3 or higher.", "Some background. ".repeat(100));
    let whole = over(&[("rules.md", &format!("# Rules\n{section}\n## Colour\nGrade 4."))]).await.top_k(1);
    assert_eq!(whole.retrieve("pilling").await.unwrap()[0].text, format!("# Rules\n{section}"));
    assert!(whole.tools().is_empty());

    let brief = whole.mode(RetrievalMode::Snippets);
    let snippet = brief.retrieve("pilling").await.unwrap().remove(0);
    assert_eq!(snippet.to_string(), "[rules.md#1]\nPilling passes at grade 3 or higher.");
    assert_eq!(names(&brief.tools()), ["fetch_passage"]);
    assert!(call(&brief.tools(), "fetch_passage", json!({"id": snippet.id})).await.unwrap().ends_with(&section));
    refused(call(&brief.tools(), "fetch_passage", json!({"id": "x"})).await, "No passage");
}

#[tokio::test]
async fn top_k_and_the_reranker_are_the_retrievers_own() {
    let apart = format!("# Apart\ncolour colour colour {} fastness fastness fastness\n", "x ".repeat(40));
    let together = format!("# Together\ncolour fastness {}\n", "x ".repeat(60));
    let plain = over(&[("a", &apart), ("b", &together), ("c", &"# More\ncolour\n".repeat(20))]).await;
    assert_eq!(ids(&plain, "colour").await.len(), 5);
    assert_eq!(ids(&plain.clone().top_k(10), "colour").await.len(), 10);
    assert_eq!(ids(&plain.clone().top_k(1), "colour fastness").await, ["a#1"]);

    let reranked = plain.top_k(1).reranker(ProximityReranker);
    assert_eq!(ids(&reranked, "colour fastness").await, ["b#1"]);
    let settings = RetrieverSettings { top_k: 1, reranker: Some("proximity".into()), mode: RetrievalMode::Passages };
    assert_eq!(reranked.settings(), settings);
}

#[tokio::test]
async fn a_long_section_is_cut_without_loss_however_it_was_saved() {
    let text = format!("# Title\n{}{}", "One rule.\n\n".repeat(1000), "规".repeat(9000));
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let passages = over(&[("a", &text)]).await.top_k(99).retrieve("title").await.unwrap();
    assert_eq!(over(&[("a", &saved)]).await.top_k(99).retrieve("title").await.unwrap(), passages);
    let old_mac = over(&[("a", &text.replace('\n', "\r"))]).await;
    assert_eq!(old_mac.top_k(99).retrieve("title").await.unwrap(), passages);
    assert!(passages.iter().all(|it| it.text.starts_with("# Title\n") && it.text.chars().count() <= 4008));
    let count = |piece| passages.iter().map(|it| it.text.matches(piece).count()).sum::<usize>();
    assert_eq!((count("One rule."), count("规")), (1000, 9000));
}

#[tokio::test]
async fn a_document_that_cannot_be_read_is_named_and_never_skipped() {
    let site = Site::new();
    site.write("project/.DS_Store", "\0");
    let open = async || Bm25Retriever::open(&site.project).await.unwrap_err().to_string();
    assert!(open().await.contains("no text to index"));
    std::fs::write(site.project.join("rules.txt"), b"\xD6\xD0\xCE\xC4").unwrap();
    assert!(open().await.contains("rules.txt: it is not UTF-8"));
    site.write("project/a.pdf", "%PDF\0");
    assert!(open().await.contains("a.pdf: it is a binary file"));
    let retriever = Bm25Retriever::from_files(site.files().encoding("GBK").unwrap(), Some("*.txt")).await.unwrap();
    assert_eq!(ids(&retriever, "中文").await, ["rules.txt#1"]);
}

#[tokio::test]
async fn a_comment_in_a_block_of_code_is_no_heading_and_no_passage_is_empty() {
    let blocks = ["```sh\n# x\n```", "~~~\n# x\n~~~", "````\n```\n# x\n````", "```a``` is inline", "Title\n~~~~~"];
    for block in blocks {
        let retriever = over(&[("a", &format!("# One\n{block}\n# Two\nrule"))]).await;
        assert_eq!(ids(&retriever, "rule").await, ["a#2"], "{block}");
    }
    let padded = over(&[("a", &format!("# Title\nfirst{}last", "\n".repeat(20_000)))]).await;
    assert_eq!(ids(&padded, "title").await.len(), 2);
}
