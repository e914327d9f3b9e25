//! Finds import circles among sibling modules.
//!
//! What a module's descendants use counts as used by the module. A child and its parent may use
//! each other. Tests may use anything, as a round trip needs both the reader and the writer.

use std::collections::{BTreeMap, BTreeSet};

use crate::parse::Segments;
use crate::project::Project;
use crate::rules::Offenders;

/// That one module uses a sibling.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Dependency {
    user: Segments,
    used: Segments,
}

/// Each dependency, with the places that cause it.
type Graph = BTreeMap<Dependency, Offenders>;

pub(crate) fn imports_in_circles(project: &Project) -> Offenders {
    let graph = graph(project);
    let mut offenders = Offenders::new();
    for (dependency, places) in &graph {
        if !reaches(&graph, &dependency.used, &dependency.user) {
            continue;
        }
        let user = dependency.user[1..].join("::");
        let used = dependency.used.last().unwrap();
        for place in places {
            offenders.insert(format!("{user} -> {used}: {place}"));
        }
    }
    offenders
}

fn graph(project: &Project) -> Graph {
    let mut graph = Graph::new();
    for reference in project.references() {
        if reference.is_in_test {
            continue;
        }
        for path in &reference.route {
            if let Some(module) = project.module_of(path)
                && let Some(dependency) = between_siblings(&reference.from.path, &module.path)
            {
                let name = project.item_name(reference.target());
                let places = graph.entry(dependency).or_default();
                places.insert(format!("{}: {name}", reference.from.file));
            }
        }
    }
    graph
}

/// The two siblings at which the paths of two modules part. There are none if one is in the other.
fn between_siblings(user: &[String], used: &[String]) -> Option<Dependency> {
    let fork = user.iter().zip(used).position(|(a, b)| a != b)?;
    Some(Dependency {
        user: user[..=fork].to_vec(),
        used: used[..=fork].to_vec(),
    })
}

fn reaches(graph: &Graph, start: &Segments, goal: &Segments) -> bool {
    let mut seen = BTreeSet::from([start]);
    let mut pending = vec![start];
    while let Some(module) = pending.pop() {
        for dependency in graph.keys() {
            if dependency.user == *module && seen.insert(&dependency.used) {
                pending.push(&dependency.used);
            }
        }
    }
    seen.contains(goal)
}
