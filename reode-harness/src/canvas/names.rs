//! Help with a name that is wrong.

/// A list of the right names that is longer than this is cut.
const MOST_LISTED: usize = 30;
/// Only this many names are compared, so that a canvas full of mistakes is refused in linear time.
const MOST_COMPARED: usize = 200;

/// The known name that is at most `slips` typing mistakes away, whatever the case and the separators.
pub(super) fn within(name: &str, slips: usize, known: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    let plain = |name: &str| String::from_iter(name.to_lowercase().chars().filter(|it| it.is_alphanumeric()).take(100));
    let name = plain(name);
    let distances =
        known.into_iter().take(MOST_COMPARED).map(|known| (strsim::osa_distance(&name, &plain(known.as_ref())), known));
    let nearest = distances.filter(|(distance, _)| *distance <= slips).min_by_key(|(distance, _)| *distance);
    nearest.map(|(_, known)| known.as_ref().to_owned())
}

/// The known name that was probably meant.
pub(super) fn nearest(name: &str, known: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    within(name, (name.chars().count() / 3).max(1), known)
}

/// "did you mean …?", or else the names that there are.
pub(super) fn hint(name: &str, known: impl IntoIterator<Item: AsRef<str>> + Clone) -> String {
    if let Some(meant) = nearest(name, known.clone()) {
        return format!("did you mean `{meant}`?");
    }
    let mut known = known.into_iter();
    let listed = Vec::from_iter(known.by_ref().take(MOST_LISTED).map(|name| format!("`{}`", name.as_ref()))).join(", ");
    match known.next() {
        _ if listed.is_empty() => "there are none".to_owned(),
        Some(_) => format!("there are {listed} and more"),
        None => format!("the choices are {listed}"),
    }
}
