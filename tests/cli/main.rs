//! User stories, run through the built program. They need only git, and contact only servers that
//! they start.

#![cfg(unix)]

mod adopt;
mod bad_input;
mod check;
mod credentials;
mod example;
mod explaining;
mod formats;
mod git_states;
mod git_view;
mod library;
mod network;
mod offline;
mod output;
mod patches;
mod registries;
mod review;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod together;
mod update;
mod upgrade;
mod upgrade_conflicts;
