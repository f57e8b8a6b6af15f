//! The options that a project gives Maven in its `.mvn` folder.

/// One option, in whichever way it is spelt.
#[derive(Debug)]
pub enum Argument<'a> {
    /// `-D`, with a name and a value.
    Property(&'a str, &'a str),
    /// One id of `-P`, and whether that turns the profile on or off.
    Profile(&'a str, bool),
    /// Any other, as it is written.
    Other(&'a str),
}

/// The options in `maven.config` or `jvm.config`, each with its line.
pub fn arguments(config: &str) -> Vec<(usize, Argument<'_>)> {
    let lines = (1..).zip(config.lines()).filter(|(_, text)| !text.starts_with('#'));
    let mut words = lines.flat_map(|(line, text)| text.split_whitespace().map(move |it| (line, it.trim_matches('"'))));
    let mut found = Vec::new();
    while let Some((line, word)) = words.next() {
        let mut value_of = |short, long| match word.strip_prefix(short).or_else(|| word.strip_prefix(long))? {
            "" => words.next().map(|(_, value)| value),
            joined => Some(joined.trim_start_matches('=')),
        };
        if let Some(pair) = value_of("-D", "--define") {
            let (name, value) = pair.split_once('=').unwrap_or((pair, "true"));
            found.push((line, Argument::Property(name, value.trim_matches('"'))));
        } else if let Some(ids) = value_of("-P", "--activate-profiles") {
            for id in ids.split(',') {
                found.push((
                    line,
                    Argument::Profile(id.trim_start_matches(['!', '-', '+', '?']), !id.starts_with(['!', '-'])),
                ));
            }
        } else if word.starts_with('-') {
            found.push((line, Argument::Other(word)));
        }
    }
    found
}
