//! Why one step of a write failed, and how that is reported.

use std::io::{self, ErrorKind};

use crate::base::error::Error;
use crate::base::finding::Code;

pub(super) type StepResult<T = ()> = Result<T, StepError>;

#[derive(Debug)]
pub(super) enum StepError {
    /// The disk is not as the plan saw it.
    ChangedMeanwhile,
    /// Something has a place that the plan saw as free, such as a file that git ignores.
    InTheWay,
    /// A folder on the way to the file is a symlink.
    Symlink {
        folder: String,
    },
    Io(io::Error),
}

impl StepError {
    /// Classifies a failure to take a place in the package that the plan saw as free.
    pub(super) fn from_taking_place(error: io::Error) -> StepError {
        match error.kind() {
            ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty => StepError::InTheWay,
            _ => StepError::Io(error),
        }
    }

    /// The error to report for a write that was then undone.
    pub(super) fn explain(&self) -> Error {
        match self {
            StepError::ChangedMeanwhile => Error::new(
                Code::HandEdit,
                "this file changed while the command ran, so nothing was written",
                "look at it, then run the command again",
            ),
            StepError::InTheWay => Error::new(
                Code::HandEdit,
                "something that chartpatch did not write is in the way of this file, so nothing \
                 was written",
                "move it away, then run the command again",
            ),
            StepError::Symlink { folder } => Error::invalid(
                symlink_message(folder),
                "replace the link with a real folder",
            ),
            StepError::Io(error) => Error::io("write this file, so nothing was written", error),
        }
    }
}

impl From<io::Error> for StepError {
    fn from(error: io::Error) -> StepError {
        StepError::Io(error)
    }
}

/// For undoing a write, where every failure is reported alike.
impl From<StepError> for io::Error {
    fn from(error: StepError) -> io::Error {
        match error {
            StepError::ChangedMeanwhile | StepError::InTheWay => {
                io::Error::other("something is in the way of a file")
            }
            StepError::Symlink { folder } => io::Error::other(symlink_message(&folder)),
            StepError::Io(error) => error,
        }
    }
}

fn symlink_message(folder: &str) -> String {
    format!("`{folder}` is a symlink, and nothing is written through one")
}
