//! Sends each command to its operation, and its result to its printer.

use std::io::Write;
use std::path::PathBuf;

use super::args::{
    self, CacheCommand, CheckFormat, Command, Format, HookCommand, PatchCommand, ReviewFormat,
};
use super::report::{self, markdown};
use super::{docs, print};
use crate::base::error::{Error, Result};
use crate::base::finding::Status;
use crate::base::outcome::Outcome;
use crate::base::wording;
use crate::commands::upgrade::{self, Choices, UpgradeTo};
use crate::commands::{add, check, diff, hook, import, list, patch, render, review, update};
use crate::effects::snapshot::At;
use crate::effects::source::cache::Cache;
use crate::effects::workspace::Package;
use crate::engine::{Context, Diagnostics};
use crate::model::manifest;

type Outcomes<D> = Result<Vec<Outcome<D>>>;

/// The context, or why there is none, which is reported in the format that the command asks for.
struct Runner(Result<Context>);

impl Runner {
    fn cx(&self) -> Result<&Context> {
        self.0.as_ref().map_err(Error::clone)
    }

    /// Runs `work` on every package that `paths` stand for.
    fn each<D: Send>(
        &self,
        paths: &[PathBuf],
        work: impl Fn(&Context, &Package, &mut Diagnostics) -> Result<D> + Sync,
    ) -> Outcomes<D> {
        let cx = self.cx()?;
        Ok(cx.each(
            &cx.packages(paths, &At::Disk)?,
            false,
            |package, diagnostics| work(cx, package, diagnostics),
        ))
    }

    /// Runs `work` on the one package that `paths` stand for.
    fn one<D>(
        &self,
        paths: &[PathBuf],
        work: impl FnOnce(&Context, &Package, &mut Diagnostics) -> Result<D>,
    ) -> Outcomes<D> {
        let (cx, package) = (self.cx()?, self.cx()?.sole_package(paths)?);
        Ok(vec![cx.one(&package, false, |diagnostics| {
            work(cx, &package, diagnostics)
        })])
    }
}

