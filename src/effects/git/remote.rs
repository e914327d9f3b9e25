//! Fetches from other repositories with the git command, which has the user's keys and helpers.
//!
//! Nothing is checked out, so no attribute, filter or hook of the source has any effect.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::Arc;

use super::access::AccessSettings;
use super::{command, contact};
use crate::base::address::{redact, redact_all};
use crate::base::digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::file::{File, Mode};
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::tree::Files;
use crate::effects::interrupt::Scratch;
use crate::effects::process;
use crate::effects::settings::Settings;

/// The name that a fetched branch or tag gets in the temporary repository.
const FETCHED_REF: &str = "refs/fetched";

/// The depths at which a commit behind the tip is looked for. To git, the last one means all.
const SEARCH_DEPTHS: [i32; 3] = [100, 5000, i32::MAX];

/// How many commits [`Remote::history`] looks at.
const HISTORY_DEPTH: i32 = 1000;

const SHA256_HEX_DIGITS: usize = 64;

/// A repository that is reached by its URL.
pub(crate) struct Remote<'a> {
    url: String,
    settings: &'a Settings,
    access: Arc<AccessSettings>,
}

/// A temporary bare repository that holds one commit.
pub(crate) struct ShallowClone<'a> {
    remote: &'a Remote<'a>,
    scratch: Scratch,
    commit: String,
}

/// How much history to fetch.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FetchDepth {
    Commits(i32),
    Unlimited,
}

/// Why `git fetch` failed.
#[derive(Debug, PartialEq, Eq)]
enum GitFetchFailure {
    /// The server cannot cut history short, as with a plain web server.
    ShallowUnsupported,
    Other,
}

impl GitFetchFailure {
    /// Git exits with the same code for every failure, so only its message can tell.
    fn classify(stderr: &[u8]) -> GitFetchFailure {
        if String::from_utf8_lossy(stderr).contains("support shallow") {
            GitFetchFailure::ShallowUnsupported
        } else {
            GitFetchFailure::Other
        }
    }
}

/// A file of a commit whose content has not been read yet.
struct ListedFile {
    path: TreePath,
    mode: Mode,
    id: String,
}

impl<'a> Remote<'a> {
    pub(crate) fn new(
        url: String,
        settings: &'a Settings,
        access: Arc<AccessSettings>,
    ) -> Remote<'a> {
        Remote {
            url,
            settings,
            access,
        }
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    /// `git` for the bare repository in `folder`.
    fn git(&self, folder: &Path) -> Command {
        let stall_seconds = self.settings.limits.get(Limit::Stall);
        let mut git = command::git(folder);
        // The list of protocols holds for redirects and `insteadOf` rules too.
        git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")
            .arg("--git-dir=.")
            .args(["-c", "http.lowSpeedLimit=1"])
            .args(["-c", &format!("http.lowSpeedTime={stall_seconds}")])
            .args(["-c", "gc.auto=0"])
            .args(["-c", "maintenance.auto=false"])
            // With this, `fetch --progress` gives signs of life however few objects come.
            .args(["-c", "fetch.unpackLimit=1"])
            .arg("--literal-pathspecs");
        self.access.hand_to(&mut git, &self.settings.env);
        git
    }

    /// Runs `git` with the URL and `refspecs` as its last arguments.
    fn contact(&self, git: &mut Command, refspecs: &[&str]) -> Result<Output> {
        git.arg("--").arg(&self.url).args(refspecs);
        contact::run(git, &self.url, b"", self.settings)
    }

    fn cannot_fetch(&self, output: &Output) -> Error {
        Error::unavailable(
            format!("cannot fetch from {}", redact(&self.url)),
            "check that `git ls-remote` can reach it: git uses its own credentials and \
             certificates",
        )
        .with_kind(ErrorKind::GitUnreachable)
        .with_cause(redact_all(&process::complaint(output)))
    }

