//! Cuts the start or the end off a value, as `${value#pattern}` and the like do.

use super::syntax::{TrimExtent, TrimSide};
use crate::commands::import::recipe::tags;

/// `value` without what `pattern` matches on that side. Only the first `*` is a wildcard.
pub(super) fn trim(value: &str, pattern: &str, side: TrimSide, extent: TrimExtent) -> String {
    if side == TrimSide::Start
        && pattern.ends_with('v')
        && let Some(stripped) = tags::strip_v(value)
    {
        return stripped;
    }
    let remainders = (0..=value.len()).filter_map(|at| {
        let (head, tail) = value.split_at_checked(at)?;
        match side {
            TrimSide::Start => matches(pattern, head).then_some(tail),
            TrimSide::End => matches(pattern, tail).then_some(head),
        }
    });
    let remainder = match extent {
        TrimExtent::Shortest => remainders.max_by_key(|remainder| remainder.len()),
        TrimExtent::Longest => remainders.min_by_key(|remainder| remainder.len()),
    };
    remainder.unwrap_or(value).to_owned()
}

/// What `${value#v}` gives.
pub(super) fn without_v(value: &str) -> String {
    trim(value, "v", TrimSide::Start, TrimExtent::Shortest)
}

fn matches(pattern: &str, text: &str) -> bool {
    match pattern.split_once('*') {
        Some((before, after)) => text
            .strip_prefix(before)
            .is_some_and(|rest| rest.ends_with(after)),
        None => text == pattern,
    }
}
