//! Follows a template's blocks line by line, to tell which branches a line lies in.
//!
//! Unlike `chart::template` it accepts blocks that do not balance, as they do not between markers.

use std::iter;

use memchr::memmem;

use crate::model::chart::template::{self, Keyword};

/// One arm of an `if`, `with`, `range`, `define` or `block`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct BranchId(usize);

pub(super) struct Branch<'a> {
    /// The action that opens its block, without the braces.
    pub(super) opening: &'a [u8],
    /// How many arms of that block come before it.
    pub(super) arm: usize,
    outer: Option<BranchId>,
}

pub(super) struct Branches<'a> {
    all: Vec<Branch<'a>>,
    /// For each line, the innermost branch in which it starts.
    at_line: Vec<Option<BranchId>>,
}

impl Branch<'_> {
    /// Whether the two are the same arm of blocks that read alike.
    pub(super) fn is_like(&self, other: &Branch<'_>) -> bool {
        self.opening == other.opening && self.arm == other.arm
    }

    /// Whether `.` means something else inside it.
    pub(super) fn moves_dot(&self) -> bool {
        self.arm == 0 && (self.opening.starts_with(b"with") || self.opening.starts_with(b"range"))
    }
}

impl<'a> Branches<'a> {
    pub(super) fn read(lines: &[&'a [u8]]) -> Branches<'a> {
        let mut branches = Branches {
            all: Vec::new(),
            at_line: Vec::new(),
        };
        let mut current = None;
        for line in lines {
            branches.at_line.push(current);
            for at in memmem::find_iter(line, template::OPENING) {
                current = branches.after_action(current, &line[at + template::OPENING.len()..]);
            }
        }
        branches
    }

    /// The branch that follows the action in which `inside` comes after the `{{`.
    fn after_action(&mut self, current: Option<BranchId>, inside: &'a [u8]) -> Option<BranchId> {
        let next = match Keyword::of(inside) {
            Keyword::Open | Keyword::Define => Branch {
                opening: template::expression(inside),
                arm: 0,
                outer: current,
            },
            Keyword::Else | Keyword::ElseIf => {
                let previous = &self.all[current?.0];
                Branch {
                    arm: previous.arm + 1,
                    ..*previous
                }
            }
            Keyword::End => return self.all[current?.0].outer,
            Keyword::Comment | Keyword::Other => return current,
        };
        self.all.push(next);
        Some(BranchId(self.all.len() - 1))
    }

    pub(super) fn innermost(&self, line: usize) -> Option<BranchId> {
        self.at_line[line]
    }

    /// The branches around the line with this index, innermost first.
    pub(super) fn around(&self, line: usize) -> Vec<&Branch<'a>> {
        let ids = iter::successors(self.innermost(line), |id| self.all[id.0].outer);
        ids.map(|id| &self.all[id.0]).collect()
    }

    pub(super) fn count_like(&self, branch: &Branch<'_>) -> usize {
        self.all.iter().filter(|own| own.is_like(branch)).count()
    }
}
