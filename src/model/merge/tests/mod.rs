mod bundles;
mod by_key;
mod guards;
mod random_templates;
mod random_values;

use fastrand::Rng;

use super::*;
use crate::base::file::{Entry, Mode};
use crate::base::path::TreePath;
use crate::base::yaml::KeyPath;
use crate::model::role::FileRole;

const UPSTREAM: Sides = Sides::across_releases(MarkerLabels {
    ours: "patch",
    base: "old",
    theirs: "new",
});

fn one_file(entry: Entry) -> Tree {
    Tree::from([(TreePath::parse("f").unwrap(), entry)])
}

fn merge_entries(base: Entry, ours: Entry, theirs: Entry) -> Merged {
    trees(
        &one_file(base),
        &one_file(ours),
        &one_file(theirs),
        UPSTREAM,
    )
}

fn merge(base: &str, ours: &str, theirs: &str) -> Merged {
    merge_entries(Entry::plain(base), Entry::plain(ours), Entry::plain(theirs))
}

/// Merges a chart's file `name`, which the result has as `f`.
fn merge_named(name: &str, base: &str, ours: &str, theirs: &str) -> Merged {
    let path = format!("c/{name}");
    let [base, ours, theirs] = [base, ours, theirs].map(|text| tree::of(&[(&path, text)]));
    let mut merged = trees(&base, &ours, &theirs, UPSTREAM);
    merged.tree = one_file(merged.tree[path.as_str()].clone());
    merged
}

fn warnings(merged: &Merged) -> Vec<&str> {
    merged.doubts.iter().map(|doubt| &*doubt.why).collect()
}

fn reasons(merged: &Merged) -> Vec<&str> {
    merged.conflicts.iter().map(|found| &*found.why).collect()
}

fn text(merged: &Merged) -> &str {
    str::from_utf8(merged.tree["f"].known().unwrap().bytes()).unwrap()
}

fn hash_only(text: &str) -> Entry {
    Entry::HashOnly(Entry::plain(text).hash().unwrap())
}

fn twenty_lines() -> String {
    (0..20).map(|n| format!("line {n}\n")).collect()
}

#[test]
fn neighbouring_edits_are_both_kept_and_reported() {
    let merged = merge(
        "name: a\nversion: 1\n",
        "name: a\nversion: 1\nicon: x\n",
        "name: a\nversion: 2\n",
    );
    assert_eq!(text(&merged), "name: a\nversion: 2\nicon: x\n");
    assert_eq!(merged.doubts.len(), 1);
    assert_eq!(merged.conflicts.len(), 0);

    let merged = merge("a: 1\nb: 1\n", "a: 2\nb: 1\n", "a: 1\nb: 2\n");
    assert_eq!(text(&merged), "a: 2\nb: 2\n");
}

#[test]
fn a_conflict_has_three_parts() {
    let merged = merge("tag: 1", "tag: 2", "tag: 3");
    assert_eq!(
        text(&merged),
        "<<<<<<< patch\ntag: 2\n||||||| old\ntag: 1\n=======\ntag: 3\n>>>>>>> new\n"
    );
    assert_eq!(merged.conflicts[0].line, Some(1));
}

#[test]
fn a_conflict_keeps_its_stored_form() {
    let merged = merge("tag: 1", "tag: 2", "tag: 3");
    assert_eq!(
        serde_json::to_string(&merged.conflicts[0]).unwrap(),
        concat!(
            r#"{"path":"f","kind":"lines","line":1,"#,
            r#""why":"upstream and the patch both change these lines","marker_length":7}"#
        )
    );
}

#[test]
fn markers_outgrow_look_alikes() {
    let merged = merge(
        "<<<<<<< doc\n\na\n",
        "<<<<<<< doc\n\nb\n",
        "<<<<<<< doc\n\nc\n",
    );
    let length = merged.conflicts[0].marker_length;
    assert_eq!(
        marker_line(text(&merged).as_bytes(), length, LoneSeparator::Marker),
        Some(3)
    );
    assert_eq!(
        marker_line(b"Title\n=======\n", 7, LoneSeparator::Text),
        None
    );
}

#[test]
fn doubtful_merges_stop() {
    let list = "volumes:\n- name: a\n  x: 1\n- name: b\n  x: 2\n";
    for (base, ours, theirs) in [
        ("a\nz\n", "a\nours\nz\n", "a\ntheirs\nz\n"),
        (
            "m:\n  a: 1\n  b: 1\n",
            "m:\n  k: ours\n  a: 1\n  b: 1\n",
            "m:\n  a: 1\n  b: 1\n  k: theirs\n",
        ),
        (
            list,
            &format!("{list}- name: run\n  y: 1\n"),
            &list.replace("volumes:\n", "volumes:\n- name: run\n  z: 2\n"),
        ),
        (
            "set -e\nrun\nstop\n",
            "set -e\nwait 5\nrun\nstop\n",
            "set -e\nrun\nwait 5\nstop\n",
        ),
        ("a: 1\n", "a:  2\n", "a: 2\n"),
    ] {
        assert!(!merge(base, ours, theirs).conflicts.is_empty(), "{ours}");
    }
}

#[test]
fn a_key_that_upstream_added_under_a_condition_is_kept_with_a_warning() {
    let merged = merge(
        "m:\n  a: 1\n",
        "m:\n  k: 1\n  a: 1\n",
        "m:\n  a: 1\n  {{- if .k }}\n  k: 2\n  {{- end }}\n",
    );
    assert!(merged.conflicts.is_empty());
    let Doubt { line, why, .. } = &merged.doubts[0];
    assert_eq!(*line, Some(2));
    assert!(why.contains("`k:`"));
}

