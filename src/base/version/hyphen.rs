//! Turns `A - B` into `>= A, <= B`, as Helm does before it parses a range.
//!
//! Helm does this to the text. It drops the white space before `A`, and counts `|` among a
//! version's digits. So it refuses `<2 1 - 3`, and reads `0||1 - 2` as `>= 0||1, <= 2`.

/// How far before a hyphen its lower bound may start. This keeps the search linear.
const MAX_BOUND_BYTES: usize = 512;

/// One `A - B`, with the text on either side of it.
struct HyphenRange<'a> {
    before: &'a str,
    lower: &'a str,
    upper: &'a str,
    after: &'a str,
}

/// `text` with comparisons in place of its hyphen ranges.
pub(super) fn expand(text: &str) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some(range) = first_range(rest) {
        expanded.push_str(range.before);
        expanded.push_str(&format!(">= {}, <= {} ", range.lower, range.upper));
        rest = range.after;
    }
    expanded + rest
}

fn first_range(text: &str) -> Option<HyphenRange<'_>> {
    text.match_indices('-')
        .find_map(|(at, _)| range_around(&text[..at], &text[at + 1..]))
}

/// The range whose hyphen stands between `left` and `right`, if they make one.
fn range_around<'a>(left: &'a str, right: &'a str) -> Option<HyphenRange<'a>> {
    if !left.ends_with(char::is_whitespace) || !right.starts_with(char::is_whitespace) {
        return None;
    }
    let left = left.trim_end();
    let right = right.trim_start();
    let after = skip_bound(right)?;
    let earliest_start = left.len().saturating_sub(MAX_BOUND_BYTES);
    let start = (earliest_start..left.len())
        .find(|&start| left.get(start..).and_then(skip_bound) == Some(""))?;
    Some(HyphenRange {
        before: left[..start].trim_end(),
        lower: &left[start..],
        upper: &right[..right.len() - after.len()],
        after: after.trim_start(),
    })
}

/// What follows the longest start of `text` that Helm takes for a bound.
fn skip_bound(text: &str) -> Option<&str> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let mut rest = skip_part(text, "", is_number_char)?;
    for _minor_and_patch in 0..2 {
        rest = skip_part(rest, ".", is_number_char).unwrap_or(rest);
    }
    rest = skip_identifiers(rest, "-");
    Some(skip_identifiers(rest, "+"))
}

/// Skips a pre-release or a build part, if `text` starts with its `sign`.
fn skip_identifiers<'a>(text: &'a str, sign: &str) -> &'a str {
    let Some(mut rest) = skip_part(text, sign, is_identifier_char) else {
        return text;
    };
    while let Some(shorter) = skip_part(rest, ".", is_identifier_char) {
        rest = shorter;
    }
    rest
}

/// Skips `sign` and at least one character for which `belongs` holds.
fn skip_part<'a>(text: &'a str, sign: &str, belongs: fn(char) -> bool) -> Option<&'a str> {
    let rest = text.strip_prefix(sign)?.strip_prefix(belongs)?;
    Some(rest.trim_start_matches(belongs))
}

fn is_number_char(c: char) -> bool {
    c.is_ascii_digit() || "xX*|".contains(c)
}

fn is_identifier_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-'
}
