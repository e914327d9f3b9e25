//! Findings: the one form in which every command says what is wrong, in every output format.

use serde::Serialize;

use crate::base::hint::Hint;

/// How much a finding weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Fails the command only under `--strict`.
    Warning,
    /// Fails the command.
    Error,
}

/// The verdict on a package. Later ones outrank earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// Done, or clean: exit code 0.
    Ok,
    /// The user has to act: exit code 1.
    Failed,
    /// Could not tell, or could not do it: exit code 2.
    Error,
}

macro_rules! codes {
    ($($variant:ident $name:literal $status:ident $meaning:literal,)*) => {
        /// The stable name of a kind of finding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
        }

        impl Code {
            pub(crate) const ALL: &[Code] = &[$(Code::$variant,)*];

            /// The name that reports use, such as `patch-failed`.
            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name,)* }
            }

            pub(crate) fn meaning(self) -> &'static str {
                match self { $(Code::$variant => $meaning,)* }
            }

            /// The verdict that this finding forces; `Ok` for a warning.
            pub(crate) fn status(self) -> Status {
                match self { $(Code::$variant => Status::$status,)* }
            }
        }
    };
}

codes! {
    Modified "modified" Failed "A vendored file differs from upstream plus the patches.",
    Extra "extra" Failed "A file in a dest comes from neither upstream nor a patch.",
    Missing "missing" Failed "A file from upstream or from a patch is not in the vendored tree.",
    Mode "mode" Failed "A file has the right bytes, but not the right executable bit.",
    PatchFailed "patch-failed" Failed "A patch does not apply, or breaks the chart.",
    LockStale "lock-stale" Failed "The lock does not match the manifest.",
    UpstreamChanged "upstream-changed" Failed
        "The source serves files that differ from the locked ones.",
    Unmanaged "unmanaged" Failed "Helm would load something in charts/ that no dest covers.",
    HandEdit "hand-edit" Failed "A command refused to overwrite a hand edit.",
    Conflict "conflict" Failed "Two changes collide, and a person has to choose.",
    UpgradeUnfinished "upgrade-unfinished" Failed
        "An upgrade stopped at a conflict and is waiting.",
    Interrupted "interrupted" Failed
        "A command was killed while writing, and that is not yet undone.",
    Untrackable "untrackable" Failed "Git would ignore or alter an expected file.",
    TransformFailed "transform-failed" Failed
        "A transform or a stamp finds nothing to act on, or cannot act on a file.",
    StampStale "stamp-stale" Failed "A stamp would change its file.",
    DependencyMismatch "dependency-mismatch" Failed
        "A chart declares a vendored subchart at another version.",
    Invalid "invalid" Error "A request, manifest, lock, patch or archive cannot be used.",
    Unavailable "unavailable" Error "The network, the disk or a needed program failed.",
    Unverified "unverified" Error "The vendored tree could not be verified with what is available.",
    PatchFuzz "patch-fuzz" Ok "A hunk applied only by ignoring some of its context.",
    PatchIncomplete "patch-incomplete" Ok "A patch mentions a change that it does not contain.",
    PatchUnlisted "patch-unlisted" Ok "A patch is in patches/ but is not in the series.",
    RuleUnused "rule-unused" Ok "A rule, or a part of a transform or a stamp, matches nothing.",
    Unlocked "unlocked" Ok "There is no lock yet, and every version is exact.",
    Repacked "repacked" Ok "The source serves the locked files in a different archive.",
    Stray "stray" Ok "Helm may load an ignored file, in a dest or beside one.",
    LinkEmptied "link-emptied" Ok "A link in a chart archive became an empty file, as in Helm.",
    LinkDangling "link-dangling" Ok
        "A vendored symlink leads nowhere, so Helm cannot load the chart.",
    DependencyMissing "dependency-missing" Ok
        "A vendored chart declares a dependency that it does not contain.",
    MergedAdjacent "merged-adjacent" Ok
        "A patch and upstream changed neighbouring lines; both were kept.",
    MergedByKey "merged-by-key" Ok
        "The lines of a patch and of upstream collided, and were merged by key or by define.",
    StaleVersion "stale-version" Ok "A patch adds a version that upstream has just moved from.",
    OverlayHidesChange "overlay-hides-change" Ok
        "Upstream has changed a file that an overlay hides.",
    KeyCreated "key-created" Ok "A transform now creates a key that it used to replace.",
    ConflictAccepted "conflict-accepted" Ok
        "A file was accepted as it stands, though there is a reason to doubt it.",
    RenderUnstable "render-unstable" Ok "A field differs between two identical renders.",
    NotChecked "not-checked" Ok
        "A package was skipped, so nothing is known about it.",
    PackageRemoved "package-removed" Ok
        "A manifest is gone, and the files that it checked are still there.",
    BuildSubstituted "build-substituted" Ok
        "The source has the version, but only as another build.",
    MovingSource "moving-source" Ok
        "An adopted address names a branch or the latest release, so its files will change.",
    SeriesIgnored "series-ignored" Ok
        "A patches/series file does not decide the order of the patches.",
    IndexDigest "index-digest" Ok
        "A repository's index lists another digest for the locked download.",
    LfsPointer "lfs-pointer" Ok "Upstream has a Git LFS pointer in place of a file.",
    GitFolder "git-folder" Ok "An archive was packed with a .git folder, which is left out.",
}

