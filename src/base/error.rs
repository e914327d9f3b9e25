//! The finding that stops work on a package.

use std::{fmt, io};

use crate::base::finding::{Code, Finding};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why work could not go on. Drift is never an `Error`: it is a finding in a report.
#[derive(Clone, Debug)]
pub struct Error(Box<Finding>);

impl Error {
    pub(crate) fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Error {
        Finding::new(code, message).with_hint(hint).into()
    }

    pub(crate) fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Error {
        Error::new(Code::Invalid, message, hint)
    }

    pub(crate) fn unavailable(message: impl Into<String>, hint: impl Into<String>) -> Error {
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
            _ => "mend the cause, then run the command again",
        };
        Error::unavailable(format!("cannot {action}: {error}"), hint)
    }

    /// Names the file, unless a more exact step already did.
    pub(crate) fn at(mut self, path: impl ToString) -> Error {
        self.0.path.get_or_insert_with(|| path.to_string());
        self
    }

    /// Names the file and the line, unless a more exact step already did.
    pub(crate) fn at_line(self, path: impl ToString, line: usize) -> Error {
        if self.0.path.is_some() {
            self
        } else {
            self.at(path).on_line(line)
        }
    }

    pub(crate) fn on_line(mut self, line: usize) -> Error {
        self.0.line = Some(line);
        self
    }

    pub(crate) fn without_line(mut self) -> Error {
        self.0.line = None;
        self
    }

    pub(crate) fn with_cause(self, cause: impl ToString) -> Error {
        self.0.with_cause(cause).into()
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Error {
        self.0.with_hint(hint).into()
    }

    /// Puts `subject` before the message, and forgets a line number that was inside that subject.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Error {
        let line = if self.0.path.is_none() {
            self.0.line.take()
        } else {
            None
        };
        let line = line
            .map(|line| format!(", line {line}"))
            .unwrap_or_default();
        self.0.message = format!("{subject}{line}: {}", self.0.message);
        self
    }

    pub(crate) fn code(&self) -> Code {
        self.0.code
    }

    /// The details.
    pub fn finding(&self) -> &Finding {
        &self.0
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Error {
        Error(Box::new(finding))
    }
}

impl From<Error> for Finding {
    fn from(error: Error) -> Finding {
        *error.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.0.path {
            write!(f, "{path}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
