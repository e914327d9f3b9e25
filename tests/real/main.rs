//! Tests against real programs: helm 3 and 4, GNU patch, docker-registry, nginx, gpg, strace and
//! pre-commit.

mod dependencies;
mod faults;
mod gnu_patch;
mod install;
mod merges;
mod private;
mod ranges;
mod render;
mod sequences;
#[path = "../support/mod.rs"]
mod support;
mod unpacking;
