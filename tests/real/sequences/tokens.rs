//! Every edit writes a token of its own. This finds the tokens in all the places that keep one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use flate2::read::GzDecoder;

use super::history::History;
use super::world::World;

const PREFIX: &str = "token";
const DIGITS: usize = 3;

pub(super) fn new_token(world: &mut World) -> String {
    format!("{PREFIX}{}", world.unique_number())
}

pub(super) fn tokens_in(text: &str) -> BTreeSet<String> {
    let starts = text.match_indices(PREFIX).map(|(start, _)| start);
    starts
        .filter_map(|start| text.get(start..start + PREFIX.len() + DIGITS))
        .map(str::to_owned)
        .collect()
}

pub(super) fn has_token(text: &str) -> bool {
    text.contains(PREFIX)
}

/// The files that hold each token, by their path from where the user stands.
type Holders = BTreeMap<String, BTreeSet<String>>;

#[derive(Default)]
pub(super) struct Whereabouts {
    /// In the working tree, an upgrade's state, or git.
    pub(super) in_use: Holders,
    pub(super) saved: Holders,
}

impl Whereabouts {
    pub(super) fn find(world: &World) -> Whereabouts {
        let mut found = Whereabouts::default();
        for (path, (_, bytes)) in world.sandbox.files(".") {
            if path.contains(".chartpatch/saved/") {
                note(&mut found.saved, &path, &String::from_utf8_lossy(&bytes));
            } else if path.ends_with(".chartpatch/upgrade.tar.gz") {
                note(&mut found.in_use, &path, &gunzip(&bytes));
            } else {
                note(&mut found.in_use, &path, &String::from_utf8_lossy(&bytes));
            }
        }
        if let Some(history) = History::open(&world.sandbox.work) {
            for text in history.kept_texts() {
                note(&mut found.in_use, ".git", &text);
            }
            let folder = ".git/chartpatch/saved";
            for (path, text) in world.texts(folder) {
                note(&mut found.saved, &format!("{folder}/{path}"), &text);
            }
        }
        found
    }
}

fn note(holders: &mut Holders, path: &str, text: &str) {
    for token in tokens_in(text) {
        holders.entry(token).or_default().insert(path.to_owned());
    }
}

/// A tar holds its files' bytes as they are, so it need not be unpacked to be searched.
fn gunzip(bytes: &[u8]) -> String {
    let mut tar = Vec::new();
    GzDecoder::new(bytes).read_to_end(&mut tar).unwrap();
    String::from_utf8_lossy(&tar).into_owned()
}
