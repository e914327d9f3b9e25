//! Refuses a section whose names lead to a known place that is no dest of the package.

use super::doubt::CONFIRM;
use super::reading::SectionPaths;
use super::scope::{Dest, Scope};
use super::spelling::{self, parts};
use super::stripped;
use crate::base::error::{Error, Result};
use crate::base::path::{self, TreePath};
use crate::model::patch::section::Section;

/// A place with files like a chart's, which no patch may change.
#[derive(Clone, Copy)]
pub(crate) enum Elsewhere<'a> {
    /// A chart that only the lock still has.
    GoneChart(&'a Dest),
    /// The package's own folder, from the repository's root.
    Package(&'a str),
}

impl Elsewhere<'_> {
    /// Fails if a name of `section` leads here, and yet the section was read as meaning `paths`.
    pub(in crate::model::patch) fn require_not_meant(
        self,
        section: &Section,
        paths: &SectionPaths,
        scope: &Scope<'_>,
    ) -> Result<()> {
        let Some(dest) = scope.dest_around(paths.last()) else {
            return Ok(());
        };
        match section
            .names()
            .find(|name| self.is_meant(name, paths, dest))
        {
            Some(name) => Err(self.refusal(name, paths.last(), dest).on_line(section.line)),
            None => Ok(()),
        }
    }

    /// `dest` is the one in which `name` was read as meaning `paths`.
    fn is_meant(self, name: &str, paths: &SectionPaths, dest: &Dest) -> bool {
        let reading = &paths.reading;
        let mut rests = (0..=reading.strip).filter_map(|strip| stripped(name, strip));
        let prefix = parts(reading.prefix(name).unwrap_or_default());
        let ends_in_name = |dest| {
            prefix
                .last()
                .is_some_and(|last| spelling::is_name_of(last, dest))
        };
        match self {
            Elsewhere::GoneChart(gone) if paths.last().is_within(&gone.path) => false,
            Elsewhere::GoneChart(gone) => {
                let names_it = reading.start.is_some() && ends_in_name(gone) && !ends_in_name(dest);
                names_it || rests.any(|rest| path::is_within(rest, gone.path.as_str()))
            }
            Elsewhere::Package(folder) => {
                let folder = parts(folder);
                // A single folder may as well be the `b` of git, or a copy of the chart.
                let is_telling = folder.len() > 1 || (prefix.len() > 1 && !ends_in_name(dest));
                let is_from_root = prefix.len() <= folder.len() + 1 && prefix.ends_with(&folder);
                reading.start.is_some() && is_telling && is_from_root && !folder.is_empty()
            }
        }
    }

    fn refusal(self, name: &str, taken_for: &TreePath, dest: &Dest) -> Error {
        let (message, way_out) = match self {
            Elsewhere::GoneChart(Dest { chart, path, .. }) => (
                format!("`{name}` is for a chart that is gone: the lock has `{chart}` at `{path}`"),
                "delete the patch and any line that names it",
            ),
            Elsewhere::Package(_) => (
                format!("`{name}` is a file of the package itself, and of no vendored chart"),
                "take this file's diff out of the patch",
            ),
        };
        let hint = format!(
            "{way_out}; if it is for `{0}`, {CONFIRM}: `{{file: …, chart: {0}}}`",
            dest.chart
        );
        Error::invalid(message, hint).with_cause(format!("it would be read as `{taken_for}`"))
    }
}
