//! What must hold for any input to our own parsers. `.fuzz/` feeds these functions, and the tests below
//! replay its seeds, among which is every input that once broke one of them.

use std::collections::HashSet;

use crate::base::file::Entry;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::Tree;
use crate::base::version::{self, Range, Version};
use crate::commands::import::recipe::simulate::{self, Contents};
use crate::commands::import::recipe::{self, ROOT, RecipeFs};
use crate::model::chart::{archive, repo_index};
use crate::model::patch::{self, Dest, Patch, Scope, Style};

fn limits() -> Limits {
    Limits::parse("unpacked=1M skipped=1M").expect("these are valid limits")
}

/// A patch, then a byte 1, then the file `f`. What applies stays in the dest, can be undone without a
/// panic, and can be written as a patch that applies exactly.
pub fn patches(input: &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == 1);
    let Ok(parsed) = Patch::parse(parts.next().unwrap_or_default(), &limits()) else {
        return;
    };
    let dests = [Dest {
        chart: "c".into(),
        path: TreePath::fixed("c"),
    }];
    let before = Tree::from([
        (
            TreePath::fixed("c/f"),
            Entry::plain(parts.next().unwrap_or_default()),
        ),
        (TreePath::fixed("c/d/g"), Entry::plain("g\n")),
    ]);
    parsed.about();
    let Ok(applied) = patch::apply(
        &parsed,
        &Scope {
            dests: &dests,
            chart: None,
            strip: None,
        },
        &before,
    ) else {
        return;
    };
    assert!(
        applied
            .tree
            .keys()
            .all(|path| path.is_within(&dests[0].path))
    );
    patch::undo(
        &[(&parsed, &applied, &[])],
        &applied.tree,
        &HashSet::from_iter(before["c/f"].digest()),
    );
    if applied.tree != before {
        let again = Patch::parse(
            &patch::diff(&before, &applied.tree, &Style::git("", None)).unwrap(),
            &Limits::default(),
        )
        .expect("our own patch parses");
        let again = patch::apply(
            &again,
            &Scope {
                dests: &dests,
                chart: None,
                strip: Some(1),
            },
            &before,
        )
        .expect("our own patch applies");
        assert!(again.is_exact() && again.tree == applied.tree);
    }
}

/// A range, then versions, a line each. The pick is an answer, and no higher version is one.
pub fn versions(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (request, available) = input.split_once('\n').unwrap_or((&input, ""));
    version::nearest(available.lines(), request);
    version::split_prefix(request);
    let Some((range, picked)) =
        Range::parse(request).zip(version::pick(available.lines(), request))
    else {
        return;
    };
    assert!(version::satisfies(picked, request));
    assert!(
        picked == request
            || available
                .lines()
                .filter_map(Version::parse)
                .all(|other| !range.allows(&other) || Some(other) <= Version::parse(picked))
    );
}

/// Where the quick scan of an index and the full parse both have an answer, it is the same one, as long
/// as the text is indented as YAML requires.
pub fn indexes(input: &[u8]) {
    let quick = repo_index::scan(
        input.strip_prefix(text::BOM).unwrap_or(input),
        "app",
        &limits(),
    );
    let mut strict = granit_parser::Options::default();
    strict.strict_indentation = true;
    let is_valid =
        granit_parser::Parser::new_from_str_with_options(&String::from_utf8_lossy(input), strict)
            .all(|event| event.is_ok());
    if let Some((quick, whole)) = quick
        .zip(repo_index::parse_whole(input, "app", &limits()).ok())
        .filter(|_| is_valid)
    {
        assert_eq!(quick, whole);
    }
    _ = repo_index::find(input, "app", &limits());
}

/// Reading a Makefile ends, and puts nothing outside the workspace.
pub fn makefiles(input: &[u8]) {
    struct Only(String);

    impl RecipeFs for Only {
        fn read(&self, _: &str) -> Option<String> {
            Some(self.0.clone())
        }

        fn names(&self, folder: &str) -> Option<Vec<String>> {
            (folder.len() < 30).then(|| vec!["Makefile".into(), "patches".into()])
        }

        fn alias(&self, _: &str) -> Option<String> {
            None
        }
    }

    let around = Only(String::from_utf8_lossy(input).into_owned());
    let recipe = recipe::read_makefile(&format!("{ROOT}/p/Makefile"), &around);
    recipe
        .fetches
        .iter()
        .for_each(|fetch| _ = recipe::tags::template(fetch.source.address()));
    let contents = Contents {
        files: vec!["Chart.yaml".into(), "charts/a/b.yaml".into()],
        top: Some("a".into()),
        revision: "v1".into(),
    };
    for known in [None, Some(contents)] {
        let (mounts, _) = simulate::play(&recipe, &vec![known; recipe.fetches.len()], &around);
        assert!(mounts.iter().all(|mount| mount.dest.starts_with(ROOT)));
    }
}

/// Lines of a type flag and a name, made into a tar, and the input as an archive itself. No path that
/// comes out climbs, enters `.git` or lies below another.
pub fn archives(input: &[u8]) {
    let mut builder = tar::Builder::new(Vec::new());
    for (flag, name) in input
        .split(|byte| *byte == b'\n')
        .filter_map(|line| line.split_first())
    {
        let (mut header, name) = (tar::Header::new_gnu(), &name[..name.len().min(100)]);
        header.as_old_mut().name[..name.len()].copy_from_slice(name);
        header.as_old_mut().linkname[..3].copy_from_slice(b"c/a");
        header.as_old_mut().linkflag = [*flag];
        header.set_size(0);
        header.set_cksum();
        builder
            .append(&header, std::io::empty())
            .expect("memory takes every write");
    }
    let made = archive::gzip(&builder.into_inner().expect("memory takes every write"));
    for bytes in [&made, input] {
        let chart = archive::unpack_chart(bytes, &limits()).map(|(files, _)| files);
        for files in [
            chart,
            archive::unpack(bytes, None, &limits()),
            archive::unpack(bytes, Some(&TreePath::fixed("d")), &limits()),
        ]
        .into_iter()
        .flatten()
        {
            for path in files.keys() {
                assert!(path.as_str().split('/').all(|part| {
                    !["", ".", "..", ".git"].contains(&part.to_ascii_lowercase().as_str())
                }));
                assert!(path.folders().all(|folder| !files.contains_key(folder)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seeds_hold() {
        type Target = fn(&[u8]);
        let targets: [(&str, Target); 5] = [
            ("patches", patches),
            ("versions", versions),
            ("indexes", indexes),
            ("makefiles", makefiles),
            ("archives", archives),
        ];
        for (name, target) in targets {
            let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
                .join(".fuzz/seeds")
                .join(name);
            let seeds: Vec<_> = std::fs::read_dir(folder)
                .unwrap()
                .map(|entry| std::fs::read(entry.unwrap().path()).unwrap())
                .collect();
            assert!(!seeds.is_empty());
            seeds.iter().for_each(|seed| target(seed));
        }
    }
}
