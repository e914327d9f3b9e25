//! Local sources and keyrings: paths from the package that must stay in the repository.

use std::path::{Path, PathBuf};

use super::{EntryKind, Snapshot};
use crate::base::error::{Error, Result};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::effects::source::Local;
use crate::effects::workspace::real_path;

impl Snapshot {
    /// Follows `address` part by part, links too, to a rooted path and what is there.
    pub(crate) fn follow(&self, address: &str) -> Result<(String, Option<EntryKind>)> {
        let hint = "copy it into the repository, or give a URL and map it to this folder with CHARTPATCH_MIRRORS";
        let outside = || {
            Error::invalid(
                format!("`{address}` lies outside the repository, or in its `.git`"),
                hint,
            )
        };
        let (mut here, mut ahead, mut kind) = (
            self.package.dir.clone(),
            Vec::new(),
            Some(EntryKind::Folder),
        );
        let head_for = |target: &str, here: &mut String, ahead: &mut Vec<String>| {
            let mut target = target.to_owned();
            if Path::new(&target).has_root() {
                target = self
                    .package
                    .workspace
                    .inside(&real_path(Path::new(&target)))
                    .ok_or_else(outside)?;
                here.clear();
            }
            ahead.extend(target.rsplit('/').map(str::to_owned));
            Ok::<_, Error>(())
        };
        head_for(address, &mut here, &mut ahead)?;
        let mut hops = 0;
        while let Some(part) = ahead.pop() {
            if !matches!(part.as_str(), "" | "." | "..") && TreePath::parse(&part).is_err() {
                return Err(outside());
            }
            here = path::resolve(&here, &part).ok_or_else(outside)?;
            kind = self.rooted_kind(&here)?;
            if kind == Some(EntryKind::Link) {
                hops += 1;
                let target = self
                    .read_rooted(std::slice::from_ref(&here), Limit::Patch)?
                    .remove(0);
                here = path::parent(&here).to_owned();
                if hops > 40 {
                    return Ok((here, None));
                }
                head_for(
                    &String::from_utf8_lossy(target.bytes()),
                    &mut here,
                    &mut ahead,
                )?;
            }
        }
        Ok((here, kind))
    }
}

impl Local for Snapshot {
    fn read(&self, address: &str, limit: Limit) -> Result<Vec<u8>> {
        let (rooted, kind) = self.follow(address)?;
        if kind != Some(EntryKind::File) {
            let hint = if self.files.is_some() {
                "it is read from git here, so `git add` it"
            } else {
                "a local path starts at the package; a URL starts with https://"
            };
            return Err(Error::unavailable(
                format!("there is no file `{address}`"),
                hint,
            ));
        }
        Ok(self.read_rooted(&[rooted], limit)?[0].bytes().to_vec())
    }

    fn locate(&self, address: &str) -> Result<PathBuf> {
        Ok(self.package.workspace.root.join(
            Snapshot::new(&self.package, super::At::Disk)?
                .follow(address)?
                .0,
        ))
    }
}
