//! Tests of the patch engine as a whole. `tests/real` compares it with GNU patch.

use std::collections::HashSet;

use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchKind, PatchSet};

use super::*;
use crate::base::file::{Entry, File, Mode};
use crate::base::finding::Code;
use crate::base::path::TreePath;
use crate::base::tree::{self, Files, Tree};

fn dests(names: &[&str]) -> Vec<Dest> {
    names
        .iter()
        .map(|name| Dest {
            chart: name.to_string(),
            path: TreePath::parse(&format!("charts/{name}")).unwrap(),
            source_folder: None,
        })
        .collect()
}

fn parse(text: impl AsRef<[u8]>) -> Result<Patch> {
    Patch::parse(text.as_ref(), &Limits::default())
}

fn scope(dests: &[Dest]) -> Scope<'_> {
    Scope {
        dests,
        chart: None,
        strip: None,
    }
}

fn run(text: impl AsRef<[u8]>, charts: &[&str], tree: &Tree) -> Result<Applied> {
    apply(&parse(text)?, &scope(&dests(charts)), tree)
}

fn change(old: &str, new: &str) -> String {
    format!("--- {old}\n+++ {new}\n@@ -1 +1 @@\n-old\n+new\n")
}

fn create(name: &str) -> String {
    format!("--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+new\n")
}

fn chart() -> Tree {
    tree::of(&[
        ("charts/app/values.yaml", "old\n"),
        ("charts/app/templates/a.yaml", "old\n"),
        ("charts/app/charts/sub/values.yaml", "old\n"),
    ])
}

fn touched(text: &str) -> String {
    run(text, &["app"], &chart())
        .unwrap_or_else(|error| panic!("{text}: {error}"))
        .sections[0]
        .path()
        .to_string()
}

#[test]
fn the_strip_level_is_found() {
    for prefix in [
        "",
        "a/",
        "a/app/",
        "charts/app/",
        "a/charts/app/",
        "a/some/where/charts/app/",
        "a/charts/app/charts/app/",
    ] {
        let name = format!("{prefix}values.yaml");
        assert_eq!(touched(&change(&name, &name)), "charts/app/values.yaml");
        assert_eq!(
            touched(&create(&format!("{prefix}templates/new.yaml"))),
            "charts/app/templates/new.yaml"
        );
    }
    for prefix in ["b/", "b/app/", "b/charts/app/", "b/pkg/charts/app/"] {
        assert_eq!(
            touched(&create(&format!("{prefix}crds/new.yaml"))),
            "charts/app/crds/new.yaml"
        );
    }
    assert_eq!(
        touched(&change(
            "a/charts/sub/values.yaml",
            "b/charts/sub/values.yaml"
        )),
        "charts/app/charts/sub/values.yaml"
    );
    assert_eq!(
        touched(&change("/tmp/orig/values.yaml", "charts/app/values.yaml")),
        "charts/app/values.yaml"
    );
}

fn logged_reading(text: &str, strip: Option<usize>) -> String {
    let patch = parse(text).unwrap();
    let dests = dests(&["app"]);
    let scope = Scope {
        strip,
        ..scope(&dests)
    };
    strip::describe(&strip::resolve(&patch.sections, &scope, &chart()).unwrap())
}

#[test]
fn the_log_says_which_reading_was_chosen_and_why() {
    let name = "a/charts/app/values.yaml";
    assert_eq!(
        logged_reading(&change(name, name), Some(1)),
        "strip 1, starting at the package: the manifest says so"
    );
    assert_eq!(
        logged_reading(&change("a/values.yaml", "b/values.yaml"), None),
        "strip 1, starting at `charts/app`: it is the least stripping that fits the whole patch"
    );
    assert_eq!(
        logged_reading(&(create("b/templates/x") + &create("b/app/y")), None),
        "strip 1, starting at `charts/app`: read alone, the path leads into a folder that the \
         chart has (charts/app/templates/x); strip 2, starting at `charts/app`: read alone, the \
         stripped part ends in the chart's name (charts/app/y)"
    );
}

#[test]
fn a_path_into_a_dest_never_falls_back_on_a_namesake() {
    let name = "a/charts/app/charts/gone/values.yaml";
    assert_eq!(
        run(change(name, name), &["app"], &chart())
            .unwrap_err()
            .code(),
        Code::PatchFailed
    );
}

