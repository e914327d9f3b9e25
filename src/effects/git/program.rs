//! The back end that reads the user's repository with the git command. It understands every
//! repository, but each question starts a process.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use super::command;
use super::files::{Blob, GitFiles, IndexFlags, IndexState};
use super::location::RepoLocation;
use crate::base::error::Result;
use crate::effects::settings::Settings;

pub(super) struct GitProgram {
    location: RepoLocation,
    settings: Arc<Settings>,
    core_settings: OnceLock<Result<HashMap<String, String>>>,
}

pub(crate) struct LoggedCommit {
    pub(crate) id: String,
    /// On each line of descent, the nearest commit that the log has too.
    pub(crate) parents: Vec<String>,
}

impl LoggedCommit {
    pub(crate) fn is_merge(&self) -> bool {
        self.parents.len() > 1
    }
}

impl GitProgram {
    pub(super) fn new(location: RepoLocation, settings: Arc<Settings>) -> GitProgram {
        GitProgram {
            location,
            settings,
            core_settings: OnceLock::new(),
        }
    }

    /// Whether the environment holds settings that only the git command reads.
    pub(super) fn has_config_overrides(&self) -> bool {
        let mut variables = self.settings.env.names();
        variables.any(|name| name.starts_with("GIT_CONFIG"))
    }

    /// The last value of each key in the sections `core` and `attr`. Git is asked only once.
    pub(super) fn core_settings(&self) -> Result<&HashMap<String, String>> {
        let settings = self.core_settings.get_or_init(|| {
            let mut git = self.git(&["config", "-z", "--get-regexp", r"^(core|attr)\."]);
            let output = command::optional_output(&mut git, b"")?.unwrap_or_default();
            Ok(command::config_entries(&output).collect())
        });
        settings.as_ref().map_err(Clone::clone)
    }

    /// Where the user's ignore rules are if `core.excludesFile` is not set.
    pub(super) fn default_excludes_file(&self) -> Option<PathBuf> {
        let env = &self.settings.env;
        let folder = env.path("XDG_CONFIG_HOME").or(env.in_home(".config"))?;
        Some(folder.join("git/ignore"))
    }

    /// `git` with `arguments`, tied to this repository.
    pub(super) fn git(&self, arguments: &[&str]) -> Command {
        let mut git = command::git(&self.location.root);
        git.env("GIT_DIR", &self.location.git_dir);
        git.env("GIT_WORK_TREE", &self.location.root);
        if let Some(file) = &self.location.index_override {
            git.env("GIT_INDEX_FILE", file);
        }
        if self.settings.offline {
            git.env("GIT_NO_LAZY_FETCH", "1");
        }
        git.args(arguments);
        git
    }

    fn output(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        command::output(&mut self.git(arguments), b"")
    }

    /// The line that a command prints, or `None` if it says that there is no answer.
    fn optional_line(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = command::optional_output(&mut self.git(arguments), b"")?;
        Ok(output.as_deref().map(command::text))
    }

    pub(super) fn index(&self) -> Result<GitFiles> {
        let entries = self.output(&["ls-files", "--stage", "-t", "-z"])?;
        // `ls-files` does not mark what `git add -N` announced, but a diff shows it as added.
        let added = self.output(&["diff-files", "--name-only", "--diff-filter=A", "-z"])?;
        let intended: HashSet<String> = command::fields(&added).collect();

        let mut files = GitFiles::new();
        for record in command::records(&entries) {
            let [tag, mode, id, stage] = record.words.as_slice() else {
                continue;
            };
            let flags = IndexFlags {
                unmerged: stage != "0",
                intent_to_add: intended.contains(&record.path),
                skip_worktree: tag == "S",
            };
            let blob = Blob {
                id: id.clone(),
                mode: command::parse_mode(mode),
                state: flags.state(),
            };
            files.insert(record.path, blob);
        }
        Ok(files)
    }

