//! Has the examples in the workspace's README run as tests.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
