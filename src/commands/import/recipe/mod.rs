//! Reads how charts are vendored today, from Makefiles and other tools' files. Nothing is ever run.
//!
//! Each of the [`formats`] becomes a [`Recipe`]: downloads, and steps that move files about.
//! [`simulate`] plays those steps to find out which part of which download ends up where.
//!
//! Paths here are virtual and absolute. The workspace is at [`ROOT`], and anything else is
//! temporary.

pub(crate) mod edit;
pub(crate) mod formats;
pub(crate) mod make;
mod paths;
mod shell;
pub(crate) mod simulate;
pub(crate) mod tags;
mod track;

use self::edit::Edit;
#[cfg(any(test, fuzzing))]
pub(crate) use self::formats::makefile::read as read_makefile;
use crate::base::digest::Digest;
use crate::base::{address, path, wording};
use crate::model::layout::Shape;
use crate::model::source::Source;

pub(crate) const ROOT: &str = "/workspace";

/// What a recipe may look at.
pub(crate) trait RecipeFs {
    fn read(&self, path: &str) -> Option<String>;

    /// The names in a folder; `None` if it is not one.
    fn names(&self, folder: &str) -> Option<Vec<String>>;

    /// The URL of a repository in the user's Helm configuration.
    fn alias(&self, name: &str) -> Option<String>;

    fn presence(&self, path: &str) -> Presence;
}

/// What git makes of a file or a folder.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Presence {
    Tracked,
    /// It is there, and could be added.
    Untracked,
    /// Git would ignore it, whether it is there or not.
    Ignored,
    Absent,
}

impl Presence {
    /// Whether it is part of the repository, or is about to be.
    pub(crate) fn is_kept(self) -> bool {
        matches!(self, Presence::Tracked | Presence::Untracked)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Recipe {
    pub(crate) fetches: Vec<Fetch>,
    pub(crate) steps: Vec<LocatedStep>,
    /// What was not understood.
    pub(crate) untranslated: Vec<RecipeLine>,
    /// Those of them that pull a chart.
    pub(crate) unread_downloads: Vec<RecipeLine>,
    /// Whether anything in it looks like vendoring, understood or not.
    pub(crate) is_vendoring: bool,
    /// The command that builds its files with a tool which no manifest can stand in for.
    pub(crate) generator: Option<RecipeLine>,
    /// The folders that are built when they are needed, though no rule of git may ignore them.
    pub(crate) working_folders: Vec<String>,
    /// The commands whose output the marks of [`tags`] stand for, by their numbers.
    pub(crate) lookups: Vec<String>,
    /// For a Makefile.
    pub(crate) target: Option<make::Target>,
}

impl Recipe {
    /// Puts the `folder` of one download at `dest`, which is a file unless `shape` is a folder.
    pub(crate) fn of_download(fetch: Fetch, folder: &str, dest: String, shape: Shape) -> Recipe {
        const STAGING: &str = "/tmp/download";
        let mut recipe = Recipe::default();
        let fetch = recipe.add_fetch(fetch);
        let checkout = RecipeStep::Checkout {
            fetch,
            dest: STAGING.to_owned(),
        };
        let from = path::join(STAGING, folder);
        let steps = match shape {
            Shape::File => vec![RecipeStep::Save { fetch, file: dest }],
            Shape::Packed => vec![
                checkout,
                RecipeStep::Pack {
                    folder: from,
                    file: dest,
                },
            ],
            Shape::Folder => vec![
                checkout,
                RecipeStep::Move(Transfer {
                    from,
                    to: dest,
                    target: CopyTarget::Itself,
                }),
            ],
        };
        let place = RecipeLine::default();
        recipe
            .steps
            .extend(steps.into_iter().map(|step| LocatedStep {
                place: place.clone(),
                step,
            }));
        recipe
    }

    /// Whether it does more to the downloaded files than move, delete and patch them.
    pub(crate) fn may_edit(&self) -> bool {
        let mut steps = self.steps.iter();
        !self.untranslated.is_empty() || steps.any(|it| matches!(it.step, RecipeStep::Edit(_)))
    }

    /// Whether a command names `chart_file`, and the key `version` or the file's whole content.
    pub(crate) fn may_set_version_in(&self, chart_file: &str) -> bool {
        let steps = self.steps.iter().map(|located| &located.place);
        steps.chain(&self.untranslated).any(|place| {
            let mut words = place.text.split(|c: char| !c.is_alphanumeric());
            let may_set = words.any(|word| ["version", "cp", "mv"].contains(&word));
            may_set && place.paths.iter().any(|path| path == chart_file)
        })
    }

    /// Forgets the downloads that are not `wanted`, whose commands then count as not understood.
    pub(crate) fn retain_fetches(&mut self, wanted: impl Fn(usize) -> bool) {
        self.steps.retain(|LocatedStep { place, step }| {
            let is_wanted = step.fetch().is_none_or(&wanted);
            if !is_wanted {
                self.untranslated.push(place.clone());
            }
            is_wanted
        });
    }

    /// Adds a download, and returns the index by which steps refer to it.
    fn add_fetch(&mut self, fetch: Fetch) -> usize {
        self.is_vendoring = true;
        self.fetches.push(fetch);
        self.fetches.len() - 1
    }

    /// Makes the steps that download the same thing share one download, so that they get one pin.
    fn share_fetches(&mut self) {
        for LocatedStep { step, .. } in &mut self.steps {
            let Some(index) = step.fetch_mut() else {
                continue;
            };
            let fetch = &self.fetches[*index];
            if let Some(first) = self.fetches.iter().position(|other| other == fetch) {
                *index = first;
            }
        }
    }
}

/// A step, and the command that it comes from.
#[derive(Clone, Debug)]
pub(crate) struct LocatedStep {
    pub(crate) place: RecipeLine,
    pub(crate) step: RecipeStep,
}

/// A command, and the line of the file that it is on.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RecipeLine {
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) text: String,
    /// The paths and globs that it may change.
    pub(crate) paths: Vec<String>,
    pub(crate) reach: Reach,
    pub(crate) id: CommandId,
}

