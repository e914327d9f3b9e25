//! Reads how charts are vendored today, from Makefiles and other tools' files. Nothing is ever run.
//!
//! Each of the [`formats`] becomes a [`Recipe`]: downloads, and steps that move files about.
//! [`simulate`] plays those steps to find out which part of which download ends up where.
//!
//! Paths here are virtual and absolute. The workspace is at [`ROOT`], and anything else is
//! temporary.

pub(crate) mod formats;
mod make;
mod paths;
mod shell;
pub(crate) mod simulate;
pub(crate) mod tags;
mod track;

#[cfg(any(test, fuzzing))]
pub(crate) use self::formats::makefile::read as read_makefile;
use crate::base::digest::Digest;
use crate::model::source::Source;

pub(crate) const ROOT: &str = "/workspace";

/// What a recipe may look at.
pub(crate) trait RecipeFs {
    fn read(&self, path: &str) -> Option<String>;

    /// The names in a folder; `None` if it is not one.
    fn names(&self, folder: &str) -> Option<Vec<String>>;

    /// The URL of a repository in the user's Helm configuration.
    fn alias(&self, name: &str) -> Option<String>;
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Recipe {
    pub(crate) fetches: Vec<Fetch>,
    pub(crate) steps: Vec<LocatedStep>,
    /// What was not understood.
    pub(crate) untranslated: Vec<RecipeLine>,
    /// Whether anything in it looks like vendoring, understood or not.
    pub(crate) is_vendoring: bool,
}

impl Recipe {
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
}

impl RecipeLine {
    fn with_text(&self, text: impl Into<String>) -> RecipeLine {
        RecipeLine {
            file: self.file.clone(),
            line: self.line,
            text: text.into(),
        }
    }
}

/// A command or step is not understood, or a manifest cannot express it. The user is shown its
/// line, so it needs no cause.
struct Untranslatable;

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
}

impl Fetch {
    /// An empty `revision`, as an unset variable gives, counts as none.
    fn new(source: Source, revision: Option<&str>) -> Fetch {
        Fetch {
            name: String::new(),
            source,
            revision: revision.filter(|text| !text.is_empty()).map(str::to_owned),
            digest: None,
            track: None,
        }
    }

    fn chart(name: &str, source: Source, version: Option<&str>) -> Fetch {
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
    MakeFolder(String),
    Remove(String),
    /// Everything in `folder` is removed, except for these paths or globs.
    Keep {
        folder: String,
        only: Vec<String>,
    },
    Copy(Transfer),
    Move(Transfer),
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
