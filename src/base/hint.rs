//! Hints as data: text, with the commands that it suggests kept apart from it.
//!
//! A suggested command has to work when it is pasted, and how it is spelled depends on where the
//! user stands. Code that makes a hint does not know that. It names the command, the engine adds
//! a [`Viewpoint`], and the text is rendered when the hint is shown.

use std::fmt::{self, Write as _};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::base::path;
use crate::base::wording::shell_word;

/// Builds a [`Hint`] from a template. Each `{}` takes text, a [`Run`] or a [`CommandLine`].
macro_rules! hint {
    ($template:literal $(, $part:expr)* $(,)?) => {{
        const _: () = assert!(
            $crate::base::hint::count_gaps($template) == [$(stringify!($part)),*].len(),
            "each gap in a hint takes one argument",
        );
        $crate::base::hint::Hint::fill($template, [$($crate::base::hint::Hint::from($part)),*])
    }};
}
pub(crate) use hint;

/// How many times `{}` occurs in a template of [`hint!`].
pub(crate) const fn count_gaps(template: &str) -> usize {
    let bytes = template.as_bytes();
    let mut gaps = 0;
    let mut index = 1;
    while index < bytes.len() {
        if bytes[index - 1] == b'{' && bytes[index] == b'}' {
            gaps += 1;
        }
        index += 1;
    }
    gaps
}

/// The commands that a hint may suggest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Run {
    Add,
    Check,
    Import,
    PatchDrop,
    PatchNew,
    PatchRefresh,
    Remove,
    Update,
    UpdateForce,
    Upgrade,
    UpgradeAbort,
    UpgradeContinue,
    UpgradePending,
    Git,
}

impl Run {
    /// This command, with an argument only where it would otherwise reach nested packages.
    pub(crate) fn arg_if_nested(self, word: impl ToString) -> CommandLine {
        CommandLine {
            run: self,
            arguments: vec![Argument::IfNested(word.to_string())],
        }
    }

    /// This command with one argument, which is quoted for the shell if need be.
    pub(crate) fn arg(self, word: impl ToString) -> CommandLine {
        CommandLine::from(self).arg(word)
    }

    /// This command, for the packages at `path`, which starts at the present one.
    pub(crate) fn scope(self, path: impl ToString) -> CommandLine {
        CommandLine::from(self).scope(path)
    }

    /// The words after `chartpatch` and its global options; `None` for another program.
    fn subcommand(self) -> Option<&'static str> {
        Some(match self {
            Run::Add => "add",
            Run::Check => "check",
            Run::Import => "import",
            Run::PatchDrop => "patch drop",
            Run::PatchNew => "patch new",
            Run::PatchRefresh => "patch refresh",
            Run::Remove => "remove",
            Run::Update => "update",
            Run::UpdateForce => "update --force",
            Run::Upgrade => "upgrade",
            Run::UpgradeAbort => "upgrade --abort",
            Run::UpgradeContinue => "upgrade --continue",
            Run::UpgradePending => "upgrade --pending",
            Run::Git => return None,
        })
    }

    /// Whether it would reach other charts. After a report that `--chart` narrowed, it must not,
    /// as they were not shown.
    fn reaches_other_charts(self) -> bool {
        matches!(
            self,
            Run::PatchNew
                | Run::PatchRefresh
                | Run::Update
                | Run::UpdateForce
                | Run::UpgradePending
        )
    }

    /// Whether it acts on every package below its folder, unless it is given a file.
    fn reaches_nested_packages(self) -> bool {
        match self {
            Run::Check
            | Run::Update
            | Run::UpdateForce
            | Run::Upgrade
            | Run::UpgradeAbort
            | Run::UpgradeContinue
            | Run::UpgradePending => true,
            Run::Add
            | Run::Import
            | Run::PatchDrop
            | Run::PatchNew
            | Run::PatchRefresh
            | Run::Remove
            | Run::Git => false,
        }
    }
}

/// A command with its arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CommandLine {
    run: Run,
    arguments: Vec<Argument>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Argument {
    Word(String),
    /// A path from the package.
    Path(String),
    /// A path from the package that says which packages the command is for.
    Scope(String),
    /// A word that is needed only to keep the command out of nested packages.
    IfNested(String),
}

impl From<Run> for CommandLine {
    fn from(run: Run) -> CommandLine {
        CommandLine {
            run,
            arguments: Vec::new(),
        }
    }
}

impl CommandLine {
    /// Adds an argument, which is quoted for the shell if need be.
    pub(crate) fn arg(mut self, word: impl ToString) -> CommandLine {
        self.arguments.push(Argument::Word(word.to_string()));
        self
    }

    /// Adds a path of the package, which is spelled from the folder in which the command runs.
    pub(crate) fn path(mut self, path: impl ToString) -> CommandLine {
        self.arguments.push(Argument::Path(path.to_string()));
        self
    }

    /// Adds the path, from the package, of what the command is to act on in place of the package.
    pub(crate) fn scope(mut self, path: impl ToString) -> CommandLine {
        self.arguments.push(Argument::Scope(path.to_string()));
        self
    }

    fn has_scope(&self) -> bool {
        let mut arguments = self.arguments.iter();
        arguments.any(|argument| matches!(argument, Argument::Scope(_)))
    }

