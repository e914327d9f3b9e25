use std::collections::BTreeMap;

use super::*;
use crate::model::manifest::Manifest;
use crate::model::series::SeriesEntry;

const MANIFEST: &str = "charts: [{name: app, archive: a.tgz}, {name: other, archive: b.tgz}]";
const APP: &str = "charts/app/f";
const OTHER: &str = "charts/other/f";

/// What both charts' files hold in the old upstream.
const OLD: &str = "a b c d e f g h i";

const CHANGE_B: &str = "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n";
const CHANGE_B_AGAIN: &str = "@@ -1,3 +1,3 @@\n a\n-B\n+BB\n c\n";
const CHANGE_H: &str = "@@ -7,3 +7,3 @@\n g\n-h\n+H\n i\n";

/// A text with one line for each word.
fn lines(words: &str) -> String {
    words.split(' ').map(|word| format!("{word}\n")).collect()
}

/// Both charts, with these words in `app` and with `other` as it was.
fn with_app(words: &str) -> Tree {
    tree::of(&[(APP, &lines(words)), (OTHER, &lines(OLD))])
}

fn diff(path: &str, hunks: &str) -> String {
    format!("Why it is needed\n\n--- a/{path}\n+++ b/{path}\n{hunks}")
}

fn series_of(diffs: &[String]) -> Vec<SeriesPatch> {
    let mut series = Vec::new();
    for (diff, number) in diffs.iter().zip(1..) {
        let entry = SeriesEntry {
            file: TreePath::parse(&format!("patches/{number}.diff"))
                .unwrap()
                .into(),
            chart: None,
            strip: None,
            rule: None,
        };
        let bytes = diff.clone().into_bytes();
        series.push(SeriesPatch::parse(entry, bytes, &Limits::default()).unwrap());
    }
    series
}

fn carry_resolved(
    diffs: &[String],
    new_base: &Tree,
    resolved: &BTreeMap<usize, Tree>,
) -> Vec<Carried> {
    let limits = Limits::default();
    let manifest = Manifest::parse(MANIFEST.as_bytes(), &limits).unwrap();
    let series = series_of(diffs);
    let old = Build::replay(&manifest, with_app(OLD), &series).unwrap();
    let series_move = SeriesMove {
        series: &series,
        dests: &manifest.dests(),
        old: &old,
        new_base,
        labels: UpstreamLabels {
            old: "v1",
            new: "v2",
        },
        decisions: &Decisions {
            resolved: resolved.clone(),
            ..Decisions::default()
        },
        is_shared: &|_| false,
        limits: &limits,
    };
    carry_series(&series_move).unwrap()
}

/// Carries `diffs` to an upstream in which `app` has these words.
fn carry(diffs: &[String], new_app: &str) -> Vec<Carried> {
    carry_resolved(diffs, &with_app(new_app), &BTreeMap::new())
}

fn fates(carried: &[Carried]) -> Vec<Fate> {
    carried.iter().map(|patch| patch.fate).collect()
}

fn patch_text(carried: &Carried) -> &str {
    str::from_utf8(&carried.patch.as_ref().unwrap().bytes).unwrap()
}

/// A patch's hunks, without the lines that name its file.
fn hunks(carried: &Carried) -> &str {
    let text = patch_text(carried);
    &text[text.find("@@").unwrap()..]
}

#[test]
fn a_patch_that_still_applies_exactly_is_unchanged() {
    let diffs = [diff(APP, CHANGE_B)];
    let carried = carry(&diffs, "a b c d e f g h new");
    assert_eq!(fates(&carried), [Fate::Unchanged]);
    assert_eq!(patch_text(&carried[0]), diffs[0]);
    assert_eq!(carried[0].merged.tree, with_app("a B c d e f g h new"));
}

#[test]
fn a_patch_whose_lines_moved_is_refreshed_and_keeps_its_header() {
    let carried = carry(&[diff(APP, CHANGE_B)], "new a b c d e f g h i");
    assert_eq!(fates(&carried), [Fate::Refreshed]);
    assert_eq!(
        patch_text(&carried[0]),
        diff(APP, "@@ -1,6 +1,6 @@\n new\n a\n-b\n+B\n c\n d\n e\n")
    );
    assert_eq!(carried[0].merged.tree, with_app("new a B c d e f g h i"));
}

