//! Most changes to bytes only break the JSON, so three mutations in four change a line or a value in it.

use fastrand::Rng;
use serde_json::{Value, json};

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    let changed = str::from_utf8(&data[..size]).ok().filter(|_| rng.u8(..4) > 0).and_then(|text| mutate(text, rng));
    match changed.filter(|text| text.len() <= most) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
});

fn mutate(text: &str, mut rng: Rng) -> Option<String> {
    // An event keeps the blank line that ends it.
    let mut lines = Vec::from_iter(text.split_inclusive(if text.contains("\n\n") { "\n\n" } else { "\n" }));
    let (at, other) = (rng.choice(0..lines.len())?, rng.choice(0..lines.len())?);
    let changed;
    match rng.u8(..8) {
        0 => _ = lines.remove(at),
        1 => lines.swap(at, other),
        2 => lines.insert(at, lines[other]),
        _ => {
            let ((before, mut value, after), (_, mut donor, _)) = (split(lines[at])?, split(lines[other])?);
            let odd = json!([null, "", [], {}, 0, 1, 2, 3, -1, 0.1, i64::MAX, u64::MAX - 1, u64::MAX]);
            let new = if rng.bool() { pick(&mut donor, &mut rng).take() } else { rng.choice(odd.as_array()?)?.clone() };
            match (pick(&mut value, &mut rng), new) {
                (Value::Object(fields), Value::Object(more)) => fields.extend(more),
                (Value::Array(items), new) if rng.bool() => items.push(new),
                (old, new) => *old = new,
            }
            changed = format!("{before}{value}{after}");
            lines[at] = &changed;
        }
    }
    Some(lines.concat())
}

/// The JSON object in a line, and what stands around it.
fn split(line: &str) -> Option<(&str, Value, &str)> {
    let (start, end) = (line.find('{')?, line.rfind('}')? + 1);
    Some((&line[..start], serde_json::from_str(line.get(start..end)?).ok()?, &line[end..]))
}

/// A value at any depth.
fn pick<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let inner = value.as_object().map_or(value.as_array().map_or(0, Vec::len), serde_json::Map::len);
    match (rng.choice(0..inner).filter(|_| rng.u8(..6) > 0), value) {
        (Some(index), Value::Array(items)) => pick(&mut items[index], rng),
        (Some(index), Value::Object(fields)) => pick(fields.values_mut().nth(index).unwrap(), rng),
        (_, value) => value,
    }
}
