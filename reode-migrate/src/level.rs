//! Java levels.

use std::fmt;
use std::io::{self, Read};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A Java release by its number: 8 for `1.8`.
pub type Level = u32;

/// Reads a level as POMs and JDKs write it: `1.8`, `8`, `17.0.2`, `1.8.0_472`.
pub fn parse(text: &str) -> Option<Level> {
    let text = text.trim();
    let number = text.strip_prefix("1.").unwrap_or(text).split(['.', '-', '+']).next()?;
    number.parse().ok().filter(|level| (1..100).contains(level))
}

/// The level that a class file is compiled for; 0 if it is no class file.
pub fn of_class(class: impl Read) -> io::Result<Level> {
    /// A class file's major version, less this, is the level.
    const MAJOR_OFFSET: Level = 44;
    let mut header = Vec::new();
    class.take(8).read_to_end(&mut header)?;
    Ok(match header[..] {
        [0xCA, 0xFE, 0xBA, 0xBE, _, _, high, low] => {
            Level::from(u16::from_be_bytes([high, low])).saturating_sub(MAJOR_OFFSET)
        }
        _ => 0,
    })
}

/// The JDK's own name for a level: `1.8`, `17`.
pub fn specification(level: Level) -> String {
    if level <= 8 { format!("1.{level}") } else { level.to_string() }
}

/// A Java release that a project can be upgraded to: 11, 17, 21, 22 or 25.
///
/// ```
/// use reode_migrate::Target;
///
/// assert_eq!("21".parse::<Target>()?.level(), 21);
/// assert!("19".parse::<Target>().is_err());
/// # Ok::<(), reode_migrate::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub struct Target(Level);

impl Target {
    /// Every target, oldest first.
    pub const ALL: [Self; 5] = [Self(11), Self(17), Self(21), Self(22), Self(25)];

    /// The release's number.
    pub fn level(self) -> u32 {
        self.0
    }
}

impl TryFrom<u32> for Target {
    type Error = crate::Error;

    fn try_from(level: u32) -> Result<Self, Self::Error> {
        level.to_string().parse()
    }
}

impl FromStr for Target {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.into_iter().find(|target| target.to_string() == text);
        known.ok_or_else(|| crate::Error::UnknownTarget(text.to_owned()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
