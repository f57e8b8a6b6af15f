use reode_graph::{
    Journal, JournalError,
    journal::{SqliteStore, conformance},
};
use tempfile::TempDir;

struct File {
    url: String,
    _folder: TempDir,
}

impl File {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { url: format!("sqlite:{}/실행 기록?.db", folder.path().display()), _folder: folder }
    }

    fn path(&self) -> &str {
        &self.url["sqlite:".len()..]
    }
}

super::each_scenario!(File::new());

#[tokio::test]
async fn conforms_after_many_open_a_new_file_at_once() {
    let file = File::new();
    let stores = futures::future::try_join_all((0..8).map(|_| SqliteStore::open(file.path()))).await.unwrap();
    conformance(&stores[0]).await.unwrap();
}

#[tokio::test]
async fn refuses_another_format() {
    let file = File::new();
    Journal::sqlite(file.path()).await.unwrap();
    rusqlite::Connection::open(file.path()).unwrap().execute("UPDATE reode_journal SET format = 2", []).unwrap();
    assert!(matches!(Journal::sqlite(file.path()).await, Err(JournalError::Format { found: 2 })));
}

#[tokio::test]
async fn names_and_keeps_a_file_that_is_no_database() {
    let (file, text) = (File::new(), "my notes, which are not a database\n".repeat(10));
    std::fs::write(file.path(), &text).unwrap();
    let error = Journal::sqlite(file.path()).await.unwrap_err().to_string();
    assert!(error.contains(file.path()) && error.contains("not a database"), "{error}");
    assert_eq!(std::fs::read_to_string(file.path()).unwrap(), text);
}
