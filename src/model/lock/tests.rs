use std::sync::Arc;

use super::*;
use crate::base::digest::Digest;
use crate::base::file::File;
use crate::base::hint::Viewpoint;
use crate::base::input_path::InputPath;
use crate::model::manifest::ChartKey;

fn manifest(charts: &[&str]) -> Manifest {
    let items: String = charts
        .iter()
        .map(|keys| format!("  - {{{keys}}}\n"))
        .collect();
    Manifest::parse(format!("charts:\n{items}").as_bytes(), &Limits::default()).unwrap()
}

fn hashes(files: &[(&str, &str)]) -> HashTree {
    tree::hashes(&tree::of(files))
}

/// The entry for a chart with these keys, pinned at `version`.
fn locked(keys: &str, version: &str) -> LockedChart {
    let pin = Pin {
        version: Some(version.into()),
        url: format!("https://r.test/{version}.tgz"),
        digest: Some(Digest::of(version.as_bytes())),
        commit: None,
    };
    let files = hashes(&[("Chart.yaml", version), ("tests/t", "t")]);
    LockedChart::new(&manifest(&[keys]).charts[0], pin, files)
}

fn lock_of(charts: Vec<LockedChart>) -> Lock {
    let placed = Lock {
        charts: charts.clone(),
        ..Lock::default()
    }
    .placed_upstream();
    Lock::new(LockFormat::One, charts, &Record::new(placed, Vec::new()))
}

fn parse(text: &str) -> Result<Lock> {
    Lock::parse(text.as_bytes(), &Limits::default())
}

#[test]
fn a_lock_reads_back_as_it_was_written() {
    let written = hashes(&[("charts/a/new: file", "n")]);
    let note = PatchNote {
        file: InputPath::fixed("patches/x.diff"),
        digest: Digest::of(b"x"),
        offsets: vec![0, -3],
    };
    let chart = locked("name: a, repo: r, remove: [tests]", "1.10");
    let record = Record::new(written, vec![note]);
    let text = Lock::new(LockFormat::One, vec![chart], &record).to_text();

    let lock = parse(&text).unwrap();
    assert_eq!(lock.to_text(), text);
    assert_eq!(lock.record(), Some(record));
    assert_eq!(lock.charts[0].pin.version.as_deref(), Some("1.10"));
    assert_eq!(
        lock.placed_upstream(),
        hashes(&[("charts/a/Chart.yaml", "1.10")])
    );
}

#[test]
fn every_key_that_is_copied_to_the_lock_reads_back() {
    let keys = "name: a, git: g, ref: main, path: p, only: [o], remove: [r], dest: d, \
                packed: true, subcharts: true, \
                transforms: [{files: [a, 'b*'], where: {k: '1'}, \
                set: {'a\\.b': [1.10, \"x\\ny\"]}}]";
    let chart = &manifest(&[keys]).charts[0];
    let pin = Pin {
        url: "g".into(),
        commit: Some("a".repeat(40)),
        ..Pin::default()
    };
    let entry = LockedChart::new(chart, pin, hashes(&[("o", "o")]));

    let read_back = parse(&lock_of(vec![entry]).to_text()).unwrap().charts[0].as_chart();
    for key in ChartKey::ALL {
        if key.is_copied_to_lock() {
            assert!(chart.value(key).is_some(), "give the entry a {key:?}");
            assert_eq!(read_back.value(key), chart.value(key));
        }
    }
}

#[test]
fn charts_are_sorted_by_dest_and_logins_stay_out() {
    let lock = lock_of(vec![
        locked("name: b, repo: 'https://me:hunter2@r.test'", "1.0.0"),
        locked("name: a, repo: r", "1.0.0"),
    ]);
    let names: Vec<_> = lock
        .charts
        .iter()
        .map(|chart| chart.name.as_str())
        .collect();
    assert_eq!(names, ["a", "b"]);
    assert!(!lock.to_text().contains("hunter2"));
}

#[test]
fn a_mismatch_names_the_key_that_differs() {
    let entry = locked("name: a, repo: r", "1.2.0");
    let mismatch = |keys: &str| entry.mismatch(&manifest(&[keys]).charts[0].request);
    assert_eq!(mismatch("name: a, repo: r/, version: ^1"), None);
    assert_eq!(
        mismatch("name: a, repo: r, version: 1.3.0").unwrap(),
        "the lock has version 1.2.0, but the manifest asks for 1.3.0"
    );
    assert_eq!(
        mismatch("name: b, repo: r").unwrap(),
        "the lock has `a` from r, but the manifest asks for `b` from r"
    );
    let other_digest = format!("name: a, repo: r, digest: '{}'", Digest::of(b"other"));
    assert!(mismatch(&other_digest).unwrap().contains("the digest"));
}

