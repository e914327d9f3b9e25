//! chart-vendor's `.charts.yml`.

use super::yaml_recipe::YamlRecipe;
use crate::base::yaml::Node;
use crate::commands::import::recipe::RecipeStep;
use crate::commands::import::recipe::paths::absolute;

/// The paths in chart-vendor's patches start with `a/<chart>/`.
const PATCH_STRIP: usize = 2;

pub(super) fn read(document: &Node, recipe: &mut YamlRecipe) {
    for chart in document.field_items("charts") {
        let folder = chart.field_text("directory").unwrap_or(name_of(chart));
        let dest = recipe.cwd.resolve(&format!("charts/{folder}"));
        recipe.add_chart(chart, dest.clone());
        for dependency in chart.field_items("dependencies") {
            let subchart = absolute(&dest, &format!("charts/{}", name_of(dependency)));
            recipe.add_chart(dependency, subchart);
        }
        read_patches(chart, &dest, recipe);
    }
}

fn read_patches(chart: &Node, dest: &str, recipe: &mut YamlRecipe) {
    let name = name_of(chart);
    if let Some(patches) = chart.field("patches")
        && let Some(gerrit) = patches.field("gerrit")
        && !gerrit.pairs().is_empty()
    {
        recipe.add_untranslated(gerrit, &format!("the Gerrit patches of `{name}`"));
    }
    for file in recipe.cwd.glob(&format!("charts/patches/{name}/*.patch")) {
        let step = RecipeStep::Patch {
            file,
            strip: Some(PATCH_STRIP),
            folder: dest.to_owned(),
        };
        recipe.add_step(chart, step);
    }
}

fn name_of(chart: &Node) -> &str {
    chart.field_text("name").unwrap_or_default()
}
