//! Cutting a document into passages.

/// The longest passage in characters, apart from its headings.
const LONGEST: usize = 4000;

/// One passage for each section under a Markdown heading, led by the headings above it. A longer section is cut between
/// paragraphs, else between lines, sentences or words.
pub(super) fn passages(document: &str) -> Vec<String> {
    let (mut passages, mut headings, mut body) = (Vec::new(), Vec::<(usize, &str)>::new(), String::new());
    let mut finish = |headings: &[(usize, &str)], body: &str, is_leaf: bool| {
        let lead: String = headings.iter().flat_map(|(_, line)| [*line, "\n"]).collect();
        let before = passages.len();
        passages.extend(chunks(body).map(|chunk| format!("{lead}{chunk}")));
        if is_leaf && passages.len() == before && !lead.is_empty() {
            passages.push(lead.trim_end().into());
        }
    };
    let mut in_code = false;
    for line in document.lines() {
        in_code ^= line.starts_with("```");
        let level = line.bytes().take_while(|&byte| byte == b'#').count();
        if !in_code && (1..=6).contains(&level) && line[level..].starts_with(' ') && line.len() < LONGEST / 4 {
            finish(&headings, &std::mem::take(&mut body), headings.last().is_some_and(|(last, _)| *last >= level));
            headings.retain(|(above, _)| *above < level);
            headings.push((level, line));
        } else {
            body.extend([line, "\n"]);
        }
    }
    finish(&headings, &body, true);
    passages
}

fn chunks(body: &str) -> impl Iterator<Item = &str> {
    let mut rest = body.trim_start_matches('\n').trim_end();
    std::iter::from_fn(move || {
        let end = rest.char_indices().nth(LONGEST).map_or(rest.len(), |(limit, _)| {
            let after = |gap: &str| Some(rest[..limit].rfind(gap).filter(|&at| at > limit / 4)? + gap.len());
            ["\n\n", "\n", ". ", "。", " "].into_iter().find_map(after).unwrap_or(limit)
        });
        let chunk;
        (chunk, rest) = rest.split_at(end);
        (end > 0).then(|| chunk.trim_end())
    })
}
