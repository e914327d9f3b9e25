//! A Makefile's targets. Make says which scripts would run, and the shell what they do.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::base::path;
use crate::commands::import::recipe::paths::{WorkingDir, absolute};
use crate::commands::import::recipe::shell::Interpreter;
use crate::commands::import::recipe::simulate::{self, Mount};
use crate::commands::import::recipe::{Presence, Recipe, RecipeFs, make};
use crate::model::layout::Shape;

/// Whatever this target downloads is taken to be vendored.
const USUAL_TARGET: &str = "update";

/// A command that downloads has one of these in it.
const DOWNLOADING_WORDS: [&str; 7] = [
    " pull",
    " fetch",
    " clone",
    "curl",
    "wget",
    "kustomize",
    "timoni",
];

/// A target that may vendor charts.
struct Candidate {
    recipe: Recipe,
    charts: Vec<Mount>,
}

/// What `make target` does with the Makefile at `file`. `number` tells it from the other targets.
pub(crate) fn read(file: &str, target: &str, number: usize, fs: &dyn RecipeFs) -> Recipe {
    let mut interpreter = Interpreter::new(path::parent(file), fs);
    let followed = follow(&mut interpreter, file, target, number, fs);
    let recipe = Recipe {
        target: Some(followed),
        ..interpreter.finish()
    };
    if recipe.unread_downloads.is_empty() {
        return recipe;
    }
    // The name of a repository may come from a target that the user is to run first.
    let mut interpreter = Interpreter::new(path::parent(file), fs);
    *interpreter.helm_aliases() = all_helm_aliases(file, fs);
    follow(&mut interpreter, file, target, number, fs);
    Recipe {
        target: recipe.target,
        ..interpreter.finish()
    }
}

fn all_helm_aliases(file: &str, fs: &dyn RecipeFs) -> HashMap<String, String> {
    let mut interpreter = Interpreter::new(path::parent(file), fs);
    for target in targets_with(&["repo add"], file, fs) {
        follow(&mut interpreter, file, &target, 0, fs);
    }
    interpreter.helm_aliases().clone()
}

fn targets_with(words: &[&str], file: &str, fs: &dyn RecipeFs) -> Vec<String> {
    let cwd = WorkingDir::of_file(file, fs);
    let mut interpreter = Interpreter::new(&cwd.path, fs);
    let mut shell_output = |script: &str| interpreter.output_of(script);
    make::targets_with(words, file, cwd, &mut shell_output)
}

/// Has `interpreter` read the scripts of `target`.
fn follow(
    interpreter: &mut Interpreter<'_>,
    file: &str,
    target: &str,
    number: usize,
    fs: &dyn RecipeFs,
) -> make::Target {
    let cwd = WorkingDir::of_file(file, fs);
    // A variable that is set with `=` runs its `$(shell …)` at each use, and must get the same
    // mark each time.
    let mut outputs = HashMap::new();
    let mut shell_output = |script: &str| {
        outputs
            .entry(script.to_owned())
            .or_insert_with(|| interpreter.output_of(script))
            .clone()
    };
    let (mut target, invocations) = make::invocations(file, target, cwd, &mut shell_output);
    target.number = number;

    for mut invocation in invocations {
        invocation.script.id.target = number;
        interpreter.run(invocation.script, invocation.environment);
    }
    target
}

/// The recipe of `wanted`; or else those of `update` and of each other target that vendors a chart.
pub(super) fn read_all(file: &str, wanted: Option<&str>, fs: &dyn RecipeFs) -> Vec<Recipe> {
    let first = read(file, wanted.unwrap_or(USUAL_TARGET), 1, fs);
    let mut taken = Vec::from_iter(simulate::predict(&first, fs).into_iter().map(|it| it.dest));
    let mut recipes = Vec::new();
    if first.is_vendoring || first.generator.is_some() {
        recipes.push(first);
    }
    if wanted.is_some() {
        return recipes;
    }
    let mut candidates = candidates(file, fs);
    let dests = candidates
        .iter()
        .flat_map(|it| &it.charts)
        .map(|chart| chart.dest.clone());
    for dest in Vec::from_iter(dests) {
        if !taken.contains(&dest)
            && let Some(index) = best_for(&dest, &candidates, &taken)
        {
            let Candidate { recipe, charts } = candidates.remove(index);
            taken.extend(charts.into_iter().map(|chart| chart.dest));
            recipes.push(recipe);
        }
    }
    candidates.sort_by_key(|it| script_count(&it.recipe));
    for Candidate { mut recipe, .. } in candidates {
        let is_new = recipes
            .iter()
            .all(|other| generator_line(other) != generator_line(&recipe));
        if is_new && generates_from_upstream(&recipe, path::parent(file), fs) {
            recipe.steps.clear();
            recipe.untranslated = Vec::from_iter(recipe.generator.clone());
            recipes.push(recipe);
        }
    }
    recipes
}

