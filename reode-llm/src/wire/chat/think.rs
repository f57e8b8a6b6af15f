//! Separates the reasoning that some servers leave between `<think>` tags at the start of the text.

use std::mem;

use crate::{Chunk, wire::Out};

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// Each state holds the text that could still turn out to be part of a tag.
pub(super) enum Think {
    Start(String),
    Inside(String),
    /// Skipping the white space after the closing tag.
    After,
    Text,
}

impl Think {
    pub(super) fn push(&mut self, text: String, out: &mut Out) {
        match mem::replace(self, Self::Text) {
            Self::Text => out.push(Chunk::Text(text)),
            Self::After => match text.trim_start() {
                "" => *self = Self::After,
                text => out.push(Chunk::Text(text.into())),
            },
            Self::Start(held) => {
                let held = held + &text;
                // Endless white space is text, so that it is not searched again and again.
                let start = if held.len() - text.len() < 64 { held.trim_start() } else { &held };
                if let Some(rest) = start.strip_prefix(OPEN) {
                    *self = Self::Inside(String::new());
                    self.push(rest.into(), out);
                } else if OPEN.starts_with(start) {
                    *self = Self::Start(held);
                } else {
                    out.push(Chunk::Text(held));
                }
            }
            Self::Inside(held) => {
                let mut held = held + &text;
                let closed = held.find(CLOSE);
                let partial = || held.rfind('<').filter(|at| CLOSE.starts_with(&held[*at..]));
                let rest = held.split_off(closed.or_else(partial).unwrap_or(held.len()));
                out.extend((!held.is_empty()).then_some(Chunk::Reasoning(held)));
                match rest.strip_prefix(CLOSE) {
                    Some(text) => {
                        *self = Self::After;
                        self.push(text.into(), out);
                    }
                    None => *self = Self::Inside(rest),
                }
            }
        }
    }

    pub(super) fn flush(&mut self, out: &mut Out) {
        match mem::replace(self, Self::Text) {
            Self::Start(held) if !held.is_empty() => out.push(Chunk::Text(held)),
            Self::Inside(held) if !held.is_empty() => out.push(Chunk::Reasoning(held)),
            _ => {}
        }
    }
}
