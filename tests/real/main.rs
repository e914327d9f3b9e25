//! Tests against real programs: helm 3 and 4, GNU patch, docker-registry, nginx, gpg, strace,
//! pre-commit, and the programs that recipes call: make, sed, gawk and yq.

mod action;
mod dependencies;
mod faults;
mod gnu_patch;
mod install;
mod merges;
mod private;
mod ranges;
mod recipes;
mod render;
mod renovate;
mod sarif;
mod sequences;
#[path = "../support/mod.rs"]
mod support;
mod unpacking;
