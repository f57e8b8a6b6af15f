//! Where sessions are kept.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use super::StoreError;
use crate::task::lock;

/// Where [`Session`](super::Session)s are kept: tables of named cells. All merging is done above it.
#[async_trait]
pub trait SessionStore: Debug + Send + Sync {
    /// Every cell of the table as a name and a value, read at one moment.
    async fn read(&self, table: &str) -> Result<Vec<(String, String)>, StoreError>;

    /// In one atomic step: if a cell named in `unless` exists, returns that name; else sets all the `cells`.
    async fn write(
        &self,
        table: &str,
        cells: &[(String, String)],
        unless: &[&str],
    ) -> Result<Option<String>, StoreError>;

    /// Forgets the table.
    async fn remove(&self, table: &str) -> Result<(), StoreError>;
}

#[async_trait]
impl<T: SessionStore + ?Sized> SessionStore for Arc<T> {
    async fn read(&self, table: &str) -> Result<Vec<(String, String)>, StoreError> {
        T::read(self, table).await
    }

    async fn write(
        &self,
        table: &str,
        cells: &[(String, String)],
        unless: &[&str],
    ) -> Result<Option<String>, StoreError> {
        T::write(self, table, cells, unless).await
    }

    async fn remove(&self, table: &str) -> Result<(), StoreError> {
        T::remove(self, table).await
    }
}

/// Sessions that last as long as the process. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct MemorySessions(Arc<Mutex<HashMap<String, HashMap<String, String>>>>);

impl MemorySessions {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

#[async_trait]
impl SessionStore for MemorySessions {
    async fn read(&self, table: &str) -> Result<Vec<(String, String)>, StoreError> {
        Ok(lock(&self.0).get(table).cloned().into_iter().flatten().collect())
    }

    async fn write(
        &self,
        table: &str,
        cells: &[(String, String)],
        unless: &[&str],
    ) -> Result<Option<String>, StoreError> {
        let mut tables = lock(&self.0);
        let table = tables.entry(table.into()).or_default();
        let present = unless.iter().find(|name| table.contains_key(**name));
        if present.is_none() {
            table.extend(cells.iter().cloned());
        }
        Ok(present.map(|name| name.to_string()))
    }

    async fn remove(&self, table: &str) -> Result<(), StoreError> {
        lock(&self.0).remove(table);
        Ok(())
    }
}
