use super::*;

const POD: &str = "c/templates/pod.yaml";
const HELPERS: &str = "c/templates/_helpers.tpl";

fn template(base: &str, ours: &str, theirs: &str) -> Merged {
    merge_named("templates/pod.yaml", base, ours, theirs)
}

/// The merge has to stop without markers, for a reason that has these `words`.
#[track_caller]
fn assert_stops(merged: &Merged, words: &str) {
    let mut conflicts = merged.conflicts.iter();
    let found = conflicts.find(|conflict| conflict.why.contains(words));
    let found = found.unwrap_or_else(|| panic!("{:?}", reasons(merged)));
    assert_eq!(found.kind, ConflictKind::Unmarked);
}

#[test]
fn two_blocks_cannot_share_an_end() {
    let merged = template(
        "a: 1\nb: 1\nc: 1\n",
        "{{ if .x }}\na: 1\nb: 1\nc: 1\n{{ end }}\n",
        "a: 1\n{{ if .y }}\nb: 1\nc: 1\n{{ end }}\n",
    );
    assert_stops(&merged, "no longer balance");
}

#[test]
fn a_define_cannot_come_twice_in_a_file_or_in_the_chart() {
    let define = "{{ define \"x\" }}\nx\n{{ end }}\n";
    let rest = twenty_lines();
    let ours = format!("{define}{rest}");
    let merged = template(&rest, &ours, &format!("{rest}{define}"));
    assert_stops(&merged, "`x` now occurs twice");

    let base = tree::of(&[(POD, &rest)]);
    let ours = tree::of(&[(POD, &ours)]);
    let theirs = tree::of(&[(POD, &rest), (HELPERS, define)]);
    assert_stops(&trees(&base, &ours, &theirs, UPSTREAM), HELPERS);

    let theirs = tree::of(&[(POD, &rest), ("c/charts/sub/templates/_a.tpl", define)]);
    assert_eq!(reasons(&trees(&base, &ours, &theirs, UPSTREAM)), [""; 0]);
}

#[test]
fn a_fault_that_a_side_has_by_itself_is_no_reason_to_stop() {
    let base = format!("{{{{ end }}}}\nk: 1\nk: 2\n{}", twenty_lines());
    let ours = base.replace("line 3", "ours");
    let theirs = base.replace("line 15", "theirs");
    assert_eq!(reasons(&template(&base, &ours, &theirs)), [""; 0]);
}

#[test]
fn yaml_that_is_not_merged_by_key_must_still_parse_with_each_key_once() {
    let base = "a: &x 1\nb: 1\nc: 1\n---\nd: 1\n";
    let ours = base.replace("a: &x 1\n", "");
    let theirs = base.replace("c: 1", "c: *x");
    let merged = merge_named("crds/a.yaml", base, &ours, &theirs);
    assert_stops(&merged, "no longer parses");

    let ours = format!("\"k\": 1\n{base}");
    let theirs = base.replace("c: 1", "c: 1\nk: 2");
    let merged = merge_named("crds/a.yaml", base, &ours, &theirs);
    assert_stops(&merged, "the key `k` twice");
}

#[test]
fn a_line_may_not_come_under_other_keys() {
    let base = "limits:\n  cpu: {{ .a }}\n";
    let theirs = "limits:\n  cpu: {{ .b }}\nrequests:\n  cpu: 1\n";
    for added in ["  memory: 1Gi\n", "{{- toYaml .more | nindent 2 }}\n"] {
        let ours = format!("{base}{added}");
        let words = "under `limits`, but it ended up under `requests`";
        assert_stops(&template(base, &ours, theirs), words);
        assert_stops(&template(base, theirs, &ours), "upstream adds");
    }
}

#[test]
fn a_line_may_not_come_under_another_item() {
    let base = "pods:\n- name: a\n  image: {{ .a }}\n";
    let ours = format!("{base}  tty: true\n");
    let merged = template(
        base,
        &ours,
        "pods:\n- name: a\n  image: {{ .b }}\n- name: b\n",
    );
    assert_stops(&merged, "it ended up under `pods[1]`");

    let renamed = template(base, &ours, &base.replace("name: a", "name: b"));
    assert_eq!(reasons(&renamed), [""; 0]);
}

