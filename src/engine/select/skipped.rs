//! The folders that the search for packages could not enter, and the warning about each.

use super::warning_outcome;
use crate::base::error::Error;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::outcome::Outcome;
use crate::effects::workspace::Package;
use crate::engine::context::Context;

pub(crate) struct Skipped {
    pub(crate) folder: Package,
    pub(crate) reason: SkipReason,
}

#[derive(Clone, PartialEq)]
pub(crate) enum SkipReason {
    Sparse,
    NotUtf8,
    BehindLink,
    /// With the system's message.
    Unreadable(String),
}

impl Skipped {
    /// Whether it is known to be a package, and not only a place where one may be.
    pub(super) fn is_a_package(&self) -> bool {
        !matches!(self.reason, SkipReason::Unreadable(_))
    }

    pub(super) fn outcome<D>(&self, cx: &Context) -> Outcome<D> {
        let warning = Finding::new(Code::NotChecked, self.message())
            .at(&self.folder.dir)
            .with_hint(self.hint());
        warning_outcome(cx, &self.folder, warning)
    }

    /// For a command that has nothing else to work on.
    pub(crate) fn error(&self) -> Error {
        let root = Package::new(&self.folder.workspace, "");
        let mut hint = self.hint();
        hint.set_viewpoint(&root.viewpoint(None).into());
        Error::unavailable(self.message(), hint).at(self.folder.shown(""))
    }

    fn message(&self) -> String {
        match &self.reason {
            SkipReason::Sparse => "the sparse checkout leaves this package out".to_owned(),
            SkipReason::NotUtf8 => "this package is skipped, as its path is not UTF-8".to_owned(),
            SkipReason::BehindLink => {
                "git tracks a package here, but a symlink now leads out of the repository"
                    .to_owned()
            }
            SkipReason::Unreadable(error) => {
                format!("cannot search this folder for packages: {error}")
            }
        }
    }

    /// Its paths start at the workspace's root.
    fn hint(&self) -> Hint {
        match self.reason {
            SkipReason::Sparse => self.sparse_hint(),
            SkipReason::NotUtf8 => "rename the folder".into(),
            SkipReason::BehindLink => "put the folder back in place of the symlink".into(),
            SkipReason::Unreadable(_) => {
                "make it readable, or give the folders of the packages as arguments".into()
            }
        }
    }

    fn sparse_hint(&self) -> Hint {
        let dir = &self.folder.dir;
        // Outside cone mode, git takes this command only at the root.
        let sparse_checkout = Run::Git.arg("-C").path("").arg("sparse-checkout");
        let check_out = if dir.is_empty() {
            sparse_checkout.arg("disable")
        } else {
            sparse_checkout.arg("add").arg(dir)
        };
        let check_index = Run::Check.arg("--staged").scope(dir);
        hint!(
            "check it out with {}, or check git's copy with {}",
            check_out,
            check_index
        )
    }
}
