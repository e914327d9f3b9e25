//! The finding that stops work on a package.

use std::{fmt, io};

use crate::base::digest::Digest;
use crate::base::finding::{Code, Finding};
use crate::base::hint::Hint;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why work could not go on. Drift is never an `Error`: it is a finding in a report.
#[derive(Clone, Debug)]
pub struct Error {
    finding: Box<Finding>,
    kind: ErrorKind,
}

/// What a caller may need to tell apart among errors that share a [`Code`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// One of the limits was passed. The hint says how to raise it, and should be kept.
    LimitExceeded,
    /// A source has nothing below the folder that was asked for.
    NoFiles,
    /// A download is not what its index lists, and nothing else vouches for it.
    WrongIndexDigest {
        served: Digest,
    },
    /// A source has other versions than the one asked for, and the hint lists some.
    OtherVersions,
    /// A path leads to no package.
    NoPackages,
    /// Git could not fetch from a source.
    GitUnreachable,
    Other,
}

impl Error {
    pub(crate) fn new(code: Code, message: impl Into<String>, hint: impl Into<Hint>) -> Error {
        Finding::new(code, message).with_hint(hint).into()
    }

    pub(crate) fn invalid(message: impl Into<String>, hint: impl Into<Hint>) -> Error {
        Error::new(Code::Invalid, message, hint)
    }

    pub(crate) fn unavailable(message: impl Into<String>, hint: impl Into<Hint>) -> Error {
        Error::new(Code::Unavailable, message, hint)
    }

    /// A disk failure. `action` completes "cannot …".
    pub(crate) fn io(action: impl fmt::Display, error: &io::Error) -> Error {
        let hint = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "free some disk space, then run the command again"
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                "check the permissions of the file and its folder, then run the command again"
            }
            io::ErrorKind::NotFound => "check the path, then run the command again",
            _ => "fix this, then run the command again",
        };
        Error::unavailable(format!("cannot {action}: {error}"), hint)
    }

    /// Names the file, unless a more exact step already did.
    pub(crate) fn at(mut self, path: impl ToString) -> Error {
        self.finding.path.get_or_insert_with(|| path.to_string());
        self
    }

    /// Names the file and the line, unless a more exact step already did.
    pub(crate) fn at_line(self, path: impl ToString, line: usize) -> Error {
        if self.finding.path.is_some() {
            self
        } else {
            self.at(path).on_line(line)
        }
    }

    pub(crate) fn on_line(mut self, line: usize) -> Error {
        self.finding.line = Some(line);
        self
    }

    pub(crate) fn without_line(mut self) -> Error {
        self.finding.line = None;
        self.finding.snippet = None;
        self
    }

    pub(crate) fn with_cause(mut self, cause: impl ToString) -> Error {
        self.finding.cause = Some(cause.to_string());
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<Hint>) -> Error {
        self.finding.hint = Some(hint.into());
        self
    }

    pub(crate) fn with_snippet(mut self, line: String) -> Error {
        self.finding.snippet = Some(line);
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Error {
        self.kind = kind;
        self
    }

    /// Puts `subject` before the message, with a line number that was inside that subject.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Error {
        let mut subject = subject.to_string();
        if self.finding.path.is_none()
            && let Some(line) = self.finding.line.take()
        {
            subject = format!("{subject}, line {line}");
        }
        self.finding.message = format!("{subject}: {}", self.finding.message);
        self
    }

    pub(crate) fn code(&self) -> Code {
        self.finding.code
    }

    pub(crate) fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The details.
    pub fn finding(&self) -> &Finding {
        &self.finding
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Error {
        Error {
            finding: Box::new(finding),
            kind: ErrorKind::Other,
        }
    }
}

impl From<Error> for Finding {
    fn from(error: Error) -> Finding {
        *error.finding
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.finding.path {
            write!(f, "{path}: ")?;
        }
        f.write_str(&self.finding.message)
    }
}

impl std::error::Error for Error {}