#[test]
fn upstreams_lines_go_along_with_a_key_that_the_patch_renames() {
    let base = "old:\n  a: {{ .a }}\n  b: 1\n";
    let ours = base.replace("old", "new");
    let merged = template(base, &ours, &format!("{base}  c: 1\n"));
    assert_eq!(reasons(&merged), [""; 0]);
}

#[test]
fn a_removed_line_that_upstream_has_moved_is_not_absorbed() {
    let rest = "  a: {{ .a }}\n  b: 1\n  c: 1\n";
    let base = format!("spec:\n  hostPID: true\n{rest}");
    let ours = format!("spec:\n{rest}");
    let merged = template(&base, &ours, &format!("{ours}  hostPID: true\n"));
    assert_stops(&merged, "removes `hostPID: true`");
    assert_eq!(merged.conflicts[0].line, Some(5));

    let base = tree::of(&[(POD, &base)]);
    let patched = tree::of(&[(POD, &ours)]);
    let helper = "{{ define \"pod\" }}\nhostPID: true\n{{ end }}\n";
    let theirs = tree::of(&[(POD, &ours), (HELPERS, helper)]);
    let merged = trees(&base, &patched, &theirs, UPSTREAM);
    assert_stops(&merged, "upstream has moved it here");
    assert_eq!(merged.conflicts[0].path.as_str(), HELPERS);

    let theirs = tree::of(&[(POD, &ours), ("c/README.md", "hostPID: true\n")]);
    assert_eq!(reasons(&trees(&base, &patched, &theirs, UPSTREAM)), [""; 0]);
}

#[test]
fn in_values_only_a_key_that_tells_has_moved() {
    let base = "psp:\n  enabled: true\nlog:\n  enabled: false\n";
    let ours = "log:\n  enabled: false\n";
    let moved = format!("{ours}global:\n  psp:\n    enabled: true\n");
    assert_stops(&merge_named("values.yaml", base, ours, &moved), "`psp:`");

    let unrelated = format!("{ours}metrics:\n  enabled: true\n");
    let merged = merge_named("values.yaml", base, ours, &unrelated);
    assert_eq!(reasons(&merged), [""; 0]);
}

#[test]
fn a_pin_is_stale_if_upstream_has_moved_from_its_version() {
    let chart = |text: &str| tree::of(&[("c/Chart.yaml", text)]);
    let old = chart("appVersion: v1.2.3\ntool: 4.0.0-r1\nkept: 5.0.0\n");
    let new = chart("appVersion: v1.3.0\ntool: 4.0.0-r2\nkept: 5.0.0\n");
    let added = "a: x:1.2.3-ours\nb: 4.0.0-r1\nc: 4.0.0-r9\nd: 5.0.0\ne: 1.2.30\n# f: 1.2.3\n";
    let patched = tree::of(&[(POD, added)]);
    let mut moves = VersionMoves::new(&old, &new);
    let stale = moves.stale_pins(&Tree::new(), &patched, &TreePath::fixed(POD));
    let lines: Vec<_> = stale.iter().map(|doubt| doubt.line).collect();
    assert_eq!(lines, [Some(1), Some(2)]);
    assert_eq!(
        stale[0].why,
        "the patch adds `a: x:1.2.3-ours`, but upstream has moved from 1.2.3 to 1.3.0 in \
         c/Chart.yaml"
    );
}

#[test]
fn a_line_may_not_come_into_another_rule_document_or_branch() {
    let rule =
        |name: &str, verb: &str| format!("- groups: []\n  on: {name}\n  verbs:\n  - {verb}\n");
    let service = |name: &str, kind: &str| format!("name: {name}\nspec:\n  type: {kind}\n");
    let branch = |body: &str| format!("m:\n{{{{ if .a }}}}\n{body}{{{{ end }}}}\n");
    for (base, ours, theirs, words) in [
        (
            rule("maps", "get"),
            rule("maps", "get") + "  - delete\n",
            rule("maps", "list") + &rule("secrets", "get"),
            "under `[1].verbs`",
        ),
        (
            service("web", "A"),
            service("web", "A") + "  policy: Local\n",
            service("web", "B") + "---\n" + &service("metrics", "A"),
            "another document",
        ),
        (
            branch("  a: 1\n"),
            branch("  a: 1\n  mine: 1\n"),
            branch("  a: 2\n{{ else }}\n  a: 1\n"),
            "another branch",
        ),
        (
            "a: 1\nb: 1\n".into(),
            "a: 1\nmine: {{ .Release.Name }}\nb: 1\n".into(),
            "{{ with .x }}\na: 1\nb: 1\n{{ end }}\n".into(),
            "changes its `.`",
        ),
    ] {
        assert_stops(&template(&base, &ours, &theirs), words);
    }
    let base = service("web", "A");
    let first = service("metrics", "B") + "---\n" + &base;
    let merged = template(&base, &format!("{base}  policy: Local\n"), &first);
    assert_eq!(reasons(&merged), [""; 0]);
}

