//! What Helm makes of a file, as far as its path tells.

use crate::base::path::{self, TreePath};
use crate::base::tree::Tree;

const TEMPLATES: &str = "templates";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileRole {
    /// YAML that is read as it stands, such as values.yaml, Chart.yaml and the files in crds/.
    PlainYaml,
    /// A template that gives YAML, or a file of helpers.
    YamlTemplate,
    /// A template that gives other text, such as NOTES.txt or a script.
    TextTemplate,
    Other,
}

impl FileRole {
    pub(crate) fn of(path: &TreePath) -> FileRole {
        let name = path.name();
        let is_template = templates_folder(path).is_some() || name.ends_with(".tpl");
        // `_start.sh.tpl` gives a script, and `_pod.tpl` YAML.
        let inner_name = name.strip_suffix(".tpl").unwrap_or(name);
        let is_yaml = inner_name.ends_with(".yaml") || inner_name.ends_with(".yml");
        if matches!(name, "values.yaml" | "Chart.yaml") {
            FileRole::PlainYaml
        } else if is_template && (is_yaml || !inner_name.contains('.')) {
            FileRole::YamlTemplate
        } else if is_template {
            FileRole::TextTemplate
        } else if is_yaml {
            FileRole::PlainYaml
        } else {
            FileRole::Other
        }
    }

    pub(crate) fn is_template(self) -> bool {
        matches!(self, FileRole::YamlTemplate | FileRole::TextTemplate)
    }

    /// Whether the file's indentation puts its lines under keys.
    pub(crate) fn has_keys(self) -> bool {
        matches!(self, FileRole::PlainYaml | FileRole::YamlTemplate)
    }
}

/// The innermost `templates` folder that `path` lies in.
pub(crate) fn templates_folder(path: &TreePath) -> Option<&str> {
    let named = path.folders().filter(|dir| path::name(dir) == TEMPLATES);
    named.max_by_key(|folder| folder.len())
}

/// The folder of the innermost chart that `path` lies in. Where `tree` has no Chart.yaml for it,
/// that is the folder which holds its templates, or else its own.
pub(crate) fn chart_folder<'a>(tree: &Tree, path: &'a TreePath) -> &'a str {
    let is_chart = |folder: &&str| tree.contains_key(path::join(folder, "Chart.yaml").as_str());
    let charts = path.folders().filter(is_chart);
    let innermost = charts.max_by_key(|folder| folder.len());
    innermost.unwrap_or_else(|| path::parent(templates_folder(path).unwrap_or(path.as_str())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_gives_the_role() {
        for (path, role) in [
            ("c/values.yaml", FileRole::PlainYaml),
            ("c/crds/a.yml", FileRole::PlainYaml),
            ("templates/c/Chart.yaml", FileRole::PlainYaml),
            ("c/templates/rbac/role.yaml", FileRole::YamlTemplate),
            ("c/templates/_helpers.tpl", FileRole::YamlTemplate),
            ("c/templates/bin/_start.sh.tpl", FileRole::TextTemplate),
            ("c/templates/NOTES.txt", FileRole::TextTemplate),
            ("c/README.md", FileRole::Other),
        ] {
            assert_eq!(FileRole::of(&TreePath::fixed(path)), role, "{path}");
        }
    }
}
