use super::build::Build;
use super::*;
use crate::base::finding::Code;
use crate::base::tree::{self, Tree};
use crate::model::lock::LockedChart;
use crate::model::manifest::Manifest;
use crate::model::source::Pin;

fn manifest(rest: &str) -> Manifest {
    let text = format!("charts: [{{name: app, repo: r, remove: [tests]}}]\n{rest}");
    Manifest::parse(text.as_bytes(), &Limits::default()).unwrap()
}

fn entries(rest: &str, files: &[&'static str]) -> Result<Vec<SeriesEntry>> {
    order(
        &manifest(rest),
        &files.iter().copied().map(InputPath::fixed).collect(),
        None,
    )
}

fn ordered(rest: &str, files: &[&'static str]) -> Vec<String> {
    entries(rest, files)
        .unwrap()
        .iter()
        .map(|entry| entry.file.to_string())
        .collect()
}

/// A patch that turns the one line of values.yaml from `old` into `new`.
fn patch(file: &'static str, old: &str, new: &str) -> SeriesPatch {
    let text = format!("--- a/values.yaml\n+++ b/values.yaml\n@@ -1 +1 @@\n-{old}\n+{new}\n");
    let entry = SeriesEntry::plain(InputPath::fixed(file));
    SeriesPatch::parse(entry, text.into_bytes(), &Limits::default()).unwrap()
}

fn build(series: &[SeriesPatch]) -> Result<Build> {
    let manifest = manifest("");
    let upstream = tree::of(&[("values.yaml", "0\n"), ("tests/t", "t\n")]);
    let locked = LockedChart::new(&manifest.charts[0], Pin::default(), tree::hashes(&upstream));
    let chart = base::ChartInput {
        locked: &locked,
        files: &upstream,
        locked_results: None,
    };
    let inputs = base::BaseInputs {
        charts: vec![chart],
        overlay: &Tree::new(),
        limits: &Limits::default(),
    };
    Build::new(&manifest, &inputs, series)
}

fn values(text: &str) -> Tree {
    tree::of(&[("charts/app/values.yaml", text)])
}

#[test]
fn the_default_order_is_natural_and_a_charts_own_folder_comes_last() {
    let files = [
        "patches/10-b.diff",
        "patches/2-a.patch",
        "patches/app/1-own",
        "patches/.hidden.diff",
        "patches/README.md",
        "patches/other/x.diff",
        "patches/mine.diff",
    ];
    let rest = "ignore: [patches/mine.diff]";
    assert_eq!(
        ordered(rest, &files),
        [
            "patches/2-a.patch",
            "patches/10-b.diff",
            "patches/app/1-own"
        ]
    );
    assert_eq!(
        entries(rest, &files).unwrap()[2].chart.as_deref(),
        Some("app")
    );
}

#[test]
fn a_file_that_is_listed_by_name_is_left_out_of_globs() {
    let files = ["patches/a.diff", "patches/b.diff", "patches/c.diff"];
    assert_eq!(
        ordered(
            "patches: ['patches/*', patches/a.diff, 'patches/*.diff']",
            &files
        ),
        ["patches/b.diff", "patches/c.diff", "patches/a.diff"]
    );
    assert!(ordered("patches: []", &files).is_empty());
}

#[test]
fn a_list_that_cannot_be_followed_is_refused_on_its_line() {
    let files = ["patches/a.diff", "charts/app/in.diff"];
    for (list, words) in [
        ("[patches/b.diff]", "`patches/b.diff` is missing"),
        ("['other/*']", "`other/*` is missing"),
        ("[patches/a.diff, patches/a.diff]", "listed twice"),
        ("[charts/app/in.diff]", "inside a dest"),
    ] {
        let error = entries(&format!("patches: {list}"), &files).unwrap_err();
        assert!(error.to_string().contains(words), "{list}: {error}");
        assert_eq!(error.finding().line(), Some(2));
    }
}

#[test]
fn a_patch_is_found_by_its_most_exact_name() {
    let files = [
        "patches/01-tls.diff",
        "patches/02-tls.diff",
        "patches/03-probe.diff",
    ];
    let series = entries("", &files).unwrap();
    assert_eq!(find(&series, files[1]).unwrap().as_str(), files[1]);
    assert_eq!(find(&series, "01-tls").unwrap().as_str(), files[0]);
    assert_eq!(find(&series, "probe").unwrap().as_str(), files[2]);
    assert!(
        find(&series, "tls")
            .unwrap_err()
            .to_string()
            .contains("could mean")
    );
    assert!(
        find(&series, "none")
            .unwrap_err()
            .to_string()
            .contains("no patch")
    );
}

#[test]
fn a_digest_does_not_depend_on_line_ends() {
    assert_eq!(digest(b"a\r\nb\r\n"), digest(b"a\nb\n"));
    assert_ne!(digest(b"a\nb\n"), digest(b"a\nc\n"));
}

#[test]
fn the_pipeline_keeps_the_base_and_the_tree_after_each_patch() {
    let build = build(&[patch("a", "0", "1"), patch("b", "1", "2")]).unwrap();
    assert_eq!(build.base, values("0\n"));
    assert_eq!(*build.before(1), values("1\n"));
    assert_eq!(*build.tree(), values("2\n"));
}

#[test]
fn a_patch_out_of_order_fails_by_name() {
    let error = build(&[patch("b", "1", "2"), patch("a", "0", "1")]).unwrap_err();
    assert_eq!(error.code(), Code::PatchFailed);
    assert_eq!(error.finding().path(), Some("b"));
}
