//! The ways in which repositories publish digests.

use reqwest::header::HeaderMap;

use crate::digest::sha256;

pub const SHA1_HEADER: &str = "x-checksum-sha1";

/// A file name that stands for `text`.
pub fn fingerprint(text: &str) -> String {
    format!("{:.32}", sha256(text))
}

/// The SHA-1 in a checksum file, which may also hold the file's name, before or after it.
pub fn sha1_in(text: &[u8]) -> Option<String> {
    let mut words = text.split(|byte| !byte.is_ascii_alphanumeric());
    let word = words.find(|word| word.len() == 40 && word.iter().all(u8::is_ascii_hexdigit))?;
    Some(String::from_utf8_lossy(word).to_ascii_lowercase())
}

pub fn sha1_header(headers: &HeaderMap) -> Option<String> {
    [SHA1_HEADER, "x-goog-meta-checksum-sha1", "x-amz-meta-checksum-sha1"]
        .iter()
        .find_map(|name| sha1_in(headers.get(*name)?.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_style_of_checksum_file_is_read() {
        let sum = "a9993e364706816aba3e25717850c26c9cd0d89d";
        for text in [format!("{sum}\r\n"), format!("{sum}  /x/a.jar"), format!("SHA1(a.jar)= {}", sum.to_uppercase())] {
            assert_eq!(sha1_in(text.as_bytes()).as_deref(), Some(sum));
        }
        assert_eq!(sha1_in(b"<html>"), None);
    }
}
