//! Looks into one folder at every tag of a remote repository, without downloading its files.

use std::collections::{BTreeMap, BTreeSet};

use super::command;
use super::remote::ShallowClone;
use crate::base::error::Result;
use crate::base::path::{self, TreePath};
use crate::base::tree::CHART_FILE;

/// A folder at one tag.
pub(crate) struct TaggedFolder {
    /// Git's name for the content of each file, by its path from the top.
    pub(crate) object_names: BTreeMap<String, String>,
    pub(crate) chart_file: Option<Vec<u8>>,
}

/// What each of `tags` has in `folder`. `clone` is empty. A server that cannot filter sends the
/// files too.
pub(crate) fn survey(
    clone: &ShallowClone<'_>,
    tags: &[String],
    folder: Option<&TreePath>,
) -> Result<BTreeMap<String, TaggedFolder>> {
    let git = |arguments: &[&str], input: &str| {
        command::output(clone.git().args(arguments), input.as_bytes())
    };
    git(&["config", "remote.origin.url", clone.url()], "")?;
    let fetch = [
        "fetch",
        "--progress",
        "--no-tags",
        "--filter=blob:none",
        "--stdin",
    ];
    let refspecs = String::from_iter(
        tags.iter()
            .map(|tag| format!("+refs/tags/{tag}:refs/tags/{tag}\n")),
    );
    clone.contact(&[&fetch[..], &["--depth=1", "origin"]].concat(), &refspecs)?;

    let folder = folder.map_or("", TreePath::as_str);
    let mut listings = BTreeMap::new();
    for tag in tags {
        let name = format!("refs/tags/{tag}");
        let place = if folder.is_empty() { "." } else { folder };
        // A tag need not name a commit.
        let listing = git(&["ls-tree", "-r", "-z", &name, "--", place], "").unwrap_or_default();
        let files =
            command::records(&listing).filter_map(|mut it| Some((it.path, it.words.pop()?)));
        listings.insert(tag.clone(), BTreeMap::from_iter(files));
    }

    let chart_file = path::join(folder, CHART_FILE);
    let ids = BTreeSet::from_iter(listings.values().filter_map(|files| files.get(&chart_file)));
    let ids = Vec::from_iter(ids.into_iter().map(String::as_str));
    // If this fails, git asks for them one by one.
    let without_negotiation = ["-c", "fetch.negotiationAlgorithm=noop"];
    _ = clone.contact(
        &[&without_negotiation[..], &fetch, &["origin"]].concat(),
        &(ids.join("\n") + "\n"),
    );
    let contents = BTreeMap::from_iter(
        ids.iter()
            .copied()
            .zip(command::read_blobs(clone.git(), &ids)?),
    );

    let mut survey = BTreeMap::new();
    for (tag, object_names) in &listings {
        let id = object_names.get(&chart_file);
        let chart_file = id.map(|id| contents[id.as_str()].clone());
        survey.insert(
            tag.clone(),
            TaggedFolder {
                object_names: object_names.clone(),
                chart_file,
            },
        );
    }
    Ok(survey)
}
