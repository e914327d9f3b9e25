//! Reads one file into modules, with the names that each defines, imports and mentions.

use std::collections::{BTreeMap, BTreeSet};

use syn::buffer::{Cursor, TokenBuffer};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, Meta, Token, Type, UseTree};

/// The segments of a Rust path, such as `crate::base::tree`.
pub(crate) type Segments = Vec<String>;

/// A file, or a `mod` block inside one.
#[derive(Default)]
pub(crate) struct Module {
    pub(crate) file: String,
    /// Its absolute path, which starts with `crate`.
    pub(crate) path: Segments,
    pub(crate) definitions: BTreeSet<String>,
    /// What each imported name or type alias stands for, as written. An import inside a function
    /// counts for the whole module.
    pub(crate) imports: BTreeMap<String, Segments>,
    pub(crate) glob_imports: Vec<Segments>,
    /// The child modules that only tests compile.
    pub(crate) test_children: BTreeSet<String>,
    pub(crate) mentions: Vec<Mention>,
}

/// A name that the code uses, as written.
pub(crate) struct Mention {
    pub(crate) role: Role,
    pub(crate) path: Segments,
    /// Whether it is inside an item of its file that only tests compile.
    pub(crate) in_test_item: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// In an import, a type, a pattern or an expression.
    Path,
    MacroCall,
    MethodCall,
    /// The type of an `impl` block that has no trait.
    InherentImpl,
}

/// The module that `file` is, and the `mod` blocks inside it.
pub(crate) fn modules(file: &str, text: &str) -> Vec<Module> {
    let syntax = syn::parse_file(text).unwrap_or_else(|error| panic!("{file}: {error}"));
    let mut reader = Reader {
        module: Module {
            file: file.to_owned(),
            path: module_path(file),
            ..Module::default()
        },
        finished: Vec::new(),
        in_test_item: is_test_only(&syntax.attrs),
    };
    reader.visit_file(&syntax);
    reader.finished.push(reader.module);
    reader.finished
}

fn module_path(file: &str) -> Segments {
    let mut path = vec!["crate".to_owned()];
    if file != "src/lib.rs" {
        let name = file.trim_start_matches("src/").trim_end_matches(".rs");
        path.extend(name.trim_end_matches("/mod").split('/').map(String::from));
    }
    path
}

struct Reader {
    module: Module,
    finished: Vec<Module>,
    in_test_item: bool,
}

impl Reader {
    fn mention(&mut self, role: Role, path: Segments) {
        self.module.mentions.push(Mention {
            role,
            path,
            in_test_item: self.in_test_item,
        });
    }

    /// Runs `read` on something that has `attributes`.
    fn under(&mut self, attributes: &[Attribute], read: impl FnOnce(&mut Reader)) {
        let outer = self.in_test_item;
        self.in_test_item |= is_test_only(attributes);
        read(self);
        self.in_test_item = outer;
    }

    fn read_import(&mut self, prefix: &[String], tree: &UseTree) {
        match tree {
            UseTree::Path(step) => self.read_import(&child(prefix, &step.ident), &step.tree),
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.read_import(prefix, tree);
                }
            }
            UseTree::Glob(_) => {
                self.module.glob_imports.push(prefix.to_vec());
                self.mention(Role::Path, prefix.to_vec());
            }
            UseTree::Name(leaf) => {
                let path = child(prefix, &leaf.ident);
                self.import(path.last().unwrap().clone(), path);
            }
            UseTree::Rename(leaf) => {
                self.import(leaf.rename.to_string(), child(prefix, &leaf.ident));
            }
        }
    }

    fn import(&mut self, name: String, path: Segments) {
        self.module.imports.insert(name, path.clone());
        self.mention(Role::Path, path);
    }

    /// Finds what looks like a path or a call in the arguments of a macro or an attribute, which
    /// need not be Rust.
    fn read_tokens(&mut self, mut cursor: Cursor) {
        while let Some((_, next)) = cursor.token_tree() {
            if let Some((inside, ..)) = cursor.any_group() {
                self.read_tokens(inside);
                cursor = next;
            } else if let Some((name, rest)) = method_call_at(cursor) {
                self.mention(Role::MethodCall, vec![name]);
                cursor = rest;
            } else if let Some((path, rest)) = path_at(cursor) {
                let is_macro = after_punct(rest, '!').and_then(Cursor::any_group).is_some();
                let role = if is_macro {
                    Role::MacroCall
                } else {
                    Role::Path
                };
                self.mention(role, path);
                cursor = rest;
            } else {
                cursor = next;
            }
        }
    }
}