fn candidates(file: &str, fs: &dyn RecipeFs) -> Vec<Candidate> {
    let mut targets = targets_with(&DOWNLOADING_WORDS, file, fs);
    targets.retain(|target| target != USUAL_TARGET);
    let mut candidates = Vec::new();
    for (target, number) in targets.iter().zip(2..) {
        let mut recipe = read(file, target, number, fs);
        let mounts = simulate::predict(&recipe, fs);
        let mut charts = mounts.clone();
        charts.retain(|mount| is_vendored_chart(mount, &recipe, fs));
        // Such a target often installs its tools first.
        let kept = mounts.iter().filter(|mount| mount.presence(fs).is_kept());
        let wanted = Vec::from_iter(kept.chain(&charts).map(|mount| mount.fetch));
        recipe.retain_fetches(|fetch| wanted.contains(&fetch));
        candidates.push(Candidate { recipe, charts });
    }
    candidates
}

/// An archive that git ignores is only a cache of downloads.
fn is_vendored_chart(mount: &Mount, recipe: &Recipe, fs: &dyn RecipeFs) -> bool {
    let is_packaged = recipe.fetches[mount.fetch].source.serves_packaged_charts();
    let has_chart = |folder: &str| fs.read(&path::join(folder, "Chart.yaml")).is_some();
    let names = fs.names(&mount.dest).unwrap_or_default();
    let holds_chart = has_chart(&mount.dest)
        || names
            .iter()
            .any(|name| has_chart(&path::join(&mount.dest, name)));
    match mount.presence(fs) {
        Presence::Tracked | Presence::Untracked => is_packaged || holds_chart,
        Presence::Ignored => mount.shape == Shape::Folder && (is_packaged || holds_chart),
        Presence::Absent => false,
    }
}

/// Of the targets that put a chart at `dest`, the one that does most to it and least besides.
fn best_for(dest: &str, candidates: &[Candidate], taken: &[String]) -> Option<usize> {
    let rank = |(index, candidate): (usize, &Candidate)| {
        let chart = candidate.charts.iter().find(|chart| chart.dest == dest)?;
        let repeats_another = candidate
            .charts
            .iter()
            .any(|chart| taken.contains(&chart.dest));
        Some((
            repeats_another,
            Reverse(chart.change_count()),
            script_count(&candidate.recipe),
            index,
        ))
    };
    let (.., index) = candidates.iter().enumerate().filter_map(rank).min()?;
    Some(index)
}

fn script_count(recipe: &Recipe) -> usize {
    recipe.target.as_ref().map_or(0, make::Target::script_count)
}

fn generator_line(recipe: &Recipe) -> Option<(&str, usize)> {
    recipe
        .generator
        .as_ref()
        .map(|place| (place.file.as_str(), place.line))
}

/// Most calls of kustomize build the project's own manifests, or deploy them.
fn generates_from_upstream(recipe: &Recipe, folder: &str, fs: &dyn RecipeFs) -> bool {
    let Some(place) = &recipe.generator else {
        return false;
    };
    let is_remote = |text: &str| text.contains("://") || text.contains("github.com/");
    let has_remote_base = |word: &str| {
        let file = absolute(folder, &format!("{word}/kustomization.yaml"));
        let text = fs.read(&file).unwrap_or_default();
        let mut items = text.lines().filter(|it| it.trim_start().starts_with("- "));
        items.any(is_remote)
    };
    let words = Vec::from_iter(place.text.split_whitespace());
    let is_output =
        |word: &&str| word.contains('>') || *word == "-o" || word.starts_with("--output");
    words.iter().any(is_output) && words.iter().any(|it| is_remote(it) || has_remote_base(it))
}
