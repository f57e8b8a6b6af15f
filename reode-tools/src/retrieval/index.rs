//! Passages, ranked by BM25.

use std::collections::HashMap;

use super::Passage;
use super::terms::{distinct, terms};

/// BM25's usual weights: how soon repeats of a term stop counting, and how much a passage's length counts.
const K1: f32 = 1.2;
const B: f32 = 0.75;

#[derive(Default)]
pub(super) struct Index {
    pub passages: Vec<Passage>,
    lengths: Vec<f32>,
    /// For each term, the passages that hold it and how often.
    postings: HashMap<String, Vec<(usize, f32)>>,
}

impl Index {
    pub fn add(&mut self, passage: Passage) {
        let (number, terms) = (self.passages.len(), terms(&format!("{}\n{}", passage.source, passage.text)));
        self.lengths.push(terms.len() as f32);
        self.passages.push(passage);
        for term in terms {
            let postings = self.postings.entry(term).or_default();
            match postings.last_mut() {
                Some((last, count)) if *last == number => *count += 1.0,
                _ => postings.push((number, 1.0)),
            }
        }
    }

    /// The best passages among those that share a term with the query. Ties keep the order of the documents.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Passage> {
        let total = self.passages.len() as f32;
        let average = self.lengths.iter().sum::<f32>() / total;
        let mut scores = vec![0.0; self.passages.len()];
        for postings in distinct(query).iter().filter_map(|term| self.postings.get(term)) {
            let holders = postings.len() as f32;
            let rarity = ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
            for &(number, count) in postings {
                let norm = 1.0 - B + B * self.lengths[number] / average;
                scores[number] += rarity * count * (K1 + 1.0) / (count + K1 * norm);
            }
        }
        let mut ranked: Vec<(_, f32)> = self.passages.iter().zip(scores).filter(|(_, score)| *score > 0.0).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().take(limit).map(|(passage, score)| Passage { score, ..passage.clone() }).collect()
    }
}
