use super::*;

fn values(base: &str, ours: &str, theirs: &str) -> Merged {
    merge_named("values.yaml", base, ours, theirs)
}

/// The merge has to finish with `expected`, and name `key` in a warning.
#[track_caller]
fn assert_merges([base, ours, theirs]: [&str; 3], expected: &str, key: &str) {
    let merged = values(base, ours, theirs);
    assert_eq!(reasons(&merged), [""; 0]);
    assert_eq!(text(&merged), expected);
    let mut by_key = merged.doubts.iter();
    let named = by_key.find(|doubt| doubt.why.contains(&format!("`{key}`")));
    assert_eq!(named.unwrap().kind, DoubtKind::ByKey);
}

#[test]
fn keys_added_at_one_place_keep_their_comments() {
    assert_merges(
        [
            "# Top.\nm:\n  a: 1\n\n# Next.\nz: 1\n",
            "# Top.\nm:\n  a: 1\n  # Ours.\n  b.c: 2\n\n# Next.\nz: 1\n",
            "# Top.\nm:\n  a: 1\n  # Theirs.\n  d: 3\n\n# Next.\nz: 1\n",
        ],
        "# Top.\nm:\n  a: 1\n  # Theirs.\n  d: 3\n  # Ours.\n  b.c: 2\n\n# Next.\nz: 1\n",
        r"m.b\.c",
    );
}

#[test]
fn a_new_key_stays_under_its_parent() {
    assert_merges(
        [
            "limits:\n  cpu: 1\n",
            "limits:\n  cpu: 1\n  memory: 1Gi\n",
            "limits:\n  cpu: 2\nrequests:\n  cpu: 0.5\n",
        ],
        "limits:\n  cpu: 2\n  memory: 1Gi\nrequests:\n  cpu: 0.5\n",
        "limits.memory",
    );
}

#[test]
fn a_deleted_key_stays_deleted_with_its_comment() {
    assert_merges(
        [
            "a: 1\n# About b.\nb:\n  x: 1\nc: 1\n",
            "a: 1\nc: 1\n",
            "a: 1\n# All about b.\nb:\n  x: 2\n  y: 3\nc: 1\n",
        ],
        "a: 1\nc: 1\n",
        "b",
    );
}

#[test]
fn both_sides_fill_an_empty_map() {
    for empty in ["m: {}\n", "m:\n"] {
        assert_merges(
            [empty, "m:\n    a: 1\n", "m:\n  b: 2\n"],
            "m:\n  b: 2\n  a: 1\n",
            "m.a",
        );
    }
}

#[test]
fn upstream_may_indent_anew_and_change_line_ends() {
    assert_merges(
        [
            "m:\n  a: 1\n  t: |\n    # text\n",
            "m:\n  a: 1\n  t: |\n    # ours\n",
            "\u{feff}m:\r\n    a: 2\r\n    t: |\r\n      # text\r\n",
        ],
        "\u{feff}m:\r\n    a: 2\r\n    t: |\r\n      # ours\r\n",
        "m.t",
    );
}

#[test]
fn a_value_and_its_comment_merge_apart() {
    assert_merges(
        ["a: '#1' # old", "a: '#2' # old", "a: '#1' # new"],
        "a: '#2' # new",
        "a",
    );
}

#[test]
fn of_a_repeated_key_the_last_counts() {
    assert_merges(
        ["a: 1\na: 2\n", "a: 1\na: 2\nb: 1\n", "a: 1\na: 2\nc: 1\n"],
        "a: 1\na: 2\nc: 1\nb: 1\n",
        "b",
    );
}

#[test]
fn a_version_follows_upstream() {
    assert_merges(
        [
            "image: a.io/x:v1.2.3\n",
            "image: \"b.io/x:v1.2.3\"\n",
            "image: a.io/x:v1.10.0\n",
        ],
        "image: \"b.io/x:v1.10.0\"\n",
        "image",
    );
}

