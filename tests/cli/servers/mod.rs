//! Servers that behave as the well-known services document it, and checkouts as CI leaves them.

mod archives;
mod checkouts;
mod digests;
mod git_hosts;
mod private;
mod rate_limits;

use crate::support::*;

/// A package whose only entry has these `keys`.
fn asking_for(keys: &str) -> World {
    let world = World::new();
    let keys = keys.replace("URL", &world.server.url);
    world.write("chartpatch.yaml", format!("charts:\n- {{{keys}}}\n"));
    world
}

pub(crate) fn pointer_to(content: &[u8]) -> String {
    let (hash, size) = (sha256(content), content.len());
    format!("version https://git-lfs.github.com/spec/v1\noid sha256:{hash}\nsize {size}\n")
}