pub(super) fn run(cx: Result<Context>, command: Command) -> Status {
    let runner = Runner(cx);
    match command {
        Command::Update(args::Update {
            packages,
            force,
            dry_run,
        }) => {
            let options = update::Options { force, dry_run };
            print::report(
                packages.output.format,
                runner.each(&packages.select.paths, |cx, package, diagnostics| {
                    update::update(cx, package, options, diagnostics)
                }),
            )
        }
        Command::Check(args) => run_check(&runner, &args),
        Command::Diff(args::Diff { packages, state }) => {
            let outcomes = runner.cx().and_then(|cx| {
                let at = cx.state(state.staged, state.rev.as_deref())?;
                Ok(cx.each(
                    &cx.packages(&packages.select.paths, &at)?,
                    false,
                    |package, diagnostics| diff::diff(cx, package, &at, diagnostics),
                ))
            });
            print::patches(
                packages.output.format,
                outcomes,
                |drift| &drift.diff,
                |finding| diff::DRIFT.contains(&finding.code),
            )
        }
        Command::Patch(command) => run_patch(&runner, command),
        Command::List(packages) => print::report(
            packages.output.format,
            runner.each(&packages.select.paths, list::list),
        ),
        Command::Upgrade(args) => {
            print::report(args.packages.output.format, run_upgrade(&runner, &args))
        }
        Command::Outdated(args::Outdated {
            packages,
            exit_code,
        }) => {
            let mut outcomes = runner.each(&packages.select.paths, upgrade::outdated);
            let is_behind = |outcome: &&mut Outcome<upgrade::Outdated>| {
                exit_code
                    && outcome
                        .details
                        .iter()
                        .flat_map(|details| &details.charts)
                        .any(|chart| chart.outdated)
            };
            outcomes
                .iter_mut()
                .flatten()
                .filter(is_behind)
                .for_each(|outcome| outcome.status = outcome.status.max(Status::Failed));
            print::report(packages.output.format, outcomes)
        }
        Command::Add(args::Add {
            source,
            repo,
            version,
            git_ref,
            path,
            name,
            dest,
            output,
        }) => print::report(
            output.format,
            runner.cx().and_then(|cx| {
                add::add(
                    cx,
                    &add::AddOptions {
                        source,
                        repo,
                        version,
                        git_ref,
                        path,
                        name,
                        dest,
                    },
                )
            }),
        ),
        Command::Import(args::Import {
            paths,
            capture,
            dry_run,
            output,
        }) => {
            let outcomes = runner
                .cx()
                .and_then(|cx| import::import(cx, &paths, import::Options { capture, dry_run }));
            match output.format {
                Format::Json => print::machine(outcomes, report::json),
                Format::Text => outcomes.map_or_else(print::failure, |outcomes| {
                    print::styled(
                        &report::import::render(&outcomes),
                        crate::base::outcome::worst(&outcomes),
                    )
                }),
            }
        }
        Command::Review(args) => {
            let values = helm_values(args.values);
            let outcomes = runner.cx().and_then(|cx| {
                review::review(
                    cx,
                    &args.select.paths,
                    &args.base,
                    args.render.then_some(&values),
                )
            });
            print::machine(
                outcomes,
                if args.format == ReviewFormat::Json {
                    report::json
                } else {
                    report::review::render
                },
            )
        }
        Command::Render(args::Render {
            packages,
            values,
            base,
            strict,
        }) => {
            let values = helm_values(values);
            print::report(
                packages.output.format,
                runner.cx().and_then(|cx| {
                    render::render(cx, &packages.select.paths, base.as_deref(), &values, strict)
                }),
            )
        }
        Command::Hook(HookCommand::Install) => print::line(runner.cx().and_then(hook::install)),
        Command::Cache(command) => print::line(runner.cx().and_then(|cx| run_cache(cx, &command))),
        Command::Completions { shell } => print::plain(docs::completions(shell), Status::Ok),
        Command::Man => print::plain(docs::man_page(), Status::Ok),
        Command::Schema => print::plain(manifest::schema(), Status::Ok),
    }
}

fn helm_values(
    args::Values {
        files,
        set,
        namespace,
        kube_version,
        api_versions,
    }: args::Values,
) -> render::Values {
    render::Values {
        files,
        set,
        namespace,
        kube_version,
        api_versions,
    }
}

fn run_check(runner: &Runner, args: &args::Check) -> Status {
    let outcomes = runner.cx().and_then(|cx| {
        if args.fresh && cx.settings.offline {
            return Err(Error::invalid(
                "`--fresh` needs the network, which `--offline` forbids",
                "leave one of them out",
            ));
        }
        let at = cx.state(args.state.staged, args.state.rev.as_deref())?;
        let mut packages = cx.packages(&args.select.paths, &at)?;
        if let Some(since) = &args.since {
            packages = cx.changed_since(packages, &cx.fork_point(since, &at, "`--since`")?, &at)?;
        }
        Ok(cx.each(&packages, args.strict, |package, diagnostics| {
            check::check(cx, package, &at, args.fresh, diagnostics)
        }))
    });
    match args.format {
        CheckFormat::Text => print::report(Format::Text, outcomes),
        CheckFormat::Json => print::report(Format::Json, outcomes),
        CheckFormat::Sarif => print::machine(outcomes, report::sarif),
        CheckFormat::Gitlab => print::machine(outcomes, report::gitlab),
        CheckFormat::Markdown => print::machine(outcomes, markdown::check),
        CheckFormat::Github => print::machine(outcomes, |outcomes| {
            if let Some(file) = super::environment().path("GITHUB_STEP_SUMMARY") {
                let added = std::fs::File::options()
                    .append(true)
                    .create(true)
                    .open(file)
                    .and_then(|mut file| writeln!(file, "{}", markdown::check(outcomes)));
                // The annotations and the exit code still say it all.
                _ = added
                    .map_err(|error| print::failure(Error::io("write the step summary", &error)));
            }
            report::github(outcomes)
        }),
    }
}

