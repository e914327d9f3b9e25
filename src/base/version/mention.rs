//! Finds three-part versions in running text, such as the tag in `example.com/app:v1.2.3-r4`.

use std::ops::Range;

/// One version in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mention<'a> {
    /// The `x.y.z`, without a `v`.
    pub(crate) numbers: &'a str,
    /// Where the numbers stand.
    pub(crate) span: Range<usize>,
    /// What is joined to them, such as `-rc.1` or `+build7`.
    pub(crate) suffix: &'a str,
}

/// Each `x.y.z` in `text`. Two numbers are no version here, and nor are the four of an address.
pub(crate) fn mentions(text: &str) -> Vec<Mention<'_>> {
    let mut found = Vec::new();
    let mut searched = 0;
    while let Some(offset) = text[searched..].find(|c: char| c.is_ascii_digit()) {
        let start = searched + offset;
        let numbers = leading(&text[start..], |c| c.is_ascii_digit() || c == '.');
        searched = start + numbers.len();
        let parts: Vec<&str> = numbers.split('.').collect();
        if parts.len() == 3 && !parts.contains(&"") {
            found.push(Mention {
                numbers,
                span: start..searched,
                suffix: suffix(&text[searched..]),
            });
        }
    }
    found
}

fn suffix(rest: &str) -> &str {
    // A dot starts a file's extension, or ends a sentence.
    if rest.starts_with('.') {
        return "";
    }
    leading(rest, |c| c.is_ascii_alphanumeric() || "-+_.".contains(c))
}

/// The characters at the start of `text` that `belongs` accepts, without final dots.
fn leading(text: &str, belongs: fn(char) -> bool) -> &str {
    let end = text.find(|c| !belongs(c)).unwrap_or(text.len());
    text[..end].trim_end_matches('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<(&str, &str)> {
        let all = mentions(text).into_iter();
        all.map(|found| (found.numbers, found.suffix)).collect()
    }

    #[test]
    fn a_version_has_exactly_three_numbers() {
        assert_eq!(found("k8s.io/app2:v1.22.3"), [("1.22.3", "")]);
        assert_eq!(found(">=1.23 <1.30, 10.0.0.1, 1..2"), []);
    }

    #[test]
    fn a_suffix_is_told_from_an_extension() {
        assert_eq!(
            found("1.2.3-rc.1 app-2.0.0.tgz 3.0.0+up1."),
            [("1.2.3", "-rc.1"), ("2.0.0", ""), ("3.0.0", "+up1")]
        );
    }
}
