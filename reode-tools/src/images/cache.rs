//! Results by the hash of their input, within a number of bytes.

use lru::LruCache;
use reode_llm::Content;

pub(super) type Key = [u8; 32];

/// What an entry costs beside its content, so that empty ones are bounded too.
const OVERHEAD: usize = 256;

pub(super) struct Cache {
    entries: LruCache<Key, Vec<Content>>,
    pub bytes: usize,
    pub limit: usize,
}

impl Cache {
    pub fn new(limit: usize) -> Self {
        Self { entries: LruCache::unbounded(), bytes: 0, limit }
    }

    pub fn get(&mut self, key: &Key) -> Option<Vec<Content>> {
        self.entries.get(key).cloned()
    }

    pub fn put(&mut self, key: Key, content: Vec<Content>) {
        if size(&content) > self.limit {
            return;
        }
        self.bytes += size(&content);
        self.bytes -= self.entries.put(key, content).map_or(0, |old| size(&old));
        while self.bytes > self.limit
            && let Some((_, oldest)) = self.entries.pop_lru()
        {
            self.bytes -= size(&oldest);
        }
    }
}

fn size(content: &[Content]) -> usize {
    let each = content.iter().map(|part| match part {
        Content::Text(text) => text.len(),
        Content::Image(image) => image.base64().len(),
    });
    OVERHEAD + each.sum::<usize>()
}
