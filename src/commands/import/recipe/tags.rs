//! Values that a recipe looks up when it runs, such as the newest tag.
//!
//! Such a value is carried through Make and the shell as one private-use character, its mark. The mark
//! after it stands for the same value without a leading `v`.

use crate::base::version;
use crate::model::chart::git_host::GitHostUrl;

const FIRST: u32 = 0xf0000;
const MOST: u32 = 0x4000;

pub(super) fn mark(lookup: usize) -> char {
    char::from_u32(FIRST + lookup.min(MOST as usize - 1) as u32 * 2).unwrap_or(char::MAX)
}

/// The lookup that `c` is a mark of, and whether the `v` is gone.
fn read(c: char) -> Option<(usize, bool)> {
    let number = (c as u32)
        .checked_sub(FIRST)
        .filter(|number| *number < MOST * 2)?;
    Some((number as usize / 2, number % 2 == 1))
}

pub(crate) fn lookup_in(text: &str) -> Option<usize> {
    text.chars().find_map(read).map(|(lookup, _)| lookup)
}

/// `text` without its leading `v`, if it starts with a mark.
pub(super) fn bare(text: &str) -> Option<String> {
    let (first, rest) = text.split_at(text.chars().next()?.len_utf8());
    Some(format!(
        "{}{rest}",
        char::from_u32(mark(lookup_in(first)?) as u32 + 1)?
    ))
}

/// `text` with `value` in place of every mark.
pub(crate) fn fill(text: &str, value: &str) -> String {
    let part = |c: char| {
        read(c).map_or(c.to_string(), |(_, is_bare)| {
            if is_bare {
                value.strip_prefix('v').unwrap_or(value)
            } else {
                value
            }
            .to_owned()
        })
    };
    text.chars().map(part).collect()
}

/// A URL with its version replaced by `{version}`, and that version if the URL spelled one out.
pub(crate) fn template(url: &str) -> (String, Option<String>) {
    if lookup_in(url).is_some() {
        let has = |is_bare: bool| url.chars().filter_map(read).any(|mark| mark.1 == is_bare);
        return (
            fill(
                url,
                if has(true) && has(false) {
                    "v{version}"
                } else {
                    "{version}"
                },
            ),
            None,
        );
    }
    let revision = GitHostUrl::of(url)
        .map(|forge| forge.revision)
        .unwrap_or_else(|| {
            let name = crate::base::path::name(url.split('?').next().unwrap_or(url));
            [".tar.gz", ".tgz", ".zip"]
                .iter()
                .find_map(|ending| name.strip_suffix(ending))
                .unwrap_or_default()
                .to_owned()
        });
    let spelled = version::split_prefix(&revision)
        .map(|(_, rest)| rest.trim_start_matches('v'))
        .filter(|rest| rest.contains('.') && version::Version::parse(rest).is_some());
    let (host, rest) = url.split_at(url.match_indices('/').nth(2).map_or(0, |(at, _)| at));
    spelled.map_or((url.to_owned(), None), |version| {
        (
            format!("{host}{}", rest.replace(version, "{version}")),
            Some(version.to_owned()),
        )
    })
}

/// The `track` that keeps to the tags which a `grep` or `awk` pattern lets through, where one does.
pub(super) fn track_of(pattern: &str) -> Option<String> {
    let tag = pattern
        .rsplit_once("tags/")
        .or(pattern.rsplit_once("tags\\/"))
        .map_or(pattern, |(_, tag)| tag);
    let (anchored, text) = (
        tag.starts_with('^') || tag.len() < pattern.len(),
        tag.trim_start_matches(['^', '/'])
            .replace("\\.", ".")
            .replace("[.]", ".")
            .replace("\\-", "-"),
    );
    let numeric = text.trim_start_matches(['v', '?']);
    let numbers: Vec<&str> = numeric
        .split('.')
        .take_while(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
        .take(2)
        .collect();
    if !numbers.is_empty() {
        return Some(numbers.join("."));
    }
    // Otherwise its one word, such as `-edge`, outside any character class.
    let outside: String = text
        .split('[')
        .enumerate()
        .map(|(index, part)| {
            if index == 0 {
                part
            } else {
                part.split_once(']').map_or("", |(_, rest)| rest)
            }
        })
        .collect::<Vec<_>>()
        .join(" ");
    let is_word = |word: &&str| word.chars().filter(char::is_ascii_alphabetic).count() > 2;
    let words: Vec<&str> = outside
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .filter(is_word)
        .collect();
    let [word] = words[..] else { return None };
    let (at_start, at_end) = (
        anchored && text.starts_with(word),
        text.ends_with(&format!("{word}$")) || text.starts_with('*') && text.ends_with(word),
    );
    Some(format!(
        "{}{word}{}",
        if at_start { "" } else { "*" },
        if at_end { "" } else { "*" }
    ))
}
