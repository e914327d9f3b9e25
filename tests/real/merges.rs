//! Holds the three-way merges of `upgrade` to `git merge-file`, on seeded random edits.
//!
//! The two differ on purpose in two ways. Edits on neighbouring lines stop git, while we keep both
//! with a warning; that is checked here. And we stop where both sides add the same key in different
//! places, which these edits never do. The file is not YAML, so that nothing is merged by key.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::Value;

use crate::support::*;

const CASES: usize = 400;

const MANIFEST: &str = "\
    charts: [{name: app, archive: '{version}.tgz', version: '1'}]\n\
    patches: [{file: p.diff, chart: app, strip: 1}]\n";

/// Makes each case's patch and git's merge. `diff` exits with 1 when files differ, and
/// `git merge-file` with the number of conflicts.
const PREPARE: &str = "
    for case in */; do
        cd $case
        diff -u base/notes.txt ours/notes.txt > p.diff || test $? = 1
        conflicts=0
        git merge-file -p ours/notes.txt base/notes.txt theirs/notes.txt > git-merged ||
            conflicts=$?
        test $conflicts -lt 128
        printf $conflicts > git-conflicts
        cd ..
    done";

/// What a side does to one line of the base. A new line carries the given word, so that two sides'
/// lines are the same only if their edits are.
#[derive(Clone, Copy, PartialEq)]
enum LineEdit {
    Keep,
    Delete,
    Replace(&'static str),
    InsertAbove(&'static str),
}

impl LineEdit {
    fn random(random: &mut Rng, word: &'static str) -> LineEdit {
        match random.u8(..4) {
            0 => LineEdit::Delete,
            1 => LineEdit::InsertAbove(word),
            _ => LineEdit::Replace(word),
        }
    }

    fn removes_line(self) -> bool {
        matches!(self, LineEdit::Delete | LineEdit::Replace(_))
    }

    fn inserts(self) -> bool {
        matches!(self, LineEdit::InsertAbove(_))
    }
}

/// One line of the base, and what each side does to it.
struct Row {
    line: String,
    ours: LineEdit,
    theirs: LineEdit,
}

impl Row {
    /// Whether the sides want different things of this line, or of the place above it.
    fn overlaps(&self) -> bool {
        let both_remove = self.ours.removes_line() && self.theirs.removes_line();
        let both_insert = self.ours.inserts() && self.theirs.inserts();
        self.ours != self.theirs && (both_remove || both_insert)
    }
}

/// A base, with both sides' edits. All its lines differ, so that each edit has only one reading
/// and the outcome does not depend on a diff algorithm.
struct Case {
    rows: Vec<Row>,
    line_end: &'static str,
}

impl Case {
    fn random(random: &mut Rng) -> Case {
        let line_end = if random.u8(..8) == 0 { "\r\n" } else { "\n" };
        let count = random.usize(4..30);
        let mut rows = Vec::new();
        for number in 0..count {
            let lacks_end = number == count - 1 && random.u8(..4) == 0;
            let end = if lacks_end { "" } else { line_end };
            rows.push(Row {
                line: format!("key{number}: base{end}"),
                ours: LineEdit::Keep,
                theirs: LineEdit::Keep,
            });
        }
        for _ in 0..random.usize(1..=3) {
            rows[random.usize(..count)].ours = LineEdit::random(random, "ours");
        }
        for _ in 0..random.usize(1..=4) {
            rows[random.usize(..count)].theirs = LineEdit::random(random, "theirs");
        }
        if random.u8(..4) == 0 {
            let shared = LineEdit::random(random, "both");
            let row = &mut rows[random.usize(..count)];
            row.ours = shared;
            row.theirs = shared;
        }
        // Below a removed line, an insertion reads as part of that line's replacement, and so no
        // longer overlaps the other side's insertion.
        for index in 1..count {
            if rows[index].ours.inserts() && rows[index].theirs.inserts() {
                rows[index - 1].ours = LineEdit::Keep;
                rows[index - 1].theirs = LineEdit::Keep;
            }
        }
        Case { rows, line_end }
    }

    /// The base with the edits that `edits_of` gives for each row. An edit that is given twice is
    /// made once.
    fn text(&self, edits_of: fn(&Row) -> Vec<LineEdit>) -> String {
        let end = self.line_end;
        let mut text = String::new();
        for (number, row) in self.rows.iter().enumerate() {
            let mut above = String::new();
            let mut line = row.line.clone();
            for edit in edits_of(row) {
                match edit {
                    LineEdit::Keep => {}
                    LineEdit::Delete => line.clear(),
                    LineEdit::Replace(word) => line = format!("key{number}: {word}{end}"),
                    LineEdit::InsertAbove(word) => above = format!("{word}{number}: new{end}"),
                }
            }
            text += &above;
            text += &line;
        }
        text
    }

    fn overlaps(&self) -> bool {
        self.rows.iter().any(Row::overlaps)
    }

    /// Writes a package at version 1, with version 2 beside it.
    fn write(&self, sandbox: &Sandbox, folder: &str) {
        let base = self.text(|_| Vec::new());
        let ours = self.text(|row| vec![row.ours]);
        let theirs = self.text(|row| vec![row.theirs]);
        for (side, text) in [("base", &base), ("ours", &ours), ("theirs", &theirs)] {
            sandbox.write(&format!("{folder}/{side}/notes.txt"), text);
        }
        for (version, text) in [("1", &base), ("2", &theirs)] {
            let chart = app(version).with("notes.txt", text);
            sandbox.write(&format!("{folder}/{version}.tgz"), tgz("app/", &chart));
        }
        sandbox.write(&format!("{folder}/chartpatch.yaml"), MANIFEST);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    BothMerge,
    /// The edits touch without overlapping.
    OnlyWeMerge,
    BothStopAtOverlap,
    /// No row overlaps, but one side's edits join up into one that overlaps the other's.
    BothStopNearby,
}

/// Checks what the upgrade did in `package` against git, and against the edits themselves.
fn check(case: &Case, sandbox: &Sandbox, package: &Value) -> Ending {
    let folder = package["path"].as_str().unwrap();
    let merged = sandbox.read(&format!("{folder}/charts/app/notes.txt"));
    let git_merged = sandbox.read(&format!("{folder}/git-merged"));
    let git_stops = sandbox.read(&format!("{folder}/git-conflicts")) != "0";
    let story = format!("{package}\nwe gave:\n{merged}\ngit gave:\n{git_merged}");

    if package["patches"][0]["fate"] == "conflict" {
        assert!(git_stops, "only we stop: {story}");
        assert_eq!(package["status"], "failed", "{story}");
        assert!(merged.contains("<<<<<<< p.diff"), "no markers: {story}");
        return if case.overlaps() {
            Ending::BothStopAtOverlap
        } else {
            Ending::BothStopNearby
        };
    }
    assert_eq!(package["status"], "ok", "{story}");
    assert!(!case.overlaps(), "an overlap was merged: {story}");
    let with_both = case.text(|row| vec![row.ours, row.theirs]);
    assert_eq!(merged, with_both, "{story}");

    let findings = package["findings"].as_array().unwrap();
    let warns = findings
        .iter()
        .any(|finding| finding["code"] == "merged-adjacent");
    assert_eq!(warns, git_stops, "we warn exactly where git stops: {story}");
    if git_stops {
        return Ending::OnlyWeMerge;
    }
    assert_eq!(merged, git_merged, "{story}");
    Ending::BothMerge
}

#[test]
fn upgrades_merge_as_git_does_and_stop_at_every_overlap() {
    let sandbox = Sandbox::bare();
    let mut random = Rng::with_seed(1);
    let mut cases = BTreeMap::new();
    for number in 0..CASES {
        let folder = format!("{number:04}");
        let case = Case::random(&mut random);
        case.write(&sandbox, &folder);
        cases.insert(folder, case);
    }
    sandbox.sh(PREPARE).ok();
    sandbox.run("update").ok();

    let folders: Vec<&str> = cases.keys().map(String::as_str).collect();
    let upgrade = format!("upgrade --to 2 {}", folders.join(" "));
    let report = sandbox.json(&upgrade).exits(1).json();
    let mut counts: BTreeMap<Ending, usize> = BTreeMap::new();
    let mut finished = Vec::new();
    for package in report["packages"].as_array().unwrap() {
        let folder = package["path"].as_str().unwrap();
        let ending = check(&cases[folder], &sandbox, package);
        *counts.entry(ending).or_default() += 1;
        if matches!(ending, Ending::BothMerge | Ending::OnlyWeMerge) {
            finished.push(folder);
        }
    }
    println!("{counts:?}");
    assert_eq!(counts.values().sum::<usize>(), CASES);
    assert!(counts[&Ending::BothMerge] >= 120, "{counts:?}");
    assert!(counts[&Ending::OnlyWeMerge] >= 40, "{counts:?}");
    assert!(counts[&Ending::BothStopAtOverlap] >= 50, "{counts:?}");

    // The rewritten patches give the merged files back, with no offset or fuzz.
    let check_finished = format!("check --strict {}", finished.join(" "));
    sandbox.run(&check_finished).ok();
}
