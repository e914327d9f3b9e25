//! What each command of a recipe means. Every function here gives `None` for what it cannot translate.

use super::interpret::{Call, Interpreter};
use super::{Step, absolute, name_matches, tags};
use crate::base::{address, path};
use crate::model::chart::reference;
use crate::model::source::{Source, SourceKind};

/// Commands that change no file.
const HARMLESS: [&str; 17] = [
    "true", ":", "echo", "printf", "set", "export", "local", "readonly", "unset", "trap", "exit",
    "test", "[", "[[", "command", "which", "ls",
];

/// A command's arguments, sorted as getopt would.
struct Arguments {
    options: Vec<(String, Option<String>)>,
    operands: Vec<String>,
}

impl Arguments {
    /// `valued` lists the options that take a value, by their short or long name.
    fn parse(words: &[String], valued: &str) -> Arguments {
        let (mut parsed, mut words) = (
            Arguments {
                options: Vec::new(),
                operands: Vec::new(),
            },
            words.iter().cloned(),
        );
        let takes_value = |name: &str| valued.split(' ').any(|known| known == name);
        while let Some(word) = words.next() {
            if word == "--" {
                parsed.operands.extend(words.by_ref());
            } else if let Some(long) = word.strip_prefix("--") {
                let (name, value) = long
                    .split_once('=')
                    .map_or((long, None), |(name, value)| (name, Some(value.to_owned())));
                parsed.options.push((
                    name.to_owned(),
                    value.or_else(|| takes_value(name).then(|| words.next()).flatten()),
                ));
            } else if let Some(letters) =
                word.strip_prefix('-').filter(|letters| !letters.is_empty())
            {
                for (at, letter) in letters.char_indices() {
                    let attached = Some(letters[at + letter.len_utf8()..].to_owned())
                        .filter(|rest| !rest.is_empty());
                    let value =
                        takes_value(&letter.to_string()).then(|| attached.or_else(|| words.next()));
                    parsed
                        .options
                        .push((letter.to_string(), value.clone().flatten()));
                    if value.is_some() {
                        break;
                    }
                }
            } else {
                parsed.operands.push(word);
            }
        }
        parsed
    }

    fn named(
        &self,
        names: &'static str,
    ) -> impl DoubleEndedIterator<Item = &(String, Option<String>)> {
        self.options
            .iter()
            .filter(move |(name, _)| names.split(' ').any(|known| known == name))
    }

    fn has(&self, names: &'static str) -> bool {
        self.named(names).next().is_some()
    }

    fn value(&self, names: &'static str) -> Option<&str> {
        self.named(names).next_back()?.1.as_deref()
    }

    fn operands(&self) -> Vec<&str> {
        self.operands.iter().map(String::as_str).collect()
    }
}

