//! Whether a merge has made a chart define a name twice.

use std::collections::{BTreeMap, HashMap};

use super::{MergedTrees, text_at};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::{text, wording};
use crate::model::chart::template::Template;
use crate::model::merge::objection::{LineObjection, Objection};
use crate::model::role::{self, FileRole};

/// For each name that is defined more often than on either side, the file of each definition.
type Repeats<'a> = Definers<'a>;

/// For each name, the file of each definition.
type Definers<'a> = BTreeMap<&'a [u8], Vec<&'a TreePath>>;

pub(super) struct DefineGuard<'a> {
    trees: MergedTrees<'a>,
    by_folder: HashMap<String, Repeats<'a>>,
}

impl<'a> DefineGuard<'a> {
    pub(super) fn new(trees: MergedTrees<'a>) -> DefineGuard<'a> {
        DefineGuard {
            trees,
            by_folder: HashMap::new(),
        }
    }

    /// A subchart may define a name again on purpose, so only the chart's own templates count.
    pub(super) fn defined_twice(&mut self, path: &TreePath) -> Option<LineObjection> {
        let trees = self.trees;
        let merged = text_at(trees.merged, path);
        let defines = Template::parse(merged).ok()?.defines;
        if defines.is_empty() || !FileRole::of(path).is_template() {
            return None;
        }
        let folder = role::templates_folder(path);
        let folder = folder.unwrap_or_else(|| role::chart_folder(trees.merged, path));
        let repeats = self.by_folder.entry(folder.to_owned());
        let repeats = repeats.or_insert_with(|| repeats_in(trees, folder));
        defines.iter().rev().find_map(|define| {
            let mut files = repeats.get(define.name)?.iter().copied();
            let objection = Objection::DefinedTwice {
                quoted: wording::quote_line(define.name),
                other: files.find(|file| *file != path).unwrap_or(path).clone(),
            };
            let line = text::line_at(merged, define.span.start);
            Some(LineObjection { line, objection })
        })
    }
}

fn repeats_in<'a>(trees: MergedTrees<'a>, folder: &str) -> Repeats<'a> {
    let sides = [trees.sides.ours, trees.sides.theirs].map(|side| definers(side, folder));
    let mut repeats = definers(trees.merged, folder);
    repeats.retain(|name, files| {
        let mut counts = sides.iter().map(|side| side.get(name).map_or(0, Vec::len));
        files.len() > 1 && counts.all(|count| count < files.len())
    });
    repeats
}

fn definers<'a>(tree: &'a Tree, folder: &str) -> Definers<'a> {
    let mut definers = Definers::new();
    for (file, _) in tree::inside(tree, folder) {
        let template = Template::parse(text_at(tree, file)).unwrap_or_default();
        for define in template.defines {
            definers.entry(define.name).or_default().push(file);
        }
    }
    definers
}
