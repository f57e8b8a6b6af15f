use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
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

/// Variables by their names.
#[derive(Clone, Default)]
pub(super) struct Variables(pub BTreeMap<OsString, OsString>);

impl Variables {
    /// What every command starts with, apart from `TMPDIR`, which depends on the backend.
    pub fn base(home: &Path) -> Self {
        let mut base = Self::default();
        base.set("HOME", home);
        base.set("LANG", LOCALE);
        base.set("PATH", "/usr/local/bin:/usr/bin:/bin");
        base.0.extend(WHITELIST.into_iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?))));
        base
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.0.insert(name.as_ref().into(), value.as_ref().into());
    }
}

// The values may be keys, so they stay out of logs.
impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
