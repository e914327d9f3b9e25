//! Collects the values of rendered Secrets, so that they can be hidden wherever else they turn up.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::fields::Fields;
use super::rendered::Rendered;
use super::spellings::{self, Spelling};

/// What is shown in place of a secret.
pub(super) const HIDDEN: &str = "(secret)";

/// Spellings are looked up by this many of their first bytes.
const KEY_BYTES: usize = 3;

/// What Helm and chartpatch put where they cut a text short.
const ELLIPSES: [&str; 2] = ["…", "..."];

/// Whether `field` holds a Secret's value. The Secret may be nested in the object with `fields`.
pub(super) fn is_secret_field(fields: &Fields, field: &str) -> bool {
    let after_dots = field.match_indices('.').map(|(at, _)| at + 1);
    [0].into_iter().chain(after_dots).any(|start| {
        let (object, rest) = field.split_at(start);
        matches!(rest.split(['.', '[']).next(), Some("data" | "stringData"))
            && fields
                .get(&format!("{object}kind"))
                .is_some_and(|kind| kind == "Secret")
    })
}

/// Each way in which the values of some Secrets may be spelled.
#[derive(Default)]
pub(crate) struct SecretValues {
    by_first_bytes: HashMap<[u8; KEY_BYTES], BTreeSet<Spelling>>,
}

impl SecretValues {
    pub(crate) fn add_from(&mut self, rendered: &Rendered) {
        for object in &rendered.objects {
            for (field, value) in &object.fields {
                if is_secret_field(&object.fields, field) {
                    self.add_value(value);
                }
            }
        }
    }

    fn add_value(&mut self, value: &str) {
        for spelling in spellings::of(value) {
            if let Some(&key) = spelling.bytes.first_chunk() {
                self.by_first_bytes.entry(key).or_default().insert(spelling);
            }
        }
    }

    /// `text` with [`HIDDEN`] in place of each secret. All are found before any is replaced, since
    /// replacing one would cut up another that overlaps it.
    pub(crate) fn hide(&self, text: &str) -> String {
        replace_spans(text, self.whole_secrets(&Squeezed::new(text)))
    }

    /// Like [`SecretValues::hide`], for an error that may have been cut short within a secret.
    pub(crate) fn hide_in_error(&self, text: &str) -> String {
        let squeezed = Squeezed::new(text);
        let mut spans = self.whole_secrets(&squeezed);
        for ellipsis in ELLIPSES {
            for end in memchr::memmem::find_iter(&squeezed.bytes, ellipsis) {
                let start = (0..end).find(|&start| self.has_start(&squeezed.bytes[start..end]));
                spans.extend(start.map(|start| squeezed.span(start..end)));
            }
        }
        replace_spans(text, spans)
    }

    fn whole_secrets(&self, squeezed: &Squeezed<'_>) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        for (start, key) in squeezed.bytes.windows(KEY_BYTES).enumerate() {
            for spelling in self.by_first_bytes.get(key).into_iter().flatten() {
                if squeezed.bytes[start..].starts_with(&spelling.bytes) {
                    let span = squeezed.span(start..start + spelling.bytes.len());
                    spans.push(spelling.reach(squeezed.original, span));
                }
            }
        }
        spans
    }

    /// Whether some secret starts with `bytes`.
    fn has_start(&self, bytes: &[u8]) -> bool {
        let mut spellings = self.by_first_bytes.values().flatten();
        spellings.any(|spelling| spelling.bytes.starts_with(bytes))
    }
}

/// A text without its white space, which templates and error messages change.
struct Squeezed<'a> {
    original: &'a str,
    bytes: Vec<u8>,
    /// Where each of `bytes` is in the original.
    offsets: Vec<usize>,
}

impl Squeezed<'_> {
    fn new(original: &str) -> Squeezed<'_> {
        let (offsets, bytes) = original
            .bytes()
            .enumerate()
            .filter(|(_, byte)| !byte.is_ascii_whitespace())
            .unzip();
        Squeezed {
            original,
            bytes,
            offsets,
        }
    }

    /// Where a part that is not empty lies in the original.
    fn span(&self, part: Range<usize>) -> Range<usize> {
        self.offsets[part.start]..self.offsets[part.end - 1] + 1
    }
}

/// Spans that overlap or touch become one [`HIDDEN`].
fn replace_spans(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_by_key(|span| span.start);
    let mut shown = String::new();
    let mut done = 0;
    for span in spans {
        if span.start > done || shown.is_empty() {
            shown.push_str(&text[done..span.start]);
            shown.push_str(HIDDEN);
        }
        done = done.max(span.end);
    }
    shown + &text[done..]
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine as _};

    use super::*;

    fn secrets(values: &[&str]) -> SecretValues {
        let mut secrets = SecretValues::default();
        for value in values {
            secrets.add_value(value);
        }
        secrets
    }

    #[test]
    fn no_part_of_a_secret_is_left() {
        let cases: [(&[&str], &str, &str); 13] = [
            (&["mariadb", "mariadb-Qz9"], "a mariadb-Qz9", "a (secret)"),
            (&["abcdefgh", "efghijkl"], "abcdefghijkl!", "(secret)!"),
            (&["ababab"], "=abababab=", "=(secret)="),
            (&["hunter22", "secret"], "hunter22", "(secret)"),
            (&["aHVudGVyMjI="], "p=hunter22", "p=(secret)"),
            (
                &["one\ntwo\nx"],
                "k: |\n  one\n  two\n  x\n",
                "k: |\n  (secret)\n",
            ),
            (&["p@ss w/rd"], "u:p%40ss+w%2Frd@h", "u:(secret)@h"),
            (
                &["a\"b<c>é"],
                r#"["a\"b\u003cc\u003eé"]"#,
                r#"["(secret)"]"#,
            ),
            (&["db://u:hunter22@h"], "p hunter22", "p (secret)"),
            (
                &[r#"{"user":"someone","token":"t0p t0p"}"#],
                "someone t0p t0p",
                "someone (secret)",
            ),
            (&["password: postgres&Xy7"], "p postgres&Xy7", "p (secret)"),
            (&["token: a,b cdefgh"], "t: a,b cdefgh", "t: (secret)"),
            (&["short"], "short", "short"),
        ];
        for (values, text, shown) in cases {
            assert_eq!(secrets(values).hide(text), shown);
        }
    }

    #[test]
    fn base64_is_hidden_wherever_the_secret_starts_in_it() {
        let secret = "hunt?>~er22";
        for prefix in ["", "u", "u:", "me:"] {
            for engine in [BASE64_STANDARD, BASE64_URL_SAFE] {
                let text = format!("Basic {}.", engine.encode(format!("{prefix}{secret}\n")));
                assert_eq!(secrets(&[secret]).hide(&text), "Basic (secret).");
            }
        }
    }

    #[test]
    fn an_error_may_be_cut_short_within_a_secret() {
        let secrets = secrets(&["swordfish-42"]);
        assert_eq!(secrets.hide_in_error("`swordfi...`"), "`(secret)...`");
        assert_eq!(secrets.hide_in_error("bad: sw…"), "bad: (secret)…");
    }
}
