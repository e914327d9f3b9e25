//! A recipe while it is being read from a YAML file, and the chart entries that such files share.

use crate::base::yaml::Node;
use crate::commands::import::recipe::paths::WorkingDir;
use crate::commands::import::recipe::{
    Fetch, LocatedStep, Recipe, RecipeFs, RecipeLine, RecipeStep,
};
use crate::model::source::{Source, SourceKind};

pub(super) struct YamlRecipe<'a> {
    /// The folder that holds the file.
    pub(super) cwd: WorkingDir<'a>,
    file: &'a str,
    recipe: Recipe,
}

impl<'a> YamlRecipe<'a> {
    pub(super) fn new(file: &'a str, fs: &'a dyn RecipeFs) -> YamlRecipe<'a> {
        YamlRecipe {
            cwd: WorkingDir::of_file(file, fs),
            file,
            recipe: Recipe::default(),
        }
    }

    pub(super) fn finish(self) -> Recipe {
        self.recipe
    }

    pub(super) fn fetch_count(&self) -> usize {
        self.recipe.fetches.len()
    }

    pub(super) fn add_fetch(&mut self, fetch: Fetch) -> usize {
        self.recipe.add_fetch(fetch)
    }

    /// Adds a step, which messages call by the `name` or `path` of `entry`.
    pub(super) fn add_step(&mut self, entry: &Node, step: RecipeStep) {
        let label = entry.field_text("name").or(entry.field_text("path"));
        let place = self.place(entry, label.unwrap_or_default());
        self.recipe.steps.push(LocatedStep { place, step });
    }

    pub(super) fn add_untranslated(&mut self, node: &Node, description: &str) {
        let place = self.place(node, description);
        self.recipe.is_vendoring = true;
        self.recipe.untranslated.push(place);
    }

    /// Puts the chart that `entry` names at `dest`, or reports that its repository is not known.
    pub(super) fn add_chart(&mut self, entry: &Node, dest: String) {
        let Some(chart) = self.chart_of(entry) else {
            let name = entry.field_text("name").unwrap_or_default();
            self.add_untranslated(entry, &format!("the repository of `{name}`"));
            return;
        };
        let fetch = self.add_fetch(chart);
        self.add_step(entry, RecipeStep::Checkout { fetch, dest });
    }

    /// Reads an entry with `name`, `version` and a `repository` that is a URL, an alias, or a map
    /// with `url`. Without a repository, the name has the form `alias/chart`.
    pub(super) fn chart_of(&self, entry: &Node) -> Option<Fetch> {
        let mut name = entry.field_text("name")?;
        let repository = entry
            .field("repository")
            .and_then(|node| node.text().or(node.field_text("url")));
        let url = match repository {
            Some(repository) => self.repository_url(repository)?,
            None => {
                let (alias, chart) = name.split_once('/')?;
                name = chart;
                self.cwd.fs.alias(alias)?
            }
        };
        let source = Source::new(SourceKind::Repo, &url);
        Some(Fetch::chart(name, source, entry.field_text("version")))
    }

    fn repository_url(&self, repository: &str) -> Option<String> {
        let alias = repository
            .strip_prefix('@')
            .or(repository.strip_prefix("alias:"));
        match alias {
            Some(alias) => self.cwd.fs.alias(alias),
            None => Some(repository.to_owned()),
        }
    }

    fn place(&self, node: &Node, text: &str) -> RecipeLine {
        RecipeLine {
            file: self.file.to_owned(),
            line: node.line,
            text: text.to_owned(),
        }
    }
}
