//! What the text before a patch says about it: mail headers, DEP-3 fields, or plain prose.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

/// Fields that are no part of a description, and of which nothing is kept.
const IGNORED_FIELDS: [&str; 12] = [
    "origin",
    "last-update",
    "applied-upstream",
    "reviewed-by",
    "acked-by",
    "mime-version",
    "content-type",
    "content-transfer-encoding",
    "message-id",
    "to",
    "cc",
    "index",
];

#[derive(Clone, Debug, Default)]
pub(crate) struct About {
    pub(crate) subject: Option<String>,
    /// The rest of the description, without the fields below and without a diffstat.
    pub(crate) body: String,
    pub(crate) author: Option<String>,
    pub(crate) date: Option<String>,
    pub(crate) forwarded: Option<String>,
    pub(crate) bug: Option<String>,
}

impl About {
    pub(super) fn parse(header: &str) -> About {
        let mut lines = header
            .lines()
            .map(uncomment)
            .take_while(|line| *line != "---")
            .peekable();
        lines.next_if(|line| is_mail_separator(line));

        let mut about = About::default();
        let mut prose = Vec::new();
        while let Some(line) = lines.next() {
            let Some((field, value)) = HeaderField::parse(line) else {
                // Quilt and Subversion draw such a rule under their `Index:` line.
                if !line.starts_with("=====") {
                    prose.push(line);
                }
                continue;
            };
            let Some(slot) = about.slot(field) else {
                continue;
            };
            let mut value = decode_words(value);
            while let Some(more) = lines.next_if(|line| line.starts_with([' ', '\t'])) {
                // A DEP-3 description goes on with its long part; any other field is folded.
                if field == HeaderField::Description {
                    prose.push(long_description_line(more));
                } else {
                    unfold(&mut value, more.trim());
                }
            }
            let value = without_patch_tag(&value).trim();
            if slot.is_none() && !value.is_empty() {
                *slot = Some(value.to_owned());
            }
        }
        about.add_prose(&prose);
        about
    }

    /// Where the value of `field` is kept, if it is.
    fn slot(&mut self, field: HeaderField) -> Option<&mut Option<String>> {
        match field {
            HeaderField::Subject | HeaderField::Description => Some(&mut self.subject),
            HeaderField::Author => Some(&mut self.author),
            HeaderField::Date => Some(&mut self.date),
            HeaderField::Forwarded => Some(&mut self.forwarded),
            HeaderField::Bug => Some(&mut self.bug),
            HeaderField::Ignored => None,
        }
    }

    /// Makes `prose` the body, but for its first line if no field gave a subject.
    fn add_prose(&mut self, prose: &[&str]) {
        let mut lines = prose.iter().skip_while(|line| line.trim().is_empty());
        if self.subject.is_none() {
            self.subject = lines.next().map(|line| line.trim().to_owned());
        }
        let body: Vec<&str> = lines.copied().collect();
        self.body = body.join("\n").trim_matches('\n').to_owned();
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum HeaderField {
    Subject,
    Description,
    Author,
    Date,
    Forwarded,
    Bug,
    Ignored,
}

impl HeaderField {
    /// The field that `line` starts, and its value. `None` for prose.
    fn parse(line: &str) -> Option<(HeaderField, &str)> {
        let (key, value) = line.split_once(':')?;
        let field = match key.to_lowercase().as_str() {
            "subject" => HeaderField::Subject,
            "description" => HeaderField::Description,
            "from" | "author" => HeaderField::Author,
            "date" => HeaderField::Date,
            "forwarded" => HeaderField::Forwarded,
            "bug" => HeaderField::Bug,
            key if IGNORED_FIELDS.contains(&key) || key.starts_with("bug-") => HeaderField::Ignored,
            _ => return None,
        };
        Some((field, value.trim()))
    }
}

fn uncomment(line: &str) -> &str {
    line.strip_prefix("# ")
        .or(line.strip_prefix('#'))
        .unwrap_or(line)
        .trim_end()
}

/// Whether `line` is the one with which `git format-patch` opens a mail. Its date never changes.
fn is_mail_separator(line: &str) -> bool {
    line.starts_with("From ") && line.ends_with(" 2001")
}

/// DEP-3 indents the long description by one character, and writes an empty line as a dot.
fn long_description_line(line: &str) -> &str {
    if line == " ." { "" } else { &line[1..] }
}

/// Appends the next line of a folded field. An encoded word brings its own spaces.
fn unfold(value: &mut String, more: &str) {
    if more.starts_with("=?") {
        value.push_str(&decode_words(more));
    } else {
        value.push(' ');
        value.push_str(more);
    }
}

/// `value` without a leading `[PATCH 1/2]` or the like.
fn without_patch_tag(value: &str) -> &str {
    match value.split_once(']') {
        Some((tag, rest)) if tag.starts_with("[PATCH") => rest,
        _ => value,
    }
}

/// Decodes the `=?UTF-8?q?…?=` words in which mail headers carry text that is not ASCII.
fn decode_words(text: &str) -> String {
    let words: Vec<String> = text
        .split(' ')
        .map(|word| decode_word(word).unwrap_or_else(|| word.to_owned()))
        .collect();
    words.join(" ")
}

fn decode_word(word: &str) -> Option<String> {
    let parts: Vec<&str> = word.split('?').collect();
    let ["=", _charset, encoding, data, "="] = parts[..] else {
        return None;
    };
    let bytes = if encoding.eq_ignore_ascii_case("b") {
        BASE64_STANDARD.decode(data).ok()?
    } else {
        // The `q` encoding is percent-encoding with `=` in place of `%`, and `_` for a space.
        let escaped = data.replace('%', "=25").replace('_', " ").replace('=', "%");
        percent_encoding::percent_decode_str(&escaped).collect()
    };
    String::from_utf8(bytes).ok()
}
