//! Recipes that are data: a chart's `dependencies`, vendir's file, and chart-vendor's.

use super::{Place, Recipe, RecipeFs, Step, absolute, matching};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::path;
use crate::base::yaml::{self, Node};
use crate::model::source::{Source, SourceKind};

/// The files that may hold a recipe. Where a folder has several, the first that does is taken.
pub(crate) const FILES: [&str; 8] = [
    "GNUmakefile",
    "makefile",
    "Makefile",
    "vendir.yml",
    "vendir.yaml",
    ".charts.yml",
    "Chart.yaml",
    "requirements.yaml",
];

pub(crate) fn read(file: &str, surroundings: &dyn RecipeFs, limits: &Limits) -> Result<Recipe> {
    let mut reader = Reader {
        recipe: Recipe::default(),
        file,
        home: path::parent(file),
        surroundings,
    };
    let documents = || yaml::documents(&surroundings.read(file).unwrap_or_default(), 100, limits);
    match path::name(file) {
        "vendir.yml" | "vendir.yaml" => documents()?.iter().for_each(|root| reader.vendir(root)),
        ".charts.yml" => documents()?
            .iter()
            .for_each(|root| reader.chart_vendor(root)),
        // A chart that Helm cannot read either is no business of ours.
        "Chart.yaml" | "requirements.yaml" => documents()
            .unwrap_or_default()
            .iter()
            .for_each(|root| reader.dependencies(root)),
        _ => return Ok(super::read_makefile(file, surroundings)),
    }
    Ok(reader.recipe)
}

struct Reader<'a> {
    recipe: Recipe,
    file: &'a str,
    home: &'a str,
    surroundings: &'a dyn RecipeFs,
}

