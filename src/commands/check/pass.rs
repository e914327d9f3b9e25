//! What `check` says of a package that passes, in a form that can be stored.

use serde::{Deserialize, Serialize};

use crate::base::finding::{Code, Finding, Severity};
use crate::base::hint::{Hint, Part};
use crate::base::outcome::Verified;
use crate::engine::diagnostics::Diagnostics;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Checked {
    /// How many files were compared.
    pub(crate) file_count: usize,
    pub(crate) patch_count: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Pass {
    checked: Checked,
    #[serde(with = "StoredVerified")]
    verified: Verified,
    warnings: Vec<Warning>,
}

/// The public [`Verified`] cannot be deserialised, and is not to promise that.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Verified")]
enum StoredVerified {
    Upstream,
    Lock,
}

/// A [`Finding`] before its paths and commands are spelled for the place where the user stands.
#[derive(Clone, Serialize, Deserialize)]
struct Warning {
    #[serde(deserialize_with = "code_by_name")]
    code: Code,
    path: Option<String>,
    line: Option<usize>,
    message: String,
    hint: Option<Vec<Part>>,
    cause: Option<String>,
    diff: Option<String>,
    snippet: Option<String>,
}

impl Pass {
    /// `None` if `diagnostics` has more than warnings.
    pub(super) fn of(checked: Checked, diagnostics: &Diagnostics) -> Option<Pass> {
        if !diagnostics.notes.is_empty() {
            return None;
        }
        let findings = diagnostics.findings.iter().cloned();
        Some(Pass {
            checked,
            verified: diagnostics.verified?,
            warnings: findings.map(Warning::of).collect::<Option<_>>()?,
        })
    }

    pub(super) fn repeat(&self, diagnostics: &mut Diagnostics) -> Checked {
        diagnostics.verified = Some(self.verified);
        for warning in &self.warnings {
            diagnostics.report(warning.clone().into_finding());
        }
        self.checked
    }
}

impl Warning {
    fn of(finding: Finding) -> Option<Warning> {
        (finding.severity == Severity::Warning).then(|| Warning {
            code: finding.code,
            path: finding.path,
            line: finding.line,
            message: finding.message,
            hint: finding.hint.map(Hint::into_parts),
            cause: finding.cause,
            diff: finding.diff,
            snippet: finding.snippet,
        })
    }

    fn into_finding(self) -> Finding {
        Finding {
            code: self.code,
            severity: Severity::Warning,
            path: self.path,
            line: self.line,
            message: self.message,
            hint: self.hint.map(Hint::new),
            cause: self.cause,
            diff: self.diff,
            snippet: self.snippet,
        }
    }
}

fn code_by_name<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Code, D::Error> {
    let name = String::deserialize(deserializer)?;
    let code = Code::ALL.iter().find(|code| code.name() == name);
    code.copied()
        .ok_or_else(|| serde::de::Error::custom("an unknown code"))
}
