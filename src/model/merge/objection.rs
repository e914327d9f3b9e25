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
    /// A new line is under other parents than in its author's version.
    Displaced {
        added_by: MergeSide,
        quoted: String,
        from: KeyPath,
        to: KeyPath,
    },
    /// The merged lines give this key a value that does not follow from the two sides' data.
    WrongValue(KeyPath),
    /// Upstream has moved a line that the patch removes from this file.
    RemovalMoved {
        quoted: String,
        from: TreePath,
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
            Self::Displaced {
                added_by,
                quoted,
                from,
                to,
            } => {
                let author = match added_by {
                    MergeSide::Ours => "the patch",
                    MergeSide::Theirs => "upstream",
                };
                let from = position(from);
                let to = position(to);
                write!(f, "{author} adds {quoted} {from}, but it has come {to}")
            }
            Self::WrongValue(key) => write!(
                f,
                "the merged lines give `{key}` a value that the two changes do not add up to"
            ),
            Self::RemovalMoved { quoted, from } => write!(
                f,
                "the patch removes {quoted} from {from}, but upstream has moved it here"
            ),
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
