//! Something as the base and the two sides of a merge have it.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Versions<T> {
    pub(crate) base: T,
    pub(crate) ours: T,
    pub(crate) theirs: T,
}

impl<T> Versions<T> {
    pub(crate) fn map<U>(self, mut change: impl FnMut(T) -> U) -> Versions<U> {
        Versions {
            base: change(self.base),
            ours: change(self.ours),
            theirs: change(self.theirs),
        }
    }

    pub(crate) fn as_ref(&self) -> Versions<&T> {
        Versions {
            base: &self.base,
            ours: &self.ours,
            theirs: &self.theirs,
        }
    }

    pub(super) fn all(self) -> impl Iterator<Item = T> {
        [self.base, self.ours, self.theirs].into_iter()
    }
}

impl<T: PartialEq> Versions<T> {
    /// The version that has both sides' changes. `None` if they changed it in different ways.
    pub(super) fn merged(self) -> Option<T> {
        if self.ours == self.base || self.ours == self.theirs {
            Some(self.theirs)
        } else if self.theirs == self.base {
            Some(self.ours)
        } else {
            None
        }
    }
}

impl<T> Versions<Option<T>> {
    /// `None` unless all three are there.
    pub(crate) fn complete(self) -> Option<Versions<T>> {
        Some(Versions {
            base: self.base?,
            ours: self.ours?,
            theirs: self.theirs?,
        })
    }
}