    /// The commit of `HEAD` and of each branch and tag, by full name.
    pub(crate) fn refs(&self) -> Result<BTreeMap<String, String>> {
        let scratch = Scratch::new()?;
        let mut git = self.git(scratch.path());
        git.arg("ls-remote");
        let output = self.contact(&mut git, &["HEAD", "refs/heads/*", "refs/tags/*"])?;
        if !output.status.success() {
            return Err(self.cannot_fetch(&output));
        }
        let mut refs = BTreeMap::new();
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            if let Some((id, name)) = line.split_once('\t')
                && digest::is_commit(id)
            {
                // The line that peels an annotated tag follows the tag's own, and replaces it.
                refs.insert(name.trim_end_matches("^{}").to_owned(), id.to_owned());
            }
        }
        Ok(refs)
    }

    /// An empty repository with the object format that the name `commit` has.
    pub(crate) fn empty_clone(&self, commit: &str) -> Result<ShallowClone<'_>> {
        let scratch = Scratch::new()?;
        let format = if commit.len() == SHA256_HEX_DIGITS {
            "--object-format=sha256"
        } else {
            "--object-format=sha1"
        };
        let mut git = command::git(scratch.path());
        git.args(["init", "--quiet", "--bare", "--template=", format]);
        command::output(&mut git, b"")?;
        Ok(ShallowClone {
            remote: self,
            scratch,
            commit: commit.to_owned(),
        })
    }

    /// Fetches a commit by its name, or with all history from a server that will not do that.
    pub(crate) fn fetch_commit(&self, commit: &str) -> Result<ShallowClone<'_>> {
        let clone = self.empty_clone(commit)?;
        if clone.fetch(FetchDepth::Commits(1), &[commit]).is_err() {
            let all_refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
            clone.fetch(FetchDepth::Unlimited, &all_refs)?;
        }
        if !clone.has_commit() {
            return Err(Error::unavailable(
                format!("{} has no commit {commit}", redact(&self.url)),
                "check `ref`",
            ));
        }
        Ok(clone)
    }

    /// Fetches as little of the ref `name`, which is now at `tip`, as holds `commit`. `None` if its
    /// history does not.
    pub(crate) fn fetch_from(
        &self,
        name: &str,
        tip: &str,
        commit: &str,
    ) -> Result<Option<ShallowClone<'_>>> {
        let mut clone = self.empty_clone(tip)?;
        commit.clone_into(&mut clone.commit);
        let mut depths = SEARCH_DEPTHS.to_vec();
        if commit == tip {
            depths.insert(0, 1);
        }
        for depth in depths {
            clone.fetch_ref(name, depth)?;
            // A plain web server sends whole packs, so having the commit does not put it on this
            // ref.
            if clone.succeeds(&["merge-base", "--is-ancestor", commit, FETCHED_REF]) {
                return Ok(Some(clone));
            }
        }
        Ok(None)
    }

    /// The tip of the ref `name`, then up to `max_count` of its recent commits that change `path`.
    pub(crate) fn history(
        &self,
        name: &str,
        tip: &str,
        path: Option<&TreePath>,
        max_count: usize,
    ) -> Result<Vec<String>> {
        let clone = self.empty_clone(tip)?;
        clone.fetch_ref(name, HISTORY_DEPTH)?;
        let mut git = clone.git();
        git.args(["rev-list", "--first-parent"])
            .arg(format!("--max-count={max_count}"))
            .args([FETCHED_REF, "--"]);
        if let Some(path) = path {
            git.arg(path.as_str());
        }
        let changing = command::text(&command::output(&mut git, b"")?);
        let older = changing.lines().filter(|commit| *commit != tip);
        let mut commits = vec![tip.to_owned()];
        commits.extend(older.map(str::to_owned));
        Ok(commits)
    }
}