impl Code {
    /// Whether findings of this kind are errors or warnings.
    pub fn severity(self) -> Severity {
        if self.status() == Status::Ok {
            Severity::Warning
        } else {
            Severity::Error
        }
    }
}

/// One thing that is wrong: what, where, why, and what to do next.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub(crate) code: Code,
    pub(crate) severity: Severity,
    /// Starts at the package while a command works, and at the root once it is in a report.
    pub(crate) path: Option<String>,
    pub(crate) line: Option<usize>,
    pub(crate) message: String,
    pub(crate) hint: Option<Hint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<String>,
    /// The first hunks of the difference, from the expected file to the vendored one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) diff: Option<String>,
    /// The text of `line`, where the fault is in that line of a manifest or a patch.
    #[serde(skip)]
    pub(crate) snippet: Option<String>,
}

impl Finding {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Finding {
        Finding {
            code,
            severity: code.severity(),
            path: None,
            line: None,
            message: message.into(),
            hint: None,
            cause: None,
            diff: None,
            snippet: None,
        }
    }

    /// For a case of an error's code that is not the user's fault, or does no harm yet.
    pub(crate) fn into_warning(mut self) -> Finding {
        self.severity = Severity::Warning;
        self
    }

    /// The verdict that it forces.
    pub(crate) fn status(&self) -> Status {
        match self.severity {
            Severity::Warning => Status::Ok,
            Severity::Error => self.code.status(),
        }
    }

    pub(crate) fn at(mut self, path: impl ToString) -> Finding {
        self.path = Some(path.to_string());
        self
    }

    pub(crate) fn on_line(mut self, line: usize) -> Finding {
        self.line = Some(line);
        self
    }

    pub(crate) fn with_cause(mut self, cause: impl ToString) -> Finding {
        self.cause = Some(cause.to_string());
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<Hint>) -> Finding {
        self.hint = Some(hint.into());
        self
    }

    /// What kind of finding this is.
    pub fn code(&self) -> Code {
        self.code
    }

    /// Whether it is an error or a warning. That is as its code says, except that a
    /// `dependency-mismatch` may be a warning.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// The file concerned, from the repository root (outside git, from the current folder).
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// The line in that file, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Why it is wrong, where the message does not say.
    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// The first hunks of the difference, from the expected file to the vendored one.
    pub fn diff(&self) -> Option<&str> {
        self.diff.as_deref()
    }

    /// What to do next.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_ref().map(Hint::as_str)
    }
}
