//! A hunk: changed lines of one file, with the unchanged lines around them.

/// How many context lines at each end of a hunk may fail to match, as by default in GNU patch.
pub(super) const MAX_FUZZ: usize = 2;

#[derive(Clone, Debug)]
pub(super) struct Hunk {
    /// Its line in the patch file.
    pub(super) line: usize,
    /// The number, from 1, of its first line in the old file. If it has no old lines, the number of
    /// the line before which it inserts.
    pub(super) old_first: usize,
    /// The same for the new file.
    pub(super) new_first: usize,
    pub(super) lines: Vec<HunkLine>,
}

#[derive(Clone, Debug)]
pub(super) struct HunkLine {
    pub(super) op: Op,
    /// The line with its line end, if it has one.
    pub(super) text: Vec<u8>,
}

/// What a hunk does with a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    Keep,
    Remove,
    Add,
}

/// How many unchanged lines stand at each end of a hunk.
#[derive(Clone, Copy, Debug)]
pub(super) struct ContextSize {
    pub(super) leading: usize,
    pub(super) trailing: usize,
}

impl Hunk {
    /// The lines that it expects to find.
    pub(super) fn old_lines(&self) -> Vec<&[u8]> {
        self.texts(Op::is_in_old)
    }

    /// The lines that it leaves in their place.
    pub(super) fn new_lines(&self) -> Vec<&[u8]> {
        self.texts(Op::is_in_new)
    }

    pub(super) fn added_lines(&self) -> Vec<&[u8]> {
        self.texts(|op| op == Op::Add)
    }

    fn texts(&self, selects: impl Fn(Op) -> bool) -> Vec<&[u8]> {
        self.lines
            .iter()
            .filter(|line| selects(line.op))
            .map(|line| line.text.as_slice())
            .collect()
    }

    pub(super) fn old_len(&self) -> usize {
        self.lines.iter().filter(|line| line.op.is_in_old()).count()
    }

    pub(super) fn new_len(&self) -> usize {
        self.lines.iter().filter(|line| line.op.is_in_new()).count()
    }

    /// The index, from 0, at which it says that it starts in the old file.
    pub(super) fn stated_start(&self) -> i64 {
        self.old_first as i64 - 1
    }

    pub(super) fn changes_nothing(&self) -> bool {
        self.lines.iter().all(|line| line.op == Op::Keep)
    }

    pub(super) fn context(&self) -> ContextSize {
        let is_kept = |line: &&HunkLine| line.op == Op::Keep;
        ContextSize {
            leading: self.lines.iter().take_while(is_kept).count(),
            trailing: self.lines.iter().rev().take_while(is_kept).count(),
        }
    }

    /// The hunk that undoes this one.
    pub(super) fn reversed(&self) -> Hunk {
        Hunk {
            line: self.line,
            old_first: self.new_first,
            new_first: self.old_first,
            lines: self.lines.iter().map(HunkLine::reversed).collect(),
        }
    }

    /// The hunk with the CRs that parsing dropped.
    pub(super) fn with_crlf(&self) -> Hunk {
        Hunk {
            lines: self.lines.iter().map(HunkLine::with_crlf).collect(),
            ..*self
        }
    }
}

impl HunkLine {
    fn reversed(&self) -> HunkLine {
        let op = match self.op {
            Op::Keep => Op::Keep,
            Op::Remove => Op::Add,
            Op::Add => Op::Remove,
        };
        let text = self.text.clone();
        HunkLine { op, text }
    }

    fn with_crlf(&self) -> HunkLine {
        let text = match self.text.strip_suffix(b"\n") {
            Some(bare) => [bare, b"\r\n"].concat(),
            None => self.text.clone(),
        };
        HunkLine { op: self.op, text }
    }
}

impl Op {
    pub(super) fn is_in_old(self) -> bool {
        self != Op::Add
    }

    pub(super) fn is_in_new(self) -> bool {
        self != Op::Remove
    }
}

impl ContextSize {
    pub(super) fn longer_side(self) -> usize {
        self.leading.max(self.trailing)
    }
}
