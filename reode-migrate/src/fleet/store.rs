//! The folder or bucket through which results travel.

use std::fs;
use std::path::Path;

use bytes::Bytes;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt, path};
use serde::{Deserialize, Serialize};

use super::Error;
use crate::error::At;

/// In the out folder, the file with the batch's id.
const ID: &str = ".fleet-id";
/// Lies in the store while the batch runs, so that a worker can tell that it sees the same store.
const MARK: &str = "open";

/// One batch's part of a store. It holds no credentials: each side has its own.
#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    /// An absolute path, or `s3://BUCKET/PREFIX`.
    store: String,
    batch: String,
}

impl Place {
    /// The place of the batch in `out`, which is also the default store.
    pub fn new(store: Option<&str>, out: &Path) -> Result<Self, crate::Error> {
        let store = match store {
            Some(url) if url.starts_with("s3://") && !url.contains(['@', '?']) => url.to_owned(),
            Some(url) if url.contains("://") => {
                return Err(crate::Error::Usage(
                    "--store takes a folder or s3://BUCKET/PREFIX, without credentials".into(),
                ));
            }
            _ => {
                let folder = store.map_or(out, Path::new);
                let real = fs::create_dir_all(folder).and_then(|()| folder.canonicalize()).at(folder)?;
                real.to_string_lossy().into_owned()
            }
        };
        let file = out.join(ID);
        if !file.exists() {
            let id = getrandom::u64().map_err(|error| crate::Error::Bug(error.to_string()))?;
            crate::disk::replace(&file, format!("{id:016x}"))?;
        }
        Ok(Self { store, batch: fs::read_to_string(&file).at(&file)?.trim().to_owned() })
    }
}

pub struct Store {
    objects: Box<dyn ObjectStore>,
    prefix: path::Path,
    name: String,
}

impl Store {
    /// Opens the place for a batch.
    pub async fn create(place: &Place) -> Result<Self, Error> {
        let store = Self::new(place)?;
        store.put(MARK, Vec::new()).await.map(|()| store)
    }

    /// Opens the place for a worker. A folder of the same name on its own disk will not do.
    pub async fn join(place: &Place) -> Result<Self, Error> {
        let unseen = || Error::Unseen(place.store.clone());
        if !place.store.starts_with("s3://") && !Path::new(&place.store).is_dir() {
            return Err(unseen());
        }
        let store = Self::new(place)?;
        store.get(MARK).await?.map(|_| store).ok_or_else(unseen)
    }

    fn new(Place { store, batch }: &Place) -> Result<Self, Error> {
        let opened = || -> object_store::Result<(Box<dyn ObjectStore>, &str)> {
            Ok(match store.strip_prefix("s3://").map(|rest| rest.split_once('/').unwrap_or((rest, ""))) {
                Some((bucket, prefix)) => {
                    (Box::new(AmazonS3Builder::from_env().with_bucket_name(bucket).build()?), prefix)
                }
                None => (Box::new(LocalFileSystem::new_with_prefix(store)?.with_automatic_cleanup(true)), ""),
            })
        };
        let (objects, prefix) = opened().map_err(|error| failed(store, error))?;
        let prefix = prefix.split('/').chain([".fleet", batch]).collect();
        Ok(Self { objects, prefix, name: store.clone() })
    }

    /// A reader finds all of it or nothing.
    pub async fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), Error> {
        self.objects.put(&self.path(name), bytes.into()).await.map(drop).map_err(|error| failed(&self.name, error))
    }

    pub async fn get(&self, name: &str) -> Result<Option<Bytes>, Error> {
        self.if_there(async { self.objects.get(&self.path(name)).await?.bytes().await }.await)
    }

    pub async fn delete(&self, name: &str) -> Result<(), Error> {
        self.if_there(self.objects.delete(&self.path(name)).await).map(drop)
    }

    /// For when the batch has all its results.
    pub async fn close(&self) -> Result<(), Error> {
        self.delete(MARK).await
    }

    fn path(&self, name: &str) -> path::Path {
        self.prefix.parts().chain([name.into()]).collect()
    }

    fn if_there<T>(&self, result: object_store::Result<T>) -> Result<Option<T>, Error> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(failed(&self.name, error)),
        }
    }
}

/// S3 quotes the request's credentials in the body of some refusals, so the body is left out.
fn failed(store: &str, error: object_store::Error) -> Error {
    let text = error.to_string();
    let cause = text.split('<').next().unwrap_or_default().trim_end_matches([' ', ':']);
    Error::Store { store: store.to_owned(), cause: cause.to_owned() }
}
