//! Gets each chart's upstream files, and holds the lock against them.

use crate::base::error::{Error, Result};
use crate::base::file::Entry;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::tree::{self, Tree};
use crate::base::wording;
use crate::effects::snapshot::Snapshot;
use crate::effects::source::{FetchMode, FetchRequest, Fetched};
use crate::engine::Context;
use crate::engine::inputs::Inputs;
use crate::model::chart::newest;
use crate::model::layout;
use crate::model::lock::LockedChart;
use crate::model::manifest::{Chart, LOCK, MANIFEST};
use crate::model::source::{ChartRequest, Pin, SourceKind};

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    pub(crate) fetch_mode: FetchMode,
    /// A chart that the lock does not pin may get a version.
    pub(crate) choose: bool,
    /// Where the source fails, or serves other files, the lock's listing will do. Offline it always does.
    pub(crate) lenient: bool,
    /// Charts outside `--chart` are taken from the lock, unfetched.
    pub(crate) narrow: bool,
}

impl Policy {
    pub(crate) fn verifying(fetch_mode: FetchMode) -> Policy {
        Policy {
            fetch_mode,
            choose: false,
            lenient: false,
            narrow: true,
        }
    }

    /// For commands that need the files, and prove nothing with them.
    pub(crate) fn lenient(fetch_mode: FetchMode) -> Policy {
        Policy {
            fetch_mode,
            choose: false,
            lenient: true,
            narrow: false,
        }
    }
}

/// One chart's upstream.
#[derive(Clone)]
pub(crate) struct Upstream {
    /// The entry that the lock should have.
    pub(crate) locked: LockedChart,
    /// The files below `path`. Where they come from the lock, they have no content until it is recovered.
    pub(crate) files: Tree,
    pub(crate) from_lock: bool,
    /// Why the source was of no use, if it was asked.
    pub(crate) fetch_error: Option<Error>,
    /// The lock's listing was not that of its own digest, so its record cannot be believed either.
    pub(crate) lock_listing_wrong: bool,
    pub(crate) findings: Vec<Finding>,
}

pub(crate) fn place(charts: &[Upstream]) -> Tree {
    layout::place(
        charts
            .iter()
            .map(|chart| (&chart.locked.layout, &chart.files)),
    )
}

impl Upstream {
    pub(crate) fn fetched(chart: &Chart, fetched: Fetched) -> Upstream {
        let emptied = fetched
            .emptied
            .iter()
            .filter(|link| chart.layout.keeps(link.as_str()))
            .map(|link| {
                let warning = Finding::new(
                    Code::LinkEmptied,
                    "the chart's archive has a link here, which Helm unpacks as an empty file",
                );
                warning.at(chart.layout.dest.join(link)).with_hint(
                    "leave it out with `remove`, and if it is needed, add its content with a patch",
                )
            });
        let locked = LockedChart::new(chart, fetched.pin.clone(), tree::hash_files(&fetched.files));
        Upstream {
            findings: emptied.collect(),
            locked,
            files: tree::from_files(&fetched.files),
            from_lock: false,
            fetch_error: None,
            lock_listing_wrong: false,
        }
    }

    pub(crate) fn listed(
        chart: &Chart,
        locked: &LockedChart,
        fetch_error: Option<Error>,
    ) -> Upstream {
        let files = locked
            .files
            .iter()
            .map(|(path, hash)| (path.clone(), Entry::HashOnly(*hash)))
            .collect();
        let locked = LockedChart::new(chart, locked.pin.clone(), locked.files.clone());
        Upstream {
            locked,
            files,
            from_lock: true,
            fetch_error,
            lock_listing_wrong: false,
            findings: Vec::new(),
        }
    }
}

impl Context {
    /// Whether `--chart` takes in `chart`: by its name, or because it moves with one that has that name.
    pub(crate) fn selects(&self, inputs: &Inputs, chart: &Chart) -> bool {
        let group = || {
            inputs
                .manifest
                .charts
                .iter()
                .filter(|other| other.request.moves_with(&chart.request))
        };
        self.chart
            .as_ref()
            .is_none_or(|name| group().any(|other| other.request.name == *name))
    }

