//! Fetches from other repositories with the git command, which has the user's keys and helpers.
//!
//! Nothing is checked out, so no attribute, filter or hook of the source has any effect.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use super::command;
use crate::base::address::redact;
use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::tree::Files;
use crate::effects::interrupt::Scratch;
use crate::effects::process;
use crate::effects::settings::Settings;

pub(crate) struct Remote<'a> {
    url: String,
    settings: &'a Settings,
}

/// A temporary bare repository that holds one commit.
pub(crate) struct ShallowClone<'a> {
    remote: &'a Remote<'a>,
    scratch: Scratch,
    commit: String,
}

impl<'a> Remote<'a> {
    pub(crate) fn new(url: String, settings: &'a Settings) -> Remote<'a> {
        Remote { url, settings }
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    fn git(&self, folder: &Path) -> Command {
        let mut git = command::git(folder);
        let stall = format!(
            "http.lowSpeedTime={}",
            self.settings.limits.get(Limit::Stall)
        );
        // The list of protocols holds for redirects and `insteadOf` rules too.
        git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")
            .arg("--git-dir=.");
        git.args([
            "-c",
            "http.lowSpeedLimit=1",
            "-c",
            &stall,
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
            "--literal-pathspecs",
        ]);
        git
    }

    fn contact(&self, git: &mut Command, refspecs: &[&str]) -> Result<Vec<u8>> {
        let done = process::run(
            git.arg("--").arg(&self.url).args(refspecs),
            b"",
            command::MISSING,
        )?;
        if done.status.success() {
            return Ok(done.stdout);
        }
        let said = crate::base::address::redact_all(&process::complaint(&done));
        Err(Error::unavailable(
            format!("cannot fetch from {}", redact(&self.url)),
            "check that `git ls-remote` can reach it",
        )
        .with_cause(said))
    }

    /// The commit of `HEAD` and of each branch and tag, by full name.
    pub(crate) fn refs(&self) -> Result<BTreeMap<String, String>> {
        let listed = self.contact(
            self.git(Scratch::new()?.path()).arg("ls-remote"),
            &["HEAD", "refs/heads/*", "refs/tags/*"],
        )?;
        // The line that peels an annotated tag follows the tag's own, and replaces it.
        let listed = String::from_utf8_lossy(&listed);
        let refs = listed
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .filter(|(id, _)| crate::base::digest::is_commit(id));
        Ok(refs
            .map(|(id, name)| (name.trim_end_matches("^{}").to_owned(), id.to_owned()))
            .collect())
    }

    fn start(&self, commit: &str) -> Result<ShallowClone<'_>> {
        let scratch = Scratch::new()?;
        let format = if commit.len() == 64 {
            "--object-format=sha256"
        } else {
            "--object-format=sha1"
        };
        command::output(
            command::git(scratch.path()).args(["init", "--quiet", "--bare", "--template=", format]),
            b"",
        )?;
        Ok(ShallowClone {
            remote: self,
            scratch,
            commit: commit.to_owned(),
        })
    }

    /// Fetches a commit by its name, or with all history from a server that will not do that.
    pub(crate) fn fetch_commit(&self, commit: &str) -> Result<ShallowClone<'_>> {
        let fetched = self.start(commit)?;
        if fetched.fetch(Some(1), &[commit]).is_err() {
            fetched.fetch(
                None,
                &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"],
            )?;
        }
        let missing = || {
            Error::unavailable(
                format!("{} has no commit {commit}", redact(&self.url)),
                "check `ref`",
            )
        };
        fetched.has_commit().then_some(fetched).ok_or_else(missing)
    }

