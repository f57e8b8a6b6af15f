//! A project's result as one zip file. It is written in one piece, so two attempts at a project can never mix.

use std::fs::{self, File};
use std::io::{self, Cursor, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::batch::Row;
use crate::error::{At, Error};
use crate::out;
use crate::report::Report;

const NOTE: &str = "parcel.json";

#[derive(Serialize, Deserialize)]
struct Note {
    row: Row,
    /// The project's out folder on the worker.
    out: PathBuf,
}

/// Packs the row, and the report, the patch and the logs in `out`.
pub fn pack(row: Row, out: &Path) -> Result<Vec<u8>, Error> {
    let pack = || {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file(NOTE, SimpleFileOptions::default())?;
        zip.write_all(&serde_json::to_vec(&Note { row, out: out.to_owned() })?)?;
        for entry in fs::read_dir(out)? {
            let entry = entry?;
            if entry.file_type()?.is_file() {
                zip.start_file(entry.file_name().to_string_lossy(), SimpleFileOptions::default())?;
                io::copy(&mut File::open(entry.path())?, &mut zip)?;
            }
        }
        Ok(zip.finish()?.into_inner())
    };
    pack().at(out)
}

/// Makes `out` what it would be had the project been upgraded here.
pub fn unpack(parcel: &[u8], out: &Path) -> Result<Row, Error> {
    out::clear(out)?;
    let unpack = || {
        let mut zip = ZipArchive::new(Cursor::new(parcel))?;
        let note: Note = serde_json::from_reader(zip.by_name(NOTE)?)?;
        let mut report = None;
        for index in 0..zip.len() {
            let mut file = zip.by_index(index)?;
            match file.name()?.into_owned() {
                // It is written last, since it says that the rest is there.
                name if name == "report.json" => report = Some(serde_json::from_reader::<_, Report>(file)?),
                name if name != NOTE && !name.contains('/') => {
                    io::copy(&mut file, &mut File::create(out.join(name))?)?;
                }
                _ => {}
            }
        }
        Ok((note, report))
    };
    let (Note { mut row, out: there }, report) = unpack().at(out)?;
    if let Some(report) = report {
        Report { out: out.to_owned(), ..report }.write()?;
    }
    row.detail = row.detail.map(|detail| detail.replace(&*there.to_string_lossy(), &out.to_string_lossy()));
    Ok(row)
}
