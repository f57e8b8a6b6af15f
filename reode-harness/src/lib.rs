//! The decisions of a repair loop.