#[test]
fn a_tie_asks_for_chart_or_strip() {
    let both = tree::of(&[
        ("charts/a/values.yaml", "old\n"),
        ("charts/b/values.yaml", "old\n"),
    ]);
    let error = run(change("x/values.yaml", "y/values.yaml"), &["a", "b"], &both).unwrap_err();
    assert_eq!(error.code(), Code::Invalid);
    assert!(error.finding().hint().unwrap().contains("chart: NAME"));
}

#[test]
fn ways_out_are_invalid() {
    for name in [
        "b/../x",
        "b/charts/app/../../../x",
        "/etc/x",
        "b/charts/app/.git/config",
    ] {
        assert_eq!(
            run(create(name), &["app"], &chart()).unwrap_err().code(),
            Code::Invalid,
            "{name}"
        );
    }
}

#[test]
fn a_failing_hunk_shows_both_lines() {
    let file = tree::of(&[("charts/app/f", "x\na\nperiod: 10\nb\n")]);
    let patch = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n-period: 5\n+period: 6\n b\n";
    let cause = run(patch, &["app"], &file)
        .unwrap_err()
        .finding()
        .cause
        .clone();
    assert_eq!(
        cause.unwrap(),
        "line 3 is `period: 10`, but the patch expects `period: 5`"
    );
}

#[test]
fn other_line_ends_have_a_hint_of_their_own() {
    let file = tree::of(&[("charts/app/f", "old\r\n")]);
    let error = run(change("a/f", "b/f"), &["app"], &file).unwrap_err();
    assert_eq!(
        error.finding().cause.as_deref(),
        Some("the line ends differ: line 1 ends in CRLF, but the patch expects LF")
    );
    assert!(error.finding().hint().unwrap().contains("file's line ends"));
}

#[test]
fn a_later_hunk_is_not_fuzzed_in_twice() {
    let file = tree::of(&[("charts/app/f", "old\n0\n0\n1\n2\n3\nours\n")]);
    let patch = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-old\n+new\n@@ -5,2 +5,3 @@\n 2\n 3\n+ours\n";
    assert!(
        run(patch, &["app"], &file)
            .unwrap_err()
            .to_string()
            .contains("already applied")
    );
}

#[test]
fn two_files_can_swap_names() {
    let rename =
        |a: &str, b: &str| format!("diff --git a/{a} b/{b}\nrename from {a}\nrename to {b}\n");
    let applied = run(
        rename("x", "y z") + &rename("y z", "x"),
        &["app"],
        &tree::of(&[("charts/app/x", "1"), ("charts/app/y z", "2")]),
    );
    assert_eq!(
        applied.unwrap().tree,
        tree::of(&[("charts/app/x", "2"), ("charts/app/y z", "1")])
    );
}

#[test]
fn damage_is_named() {
    let good = "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n";
    for (text, words) in [
        (good.replace(" a\n", "\u{a0}a\n"), "no-break space"),
        (
            good.replace("-b\n", "<<<<<<< HEAD\n-b\n"),
            "conflict markers",
        ),
        (
            format!("Content-Transfer-Encoding: quoted-printable\n\n{good}"),
            "mail client",
        ),
        (
            good.lines().map(|line| format!("> {line}\n")).collect(),
            "indented or quoted",
        ),
        (format!("{good}+d\n"), "past the end of its hunk"),
        (format!("{good}prose\n@@ -5 +5 @@\n-x\n+y\n"), "no `---`"),
        (good.replace('\n', "\r"), "bare CR"),
    ] {
        let error = parse(&text).unwrap_err().to_string();
        assert!(error.contains(words), "{text}: {error}");
    }
}

#[test]
fn headers_are_understood() {
    let mail = "From 00 Mon Sep 17 00:00:00 2001\n\
                From: =?UTF-8?q?Ren=C3=A9?= <r@example.com>\n\
                Subject: [PATCH 1/2] Use\n TLS\n\nWhy.\nForwarded: no\n---\n f | 1\n";
    let about = parse(mail.to_owned() + &create("f")).unwrap().about();
    assert_eq!(about.subject.unwrap(), "Use TLS");
    assert_eq!(about.body, "Why.");
    assert_eq!(about.author.unwrap(), "Ren\u{e9} <r@example.com>");
    assert_eq!(about.forwarded.unwrap(), "no");

    let comment = "# Short\n#\n# Long.\n# Bug: https://example.com/1\n";
    let about = parse(comment.to_owned() + &create("f")).unwrap().about();
    assert_eq!(about.subject.unwrap(), "Short");
    assert_eq!(about.body, "Long.");
    assert!(about.bug.is_some());
}

