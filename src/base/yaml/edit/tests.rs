use fastrand::Rng;

use super::*;
use crate::base::limits::Limits;
use crate::base::line_diff;
use crate::base::text;
use crate::base::yaml::{KeyPath, parse, split_documents};

fn value(spelled: &str) -> NewValue {
    NewValue::of(&parse(spelled, &Limits::default()).unwrap())
}

/// Sets `path` to the YAML `new`, or deletes it.
fn edit(text: &str, path: &str, new: Option<&NewValue>) -> Result<String, KeyError> {
    let limits = Limits::default();
    let mut editor = KeyEditor::open(text, &limits).unwrap();
    let path = KeyPath::parse(path).unwrap();
    editor.narrow_to(&[&path]);
    match new {
        Some(new) => _ = editor.set(&path, new)?,
        None => _ = editor.delete(&path)?,
    }
    Ok(editor.finish())
}

#[test]
fn set_keeps_comments_quotes_and_line_ends() {
    for (before, path, new, after) in [
        ("a: 'x' # c\n", "a", "it's", "a: 'it''s' # c\n"),
        ("a: \"x\"\n", "a", "3", "a: 3\n"),
        ("a: x", "a", "'1.10'", "a: \"1.10\""),
        ("a: 1.10\n", "a", "1.10", "a: 1.10\n"),
        ("a: # c\nb: 1\n", "a", "x", "a: x # c\nb: 1\n"),
        ("a: | # c\n  x\n\nb: 1\n", "a", "1", "a: 1 # c\n\nb: 1\n"),
        (
            "a: {} # c\r\n",
            "a.b.c",
            "1",
            "a: # c\r\n  b:\r\n    c: 1\r\n",
        ),
        ("a: {b: 1}\n", "a.c", "[x]", "a: {b: 1, c: [x]}\n"),
        ("a:\n    b: 1", r"a.c\.d", "2", "a:\n    b: 1\n    c.d: 2"),
        ("a:\n- x\n", "a", "[p, q]", "a:\n- p\n- q\n"),
        ("a:\n- b: 1\n", "a[1].b", "2", "a:\n- b: 1\n- b: 2\n"),
        ("# Only this.\n", "a", "1", "# Only this.\na: 1\n"),
        ("a: 1\t# c\n", "a", "[x]", "a:\t# c\n  - x\n"),
        (r#"{"a": 1}"#, "a", "x", r#"{"a": "x"}"#),
        (
            r#"{"a": 1}"#,
            "b.c",
            "[x]",
            r#"{"a": 1, "b": {"c": ["x"]}}"#,
        ),
        ("a: &x 1\n", "a", "2", "a: &x 2\n"),
        ("a: &x {k: 1}\nb: *x\n", "b", "2", "a: &x {k: 1}\nb: 2\n"),
        (
            "a: &x {k: 1}\nb:\n  <<: *x\n",
            "b.k",
            "2",
            "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n",
        ),
    ] {
        assert_eq!(edit(before, path, Some(&value(new))), Ok(after.into()));
    }
}

#[test]
fn delete_takes_only_the_lines_of_the_key() {
    for (before, path, after) in [
        ("# c\na:\n  b: 1\n\nc: 1\n", "a", "# c\n\nc: 1\n"),
        ("a: # c\n  b: 1\n", "a.b", "a: {} # c\n"),
        ("a: [x, y, z]\n", "a[2]", "a: [x, y]\n"),
        (
            "l:\n- a: 1\n  # c\n  b: 2\n",
            "l[0].a",
            "l:\n  # c\n- b: 2\n",
        ),
        ("a: 1\nb:\na: 2", "a", "b:"),
        ("a:\n", "a.b", "a:\n"),
        ("a:\n  # c\n  b: 1\n", "a.b", "a: {}\n  # c\n"),
        ("b: |\n  x\na: 1", "a", "b: |\n  x\n"),
    ] {
        assert_eq!(edit(before, path, None), Ok(after.into()));
    }
}

#[test]
fn what_cannot_be_changed_by_itself_is_refused() {
    let one = value("1");
    for (text, path, new, words) in [
        ("a: x\n", "a.b", Some(&one), "`a` is a scalar"),
        ("a: x\n", "a.b", None, "`a` is a scalar"),
        ("a: [x]\n", "a.b", Some(&one), "`a` is a list"),
        ("a: [x]\n", "a[2]", Some(&one), "the length 1"),
        ("a: &x {k: 2}\nb: *x\n", "a.k", Some(&one), "anchor"),
        ("a: &x {k: 2}\nb: *x\n", "b.k", Some(&one), "anchor"),
        ("a: &x {k: 2}\nb: *x\n", "b.new", Some(&one), "anchor"),
        ("a: &x 2\nb: *x\n", "a", None, "anchor"),
        ("a: !!str 2\n", "a", Some(&one), "a tag"),
        ("b: |\n  x", "a", Some(&one), "the lines around it"),
        (
            "a: &x {k: 2}\nb: {<<: *x, k: 3, l: 4}\n",
            "b.k",
            None,
            "anchor",
        ),
        ("a: &x {k: 2}\nb: {<<: *x}\n", "b.k", None, "anchor"),
    ] {
        let error = edit(text, path, new).unwrap_err().to_string();
        assert!(error.contains(words), "{text} {path}: {error}");
    }
}

#[test]
fn long_entries_that_are_set_aside_come_back_as_they_were() {
    let long = "  - item # c\r\n".repeat(200);
    let text = |middle: &str, end: &str| format!("a:\r\n{long}\r\n{middle}c:\r\n{long}{end}");
    let before = text("b: 1\r\n", "");
    assert_eq!(edit(&before, "b", None), Ok(text("", "")));
    assert_eq!(
        edit(&before, "d", Some(&value("2"))),
        Ok(text("b: 1\r\n", "d: 2\r\n"))
    );
}

#[test]
fn documents_are_split_at_their_markers_only() {
    assert_eq!(
        split_documents("# c\n---\na: |\n  ---\n---- b\n--- # d\r\n---"),
        ["# c\n", "---\na: |\n  ---\n---- b\n", "--- # d\r\n", "---"]
    );
    assert_eq!(
        split_documents("a\n...\nb\n...\n---\nc"),
        ["a\n...\n", "b\n...\n", "---\nc"]
    );
}

const SCALARS: [&str; 11] = [
    "word",
    "1.10",
    "'1.10'",
    "\"a: b\"",
    "true",
    "null",
    "''",
    "1.2.3",
    "'it''s'",
    "\"x\\ny\"",
    "\"x\\ny\\n\"",
];

fn random_value(random: &mut Rng, depth: usize) -> NewValue {
    let count = random.usize(..4);
    match random.u8(..5) {
        0 | 1 if depth < 3 => random_map(random, depth + 1, count),
        2 if depth < 3 => NewValue::List(
            (0..count)
                .map(|_| random_value(random, depth + 1))
                .collect(),
        ),
        _ => value(SCALARS[random.usize(..SCALARS.len())]),
    }
}

fn random_map(random: &mut Rng, depth: usize, count: usize) -> NewValue {
    let fields = (0..count).map(|number| (format!("k{number}"), random_value(random, depth)));
    NewValue::Map(fields.collect())
}

/// Writes `value` after a colon or a dash in `column`, in a random style. Each line that starts a
/// member gets a comment of its own, so that no two lines are alike.
fn write(value: &NewValue, column: usize, random: &mut Rng) -> String {
    let note = format!(" # {}", random.u64(..));
    let inner = " ".repeat(column + random.usize(1..4));
    let mut text = format!("{note}\n");
    match value {
        NewValue::Map(fields) if value.is_block() && random.u8(..4) > 0 => {
            for (name, value) in fields {
                if random.u8(..4) == 0 {
                    text += &format!("{}# {}\n", " ".repeat(column), random.u64(..));
                }
                text += &format!("{inner}{name}:{}", write(value, inner.len(), random));
            }
        }
        NewValue::List(items) if value.is_block() && random.u8(..4) > 0 => {
            for item in items {
                let written = write(item, inner.len(), random);
                let (_, rest) = written.split_once('\n').unwrap();
                let first_key = rest
                    .strip_prefix(&inner)
                    .and_then(|rest| rest.strip_prefix(' '));
                let can_join = written.starts_with(" #") && rest.trim_start().starts_with('k');
                text += &match first_key {
                    Some(keys) if can_join && keys.starts_with(' ') => format!("{inner}-{keys}"),
                    _ => format!("{inner}-{written}"),
                };
            }
        }
        NewValue::Text(lines) if lines.contains('\n') && random.bool() => {
            let header = if lines.ends_with('\n') { "|" } else { "|-" };
            text = format!(" {header}{note}\n{inner}x\n{inner}y\n");
        }
        NewValue::Literal(word) if word == "null" && random.bool() => {}
        _ => text = format!(" {}{note}\n", value.inline()),
    }
    text
}

/// Makes a random edit to `data`, whose path it appends to `path`. `None` for `new` deletes.
fn edit_data(data: &mut NewValue, path: &mut String, new: Option<&NewValue>, random: &mut Rng) {
    let goes_on = |child: &NewValue, random: &mut Rng| child.is_block() && random.u8(..3) > 0;
    match data {
        NewValue::Map(fields) => {
            let index = random.usize(..fields.len() + usize::from(new.is_some()));
            *path += &format!(".k{index}");
            match (fields.get_mut(index), new) {
                (Some((_, child)), _) if goes_on(child, random) => {
                    edit_data(child, path, new, random)
                }
                (Some((_, child)), Some(new)) => *child = new.clone(),
                (_, None) => _ = fields.remove(index),
                (None, Some(new)) => {
                    *path += ".made";
                    let made = NewValue::Map(vec![("made".into(), new.clone())]);
                    fields.push((format!("k{index}"), made));
                }
            }
        }
        NewValue::List(items) => {
            let index = random.usize(..items.len() + usize::from(new.is_some()));
            *path += &format!("[{index}]");
            match (items.get_mut(index), new) {
                (Some(child), _) if goes_on(child, random) => edit_data(child, path, new, random),
                (Some(child), Some(new)) => *child = new.clone(),
                (_, None) => _ = items.remove(index),
                (None, Some(new)) => items.push(new.clone()),
            }
        }
        NewValue::Literal(_) | NewValue::Text(_) => unreachable!(),
    }
}

/// The indexes of the lines that an edit at `path` may change: those of its value, or where that
/// has none of its own, those of the collection around it.
fn lines_concerned(text: &str, path: &KeyPath, deletes: bool) -> std::ops::Range<usize> {
    let root = parse(text, &Limits::default()).unwrap();
    let mut path = path.clone();
    loop {
        let parent = path.parent().find_in(&root);
        let is_alone = parent.is_some_and(|parent| check::member_count(parent) == 1);
        let is_in_brackets = parent.is_some_and(|parent| parent.delimited);
        let opens_item = deletes && path.to_string().ends_with("].k0");
        let changes_parent = is_in_brackets || opens_item || (deletes && is_alone);
        match path.find_in(&root) {
            Some(node) if !changes_parent || path.is_root() => {
                let first = text[..node.span.start].matches('\n').count();
                let last = text[..Spans(text).end(node)].matches('\n').count();
                // The key's line and a comment may come before the value.
                return first.saturating_sub(2)..last + 1;
            }
            _ => path = path.parent(),
        }
    }
}

#[test]
fn a_random_edit_changes_the_data_as_meant_and_no_other_line() {
    for seed in 0..5000 {
        let mut random = Rng::with_seed(seed);
        let mut data = random_map(&mut random, 0, 4);
        let NewValue::Map(fields) = &data else {
            unreachable!()
        };
        let mut before = String::new();
        for (name, value) in fields {
            before += &format!("{name}:{}", write(value, 0, &mut random));
        }
        let line_end = if random.u8(..5) == 0 { "\r\n" } else { "\n" };
        let before = before.replace('\n', line_end);
        assert_eq!(value(&before), data, "seed {seed}:\n{before}");

        let new = random.bool().then(|| random_value(&mut random, 1));
        let mut path = String::new();
        edit_data(&mut data, &mut path, new.as_ref(), &mut random);
        let story = format!("seed {seed}, {path} = {new:?}:\n{before}");
        let after = edit(&before, &path[1..], new.as_ref()).unwrap_or_else(|_| panic!("{story}"));
        let story = format!("{story}---\n{after}");
        assert_eq!(value(&after), data, "{story}");
        assert_eq!(
            after.matches('\n').count(),
            after.matches(line_end).count(),
            "{story}"
        );

        let concerned =
            lines_concerned(&before, &KeyPath::parse(&path[1..]).unwrap(), new.is_none());
        let [old_lines, new_lines] = [&before, &after].map(|text| text::lines(text.as_bytes()));
        assert!(
            new_lines.starts_with(&old_lines[..concerned.start]),
            "{story}"
        );
        assert!(new_lines.ends_with(&old_lines[concerned.end..]), "{story}");
        if new.is_some() && path.ends_with(".made") && !after.contains('{') {
            let edits = line_diff::between(&old_lines, &new_lines);
            assert!(edits.iter().all(|edit| edit.old.is_empty()), "{story}");
        }
    }
}