impl Interpreter<'_> {
    fn step(&mut self, step: Step) {
        self.recipe.steps.push((self.place.clone(), step));
    }

    fn at(&self, given: &str) -> String {
        absolute(&self.folder, given)
    }

    /// A URL as it is, and a path as the manifest would give it.
    fn address(&self, given: &str) -> String {
        if address::scheme(given).is_some() || given.contains(':') {
            given.to_owned()
        } else {
            path::relative(&self.home, &self.at(given))
        }
    }

    fn fetch(&mut self, name: &str, source: Source, revision: Option<&str>) -> usize {
        let lookup = tags::lookup_in(source.address()).or(revision.and_then(tags::lookup_in));
        let fetch = self.recipe.fetch(name, source, revision);
        self.recipe.fetches[fetch].track =
            lookup.and_then(|lookup| self.lookups.get(lookup)?.clone());
        fetch
    }

    pub(super) fn perform(&mut self, calls: &[Call]) -> Option<()> {
        let calls: Vec<&Call> = calls
            .iter()
            .filter(|call| {
                !(["gunzip", "gzip", "zcat"].contains(&call.program.as_str()) && calls.len() == 3)
            })
            .collect();
        match (
            &calls[..],
            calls.first()?.program.as_str(),
            calls.last()?.program.as_str(),
        ) {
            ([download, tar], "curl" | "wget", "tar" | "gtar" | "bsdtar") => {
                self.tar(tar, Some(download))
            }
            ([cat, patch], "cat", "patch" | "git") => cat
                .arguments
                .iter()
                .flat_map(|word| self.existing(word))
                .collect::<Vec<_>>()
                .iter()
                .try_for_each(|file| self.patch(patch, Some(file))),
            ([call], program, _) => match program {
                "helm" | "helm3" => self.helm(call),
                "curl" | "wget" => self.download(call).and_then(|(fetch, file)| {
                    file.map(|file| self.step(Step::Save { fetch, file }))
                }),
                "tar" | "gtar" | "bsdtar" => self.tar(call, None),
                "git" if call.arguments.iter().any(|word| word == "apply") => {
                    self.patch(call, call.input.as_deref())
                }
                "git" => self.git(call),
                "patch" | "gpatch" => self.patch(call, call.input.as_deref()),
                _ => self.file_command(call),
            },
            (all, _, _) => all
                .iter()
                .all(|call| {
                    (HARMLESS.contains(&call.program.as_str())
                        || call.program == "grep"
                        || call.arguments.starts_with(&["repo".into()]))
                        && call.output.is_none()
                })
                .then_some(()),
        }
    }

    fn file_command(&mut self, call: &Call) -> Option<()> {
        let arguments = Arguments::parse(&call.arguments, "t target-directory m d");
        match (call.program.as_str(), &arguments.operands()[..]) {
            (program, _) if HARMLESS.contains(&program) && call.output.is_none() => {}
            ("cd" | "pushd", [folder]) => self.folder = self.at(folder),
            ("popd", _) => self.folder = self.home.clone(),
            ("rmdir", _) => {}
            ("mkdir", folders) => folders
                .iter()
                .for_each(|folder| self.step(Step::MakeFolder(self.at(folder)))),
            // What a command would have listed is not known.
            ("rm", paths)
                if paths
                    .iter()
                    .all(|path| tags::bare(path).is_none_or(|bare| bare.chars().count() > 1)) =>
            {
                paths
                    .iter()
                    .for_each(|path| self.step(Step::Remove(self.at(path))))
            }
            ("unzip", [file, members @ ..]) => {
                let (fetch, members) = (
                    self.saved(file)?,
                    members
                        .iter()
                        .map(|member| member.trim_end_matches("/*").to_owned())
                        .collect(),
                );
                self.step(Step::Extract {
                    fetch,
                    members,
                    strip: 0,
                    into: self.at(arguments.value("d").unwrap_or(".")),
                });
            }
            (program @ ("mv" | "cp" | "rsync"), operands) => {
                let (to, sources) = arguments
                    .value("t target-directory")
                    .map(|to| (to, operands))
                    .or(operands.split_last().map(|(to, sources)| (*to, sources)))?;
                for from in sources {
                    let contents =
                        from.ends_with("/.") || program == "rsync" && from.ends_with('/');
                    let many = sources.len() > 1
                        || arguments.has("t target-directory")
                        || program == "rsync";
                    let into = if contents || arguments.has("T no-target-directory") {
                        Some(false)
                    } else {
                        many.then_some(true)
                    };
                    self.step(Step::Copy {
                        from: self.at(from),
                        to: self.at(to),
                        into,
                        is_move: program == "mv",
                    });
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn helm(&mut self, call: &Call) -> Option<()> {
        let arguments = Arguments::parse(
            &call.arguments,
            "repo version untardir destination d username password keyring ca-file cert-file key-file repository-config repository-cache registry-config",
        );
        let chart = match arguments.operands()[..] {
            ["repo", "add", alias, url] => {
                return Some(_ = self.aliases.insert(alias.into(), url.into()));
            }
            ["repo" | "registry" | "version" | "search", ..] => return Some(()),
            ["pull" | "fetch", chart] => chart.to_owned(),
            _ => return None,
        };
        let alias = |name: &str| {
            self.aliases
                .get(name)
                .cloned()
                .or_else(|| self.surroundings.alias(name))
        };
        let repo = arguments.value("repo").map(|repo| self.address(repo));
        let request =
            reference::of_helm(&chart, repo.as_deref(), arguments.value("version"), &alias).ok()?;
        let fetch = self.fetch(&request.name, request.source, request.version.as_deref());
        self.recipe.fetches[fetch].digest = request.digest;
        let folder = self.at(arguments.value("destination d").unwrap_or("."));
        let into = absolute(&folder, arguments.value("untardir").unwrap_or("."));
        let version = request
            .version
            .filter(|version| crate::base::version::is_exact(version))
            .unwrap_or_else(|| "0".into());
        self.step(
            match arguments.has("untar") && arguments.value("untar") != Some("false") {
                true => Step::Extract {
                    fetch,
                    members: Vec::new(),
                    strip: 0,
                    into,
                },
                false => Step::Save {
                    fetch,
                    file: format!("{folder}/{}-{version}.tgz", request.name),
                },
            },
        );
        Some(())
    }

    /// The download of a `curl` or `wget`, and the file that it is saved as, unless it is printed.
    fn download(&mut self, call: &Call) -> Option<(usize, Option<String>)> {
        let is_curl = call.program == "curl";
        let valued = if is_curl {
            "o output H header u user A m max-time retry retry-delay connect-timeout proto X x url output-dir"
        } else {
            "O output-document P directory-prefix header t tries T timeout o"
        };
        let arguments = Arguments::parse(&call.arguments, valued);
        let url = arguments
            .operands()
            .into_iter()
            .chain(arguments.value("url"))
            .find(|operand| address::scheme(operand).is_some())?;
        let own_name = || {
            path::join(
                arguments
                    .value("P directory-prefix output-dir")
                    .unwrap_or("."),
                path::name(url),
            )
        };
        let file = match arguments.value(if is_curl {
            "o output"
        } else {
            "O output-document"
        }) {
            Some("-") => call.output.clone(),
            Some(file) => Some(file.to_owned()),
            None if is_curl && !arguments.has("O remote-name") => call.output.clone(),
            None => Some(own_name()),
        };
        Some((
            self.fetch("", Source::new(SourceKind::File, url), None),
            file.map(|file| self.at(&file)),
        ))
    }

    /// The download that was saved as `file`, now known to be an archive.
    fn saved(&mut self, file: &str) -> Option<usize> {
        let wanted = self.at(file);
        let is_it = |saved: &str| {
            path::parent(saved) == path::parent(&wanted)
                && (name_matches(path::name(&wanted), path::name(saved))
                    || saved
                        .strip_suffix("0.tgz")
                        .is_some_and(|stem| wanted.starts_with(stem)))
        };
        let at = self
            .recipe
            .steps
            .iter()
            .rposition(|(_, step)| matches!(step, Step::Save { file, .. } if is_it(file)))?;
        let Step::Save { fetch, .. } = self.recipe.steps.remove(at).1 else {
            return None;
        };
        Some(self.as_archive(fetch))
    }

    fn as_archive(&mut self, fetch: usize) -> usize {
        let source = &mut self.recipe.fetches[fetch].source;
        if let Source::File(address) = source {
            *source = Source::Archive(address.clone());
        }
        fetch
    }

    fn tar(&mut self, call: &Call, piped: Option<&Call>) -> Option<()> {
        // In the old style, `xzfC a b`, the letters come first and their values after.
        let mut words = call.arguments.clone();
        if !words.first()?.starts_with('-') {
            let (letters, mut rest) = (words.remove(0), words.into_iter());
            words = letters
                .chars()
                .flat_map(|letter| {
                    [
                        Some(format!("-{letter}")),
                        "fC".contains(letter).then(|| rest.next()).flatten(),
                    ]
                })
                .flatten()
                .collect();
            words.extend(rest);
        }
        let arguments = Arguments::parse(
            &words,
            "f file C directory strip strip-component strip-components exclude transform xform",
        );
        (arguments.has("x extract get") && !arguments.has("O to-stdout transform xform"))
            .then_some(())?;
        let strip = arguments
            .value("strip strip-component strip-components")
            .map_or(Some(0), |number| number.parse().ok())?;
        let fetch = match piped {
            Some(download) => self
                .download(download)
                .map(|(fetch, _)| self.as_archive(fetch))?,
            None => self.saved(
                arguments
                    .value("f file")
                    .filter(|file| *file != "-")
                    .or(call.input.as_deref())?,
            )?,
        };
        let members = arguments
            .operands
            .iter()
            .map(|member| {
                member
                    .trim_start_matches("./")
                    .trim_end_matches("/*")
                    .trim_end_matches('/')
                    .to_owned()
            })
            .collect();
        let into = self.at(arguments.value("C directory").unwrap_or("."));
        self.step(Step::Extract {
            fetch,
            members,
            strip,
            into: into.clone(),
        });
        for excluded in arguments
            .named("exclude")
            .filter_map(|(_, pattern)| pattern.as_deref())
        {
            self.step(Step::Remove(format!(
                "{into}/**/{}",
                path::name(excluded.trim_end_matches("/*").trim_end_matches('/'))
            )));
        }
        Some(())
    }

    fn git(&mut self, call: &Call) -> Option<()> {
        let arguments = Arguments::parse(
            &call.arguments,
            "C c b branch depth filter origin o revision",
        );
        let folder = self.at(arguments.value("C").unwrap_or("."));
        match arguments.operands()[..] {
            ["clone", url, ref dest @ ..] => {
                let dest = absolute(
                    &folder,
                    dest.first()
                        .unwrap_or(&path::name(url.trim_end_matches('/')).trim_end_matches(".git")),
                );
                let fetch = self.fetch(
                    "",
                    Source::new(SourceKind::Git, &self.address(url)),
                    arguments.value("b branch revision").or(Some("HEAD")),
                );
                self.step(Step::Place { fetch, dest });
            }
            ["checkout" | "switch" | "reset", revision] => {
                let cloned = |step: &Step| {
                    if let Step::Place { fetch, dest } = step {
                        (*dest == folder).then_some(*fetch)
                    } else {
                        None
                    }
                };
                let fetch = self
                    .recipe
                    .steps
                    .iter()
                    .rev()
                    .find_map(|(_, step)| cloned(step))?;
                self.recipe.fetches[fetch].revision = Some(
                    revision
                        .trim_start_matches("tags/")
                        .trim_start_matches("origin/")
                        .to_owned(),
                );
            }
            ["sparse-checkout" | "fetch" | "status" | "diff" | "add", ..] => {}
            _ => return None,
        }
        Some(())
    }

    /// `patch` or `git apply`. `input` is the file that it reads, unless it names one.
    fn patch(&mut self, call: &Call, input: Option<&str>) -> Option<()> {
        let is_git = call.program == "git";
        let arguments = Arguments::parse(
            &call.arguments,
            if is_git {
                "p C directory whitespace"
            } else {
                "p strip i input d directory F fuzz r reject-file V B z o output"
            },
        );
        if arguments.has("dry-run check") {
            return Some(());
        }
        (!arguments.has("R reverse o output")).then_some(())?;
        let (start, operands) = (
            self.at(arguments
                .value(if is_git { "C" } else { "d directory" })
                .unwrap_or(".")),
            arguments.operands(),
        );
        let named: Vec<&str> = if is_git {
            operands
                .iter()
                .skip(1)
                .copied()
                .filter(|file| *file != "-")
                .collect()
        } else {
            arguments
                .value("i input")
                .or(operands.get(1).copied())
                .into_iter()
                .collect()
        };
        let files: Vec<String> = if named.is_empty() {
            vec![self.at(input?)]
        } else {
            named.iter().map(|file| absolute(&start, file)).collect()
        };
        let strip = arguments
            .value("p strip")
            .and_then(|number| number.parse().ok())
            .or(is_git.then_some(1));
        let folder = absolute(
            &start,
            arguments
                .value("directory")
                .filter(|_| is_git)
                .unwrap_or("."),
        );
        for file in files
            .iter()
            .flat_map(|file| self.existing(file))
            .collect::<Vec<_>>()
        {
            self.step(Step::Patch {
                file,
                strip,
                folder: folder.clone(),
            });
        }
        Some(())
    }
}
