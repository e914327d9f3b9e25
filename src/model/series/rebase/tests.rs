use super::*;
use crate::base::file::{Entry, Mode};
use crate::base::limits::Limits;
use crate::base::tree;
use crate::model::manifest::Manifest;
use crate::model::patch::{self, Style};
use crate::model::series::{SeriesEntry, SeriesPatch};

const FILE: &str = "charts/app/f";

fn path() -> TreePath {
    TreePath::parse(FILE).unwrap()
}

/// A chart with `entry` at `FILE`, beside a file that no test changes.
fn chart_with(entry: Option<Entry>) -> Tree {
    let mut chart = tree::of(&[("charts/app/Chart.yaml", "name: app\n")]);
    tree::set(&mut chart, &path(), entry);
    chart
}

/// A file with one line for each word.
fn lines(words: &str) -> Entry {
    let lines = words.split_whitespace().map(|word| format!("{word}\n"));
    Entry::plain(lines.collect::<String>())
}

fn chart(words: &str) -> Tree {
    chart_with(Some(lines(words)))
}

fn charts(versions: &[&str]) -> Vec<Tree> {
    versions.iter().copied().map(chart).collect()
}

/// A build whose base is the first tree, with a patch that leads to each later one.
fn build_through(trees: &[Tree]) -> Build {
    let limits = Limits::default();
    let manifest = Manifest::parse(b"charts: [{name: app, archive: a.tgz}]", &limits).unwrap();
    let mut series = Vec::new();
    for (index, pair) in trees.windows(2).enumerate() {
        let entry = SeriesEntry {
            file: TreePath::parse(&format!("patches/{index}.diff"))
                .unwrap()
                .into(),
            chart: None,
            strip: None,
            rule: None,
        };
        let bytes = patch::diff(&pair[0], &pair[1], &Style::git("", None)).unwrap();
        series.push(SeriesPatch::parse(entry, bytes, &limits).unwrap());
    }
    Build::replay(&manifest, trees[0].clone(), &series).unwrap()
}

/// Patch 0 changes `b`, patch 1 changes `e`, and patch 2 changes the line of patch 0.
fn three_patches() -> Build {
    build_through(&charts(&[
        "a b c d e f",
        "a B c d e f",
        "a B c d E f",
        "a BB c d E f",
    ]))
}

fn collision_with(patch: usize) -> Collision {
    Collision {
        patch,
        path: path(),
    }
}

/// Folds all the edits that lead to `edited` into patch number `owner`.
fn fold_into(build: &Build, owner: usize, edited: &str) -> Result<Vec<Tree>, Collision> {
    fold(build, |index| {
        if index >= owner {
            chart(edited)
        } else {
            build.tree().clone()
        }
    })
}

/// The expected tree with the edits of each patch and of those before it.
fn blamed_trees(build: &Build, vendored: &Tree) -> Vec<Tree> {
    let paths = tree::differing(build.tree(), vendored);
    let blamed = blame(build, vendored, &paths);
    (0..build.applied.len())
        .map(|index| blamed.up_to(index))
        .collect()
}

#[test]
fn fold_puts_an_edit_into_its_patch_and_every_later_tree() {
    assert_eq!(
        fold_into(&three_patches(), 1, "a BB c d E edit"),
        Ok(charts(&[
            "a B c d e f",
            "a B c d E edit",
            "a BB c d E edit"
        ]))
    );
}

#[test]
fn fold_moves_an_edit_past_a_patch_to_a_neighbouring_line() {
    assert_eq!(
        fold_into(&three_patches(), 0, "a BB c edit E f"),
        Ok(charts(&[
            "a B c edit e f",
            "a B c edit E f",
            "a BB c edit E f"
        ]))
    );
}

#[test]
fn fold_names_the_later_patch_that_wrote_the_edited_line() {
    let build = three_patches();
    assert_eq!(
        fold_into(&build, 0, "a BB c d edit f"),
        Err(collision_with(1))
    );
    assert_eq!(
        fold_into(&build, 0, "a edit c d E f"),
        Err(collision_with(2))
    );
}

#[test]
fn without_a_patch_the_others_keep_their_changes() {
    let build = three_patches();
    assert_eq!(
        without(&build, &[1]),
        Ok(charts(&["a B c d e f", "a B c d e f", "a BB c d e f"]))
    );
    assert_eq!(
        without(&build, &[2]),
        Ok(charts(&["a B c d e f", "a B c d E f", "a B c d E f"]))
    );
}

#[test]
fn without_names_the_patch_that_needs_the_dropped_one() {
    assert_eq!(without(&three_patches(), &[0]), Err(collision_with(2)));
}

