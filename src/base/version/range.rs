//! Helm's version ranges: their grammar, and which versions each allows.
//!
//! The odd cases, such as `<=*` and `~0.0.0`, are Helm's too.

use std::cmp::Ordering;

use super::{SpelledVersion, UpTo, Version, hyphen};

/// A Helm range: groups joined by `||`, of which one must hold.
#[derive(Clone, Debug)]
pub(crate) struct Range {
    groups: Vec<TermGroup>,
}

impl Range {
    /// An empty text stands for any release.
    pub(crate) fn parse(text: &str) -> Option<Range> {
        let text = if text.is_empty() { "*" } else { text };
        let mut groups = Vec::new();
        for group in hyphen::expand(text).split("||") {
            groups.push(TermGroup::parse(group)?);
        }
        Some(Range { groups })
    }

    pub(crate) fn allows(&self, version: &Version) -> bool {
        self.groups.iter().any(|group| group.allows(version))
    }

    /// The version in the first term, unless that is a bare wildcard.
    pub(super) fn first_bound(&self) -> Option<&Version> {
        let term = self.groups.first()?.terms.first()?;
        (term.given != UpTo::Nothing).then_some(&term.bound)
    }
}

/// Terms that must all hold, joined by white space or a comma.
#[derive(Clone, Debug)]
struct TermGroup {
    terms: Vec<Term>,
}

impl TermGroup {
    fn parse(text: &str) -> Option<TermGroup> {
        let mut terms = Vec::new();
        for between_commas in text.split(',') {
            if between_commas.trim().is_empty() {
                return None;
            }
            terms.extend(parse_terms(between_commas)?);
        }
        Some(TermGroup { terms })
    }

    /// A pre-release can match only a group that names one.
    fn allows(&self, version: &Version) -> bool {
        if version.is_prerelease() && !self.names_prerelease() {
            return false;
        }
        self.terms.iter().all(|term| term.allows(version))
    }

    fn names_prerelease(&self) -> bool {
        self.terms.iter().any(|term| term.bound.is_prerelease())
    }
}

/// Reads terms that are joined by white space.
fn parse_terms(text: &str) -> Option<Vec<Term>> {
    let mut terms = Vec::new();
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        if let Some((operator, rest)) = split_operator(word) {
            // White space may follow an operator.
            let bound = if rest.is_empty() { words.next()? } else { rest };
            terms.push(Term::parse(operator, bound)?);
        } else {
            terms.push(Term::parse(RangeOperator::Equal, word)?);
        }
    }
    Some(terms)
}

#[derive(Clone, Copy, Debug)]
enum RangeOperator {
    Equal,
    Unequal,
    Above,
    Below,
    AtLeast,
    AtMost,
    Tilde,
    Caret,
}

/// Longer spellings first, so that `>=` is not read as `>`.
const OPERATORS: [(&str, RangeOperator); 11] = [
    (">=", RangeOperator::AtLeast),
    ("=>", RangeOperator::AtLeast),
    ("<=", RangeOperator::AtMost),
    ("=<", RangeOperator::AtMost),
    ("!=", RangeOperator::Unequal),
    ("~>", RangeOperator::Tilde),
    ("=", RangeOperator::Equal),
    (">", RangeOperator::Above),
    ("<", RangeOperator::Below),
    ("~", RangeOperator::Tilde),
    ("^", RangeOperator::Caret),
];

/// The operator that `word` starts with, and the rest of it.
fn split_operator(word: &str) -> Option<(RangeOperator, &str)> {
    OPERATORS
        .iter()
        .find_map(|(sign, operator)| Some((*operator, word.strip_prefix(sign)?)))
}

/// One comparison, such as `>=1.2`.
#[derive(Clone, Debug)]
struct Term {
    operator: RangeOperator,
    bound: Version,
    /// The numbers of `bound` that were spelled out.
    given: UpTo,
}

impl Term {
    fn parse(operator: RangeOperator, bound: &str) -> Option<Term> {
        let spelled = SpelledVersion::parse(bound)?;
        Some(Term {
            operator,
            bound: spelled.version,
            given: spelled.given,
        })
    }

    fn allows(&self, version: &Version) -> bool {
        let bound = &self.bound;
        match self.operator {
            RangeOperator::AtLeast => version >= bound,
            RangeOperator::Below => version < bound,
            RangeOperator::Tilde => self.is_bound_or_later(version, self.fixed_by_tilde()),
            RangeOperator::Caret => self.is_bound_or_later(version, self.fixed_by_caret()),
            RangeOperator::Equal => match self.given {
                UpTo::Patch => version == bound,
                given => self.is_bound_or_later(version, given),
            },
            RangeOperator::Above => match self.given {
                UpTo::Nothing | UpTo::Patch => version > bound,
                given => self.compare(version, given).is_gt(),
            },
            RangeOperator::AtMost => match self.given {
                UpTo::Patch => version <= bound,
                // Helm reads `<=*` as `<=0.0`.
                UpTo::Nothing => self.compare(version, UpTo::Minor).is_le(),
                given => self.compare(version, given).is_le(),
            },
            RangeOperator::Unequal => match self.given {
                UpTo::Nothing | UpTo::Patch => version != bound,
                UpTo::Major => self.compare(version, UpTo::Major).is_ne(),
                UpTo::Minor => {
                    self.compare(version, UpTo::Minor).is_ne()
                        || version.prerelease != bound.prerelease
                }
            },
        }
    }

    /// Compares only the leading numbers of `version` with those of the bound.
    fn compare(&self, version: &Version, up_to: UpTo) -> Ordering {
        let count = up_to as usize;
        version.numbers[..count].cmp(&self.bound.numbers[..count])
    }

    /// Whether `version` is at least the bound, and has the same `fixed` numbers.
    fn is_bound_or_later(&self, version: &Version, fixed: UpTo) -> bool {
        *version >= self.bound && self.compare(version, fixed).is_eq()
    }

    /// `~` fixes the given numbers, but never the patch.
    fn fixed_by_tilde(&self) -> UpTo {
        if self.given == UpTo::Patch && self.bound.numbers == [0, 0, 0] {
            // Helm reads `~0.0.0` as any release.
            return UpTo::Nothing;
        }
        self.given.min(UpTo::Minor)
    }

    /// `^` fixes the numbers up to the first that is not 0, or else the given ones. Helm reads `^*`
    /// as `^0.0.0`.
    fn fixed_by_caret(&self) -> UpTo {
        let [major, minor, _] = self.bound.numbers;
        if major > 0 || self.given == UpTo::Major {
            UpTo::Major
        } else if minor > 0 || self.given == UpTo::Minor {
            UpTo::Minor
        } else {
            UpTo::Patch
        }
    }
}
