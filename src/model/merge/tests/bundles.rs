//! Large files, which are merged document by document.

use super::*;

const NAME: &str = "crds/all.yaml";

fn object(name: &str, spec: &str) -> String {
    format!("---\nkind: A\nmetadata:\n  name: {name}\nspec:\n{spec}")
}

/// The documents of `parts`, after a large one.
fn bundle(parts: &[&str]) -> String {
    object("large", &format!("  text: {}\n", "x".repeat(2 << 20))) + &parts.concat()
}

fn merge_bundles(base: &[&str], ours: &[&str], theirs: &[&str]) -> Merged {
    merge_named(NAME, &bundle(base), &bundle(ours), &bundle(theirs))
}

#[test]
fn a_change_follows_its_object_past_others_that_look_the_same() {
    let [a, b, c] = ["a", "b", "c"].map(|name| object(name, "  x: 1\n  y: 1\n  z: 1\n"));
    let patched = a.replace("x: 1", "x: 2");
    let upstream = a.replace("z: 1", "z: 3");
    let merged = merge_bundles(&[&a, &b, &c], &[&patched, &b], &[&c, &b, &upstream]);
    assert_eq!(reasons(&merged), [""; 0]);
    assert!(text(&merged) == bundle(&[&b, &patched.replace("z: 1", "z: 3")]));
}

#[test]
fn a_conflict_has_its_line_in_the_whole_file() {
    let [base, ours, theirs] = [1, 2, 3].map(|x| object("a", &format!("  x: {x}\n")));
    let merged = merge_bundles(&[&base], &[&ours], &[&theirs]);
    assert_eq!(merged.conflicts[0].line, Some(12));
    assert!(
        reasons(&merged)[0].contains("spec.x"),
        "{:?}",
        reasons(&merged)
    );
}

#[test]
fn a_document_that_no_longer_parses_is_refused() {
    let base = object("a", "  x: &n 1\n  y: 1\n  z: 1\n  w: 1\n");
    let ours = base.replace("w: 1", "w: *n");
    let theirs = base.replace("&n ", "");
    let merged = merge_bundles(&[&base], &[&ours], &[&theirs]);
    assert_eq!(merged.conflicts[0].line, Some(15));
}

#[test]
fn an_added_object_stays_after_its_neighbour_unless_upstream_adds_it_too() {
    let [a, b, c] = ["a", "b", "c"].map(|name| object(name, "  x: 1\n  y: 1\n  z: 1\n"));
    let merged = merge_bundles(&[&a], &[&a, &b], &[&a, &c]);
    assert!(text(&merged) == bundle(&[&a, &b, &c]));

    let merged = merge_bundles(&[&a], &[&a, &b], &[&a, &b.replace("x: 1", "x: 3")]);
    assert_eq!(merged.conflicts.len(), 1);
}

#[test]
fn a_renamed_object_gets_upstreams_change() {
    let [a, b, c] = ["a", "b", "c"].map(|name| object(name, "  x: 1\n  y: 1\n  z: 1\n"));
    let change = |text: &str| text.replace("z: 1", "z: 3");
    let merged = merge_bundles(&[&a, &b], &[&c, &b], &[&b, &change(&a)]);
    assert!(text(&merged) == bundle(&[&b, &change(&c)]));
}

#[test]
fn an_object_that_we_move_or_add_keeps_its_place_and_upstreams_changes() {
    let parts = ["large", "a", "b", "c", "d", "e"].map(|name| match name {
        "large" => bundle(&[]) + "  x: 1\n  y: 1\n  z: 1\n",
        _ => object(name, "  x: 1\n  y: 1\n  z: 1\n"),
    });
    let base = parts[..5].concat();
    let upstream = |text: &str| text.replace("z: 1", "z: 3");
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut ours = parts.clone();
        let edited = random.usize(..5);
        ours[edited] = ours[edited].replace("x: 1", "x: 2");
        ours[5] = object("e", "  own: 1\n");
        random.shuffle(&mut ours);
        // The first document needs no marker.
        let [base, ours] = [base.clone(), ours.concat()].map(|text| text[4..].to_owned());
        let merged = merge_named(NAME, &base, &ours, &upstream(&base));
        assert_eq!(reasons(&merged), [""; 0], "seed {seed}");
        assert!(text(&merged) == upstream(&ours), "seed {seed}");
    }
}