    fn render(&self, viewpoint: &Viewpoint) -> String {
        let mut line = String::new();
        let mut folder = &viewpoint.shell;
        if let Some(subcommand) = self.run.subcommand() {
            line.push_str("chartpatch");
            if !viewpoint.finds_package_from_shell() {
                let package = path::relative(&viewpoint.shell, &viewpoint.package);
                _ = write!(line, " -C {}", shell_word(&package));
                folder = &viewpoint.package;
            }
            if let Some(chart) = &viewpoint.chart
                && self.run.reaches_other_charts()
            {
                _ = write!(line, " --chart {}", shell_word(chart));
            }
            _ = write!(line, " {subcommand}");
        } else {
            line.push_str("git");
        }
        for argument in &self.arguments {
            let word = match argument {
                Argument::Word(word) => word.clone(),
                Argument::IfNested(word) if viewpoint.own_file.is_some() => word.clone(),
                Argument::IfNested(_) => continue,
                Argument::Path(file) | Argument::Scope(file) => {
                    let whole = path::resolve(&viewpoint.package, file);
                    path::relative(folder, whole.as_deref().unwrap_or(file))
                }
            };
            _ = write!(line, " {}", shell_word(&word));
        }
        if let Some(file) = viewpoint.own_file
            && self.run.reaches_nested_packages()
            && !self.has_scope()
        {
            _ = write!(line, " {file}");
        }
        line
    }
}

/// Where the user stands. The default is the package's own folder.
#[derive(Clone, Debug, Default)]
pub(crate) struct Viewpoint {
    /// The package's folder, from the root of the file system.
    pub(crate) package: String,
    /// The folder of the user's shell, from the root of the file system.
    pub(crate) shell: String,
    /// The chart that `--chart` narrowed the command to.
    pub(crate) chart: Option<String>,
    /// If other packages lie inside this one: a file that stands for this one alone.
    pub(crate) own_file: Option<&'static str>,
}

impl Viewpoint {
    /// From a folder inside the package, a command may find a nested one instead.
    fn finds_package_from_shell(&self) -> bool {
        self.shell == self.package
            || self.own_file.is_none() && path::is_within(&self.shell, &self.package)
    }
}

/// What to do next, or a note: text that may suggest commands.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hint {
    parts: Vec<Part>,
    viewpoint: Option<Arc<Viewpoint>>,
    rendered: OnceLock<String>,
}

/// A piece of a hint, which is the same wherever the user stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Part {
    Text(String),
    Command(CommandLine),
}

impl Hint {
    pub(crate) fn new(parts: Vec<Part>) -> Hint {
        Hint {
            parts,
            ..Hint::default()
        }
    }

    /// What [`hint!`] expands to.
    pub(crate) fn fill(template: &str, fillings: impl IntoIterator<Item = Hint>) -> Hint {
        let mut fillings = fillings.into_iter();
        let mut parts = Vec::new();
        for text in template.split("{}") {
            parts.push(Part::Text(text.to_owned()));
            if let Some(filling) = fillings.next() {
                parts.extend(filling.parts);
            }
        }
        Hint::new(parts)
    }

    pub(crate) fn into_parts(self) -> Vec<Part> {
        self.parts
    }

    pub(crate) fn has_command(&self) -> bool {
        self.parts
            .iter()
            .any(|part| matches!(part, Part::Command(_)))
    }

    /// Has the hint's commands spelled for a user who stands at `viewpoint`.
    pub(crate) fn set_viewpoint(&mut self, viewpoint: &Arc<Viewpoint>) {
        self.viewpoint = Some(viewpoint.clone());
        self.rendered = OnceLock::new();
    }

    /// The text, with each command in backticks.
    pub(crate) fn as_str(&self) -> &str {
        self.rendered.get_or_init(|| self.render())
    }

    fn render(&self) -> String {
        let viewpoint = self.viewpoint.clone().unwrap_or_default();
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Text(words) => text.push_str(words),
                Part::Command(line) => _ = write!(text, "`{}`", line.render(&viewpoint)),
            }
        }
        text
    }
}

impl From<String> for Hint {
    fn from(text: String) -> Hint {
        Hint::new(vec![Part::Text(text)])
    }
}

impl From<&str> for Hint {
    fn from(text: &str) -> Hint {
        Hint::from(text.to_owned())
    }
}

impl From<CommandLine> for Hint {
    fn from(line: CommandLine) -> Hint {
        Hint::new(vec![Part::Command(line)])
    }
}

impl From<Run> for Hint {
    fn from(run: Run) -> Hint {
        Hint::from(CommandLine::from(run))
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl serde::Serialize for Hint {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen_from(shell: &str, chart: Option<&str>, mut hint: Hint) -> String {
        hint.set_viewpoint(&Arc::new(Viewpoint {
            package: "repo/my app".into(),
            shell: shell.into(),
            chart: chart.map(str::to_owned),
            own_file: None,
        }));
        hint.to_string()
    }

    #[test]
    fn commands_are_spelled_for_where_the_user_stands() {
        let hint = hint!(
            "run {}, then {}",
            Run::PatchNew.arg("NAME").path("charts/a/x"),
            Run::Git.arg("add").path("patches"),
        );
        assert_eq!(
            seen_from("repo/my app/charts", None, hint.clone()),
            "run `chartpatch patch new NAME a/x`, then `git add ../patches`"
        );
        assert_eq!(
            seen_from("repo", None, hint),
            "run `chartpatch -C 'my app' patch new NAME charts/a/x`, \
             then `git add 'my app/patches'`"
        );
    }

    #[test]
    fn commands_that_would_reach_other_charts_keep_the_chart() {
        let hint = hint!("{} or {}", Run::UpgradeAbort, Run::UpdateForce);
        assert_eq!(
            seen_from("repo/my app", Some("a"), hint),
            "`chartpatch upgrade --abort` or `chartpatch --chart a update --force`"
        );
    }

    #[test]
    fn text_that_looks_like_a_command_or_a_gap_stays_as_it_is() {
        let hint = hint!("rename {} to {}", "`chartpatch {}`", "x");
        assert_eq!(seen_from("repo", None, hint), "rename `chartpatch {}` to x");
    }
}
