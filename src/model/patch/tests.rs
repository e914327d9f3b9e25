use std::collections::HashSet;

use super::*;
use crate::base::error::Result;
use crate::base::file::Entry;
use crate::base::finding::Code;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};

fn dests(names: &[&str]) -> Vec<Dest> {
    names
        .iter()
        .map(|name| Dest {
            chart: name.to_string(),
            path: TreePath::parse(&format!("charts/{name}")).unwrap(),
        })
        .collect()
}

fn parse(text: impl AsRef<[u8]>) -> Result<Patch> {
    Patch::parse(text.as_ref(), &Limits::default())
}

fn run(text: impl AsRef<[u8]>, charts: &[&str], tree: &Tree) -> Result<Applied> {
    apply(
        &parse(text)?,
        &Scope {
            dests: &dests(charts),
            chart: None,
            strip: None,
        },
        tree,
    )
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
        .steps[0]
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
    let mail = "From 00 Mon Sep 17 00:00:00 2001\nFrom: =?UTF-8?q?Ren=C3=A9?= <r@example.com>\nSubject: [PATCH 1/2] Use\n TLS\n\nWhy.\nForwarded: no\n---\n f | 1\n";
    let about = parse(mail.to_owned() + &create("f")).unwrap().about();
    assert_eq!(
        (about.subject.unwrap().as_str(), about.body.as_str()),
        ("Use TLS", "Why.")
    );
    assert_eq!(
        (
            about.author.unwrap().as_str(),
            about.forwarded.unwrap().as_str()
        ),
        ("Ren\u{e9} <r@example.com>", "no")
    );
    let about =
        parse("# Short\n#\n# Long.\n# Bug: https://example.com/1\n".to_owned() + &create("f"))
            .unwrap()
            .about();
    assert_eq!(
        (
            about.subject.unwrap().as_str(),
            about.body.as_str(),
            about.bug.is_some()
        ),
        ("Short", "Long.", true)
    );
}

fn random_tree(random: &mut fastrand::Rng) -> Tree {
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
    let mut tree = tree::of(&[("charts/app/Chart.yaml", "name: app\n")]);
    for name in ["f", "g h", "d/\"q\"", "d/caf\u{e9}"] {
        let mut bytes: Vec<u8> = (0..random.usize(..25))
            .flat_map(|_| LINES[random.usize(..8)])
            .copied()
            .collect();
        bytes.extend([&b""[..], b"", b"", b"end", b"\0"][random.usize(..5)]);
        let mode = [
            Mode::File,
            Mode::File,
            Mode::File,
            Mode::Executable,
            Mode::Symlink,
        ][random.usize(..5)];
        tree.extend((random.u8(..5) > 0).then(|| {
            (
                TreePath::parse(&format!("charts/app/{name}")).unwrap(),
                Entry::new(bytes, mode),
            )
        }));
    }
    tree
}

#[test]
fn a_diff_applies_exactly_and_can_be_undone() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let (old, new) = (random_tree(&mut random), random_tree(&mut random));
        let text = diff(&old, &new, &Style::git("", None)).unwrap();
        let applied = run(&text, &["app"], &old)
            .unwrap_or_else(|error| panic!("{error}\n{}", String::from_utf8_lossy(&text)));
        assert!(applied.is_exact());
        assert_eq!(applied.tree, new);
        let lost = old
            .values()
            .filter(|file| !new.values().any(|other| other.same_content(file)));
        let wanted: HashSet<_> = lost.filter_map(Entry::digest).collect();
        let undone = undo(&[(&parse(&text).unwrap(), &applied, &[])], &new, &wanted);
        assert_eq!(
            undone.found.len(),
            wanted.len(),
            "{}",
            String::from_utf8_lossy(&text)
        );
    }
}

#[test]
fn a_rewrite_keeps_header_prefix_and_right_sections() {
    let right = "--- a/p/q/charts/app/values.yaml\t2020-01-01\n+++ b/p/q/charts/app/values.yaml\n@@ -1 +1 @@ note\n-old\n+new\n";
    let name = "p/q/charts/app/templates/a.yaml";
    let text = format!(
        "Why.\n\n{right}And:\n{}-- \nsig\n",
        change(&format!("a/{name}"), &format!("b/{name}"))
    );
    let (patch, before, dests) = (parse(&text).unwrap(), chart(), dests(&["app"]));
    let scope = Scope {
        dests: &dests,
        chart: None,
        strip: None,
    };
    let applied = apply(&patch, &scope, &before).unwrap();
    let again = |after: &Tree| {
        rewrite(
            &patch,
            &applied.steps,
            &scope,
            &before,
            after,
            &Limits::default(),
        )
        .unwrap()
    };
    assert_eq!(again(&applied.tree), None);
    let mut after = applied.tree.clone();
    after.extend(tree::of(&[("charts/app/templates/a.yaml", "newer\n")]));
    assert_eq!(
        String::from_utf8(again(&after).unwrap()).unwrap(),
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
        run(long, &["app"], &file).unwrap().steps[0].placements[0].offset,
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
