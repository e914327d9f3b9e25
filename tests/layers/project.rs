//! The project's files and modules, and what each name in them refers to.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::parse::{self, Mention, Module, Role, Segments};

/// How many imports are followed from one name. Glob imports may form a loop.
const MAX_HOPS: usize = 16;

pub(crate) struct Project {
    /// The text of each file, by its path from the project's root.
    pub(crate) files: BTreeMap<String, String>,
    /// Only those in `src/`.
    modules: BTreeMap<Segments, Module>,
}

/// A mention, with what it refers to.
pub(crate) struct Reference<'a> {
    pub(crate) from: &'a Module,
    pub(crate) role: Role,
    pub(crate) is_in_test: bool,
    /// The absolute path as written, then what it becomes through each import or re-export. The
    /// last is where the item is defined. A method call has only the method's name.
    pub(crate) route: Vec<Segments>,
}

impl Reference<'_> {
    pub(crate) fn target(&self) -> &[String] {
        self.route.last().unwrap()
    }
}

impl Project {
    pub(crate) fn read(root: &str) -> Project {
        let mut files = BTreeMap::new();
        for folder in ["src", "tests", "benches"] {
            for entry in WalkDir::new(Path::new(root).join(folder)) {
                let path = entry.unwrap().into_path();
                if !path.is_file() {
                    continue;
                }
                let name = path.strip_prefix(root).unwrap().to_string_lossy();
                let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
                files.insert(name.replace('\\', "/"), text);
            }
        }
        assert!(files.contains_key("src/lib.rs"), "no source in {root}");
        Project::new(files)
    }

    pub(crate) fn new(files: BTreeMap<String, String>) -> Project {
        let modules = files
            .iter()
            .filter(|(file, _)| file.starts_with("src/") && file.ends_with(".rs"))
            .flat_map(|(file, text)| parse::modules(file, text))
            .map(|module| (module.path.clone(), module))
            .collect();
        Project { files, modules }
    }

    pub(crate) fn references(&self) -> impl Iterator<Item = Reference<'_>> {
        self.modules.values().flat_map(move |module| {
            let is_test_module = self.is_test_module(&module.path);
            module.mentions.iter().map(move |mention| Reference {
                from: module,
                role: mention.role,
                is_in_test: is_test_module || mention.in_test_item,
                route: self.route(module, mention),
            })
        })
    }

    /// The innermost module that `path` names or is in, unless it is in another crate.
    pub(crate) fn module_of(&self, path: &[String]) -> Option<&Module> {
        (1..=path.len())
            .rev()
            .find_map(|length| self.modules.get(&path[..length]))
    }

    /// `path` as text. One of our own ends at its item, so that an item is reported once and not
    /// for each of its methods and variants.
    pub(crate) fn item_name(&self, path: &[String]) -> String {
        let length = match self.module_of(path) {
            Some(module) => path.len().min(module.path.len() + 1),
            None => path.len(),
        };
        path[..length].join("::")
    }

    fn is_test_module(&self, path: &[String]) -> bool {
        (1..path.len()).any(|depth| {
            let ancestor = self.modules.get(&path[..depth]);
            ancestor.is_some_and(|ancestor| ancestor.test_children.contains(&path[depth]))
        })
    }

    fn route(&self, from: &Module, mention: &Mention) -> Vec<Segments> {
        if mention.role == Role::MethodCall {
            return vec![mention.path.clone()];
        }
        let first = self.absolute(from, &mention.path);
        std::iter::successors(Some(first), |path| self.follow_import(path))
            .take(MAX_HOPS)
            .collect()
    }

    /// Makes a path that is written in `from` start with `crate`, if `from` knows its first name.
    /// Any other path is in another crate, or is a local variable.
    fn absolute(&self, from: &Module, written: &[String]) -> Segments {
        let first = written[0].as_str();
        let is_relative = matches!(first, "self" | "super") || self.is_in_scope(from, first);
        if is_relative {
            join(&from.path, written)
        } else {
            written.to_vec()
        }
    }

    /// What an absolute path stands for, if it leads through an import.
    fn follow_import(&self, path: &[String]) -> Option<Segments> {
        // The last name may be both a module and a function that is re-exported from it.
        let module = self.module_of(&path[..path.len() - 1])?;
        let (name, rest) = path[module.path.len()..].split_first()?;
        if let Some(imported) = import_of(module, name) {
            return Some([&self.absolute(module, imported), rest].concat());
        }
        if module.definitions.contains(name) {
            return None;
        }
        let provider = self.glob_provider(module, name, MAX_HOPS)?;
        Some(join(&provider.path, &path[module.path.len()..]))
    }

    fn is_in_scope(&self, module: &Module, name: &str) -> bool {
        declares(module, name) || self.glob_provider(module, name, MAX_HOPS).is_some()
    }

    /// The module from which a glob import brings `name` into `module`.
    fn glob_provider(&self, module: &Module, name: &str, hops: usize) -> Option<&Module> {
        let hops = hops.checked_sub(1)?;
        module.glob_imports.iter().find_map(|glob| {
            let source = self.modules.get(&join(&module.path, glob))?;
            if declares(source, name) {
                return Some(source);
            }
            self.glob_provider(source, name, hops)
        })
    }
}

fn declares(module: &Module, name: &str) -> bool {
    module.definitions.contains(name) || import_of(module, name).is_some()
}

fn import_of<'a>(module: &'a Module, name: &str) -> Option<&'a Segments> {
    // In `use tempfile::tempfile`, the first name is not the one being imported.
    module.imports.get(name).filter(|path| path[0] != name)
}

/// Follows `relative` from the module `base`.
fn join(base: &[String], relative: &[String]) -> Segments {
    let mut path = base.to_vec();
    for segment in relative {
        match segment.as_str() {
            "crate" => path.truncate(1),
            "super" => path.truncate(path.len() - 1),
            "self" => {}
            _ => path.push(segment.clone()),
        }
    }
    path
}
