//! What the test suites share: a sandbox with an empty environment, a web server, and charts.

#![allow(
    dead_code,
    unused_imports,
    unreachable_pub,
    reason = "each suite uses its own part"
)]

pub mod charts;
pub mod corpus;
mod example;
pub mod platform;
pub mod programs;
pub mod registry;
pub mod sandbox;
pub mod server;
mod transcript;

pub use charts::*;
pub use sandbox::*;
pub use server::*;
