//! Plays a recipe's steps on the names of the downloaded files, and keeps track of the result in the
//! manifest's own terms: `path`, `only`, `remove` and `dest`.

use std::collections::BTreeSet;

use super::{
    Place, ROOT, Recipe, RecipeFs, Step, absolute, is_pattern, matching, name_matches, tags,
};
use crate::base::glob::Rule;
use crate::base::path;

/// What is known of one download.
#[derive(Clone, Default)]
pub(crate) struct Contents {
    /// Its files, without `top`.
    pub(crate) files: Vec<String>,
    /// The archive's single top folder.
    pub(crate) top: Option<String>,
    /// The tag or version that it was found at.
    pub(crate) revision: String,
}

/// Part of a download, at a place.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Mount {
    pub(crate) fetch: usize,
    pub(crate) path: String,
    pub(crate) only: Vec<String>,
    pub(crate) remove: Vec<String>,
    pub(crate) dest: String,
    /// `dest` is the download itself.
    pub(crate) is_file: bool,
}

/// What is in the workspace at the end, and the steps that a manifest cannot express. A download with no
/// `contents` is taken to have whatever folder a step asks for.
pub(crate) fn play(
    recipe: &Recipe,
    contents: &[Option<Contents>],
    surroundings: &dyn RecipeFs,
) -> (Vec<Mount>, Vec<Place>) {
    let mut stage = Stage {
        contents,
        surroundings,
        mounts: Vec::new(),
        made: BTreeSet::new(),
        removed: Vec::new(),
        revision: String::new(),
    };
    let failed = recipe
        .steps
        .iter()
        .take(2000)
        .filter(|(_, step)| stage.step(recipe, step).is_none())
        .map(|(place, _)| place.clone())
        .collect();
    let mut mounts = stage.mounts.clone();
    mounts.retain(|mount| {
        path::below(&mount.dest, ROOT).is_some()
            && (contents[mount.fetch].is_none() || !stage.files(mount).is_empty())
    });
    for mount in &mut mounts {
        // A rule that matches nothing would be a warning for ever.
        let all = stage.files(&Mount {
            only: Vec::new(),
            remove: Vec::new(),
            ..mount.clone()
        });
        mount
            .only
            .retain(|rule| covers_any(rule, &all) || all.is_empty());
        mount.remove.retain(|rule| covers_any(rule, &all));
    }
    (mounts, failed)
}

/// A mount's `only` or `remove`, as a manifest has them.
pub(crate) fn rules(texts: &[String]) -> Vec<Rule> {
    texts
        .iter()
        .filter_map(|text| Rule::parse(text).ok())
        .collect()
}

fn covers_any(rule: &str, files: &[String]) -> bool {
    Rule::parse(rule).is_ok_and(|rule| files.iter().any(|file| rule.covers(file)))
}

/// What is left of `pattern` below `folder`: empty if it takes the folder whole, `None` if it lies elsewhere.
fn pattern_below(pattern: &str, folder: &str) -> Option<String> {
    let (mut wanted, mut parts) = (
        pattern
            .split('/')
            .filter(|part| !part.is_empty())
            .peekable(),
        folder.split('/').filter(|part| !part.is_empty()),
    );
    while let Some((want, part)) = wanted
        .peek()
        .copied()
        .filter(|want| *want != "**")
        .and_then(|want| Some((want, parts.next()?)))
    {
        name_matches(want, part).then(|| wanted.next())?;
    }
    Some(wanted.collect::<Vec<_>>().join("/"))
}

struct Stage<'a> {
    contents: &'a [Option<Contents>],
    surroundings: &'a dyn RecipeFs,
    mounts: Vec<Mount>,
    made: BTreeSet<String>,
    removed: Vec<String>,
    /// That of the last download, which the marks in later paths stand for.
    revision: String,
}

