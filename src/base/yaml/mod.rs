//! YAML as a tree that remembers where each value stood and how it was spelled.
//!
//! [`parse()`] builds the tree from granit-parser's events, and [`read`] fills a serde type from
//! it. We do not use serde_yaml, for three reasons:
//!
//! - It is deprecated and no longer maintained.
//! - Its values have no positions, which we need to edit a manifest in place and to name the line
//!   of a bad value.
//! - Its untyped values read `1.10` as the number 1.1. We need untyped values to skip one odd entry
//!   of an index, and a version must keep its spelling.

mod de;
pub(crate) mod edit;
mod key_path;
mod new_value;
mod node;
mod parse;
mod spans;
mod syntax_error;
mod write;

pub(crate) use self::de::read;
pub(crate) use self::key_path::KeyPath;
pub(crate) use self::new_value::NewValue;
pub(crate) use self::node::{Node, Value};
pub(crate) use self::parse::{documents, documents_as_written, parse};
pub(crate) use self::spans::{Spans, split_documents};
pub(crate) use self::syntax_error::conflict_in;
pub(crate) use self::write::{inline_list, may_have_other_type, quoted, scalar};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::limits::Limits;

    fn refusal(text: &str) -> String {
        parse(text, &Limits::default()).unwrap_err().to_string()
    }

    #[test]
    fn scalars_stay_text_and_merges_yield_to_own_keys() {
        let root = parse(
            "a: &a {v: 1.10, w: x}\nb:\n  <<: *a\n  w: y\n",
            &Limits::default(),
        )
        .unwrap();
        let b = root.get("b").unwrap();
        assert_eq!(b.field_text("v"), Some("1.10"));
        assert_eq!(b.field_text("w"), Some("y"));
        assert_eq!(b.pairs().len(), 2);
    }

    #[test]
    fn bombs_name_their_limit() {
        let mut laughs = "a0: &a0 [x, x]\n".to_owned();
        for n in 1..40 {
            laughs += &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1);
        }
        assert!(refusal(&laughs).contains("`yaml-aliases`"));
        assert!(refusal(&"[".repeat(100_000)).contains("`yaml-depth`"));
        assert!(refusal(&"- ".repeat(100_000)).contains("`yaml-depth`"));
    }

    #[test]
    fn any_text_survives_as_a_scalar() {
        for text in [
            "plain",
            "1.10",
            "no",
            "",
            "a: b",
            "*x",
            "q\"\\",
            "line\nbreak\u{85}\u{feff}",
            "x:",
            "~",
        ] {
            let root = parse(&format!("k: {}", scalar(text)), &Limits::default()).unwrap();
            assert_eq!(root.get("k").unwrap().text(), Some(text));
        }
    }
}
