//! A recipe while it is being read from a YAML file, and the chart entries that such files share.

use crate::base::limits::Limits;
use crate::base::yaml::{self, Node};
use crate::commands::import::recipe::paths::WorkingDir;
use crate::commands::import::recipe::{
    Fetch, LocatedStep, Recipe, RecipeFs, RecipeLine, RecipeStep,
};
use crate::model::source::{Source, SourceKind};

pub(super) struct YamlRecipe<'a> {
    /// The folder that holds the file.
    pub(super) cwd: WorkingDir<'a>,
    file: &'a str,
    limits: &'a Limits,
    pub(super) recipe: Recipe,
}

impl<'a> YamlRecipe<'a> {
    pub(super) fn new(file: &'a str, fs: &'a dyn RecipeFs, limits: &'a Limits) -> YamlRecipe<'a> {
        YamlRecipe {
            cwd: WorkingDir::of_file(file, fs),
            file,
            limits,
            recipe: Recipe::default(),
        }
    }

    pub(super) fn finish(self) -> Recipe {
        self.recipe
    }

    /// Another YAML file, from the folder of this one. `None` if it is missing or invalid.
    pub(super) fn read_other(&self, file: &str) -> Option<Node> {
        yaml::parse(&self.cwd.fs.read(&self.cwd.resolve(file))?, self.limits).ok()
    }

    /// A temporary folder that no step has used yet.
    pub(super) fn new_staging_folder(&self) -> String {
        format!("/tmp/{}", self.recipe.steps.len())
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

    pub(super) fn add_unread_download(&mut self, node: &Node, description: &str) {
        let place = self.place(node, description);
        self.recipe.unread_downloads.push(place);
        self.add_untranslated(node, description);
    }

    /// Puts the chart that `entry` names at `dest`, or reports that its repository is not known.
    pub(super) fn add_chart(&mut self, entry: &Node, dest: String) {
        let Some(chart) = self.chart_of(entry) else {
            let name = entry.field_text("name").unwrap_or_default();
            return self.add_unread_download(entry, &format!("the repository of `{name}`"));
        };
        self.add_checkout(entry, chart, dest);
    }

    pub(super) fn add_checkout(&mut self, entry: &Node, fetch: Fetch, dest: String) {
        let fetch = self.add_fetch(fetch);
        self.add_step(entry, RecipeStep::Checkout { fetch, dest });
    }

    /// Reads an entry with `name`, `version` and a `repository` that is a URL, an alias, or a map
    /// with `url`. The name may start with the rest of a registry's path, or with an alias.
    pub(super) fn chart_of(&self, entry: &Node) -> Option<Fetch> {
        let mut name = entry.field_text("name")?;
        let repository = entry
            .field("repository")
            .and_then(|node| node.text().or(node.field_text("url")));
        let url = match (repository, name.rsplit_once('/')) {
            (Some(repository), None) => self.repository_url(repository)?,
            (None, None) => return None,
            (repository, Some((front, chart))) => {
                name = chart;
                match repository {
                    Some(registry) => format!("{}/{front}", registry.trim_end_matches('/')),
                    None if front.starts_with("oci://") => front.to_owned(),
                    None => self.cwd.fs.alias(front)?,
                }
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
            ..RecipeLine::default()
        }
    }
}
