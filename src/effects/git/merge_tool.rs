//! Opens the merge tool that the user has set up for git.
//!
//! `git mergetool` knows how to start each tool, but takes its conflicts from an index. So it gets
//! a scratch repository for that, with the user's settings and the real working tree. The user's
//! own index is never touched, and there need not be one.

use std::path::Path;
use std::process::{Command, Stdio};

use super::command;
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::effects::interrupt::Scratch;
use crate::effects::process;
use crate::model::merge::Versions;

/// These come after the user's. A backup beside the file would become part of the patch.
const OWN_SETTINGS: [&str; 3] = [
    "mergetool.keepBackup=false",
    "mergetool.writeToTemp=true",
    "core.autocrlf=false",
];

/// Where the tool may print.
pub(crate) type ToolOutput = fn() -> Stdio;

pub(crate) struct MergeTool<'a> {
    root: &'a Path,
    output: ToolOutput,
    /// The user's settings for merges, each as `key=value`.
    settings: Vec<String>,
}

/// How the user left the tool.
#[derive(PartialEq)]
pub(crate) enum ToolEnding {
    Resolved,
    /// Git has put the file back as it was.
    GaveUp,
}

impl<'a> MergeTool<'a> {
    /// The tool that git would use in the folder `root`.
    pub(crate) fn configured_in(root: &'a Path, output: ToolOutput) -> Result<MergeTool<'a>> {
        let mut git = command::git(root);
        git.args(["config", "-z", "--get-regexp", r"^merge(tool)?\."]);
        let listed = command::optional_output(&mut git, &[])?.unwrap_or_default();
        let settings = command::fields(&listed).map(|setting| setting.replacen('\n', "=", 1));
        let settings: Vec<String> = settings.collect();
        if !settings.iter().any(|line| line.starts_with("merge.tool=")) {
            let choose = Run::Git.arg("config").arg("--global").arg("merge.tool");
            let hint = hint!(
                "choose one with {}; `git mergetool --tool-help` lists the names",
                choose.arg("NAME")
            );
            return Err(Error::invalid("git has no merge tool set", hint));
        }
        Ok(MergeTool {
            root,
            output,
            settings,
        })
    }

    /// Lets the user edit the file `rooted`, with our version as `LOCAL` and theirs as `REMOTE`.
    pub(crate) fn open(&self, rooted: &str, versions: Versions<&[u8]>) -> Result<ToolEnding> {
        let scratch = Scratch::new()?;
        let git_dir = scratch.path();
        command::output(
            command::git(git_dir).args(["init", "--quiet", "--bare"]),
            &[],
        )?;
        let mut entries = String::new();
        for (bytes, stage) in [(versions.base, 1), (versions.ours, 2), (versions.theirs, 3)] {
            let mut store = self.tied(command::git(self.root), git_dir);
            store.args(["hash-object", "-w", "--stdin"]);
            let id = command::text(&command::output(&mut store, bytes)?);
            entries += &format!("100644 {id} {stage}\t{rooted}\0");
        }
        let mut stage = self.tied(command::git(self.root), git_dir);
        stage.args(["update-index", "-z", "--index-info"]);
        command::output(&mut stage, entries.as_bytes())?;

        let mut tool = self.tied(command::git_for_user(self.root), git_dir);
        for setting in self.settings.iter().map(String::as_str).chain(OWN_SETTINGS) {
            tool.args(["-c", setting]);
        }
        tool.args(["--literal-pathspecs", "mergetool", "--no-prompt"]);
        tool.stdout((self.output)());
        if process::run_for_user(&mut tool)?.success() {
            Ok(ToolEnding::Resolved)
        } else {
            Ok(ToolEnding::GaveUp)
        }
    }

    fn tied(&self, mut git: Command, git_dir: &Path) -> Command {
        git.env("GIT_DIR", git_dir).env("GIT_WORK_TREE", self.root);
        git
    }
}