#[test]
fn alone_gives_the_base_with_one_patch() {
    let build = three_patches();
    assert_eq!(alone(&build, 0), Ok(chart("a B c d e f")));
    assert_eq!(alone(&build, 1), Ok(chart("a b c d E f")));
}

#[test]
fn alone_names_the_earlier_patch_that_is_needed() {
    assert_eq!(alone(&three_patches(), 2), Err(collision_with(0)));
}

#[test]
fn blame_gives_each_edit_to_the_last_patch_that_wrote_its_line() {
    assert_eq!(
        blamed_trees(&three_patches(), &chart("a one c d two f")),
        charts(&["a BB c d E f", "a BB c d two f", "a one c d two f"])
    );
}

#[test]
fn blame_gives_an_edit_across_two_patches_to_the_later() {
    assert_eq!(
        blamed_trees(&three_patches(), &chart("a edit f")),
        charts(&["a BB c d E f", "a BB c d E f", "a edit f"])
    );
}

#[test]
fn blame_gives_an_edit_of_upstream_lines_to_no_patch() {
    assert_eq!(
        blamed_trees(&three_patches(), &chart("a BB edit d E f")),
        charts(&["a BB c d E f"; 3])
    );
}

#[test]
fn blame_gives_an_insertion_to_the_patch_beside_it() {
    let edited = "a BB c d above E below f";
    assert_eq!(
        blamed_trees(&three_patches(), &chart(edited)),
        charts(&["a BB c d E f", edited, edited])
    );
}

#[test]
fn blame_gives_an_insertion_to_the_patch_that_deleted_lines_there() {
    let build = build_through(&charts(&["a b c d e", "A b c d e", "A b c e"]));
    assert_eq!(
        blamed_trees(&build, &chart("A b c edit e")),
        charts(&["A b c e", "A b c edit e"])
    );
}

#[test]
fn blame_gives_a_deletion_or_a_new_mode_to_the_patch_that_made_the_file() {
    let build = build_through(&[chart_with(None), chart("a"), chart("a b")]);
    let executable = lines("a b").with_mode(Mode::Executable);
    for edited in [chart_with(None), chart_with(Some(executable))] {
        assert_eq!(blamed_trees(&build, &edited), [edited.clone(), edited]);
    }
}

#[test]
fn blame_gives_lines_in_an_empty_file_to_the_patch_that_made_it() {
    let build = build_through(&[chart_with(None), chart("")]);
    assert_eq!(blamed_trees(&build, &chart("edit")), [chart("edit")]);
}

#[test]
fn blame_gives_a_binary_file_to_the_last_patch_that_touches_it() {
    let build = build_through(&charts(&["a", "b", "c"]));
    assert_eq!(blamed_trees(&build, &chart("\0")), charts(&["c", "\0"]));
}

#[test]
fn blame_passes_over_unknown_content() {
    let mut build = build_through(&charts(&["a", "b"]));
    let unknown = chart_with(Some(Entry::unknown(Mode::File)));
    assert_eq!(blamed_trees(&build, &unknown), [chart("b")]);

    build.applied[0].tree = unknown.clone();
    assert_eq!(blamed_trees(&build, &chart("edit")), [unknown]);
}

#[test]
fn blame_gives_every_line_to_a_patch_that_replaced_unknown_content() {
    let mut build = build_through(&charts(&["a b c", "a b C"]));
    build.base = chart_with(Some(Entry::unknown(Mode::File)));
    assert_eq!(
        blamed_trees(&build, &chart("edit b C")),
        [chart("edit b C")]
    );
}

#[test]
fn folding_step_by_step_gives_what_each_patch_would_get_by_itself() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..200 {
        let mut words = Vec::from_iter((0..12).map(|n| format!("w{n}")));
        let mut versions = Vec::new();
        for step in 0..8 {
            versions.push(chart(&words.join(" ")));
            let at = random.usize(..words.len());
            match random.u8(..3) {
                0 => words.insert(at, format!("new{step}")),
                1 => words[at] = format!("changed{step}"),
                _ => _ = words.remove(at),
            }
        }
        let build = build_through(&versions[..5]);
        let paths = [path()].into();
        let blamed = blame(&build, &versions[7], &paths);
        let one_by_one = (0..4).map(|index| edited_after(&build, index, blamed.up_to(index)));
        if let Ok(trees) = one_by_one.collect::<Result<Vec<Tree>, _>>() {
            assert_eq!(fold(&build, |index| blamed.up_to(index)), Ok(trees));
        }
    }
}
