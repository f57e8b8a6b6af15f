//! The paths that exist in a Maven repository.

pub const METADATA: &str = "maven-metadata.xml";
pub const SNAPSHOT: &str = "SNAPSHOT";

const MAX_PATH: usize = 1000;
const MAX_SEGMENT: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A file that never changes.
    Release,
    Snapshot,
    /// The versions of an artifact, or the plugins of a group.
    Listing,
    /// The latest build of a snapshot.
    SnapshotMetadata,
}

/// A relative path that is safe to append to both a URL and a folder.
#[derive(Clone, Debug)]
pub struct RepositoryPath {
    text: String,
    pub kind: Kind,
}

impl RepositoryPath {
    pub fn parse(text: &str) -> Option<Self> {
        let segments: Vec<&str> = text.split('/').collect();
        if text.len() > MAX_PATH || !segments.iter().all(|segment| is_plain(segment)) {
            return None;
        }
        let kind = match segments[..] {
            [_, _, .., version, METADATA] if version.ends_with(SNAPSHOT) => Kind::SnapshotMetadata,
            [_, .., METADATA] => Kind::Listing,
            [_, .., artifact, version, file] => {
                let base = version.strip_suffix(SNAPSHOT);
                file.strip_prefix(artifact)?.strip_prefix('-')?.strip_prefix(base.unwrap_or(version))?;
                if base.is_some() { Kind::Snapshot } else { Kind::Release }
            }
            _ => return None,
        };
        Some(Self { text: text.to_owned(), kind })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_metadata(&self) -> bool {
        matches!(self.kind, Kind::Listing | Kind::SnapshotMetadata)
    }

    pub fn file_name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    /// Another file in the same folder.
    pub fn sibling(&self, name: &str) -> Option<Self> {
        let folder = self.text.strip_suffix(self.file_name())?;
        Self::parse(&format!("{folder}{name}")).filter(|sibling| sibling.file_name() == name)
    }

    /// Splits `a-1-SNAPSHOT-tests.jar` into `a`, `1-SNAPSHOT` and `-tests.jar`. `None` for any other kind of name.
    pub fn unresolved_snapshot(&self) -> Option<(&str, &str, &str)> {
        let mut segments = self.text.rsplit('/');
        let (file, version, artifact) = (segments.next()?, segments.next()?, segments.next()?);
        let ending = file.strip_prefix(&format!("{artifact}-{version}"))?;
        (self.kind == Kind::Snapshot).then_some((artifact, version, ending))
    }
}

fn is_plain(segment: &str) -> bool {
    (1..=MAX_SEGMENT).contains(&segment.len())
        && !segment.starts_with('.')
        && segment.chars().all(|character| character.is_alphanumeric() || "._-+~@,=() ".contains(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_artifacts_and_metadata_are_paths() {
        let kind = |text: &str| RepositoryPath::parse(text).map(|path| path.kind);
        assert_eq!(kind("org/g/a/1.0+b/a-1.0+b-tests.jar"), Some(Kind::Release));
        assert_eq!(kind("g/a/1-SNAPSHOT/a-1-20200101.101010-3.pom"), Some(Kind::Snapshot));
        assert_eq!(kind("g/a/1-SNAPSHOT/maven-metadata.xml"), Some(Kind::SnapshotMetadata));
        assert_eq!(kind("g/maven-metadata.xml"), Some(Kind::Listing));
        let long = format!("g/a/1/a-1{}.jar", "x".repeat(300));
        let malformed = ["", "g/a/1/", "/g/a/1/a-1.jar", "../a/1/a-1.jar", "g//a/1/a-1.jar", "a/1/a-1.jar", &long];
        let foreign = ["g/a/1/b-1.jar", "g/a/1/a-1.jar?x", "%2e%2e/a/1/a-1.jar", "g\\h/a/1/a-1.jar", "g/..;/1/..;-1"];
        for text in malformed.into_iter().chain(foreign) {
            assert_eq!(kind(text), None, "{text}");
        }
    }
}
