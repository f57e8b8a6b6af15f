use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use super::Installed;
use crate::process::executables;

/// What to install.
pub(super) struct Package {
    pub spec: String,
    pub with_dependencies: bool,
}

/// The place of one package in the cache.
pub(super) struct Shelf {
    #[cfg_attr(not(feature = "install"), allow(dead_code))]
    pub package: Package,
    /// The folder that it is installed into. Packages record this path, so it cannot be filled elsewhere and renamed.
    pub prefix: PathBuf,
}

impl Shelf {
    pub fn new(cache: &Path, package: Package) -> Self {
        let words = package.spec.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let label: String = words.collect::<Vec<_>>().join("-").chars().take(32).collect();
        let identity = fnv1a(&format!("{OS} {ARCH} {} {}", package.with_dependencies, package.spec));
        Self { prefix: cache.join("programs-v1").join(format!("{label}-{identity:016x}")), package }
    }

    /// The file that is written last. Without it, the prefix is the debris of an interrupted install.
    pub fn seal(&self) -> PathBuf {
        self.prefix.join(".complete")
    }

    pub fn find(&self, name: &str) -> Option<Installed> {
        if !self.seal().exists() {
            return None;
        }
        let prefix = self.prefix.canonicalize().ok()?;
        let executable = executables(name.as_ref(), vec![prefix.join("bin"), prefix.join("sbin")]).next()?;
        Some(Installed { executable: executable.canonicalize().ok()?, prefix: Some(prefix) })
    }
}

/// Unlike the hashers of std, this one stays the same from release to release.
fn fnv1a(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prefix(spec: &str, with_dependencies: bool) -> PathBuf {
        Shelf::new(Path::new("/cache"), Package { spec: spec.into(), with_dependencies }).prefix
    }

    #[test]
    fn different_requests_get_different_folders() {
        assert_ne!(prefix("tool >=2", true), prefix("tool <=2", true));
        assert_ne!(prefix("tool", true), prefix("tool", false));
    }

    #[test]
    fn a_spec_cannot_leave_the_cache() {
        assert_eq!(prefix("../../tool", true).parent(), Some(Path::new("/cache/programs-v1")));
    }
}