    /// Fetches as little of the ref `name` as holds `commit`; `None` if its history does not.
    pub(crate) fn fetch_from(
        &self,
        name: &str,
        tip: &str,
        commit: &str,
    ) -> Result<Option<ShallowClone<'_>>> {
        let mut fetched = self.start(tip)?;
        commit.clone_into(&mut fetched.commit);
        for depth in [1, 100, 5000, i32::MAX]
            .into_iter()
            .skip(usize::from(tip != commit))
        {
            fetched.fetch(Some(depth), &[&format!("+{name}:refs/fetched")])?;
            // A plain web server sends whole packs, so having the commit does not put it on this ref.
            if command::output(
                fetched
                    .git()
                    .args(["merge-base", "--is-ancestor", commit, "refs/fetched"]),
                b"",
            )
            .is_ok()
            {
                return Ok(Some(fetched));
            }
        }
        Ok(None)
    }

    /// The tip of the ref `name`, then up to `most` of its recent commits that change `path`.
    pub(crate) fn history(
        &self,
        name: &str,
        tip: &str,
        path: Option<&TreePath>,
        most: usize,
    ) -> Result<Vec<String>> {
        let fetched = self.start(tip)?;
        fetched.fetch(Some(1000), &[&format!("+{name}:refs/fetched")])?;
        let mut git = fetched.git();
        git.args([
            "rev-list",
            "--first-parent",
            &format!("--max-count={most}"),
            "refs/fetched",
            "--",
        ])
        .args(path.map(TreePath::as_str));
        let older = command::line(&command::output(&mut git, b"")?);
        Ok([tip]
            .into_iter()
            .chain(older.lines().filter(|commit| *commit != tip))
            .map(str::to_owned)
            .collect())
    }
}

impl ShallowClone<'_> {
    pub(crate) fn commit(&self) -> &str {
        &self.commit
    }

    fn git(&self) -> Command {
        self.remote.git(self.scratch.path())
    }

    fn fetch(&self, depth: Option<i32>, refspecs: &[&str]) -> Result<()> {
        let mut git = self.git();
        git.args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"])
            .args(depth.map(|depth| format!("--depth={depth}")));
        match self.remote.contact(&mut git, refspecs) {
            // A plain web server cannot cut history short.
            Err(error)
                if depth.is_some()
                    && error
                        .finding()
                        .cause
                        .as_ref()
                        .is_some_and(|said| said.contains("support shallow")) =>
            {
                self.fetch(None, refspecs)
            }
            outcome => outcome.map(drop),
        }
    }

    fn has_commit(&self) -> bool {
        command::output(
            self.git()
                .args(["cat-file", "-e", &format!("{}^{{commit}}", self.commit)]),
            b"",
        )
        .is_ok()
    }

    /// The commit's files inside `folder`, with their whole paths. Submodules are left out.
    pub(crate) fn files(&self, folder: Option<&TreePath>) -> Result<Files> {
        let limits = &self.remote.settings.limits;
        let listed = command::output(
            self.git()
                .args(["ls-tree", "-r", "-l", "-z", &self.commit, "--"])
                .args(folder.map(TreePath::as_str)),
            b"",
        )?;
        let (mut files, mut size) = (Vec::new(), 0u64);
        for (words, path) in command::records(&listed) {
            let [mode, _, id, length] = &words[..] else {
                continue;
            };
            let Some(mode) = command::mode(mode) else {
                continue;
            };
            size = size.saturating_add(length.parse().unwrap_or(0));
            limits.check(Limit::Unpacked, size, "the size of the commit's files")?;
            limits.check(Limit::Entries, files.len() as u64 + 1, "the commit")?;
            let path = TreePath::parse(&path).map_err(|why| {
                Error::invalid(
                    format!("in the commit, {why}"),
                    "report it to the repository's owner",
                )
            })?;
            files.push((path, mode, id.clone()));
        }
        let contents = command::blobs(
            self.git(),
            &files
                .iter()
                .map(|(_, _, id)| id.as_str())
                .collect::<Vec<_>>(),
        )?;
        Ok(files
            .into_iter()
            .zip(contents)
            .map(|((path, mode, _), bytes)| (path, File::new(bytes, mode)))
            .collect())
    }
}
