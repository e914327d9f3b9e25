//! Reads how charts are vendored today, from Makefiles and other tools' files. Nothing is ever run.
//!
//! Each format becomes a [`Recipe`]: downloads, and steps that move files about. [`simulate`] plays those
//! steps to find out which part of which download ends up where.
//!
//! Paths here are virtual and absolute. The workspace is at [`ROOT`], and anything else is temporary.

mod commands;
mod expand;
pub(crate) mod formats;
mod interpret;
mod make;
mod shell;
pub(crate) mod simulate;
pub(crate) mod tags;

pub(crate) use self::interpret::read_makefile;
use crate::base::digest::Digest;
use crate::base::path;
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
    pub(crate) steps: Vec<(Place, Step)>,
    /// What was not understood.
    pub(crate) untranslated: Vec<Place>,
    /// Whether anything in it looks like vendoring, understood or not.
    pub(crate) vendors: bool,
}

/// A command, and where it stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Place {
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fetch {
    /// For a repository, the chart's name.
    pub(crate) name: String,
    /// Its address may hold the marks of [`tags`], for a version that is looked up when the recipe runs.
    pub(crate) source: Source,
    /// A version, range, tag or branch, which may be such a mark too.
    pub(crate) revision: Option<String>,
    pub(crate) digest: Option<Digest>,
    /// The releases that the recipe keeps to.
    pub(crate) track: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// The whole download appears at `dest`.
    Place {
        fetch: usize,
        dest: String,
    },
    /// What `tar -x` does.
    Extract {
        fetch: usize,
        members: Vec<String>,
        strip: usize,
        into: String,
    },
    /// The download is saved as it is.
    Save {
        fetch: usize,
        file: String,
    },
    MakeFolder(String),
    Remove(String),
    /// All in `folder` but these paths or globs is removed.
    Keep {
        folder: String,
        only: Vec<String>,
    },
    /// With `to` as the copy's own name, or with `into` as the folder that it goes in; `None` if that depends.
    Copy {
        from: String,
        to: String,
        into: Option<bool>,
        is_move: bool,
    },
    /// `folder` is where `patch` runs.
    Patch {
        file: String,
        strip: Option<usize>,
        folder: String,
    },
}

impl Step {
    /// The download that this step brings in.
    pub(crate) fn fetch(&self) -> Option<usize> {
        match self {
            Step::Place { fetch, .. } | Step::Extract { fetch, .. } | Step::Save { fetch, .. } => {
                Some(*fetch)
            }
            _ => None,
        }
    }
}

impl Recipe {
    fn fetch(&mut self, name: &str, source: Source, revision: Option<&str>) -> usize {
        self.vendors = true;
        self.fetches.push(Fetch {
            name: name.into(),
            source,
            revision: revision
                .filter(|revision| !revision.is_empty())
                .map(Into::into),
            digest: None,
            track: None,
        });
        self.fetches.len() - 1
    }

    /// Makes the steps that download the same thing share one download, so that they get one pin.
    fn share_fetches(&mut self) {
        for (_, step) in &mut self.steps {
            if let Step::Place { fetch, .. }
            | Step::Extract { fetch, .. }
            | Step::Save { fetch, .. } = step
            {
                *fetch = self
                    .fetches
                    .iter()
                    .position(|other| *other == self.fetches[*fetch])
                    .unwrap_or(*fetch);
            }
        }
    }
}

/// `given`, as a shell in `folder` would find it.
fn absolute(folder: &str, given: &str) -> String {
    format!(
        "/{}",
        path::resolve(if given.starts_with('/') { "" } else { folder }, given)
            .unwrap_or_else(|| "outside".into())
    )
}

/// Whether a shell would expand `text`.
fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Whether a shell's `pattern` takes the file name `name`.
fn name_matches(pattern: &str, name: &str) -> bool {
    pattern == name
        || is_pattern(pattern)
            && (pattern.starts_with('.') || !name.starts_with('.'))
            && crate::base::glob::matcher(pattern).is_ok_and(|glob| glob.is_match(name))
}

/// The existing paths that an absolute `pattern` stands for, in order. `names` lists a folder.
fn matching(pattern: &str, names: &dyn Fn(&str) -> Option<Vec<String>>) -> Vec<String> {
    let step = |found: Vec<String>, part: &str| {
        let inside = |folder: String| {
            names(&folder)
                .unwrap_or_default()
                .into_iter()
                .filter(|name| name_matches(part, name))
                .map(move |name| format!("{folder}/{name}"))
                .collect::<Vec<_>>()
        };
        let mut found: Vec<_> = found.into_iter().take(1000).flat_map(inside).collect();
        found.sort();
        found
    };
    let literal = path::parent(pattern.split(['*', '?', '[']).next().unwrap_or_default());
    pattern[literal.len()..]
        .split('/')
        .filter(|part| !part.is_empty())
        .fold(vec![literal.to_owned()], step)
}

#[cfg(test)]
mod tests;
