//! Checks and verdicts for the work of agents.
