//! `--rewrite`: decides what becomes of each command of the imported Make targets.

use std::collections::BTreeMap;

use super::capture::{self, FrozenStep};
use super::draft::{Draft, ImportedTarget, ReleaseChoice};
use super::fit::Fitted;
use super::recipe::make::rewrite::{self, Fate, NotRewritten, Rewrite};
use super::recipe::{self, CommandId, LocatedStep, RecipeFs, RecipeLine, RecipeStep};
use super::working_tree::{WorkingTree, rooted, virtual_path};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::wording::shell_word;
use crate::effects::transaction::Plan;

/// The rewriting of one package's Makefile.
pub(super) struct MakefileRewrite<'a> {
    pub(super) working_tree: WorkingTree<'a>,
    pub(super) draft: &'a Draft,
    pub(super) fitted: &'a Fitted<'a, 'a>,
    /// Where the work of the frozen commands is.
    pub(super) patch: &'a str,
}

impl MakefileRewrite<'_> {
    /// Plans the new text of `file`, which has the draft's targets. Gives notes on what stays.
    pub(super) fn plan(&self, file: &str, plan: &mut Plan) -> Result<Vec<String>, NotRewritten> {
        let path = TreePath::parse(path::name(file)).map_err(|_| NotRewritten::Unreadable)?;
        let Ok(Some(old)) = self.working_tree.snapshot.file(&path, Limit::Patch) else {
            return Err(NotRewritten::Unreadable);
        };
        let text = str::from_utf8(old.bytes()).map_err(|_| NotRewritten::Unreadable)?;
        if let Some(place) = self.draft.unread_downloads.first() {
            return Err(NotRewritten::UnreadDownload(place.line));
        }
        let mut rewrites = Vec::new();
        for imported in &self.draft.targets {
            if let Some(target) = &imported.recipe.target {
                rewrites.push(Rewrite {
                    target,
                    fates: self.fates(imported, target.number)?,
                    new_commands: self.new_commands(imported)?,
                });
            }
        }
        let new = rewrite::apply(&virtual_path(file), text, &rewrites)?;
        plan.put_text(&path, Some(&old), new.as_bytes());
        plan.keep_copy(&path, &old);

        let mut notes = self.leftover_versions(&path, &new);
        for place in capture::suspects(self.fitted) {
            notes.push(format!(
                "{path} still runs `{}`; if that made what {} has now, take it out",
                place.shown(),
                self.patch
            ));
        }
        Ok(notes)
    }

    /// A variable that held a chart's version looks as if it still chose the release.
    fn leftover_versions(&self, path: &TreePath, text: &str) -> Vec<String> {
        let mut notes = Vec::new();
        for chart in &self.draft.charts {
            let Some(version) = &chart.request.version else {
                continue;
            };
            let bare = version.trim_start_matches('v');
            let is_assignment = |line: &str| !line.starts_with(['\t', '#']) && line.contains('=');
            let mut lines = text.lines();
            if let Some(index) = lines.position(|it| is_assignment(it) && it.contains(bare)) {
                notes.push(format!(
                    "line {} of {path} no longer chooses the release; \
                     move to another with `chartpatch upgrade --to VERSION`",
                    index + 1
                ));
            }
        }
        notes.dedup();
        notes
    }

    /// `number` is that of the target.
    fn fates(
        &self,
        imported: &ImportedTarget,
        number: usize,
    ) -> Result<BTreeMap<CommandId, Fate>, NotRewritten> {
        let mut untranslated = Vec::from_iter(&self.fitted.proposal.untranslated);
        untranslated.retain(|place| place.id.target == number);
        let mut fates = BTreeMap::new();
        let mut add = |id: CommandId, fate: Fate| {
            let earlier = fates.entry(id).or_insert_with(|| fate.clone());
            if *earlier != fate {
                *earlier = Fate::Mixed;
            }
        };
        for LocatedStep { place, step } in &imported.recipe.steps {
            if untranslated
                .iter()
                .any(|other| other.is_same_command(place))
            {
                continue;
            }
            if is_for_vendoring(step, imported) {
                add(place.id, Fate::Replaced);
            } else {
                add(place.id, Fate::Kept);
            }
        }
        let frozen = capture::frozen_steps(self.fitted);
        for place in untranslated {
            add(place.id, self.untranslated_fate(place, imported, &frozen)?);
        }
        Ok(fates)
    }

    fn untranslated_fate(
        &self,
        place: &RecipeLine,
        imported: &ImportedTarget,
        frozen: &[FrozenStep],
    ) -> Result<Fate, NotRewritten> {
        if frozen.iter().any(|step| step.place == *place) {
            if self.changes_own_files(place, imported) {
                return Ok(Fate::Mixed);
            }
            return Ok(Fate::Frozen(self.patch.to_owned()));
        }
        let additions = self.fitted.proposal.additions.iter();
        let mut translated = additions.filter_map(|addition| addition.place.as_ref());
        if translated.any(|other| other.is_same_command(place)) {
            return Ok(Fate::Mixed);
        }
        if uses_temporary_files(imported, place) {
            return Err(NotRewritten::NeedsTemporaryFolder(place.line));
        }
        Ok(Fate::Kept)
    }

    fn changes_own_files(&self, place: &RecipeLine, imported: &ImportedTarget) -> bool {
        place.paths.iter().any(|named| {
            let is_vendored = |dest: &String| recipe::overlaps(named, dest);
            self.working_tree.presence(named).is_kept() && !imported.dests.iter().any(is_vendored)
        })
    }

    /// With other targets beside it, or charts of several kinds, each command names its chart.
    fn new_commands(&self, imported: &ImportedTarget) -> Result<Vec<String>, NotRewritten> {
        let mut places = String::new();
        if !imported.siblings.is_empty() {
            places += " .";
        }
        for sibling in &imported.siblings {
            places += &format!(" {}", shell_word(sibling));
        }
        let first = &imported.charts[0].choice;
        let is_uniform = imported.charts.iter().all(|chart| chart.choice == *first);
        if is_uniform && imported.charts.len() == self.draft.charts.len() {
            return Ok(vec![format!("{}{places}", command_for(first))]);
        }
        let mut commands = Vec::new();
        for chart in &imported.charts {
            let mut all = self.draft.targets.iter().flat_map(|target| &target.charts);
            if all.any(|other| other.name == chart.name && other.choice != chart.choice) {
                return Err(NotRewritten::SharedName(chart.name.clone()));
            }
            let name = shell_word(&chart.name);
            let line = format!("{} --chart {name}{places}", command_for(&chart.choice));
            if !commands.contains(&line) {
                commands.push(line);
            }
        }
        Ok(commands)
    }
}

