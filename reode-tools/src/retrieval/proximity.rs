//! Reranking by how close together the query's terms stand.

use std::collections::{BTreeSet, HashMap};

use async_trait::async_trait;

use super::terms::{distinct, terms};
use super::{Passage, Reranker, RetrievalError};

/// About one sentence, in terms.
const WINDOW: usize = 30;

/// Prefers the passage that has the most of the query's terms within about one sentence, which BM25 cannot see. It
/// calls no model. The score becomes that share of the terms, and passages that tie keep their order.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProximityReranker;

#[async_trait]
impl Reranker for ProximityReranker {
    fn name(&self) -> &str {
        "proximity"
    }

    async fn rerank(&self, query: &str, mut candidates: Vec<Passage>) -> Result<Vec<Passage>, RetrievalError> {
        let wanted = distinct(query);
        for passage in &mut candidates {
            passage.score = most_together(&wanted, &passage.text) as f32 / wanted.len().max(1) as f32;
        }
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(candidates)
    }
}

/// The most of the `wanted` terms that one window of `text` holds.
pub(super) fn most_together(wanted: &BTreeSet<String>, text: &str) -> usize {
    let (mut last_seen, mut most) = (HashMap::new(), 0);
    for (position, term) in terms(text).into_iter().enumerate().filter(|(_, term)| wanted.contains(term)) {
        last_seen.insert(term, position);
        last_seen.retain(|_, seen| position - *seen < WINDOW);
        most = most.max(last_seen.len());
    }
    most
}