    pub(crate) fn upstream(
        &self,
        snapshot: &Snapshot,
        inputs: &Inputs,
        policy: Policy,
    ) -> Result<Vec<Upstream>> {
        let (manifest, mut all) = (&inputs.manifest, Vec::<Upstream>::new());
        for chart in &manifest.charts {
            let leader = manifest
                .charts
                .iter()
                .zip(&all)
                .find(|(other, _)| other.request.moves_with(&chart.request))
                .map(|(_, leader)| &leader.locked.pin);
            let mut upstream = self
                .one_upstream(snapshot, inputs, chart, leader, policy)
                .map_err(|error| error.at_line(MANIFEST, chart.line))?;
            for (key, rule) in chart.layout.unused_rules(&upstream.files) {
                let warning = Finding::new(
                    Code::RuleUnused,
                    format!(
                        "`{key}` lists `{}`, which matches no upstream file",
                        rule.as_str()
                    ),
                );
                upstream.findings.push(
                    warning
                        .at(MANIFEST)
                        .on_line(chart.line)
                        .with_hint("correct the rule, or remove it"),
                );
            }
            upstream.findings.retain(|_| self.selects(inputs, chart));
            all.push(upstream);
        }
        Ok(all)
    }

    fn one_upstream(
        &self,
        snapshot: &Snapshot,
        inputs: &Inputs,
        chart: &Chart,
        leader: Option<&Pin>,
        policy: Policy,
    ) -> Result<Upstream> {
        let (request, lock) = (&chart.request, inputs.lock.as_ref());
        let locked = lock.and_then(|lock| lock.pin_for(&inputs.manifest, chart));
        let listed = locked.filter(|locked| locked.layout.path == chart.layout.path);
        let bystander = policy.narrow && !self.selects(inputs, chart);
        if let Some(entry) = listed
            .or(lock.and_then(|lock| lock.predecessor(chart)))
            .filter(|_| bystander)
        {
            return Ok(Upstream::listed(chart, entry, None));
        }
        // Whether `1.2` is a tag's own name or a range, only the git repository can say.
        let may_be_a_tag = request.source.kind() == SourceKind::Git
            && request
                .version
                .as_deref()
                .is_some_and(|version| !version.contains(|c| "*^~<>=| ,".contains(c)));
        let must_be_exact = !policy.choose && !bystander && listed.is_none();
        if must_be_exact && (lock.is_some() || !request.is_exact() && !may_be_a_tag) {
            return Err(stale(inputs, chart, locked));
        }
        let tracked = if locked.is_none() && leader.is_none() {
            self.within_track(snapshot, chart)?
        } else {
            None
        };
        let wanted = FetchRequest {
            request: tracked.as_ref().unwrap_or(request),
            locked: locked
                .map(|locked| &locked.pin)
                .or(leader.filter(|_| !request.is_exact())),
            path: chart.layout.path.as_ref(),
            fetch_mode: policy.fetch_mode,
            local: snapshot,
        };
        let outcome = self.sources.fetch(wanted).and_then(|fetched| {
            fetched
                .map(|fetched| self.verify_against_lock(chart, wanted, fetched, locked))
                .transpose()
        });
        match (outcome, listed) {
            (Ok(Some(upstream)), _)
                if must_be_exact
                    && !request.is_exact()
                    && upstream.locked.pin.version != request.version =>
            {
                Err(stale(inputs, chart, None))
            }
            (Ok(Some(upstream)), _) => Ok(upstream),
            (Ok(None), Some(listed)) => Ok(Upstream::listed(chart, listed, None)),
            (Ok(None), None) => Err(Error::new(
                Code::Unverified,
                format!("`{}` is in neither the cache nor the lock", request.name),
                hint!("run {} once with a network", Run::Update),
            )),
            (Err(error), Some(listed))
                if policy.lenient
                    && matches!(error.code(), Code::Unavailable | Code::UpstreamChanged) =>
            {
                Ok(Upstream::listed(
                    chart,
                    listed,
                    Some(error.at_line(MANIFEST, chart.line)),
                ))
            }
            (Err(error), _) => Err(error),
        }
    }

    /// Fetches what no lock has to vouch for, and what therefore has to be within reach.
    pub(crate) fn require(&self, wanted: FetchRequest<'_>) -> Result<Fetched> {
        let out_of_reach = || {
            Error::unavailable(
                format!(
                    "that release of {} is not in the cache",
                    wanted.request.source.shown()
                ),
                "run the command without `--offline`",
            )
        };
        self.sources.fetch(wanted)?.ok_or_else(out_of_reach)
    }

