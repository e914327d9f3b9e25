//! User stories, run through the built program. They need only git, and contact only servers that
//! they start.

#![cfg(unix)]

mod adopt;
mod adopting;
mod bad_input;
mod branches;
mod check;
mod credentials;
mod example;
mod explaining;
mod false_passes;
mod formats;
mod from;
mod git_states;
mod git_view;
mod hints;
mod landing;
mod library;
mod lock_format;
mod lost_work;
mod many_packages;
mod moved;
mod network;
mod offline;
mod output;
mod overlays;
mod packed;
mod parent;
mod patches;
mod paused;
mod registries;
mod render_key;
mod review;
mod series;
mod series_editing;
mod shared_patches;
mod sources;
mod stamps;
mod status;
mod subcharts;
#[path = "../support/mod.rs"]
mod support;
mod teammates;
mod together;
mod transforms;
mod unchecked;
mod untracked;
mod update;
mod upgrade;
mod upgrade_choices;
mod upgrade_conflicts;
