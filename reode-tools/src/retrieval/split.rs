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
    let mut fence = None;
    for line in document.lines() {
        fence = fence_after(line, fence);
        let level = line.bytes().take_while(|&byte| byte == b'#').count();
        if fence.is_none() && (1..=6).contains(&level) && line[level..].starts_with(' ') && line.len() < LONGEST / 4 {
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

/// The marks that opened the block of code which is still open after `line`.
fn fence_after<'a>(line: &'a str, open: Option<&'a str>) -> Option<&'a str> {
    let line = line.trim();
    let Some(mark) = ['`', '~'].into_iter().find(|&mark| line.starts_with(mark)) else { return open };
    let (marks, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    match open {
        Some(open) => Some(open).filter(|open| !(marks.starts_with(open) && rest.is_empty())),
        // Tildes underline a heading too, so they open a block only if they are three or name a language.
        None if mark == '~' && marks.len() > 3 && rest.is_empty() => None,
        None => (marks.len() >= 3 && !rest.contains(mark)).then_some(marks),
    }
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
    .filter(|chunk| !chunk.is_empty())
}
