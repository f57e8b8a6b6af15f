//! Maven's versions and ranges.

use std::cmp::Ordering;

/// One piece of a version. The order of the variants is Maven's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    PreRelease(usize),
    Release,
    Word(String),
    Number(u64),
}

fn pieces(version: &str) -> Vec<Piece> {
    const PRE_RELEASES: [&[&str]; 5] =
        [&["alpha", "a"], &["beta", "b"], &["milestone", "m"], &["rc", "cr"], &["snapshot"]];
    let version = version.to_ascii_lowercase();
    let runs = version.as_bytes().chunk_by(|a, b| {
        a.is_ascii_digit() && b.is_ascii_digit() || a.is_ascii_alphabetic() && b.is_ascii_alphabetic()
    });
    let mut pieces = Vec::new();
    for run in runs.filter(|run| run.iter().all(u8::is_ascii_alphanumeric)).filter_map(|run| str::from_utf8(run).ok()) {
        let piece = match (run.parse(), PRE_RELEASES.iter().position(|names| names.contains(&run))) {
            (Ok(number), _) => Piece::Number(number),
            (_, Some(rank)) => Piece::PreRelease(rank),
            _ if ["ga", "final", "release"].contains(&run) => continue,
            _ => Piece::Word(run.to_owned()),
        };
        if !matches!(piece, Piece::Number(_)) {
            drop_trailing_zeros(&mut pieces);
        }
        pieces.push(piece);
    }
    drop_trailing_zeros(&mut pieces);
    pieces.push(Piece::Release);
    pieces
}

fn drop_trailing_zeros(pieces: &mut Vec<Piece>) {
    while pieces.pop_if(|piece| *piece == Piece::Number(0)).is_some() {}
}

pub fn compare(a: &str, b: &str) -> Ordering {
    pieces(a).cmp(&pieces(b))
}

/// Whether `version` is one fixed version, not a range, an alias or an unresolved property.
pub fn is_fixed(version: &str) -> bool {
    !version.is_empty() && !version.contains(['$', '[', '(', '@']) && !["LATEST", "RELEASE"].contains(&version)
}

/// Whether `version` is no alpha, beta, milestone, candidate or snapshot.
pub fn is_stable(version: &str) -> bool {
    !pieces(version).iter().any(|piece| matches!(piece, Piece::PreRelease(_)))
}

/// Whether `version` is fixed and older than `floor`.
pub fn is_below(version: &str, floor: &str) -> bool {
    is_fixed(version) && compare(version, floor).is_lt()
}

/// Whether `version` lies in a range such as `[1.2,2)`, `[1.5]` or `(,1],[2,)`.
pub fn in_range(version: &str, range: &str) -> bool {
    range.split_inclusive([']', ')']).any(|interval| {
        let interval = interval.trim_matches([',', ' ']);
        let bounds = interval.trim_matches(['[', '(', ']', ')']);
        let (low, high) = bounds.split_once(',').unwrap_or((bounds, bounds));
        let within = |bound: &str, side, closed| {
            let order = compare(version, bound);
            bound.trim().is_empty() || order == side || closed && order.is_eq()
        };
        within(low, Ordering::Greater, !interval.starts_with('('))
            && within(high, Ordering::Less, !interval.ends_with(')'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_as_in_maven() {
        let rising =
            ["Hoxton.SR3", "1-alpha", "1.0.0-M5", "1.0-RC1", "1-SNAPSHOT", "1", "1-jre", "1.0.1", "1.2", "1.10"];
        for pair in rising.windows(2) {
            assert!(is_below(pair[0], pair[1]) && !is_below(pair[1], pair[0]), "{pair:?}");
        }
        assert!(compare("4.3.0.RELEASE", "4.3").is_eq());
        assert!(!is_below("${unknown}", "9") && !is_below("[1,)", "9") && !is_below("RELEASE", "9"));
    }

    #[test]
    fn ranges_mind_their_brackets() {
        assert!(in_range("1.8", "[1.8,9)") && !in_range("9", "[1.8,9)") && !in_range("1.8", "(1.8,)"));
        assert!(in_range("3", "(,1],[2,)") && !in_range("1.5", "(,1],[2,)") && in_range("1.5", "[1.5]"));
    }
}
