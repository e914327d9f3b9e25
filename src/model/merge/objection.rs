//! Why a merge that needs no markers still cannot be trusted, and the words for each reason.

use std::fmt;

use super::author::MergeSide;
use crate::base::path::TreePath;
use crate::base::yaml::KeyPath;

/// An objection to a line of a merged text.
pub(super) struct LineObjection {
    pub(super) line: usize,
    pub(super) objection: Objection,
}

/// Each `quoted` is ready for a message.
pub(super) enum Objection {
    /// With what is wrong.
    Unbalanced(String),
    DefinedTwice {
        quoted: String,
        /// The file that has the other one.
        other: TreePath,
    },
    /// With the parser's message.
    NotYaml(String),
    KeyTwice(KeyPath),
    AnchorTwice {
        quoted: String,
    },
    Undeclared {
        quoted: String,
    },
    /// The patch renames a key to this one, and upstream changes what is under the old name.
    Renamed(KeyPath),
    /// A new line is in another place than in its author's version.
    Displaced {
        added_by: MergeSide,
        quoted: String,
        place: Place,
    },
    /// The merged lines give this key a value that does not follow from the two sides' data.
    WrongValue(KeyPath),
    /// Upstream has moved a line that the patch removes from this file.
    RemovalMoved {
        quoted: String,
        from: TreePath,
    },
    /// The result has a Kubernetes object that the patch removes.
    ObjectIsBack {
        object: String,
    },
    /// An object that the patch leaves alone is not as upstream has it.
    WrongObject {
        object: String,
    },
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unbalanced(fault) => {
                write!(f, "the template's blocks no longer balance: {fault}")
            }
            Self::DefinedTwice { quoted, other } => write!(
                f,
                "the `define` {quoted} now occurs twice in the chart, here and in {other}"
            ),
            Self::NotYaml(fault) => write!(f, "the file no longer parses as YAML: {fault}"),
            Self::KeyTwice(key) => write!(f, "the file now has the key `{key}` twice"),
            Self::AnchorTwice { quoted } => write!(f, "the file now has the anchor {quoted} twice"),
            Self::Undeclared { quoted } => write!(f, "the variable {quoted} is no longer declared"),
            Self::Renamed(key) => write!(
                f,
                "the patch renames a key, and upstream's change under it has moved to `{key}`"
            ),
            Self::Displaced {
                added_by,
                quoted,
                place,
            } => {
                let author = match added_by {
                    MergeSide::Ours => "the patch",
                    MergeSide::Theirs => "upstream",
                };
                write!(f, "{author} adds {quoted}{place}")
            }
            Self::WrongValue(key) => write!(
                f,
                "merging the lines gives `{key}` a value that neither change intended"
            ),
            Self::RemovalMoved { quoted, from } => write!(
                f,
                "the patch removes {quoted} from {from}, but upstream has moved it here"
            ),
            Self::ObjectIsBack { object } => {
                write!(f, "the patch removes {object}, but it is still here")
            }
            Self::WrongObject { object } => write!(
                f,
                "the patch leaves {object} alone, but merging the lines has changed it"
            ),
        }
    }
}

/// Where a line has come.
pub(super) enum Place {
    Under { from: KeyPath, to: KeyPath },
    OtherDocument,
    OtherBranch,
    OtherDot,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Under { from, to } if from == to => {
                write!(f, " under `{from}`, but another item has taken that place")
            }
            Self::Under { from, to } => {
                write!(f, " {}, but it ended up {}", position(from), position(to))
            }
            Self::OtherDocument => f.write_str(", but it ended up in another document"),
            Self::OtherBranch => f.write_str(", but it ended up in another branch or `define`"),
            Self::OtherDot => {
                f.write_str(", but it ended up in a `with` or `range`, which changes its `.`")
            }
        }
    }
}

fn position(parent: &KeyPath) -> String {
    if parent.is_root() {
        "at the top level".to_owned()
    } else {
        format!("under `{parent}`")
    }
}
