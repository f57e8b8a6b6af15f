//! Putting an unpacked package into its prefix.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use rattler::install::link::copy_and_replace_cstring_placeholder;
use rattler::install::{InstallDriver, InstallOptions, link_package};
use rattler_conda_types::package::{FileMode, PathsJson};
use rattler_conda_types::prefix::Prefix;
use rattler_conda_types::{PrefixRecord, RepoDataRecord};

use super::conda::Result;

/// Larger binaries are rewritten in pieces.
const LARGE: u64 = 8 << 20;
/// How much of a file is in memory at a time, give or take a string.
const PIECE: u64 = 1 << 20;

/// rattler maps a whole file into memory to put the prefix's path in it, and one file of a JDK has 140 MB. So large
/// binaries are linked as they are, and rewritten here in pieces. On macOS they stay with rattler, which signs them.
pub(super) async fn link(
    record: RepoDataRecord,
    unpacked: &Path,
    prefix: &Prefix,
    driver: &InstallDriver,
    options: InstallOptions,
) -> Result<()> {
    let mut paths = PathsJson::from_package_directory_with_deprecated_fallback(unpacked)?;
    let mut held_back = HashMap::new();
    for entry in paths.paths.iter_mut().filter(|it| cfg!(target_os = "linux") && it.size_in_bytes > Some(LARGE)) {
        if let Some(binary) = entry.prefix_placeholder.take_if(|it| it.file_mode == FileMode::Binary) {
            held_back.insert(entry.relative_path.clone(), binary.placeholder);
        }
    }
    let linked = link_package(unpacked, prefix, driver, InstallOptions { paths_json: Some(paths), ..options }).await?;

    let target = prefix.path().to_str().ok_or("the cache's path is not UTF-8")?;
    for entry in &linked {
        if let Some(placeholder) = held_back.get(entry.original_path.as_ref().unwrap_or(&entry.relative_path)) {
            let path = prefix.path().join(&entry.relative_path);
            // It may be a hard link into the shared downloads, which must stay as they are.
            let source = File::open(&path)?;
            fs::remove_file(&path)?;
            let copy = File::create_new(&path)?;
            copy.set_permissions(source.metadata()?.permissions())?;
            relocate(source, copy, placeholder, target, PIECE)?;
        }
    }
    let record = PrefixRecord::from_repodata_record(record, linked);
    Ok(record.write_to_path(prefix.path().join("conda-meta").join(record.file_name()), false)?)
}

fn relocate(source: impl Read, mut copy: impl Write, placeholder: &str, target: &str, size: u64) -> io::Result<()> {
    let (mut source, mut piece) = (BufReader::new(source), Vec::new());
    while source.by_ref().take(size).read_to_end(&mut piece)? > 0 {
        // Four NULs end a C string of any width.
        while !piece.ends_with(&[0; 4]) && source.read_until(0, &mut piece)? > 0 {}
        copy_and_replace_cstring_placeholder(&piece, &mut copy, placeholder, target)?;
        piece.clear();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_any_size_give_the_same_file() {
        let file = b"x/build/lib:/build/bin\0\0\0\0y\0/build\0\0\0\0z";
        for size in 1..50 {
            let mut copy = Vec::new();
            relocate(&file[..], &mut copy, "/build", "/opt", size).unwrap();
            assert_eq!(copy, b"x/opt/lib:/opt/bin\0\0\0\0\0\0\0\0y\0/opt\0\0\0\0\0\0z", "{size}");
        }
    }
}
