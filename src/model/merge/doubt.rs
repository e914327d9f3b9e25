//! What a merge has decided by itself but a person should read, and the words for each case.

use std::fmt;

use crate::base::path::TreePath;
use crate::base::yaml::KeyPath;

/// A warning about a place in the merged tree.
#[derive(Clone, Debug)]
pub(crate) struct Doubt {
    pub(crate) kind: DoubtKind,
    pub(crate) path: TreePath,
    /// `None` if the user has edited the file since the merge.
    pub(crate) line: Option<usize>,
    pub(crate) why: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DoubtKind {
    Adjacent,
    ByKey,
    StaleVersion,
    /// A conflict without markers that the user has gone past.
    Accepted,
}

impl Doubt {
    pub(super) fn new(path: &TreePath, doubt: &LineDoubt) -> Doubt {
        Doubt {
            kind: doubt.reason.kind(),
            path: path.clone(),
            line: Some(doubt.line),
            why: doubt.reason.to_string(),
        }
    }
}

/// The same for a merged text.
pub(super) struct LineDoubt {
    pub(super) line: usize,
    pub(super) reason: DoubtReason,
}

/// Each `quoted` is ready for a message.
pub(super) enum DoubtReason {
    Adjacent,
    /// Both sides add this key, but under different template conditions.
    MayRepeat {
        quoted: String,
    },
    /// Both sides add other defines at one place. These are ours.
    BothDefine {
        quoted: String,
    },
    ByKey(KeyPath, KeyDecision),
    /// A merge by key found that only comments and layout collide.
    OnlyLayout,
    /// The patch adds a line that holds the version `old`, which upstream has replaced in `file`.
    StaleVersion {
        quoted: String,
        old: String,
        new: String,
        file: TreePath,
    },
}

/// How a merge by key has settled one key.
#[derive(PartialEq)]
pub(super) enum KeyDecision {
    /// Only the patch changes it, and upstream changes keys nearby.
    PatchOnly,
    /// Both sides give it the same value.
    Agreed,
    StaysDeleted,
    /// The version in the patch's value has moved as upstream's has. `value` is quoted.
    FollowsVersion {
        old: String,
        new: String,
        value: String,
    },
}

impl DoubtReason {
    fn kind(&self) -> DoubtKind {
        match self {
            Self::Adjacent | Self::MayRepeat { .. } => DoubtKind::Adjacent,
            Self::BothDefine { .. } | Self::ByKey(..) | Self::OnlyLayout => DoubtKind::ByKey,
            Self::StaleVersion { .. } => DoubtKind::StaleVersion,
        }
    }
}

impl fmt::Display for DoubtReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Adjacent => {
                f.write_str("upstream changed a neighbouring line, and both changes were kept")
            }
            Self::MayRepeat { quoted } => write!(
                f,
                "upstream has added {quoted} too, under another condition, and both were kept"
            ),
            Self::BothDefine { quoted } => write!(
                f,
                "upstream adds another `define` where the patch adds {quoted}, and both were kept"
            ),
            Self::ByKey(key, KeyDecision::PatchOnly) => write!(
                f,
                "the patch's change to `{key}` was kept, beside upstream's changes to other keys \
                 or to the layout"
            ),
            Self::ByKey(key, KeyDecision::Agreed) => {
                write!(f, "upstream now gives `{key}` the same value as the patch")
            }
            Self::ByKey(key, KeyDecision::StaysDeleted) => {
                write!(f, "`{key}` stays deleted, though upstream has changed it")
            }
            Self::ByKey(key, KeyDecision::FollowsVersion { old, new, value }) => write!(
                f,
                "`{key}` follows upstream from {old} to {new}, and is now {value}"
            ),
            Self::OnlyLayout => f.write_str("both sides changed only comments or layout here"),
            Self::StaleVersion {
                quoted,
                old,
                new,
                file,
            } => write!(
                f,
                "the patch adds {quoted}, but upstream has moved from {old} to {new} in {file}"
            ),
        }
    }
}