#[test]
fn a_version_follows_upstream_into_a_key_that_was_renamed_in_place() {
    assert_merges(
        [
            "a: 1\nrelease: 1.2.3\nz: 1\n",
            "a: 1\ntag: 1.2.3\nz: 1\n",
            "a: 1\nrelease: 2.0.0\nz: 1\n",
        ],
        "a: 1\ntag: 2.0.0\nz: 1\n",
        "tag",
    );
}

#[test]
fn no_other_version_follows() {
    for sides in [
        ["a/x:1.2", "b/x:1.2", "a/x:1.3"],
        ["x:1.2.3", "x:1.2.3-build7", "x:1.3.0"],
        ["x:1.2.3", "x:1.2.3+up1", "x:1.3.0"],
        ["a/x:1.2.3-r1", "b/x:1.2.3-r1", "a/x:1.3.0-r2"],
        ["a/x:1.2.3", "b/x:1.2.3@sha256:ab", "a/x:1.3.0"],
        ["x:1.2.3", "x:1.2.30", "x:1.3.0"],
        ["a/x:1.2.3", "b/x:1.2.3", "a/y:1.3.0"],
        ["a/x:1.2.3", "b/x:1.2.3", "a/x:v1.3.0"],
        ["a/x:1.2.3", "b/x:1.2.3", "a/x:1.3.0@sha256:ab"],
        ["'>=1.2.3'", "'>=1.2.3 <1.3.0'", "'>=1.4.0'"],
        ["10.0.0.1", "10.0.0.1/8", "10.0.1.1"],
        ["1.2.3 to 2.0.0", "from 1.2.3", "1.3.0 to 2.1.0"],
    ] {
        let [base, ours, theirs] = sides.map(|value| format!("k: {value}\n"));
        assert_eq!(values(&base, &ours, &theirs).conflicts.len(), 1, "{ours}");
    }
}

#[test]
fn markers_are_narrowed_to_the_key_and_the_values_are_told() {
    let merged = values(
        "image:\n  repo: a\n  tag: 1\n  pull: Always\n",
        "image:\n  repo: b\n  tag: 2\n  pull: Always\n",
        "image:\n  repo: a\n  tag: 3\n  pull: Never\n",
    );
    assert_eq!(
        text(&merged),
        "image:\n  repo: b\n<<<<<<< patch\n  tag: 2\n||||||| old\n  tag: 1\n=======\n  tag: 3\n\
         >>>>>>> new\n  pull: Never\n"
    );
    assert_eq!(
        reasons(&merged),
        ["for `image.tag` upstream had `1` and now has `3`, and the patch sets `2`"]
    );
    assert_eq!(merged.conflicts[0].line, Some(3));
}

#[test]
fn what_the_keys_cannot_settle_stops() {
    for [base, ours, theirs] in [
        ["a: 1\nb: 1\n", "a: 2\nb: 1\n", "b: 1\n"],
        ["l:\n- a\n", "l:\n- a\n- b\n", "l:\n- a\n- c\n"],
        [
            "m: {a: 1, b: 1}\n",
            "m: {a: 2, b: 1}\n",
            "m: {a: 1, b: 2}\n",
        ],
        ["# old\na: 1\n", "# ours\na: 1\n", "# theirs\na: 1\n"],
        ["m:\n  a: 1\n", "m: null\n", "m:\n  a: 2\n"],
        ["a: 1\n", "a: 1 # ours\n", "a: 2 # theirs\n"],
        [
            "a: &x 1\nb: 1\nc: 1\n",
            "b: 1\nc: 1\n",
            "a: &x 1\nb: 1\nc: *x\n",
        ],
        ["m:\n  a: 1\n  b: 1\n", "m:\n  b: 1\n", "m:\n  a: 1\n"],
    ] {
        assert!(!values(base, ours, theirs).conflicts.is_empty(), "{ours}");
    }
}

