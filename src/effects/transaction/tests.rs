use std::cell::Cell;
use std::path::Path;

use super::*;
use crate::base::tree::{self, Files};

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

fn on_disk(root: &Path, folder: &Path, found: &mut Files) {
    for entry in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let name = TreePath::parse(
            &entry
                .strip_prefix(root)
                .unwrap()
                .to_string_lossy()
                .replace('\\', "/"),
        )
        .unwrap();
        match disk::read(&entry, u64::MAX).unwrap() {
            Some(file) => drop(found.insert(name, file)),
            None if fs::read_dir(&entry).unwrap().next().is_none() => {
                drop(found.insert(name, File::plain("an empty folder")))
            }
            None => on_disk(root, &entry, found),
        }
    }
}

/// Runs the plan, calling `at_step` with the package before step number `step`. `None` if there is no such step.
fn run(
    step: usize,
    at_step: impl Fn(&Path) -> io::Result<()> + std::panic::RefUnwindSafe,
) -> Option<(bool, Files)> {
    let folder = tempfile::tempdir().unwrap();
    let (old, new, mut plan) = (old(), new(), Plan::default());
    old.iter().for_each(|(path, file)| {
        disk::create_all(&folder.path().join(path.as_str()), file).unwrap()
    });
    tree::differing(&old, &new)
        .iter()
        .for_each(|path| plan.put(path, old.get(path), new.get(path)));
    let (guard, count) = (
        PackageGuard {
            folder: folder.path().to_owned(),
            _lock: None,
        },
        Cell::new(0),
    );
    let gate = || {
        if count.replace(count.get() + 1) == step {
            at_step(folder.path())
        } else {
            Ok(())
        }
    };
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        guard.commit_with(&plan, &gate)
    }));
    if outcome.is_err() {
        guard.recovered().unwrap();
    }
    let mut found = Files::new();
    on_disk(folder.path(), folder.path(), &mut found);
    (count.get() > step).then_some((matches!(outcome, Ok(Ok(()))), found))
}

#[test]
fn a_failure_or_a_death_at_any_step_leaves_the_old_package() {
    let failures: Vec<_> = (0..)
        .map_while(|step| run(step, |_| Err(io::ErrorKind::StorageFull.into())))
        .collect();
    let deaths: Vec<_> = (0..)
        .map_while(|step| run(step, |_| std::panic::resume_unwind(Box::new(()))))
        .collect();
    assert!(failures.len() > 15 && deaths.len() == failures.len());
    for outcome in failures.into_iter().chain(deaths) {
        assert_eq!(outcome, (false, old()));
    }
    assert_eq!(run(0, |_| Ok(())), Some((true, new())));
}

#[test]
fn an_edit_at_any_step_survives() {
    for name in ["charts/a/x", "charts/a/n/m", "charts/a/gone/y"] {
        let edit = |root: &Path| {
            fs::create_dir_all(root.join(name).parent().unwrap())
                .and_then(|()| fs::write(root.join(name), "edit"))
        };
        for (committed, mut found) in (0..).map_while(|step| run(step, edit)) {
            assert_eq!(found.remove(name), Some(File::plain("edit")));
            let mut whole = if committed { new() } else { old() };
            whole.remove(name);
            assert_eq!(found, whole);
        }
    }
}
