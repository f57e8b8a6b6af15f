//! Maven 3's encrypted passwords.

use std::path::Path;

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockModeDecrypt, KeyIvInit};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::xml::Document;

/// Maven's fixed passphrase for the master password.
const MASTER_PASSPHRASE: &str = "settings.security";

/// The master password in `settings-security.xml`, or in the file that it points to.
pub fn master(file: &Path) -> Option<String> {
    let read = |file: &Path| Some(Document::parse(std::fs::read(file).ok()?).ok()?.root);
    let mut root = read(file)?;
    if let Some(relocation) = root.text("relocation") {
        root = read(Path::new(relocation))?;
    }
    decrypt(ciphertext(root.text("master")?)?, MASTER_PASSPHRASE)
}

/// What stands between the braces of an encrypted password. A comment may surround them.
pub fn ciphertext(password: &str) -> Option<&str> {
    Some(password.split_once('{')?.1.split_once('}')?.0)
}

/// The bytes are a salt, the length of a trailing filler, the AES-CBC blocks and that filler.
pub fn decrypt(ciphertext: &str, passphrase: &str) -> Option<String> {
    let mut bytes = BASE64_STANDARD.decode(ciphertext.split_whitespace().collect::<String>()).ok()?;
    let (salt, rest) = bytes.split_at_mut_checked(8)?;
    let (filler, rest) = rest.split_first_mut()?;
    let length = rest.len().checked_sub(usize::from(*filler))?;
    let secret = Sha256::new().chain_update(passphrase).chain_update(salt).finalize();
    let cipher = cbc::Decryptor::<aes::Aes128>::new_from_slices(&secret[..16], &secret[16..]).ok()?;
    String::from_utf8(cipher.decrypt_padded::<Pkcs7>(&mut rest[..length]).ok()?.to_vec()).ok()
}
