//! A sandbox for commands, and the programs that they need.