#[test]
fn a_moved_object_has_its_conflict_in_its_new_place() {
    let spec = |name: &str| String::from_iter((0..9).map(|n| format!("  {name}{n}: 1\n")));
    let [a, b, c] = ["a", "b", "c"].map(|name| object(name, &spec(name)));
    let [ours, theirs] = ["a4: 2", "a4: 3"].map(|line| a.replace("a4: 1", line));
    let merged = merge_bundles(&[&a, &b, &c], &[&b, &c, &ours], &[&theirs, &b, &c]);
    assert_eq!(merged.conflicts[0].line, Some(44));
}

#[test]
fn an_added_object_does_not_get_upstreams_change_to_one_that_we_remove() {
    let [a, b] = ["a", "b"].map(|name| object(name, "  x: 1\n  y: 1\n  z: 1\n"));
    let new = object("new", "  x: 2\n  y: 1\n  z: 1\n");
    let merged = merge_bundles(&[&a, &b], &[&a, &new], &[&a, &b.replace("z: 1", "z: 3")]);
    assert_eq!(merged.conflicts.len(), 1);
    assert!(text(&merged).ends_with(&new));
}

#[test]
fn an_object_that_we_edit_and_give_a_namespace_gets_upstreams_change() {
    let a = object("a", "  x: 1\n  y: 1\n  z: 1\n");
    let ours = a.replace("spec:\n  x: 1", "  namespace: n\nspec:\n  x: 2");
    let change = |text: &str| text.replace("z: 1", "z: 3");
    let merged = merge_bundles(&[&a], &[&ours], &[&change(&a)]);
    assert!(text(&merged) == bundle(&[&change(&ours)]));
}

/// Objects that differ only in their names, around one called `long` of about `bytes`. A `+` after
/// a name changes one of its lines.
fn look_alikes(names: &str, bytes: usize) -> String {
    let document = |word: &str| {
        let name = word.trim_end_matches('+');
        if name == "long" {
            let line = |n| format!("  key{n}: {}\n", "x".repeat(bytes / 100));
            return object(name, &String::from_iter((0..100).map(line))).replace(": A", ": B");
        }
        let value = if word.ends_with('+') { name } else { "0" };
        let spec = format!("  a: 0\n  k: 0\n  l: 0\n  m: 0\n  b: {value}\n  y: 0\n  z: 0\n");
        object(name, &spec)
    };
    names.split(' ').map(document).collect()
}

fn merge_look_alikes(names: [&str; 3], bytes: usize) -> Merged {
    let [base, ours, theirs] = names.map(|names| look_alikes(names, bytes));
    merge_named(NAME, &base, &ours, &theirs)
}

#[test]
fn a_removed_object_that_upstream_moves_is_not_taken_for_absorbed() {
    let merged = merge_look_alikes(["a b long c", "a long c", "a long c b"], 100);
    assert_eq!(
        reasons(&merged),
        ["the patch removes `A b`, but it is still here"]
    );
}

#[test]
fn a_removed_object_that_upstream_changes_is_a_conflict_in_its_own_document() {
    let merged = merge_look_alikes(["a b long c", "a long c", "a long c b+"], 2 << 20);
    assert_eq!(merged.conflicts.len(), 1);
    let (before, _) = text(&merged).split_once("<<<<<<<").unwrap();
    assert!(before == look_alikes("a long c", 2 << 20));
}

#[test]
fn an_object_that_the_patch_leaves_alone_does_not_get_anothers_change() {
    let names = [
        "a b c long d e f",
        "a b c long new d f",
        "a+ c+ long b+ d+ e+ f+",
    ];
    assert_eq!(
        reasons(&merge_look_alikes(names, 100)),
        ["the patch leaves `A d` alone, but merging the lines has changed it"]
    );
}

#[test]
fn a_block_around_an_object_never_comes_to_hold_others() {
    let spec = |name: &str| String::from_iter((0..20).map(|n| format!("  {name}{n}: 1\n")));
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| object(name, &spec(name)));
    let base = bundle(&[&a, &b, &c, &d]);
    let ours = bundle(&[&a, "{{- if .Values.b }}\n", &b, "{{- end }}\n", &c, &d]);
    let theirs = bundle(&[&a, &c, &d, &b]);
    let merged = merge_named("templates/all.yaml", &base, &ours, &theirs);
    assert_eq!(merged.conflicts.len(), 1);
}

#[test]
fn a_large_file_of_one_document_is_merged_by_key() {
    let [base, ours, theirs] = ["", "  a: 1\n", "  b: 1\n"].map(|key| bundle(&[key]));
    let merged = merge_named("values.yaml", &base, &ours, &theirs);
    assert_eq!(reasons(&merged), [""; 0]);
}