fn command_for(choice: &ReleaseChoice) -> String {
    match choice {
        ReleaseChoice::Fixed => "chartpatch update".to_owned(),
        ReleaseChoice::Latest => "chartpatch upgrade".to_owned(),
        ReleaseChoice::Moving(name) => format!("chartpatch upgrade --to {}", shell_word(name)),
    }
}

/// Deleting and making folders may serve the commands that stay.
fn is_for_vendoring(step: &RecipeStep, imported: &ImportedTarget) -> bool {
    let (RecipeStep::Remove(pattern) | RecipeStep::MakeFolder(pattern)) = step else {
        return true;
    };
    let dests = imported.dests.iter().map(String::as_str);
    let mut places = dests.chain(download_places(imported));
    rooted(pattern).is_none()
        || pattern.ends_with(".tgz")
        || places.any(|place| recipe::overlaps(pattern, place))
}

/// Whether the command at `place` names a folder outside the repository that a download went to.
fn uses_temporary_files(imported: &ImportedTarget, place: &RecipeLine) -> bool {
    download_places(imported).any(|folder| rooted(folder).is_none() && place.touches(folder))
}

fn download_places(imported: &ImportedTarget) -> impl Iterator<Item = &str> {
    let steps = imported.recipe.steps.iter();
    steps.filter_map(|located| located.step.download_place())
}
