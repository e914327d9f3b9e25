//! A change that a patch mentions and does not hold.
//!
//! The rest of such a patch applies, as it does with GNU patch: the change is often one that nobody
//! wanted, such as an editor's backup on one side. Only the author knows, so it is a warning.

use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::wording;

#[derive(Clone, Debug)]
pub(super) struct Omission {
    /// The number of the line that mentions it.
    line: usize,
    /// That line, fit to stand in a message.
    quote: String,
    kind: OmissionKind,
    /// It is an "Only in" line whose folder may be an ordinary word.
    pub(super) may_be_prose: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OmissionKind {
    /// A file that only one side has.
    OneSided,
    /// Files that are only said to differ.
    Content,
    /// A git header that says that the content changed, with no hunk after it.
    Hunks,
    Submodule,
    /// The diff of a merge against several parents.
    Combined,
    /// A hunk in the format that `diff` writes by default.
    NormalDiff,
    /// A hunk in the patch's description.
    StrayHunk,
    /// A change of a link, of a file's type or name, or of its properties.
    Other,
}

impl Omission {
    pub(super) fn new(line: usize, text: &[u8], kind: OmissionKind) -> Omission {
        Omission {
            line,
            quote: wording::quote_line(text),
            kind,
            may_be_prose: kind == OmissionKind::OneSided && !names_a_path(text),
        }
    }

    pub(super) fn warning(&self) -> Finding {
        let message = format!(
            "the patch mentions a change that is not applied: {}",
            self.quote
        );
        let hint = hint!(
            "{}; if the change is wanted, make it in the vendored files and record it with {}",
            self.kind.how_to_silence(),
            Run::PatchNew.arg("NAME")
        );
        Finding::new(Code::PatchIncomplete, message)
            .on_line(self.line)
            .with_cause(self.kind.cause())
            .with_hint(hint)
    }
}

/// Whether the folder in `line`, an "Only in" line, looks like a path.
fn names_a_path(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let folder = line.split(": ").next().unwrap_or_default();
    folder.contains(['/', '.']) || folder.ends_with(" a") || folder.ends_with(" b")
}

impl OmissionKind {
    fn cause(self) -> &'static str {
        match self {
            OmissionKind::OneSided => "without `-N`, diff leaves out a file that one side lacks",
            OmissionKind::Content => "the patch does not contain the file's content",
            OmissionKind::Hunks => "the `index` line says that the content changes, but not how",
            OmissionKind::Submodule => "the patch does not contain the submodule's files",
            OmissionKind::Combined => "the combined diff of a merge cannot be applied",
            OmissionKind::NormalDiff => "only unified, context and git diffs are read",
            OmissionKind::StrayHunk => "no `---` and `+++` lines say which file this hunk is for",
            OmissionKind::Other => "this format of diff cannot hold such a change",
        }
    }

    fn how_to_silence(self) -> &'static str {
        match self {
            OmissionKind::Hunks => "delete the `index` line below this one",
            OmissionKind::StrayHunk => "indent the hunk if it is only quoted",
            OmissionKind::OneSided
            | OmissionKind::Content
            | OmissionKind::Submodule
            | OmissionKind::Combined
            | OmissionKind::NormalDiff
            | OmissionKind::Other => "delete this line",
        }
    }
}
