//! The terms of a text, without a dictionary.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// In their order: words in lower case, and the parts of one in camelCase. Korean, Chinese and Japanese give each
/// character and each pair, so that neither a particle nor the lack of spaces hides a word.
pub(super) fn terms(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.nfkc().collect();
    let mut terms = Vec::new();
    for run in characters.chunk_by(|a, b| script(*a) == script(*b)) {
        match script(run[0]) {
            Script::None => {}
            Script::Unspaced => {
                for (index, character) in run.iter().enumerate() {
                    terms.push(character.to_string());
                    terms.extend(run.get(index..index + 2).map(String::from_iter));
                }
            }
            Script::Spaced => {
                let lowercase = |word: &[char]| String::from_iter(word).to_lowercase();
                terms.push(lowercase(run));
                let parts = run.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase()));
                terms.extend(parts.filter(|part| part.len() < run.len()).map(lowercase));
            }
        }
    }
    terms
}

pub(super) fn distinct(text: &str) -> BTreeSet<String> {
    terms(text).into_iter().collect()
}

#[derive(PartialEq)]
enum Script {
    None,
    Spaced,
    Unspaced,
}

fn script(character: char) -> Script {
    match character {
        _ if !character.is_alphanumeric() && !is_combining_mark(character) => Script::None,
        '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{323af}' => {
            Script::Unspaced
        }
        _ => Script::Spaced,
    }
}
