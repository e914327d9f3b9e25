//! What must hold for any input to our own parsers. `.fuzz/` feeds these functions, and the tests
//! below replay its seeds, among which is every input that once broke one of them.

use std::collections::HashSet;
use std::io;

use crate::base::file::Entry;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{Files, Tree};
use crate::base::version::{self, Range, Version};
use crate::commands::import::recipe::simulate::{self, DownloadContents};
use crate::commands::import::recipe::{self, Presence, ROOT, RecipeFs};
use crate::model::chart::{archive, repo_index};
use crate::model::patch::{self, AppliedPatch, Dest, Patch, Scope, Style};

/// The byte between the patch and the file in the input of [`patches`].
const PATCH_END: u8 = 1;

fn limits() -> Limits {
    Limits::parse("unpacked=1M skipped=1M").expect("these are valid limits")
}

/// A patch, then a byte 1, then the file `f`. What applies stays in the dest, can be undone without
/// a panic, and can be written as a patch that applies exactly.
pub fn patches(input: &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == PATCH_END);
    let text = parts.next().unwrap_or_default();
    let file = Entry::plain(parts.next().unwrap_or_default());
    let Ok(parsed) = Patch::parse(text, &limits()) else {
        return;
    };
    parsed.about();
    parsed.warnings().for_each(drop);

    let dest = TreePath::fixed("c");
    let dests = [Dest {
        chart: "c".into(),
        path: dest.clone(),
        source_folder: Some(TreePath::fixed("s/c")),
    }];
    let scope = Scope {
        dests: &dests,
        chart: None,
        strip: None,
    };
    let before = Tree::from([
        (TreePath::fixed("c/f"), file.clone()),
        (TreePath::fixed("c/d/g"), Entry::plain("g\n")),
    ]);
    let Ok(applied) = patch::apply(&parsed, &scope, &before) else {
        return;
    };
    assert!(applied.tree.keys().all(|path| path.is_within(&dest)));

    let sought = HashSet::from_iter(file.digest());
    let series = [AppliedPatch {
        patch: &parsed,
        applied: &applied,
        offsets: &[],
    }];
    patch::undo(&series, &applied.tree, &sought);
    if applied.tree != before {
        assert_diff_applies_exactly(&before, &applied.tree, &dests);
    }
}

fn assert_diff_applies_exactly(before: &Tree, after: &Tree, dests: &[Dest]) {
    let text = patch::diff(before, after, &Style::git("", None)).expect("all content is known");
    let parsed = Patch::parse(&text, &Limits::default()).expect("our own patch parses");
    let scope = Scope {
        dests,
        chart: None,
        strip: Some(1),
    };
    let applied = patch::apply(&parsed, &scope, before).expect("our own patch applies");
    assert!(applied.is_exact());
    assert_eq!(applied.tree, *after);
}

/// A range, then versions, a line each. The pick is an answer, and no higher version is one.
pub fn versions(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (request, available) = input.split_once('\n').unwrap_or((&input, ""));
    version::nearest(available.lines(), request);
    version::split_prefix(request);
    let picked = version::pick(available.lines(), request);
    let Some((range, picked)) = Range::parse(request).zip(picked) else {
        return;
    };
    assert!(version::satisfies(picked, request));
    if picked == request {
        return;
    }
    let picked = Version::parse(picked);
    for other in available.lines().filter_map(Version::parse) {
        if range.allows(&other) {
            assert!(Some(other) <= picked);
        }
    }
}

/// Where the quick scan of an index and the full parse both have an answer, it is the same one, as
/// long as the text is indented as YAML requires.
pub fn indexes(input: &[u8]) {
    let without_bom = input.strip_prefix(text::BOM).unwrap_or(input);
    let quick = repo_index::scan(without_bom, "app", &limits());
    let whole = repo_index::parse_whole(input, "app", &limits());
    if is_strictly_valid_yaml(input)
        && let Some(quick) = quick
        && let Ok(whole) = whole
    {
        assert_eq!(quick, whole);
    }
    _ = repo_index::find(input, "app", &limits());
}

