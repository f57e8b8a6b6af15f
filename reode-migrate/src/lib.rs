//! Upgrades a Java Maven project and proves that nothing broke.

mod text;
mod xml;