fn pick<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// A file with repeated lines, CRLF and lines that look like parts of a patch. It may be empty or
/// binary, or lack its last newline.
fn random_file(random: &mut fastrand::Rng) -> Entry {
    const LINES: [&[u8]; 8] = [
        b"a\n",
        b"a\n",
        b"b\n",
        b"\n",
        b"c\r\n",
        b"-- x\n",
        b"\xff\n",
        b"@@ -1 +1 @@\n",
    ];
    const ENDINGS: [&[u8]; 5] = [b"", b"", b"", b"end", b"\0"];
    const MODES: [Mode; 5] = [
        Mode::File,
        Mode::File,
        Mode::File,
        Mode::Executable,
        Mode::Symlink,
    ];
    let mut bytes = Vec::new();
    for _ in 0..random.usize(..25) {
        bytes.extend(pick(random, &LINES));
    }
    bytes.extend(pick(random, &ENDINGS));
    Entry::new(bytes, pick(random, &MODES))
}

fn random_tree(random: &mut fastrand::Rng) -> Tree {
    let mut tree = tree::of(&[("charts/app/Chart.yaml", "name: app\n")]);
    for name in ["f", "g h", "d/\"q\"", "d/caf\u{e9}"] {
        let file = random_file(random);
        if random.u8(..5) > 0 {
            let path = TreePath::parse(&format!("charts/app/{name}")).unwrap();
            tree.insert(path, file);
        }
    }
    tree
}

#[test]
fn a_diff_applies_exactly_and_can_be_undone() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let old = random_tree(&mut random);
        let new = random_tree(&mut random);
        let text = diff(&old, &new, &Style::git("", None)).unwrap();
        let applied = run(&text, &["app"], &old)
            .unwrap_or_else(|error| panic!("{error}\n{}", String::from_utf8_lossy(&text)));
        assert!(applied.is_exact());
        assert_eq!(applied.tree, new);
        let lost = old
            .values()
            .filter(|file| !new.values().any(|other| other.same_content(file)));
        let sought: HashSet<_> = lost.filter_map(Entry::digest).collect();
        let series = [AppliedPatch {
            patch: &parse(&text).unwrap(),
            applied: &applied,
            offsets: &[],
        }];
        let undone = undo(&series, &new, &sought);
        assert_eq!(
            undone.found.len(),
            sought.len(),
            "{}",
            String::from_utf8_lossy(&text)
        );
    }
}

/// Applies one section to `files` with diffy alone.
fn apply_with_diffy(section: &FilePatch<'_, [u8]>, files: &mut Files) {
    let operation = section.operation().strip_prefix(1);
    let name = match &operation {
        FileOperation::Create(name) | FileOperation::Delete(name) => name,
        FileOperation::Modify { modified, .. } => modified,
        other => panic!("`diff` writes no renames or copies: {other:?}"),
    };
    let path = TreePath::parse(std::str::from_utf8(name).unwrap()).unwrap();
    let old = files.remove(&path);
    assert_eq!(old.is_none(), operation.is_create(), "{path}");
    let old = old.unwrap_or_else(|| File::plain(""));
    let new = match section.patch() {
        PatchKind::Text(hunks) => diffy::apply_bytes(old.bytes(), hunks).unwrap(),
        PatchKind::Binary(blocks) => {
            let new = blocks.apply(old.bytes()).unwrap();
            assert_eq!(blocks.apply_reverse(&new).unwrap(), old.bytes(), "{path}");
            new
        }
    };
    if operation.is_delete() {
        assert_eq!(new, b"", "{path}");
        return;
    }
    let mode = match section.new_mode() {
        None => old.mode,
        Some(FileMode::Regular) => Mode::File,
        Some(FileMode::Executable) => Mode::Executable,
        Some(FileMode::Symlink) => Mode::Symlink,
        Some(FileMode::Gitlink) => panic!("`diff` writes no submodules"),
    };
    files.insert(path, File::new(new, mode));
}

fn assert_diffy_agrees(old: &Tree, new: &Tree) {
    let text = diff(old, new, &Style::git("", None)).unwrap();
    let shown = String::from_utf8_lossy(&text);
    let mut files = tree::known_files(old);
    for section in PatchSet::parse_bytes(&text, ParseOptions::gitdiff()) {
        let section = section.unwrap_or_else(|error| panic!("{error}\n{shown}"));
        apply_with_diffy(&section, &mut files);
    }
    assert_eq!(files, tree::known_files(new), "{shown}");
}

