//! The highest `max_tokens` that a model takes, from the catalogue and from its own errors.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::{Error, Profile, Request};

/// Limits that errors have revealed; 0 while unknown.
#[derive(Debug, Default)]
pub(crate) struct Learned {
    max_output: AtomicU32,
    /// A context window that input and `max_tokens` have to share.
    context: AtomicU32,
}

impl Learned {
    pub(crate) fn ceiling(&self, profile: &Profile, request: &Request<'_>) -> u32 {
        let known = |limit: &AtomicU32| Some(limit.load(Relaxed)).filter(|limit| *limit > 0);
        let shared = known(&self.context).or(profile.context.filter(|context| profile.max_output >= Some(*context)));
        // The bound on the input errs high, so an eighth of the window is left to the output whatever it says.
        let room = shared.map(|context| {
            let input = u32::try_from(request.input_bound()).unwrap_or(u32::MAX);
            context.saturating_sub(input).max(context.div_ceil(8))
        });
        [profile.max_output, known(&self.max_output), room].into_iter().flatten().min().unwrap_or(u32::MAX)
    }

    /// Remembers the limit if `error` blames the `max_tokens` that was sent, and says whether it did.
    pub(crate) fn learn(&self, error: &Error, sent: Option<u32>) -> bool {
        let (Error::Provider(fault), Some(sent)) = (error, sent) else { return false };
        match (fault.max_output, fault.context) {
            (Some(limit @ 1..), _) if sent > limit => self.max_output.store(limit, Relaxed),
            (_, Some(context @ 1..)) if sent > context / 2 => self.context.store(context, Relaxed),
            _ => return false,
        }
        true
    }
}
