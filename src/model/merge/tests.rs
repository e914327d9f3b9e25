use super::*;

const UPSTREAM: Sides = Sides {
    labels: ["patch", "old", "new"],
    independent: true,
};

fn merge(base: &str, ours: &str, theirs: &str) -> (String, Merged) {
    let [base, ours, theirs] = [base, ours, theirs].map(|text| tree::of(&[("f", text)]));
    let merged = trees(&base, &ours, &theirs, UPSTREAM);
    (
        String::from_utf8(merged.tree["f"].bytes_or_empty().to_vec()).unwrap(),
        merged,
    )
}

#[test]
fn neighbouring_edits_are_both_kept_and_reported() {
    let (text, merged) = merge(
        "name: a\nversion: 1\n",
        "name: a\nversion: 1\nicon: x\n",
        "name: a\nversion: 2\n",
    );
    assert_eq!(
        (text.as_str(), merged.doubts.len(), merged.conflicts.len()),
        ("name: a\nversion: 2\nicon: x\n", 1, 0)
    );
    assert_eq!(
        merge("a: 1\nb: 1\n", "a: 2\nb: 1\n", "a: 1\nb: 2\n").0,
        "a: 2\nb: 2\n"
    );
}

#[test]
fn a_conflict_has_three_parts() {
    let (text, merged) = merge("tag: 1", "tag: 2", "tag: 3");
    assert_eq!(
        text,
        "<<<<<<< patch\ntag: 2\n||||||| old\ntag: 1\n=======\ntag: 3\n>>>>>>> new\n"
    );
    assert_eq!(merged.conflicts[0].line, Some(1));
}

#[test]
fn markers_outgrow_look_alikes() {
    let (text, merged) = merge(
        "<<<<<<< doc\n\na\n",
        "<<<<<<< doc\n\nb\n",
        "<<<<<<< doc\n\nc\n",
    );
    assert_eq!(
        marker_line(text.as_bytes(), merged.conflicts[0].marker_length, false),
        Some(3)
    );
    assert_eq!(marker_line(b"Title\n=======\n", 7, true), None);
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
        assert!(!merge(base, ours, theirs).1.conflicts.is_empty(), "{ours}");
    }
}

#[test]
fn a_key_that_upstream_added_under_a_condition_is_kept_with_a_warning() {
    let (_, merged) = merge(
        "m:\n  a: 1\n",
        "m:\n  k: 1\n  a: 1\n",
        "m:\n  a: 1\n  {{- if .k }}\n  k: 2\n  {{- end }}\n",
    );
    assert!(
        merged.conflicts.is_empty()
            && merged.doubts[0].1 == 2
            && merged.doubts[0].2.contains("`k:`")
    );
}

#[test]
fn the_same_key_in_another_map_is_no_repeat() {
    let (text, merged) = merge(
        "a:\n  x: 1\nb:\n  x: 1\n",
        "a:\n  x: 1\n  k: 1\nb:\n  x: 1\n",
        "a:\n  x: 1\nb:\n  x: 1\n  k: 1\n",
    );
    assert_eq!(
        (text.as_str(), merged.conflicts.len()),
        ("a:\n  x: 1\n  k: 1\nb:\n  x: 1\n  k: 1\n", 0)
    );
}

#[test]
fn only_a_strong_rename_is_followed() {
    let body: String = (0..20).map(|n| format!("line {n}\n")).collect();
    let (base, ours) = (
        tree::of(&[("t/a", &body)]),
        tree::of(&[("t/a", &body.replace("line 0", "ours"))]),
    );
    let outcome = |theirs: &[(&str, &str)]| {
        let merged = trees(&base, &ours, &tree::of(theirs), UPSTREAM);
        merged
            .renames
            .first()
            .filter(|_| merged.conflicts.is_empty())
            .map(|(_, to)| to.to_string())
    };
    let reworked = body.replace("line 15\nline 16\nline 17\nline 18\n", "other\n");
    assert_eq!(outcome(&[("t/b", &body)]).as_deref(), Some("t/b"));
    assert_eq!(
        outcome(&[("t/sub/a", &reworked)]).as_deref(),
        Some("t/sub/a")
    );
    assert_eq!(outcome(&[("t/b", &reworked)]), None);
    assert_eq!(outcome(&[("t/b", &body), ("t/c", &body)]), None);
}

#[test]
fn a_side_that_did_nothing_gives_the_other() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let mut text = || {
            (0..random.usize(..12))
                .map(|_| ["a\n", "a\n", "b: 1\n", "\n", "c\r\n", "d"][random.usize(..6)])
                .collect::<String>()
        };
        let (base, changed, other) = (text(), text(), text());
        for (ours, theirs) in [(&base, &changed), (&changed, &base), (&changed, &changed)] {
            assert_eq!(
                lines::merge(
                    Some(base.as_bytes()),
                    ours.as_bytes(),
                    theirs.as_bytes(),
                    UPSTREAM
                )
                .bytes,
                changed.as_bytes()
            );
        }
        let ((one_way, merged), (other_way, mirrored)) = (
            merge(&base, &changed, &other),
            merge(&base, &other, &changed),
        );
        assert!(
            one_way == other_way || !merged.conflicts.is_empty() || !mirrored.conflicts.is_empty()
        );
    }
}

#[test]
fn a_hundred_thousand_identical_lines_merge() {
    let base = "same: 1\n".repeat(100_000);
    assert_eq!(
        merge(&base, &format!("ours\n{base}"), &format!("{base}theirs\n")).0,
        format!("ours\n{base}theirs\n")
    );
}
