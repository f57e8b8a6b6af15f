use std::path::PathBuf;

/// There is no folder to keep downloads in.
#[derive(Debug, thiserror::Error)]
#[error("cannot tell where the user's cache is; set REODE_CACHE to the absolute path of a folder")]
#[non_exhaustive]
pub struct CacheError;

/// The folder for downloads: `$REODE_CACHE`, else `reode` in the user's cache folder.
///
/// The path is absolute. The folder may not exist yet.
pub fn cache_dir() -> Result<PathBuf, CacheError> {
    match std::env::var_os("REODE_CACHE").filter(|folder| !folder.is_empty()) {
        Some(folder) => std::path::absolute(folder).map_err(|_| CacheError),
        None => {
            dirs::cache_dir().filter(|cache| cache.is_absolute()).map(|cache| cache.join("reode")).ok_or(CacheError)
        }
    }
}