    /// `chart` at another release.
    pub(crate) fn release(&self, chart: &Chart, wanted: FetchRequest<'_>) -> Result<Upstream> {
        let request = ChartRequest {
            git_ref: wanted.request.git_ref.clone(),
            ..chart.request.clone()
        };
        Ok(Upstream::fetched(
            &Chart {
                request,
                ..chart.clone()
            },
            self.require(wanted)?,
        ))
    }

    /// A first choice keeps to `track` too, or the next upgrade would have nowhere to go.
    pub(crate) fn within_track(
        &self,
        snapshot: &Snapshot,
        chart: &Chart,
    ) -> Result<Option<ChartRequest>> {
        let request = &chart.request;
        let Some(track) = chart.track.as_ref().filter(|_| !request.is_exact()) else {
            return Ok(None);
        };
        let Some(available) = self.sources.versions(request, snapshot)? else {
            return Ok(None);
        };
        let newest = newest::newest(chart, None, &available).allowed;
        let none = || {
            Error::unavailable(
                format!(
                    "no release of `{}` keeps to `track: {}`",
                    request.name, track.text
                ),
                "correct `track` or `version`",
            )
        };
        Ok(Some(ChartRequest {
            digest: request.digest,
            ..request.at_version(&newest.ok_or_else(none)?)
        }))
    }

    fn verify_against_lock(
        &self,
        chart: &Chart,
        wanted: FetchRequest<'_>,
        fetched: Fetched,
        locked: Option<&LockedChart>,
    ) -> Result<Upstream> {
        let mut upstream = Upstream::fetched(chart, fetched);
        let Some(locked) = locked else {
            return Ok(upstream);
        };
        let (pin, same_path) = (
            upstream.locked.pin.clone(),
            locked.layout.path == chart.layout.path,
        );
        let listing = match same_path {
            true => upstream.locked.files.clone(),
            false if pin.id() == locked.pin.id() => return Ok(upstream),
            false => self
                .sources
                .fetch(FetchRequest {
                    path: locked.layout.path.as_ref(),
                    ..wanted
                })?
                .map(|old| tree::hash_files(&old.files))
                .unwrap_or_default(),
        };
        let (differing, name) = (
            tree::differing(&locked.files, &listing),
            &chart.request.name,
        );
        let files = format!("these files differ: {}", wording::list_some(&differing, 20));
        match (pin.id() == locked.pin.id(), differing.is_empty()) {
            (true, true) => {}
            (true, false) => {
                let finding = Finding::new(
                    Code::LockStale,
                    format!(
                        "the lock's listing of `{name}` is not that of the download that it pins"
                    ),
                );
                upstream.findings.push(
                    finding
                        .at(LOCK)
                        .with_cause(files)
                        .with_hint(hint!("run {} to write the lock again", Run::Update)),
                );
                upstream.lock_listing_wrong = true;
            }
            (false, true) => {
                let warning = Finding::new(
                    Code::Repacked,
                    format!(
                        "`{name}` has the locked files, but comes as {} instead of {}",
                        pin.id(),
                        locked.pin.id()
                    ),
                );
                upstream.findings.push(
                    warning
                        .at(LOCK)
                        .with_hint(hint!("run {} to record that", Run::Update)),
                );
            }
            (false, false) => {
                let version = pin.version.as_deref().unwrap_or("latest");
                let message = format!(
                    "{} serves other files than the locked ones: {}, where the lock has {}",
                    pin.url,
                    pin.id(),
                    locked.pin.id()
                );
                let hint = hint!(
                    "find out why; to accept it, run {}",
                    Run::Upgrade
                        .arg("--chart")
                        .arg(name)
                        .arg("--to")
                        .arg(version)
                );
                return Err(Error::new(Code::UpstreamChanged, message, hint).with_cause(files));
            }
        }
        Ok(upstream)
    }
}

/// Says why the lock has no pin, or no listing, for `chart`.
fn stale(inputs: &Inputs, chart: &Chart, locked: Option<&LockedChart>) -> Error {
    let name = &chart.request.name;
    let why = match inputs.lock.as_ref().map(|lock| lock.predecessor(chart)) {
        None => "there is no lock, and the version is not exact".to_owned(),
        Some(_) if locked.is_some() => "the lock lists the files of another `path`".to_owned(),
        Some(previous) => previous
            .and_then(|previous| previous.mismatch(&chart.request))
            .unwrap_or_else(|| "the lock has no entry for it".to_owned()),
    };
    Error::new(
        Code::LockStale,
        format!("{name}: {why}"),
        hint!("run {}", Run::Update),
    )
}