impl Stage<'_> {
    /// A mount's files, from its dest.
    fn files(&self, mount: &Mount) -> Vec<String> {
        let (only, remove) = (rules(&mount.only), rules(&mount.remove));
        let kept = |file: &&str| {
            (mount.only.is_empty() || crate::base::glob::any_covers(&only, file))
                && !crate::base::glob::any_covers(&remove, file)
        };
        let all = self.contents[mount.fetch]
            .iter()
            .flat_map(|contents| &contents.files);
        all.filter_map(|file| path::below(file, &mount.path))
            .filter(kept)
            .map(str::to_owned)
            .collect()
    }

    /// The downloaded files and folders directly in `folder`.
    fn names(&self, folder: &str) -> Option<Vec<String>> {
        let mut names = BTreeSet::new();
        for mount in &self.mounts {
            let first = |rest: &str| rest.split('/').next().unwrap_or_default().to_owned();
            names.extend(path::below(&mount.dest, folder).map(first));
            if path::is_within(folder, &mount.dest) && !mount.is_file {
                names.extend(self.files(mount).iter().filter_map(|file| {
                    path::below(&path::join(&mount.dest, file), folder).map(first)
                }));
            }
        }
        (!names.is_empty()).then(|| names.into_iter().collect())
    }

    fn is_folder(&self, place: &str) -> bool {
        let on_disk = || {
            self.surroundings.names(place).is_some()
                && !self.removed.iter().any(|pattern| {
                    pattern_below(pattern, place).is_some_and(|rest| rest.is_empty())
                })
        };
        self.names(place).is_some()
            || self.made.iter().any(|made| path::is_within(made, place))
            || on_disk()
    }

    fn step(&mut self, recipe: &Recipe, step: &Step) -> Option<()> {
        if let Some(fetch) = step.fetch() {
            self.revision = self.contents[fetch]
                .as_ref()
                .map_or("0".into(), |contents| contents.revision.clone());
        }
        let (revision, whole) = (self.revision.clone(), |fetch: usize, dest: String| Mount {
            fetch,
            dest,
            ..Mount::default()
        });
        let fill = |text: &str| tags::fill(text, &revision);
        match step {
            Step::Place { fetch, dest } => self.mount(whole(*fetch, fill(dest)))?,
            Step::Save { fetch, file } => (recipe.fetches[*fetch].source.kind()
                == crate::model::source::SourceKind::File)
                .then(|| {
                    self.mount(Mount {
                        is_file: true,
                        ..whole(*fetch, fill(file))
                    })
                })??,
            Step::Extract {
                fetch,
                members,
                strip,
                into,
            } => {
                let guess = || {
                    members
                        .first()
                        .and_then(|member| member.split('/').next())
                        .map_or(recipe.fetches[*fetch].name.clone(), fill)
                };
                let top = self.contents[*fetch].as_ref().map_or_else(
                    || Some(guess()).map(|top| if top.is_empty() { "*".into() } else { top }),
                    |contents| contents.top.clone(),
                );
                // Whatever a member calls the top folder, it is the archive's own.
                let named = |member: &String| {
                    top.as_ref().map_or(fill(member), |top| {
                        path::join(
                            top,
                            fill(member).split_once('/').map_or("", |(_, rest)| rest),
                        )
                    })
                };
                let members: Vec<String> = if members.is_empty() {
                    vec![top.clone().unwrap_or_default()]
                } else {
                    members.iter().map(named).collect()
                };
                self.mounts.push(whole(
                    *fetch,
                    absolute("/archive", top.as_deref().unwrap_or(".")),
                ));
                let extracted = members
                    .iter()
                    .try_for_each(|member| self.extract(member, *strip, &fill(into)));
                self.mounts
                    .retain(|mount| !path::is_within(&mount.dest, "/archive"));
                extracted?;
            }
            Step::MakeFolder(folder) => _ = self.made.insert(fill(folder)),
            Step::Remove(pattern) => self.remove(&fill(pattern)),
            Step::Keep { folder, only } => {
                for mount in self
                    .mounts
                    .iter_mut()
                    .filter(|mount| path::is_within(&mount.dest, folder) && !mount.is_file)
                {
                    let rules: Vec<_> = only
                        .iter()
                        .filter_map(|rule| pattern_below(&absolute(folder, rule), &mount.dest))
                        .collect();
                    mount.only = if rules.iter().any(String::is_empty) {
                        Vec::new()
                    } else {
                        rules
                    };
                }
            }
            Step::Copy {
                from,
                to,
                into,
                is_move,
            } => {
                self.copy(&fill(from), &fill(to), *into)?;
                is_move.then(|| self.remove(&fill(from)));
            }
            Step::Patch { .. } => {}
        }
        Some(())
    }

    fn extract(&mut self, member: &str, strip: usize, into: &str) -> Option<()> {
        let (from, depth) = (
            absolute("/archive", member),
            member.split_terminator('/').count(),
        );
        if strip > depth {
            let inner = matching(
                &format!("{from}{}", "/*".repeat((strip - depth).min(8))),
                &|folder| self.names(folder),
            );
            return inner
                .iter()
                .filter(|inner| self.names(inner).is_some())
                .collect::<Vec<_>>()
                .into_iter()
                .try_for_each(|inner| self.copy(inner, into, Some(false)));
        }
        let to = absolute(
            into,
            &member.split('/').skip(strip).collect::<Vec<_>>().join("/"),
        );
        if is_pattern(path::name(member)) && depth > 1 {
            self.copy(&from, path::parent(&to), Some(true))
        } else {
            self.copy_item(&from, &to)
        }
    }

    /// Adds a mount, unless the manifest could not have it beside the others: a dest is owned wholly.
    fn mount(&mut self, mount: Mount) -> Option<()> {
        if let Some(twin) = self.mounts.iter_mut().find(|other| {
            (other.fetch, &other.path, &other.dest) == (mount.fetch, &mount.path, &mount.dest)
                && !other.only.is_empty()
                && !mount.only.is_empty()
        }) {
            twin.only.extend(mount.only);
            return Some(());
        }
        let adds_to_others = !mount.only.is_empty() && self.names(&mount.dest).is_some();
        let brought = self.files(&mount);
        let hides_others = !mount.is_file
            && self.inside(&mount.dest).is_some_and(|outer| {
                self.files(&outer)
                    .iter()
                    .any(|file| !brought.contains(file))
            });
        (!adds_to_others
            && !hides_others
            && self.mounts.len() < 500
            && !self.mounts.iter().any(|other| other.dest == mount.dest))
        .then(|| self.mounts.push(mount))
    }

    fn remove(&mut self, pattern: &str) {
        self.removed.push(pattern.to_owned());
        self.made
            .retain(|made| pattern_below(pattern, made).is_none_or(|rest| !rest.is_empty()));
        self.mounts
            .retain_mut(|mount| match pattern_below(pattern, &mount.dest) {
                Some(rest) if rest.is_empty() => false,
                rest => {
                    // A shell's `*` passes over hidden files, and a manifest's does not.
                    mount.remove.extend(
                        rest.map(|rest| if rest == "*" { "[!.]*".into() } else { rest })
                            .filter(|rest| !mount.remove.contains(rest) && !mount.is_file),
                    );
                    true
                }
            });
    }

    fn copy(&mut self, from: &str, to: &str, into: Option<bool>) -> Option<()> {
        let items = if is_pattern(from) {
            matching(from, &|folder| self.names(folder))
        } else {
            vec![from.to_owned()]
        };
        let into = into.unwrap_or_else(|| items.len() > 1 || self.is_folder(to));
        let has_files = items.iter().any(|item| self.names(item).is_none());
        if let Some(source) = self.inside(path::parent(from)).filter(|_| {
            into && is_pattern(path::name(from))
                && !is_pattern(path::parent(from))
                && (has_files || items.is_empty())
        }) {
            let (pattern, hidden) = (
                path::name(from),
                self.files(&source).iter().any(|file| file.starts_with('.')),
            );
            let only = if pattern == "*"
                && !hidden
                && self.names(to).is_none()
                && source.only.is_empty()
            {
                Vec::new()
            } else {
                vec![
                    if pattern == "*" && hidden {
                        "[!.]*"
                    } else {
                        pattern
                    }
                    .to_owned(),
                ]
            };
            return self.mount(Mount {
                only,
                dest: to.to_owned(),
                ..source
            });
        }
        (!items.is_empty()).then_some(())?;
        items.iter().try_for_each(|item| {
            self.copy_item(
                item,
                &if into {
                    path::join(to, path::name(item))
                } else {
                    to.to_owned()
                },
            )
        })
    }

    /// The part of the innermost mount that lies in `folder`, as a mount of its own.
    fn inside(&self, folder: &str) -> Option<Mount> {
        let outer = self
            .mounts
            .iter()
            .filter(|mount| path::is_within(folder, &mount.dest) && !mount.is_file)
            .max_by_key(|mount| mount.dest.len())?;
        let rest = path::below(folder, &outer.dest).unwrap_or_default();
        let rebased = |rules: &[String]| {
            rules
                .iter()
                .filter_map(|rule| pattern_below(rule, rest))
                .collect::<Vec<_>>()
        };
        let only = Some(rebased(&outer.only))
            .filter(|only| !only.iter().any(String::is_empty))
            .unwrap_or_default();
        Some(Mount {
            fetch: outer.fetch,
            path: path::join(&outer.path, rest),
            only,
            remove: rebased(&outer.remove),
            dest: folder.to_owned(),
            is_file: false,
        })
    }

    fn copy_item(&mut self, from: &str, to: &str) -> Option<()> {
        let part = self.inside(from);
        let is_file = match &part {
            Some(part) if self.contents[part.fetch].is_none() => {
                [".yaml", ".yml", ".json", ".md", ".tpl"]
                    .iter()
                    .any(|ending| from.ends_with(ending))
            }
            _ => {
                self.names(from).is_none()
                    && !self
                        .mounts
                        .iter()
                        .any(|mount| mount.is_file && mount.dest == from)
            }
        };
        if is_file {
            // `only` can move a file, but not rename it.
            let exists = part.is_some_and(|part| self.contents[part.fetch].is_none())
                || self
                    .names(path::parent(from))?
                    .iter()
                    .any(|name| name == path::name(from));
            let source = self
                .inside(path::parent(from))
                .filter(|_| exists && path::name(from) == path::name(to))?;
            return self.mount(Mount {
                only: vec![path::name(from).to_owned()],
                remove: Vec::new(),
                dest: path::parent(to).to_owned(),
                ..source
            });
        }
        let others = self
            .mounts
            .iter()
            .filter(|mount| {
                path::below(&mount.dest, from).is_some() || mount.is_file && mount.dest == from
            })
            .cloned();
        let copies: Vec<Mount> = part.into_iter().chain(others).collect();
        copies.into_iter().try_for_each(|mount| {
            self.mount(Mount {
                dest: path::join(to, path::below(&mount.dest, from).unwrap_or_default()),
                ..mount
            })
        })
    }
}