#[test]
fn diffy_agrees_on_a_change_between_any_two_kinds_of_file() {
    let mut trees = vec![Tree::new()];
    for content in [
        "",
        "a\nb\n",
        "a\nc\n",
        "a\nb",
        "a\r\nb\r\n",
        "a\r\nb\r",
        "a\0",
    ] {
        trees.push(tree::of(&[("charts/app/f", content)]));
    }
    for old in &trees {
        for new in trees.iter().filter(|new| *new != old) {
            assert_diffy_agrees(old, new);
        }
    }
}

#[test]
fn diffy_agrees_on_random_trees() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        let old = random_tree(&mut random);
        let new = random_tree(&mut random);
        assert_diffy_agrees(&old, &new);
    }
}

/// The patch `text`, which applies to `before`, rewritten to make `after`.
fn rewritten(text: &str, before: &Tree, after: &Tree) -> Result<Option<String>> {
    let patch = parse(text)?;
    let dests = dests(&["app"]);
    let scope = scope(&dests);
    let applied = apply(&patch, &scope, before)?.sections;
    let text = rewrite(&patch, &applied, &scope, before, after, &Limits::default())?;
    Ok(text.map(|text| String::from_utf8(text).unwrap()))
}

#[test]
fn a_rewrite_needs_only_the_content_that_it_writes() {
    let text = change("a/values.yaml", "b/values.yaml");
    let path = TreePath::fixed("charts/app/run.sh");
    let out_of_reach = Entry::HashOnly(File::plain("true\n").hash());
    let mut before = chart();
    before.insert(path.clone(), out_of_reach.clone());
    let mut after = run(&text, &["app"], &before).unwrap().tree;

    after.insert(path.clone(), out_of_reach.with_mode(Mode::Executable));
    assert_eq!(
        rewritten(&text, &before, &after).unwrap().unwrap(),
        format!("{text}diff --git a/run.sh b/run.sh\nold mode 100644\nnew mode 100755\n")
    );

    after.remove(&path);
    let error = rewritten(&text, &before, &after).unwrap_err();
    assert_eq!(error.code(), Code::Unverified);
}

#[test]
fn a_rewrite_keeps_header_prefix_and_right_sections() {
    let right = "--- a/p/q/charts/app/values.yaml\t2020-01-01\n\
                 +++ b/p/q/charts/app/values.yaml\n@@ -1 +1 @@ note\n-old\n+new\n";
    let name = "p/q/charts/app/templates/a.yaml";
    let text = format!(
        "Why.\n\n{right}And:\n{}-- \nsig\n",
        change(&format!("a/{name}"), &format!("b/{name}"))
    );
    let before = chart();
    let mut after = run(&text, &["app"], &before).unwrap().tree;
    assert_eq!(rewritten(&text, &before, &after).unwrap(), None);
    after.extend(tree::of(&[("charts/app/templates/a.yaml", "newer\n")]));
    assert_eq!(
        rewritten(&text, &before, &after).unwrap().unwrap(),
        text.replace("+new\n-- ", "+newer\n-- ")
    );
}

#[test]
fn a_hundred_thousand_identical_lines_are_placed() {
    let file = tree::of(&[("charts/app/f", &("same\n".repeat(100_000) + "odd\n"))]);
    let long = format!(
        "--- a/f\n+++ b/f\n@@ -1,50001 +1,1 @@\n{}-odd\n+even\n",
        "-same\n".repeat(50_000)
    );
    assert_eq!(
        run(long, &["app"], &file).unwrap().sections[0].placements[0].offset,
        50_000
    );
    let hunk = |n: usize| {
        format!(
            "@@ -{0},3 +{0},4 @@\n gone\n same\n+new\n gone\n",
            n * 10 + 2
        )
    };
    let many = run(
        "--- a/f\n+++ b/f\n".to_owned() + &(0..9_000).map(hunk).collect::<String>(),
        &["app"],
        &file,
    );
    assert_eq!(many.unwrap().placements().count(), 9_000);
}

#[test]
fn a_change_of_mode_alone_needs_no_content() {
    let path = TreePath::fixed("x");
    let style = Style::git("", None);
    let old = Entry::HashOnly(File::plain("a").hash());
    let diff_to = |new: Entry| diff_file(&path, Some(&old), Some(&new), &style);
    assert_eq!(
        diff_to(Entry::new("a", Mode::Executable)).unwrap(),
        b"diff --git a/x b/x\nold mode 100644\nnew mode 100755\n"
    );
    assert!(diff_to(Entry::new("b", Mode::Executable)).is_err());
    assert!(diff_to(old.with_mode(Mode::Symlink)).is_err());
}
