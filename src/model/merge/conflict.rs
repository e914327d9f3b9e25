//! What a merge leaves to a person, and the words for each reason.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::Tree;
use crate::base::yaml::KeyPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ConflictKind {
    /// The file has conflict markers.
    Lines,
    /// One side deleted the file, or there is no text to merge. No markers can show that, so the
    /// user must choose.
    Whole,
    /// The file has both sides' changes and no markers, but the result is in doubt. The user may
    /// accept it as it stands.
    Unmarked,
}

/// A place where two changes collide.
///
/// A paused upgrade keeps its conflicts on disk, so the serialised form is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Conflict {
    pub(crate) path: TreePath,
    pub(crate) kind: ConflictKind,
    /// The line of the opening marker, or the line in doubt.
    pub(crate) line: Option<usize>,
    pub(crate) why: String,
    /// How long this file's markers are. They are longer than any look-alike in it.
    pub(crate) marker_length: usize,
    #[serde(skip)]
    pub(crate) choices: ConflictChoices,
    /// The YAML key that both sides change, if the conflict is over one.
    #[serde(skip)]
    pub(crate) key: Option<KeyPath>,
}

/// What there is to choose from, where no markers show it.
#[derive(Clone, Debug, Default)]
pub(crate) struct ConflictChoices {
    pub(crate) ours: Option<Entry>,
    pub(crate) theirs: Option<Entry>,
}

impl ConflictChoices {
    /// The file at `path` with the patch's changes, or without them.
    pub(super) fn between(merged: &Tree, theirs: &Tree, path: &TreePath) -> ConflictChoices {
        ConflictChoices {
            ours: merged.get(path).cloned(),
            theirs: theirs.get(path).cloned(),
        }
    }
}

impl Conflict {
    pub(super) fn marked(path: &TreePath, marked: &LineConflict, marker_length: usize) -> Conflict {
        Conflict {
            path: path.clone(),
            kind: ConflictKind::Lines,
            line: Some(marked.line),
            why: marked.reason.to_string(),
            marker_length,
            choices: ConflictChoices::default(),
            key: match &marked.reason {
                ConflictReason::Key(clash) => Some(clash.key.clone()),
                _ => None,
            },
        }
    }

    pub(super) fn unmarked(
        path: &TreePath,
        line: Option<usize>,
        why: String,
        choices: ConflictChoices,
    ) -> Conflict {
        Conflict {
            path: path.clone(),
            kind: ConflictKind::Unmarked,
            line,
            why,
            marker_length: 0,
            choices,
            key: None,
        }
    }

    pub(super) fn whole_file(
        path: &TreePath,
        reason: &ConflictReason,
        ours: Option<&Entry>,
        theirs: Option<&Entry>,
    ) -> Conflict {
        Conflict {
            path: path.clone(),
            kind: ConflictKind::Whole,
            line: None,
            why: reason.to_string(),
            marker_length: 0,
            choices: ConflictChoices {
                ours: ours.cloned(),
                theirs: theirs.cloned(),
            },
            key: None,
        }
    }
}

/// One set of conflict markers in a merged text.
pub(super) struct LineConflict {
    /// The number of the opening marker's line.
    pub(super) line: usize,
    pub(super) reason: ConflictReason,
}

#[derive(Clone)]
pub(super) enum ConflictReason {
    BothAddLines,
    BothChangeLines,
    /// One side ends the file without a newline, and the other adds lines after that.
    BothChangeEnd,
    /// Both sides add this, which is already quoted for a message.
    Repeats(String),
    Key(KeyClash),
    BothChangeComment,
    /// Another reason, for lines that lie under this key.
    Under(KeyPath, Box<ConflictReason>),
    DeletedByThem,
    DeletedByUs,
    NotText,
    /// The lines would have to be merged, but a version's content is not known.
    ContentUnknown,
    /// Either this other file or the one in conflict would have to be a folder.
    Obstructed(TreePath),
}

impl fmt::Display for ConflictReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BothAddLines => f.write_str("upstream and the patch both add lines here"),
            Self::BothChangeLines => f.write_str("upstream and the patch both change these lines"),
            Self::BothChangeEnd => {
                f.write_str("upstream and the patch both change the end of the file")
            }
            Self::Repeats(quoted) => write!(
                f,
                "upstream has added {quoted} too, so a merge would repeat it"
            ),
            Self::Key(clash) => clash.fmt(f),
            Self::BothChangeComment => {
                f.write_str("upstream and the patch both change this comment")
            }
            Self::Under(parent, reason) => write!(f, "under `{parent}`, {reason}"),
            Self::DeletedByThem => {
                f.write_str("upstream deleted this file, which the patch changes")
            }
            Self::DeletedByUs => f.write_str("upstream changed this file, which the patch deletes"),
            Self::NotText => {
                f.write_str("upstream and the patch both change this file, which is not text")
            }
            Self::ContentUnknown => f.write_str(
                "upstream and the patch both change this file, whose content is not available",
            ),
            Self::Obstructed(other) => write!(f, "it cannot exist beside `{other}`"),
        }
    }
}

/// A key that both sides change. Its values are ready for a message, and `None` where it is absent.
#[derive(Clone)]
pub(super) struct KeyClash {
    pub(super) key: KeyPath,
    pub(super) base: Option<String>,
    pub(super) ours: String,
    pub(super) theirs: Option<String>,
}

impl fmt::Display for KeyClash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let KeyClash { key, ours, .. } = self;
        let had = self.base.as_deref().unwrap_or("nothing");
        let has = self.theirs.as_deref().unwrap_or("nothing");
        write!(
            f,
            "for `{key}` upstream had {had} and now has {has}, and the patch sets {ours}"
        )
    }
}