#[test]
fn keys_merge_within_an_item_of_a_list() {
    assert_merges(
        [
            "deps:\n- version: 1.0.0\n  name: db\n",
            "deps:\n- name: db\n",
            "deps:\n- name: cache\n- version: 1.1.0\n  name: db\n",
        ],
        "deps:\n- name: cache\n- name: db\n",
        "deps[1].version",
    );
}

#[test]
fn a_template_is_not_merged_by_key_but_its_conflict_names_one() {
    let with =
        |image: &str| format!("spec:\n  pods:\n  - name: a\n  - name: b\n    image: {image}\n");
    let [base, ours, theirs] = ["a:1.2.3", "b:1.2.3", "a:1.3.0"].map(with);
    assert_eq!(
        reasons(&merge_named("templates/a.yaml", &base, &ours, &theirs)),
        [
            "for `spec.pods[1].image` upstream had `a:1.2.3` and now has `a:1.3.0`, and the patch \
          sets `b:1.2.3`"
        ]
    );
}

fn define(name: &str) -> String {
    format!("\n{{{{/* About {name}. */}}}}\n{{{{- define \"{name}\" -}}}}\n{name}\n{{{{- end }}}}")
}

#[test]
fn different_defines_at_one_place_are_both_kept() {
    let [first, ours, theirs] = ["first", "ours", "theirs"].map(define);
    for end in ["\n", ""] {
        let merged = merge_named(
            "templates/_helpers.tpl",
            &format!("{first}{end}"),
            &format!("{first}\n{ours}{end}"),
            &format!("{first}\n{theirs}{end}"),
        );
        assert_eq!(text(&merged), format!("{first}\n{theirs}\n{ours}{end}"));
        assert!(warnings(&merged)[0].contains("`ours`"));
    }
}

#[test]
fn other_additions_to_a_template_at_one_place_stop() {
    let base = define("first") + "\n";
    let theirs = format!("{base}{}\n", define("same"));
    for added in [define("same").replace("\nsame", "\nother"), "text".into()] {
        let merged = merge_named(
            "templates/_a.tpl",
            &base,
            &format!("{base}{added}\n"),
            &theirs,
        );
        assert_eq!(merged.conflicts[0].kind, ConflictKind::Lines);
    }
}

#[test]
fn a_last_line_end_is_no_conflict() {
    let merged = merge("a\nb", "a\nb\nours", "a\nb\n");
    assert_eq!(text(&merged), "a\nb\nours\n");
    assert_eq!(reasons(&merged), [""; 0]);
}

#[test]
fn no_comment_or_tag_is_lost_without_a_stop() {
    for [base, ours, theirs] in [
        ["a: 1 # old\n", "a: 2 # ours\n", "a: 1 # theirs\n"],
        ["a: 1 # to do\n", "a: 2 # do\n", "a: 2 # done\n"],
        ["a: 1\n", "a: !!str 2\n", "a: 2\n"],
    ] {
        assert_eq!(values(base, ours, theirs).conflicts.len(), 1, "{ours}");
    }
    let merged = values("# old\na: 1\n", "# ours\nb: 1\na: 1\n", "# theirs\na: 1\n");
    assert!(text(&merged).contains("# ours") && text(&merged).contains("# theirs"));
}

#[test]
fn markers_take_in_just_what_depends_on_the_choice() {
    let sides = |merged: Merged| unmarked_versions(text(&merged).as_bytes(), 7).unwrap();
    let emptied = values("m:\n  a: 1\n", "m:\n  a: 2\n", "m: {}\n");
    assert_eq!(sides(emptied).theirs, b"m: {}\n");
    let reworded = values("m: # a\n  k: 1\n", "m: # b\n  k: 1\n", "m: # c\n  k: 2\n");
    assert_eq!(sides(reworded).ours, b"m: # b\n  k: 2\n");
}

#[test]
fn values_that_read_alike_are_shown_as_they_are_spelled() {
    let merged = values("a: 1\n", "a: yes\n", "a: \"yes\"\n");
    assert!(reasons(&merged)[0].contains("has `\"yes\"`, and the patch sets `yes`"));
}
