//! One seed's folders, and the shell through which everything in them is changed, so that the
//! transcript replays exactly what happened.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use fastrand::Rng;

use super::history::Commits;
use super::releases::Texts;
use super::setup::{self, Setup};
use super::tally::{Counts, Event};
use crate::support::{Run, Sandbox};

/// Whose clone the commands run in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Person {
    User,
    Teammate,
}

impl Person {
    fn folder(self) -> &'static str {
        match self {
            Person::User => "work",
            Person::Teammate => "teammate",
        }
    }
}

pub(super) struct World<'a> {
    pub(super) setup: &'a Setup,
    pub(super) sandbox: Sandbox,
    pub(super) random: Rng,
    pub(super) person: Person,
    pub(super) transcript: Vec<String>,
    pub(super) counts: Counts,
    /// The commits that the clone had when each package's latest upgrade first stopped.
    pub(super) commits_at_stop: BTreeMap<(Person, String), Commits>,
    /// The tokens that `--force` discarded, and that only an upgrade's state still has.
    pub(super) discarded: BTreeSet<String>,
    last_number: u32,
}

impl<'a> World<'a> {
    pub(super) fn new(seed: u64, setups: &'a [Setup]) -> World<'a> {
        let mut random = Rng::with_seed(seed);
        let setup = choose_weighted(&mut random, setups, |setup| setup.weight);
        let sandbox = setup::sandbox();
        copy_folder(&setup.original.work, &sandbox.work);
        if setup.is_in_git {
            let remote = setup.original.root.join("remote.git");
            copy_folder(&remote, &sandbox.root.join("remote.git"));
        }
        World {
            setup,
            sandbox,
            random,
            person: Person::User,
            transcript: Vec::new(),
            counts: Counts::new(),
            commits_at_stop: BTreeMap::new(),
            discarded: BTreeSet::new(),
            last_number: 0,
        }
    }

    /// Runs one line of shell, which may fail.
    pub(super) fn shell(&mut self, line: &str) -> Run {
        let run = self.sandbox.sh(line);
        self.transcript.push(line.to_owned());
        if run.code != 0 {
            self.annotate(&format!("exit {}", run.code));
        }
        run
    }

    /// Adds a comment to the transcript's last line.
    pub(super) fn annotate(&mut self, comment: &str) {
        *self.transcript.last_mut().unwrap() += &format!("  # {comment}");
    }

    pub(super) fn switch_to(&mut self, person: Person) {
        self.person = person;
        self.sandbox.work = self.sandbox.root.join(person.folder());
        self.transcript.push(format!("cd ../{}", person.folder()));
    }

    /// The teammate only supplies commits, so what happens there proves too little to count.
    pub(super) fn count(&mut self, event: Event) {
        if self.person == Person::User {
            *self.counts.entry(event).or_default() += 1;
        }
    }

    /// A new number for a token or a name. They sort as text in the order in which they are made.
    pub(super) fn unique_number(&mut self) -> String {
        self.last_number += 1;
        format!("{:03}", self.last_number)
    }

    pub(super) fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    pub(super) fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        self.random.choice(Vec::from_iter(items))
    }

    /// The files in a folder and below it, but not in `.git`, by their path from that folder.
    pub(super) fn texts(&self, folder: &str) -> Texts {
        let mut texts = Texts::new();
        for (path, (_, bytes)) in self.sandbox.files(folder) {
            texts.insert(path, String::from_utf8_lossy(&bytes).into_owned());
        }
        texts
    }

    /// The innermost package that holds `path`.
    pub(super) fn owner(&self, path: &str) -> Option<&'static str> {
        let mut packages = self.setup.packages.iter().copied();
        packages.rfind(|package| path.starts_with(&join(package, "")))
    }

    pub(super) fn has_stopped_upgrade(&self, package: &str) -> bool {
        self.sandbox
            .exists(&join(package, ".chartpatch/upgrade.json"))
    }
}

/// A path of a package, from where the user stands.
pub(super) fn join(package: &str, path: &str) -> String {
    if package == "." {
        return path.to_owned();
    }
    format!("{package}/{path}")
}

/// The command line that runs chartpatch in a package.
pub(super) fn chartpatch_in(package: &str, arguments: &str) -> String {
    if package == "." {
        return format!("chartpatch {arguments}");
    }
    format!("chartpatch -C {package} {arguments}")
}

pub(super) fn choose_weighted<'a, T>(
    random: &mut Rng,
    items: &'a [T],
    weight: impl Fn(&T) -> u32,
) -> &'a T {
    let mut ticket = random.u32(..items.iter().map(&weight).sum::<u32>());
    for item in items {
        if ticket < weight(item) {
            return item;
        }
        ticket -= weight(item);
    }
    unreachable!("the ticket is below the sum of the weights")
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let entry = entry.unwrap();
        let copy = to.join(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            copy_folder(&entry.path(), &copy);
        } else {
            fs::copy(entry.path(), copy).unwrap();
        }
    }
}