impl ShallowClone<'_> {
    pub(crate) fn commit(&self) -> &str {
        &self.commit
    }

    pub(super) fn url(&self) -> &str {
        self.remote.url()
    }

    pub(super) fn git(&self) -> Command {
        self.remote.git(self.scratch.path())
    }

    /// Runs a command that reaches the remote repository, and has to succeed.
    pub(super) fn contact(&self, arguments: &[&str], input: &str) -> Result<()> {
        let Remote { url, settings, .. } = self.remote;
        let output = contact::run(self.git().args(arguments), url, input.as_bytes(), settings)?;
        if output.status.success() {
            return Ok(());
        }
        Err(self.remote.cannot_fetch(&output))
    }

    fn succeeds(&self, arguments: &[&str]) -> bool {
        command::output(self.git().args(arguments), b"").is_ok()
    }

    fn has_commit(&self) -> bool {
        self.succeeds(&["cat-file", "-e", &format!("{}^{{commit}}", self.commit)])
    }

    /// Fetches the last `depth` commits of the ref `name` as [`FETCHED_REF`].
    fn fetch_ref(&self, name: &str, depth: i32) -> Result<()> {
        let refspec = format!("+{name}:{FETCHED_REF}");
        self.fetch(FetchDepth::Commits(depth), &[&refspec])
    }

    /// Fetches `refspecs`, with all their history if the server cannot send less.
    fn fetch(&self, depth: FetchDepth, refspecs: &[&str]) -> Result<()> {
        let mut git = self.git();
        git.args([
            "fetch",
            "--progress",
            "--no-tags",
            "--no-recurse-submodules",
        ]);
        if let FetchDepth::Commits(count) = depth {
            git.arg(format!("--depth={count}"));
        }
        let output = self.remote.contact(&mut git, refspecs)?;
        if output.status.success() {
            return Ok(());
        }
        match GitFetchFailure::classify(&output.stderr) {
            GitFetchFailure::ShallowUnsupported if depth != FetchDepth::Unlimited => {
                self.fetch(FetchDepth::Unlimited, refspecs)
            }
            _ => Err(self.remote.cannot_fetch(&output)),
        }
    }

    /// The commit's files at or below `places`, or all if there are none, with their whole paths.
    /// Submodules are left out.
    pub(crate) fn files(&self, places: &[&str]) -> Result<Files> {
        self.read(self.list_files(places, |_| true)?)
    }

    /// All the commit's symlinks.
    pub(crate) fn links(&self) -> Result<Files> {
        self.read(self.list_files(&[], |mode| mode == Mode::Symlink)?)
    }

    fn read(&self, listed: Vec<ListedFile>) -> Result<Files> {
        let ids: Vec<&str> = listed.iter().map(|file| file.id.as_str()).collect();
        let contents = command::read_blobs(self.git(), &ids)?;
        Ok(listed
            .into_iter()
            .zip(contents)
            .map(|(file, bytes)| (file.path, File::new(bytes, file.mode)))
            .collect())
    }

    /// Enforces the limits, before any content is read.
    fn list_files(&self, places: &[&str], is_wanted: fn(Mode) -> bool) -> Result<Vec<ListedFile>> {
        let mut git = self.git();
        git.args(["ls-tree", "-r", "-l", "-z", &self.commit, "--"]);
        git.args(places);
        let output = command::output(&mut git, b"")?;

        let limits = &self.remote.settings.limits;
        let mut files = Vec::new();
        let mut total = 0u64;
        for record in command::records(&output) {
            let [mode, _object_type, id, size] = record.words.as_slice() else {
                continue;
            };
            let Some(mode) = command::parse_mode(mode).filter(|mode| is_wanted(*mode)) else {
                continue;
            };
            let size = size.parse().unwrap_or(0);
            limits.check(Limit::Unpacked, size, &format!("`{}`", record.path))?;
            total = total.saturating_add(size);
            limits.check(Limit::Unpacked, total, "the size of the commit's files")?;
            limits.check(Limit::Entries, files.len() as u64 + 1, "the commit")?;
            files.push(ListedFile {
                path: parse_path(&record.path)?,
                mode,
                id: id.clone(),
            });
        }
        Ok(files)
    }
}

fn parse_path(path: &str) -> Result<TreePath> {
    TreePath::parse(path).map_err(|why| {
        Error::invalid(
            format!("in the commit, {why}"),
            "report it to the repository's owner",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_without_shallow_fetches_is_told_from_other_failures() {
        for stderr in [
            "fatal: dumb http transport does not support shallow capabilities\n",
            "fatal: Server does not support shallow clients\n",
        ] {
            let failure = GitFetchFailure::classify(stderr.as_bytes());
            assert_eq!(failure, GitFetchFailure::ShallowUnsupported);
        }
        let failure = GitFetchFailure::classify(b"fatal: couldn't find remote ref shallow\n");
        assert_eq!(failure, GitFetchFailure::Other);
    }
}
