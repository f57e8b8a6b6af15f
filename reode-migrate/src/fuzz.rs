//! Mutates sample inputs for the parsers' tests. With `REODE_FUZZ_SECONDS`, each of them goes on for that long.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use fastrand::Rng;

const QUICK_ROUNDS: u64 = 150;
const ODD_BYTES: [&[u8]; 12] = [
    b"\r\n",
    b"\r",
    b"\n",
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    "é".as_bytes(),
    "模".as_bytes(),
    b" ",
    b"\t",
    b"-1",
    b"99999999999999999999",
];

/// Calls `check` with mutants of `samples`, into which `words` are mixed.
pub fn run(samples: &[&str], words: &[&str], check: impl Fn(&[u8])) {
    let seconds = std::env::var("REODE_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds);
    let words: Vec<_> = words.iter().map(|word| word.as_bytes()).chain(ODD_BYTES).collect();
    let rounds = (0..).take_while(|&seed| seed < QUICK_ROUNDS || Instant::now() < end).map(|seed| {
        let input = mutant(&mut Rng::with_seed(seed), samples, &words);
        assert!(catch_unwind(AssertUnwindSafe(|| check(&input))).is_ok(), "seed {seed}: {}", input.escape_ascii());
    });
    println!("{} inputs", rounds.count());
}

fn mutant(rng: &mut Rng, samples: &[&str], words: &[&[u8]]) -> Vec<u8> {
    let mut bytes = samples[rng.usize(..samples.len())].as_bytes().to_vec();
    for _ in 0..rng.usize(1..5) {
        // Most changes begin and end at a tag, a line or a statement, so that most mutants get past the syntax.
        let is_edge = |&at: &usize| at == 0 || at == bytes.len() || b">\n;{}".contains(&bytes[at - 1]);
        let is_rough = rng.u8(..5) == 0;
        let edges: Vec<_> = (0..=bytes.len()).filter(|at| is_rough || is_edge(at)).collect();
        let [start, other] = [(); 2].map(|()| rng.usize(..edges.len()));
        let span = |from: usize, rng: &mut Rng| edges[from]..edges[(from + rng.usize(..5)).min(edges.len() - 1)];
        let (replaced, copied) = (span(start, rng), span(other, rng));
        let (range, with) = match rng.u8(..5) {
            0 => (replaced, Vec::new()),
            1 => (replaced.start..replaced.start, bytes[copied].to_vec()),
            2 => (replaced, words[rng.usize(..words.len())].to_vec()),
            _ => (replaced.start..replaced.start, words[rng.usize(..words.len())].to_vec()),
        };
        bytes.splice(range, with);
    }
    bytes
}