#[test]
fn charts_that_move_together_share_a_pin_and_others_do_not() {
    let lock = lock_of(vec![locked("name: a, repo: r", "1.2.0")]);
    let manifest = manifest(&[
        "name: a, repo: r, version: ^1",
        "name: a, repo: r, version: ^1, dest: crds",
        "name: a, repo: r, version: '>=1', dest: other",
        "name: a, repo: r, version: 1.2.0, dest: exact",
    ]);
    let is_pinned: Vec<bool> = manifest
        .charts
        .iter()
        .map(|chart| lock.pin_for(&manifest, chart).is_some())
        .collect();
    assert_eq!(is_pinned, [true, true, false, true]);
}

#[test]
fn a_bumped_or_moved_chart_finds_its_predecessor() {
    let lock = lock_of(vec![locked("name: a, repo: r", "1.2.0")]);
    let has_predecessor = |keys: &str| lock.predecessor(&manifest(&[keys]).charts[0]).is_some();
    assert!(has_predecessor("name: a, repo: elsewhere, version: 2.0.0"));
    assert!(has_predecessor("name: a, repo: r, dest: moved"));
    assert!(!has_predecessor("name: b, repo: r"));
}

#[test]
fn a_conflict_keeps_the_pins_on_which_the_sides_agree() {
    let same = locked("name: same, repo: r", "1.0.0");
    let ours = lock_of(vec![same.clone(), locked("name: both, repo: r", "1.0.0")]);
    let theirs = lock_of(vec![
        same,
        locked("name: both, repo: r", "2.0.0"),
        locked("name: new, repo: r", "1.0.0"),
    ]);
    let text = format!(
        "<<<<<<< HEAD\n{}||||||| base\nnot: [yaml\n=======\n{}>>>>>>> other\n",
        ours.to_text(),
        theirs.to_text()
    );
    assert!(
        parse(&text)
            .unwrap_err()
            .to_string()
            .contains("conflict markers")
    );

    let reconciled = reconcile(text.as_bytes(), &Limits::default()).unwrap();
    let names: Vec<_> = reconciled
        .lock
        .charts
        .iter()
        .map(|chart| chart.name.as_str())
        .collect();
    assert_eq!(names, ["same", "new"]);
    assert_eq!(
        reconciled.records,
        [ours.record().unwrap(), theirs.record().unwrap()]
    );
}

#[test]
fn a_damaged_lock_is_refused_and_an_unknown_key_is_not() {
    let good = lock_of(vec![locked("name: a, repo: r", "1.0.0")]).to_text();
    assert!(parse(&format!("{good}later: key\n")).is_ok());
    let hash = File::plain("t").hash().to_string();
    for (from, to, words) in [
        ("format: 1", "format: 99", "has format 99"),
        ("format: 1", "", "no `format`"),
        ("    repo: r\n", "", "exactly one source"),
        ("repo: r\n", "repo: r\n    git: [g]\n", "a list or a map"),
        ("repo: r\n", "repo: {a: b}\n", "a list or a map"),
        ("dest: charts/a", "dest: patches", "its own files"),
        ("    version: \"1.0.0\"\n", "", "lacks its version"),
        ("tests/t:", "../t:", "leaves its folder"),
        (hash.as_str(), "abc", "is not a file hash"),
    ] {
        let error = parse(&good.replace(from, to)).unwrap_err().to_string();
        assert!(error.contains(words), "{from}: {error}");
    }
}

#[test]
fn the_hint_for_a_damaged_conflict_names_the_lock_from_where_the_user_stands() {
    let Err(error) = reconcile(b"<<<<<<< a\n=======\n>>>>>>> b\n", &Limits::default()) else {
        panic!("two empty sides were taken for locks");
    };
    let mut hint = error.finding().hint.clone().unwrap();
    hint.set_viewpoint(&Arc::new(Viewpoint {
        own_file: None,
        package: "repo/app".into(),
        shell: "repo".into(),
        chart: None,
    }));
    let command = "`git checkout --ours app/chartpatch.lock`";
    assert!(hint.as_str().contains(command), "{hint}");
}
