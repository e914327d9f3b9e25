//! Which paths git's ignore rules cover.
//!
//! libgit2 answers without a process, but differs from git in known ways:
//!
//! - It lets a `!` rule take a file back from an ignored folder. So each folder on the way to a
//!   file is asked about too.
//! - It drops a `!` rule without wildcards unless it sees what that negates in the same file, and
//!   then calls too much ignored.
//! - It follows symlinks, and reads fewer settings.
//!
//! Wherever one of the last two could matter, git is asked.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use git2::Repository;

use super::libgit2::{Libgit2, NeedsGit};
use super::program::GitProgram;
use super::{command, config};
use crate::base::error::Result;
use crate::base::path;
use crate::base::text::BOM;
use crate::effects::parallel::Memo;

const ACTION: &str = "read the ignore rules";
const GITIGNORE: &str = ".gitignore";

/// Whether each folder that was asked about is ignored. Its path ends with `/`.
pub(super) type IgnoredFolders = Memo<String, bool>;

/// The ignore rules of one repository.
pub(super) struct IgnoreRules<'a> {
    pub(super) root: &'a Path,
    pub(super) libgit2: &'a Libgit2,
    pub(super) program: &'a GitProgram,
}

impl IgnoreRules<'_> {
    /// Whether a rule covers `path`, or a folder on the way there. Most repositories have ignored
    /// folders, so git is started only for one that libgit2 may wrongly call ignored.
    pub(super) fn seems_ignored(&self, path: &str, known: &IgnoredFolders) -> bool {
        let folders = path::folders(path.trim_end_matches('/'));
        let mut steps = folders
            .map(|folder| format!("{folder}/"))
            .chain([path.to_owned()]);
        steps.any(|step| known.get(step.clone(), || self.seems_to_match(&step)))
    }

    fn seems_to_match(&self, path: &str) -> bool {
        // With its slash, git would take a folder `a` to match `a/*`.
        let bare = path.trim_end_matches('/');
        let ask_git = || ignored_by_git(self.program, &[bare]).map(|paths| !paths.is_empty());
        match self.libgit2.ask(ACTION, |repo| repo.is_path_ignored(path)) {
            Ok(false) => false,
            Ok(true) if self.may_be_taken_back(path) => {
                log_doubt();
                ask_git().unwrap_or(true)
            }
            Ok(true) => true,
            Err(NeedsGit) => ask_git().unwrap_or(false),
        }
    }

    fn is_misled(&self) -> bool {
        config::misleads_libgit2(self.libgit2, self.program)
    }

    /// Whether git may not ignore `path`, although libgit2 does.
    fn may_be_taken_back(&self, path: &str) -> bool {
        let Ok(mut files) = self.libgit2.ask(ACTION, |repo| self.exclude_files(repo)) else {
            return true;
        };
        if self.is_misled() {
            return true;
        }
        for file in self.gitignore_files(&[path]) {
            if file.is_symlink() {
                return true;
            }
            files.push(file);
        }
        let mut contents = files.iter().filter_map(|file| fs::read(file).ok());
        contents.any(|rules| has_plain_negation(&rules, path))
    }

    /// Those of `paths` that a rule covers. If there may be any, git has the last word wherever it
    /// is installed.
    pub(super) fn ignored(&self, paths: &[&str]) -> Result<HashSet<String>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        let answer = self.libgit2.ask(ACTION, |repo| {
            self.exclude_files(repo)?;
            ignored_by_libgit2(repo, paths)
        });
        let Ok(by_libgit2) = answer else {
            return ignored_by_git(self.program, paths);
        };
        if by_libgit2.is_empty() && !self.is_misled() && !self.has_links(paths) {
            return Ok(by_libgit2);
        }
        log_doubt();
        Ok(ignored_by_git(self.program, paths).unwrap_or(by_libgit2))
    }

    /// Whether libgit2 would read rules through a link, or take a link in `paths` for a folder.
    fn has_links(&self, paths: &[&str]) -> bool {
        let is_link_to_folder = |file: PathBuf| file.is_symlink() && file.is_dir();
        for siblings in paths.chunk_by(|a, b| path::parent(a) == path::parent(b)) {
            let folder = self.root.join(path::parent(siblings[0]));
            let mut files = siblings.iter().map(|path| self.root.join(path));
            // A chart that is about to be written has no folders yet.
            if folder.exists() && files.any(is_link_to_folder) {
                return true;
            }
        }
        self.gitignore_files(paths).any(|file| file.is_symlink())
    }

    /// Where a `.gitignore` with rules for any of `paths` would be.
    fn gitignore_files(&self, paths: &[&str]) -> impl Iterator<Item = PathBuf> {
        let mut folders = folders_of(paths);
        folders.insert("");
        folders
            .into_iter()
            .map(|folder| self.root.join(folder).join(GITIGNORE))
    }

    /// The repository's own file of rules, and the user's. Fails where libgit2 would look for the
    /// second in the wrong place.
    fn exclude_files(&self, repo: &Repository) -> Result<Vec<PathBuf>, git2::Error> {
        let mut files = vec![repo.commondir().join("info/exclude")];
        match repo.config()?.get_path("core.excludesfile") {
            Ok(file) if file.is_absolute() => files.push(file),
            Ok(_) => return Err(git2::Error::from_str("core.excludesFile is relative")),
            Err(_) => files.extend(self.program.default_excludes_file()),
        }
        Ok(files)
    }
}