#[test]
fn a_variable_has_to_stay_declared() {
    let base = "{{ $n := 1 }}\na: 1\nb: 1\n";
    let merged = template(
        base,
        &format!("{base}c: {{{{ $n }}}}\n"),
        &base.replace("$n", "$m"),
    );
    assert_stops(&merged, "`$n` is no longer declared");
}

#[test]
fn an_anchor_may_not_be_taken_over() {
    let base = "a: 1\nb: 1\nc: 1\nd: 1\n";
    let ours = base.replace("a: 1", "a: &x 1") + "m: *x\n";
    let merged = merge_named("values.yaml", base, &ours, &base.replace("c: 1", "c: &x 5"));
    assert_stops(&merged, "the anchor `&x` twice");
}

#[test]
fn markers_elsewhere_in_the_file_hide_no_fault() {
    let merged = template(
        "t: 1\nz: 1\na: 1\nb: 1\nc: 1\n",
        "t: 2\nz: 1\n{{ if .x }}\na: 1\nb: 1\nc: 1\n{{ end }}\n",
        "t: 3\nz: 1\na: 1\n{{ if .y }}\nb: 1\nc: 1\n{{ end }}\n",
    );
    assert_stops(&merged, "no longer balance");

    let merged = merge_named(
        "values.yaml",
        "t: 1\ns: x\nz: 1\n",
        "t: 2\ns: x\n  # ours\nz: 1\n",
        "t: 3\ns: |\n  run\nz: 1\n",
    );
    assert_stops(&merged, "gives `s` a value");
}

#[test]
fn upstreams_change_to_a_map_that_the_patch_renames_is_not_lost() {
    let base = "old:\n  a: 1\n  b: 1\n";
    let theirs = base.replace("b: 1", "b: 2");
    let merged = merge_named("values.yaml", base, &base.replace("old", "new"), &theirs);
    assert_stops(&merged, "has moved to `new`");
    assert_eq!(text(&merged), theirs.replace("old", "new"));
}

#[test]
fn a_removed_line_is_found_again_in_another_spelling_and_by_itself() {
    let rest = "a: {{ .a }}\nb: 1\nc: 1\nd: 1\ne: 1\n";
    let base = format!("hostIPC: true\nhostPID: true\nhostNetwork: true\n{rest}");
    for moved in ["hostPID: true # needed", "hostPID: {{ .Values.pid }}"] {
        let merged = template(&base, rest, &format!("{rest}{moved}\n"));
        assert_stops(&merged, "removes `hostPID: true`");
    }
}

#[test]
fn a_file_that_upstream_renames_has_not_moved_its_lines() {
    let kept = format!("{}x: same\n", twenty_lines());
    let base = format!("x: same\n{kept}");
    let merged = trees(
        &tree::of(&[(POD, &base)]),
        &tree::of(&[(POD, &kept)]),
        &tree::of(&[("c/templates/new.yaml", &base)]),
        UPSTREAM,
    );
    assert_eq!(reasons(&merged), [""; 0]);
}

#[test]
fn a_document_is_the_same_without_the_marker_before_it() {
    let object =
        |name: &str, z: u8| format!("name: {name}\nspec:\n  x: 1\n  y: 1\n  z: {name}{z}\n");
    let namespace = "kind: Namespace\n";
    let base = [namespace, &object("a", 1), &object("b", 1)].join("---\n");
    let ours = [object("a", 1), object("b", 1)].join("---\n");
    let theirs = base.replace("a1", "a2");
    let merged = merge_named("crds/all.yaml", &base, &ours, &theirs);
    assert_eq!(reasons(&merged), [""; 0]);
    assert_eq!(text(&merged), ours.replace("a1", "a2"));
}
