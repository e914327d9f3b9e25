//! Tests against real programs: helm 3 and 4, GNU patch, docker-registry, nginx, gpg, strace and pre-commit.

mod gnu_patch;
#[path = "../support/mod.rs"]
mod support;