fn log_doubt() {
    tracing::debug!("libgit2 may be wrong about which files are ignored; falling back to git");
}

/// The folders on the way to any of `paths`.
fn folders_of<'p>(paths: &[&'p str]) -> BTreeSet<&'p str> {
    paths
        .iter()
        .flat_map(|path| path::folders(path.trim_end_matches('/')))
        .collect()
}

/// Whether `rules` have a `!` line that libgit2 may drop, and that could match a part of `path`.
fn has_plain_negation(rules: &[u8], path: &str) -> bool {
    let rules = String::from_utf8_lossy(rules.strip_prefix(BOM).unwrap_or(rules));
    for pattern in rules.lines().filter_map(|line| line.strip_prefix('!')) {
        let unescaped = pattern.replace('\\', "");
        let name = path::name(unescaped.trim_end().trim_end_matches('/'));
        let mut parts = path.split('/');
        if parts.any(|part| part.trim_end().eq_ignore_ascii_case(name)) {
            return true;
        }
    }
    false
}

fn ignored_by_libgit2(repo: &Repository, paths: &[&str]) -> Result<HashSet<String>, git2::Error> {
    let mut ignored_folders = HashSet::new();
    for folder in folders_of(paths) {
        if repo.is_path_ignored(format!("{folder}/"))? {
            ignored_folders.insert(folder);
        }
    }
    let mut ignored = HashSet::new();
    for &path in paths {
        let is_in_ignored = path::folders(path).any(|folder| ignored_folders.contains(folder));
        if is_in_ignored || repo.is_path_ignored(path)? {
            ignored.insert(path.to_owned());
        }
    }
    Ok(ignored)
}

fn ignored_by_git(program: &GitProgram, paths: &[&str]) -> Result<HashSet<String>> {
    // A leading `./` keeps a name from being read as pathspec magic.
    let input = command::nul_terminated(paths.iter().map(|path| format!("./{path}")));
    let mut git = program.git(&["check-ignore", "--no-index", "--stdin", "-z"]);
    let output = command::optional_output(&mut git, &input)?.unwrap_or_default();
    let ignored =
        command::fields(&output).map(|path| path.strip_prefix("./").unwrap_or(&path).to_owned());
    Ok(ignored.collect())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fastrand::Rng;

    use super::*;
    use crate::base::file::File;
    use crate::effects::disk;
    use crate::effects::git::Repo;
    use crate::effects::settings::{Env, Settings};

    const PATTERNS: &str =
        "* a b a/ b/ /a /a/b a/b/ a/* a/** **/b */ *.y k.y /a/k.y b/k.y a* *b* [ab] a/**/k.y";
    const FOLDERS: [&str; 6] = ["a", "b", "a/a", "a/b", "b/a", "a/b/a"];
    const RULE_FILES: [&str; 4] = [
        ".git/info/exclude",
        ".gitignore",
        "a/.gitignore",
        "a/b/.gitignore",
    ];

    fn random_rules(random: &mut Rng) -> String {
        let patterns: Vec<&str> = PATTERNS.split(' ').collect();
        let mut rules = String::new();
        for _ in 0..random.usize(..3) {
            if random.bool() {
                rules.push('!');
            }
            rules.push_str(patterns[random.usize(..patterns.len())]);
            rules.push('\n');
        }
        rules
    }

    #[test]
    fn random_rules_get_the_answers_of_git() {
        const CASES: u64 = 100;
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        Repository::init(&root).unwrap();
        let files = FOLDERS.map(|folder| format!("{folder}/k.y"));
        for file in &files {
            disk::create_all(&root.join(file), &File::plain("")).unwrap();
        }
        let mut paths = FOLDERS.to_vec();
        paths.extend(files.iter().map(String::as_str));
        let settings = Arc::new(Settings::new(Env::default()).unwrap());
        for seed in 0..CASES {
            let mut random = Rng::with_seed(seed);
            let rules = RULE_FILES.map(|_| random_rules(&mut random));
            for (file, rules) in RULE_FILES.iter().zip(&rules) {
                fs::write(root.join(file), rules).unwrap();
            }
            let repo = Repo::discover(&root, &root, &settings).unwrap().unwrap();
            let by_git = ignored_by_git(&repo.program, &paths).unwrap();
            for file in &files {
                let is_ignored = !repo.ignored(&[file]).unwrap().is_empty();
                assert_eq!(is_ignored, by_git.contains(file), "{file}: {rules:?}");
            }
            for folder in FOLDERS {
                let is_ignored = repo.seems_ignored(&format!("{folder}/"));
                assert_eq!(is_ignored, by_git.contains(folder), "{folder}: {rules:?}");
            }
        }
    }
}
