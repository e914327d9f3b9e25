//! Tanka's `chartfile.yaml`.

use super::yaml_recipe::YamlRecipe;
use crate::base::yaml::Node;
use crate::commands::import::recipe::Fetch;
use crate::model::source::{Source, SourceKind};

pub(super) fn read(document: &Node, recipe: &mut YamlRecipe) {
    let folder = document.field_text("directory").unwrap_or("charts");
    for required in document.field_items("requires") {
        let reference = required.field_text("chart").unwrap_or_default();
        let (repository, name) = reference.split_once('/').unwrap_or(("", reference));
        let mut repositories = document.field_items("repositories").iter();
        let known = repositories.find(|known| known.field_text("name") == Some(repository));
        let Some(url) = known.and_then(|known| known.field_text("url")) else {
            recipe.add_untranslated(required, &format!("the repository of `{reference}`"));
            continue;
        };
        let source = Source::new(SourceKind::Repo, url);
        let fetch = Fetch::chart(name, source, required.field_text("version"));
        let own_folder = required.field_text("directory").filter(|it| !it.is_empty());
        let dest = recipe
            .cwd
            .resolve(&format!("{folder}/{}", own_folder.unwrap_or(name)));
        recipe.add_checkout(required, fetch, dest);
    }
}