fn run_patch(runner: &Runner, command: PatchCommand) -> Status {
    // A patch that is named by its path stands for its package.
    let around = |name: &str| {
        Some(PathBuf::from(name))
            .filter(|path| name.contains('/') && path.is_file())
            .into_iter()
            .collect::<Vec<_>>()
    };
    match command {
        PatchCommand::New {
            name,
            files,
            message,
            force,
            output,
        } => {
            let message = message.join("\n\n");
            let request = patch::NewPatch {
                name: &name,
                message: Some(&message),
                files: &files,
                force,
            };
            print::report(
                output.format,
                runner.one(&files, |cx, package, diagnostics| {
                    patch::new_patch(cx, package, &request, diagnostics)
                }),
            )
        }
        PatchCommand::Refresh {
            name: Some(name),
            force,
            output,
        } => print::report(
            output.format,
            runner.one(&around(&name), |cx, package, diagnostics| {
                patch::refresh(cx, package, Some(&name), force, diagnostics)
            }),
        ),
        PatchCommand::Refresh {
            name: None,
            force,
            output,
        } => print::report(
            output.format,
            runner.each(&[], |cx, package, diagnostics| {
                patch::refresh(cx, package, None, force, diagnostics)
            }),
        ),
        PatchCommand::Drop {
            name,
            force,
            output,
        } => print::report(
            output.format,
            runner.one(&around(&name), |cx, package, diagnostics| {
                patch::drop_patch(cx, package, &name, force, diagnostics)
            }),
        ),
        PatchCommand::Export {
            name,
            prefix,
            output,
        } => {
            let outcomes = runner.one(&around(&name), |cx, package, diagnostics| {
                patch::export(cx, package, &name, prefix.as_deref(), diagnostics)
            });
            print::patches(
                output.format,
                outcomes,
                |exported| &exported.patch,
                |_| false,
            )
        }
    }
}

fn run_upgrade(runner: &Runner, args: &args::Upgrade) -> Outcomes<upgrade::Upgraded> {
    let (cx, paths) = (runner.cx()?, &args.packages.select.paths);
    if args.resume || args.abort {
        let (packages, choices) = (
            cx.with_stopped_upgrade(cx.packages(paths, &At::Disk)?)?,
            Choices {
                patched: &args.use_patched,
                upstream: &args.use_upstream,
            },
        );
        return Ok(cx.each(&packages, false, |package, diagnostics| {
            if args.abort {
                upgrade::abort(package, args.force, diagnostics)
            } else {
                upgrade::resume(package, &choices, diagnostics)
            }
        }));
    }
    let to = args.to.as_deref().map_or(
        if args.pending {
            UpgradeTo::Pending
        } else {
            UpgradeTo::Newest
        },
        UpgradeTo::To,
    );
    let work = |cx: &Context, package: &Package, diagnostics: &mut Diagnostics| {
        upgrade::upgrade(cx, package, to, args.dry_run, diagnostics)
    };
    // One version cannot be meant for different charts.
    if args.to.is_some() && cx.chart.is_none() && paths.len() < 2 {
        runner.one(paths, work)
    } else {
        runner.each(paths, work)
    }
}

fn run_cache(cx: &Context, command: &CacheCommand) -> Result<String> {
    let folder = cx.settings.cache_dir.clone().ok_or_else(|| {
        Error::unavailable(
            "there is no cache, as there is no home folder",
            "set CHARTPATCH_CACHE_DIR",
        )
    })?;
    let CacheCommand::Prune { older_than, all } = command else {
        return Ok(folder.display().to_string());
    };
    let (count, bytes) = Cache::new(Some(folder)).prune(if *all { 0 } else { *older_than })?;
    let kept = if *all {
        String::new()
    } else {
        format!(
            "; kept what was used in the last {}",
            wording::count(*older_than as usize, "day")
        )
    };
    Ok(format!(
        "removed {} ({}){kept}",
        wording::count(count, "file"),
        indicatif::HumanBytes(bytes)
    ))
}
