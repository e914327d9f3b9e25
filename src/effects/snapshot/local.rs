//! Follows the paths of local sources and keyrings, which start at the package and must stay in
//! the repository.
//!
//! The system cannot do this for us, because the links on the way may exist only in git.

use std::path::{Path, PathBuf};

use super::{At, EntryKind, Snapshot, lfs, read};
use crate::base::error::{Error, Result};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::effects::source::LocalFiles;
use crate::effects::workspace::real_path;

/// A longer chain of links is taken for a loop, as Linux does.
const MAX_LINKS: usize = 40;

/// Where a local path leads.
pub(crate) struct PathEnd {
    /// From the workspace's root.
    pub(crate) rooted: String,
    /// `None` if nothing is there.
    pub(crate) kind: Option<EntryKind>,
}

/// Follows `address` part by part, and each link that it meets.
pub(super) fn follow(snapshot: &Snapshot, address: &str) -> Result<PathEnd> {
    let mut follower = PathFollower {
        snapshot,
        address,
        here: snapshot.package.dir.clone(),
        parts_ahead: Vec::new(),
    };
    follower.head_for(address)?;
    let mut kind = Some(EntryKind::Folder);
    let mut links_followed = 0;
    while let Some(part) = follower.parts_ahead.pop() {
        follower.step(&part)?;
        kind = snapshot.rooted_kind(&follower.here)?;
        if kind != Some(EntryKind::Link) {
            continue;
        }
        let link = read::file(snapshot, &follower.here, Limit::Patch)?;
        follower.here = path::parent(&follower.here).to_owned();
        links_followed += 1;
        if links_followed > MAX_LINKS {
            kind = None;
            break;
        }
        follower.head_for(&String::from_utf8_lossy(link.bytes()))?;
    }
    Ok(PathEnd {
        rooted: follower.here,
        kind,
    })
}

struct PathFollower<'a> {
    snapshot: &'a Snapshot,
    /// The path as the user wrote it, for errors.
    address: &'a str,
    /// The rooted path that has been reached.
    here: String,
    /// A stack, with the next part on top.
    parts_ahead: Vec<String>,
}

impl PathFollower<'_> {
    /// Puts the parts of `target` before those that are still ahead.
    fn head_for(&mut self, target: &str) -> Result<()> {
        let relative = if Path::new(target).has_root() {
            self.here.clear();
            let workspace = &self.snapshot.package.workspace;
            let real = real_path(Path::new(target));
            workspace.inside(&real).ok_or_else(|| self.outside())?
        } else {
            target.to_owned()
        };
        let parts = relative.rsplit('/').map(str::to_owned);
        self.parts_ahead.extend(parts);
        Ok(())
    }

    fn step(&mut self, part: &str) -> Result<()> {
        let is_name = !matches!(part, "" | "." | "..");
        if is_name && TreePath::parse(part).is_err() {
            return Err(self.outside());
        }
        self.here = path::resolve(&self.here, part).ok_or_else(|| self.outside())?;
        Ok(())
    }

    fn outside(&self) -> Error {
        let address = self.address;
        Error::invalid(
            format!("`{address}` is outside the repository, or in its `.git`"),
            "copy it into the repository, or give a URL and map it to this folder with \
             CHARTPATCH_MIRRORS",
        )
    }
}

impl LocalFiles for Snapshot {
    fn read(&self, address: &str, limit: Limit) -> Result<Vec<u8>> {
        let end = follow(self, address)?;
        if end.kind != Some(EntryKind::File) {
            let hint = if self.is_working_tree() {
                "a local path starts at the package; a URL starts with https://"
            } else {
                "it is read from git here, so `git add` it"
            };
            let message = format!("there is no file `{address}`");
            return Err(Error::unavailable(message, hint));
        }
        let file = read::file(self, &end.rooted, limit)?;
        let Ok(path) = TreePath::parse(&end.rooted) else {
            return Ok(file.bytes().to_vec());
        };
        match lfs::content(&self.of_folder(""), &path, &file)? {
            Some(real) => Ok(real.bytes().to_vec()),
            None => Err(lfs::not_fetched().at(address)),
        }
    }

    fn locate(&self, address: &str) -> Result<PathBuf> {
        let working_tree = Snapshot::new(&self.package, At::Disk)?;
        let end = follow(&working_tree, address)?;
        Ok(self.package.workspace.root.join(end.rooted))
    }

    fn root(&self) -> &Path {
        &self.package.workspace.root
    }
}