impl Reader<'_> {
    fn place(&self, node: &Node, text: &str) -> Place {
        Place {
            file: self.file.to_owned(),
            line: node.line,
            text: text.to_owned(),
        }
    }

    fn step(&mut self, node: &Node, step: Step) {
        self.recipe.steps.push((
            self.place(
                node,
                node.field_text("name")
                    .or(node.field_text("path"))
                    .unwrap_or_default(),
            ),
            step,
        ));
    }

    fn give_up(&mut self, node: &Node, text: &str) {
        self.recipe.vendors = true;
        self.recipe.untranslated.push(self.place(node, text));
    }

    /// A chart with `name`, `version` and a `repository` that is a URL, an alias, or a map with `url`.
    fn chart(&mut self, chart: &Node) -> Option<usize> {
        let (name, repository) = (chart.field_text("name")?, chart.field("repository"));
        let (name, url) = match repository
            .and_then(|repository| repository.text().or(repository.field_text("url")))
        {
            Some(url) => (
                name,
                url.strip_prefix('@')
                    .or(url.strip_prefix("alias:"))
                    .map_or(Some(url.to_owned()), |alias| self.surroundings.alias(alias))?,
            ),
            None => name
                .split_once('/')
                .and_then(|(alias, name)| Some((name, self.surroundings.alias(alias)?)))?,
        };
        Some(self.recipe.fetch(
            name,
            Source::new(SourceKind::Repo, &url),
            chart.field_text("version"),
        ))
    }

    fn place_chart(&mut self, chart: &Node, dest: String) {
        match self.chart(chart) {
            Some(fetch) => self.step(chart, Step::Place { fetch, dest }),
            None => self.give_up(
                chart,
                &format!(
                    "the repository of `{}`",
                    chart.field_text("name").unwrap_or_default()
                ),
            ),
        }
    }

    fn dependencies(&mut self, root: &Node) {
        let mut seen = Vec::new();
        for dependency in root
            .field_items("dependencies")
            .iter()
            .filter(|dependency| {
                dependency
                    .field_text("repository")
                    .is_some_and(|url| !url.starts_with("file:"))
            })
        {
            let mut folders = ["name", "alias"]
                .into_iter()
                .filter_map(|key| dependency.field_text(key))
                .map(|name| absolute(self.home, &format!("charts/{name}")));
            if let Some(dest) = folders.find(|folder| {
                !seen.contains(folder)
                    && self
                        .surroundings
                        .names(folder)
                        .is_some_and(|names| names.iter().any(|name| name == "Chart.yaml"))
            }) {
                seen.push(dest.clone());
                self.place_chart(dependency, dest);
            }
        }
    }

    fn chart_vendor(&mut self, root: &Node) {
        for chart in root.field_items("charts") {
            let name = chart.field_text("name").unwrap_or_default();
            let dest = absolute(
                self.home,
                &format!("charts/{}", chart.field_text("directory").unwrap_or(name)),
            );
            self.place_chart(chart, dest.clone());
            for dependency in chart.field_items("dependencies") {
                self.place_chart(
                    dependency,
                    absolute(
                        &dest,
                        &format!(
                            "charts/{}",
                            dependency.field_text("name").unwrap_or_default()
                        ),
                    ),
                );
            }
            if let Some(gerrit) = chart
                .field("patches")
                .and_then(|patches| patches.field("gerrit"))
                .filter(|gerrit| !gerrit.pairs().is_empty())
            {
                self.give_up(gerrit, &format!("the Gerrit patches of `{name}`"));
            }
            for file in matching(
                &absolute(self.home, &format!("charts/patches/{name}/*.patch")),
                &|folder| self.surroundings.names(folder),
            ) {
                self.step(
                    chart,
                    Step::Patch {
                        file,
                        strip: Some(2),
                        folder: dest.clone(),
                    },
                );
            }
        }
    }

    fn vendir(&mut self, root: &Node) {
        for directory in root.field_items("directories") {
            for content in directory.field_items("contents") {
                let dest = absolute(
                    &absolute(self.home, directory.field_text("path").unwrap_or(".")),
                    content.field_text("path").unwrap_or("."),
                );
                if content.field("manual").is_none() && self.vendir_content(content, dest).is_none()
                {
                    self.give_up(
                        content,
                        &format!(
                            "the source of `{}`",
                            content.field_text("path").unwrap_or_default()
                        ),
                    );
                }
            }
        }
    }

    /// Vendir fetches into a temporary folder, filters there, and moves the new root into place.
    fn vendir_content(&mut self, content: &Node, dest: String) -> Option<()> {
        let staging = format!("/tmp/{}", self.recipe.fetches.len());
        let step = if let Some(chart) = content.field("helmChart") {
            Step::Place {
                fetch: self.chart(chart)?,
                dest: staging.clone(),
            }
        } else if let Some(git) = content.field("git") {
            let range = || {
                git.field("refSelection")?
                    .field("semver")?
                    .field_text("constraints")
            };
            let revision = git
                .field_text("ref")
                .map(|name| name.trim_start_matches("origin/"))
                .or_else(range);
            Step::Place {
                fetch: self.recipe.fetch(
                    "",
                    Source::new(SourceKind::Git, git.field_text("url")?),
                    revision,
                ),
                dest: staging.clone(),
            }
        } else {
            let (http, url) = content
                .field("http")
                .and_then(|http| Some((http, http.field_text("url")?)))?;
            let is_archive = [".tar.gz", ".tgz", ".tar", ".zip"]
                .iter()
                .any(|ending| url.ends_with(ending))
                && http.field_text("disableUnpack") != Some("true");
            let fetch = self.recipe.fetch(
                "",
                Source::new(
                    if is_archive {
                        SourceKind::Archive
                    } else {
                        SourceKind::File
                    },
                    url,
                ),
                None,
            );
            self.recipe.fetches[fetch].digest = http.field_text("sha256").and_then(Digest::parse);
            if is_archive {
                Step::Extract {
                    fetch,
                    members: Vec::new(),
                    strip: 0,
                    into: staging.clone(),
                }
            } else {
                Step::Save {
                    fetch,
                    file: format!("{staging}/{}", path::name(url)),
                }
            }
        };
        self.step(content, step);
        let paths = |key: &str| {
            content
                .field_items(key)
                .iter()
                .filter_map(Node::text)
                .map(|rule| {
                    rule.trim_end_matches("/**/*")
                        .trim_end_matches("/**")
                        .to_owned()
                })
                .collect::<Vec<_>>()
        };
        if !paths("includePaths").is_empty() {
            let legal = content.field("legalPaths").map_or_else(
                || vec!["{LICENSE,NOTICE,COPYRIGHT}{,.md,.txt,.rst}".into()],
                |_| paths("legalPaths"),
            );
            self.step(
                content,
                Step::Keep {
                    folder: staging.clone(),
                    only: [paths("includePaths"), legal].concat(),
                },
            );
        }
        paths("excludePaths")
            .iter()
            .for_each(|rule| self.step(content, Step::Remove(absolute(&staging, rule))));
        let from = absolute(&staging, content.field_text("newRootPath").unwrap_or("."));
        self.step(
            content,
            Step::Copy {
                from,
                to: dest,
                into: Some(false),
                is_move: true,
            },
        );
        Some(())
    }
}
