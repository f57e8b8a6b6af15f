//! A typed state-graph runtime.
