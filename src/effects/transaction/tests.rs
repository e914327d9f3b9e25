//! Stops or disturbs a write before each of its steps in turn.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::{fs, io};

use super::{PackageGuard, Plan, commit};
use crate::base::file::File;
use crate::base::finding::Code;
use crate::base::path::TreePath;
use crate::base::tree::{self, Files};
use crate::effects::disk;
use crate::effects::walk::{self, Walk, Walked};

fn old() -> Files {
    tree::files_of(&[
        ("Chart.yaml", "own"),
        ("charts/a/kept", "1"),
        ("charts/a/x", "old"),
        ("charts/a/gone/y", "2"),
        ("charts/a/file", "3"),
        ("charts/a/dir/z", "4"),
    ])
}

/// `file` becomes a folder, and `dir` a file.
fn new() -> Files {
    tree::files_of(&[
        ("Chart.yaml", "own"),
        ("charts/a/kept", "1"),
        ("charts/a/x", "new"),
        ("charts/a/n/m", "5"),
        ("charts/a/file/w", "6"),
        ("charts/a/dir", "7"),
    ])
}

/// The files below `root`. An empty folder shows as a file, so that a comparison notices it.
fn files_on_disk(root: &Path) -> Files {
    let mut files = Files::new();
    for walked in Walk::new(root, "") {
        match walked {
            Walked::FileOrLink(path) => {
                let file = disk::read(&root.join(&path), u64::MAX).unwrap().unwrap();
                files.insert(TreePath::parse(&path).unwrap(), file);
            }
            Walked::Folder(path) => {
                if walk::names(&root.join(&path)).unwrap().is_empty() {
                    let marker = File::plain("an empty folder");
                    files.insert(TreePath::parse(&path).unwrap(), marker);
                }
            }
            other => panic!("{other:?}"),
        }
    }
    files
}

fn plan_from_old_to_new() -> Plan {
    let old = old();
    let new = new();
    let mut plan = Plan::default();
    for path in tree::differing(&old, &new) {
        plan.put(&path, old.get(&path), new.get(&path));
    }
    plan
}

/// How a write ended.
struct WriteEnding {
    committed: bool,
    files: Files,
}

/// Turns the old package into the new one, calling `disturb` with its folder before step number
/// `step`. A panic there stands for the death of the process. `None` if there is no such step.
fn run(step: usize, disturb: impl Fn(&Path) -> io::Result<()>) -> Option<WriteEnding> {
    let folder = tempfile::tempdir().unwrap();
    let package = folder.path();
    for (path, file) in old() {
        disk::create_all(&package.join(path.as_str()), &file).unwrap();
    }
    let guard = PackageGuard::unlocked(package.to_owned());
    let plan = plan_from_old_to_new();

    let steps_begun = Cell::new(0);
    let before_step = || {
        let current = steps_begun.get();
        steps_begun.set(current + 1);
        if current == step {
            disturb(package)?;
        }
        Ok(())
    };
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        commit::run(package, &guard.state_folder(), &plan, &before_step)
    }));
    if outcome.is_err() {
        guard.recover().unwrap();
    }
    if steps_begun.get() <= step {
        return None;
    }
    Some(WriteEnding {
        committed: matches!(outcome, Ok(Ok(()))),
        files: files_on_disk(package),
    })
}

fn run_for_each_step(disturb: impl Fn(&Path) -> io::Result<()>) -> Vec<WriteEnding> {
    (0..).map_while(|step| run(step, &disturb)).collect()
}

#[test]
fn a_failure_or_a_death_at_any_step_leaves_the_old_package() {
    let failures = run_for_each_step(|_| Err(io::ErrorKind::StorageFull.into()));
    let deaths = run_for_each_step(|_| panic::resume_unwind(Box::new(())));
    assert!(failures.len() > 15);
    assert_eq!(deaths.len(), failures.len());
    for ending in failures.into_iter().chain(deaths) {
        assert!(!ending.committed);
        assert_eq!(ending.files, old());
    }

    let undisturbed = run(0, |_| Ok(())).unwrap();
    assert!(undisturbed.committed);
    assert_eq!(undisturbed.files, new());
}

#[test]
fn an_edit_at_any_step_survives() {
    for name in ["charts/a/x", "charts/a/n/m", "charts/a/gone/y"] {
        let endings = run_for_each_step(|package| {
            let edited = package.join(name);
            disk::create_parent(&edited)?;
            fs::write(edited, "edit")
        });
        for mut ending in endings {
            assert_eq!(ending.files.remove(name), Some(File::plain("edit")));
            let mut others = if ending.committed { new() } else { old() };
            others.remove(name);
            assert_eq!(ending.files, others);
        }
    }
}

#[test]
fn a_failure_of_the_system_is_not_taken_for_an_edit_or_a_symlink() {
    for kind in [io::ErrorKind::AlreadyExists, io::ErrorKind::InvalidInput] {
        let package = tempfile::tempdir().unwrap();
        let state = PackageGuard::unlocked(package.path().to_owned()).state_folder();
        let plan = plan_from_old_to_new();
        let error = commit::run(package.path(), &state, &plan, &|| Err(kind.into())).unwrap_err();
        assert_eq!(error.code(), Code::Unavailable);
    }
}