/// How well it is known which files a command changes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Reach {
    /// It writes its `paths`, and nothing else.
    NamedPaths,
    /// It may only read its `paths`, and may write anything.
    #[default]
    Unknown,
}

/// Which of a recipe's commands something comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CommandId {
    /// Which of a Makefile's targets, from 1.
    pub(crate) target: usize,
    /// The number of the call of the shell.
    pub(crate) script: usize,
    /// The number of the command among those that `&&` or `;` join there.
    pub(crate) part: usize,
}

impl RecipeLine {
    fn with_text(&self, text: impl Into<String>) -> RecipeLine {
        RecipeLine {
            text: text.into(),
            ..self.clone()
        }
    }

    /// Its text for a message: on one short line, and with no secret.
    pub(crate) fn shown(&self) -> String {
        const WIDTH: usize = 200;
        wording::clip(&address::redact_all(&self.text), WIDTH).replace('\n', " ")
    }

    pub(crate) fn is_same_command(&self, other: &RecipeLine) -> bool {
        self.id == other.id && self.text == other.text
    }

    /// Whether it names `path`, or a folder above it.
    pub(crate) fn reaches(&self, path: &str) -> bool {
        self.paths
            .iter()
            .any(|named| paths::takes_whole(named, path))
    }

    /// Whether it names `folder`, something in it, or a folder above it.
    pub(crate) fn touches(&self, folder: &str) -> bool {
        self.paths.iter().any(|named| overlaps(named, folder))
    }
}

/// Whether `pattern` matches `folder`, something in it, or a folder above it.
pub(crate) fn overlaps(pattern: &str, folder: &str) -> bool {
    paths::pattern_below(pattern, folder).is_some()
}

/// A command or step is not understood, or a manifest cannot express it. The user is shown its
/// line, so it needs no cause.
pub(crate) struct Untranslatable;

/// One download.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fetch {
    /// For a repository, the chart's name. Otherwise it is empty.
    pub(crate) name: String,
    /// Its address may hold a mark of [`tags`], for a version that is looked up when the recipe
    /// runs.
    pub(crate) source: Source,
    /// A version, range, tag or branch, which may be such a mark too.
    pub(crate) revision: Option<String>,
    pub(crate) digest: Option<Digest>,
    /// The releases that the recipe keeps to.
    pub(crate) track: Option<String>,
    /// The version or commit that the recipe's own lock file has.
    pub(crate) locked: Option<String>,
    /// The name under which the package's Chart.yaml declares it, if that is where it comes from.
    pub(crate) declared_as: Option<String>,
    /// Whether that declaration gives a name from Helm's configuration, which other machines lack.
    pub(crate) has_named_repository: bool,
}

