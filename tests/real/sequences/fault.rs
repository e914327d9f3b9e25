//! What can go wrong in a sequence, and how to replay it.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    TokenLost,
    SavedCopyNotNamed,
    AbortRevertedCommit,
    FalsePass,
    MarkersInPatch,
    /// A hint gives nothing to run, or its git command fails.
    DeadEnd,
    HintsGoInCircles,
    HintChangedOtherPackage,
    Crash,
    /// The test's own fault.
    BrokenModel,
}

pub(super) struct Fault {
    pub(super) class: Class,
    /// What faults with the same cause have in common, such as the command.
    pub(super) kind: String,
    detail: String,
}

pub(super) type Verdict<T = ()> = Result<T, Fault>;

impl Fault {
    pub(super) fn new(class: Class, kind: impl ToString, detail: impl ToString) -> Fault {
        Fault {
            class,
            kind: kind.to_string(),
            detail: detail.to_string(),
        }
    }
}

pub(super) struct Failure {
    pub(super) seed: u64,
    pub(super) fault: Fault,
    pub(super) setup: String,
    pub(super) steps: Vec<String>,
}

/// Keeps a replay away from the reader's own files and settings.
const PROLOGUE: &str = "cd \"$(mktemp -d)\" || exit\n\
    export HOME=\"$PWD\" CHARTPATCH_CACHE_DIR=\"$PWD/cache\"\n\
    printf '[user]\\nname = Test\\nemail = test@example.com\\n' > .gitconfig\n";

impl Failure {
    /// A script for `sh`, which needs `chartpatch` on the PATH.
    pub(super) fn script(&self) -> String {
        let Failure { seed, setup, .. } = self;
        let Fault {
            class,
            kind,
            detail,
        } = &self.fault;
        let steps = self.steps.join("\n");
        let detail = detail.trim_end().replace('\n', "\n# ");
        format!(
            "# Seed {seed}: {class:?} ({kind})\n{PROLOGUE}{setup}\
             # The sequence:\n{steps}\n# Fault: {detail}\n"
        )
    }
}