#[test]
fn the_same_key_in_another_map_is_no_repeat() {
    let merged = merge(
        "a:\n  x: 1\nb:\n  x: 1\n",
        "a:\n  x: 1\n  k: 1\nb:\n  x: 1\n",
        "a:\n  x: 1\nb:\n  x: 1\n  k: 1\n",
    );
    assert_eq!(text(&merged), "a:\n  x: 1\n  k: 1\nb:\n  x: 1\n  k: 1\n");
    assert_eq!(merged.conflicts.len(), 0);
}

/// Where our edit to `t/a` ends up, if it follows a rename with no conflict.
fn followed_rename(theirs: &[(&str, &str)]) -> Option<String> {
    let body = twenty_lines();
    let base = tree::of(&[("t/a", &body)]);
    let ours = tree::of(&[("t/a", &body.replace("line 0", "ours"))]);
    let merged = trees(&base, &ours, &tree::of(theirs), UPSTREAM);
    if !merged.conflicts.is_empty() {
        return None;
    }
    let rename = merged.renames.first()?;
    Some(rename.to.to_string())
}

#[test]
fn only_a_strong_rename_is_followed() {
    let body = twenty_lines();
    let reworked = body.replace("line 15\nline 16\nline 17\nline 18\n", "other\n");
    assert_eq!(followed_rename(&[("t/b", &body)]).as_deref(), Some("t/b"));
    assert_eq!(
        followed_rename(&[("t/sub/a", &reworked)]).as_deref(),
        Some("t/sub/a")
    );
    assert_eq!(followed_rename(&[("t/b", &reworked)]), None);
    assert_eq!(followed_rename(&[("t/b", &body), ("t/c", &body)]), None);
}

#[test]
fn a_file_that_we_moved_takes_their_edit_along() {
    let body = twenty_lines();
    let edited = body.replace("line 7", "theirs");
    let merged = trees(
        &tree::of(&[("old", &body)]),
        &tree::of(&[("new", &body)]),
        &tree::of(&[("old", &edited)]),
        UPSTREAM,
    );
    assert_eq!(merged.tree, tree::of(&[("new", &edited)]));
    assert!(merged.conflicts.is_empty());
}

#[test]
fn no_rename_is_followed_to_unknown_content() {
    let body = twenty_lines();
    let base = tree::of(&[("old", &body)]);
    let ours = tree::of(&[("old", "ours\n")]);
    let merged = trees(&base, &ours, &one_file(hash_only(&body)), UPSTREAM);
    assert!(merged.renames.is_empty());
    assert_eq!(
        merged.conflicts[0].why,
        "upstream deleted this file, which the patch changes"
    );
}

#[test]
fn a_line_merge_that_needs_unknown_content_is_a_whole_file_conflict() {
    let texts = ["a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n"];
    for hidden in 0..texts.len() {
        let mut entries = texts.map(Entry::plain);
        entries[hidden] = hash_only(texts[hidden]);
        let [base, ours, theirs] = entries;
        let merged = merge_entries(base, ours.clone(), theirs.clone());
        assert_eq!(merged.tree["f"], ours);
        assert_eq!(merged.conflicts.len(), 1);
        let conflict = &merged.conflicts[0];
        assert_eq!(conflict.kind, ConflictKind::Whole);
        assert_eq!(
            conflict.why,
            "upstream and the patch both change this file, whose content is not available"
        );
        assert_eq!(conflict.choices.ours, Some(ours));
        assert_eq!(conflict.choices.theirs, Some(theirs));
    }
}

#[test]
fn a_change_of_mode_merges_without_the_content() {
    let base = hash_only("old\n");
    let ours = base.with_mode(Mode::Executable);
    let merged = merge_entries(base, ours, hash_only("new\n"));
    assert_eq!(merged.tree["f"], Entry::new("new\n", Mode::Executable));
    assert!(merged.conflicts.is_empty());
}

fn random_text(random: &mut Rng) -> String {
    const PIECES: [&str; 6] = ["a\n", "a\n", "b: 1\n", "\n", "c\r\n", "d"];
    (0..random.usize(..12))
        .map(|_| PIECES[random.usize(..PIECES.len())])
        .collect()
}

#[test]
fn a_side_that_did_nothing_gives_the_other() {
    let mut random = Rng::with_seed(2);
    for _ in 0..500 {
        let base = random_text(&mut random);
        let changed = random_text(&mut random);
        let other = random_text(&mut random);
        for (ours, theirs) in [(&base, &changed), (&changed, &base), (&changed, &changed)] {
            let texts = Versions {
                base: base.as_bytes(),
                ours: ours.as_bytes(),
                theirs: theirs.as_bytes(),
            };
            let rules = lines::LineRules {
                relation: Relation::AcrossReleases,
                role: FileRole::YamlTemplate,
                top: &KeyPath::default(),
                markers: &markers::Markers::new(texts, MarkerLabels::GENERIC),
            };
            assert_eq!(lines::merge(texts, rules).bytes, changed.as_bytes());
        }
        let merged = merge(&base, &changed, &other);
        let mirrored = merge(&base, &other, &changed);
        if merged.conflicts.is_empty() && mirrored.conflicts.is_empty() {
            assert_eq!(text(&merged), text(&mirrored));
        }
    }
}

#[test]
fn a_hundred_thousand_identical_lines_merge() {
    let base = "same: 1\n".repeat(100_000);
    let merged = merge(&base, &format!("ours\n{base}"), &format!("{base}theirs\n"));
    assert_eq!(text(&merged), format!("ours\n{base}theirs\n"));
}