fn is_strictly_valid_yaml(input: &[u8]) -> bool {
    let mut options = granit_parser::Options::default();
    options.strict_indentation = true;
    let text = String::from_utf8_lossy(input);
    granit_parser::Parser::new_from_str_with_options(&text, options).all(|event| event.is_ok())
}

/// Reading a Makefile ends, and puts nothing outside the workspace.
pub fn makefiles(input: &[u8]) {
    let files = SameTextEverywhere(String::from_utf8_lossy(input).into_owned());
    let recipe = recipe::read_makefile(&format!("{ROOT}/p/Makefile"), "update", 1, &files);
    for fetch in &recipe.fetches {
        _ = recipe::tags::template(fetch.source.address());
    }
    let contents = DownloadContents {
        files: vec!["Chart.yaml".into(), "charts/a/b.yaml".into()],
        top: Some("a".into()),
        revision: "v1".into(),
    };
    for known in [None, Some(contents)] {
        let mounts = simulate::play(&recipe, &vec![known; recipe.fetches.len()], &files).mounts;
        assert!(mounts.iter().all(|mount| mount.dest.starts_with(ROOT)));
    }
}

/// A file system in which every file has this text.
struct SameTextEverywhere(String);

impl RecipeFs for SameTextEverywhere {
    fn read(&self, _: &str) -> Option<String> {
        Some(self.0.clone())
    }

    fn names(&self, folder: &str) -> Option<Vec<String>> {
        // Without an end to the folders, a walk through them would never finish.
        const LONGEST_FOLDER: usize = 29;
        if folder.len() > LONGEST_FOLDER {
            return None;
        }
        Some(vec!["Makefile".into(), "patches".into()])
    }

    fn presence(&self, _: &str) -> Presence {
        Presence::Tracked
    }

    fn alias(&self, _: &str) -> Option<String> {
        None
    }
}

/// Lines of a type flag and a name, made into a tar, and the input as an archive itself. No path
/// that comes out climbs, enters `.git` or lies below another.
pub fn archives(input: &[u8]) {
    let made = archive::gzip(&tar_from_lines(input));
    for bytes in [&made, input] {
        if let Ok(chart) = archive::unpack_chart(bytes, &limits()) {
            assert_safe_paths(&chart.files);
        }
        for folder in [None, Some(&TreePath::fixed("d"))] {
            if let Ok(files) = archive::unpack(bytes, folder, &limits()) {
                assert_safe_paths(&files);
            }
        }
    }
}

/// A tar with an empty entry for each line, whose name no library has checked.
fn tar_from_lines(input: &[u8]) -> Vec<u8> {
    const LINK_TARGET: &[u8] = b"c/a";
    let mut builder = tar::Builder::new(Vec::new());
    for line in input.split(|byte| *byte == b'\n') {
        let Some((flag, name)) = line.split_first() else {
            continue;
        };
        let mut header = tar::Header::new_gnu();
        let fields = header.as_old_mut();
        let length = name.len().min(fields.name.len());
        fields.name[..length].copy_from_slice(&name[..length]);
        fields.linkname[..LINK_TARGET.len()].copy_from_slice(LINK_TARGET);
        fields.linkflag = [*flag];
        header.set_size(0);
        header.set_cksum();
        builder
            .append(&header, io::empty())
            .expect("memory takes every write");
    }
    builder.into_inner().expect("memory takes every write")
}

fn assert_safe_paths(files: &Files) {
    for path in files.keys() {
        for part in path.as_str().split('/') {
            assert!(!["", ".", "..", ".git"].contains(&part.to_ascii_lowercase().as_str()));
        }
        assert!(path.folders().all(|folder| !files.contains_key(folder)));
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    fn replay_seeds(name: &str, check: fn(&[u8])) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(".fuzz/seeds");
        let seeds: Vec<_> = fs::read_dir(folder.join(name)).unwrap().collect();
        assert!(!seeds.is_empty());
        for seed in seeds {
            check(&fs::read(seed.unwrap().path()).unwrap());
        }
    }

    #[test]
    fn the_seeds_hold() {
        replay_seeds("patches", patches);
        replay_seeds("versions", versions);
        replay_seeds("indexes", indexes);
        replay_seeds("makefiles", makefiles);
        replay_seeds("archives", archives);
    }
}
