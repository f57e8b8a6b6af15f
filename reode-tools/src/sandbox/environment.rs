use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

/// The variables that are taken from the host.
///
/// The locale is not among them: one that is not installed, or is not UTF-8, makes programs mangle file names.
const WHITELIST: [&str; 12] = [
    "CI",
    "COLORTERM",
    "COLUMNS",
    "LANGUAGE",
    "LINES",
    "LOGNAME",
    "NO_COLOR",
    "PATH",
    "SOURCE_DATE_EPOCH",
    "TERM",
    "TZ",
    "USER",
];

const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

/// What every command starts with, apart from `TMPDIR`, which depends on the backend.
pub(super) fn base(home: &Path) -> BTreeMap<OsString, OsString> {
    let own = [("HOME", home.into()), ("LANG", LOCALE.into()), ("PATH", "/usr/local/bin:/usr/bin:/bin".into())];
    let from_host = WHITELIST.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    own.into_iter().chain(from_host).map(|(name, value)| (name.into(), value)).collect()
}
