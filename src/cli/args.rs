//! The command line. The help texts, the man page, the completions and docs/commands.md come from
//! here.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::base::digest::Digest;

const AFTER_HELP: &str =
    "Exit codes: 0 done or clean; 1 you have to act; 2 could not tell, or could not do it.";

/// Keep patched copies of upstream Helm charts in git, byte for byte
#[derive(Parser)]
#[command(name = "chartpatch", bin_name = "chartpatch", version)]
#[command(after_help = AFTER_HELP, max_term_width = 100)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(super) struct Global {
    /// Change to this folder first
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub(super) directory: Option<PathBuf>,
    /// Act on this chart only
    #[arg(long, value_name = "NAME", global = true)]
    pub(super) chart: Option<String>,
    /// Use no network: only the cache, the lock and the repository
    #[arg(long, global = true)]
    pub(super) offline: bool,
    /// Reach OCI registries without TLS
    #[arg(long, global = true)]
    pub(super) plain_http: bool,
    /// Print only what needs attention, and show no progress
    #[arg(short, long, global = true)]
    pub(super) quiet: bool,
    /// Log to stderr what is tried and why; -vv logs more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub(super) verbose: u8,
    /// When to use colour
    #[arg(long, value_name = "WHEN", global = true, default_value = "auto")]
    pub(super) color: clap::ColorChoice,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Rebuild the vendored tree from the manifest, the lock and the patches
    Update(UpdateArgs),
    /// Compare the vendored tree with upstream plus the patches
    Check(CheckArgs),
    /// List the packages that need attention, each with its next command; offline, and exits with 0
    Status(Packages),
    /// Print the drift as one patch, from the expected tree to the vendored one
    Diff(DiffArgs),
    /// Record, refresh, drop or export patches
    #[command(subcommand)]
    Patch(PatchCommand),
    /// List the charts and the patches
    List(Packages),
    /// Move to another upstream version, and merge the patches into it
    Upgrade(UpgradeArgs),
    /// List newer versions, and whether the patches would merge
    Outdated(OutdatedArgs),
    /// Vendor a chart at an exact version, starting a manifest if there is none
    Add(AddArgs),
    /// Remove a chart from its package: its entry, its files, and the patches that touch only it
    Remove(RemoveArgs),
    /// Write manifests for charts that Makefiles, Helm, vendir, Tanka or other tools have vendored
    Import(ImportArgs),
    /// Explain a change to its reviewer, in Markdown
    Review(ReviewArgs),
    /// Show what the patches do to the rendered Kubernetes objects (needs helm)
    Render(RenderArgs),
    /// Set up git's pre-commit hook
    #[command(subcommand)]
    Hook(HookCommand),
    /// Find or shrink the download cache
    #[command(subcommand)]
    Cache(CacheCommand),
    /// Print a completion script
    Completions {
        /// The shell to print it for
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
    /// Print the manifest's JSON Schema
    Schema,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

#[derive(Args)]
pub(super) struct Output {
    /// The output format
    #[arg(long, default_value = "text")]
    pub(super) format: Format,
}

#[derive(Args)]
pub(super) struct Paths {
    /// Folders to search for packages, or files, which stand for their package [default: the
    /// current folder, or else the package around it]
    #[arg(value_name = "PATH")]
    pub(super) paths: Vec<PathBuf>,
}

#[derive(Args)]
pub(super) struct Packages {
    #[command(flatten)]
    pub(super) select: Paths,
    #[command(flatten)]
    pub(super) output: Output,
}

#[derive(Args)]
pub(super) struct UpdateArgs {
    #[command(flatten)]
    pub(super) packages: Packages,
    /// Discard hand edits
    #[arg(long)]
    pub(super) force: bool,
    /// Only move the lock to the latest format; no vendored file changes
    #[arg(long, conflicts_with = "force")]
    pub(super) migrate: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
}

#[derive(Args)]
pub(super) struct StateArgs {
    /// Read every input from git's index
    #[arg(long, conflicts_with = "rev")]
    pub(super) staged: bool,
    /// Read every input from this commit
    #[arg(long, value_name = "REV")]
    pub(super) rev: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum CheckFormat {
    Text,
    Json,
    Github,
    Sarif,
    Gitlab,
    Markdown,
}

#[derive(Args)]
pub(super) struct CheckArgs {
    #[command(flatten)]
    pub(super) select: Paths,
    /// Fail on warnings too
    #[arg(long)]
    pub(super) strict: bool,
    /// Look up the locked version and download it again, without using the cache
    #[arg(long)]
    pub(super) fresh: bool,
    #[command(flatten)]
    pub(super) state: StateArgs,
    /// Check only the packages that changed since the merge base with REV
    #[arg(long, value_name = "REV")]
    pub(super) since: Option<String>,
    /// Pass if there is no package, as a hook should on a branch from before chartpatch
    #[arg(long, conflicts_with = "paths")]
    pub(super) allow_no_packages: bool,
    /// The output format; `github` also adds to the step summary
    #[arg(long, default_value = "text")]
    pub(super) format: CheckFormat,
}

#[derive(Args)]
pub(super) struct DiffArgs {
    #[command(flatten)]
    pub(super) packages: Packages,
    #[command(flatten)]
    pub(super) state: StateArgs,
}

#[derive(Subcommand)]
pub(super) enum PatchCommand {
    /// Record hand edits as a new patch
    New {
        /// The patch's name; it is saved as patches/NAME.diff, numbered if the others are
        name: String,
        /// Record only these files or folders [default: every hand edit]
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Why the patch is needed; several make paragraphs
        #[arg(short, long, value_name = "TEXT")]
        message: Vec<String>,
        /// Record an edited file even if it is also out of date
        #[arg(long)]
        force: bool,
        /// Record against the locked release, though the manifest already asks for another
        #[arg(long)]
        locked: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Fold hand edits or a resolved merge into the patches, and make each apply exactly
    Refresh {
        /// The patch that takes all the edits [default: for each edit, the patch that wrote those
        /// lines]
        name: Option<String>,
        /// Fold in only the edits of these files or folders [default: every hand edit]
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Record an edited file even if it is also out of date
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Remove a patch and its effect
    Drop {
        /// The patch's name or path
        name: String,
        /// Leave its changes in the vendored files, as hand edits
        #[arg(long)]
        keep: bool,
        /// Drop it even if it does not apply, or its files have hand edits; copies are saved
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Print a patch, rebased on unmodified upstream, for `git am`
    Export {
        /// The patch's name or path
        name: String,
        /// The chart's folder in upstream's repository [default: the chart's `path`]
        #[arg(long, value_name = "DIR")]
        prefix: Option<String>,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(Args)]
pub(super) struct UpgradeArgs {
    #[command(flatten)]
    pub(super) packages: Packages,
    /// Move to this version, newer or older; the locked one accepts a republished upstream
    #[arg(long, value_name = "VERSION", group = "action")]
    pub(super) to: Option<String>,
    /// Move to exactly the versions that the manifests already ask for
    #[arg(long, group = "action")]
    pub(super) pending: bool,
    /// Accept the download with this digest, even if the index lists another
    #[arg(long, value_name = "SHA256", value_parser = parse_digest)]
    #[arg(conflicts_with_all = ["resume", "skip", "tool", "abort"])]
    pub(super) digest: Option<Digest>,
    /// Show what would happen to each patch, and write nothing
    #[arg(long, conflicts_with_all = ["resume", "skip", "tool", "abort"])]
    pub(super) dry_run: bool,
    /// Continue after resolving a conflict
    #[arg(long = "continue", group = "action")]
    pub(super) resume: bool,
    /// With --continue: take upstream's side of each conflict in this file
    #[arg(long, value_name = "FILE", requires = "resume")]
    pub(super) use_upstream: Vec<PathBuf>,
    /// With --continue: take the patch's side of each conflict in this file
    #[arg(long, value_name = "FILE", requires = "resume")]
    pub(super) use_patched: Vec<PathBuf>,
    /// Give up the patch that is in conflict, and go on
    #[arg(long, group = "action")]
    pub(super) skip: bool,
    /// Open git's merge tool on each file in conflict; with --continue, then go on
    #[arg(long, conflicts_with_all = ["to", "pending", "skip", "abort"])]
    #[arg(conflicts_with_all = ["use_upstream", "use_patched"])]
    pub(super) tool: bool,
    /// Stop at a merge that would otherwise only give a warning
    #[arg(long, conflicts_with = "abort")]
    pub(super) strict: bool,
    /// Give up at a conflict, and restore every byte
    #[arg(long, group = "action")]
    pub(super) abort: bool,
    /// Discard hand edits; with --abort, also forget another branch's upgrade
    #[arg(long, conflicts_with_all = ["resume", "skip", "tool"])]
    pub(super) force: bool,
}

#[derive(Args)]
pub(super) struct OutdatedArgs {
    #[command(flatten)]
    pub(super) packages: Packages,
    /// Exit with 1 if `upgrade` would move a chart
    #[arg(long)]
    pub(super) exit_code: bool,
}

#[derive(Args)]
pub(super) struct AddArgs {
    /// `alias/chart` from your Helm config, a chart's name with --repo, an oci:// reference, an
    /// archive, a git URL, or a plain file's URL
    pub(super) source: String,
    /// The Helm repository that has the chart
    #[arg(long, value_name = "URL")]
    pub(super) repo: Option<String>,
    /// A version, tag or range; the manifest gets the exact one [default: the newest release]
    #[arg(long, value_name = "VERSION")]
    pub(super) version: Option<String>,
    /// For git: a branch or commit, instead of a tag
    #[arg(long = "ref", value_name = "REF", conflicts_with = "version")]
    pub(super) git_ref: Option<String>,
    /// Accept the download with this digest, even if the index lists another
    #[arg(long, value_name = "SHA256", value_parser = parse_digest)]
    pub(super) digest: Option<Digest>,
    /// The chart's folder inside an archive or git repository [default: that of its only chart]
    #[arg(long, value_name = "DIR")]
    pub(super) path: Option<String>,
    /// The name in the manifest [default: the chart's own]
    #[arg(long)]
    pub(super) name: Option<String>,
    /// Where the files go [default: charts/NAME]
    #[arg(long, value_name = "DIR")]
    pub(super) dest: Option<String>,
    /// Keep the chart as DEST-VERSION.tgz
    #[arg(long)]
    pub(super) packed: bool,
    /// Adopt the copy that is there already: find its version, and record what differs
    #[arg(long)]
    pub(super) capture: bool,
    #[command(flatten)]
    pub(super) output: Output,
}

#[derive(Args)]
pub(super) struct RemoveArgs {
    /// The chart's name in the manifest
    pub(super) name: String,
    /// Remove it even if it cannot be built, or has hand edits; copies are saved
    #[arg(long)]
    pub(super) force: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    #[command(flatten)]
    pub(super) output: Output,
}

#[derive(Args)]
pub(super) struct ImportArgs {
    /// Folders to search for recipes, or the recipes' files [default: the current folder]
    #[arg(value_name = "PATH")]
    pub(super) paths: Vec<PathBuf>,
    /// Record what still differs, so that `check` passes
    #[arg(long)]
    pub(super) capture: bool,
    /// Read only this Make target [default: each that vendors a chart]
    #[arg(long, value_name = "NAME")]
    pub(super) target: Option<String>,
    /// In each Makefile, put chartpatch's command in place of the translated lines
    #[arg(long)]
    pub(super) rewrite: bool,
    /// Show what would be imported, and write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    #[command(flatten)]
    pub(super) output: Output,
}

#[derive(Args)]
pub(super) struct ValuesArgs {
    /// A values file for helm
    #[arg(short = 'f', long = "values", value_name = "FILE")]
    pub(super) files: Vec<PathBuf>,
    /// A value for helm
    #[arg(long, value_name = "K=V")]
    pub(super) set: Vec<String>,
    /// The release's name
    #[arg(long, value_name = "NAME")]
    pub(super) release: Option<String>,
    /// The release's namespace
    #[arg(short, long)]
    pub(super) namespace: Option<String>,
    /// The Kubernetes version that templates see
    #[arg(long, value_name = "VERSION")]
    pub(super) kube_version: Option<String>,
    /// An API version that templates see
    #[arg(long, value_name = "API")]
    pub(super) api_versions: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum ReviewFormat {
    Markdown,
    Json,
}

#[derive(Args)]
pub(super) struct ReviewArgs {
    #[command(flatten)]
    pub(super) select: Paths,
    /// Explain what changed since the merge base with REV
    #[arg(long, value_name = "REV")]
    pub(super) base: String,
    /// Add what changes in the rendered objects (needs helm)
    #[arg(long)]
    pub(super) render: bool,
    #[command(flatten)]
    pub(super) values: ValuesArgs,
    /// The output format
    #[arg(long, default_value = "markdown")]
    pub(super) format: ReviewFormat,
}

#[derive(Args)]
pub(super) struct RenderArgs {
    #[command(flatten)]
    pub(super) packages: Packages,
    #[command(flatten)]
    pub(super) values: ValuesArgs,
    /// Compare with this commit, instead of with unmodified upstream
    #[arg(long, value_name = "REV")]
    pub(super) base: Option<String>,
    /// Fail if the patched chart renders differently each time
    #[arg(long)]
    pub(super) strict: bool,
}

#[derive(Subcommand)]
pub(super) enum HookCommand {
    /// Install a pre-commit hook that runs `check --staged --offline`; another hook is never
    /// overwritten
    Install,
}

#[derive(Subcommand)]
pub(super) enum CacheCommand {
    /// Print the cache's folder
    Dir,
    /// Remove what has not been used for a while
    Prune {
        /// How many days an entry must have gone unused
        #[arg(long, value_name = "DAYS", default_value = "30")]
        older_than: u32,
        /// Remove everything
        #[arg(long, conflicts_with = "older_than")]
        all: bool,
    },
}

fn parse_digest(text: &str) -> Result<Digest, &'static str> {
    Digest::parse(text).ok_or("write it as `sha256:` and 64 hex digits")
}