    pub(super) fn files_at(&self, commit: &str) -> Result<GitFiles> {
        let entries = self.output(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
        let mut files = GitFiles::new();
        for record in command::records(&entries) {
            let [mode, _object_type, id, ..] = record.words.as_slice() else {
                continue;
            };
            let blob = Blob {
                id: id.clone(),
                mode: command::parse_mode(mode),
                state: IndexState::Normal,
            };
            files.insert(record.path, blob);
        }
        Ok(files)
    }

    pub(super) fn sizes(&self, ids: &[&str]) -> Result<Vec<u64>> {
        command::blob_sizes(self.git(&[]), ids)
    }

    pub(super) fn read(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        command::read_blobs(self.git(&[]), ids)
    }

    pub(super) fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.optional_line(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
    }

    /// The full name of the branch that is checked out. `None` if HEAD is detached.
    pub(super) fn head_ref(&self) -> Result<Option<String>> {
        self.optional_line(&["symbolic-ref", "--quiet", "HEAD"])
    }

    pub(super) fn merge_base(&self, a: &str, b: &str) -> Result<Option<String>> {
        self.optional_line(&["merge-base", a, b])
    }

    pub(super) fn is_shallow(&self) -> bool {
        self.optional_line(&["rev-parse", "--is-shallow-repository"])
            .is_ok_and(|line| line.as_deref() == Some("true"))
    }

    pub(super) fn changed_since(&self, commit: &str) -> Result<Vec<String>> {
        let tracked = self.output(&[
            "diff",
            "--name-only",
            "--no-renames",
            "--no-ext-diff",
            "-z",
            commit,
            "--",
        ])?;
        let untracked = self.output(&["ls-files", "--others", "--exclude-standard", "-z"])?;
        let paths = command::fields(&tracked).chain(command::fields(&untracked));
        Ok(paths.collect())
    }

    pub(super) fn touched_between(
        &self,
        since: &str,
        tip: &str,
        folder: &str,
    ) -> Result<HashSet<String>> {
        let range = format!("{since}...{tip}");
        let commits = self.output(&["rev-list", "--right-only", "--cherry-pick", &range, "--"])?;
        // With `-c`, a merge changes only what it takes from none of its parents.
        let mut git = self.git(&[
            "--no-literal-pathspecs",
            "diff-tree",
            "--stdin",
            "-r",
            "-c",
            "--root",
            "--no-commit-id",
            "--name-only",
            "--no-renames",
            "-z",
            "--",
        ]);
        git.arg(format!(":(literal)./{folder}"));
        Ok(command::fields(&command::output(&mut git, &commits)?).collect())
    }

    pub(super) fn author(&self) -> Option<String> {
        let identity = self.optional_line(&["var", "GIT_AUTHOR_IDENT"]).ok()??;
        // The time follows the address.
        let address_end = identity.rfind('>')?;
        Some(identity[..=address_end].to_owned())
    }

    pub(super) fn hooks_folder(&self) -> Result<PathBuf> {
        let folder = self.output(&["rev-parse", "--git-path", "hooks"])?;
        Ok(self.location.root.join(command::text(&folder)))
    }

    pub(super) fn git_dir(&self) -> &Path {
        &self.location.git_dir
    }

    /// The folder that all working trees of the repository share.
    pub(super) fn common_dir(&self) -> PathBuf {
        let git_dir = self.git_dir();
        match fs::read_to_string(git_dir.join("commondir")) {
            Ok(common) => real_folder(git_dir.join(common.trim_end())),
            Err(_) => git_dir.to_owned(),
        }
    }

    pub(super) fn log(
        &self,
        tip: &str,
        paths: &[String],
        most: usize,
    ) -> Result<Vec<LoggedCommit>> {
        let max_count = format!("--max-count={most}");
        let pathspecs: Vec<String> = paths
            .iter()
            .map(|path| format!(":(literal){path}"))
            .collect();
        let mut arguments = vec![
            "--no-literal-pathspecs",
            "rev-list",
            "--parents",
            "--date-order",
        ];
        arguments.extend([&max_count, tip, "--"]);
        arguments.extend(pathspecs.iter().map(String::as_str));
        let mut commits = Vec::new();
        for line in command::text(&self.output(&arguments)?).lines() {
            let mut ids = line.split(' ');
            commits.push(LoggedCommit {
                id: ids.next().unwrap_or_default().to_owned(),
                parents: ids.map(str::to_owned).collect(),
            });
        }
        Ok(commits)
    }

    /// The blobs that the last commits to change `path`, on any branch, found or left there.
    pub(super) fn blobs_of(&self, path: &str) -> Result<BTreeSet<String>> {
        let pathspec = format!(":(literal){path}");
        let log = self.output(&[
            "--no-literal-pathspecs",
            "log",
            "--max-count=50",
            "--full-history",
            "--format=",
            "--raw",
            "--root",
            "-m",
            "--no-abbrev",
            "--no-renames",
            "--no-show-signature",
            "--all",
            "--",
            &pathspec,
        ])?;
        let mut ids = BTreeSet::new();
        // A change is `:MODE MODE OLD NEW STATUS`, where an id of zeros is no file.
        for change in command::text(&log)
            .lines()
            .filter(|line| line.starts_with(':'))
        {
            for id in change.split(' ').skip(2).take(2) {
                if id.bytes().any(|digit| digit != b'0') {
                    ids.insert(id.to_owned());
                }
            }
        }
        Ok(ids)
    }
}

/// `folder` without `..`, if it can be found.
fn real_folder(folder: PathBuf) -> PathBuf {
    dunce::canonicalize(&folder).unwrap_or(folder)
}