#[test]
fn a_partly_absorbed_patch_keeps_only_the_rest() {
    let both = diff(APP, &format!("{CHANGE_B}{CHANGE_H}"));
    let carried = carry(&[both], "a B c d e f g h i");
    assert_eq!(fates(&carried), [Fate::PartlyAbsorbed]);
    assert_eq!(
        hunks(&carried[0]),
        "@@ -5,5 +5,5 @@\n e\n f\n g\n-h\n+H\n i\n"
    );
    assert_eq!(carried[0].merged.tree, with_app("a B c d e f g H i"));
}

#[test]
fn an_absorbed_patch_goes_and_one_that_builds_on_it_stays() {
    let diffs = [diff(APP, CHANGE_B), diff(APP, CHANGE_B_AGAIN)];
    let carried = carry(&diffs, "a B c d e f g h new");
    assert_eq!(fates(&carried), [Fate::Absorbed, Fate::Unchanged]);
    assert!(carried[0].patch.is_none());
    assert_eq!(carried[1].merged.tree, with_app("a BB c d e f g h new"));
}

#[test]
fn a_conflict_keeps_the_patch_and_labels_its_markers() {
    let diffs = [diff(APP, CHANGE_B)];
    let carried = carry(&diffs, "a new c");
    assert_eq!(fates(&carried), [Fate::Conflict]);
    assert_eq!(patch_text(&carried[0]), diffs[0]);
    let marked = "a\n<<<<<<< patches/1.diff\nB\n||||||| v1\nb\n=======\nnew\n>>>>>>> v2\nc\n";
    assert_eq!(
        carried[0].merged.tree,
        tree::of(&[(APP, marked), (OTHER, &lines(OLD))])
    );
}

/// `Waiting` is for the caller to assign, when it stops at the conflict.
#[test]
fn after_a_conflict_the_forecast_goes_on_as_if_upstream_had_won() {
    let diffs = [CHANGE_B, CHANGE_H, CHANGE_B_AGAIN].map(|hunks| diff(APP, hunks));
    let carried = carry(&diffs, "a new c d e f g h i");
    assert_eq!(
        fates(&carried),
        [Fate::Conflict, Fate::Unchanged, Fate::Conflict]
    );
    assert_eq!(carried[1].merged.tree, with_app("a new c d e f g H i"));
}

#[test]
fn a_resolved_tree_replaces_the_merge_and_later_patches_build_on_it() {
    let diffs = [diff(APP, CHANGE_B), diff(APP, CHANGE_H)];
    let resolution = with_app("a B new c d e f g h i");
    let carried = carry_resolved(
        &diffs,
        &with_app("a new c d e f g h i"),
        &BTreeMap::from([(0, resolution.clone())]),
    );
    assert_eq!(fates(&carried), [Fate::Refreshed, Fate::Refreshed]);
    assert_eq!(carried[0].merged.tree, resolution);
    assert_eq!(
        hunks(&carried[0]),
        "@@ -1,4 +1,5 @@\n a\n+B\n new\n c\n d\n"
    );
    assert_eq!(carried[1].merged.tree, with_app("a B new c d e f g H i"));
}

#[test]
fn a_conflict_resolved_in_favour_of_upstream_drops_the_patch() {
    let new_base = with_app("a new c d e f g h i");
    let resolved = BTreeMap::from([(0, new_base.clone())]);
    let carried = carry_resolved(&[diff(APP, CHANGE_B)], &new_base, &resolved);
    assert_eq!(fates(&carried), [Fate::Dropped]);
    assert!(carried[0].patch.is_none());
}

#[test]
fn an_inexact_patch_is_refreshed_only_if_its_chart_changes() {
    let misplaced = "@@ -3,3 +3,3 @@\n g\n-h\n+H\n i\n";
    let diffs = [diff(APP, misplaced), diff(OTHER, misplaced)];
    let carried = carry(&diffs, "new b c d e f g h i");
    assert_eq!(fates(&carried), [Fate::Refreshed, Fate::Unchanged]);
    assert_eq!(patch_text(&carried[1]), diffs[1]);
}

#[test]
fn a_resolution_reaches_the_patches_of_a_chart_that_does_not_change() {
    let diffs = [diff(APP, CHANGE_B), diff(OTHER, CHANGE_H)];
    let resolution = tree::of(&[(APP, &lines("a B c")), (OTHER, &lines("a b c d e f g H i"))]);
    let resolved = BTreeMap::from([(0, resolution)]);
    let carried = carry_resolved(&diffs, &with_app("a new c"), &resolved);
    assert_eq!(fates(&carried), [Fate::Refreshed, Fate::Absorbed]);
}