impl Fetch {
    /// An empty `revision`, as an unset variable gives, counts as none.
    pub(crate) fn new(source: Source, revision: Option<&str>) -> Fetch {
        Fetch {
            name: String::new(),
            source,
            revision: revision.filter(|text| !text.is_empty()).map(str::to_owned),
            digest: None,
            track: None,
            locked: None,
            declared_as: None,
            has_named_repository: false,
        }
    }

    pub(crate) fn chart(name: &str, source: Source, version: Option<&str>) -> Fetch {
        Fetch {
            name: name.to_owned(),
            ..Fetch::new(source, version)
        }
    }
}

/// One thing that a recipe does to files. A `fetch` is an index into [`Recipe::fetches`].
#[derive(Clone, Debug)]
pub(crate) enum RecipeStep {
    /// The whole download appears at `dest`.
    Checkout {
        fetch: usize,
        dest: String,
    },
    Extract(Extraction),
    /// The download is saved as it is.
    Save {
        fetch: usize,
        file: String,
    },
    /// The chart in `folder` is packed as `file`.
    Pack {
        folder: String,
        file: String,
    },
    MakeFolder(String),
    /// It stays in the manifest even if this release has no such file.
    Remove(String),
    /// The same for what a tool leaves out by itself, which is forgotten if it matches nothing.
    Exclude(String),
    /// These are the user's own files, whatever a download has there.
    Ignore(String),
    /// Everything in `folder` is removed, except for these paths or globs.
    Keep {
        folder: String,
        only: Vec<String>,
    },
    Copy(Transfer),
    Move(Transfer),
    Edit(Edit),
    /// The Chart.yaml in `folder` is made to declare `subcharts` as lying in its `charts/`, and may
    /// be written anew as Helm does it.
    DeclareLocal {
        folder: String,
        subcharts: Vec<String>,
    },
    /// It only prepares or verifies a download, as `helm repo add` does.
    Prepare,
    /// `folder` is where `patch` runs.
    Patch {
        file: String,
        strip: Option<usize>,
        folder: String,
    },
}

impl RecipeStep {
    /// The download that this step brings in.
    pub(crate) fn fetch(&self) -> Option<usize> {
        match self {
            RecipeStep::Checkout { fetch, .. }
            | RecipeStep::Extract(Extraction { fetch, .. })
            | RecipeStep::Save { fetch, .. } => Some(*fetch),
            _ => None,
        }
    }

    /// Where that download appears.
    pub(crate) fn download_place(&self) -> Option<&str> {
        match self {
            RecipeStep::Checkout { dest: place, .. }
            | RecipeStep::Extract(Extraction { into: place, .. })
            | RecipeStep::Save { file: place, .. } => Some(place),
            _ => None,
        }
    }

    fn fetch_mut(&mut self) -> Option<&mut usize> {
        match self {
            RecipeStep::Checkout { fetch, .. }
            | RecipeStep::Extract(Extraction { fetch, .. })
            | RecipeStep::Save { fetch, .. } => Some(fetch),
            _ => None,
        }
    }
}

/// What `tar -x` does.
#[derive(Clone, Debug)]
pub(crate) struct Extraction {
    fetch: usize,
    /// The paths or globs to take from the archive. Without any, all of it is taken.
    members: Vec<String>,
    /// How many leading folders each path loses.
    strip: usize,
    into: String,
}

impl Extraction {
    fn whole(fetch: usize, into: String) -> Extraction {
        Extraction {
            fetch,
            members: Vec::new(),
            strip: 0,
            into,
        }
    }
}

/// The operands of a copy or a move.
#[derive(Clone, Debug)]
pub(crate) struct Transfer {
    /// A path or glob.
    from: String,
    to: String,
    target: CopyTarget,
}

/// What the last operand of a copy or a move names.
#[derive(Clone, Copy, Debug)]
enum CopyTarget {
    /// The copy itself, as with `cp -T`.
    Itself,
    /// The folder that the copy goes in, as with `cp -t`.
    Folder,
    /// That folder if it exists or there are several sources, and otherwise the copy itself.
    Either,
}

#[cfg(test)]
mod tests;