impl Visit<'_> for Reader {
    fn visit_item(&mut self, item: &Item) {
        if let Some(name) = defined_name(item) {
            self.module.definitions.insert(name.to_string());
        }
        self.under(attributes(item), |reader| visit::visit_item(reader, item));
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.under(&method.attrs, |reader| {
            visit::visit_impl_item_fn(reader, method);
        });
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if self.in_test_item {
            self.module.test_children.insert(item.ident.to_string());
        }
        if item.content.is_none() {
            return;
        }
        let inner = Module {
            file: self.module.file.clone(),
            path: child(&self.module.path, &item.ident),
            ..Module::default()
        };
        let outer = std::mem::replace(&mut self.module, inner);
        visit::visit_item_mod(self, item);
        let inner = std::mem::replace(&mut self.module, outer);
        self.finished.push(inner);
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.read_import(&[], &item.tree);
    }

    fn visit_item_type(&mut self, item: &syn::ItemType) {
        if let Type::Path(target) = &*item.ty {
            self.import(item.ident.to_string(), segments(&target.path));
        }
        visit::visit_item_type(self, item);
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if item.trait_.is_none()
            && let Type::Path(subject) = &*item.self_ty
        {
            self.mention(Role::InherentImpl, segments(&subject.path));
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention(Role::Path, segments(path));
        visit::visit_path(self, path);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.mention(Role::MethodCall, vec![call.method.to_string()]);
        visit::visit_expr_method_call(self, call);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.mention(Role::MacroCall, segments(&call.path));
        self.read_tokens(TokenBuffer::new2(call.tokens.clone()).begin());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.read_tokens(TokenBuffer::new2(list.tokens.clone()).begin());
    }
}

fn segments(path: &syn::Path) -> Segments {
    let names = path.segments.iter().map(|segment| &segment.ident);
    names.map(ToString::to_string).collect()
}

/// `parent::name`. As in an import, `parent::self` is the parent.
fn child(parent: &[String], name: &syn::Ident) -> Segments {
    let mut path = parent.to_vec();
    if name != "self" || parent.is_empty() {
        path.push(name.to_string());
    }
    path
}

/// The path that starts at `cursor`, and what follows it.
fn path_at(cursor: Cursor) -> Option<(Segments, Cursor)> {
    let (first, mut rest) = cursor.ident()?;
    let mut path = vec![first.to_string()];
    while let Some((name, after)) = after_separator(rest).and_then(Cursor::ident) {
        path.push(name.to_string());
        rest = after;
    }
    Some((path, rest))
}

/// The name in a `.name(..)` that starts at `cursor`, and what follows the name.
fn method_call_at(cursor: Cursor) -> Option<(String, Cursor)> {
    let (name, rest) = after_punct(cursor, '.')?.ident()?;
    rest.any_group()?;
    Some((name.to_string(), rest))
}

fn after_separator(cursor: Cursor) -> Option<Cursor> {
    after_punct(after_punct(cursor, ':')?, ':')
}

fn after_punct(cursor: Cursor, expected: char) -> Option<Cursor> {
    let (punct, rest) = cursor.punct()?;
    (punct.as_char() == expected).then_some(rest)
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    attributes
        .iter()
        .any(|attribute| requires_test(&attribute.meta))
}

/// Whether `meta` is `test`, or a `cfg` that cannot hold without it.
fn requires_test(meta: &Meta) -> bool {
    let Meta::List(list) = meta else {
        return meta.path().is_ident("test");
    };
    if !list.path.is_ident("cfg") && !list.path.is_ident("all") {
        return false;
    }
    list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
        .is_ok_and(|conditions| conditions.iter().any(requires_test))
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

fn defined_name(item: &Item) -> Option<&syn::Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Mod(item) => Some(&item.ident),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        _ => None,
    }
}
