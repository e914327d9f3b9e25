//! Turns each command's arguments into its options, and hands its result to a printer.

use std::fs;
use std::io::Write;

use super::args::{
    self, CacheCommand, CheckFormat, Command, Format, HookCommand, PatchCommand, ReviewFormat,
};
use super::docs;
use super::print::{self, Outcomes};
use super::report::text::Verbosity;
use super::report::{self, markdown, summary};
use crate::base::error::{Error, Result};
use crate::base::finding::Status;
use crate::base::outcome::{Outcome, Warnings};
use crate::base::path;
use crate::commands::add::{self, AddOptions};
use crate::commands::cache::{self, Keep};
use crate::commands::check::{self, CheckOptions, Checked, Trust};
use crate::commands::import::{self, ImportOptions, Makefiles, OnDrift};
use crate::commands::patch::{self, Effect, NewPatch, OnBrokenSeries, OnOutOfDate, Release};
use crate::commands::remove::{self, RemoveChart};
use crate::commands::update::{self, UpdateOptions};
use crate::commands::upgrade::{
    self, Choices, Resume, ResumeOptions, UpgradeTo, Upgraded, WhenOutdated,
};
use crate::commands::{diff, hook, list, render, review, status};
use crate::engine::context::Context;
use crate::engine::findings::DRIFT_CODES;
use crate::engine::guard::{OnHandEdit, WriteMode};
use crate::engine::history::AskedState;
use crate::model::layout::Shape;
use crate::model::manifest;
use crate::model::series::carry::OnDoubt;

/// The context, or why there is none. That error is reported in the format of the command.
type Started = Result<Context>;

fn with<T>(started: &Started, command: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
    match started {
        Ok(cx) => command(cx),
        Err(error) => Err(error.clone()),
    }
}

pub(super) fn run(started: &Started, command: Command, verbosity: Verbosity) -> Status {
    match command {
        Command::Update(args) => run_update(started, &args, verbosity),
        Command::Check(args) => run_check(started, args, verbosity),
        Command::Status(args) => {
            let outcomes = with(started, |cx| status::status(cx, &args.select.paths));
            print::status(args.output.format, verbosity, outcomes)
        }
        Command::Diff(args) => run_diff(started, args),
        Command::Patch(command) => run_patch(started, command, verbosity),
        Command::List(args) => {
            let outcomes = with(started, |cx| list::list(cx, &args.select.paths));
            // The list is what was asked for, so `-q` leaves it whole.
            print::report(args.output.format, Verbosity::Normal, outcomes)
        }
        Command::Upgrade(args) => {
            let outcomes = with(started, |cx| run_upgrade(cx, &args));
            print::report(args.packages.output.format, verbosity, outcomes)
        }
        Command::Outdated(args) => run_outdated(started, &args, verbosity),
        Command::Add(args) => run_add(started, args, verbosity),
        Command::Remove(args) => run_remove(started, args, verbosity),
        Command::Import(args) => run_import(started, &args, verbosity),
        Command::Review(args) => run_review(started, args),
        Command::Render(args) => run_render(started, args),
        Command::Hook(HookCommand::Install) => {
            print::confirmation(verbosity, with(started, hook::install).map(summary::hook))
        }
        Command::Cache(command) => run_cache(started, &command, verbosity),
        Command::Completions { shell } => print::plain(docs::completions(shell), Status::Ok),
        Command::Man => print::plain(docs::man_page(), Status::Ok),
        Command::Schema => print::plain(manifest::schema(), Status::Ok),
    }
}

fn run_update(started: &Started, args: &args::UpdateArgs, verbosity: Verbosity) -> Status {
    let options = UpdateOptions {
        on_hand_edit: on_hand_edit(args.force),
        mode: write_mode(args.dry_run),
    };
    let outcomes = with(started, |cx| {
        let paths = &args.packages.select.paths;
        if args.migrate {
            update::migrate(cx, paths, options.mode)
        } else {
            update::update(cx, paths, options)
        }
    });
    print::report(args.packages.output.format, verbosity, outcomes)
}

fn run_check(started: &Started, args: args::CheckArgs, verbosity: Verbosity) -> Status {
    let options = CheckOptions {
        paths: args.select.paths,
        state: asked_state(args.state),
        since: args.since,
        trust: if args.fresh {
            Trust::Nothing
        } else {
            Trust::Cache
        },
        warnings: warnings(args.strict),
        no_packages: if args.allow_no_packages {
            check::NoPackages::Pass
        } else {
            check::NoPackages::Error
        },
    };
    let outcomes = with(started, |cx| check::check(cx, &options));
    match args.format {
        CheckFormat::Text => print::report(Format::Text, verbosity, outcomes),
        CheckFormat::Json => print::report(Format::Json, verbosity, outcomes),
        CheckFormat::Sarif => print::for_programs(outcomes, report::sarif),
        CheckFormat::Gitlab => print::for_programs(outcomes, report::gitlab),
        CheckFormat::Markdown => print::for_programs(outcomes, markdown::check),
        CheckFormat::Github => print::for_programs(outcomes, |outcomes| {
            add_to_step_summary(outcomes);
            report::github(outcomes)
        }),
    }
}

fn add_to_step_summary(outcomes: &[Outcome<Checked>]) {
    let Some(path) = super::environment().path("GITHUB_STEP_SUMMARY") else {
        return;
    };
    let file = fs::File::options().append(true).create(true).open(path);
    if let Err(error) = file.and_then(|mut file| writeln!(file, "{}", markdown::check(outcomes))) {
        // The annotations and the exit code still say it all.
        print::failure(Error::io("write the step summary", &error));
    }
}

fn run_diff(started: &Started, args: args::DiffArgs) -> Status {
    let state = asked_state(args.state);
    let outcomes = with(started, |cx| {
        diff::diff(cx, &args.packages.select.paths, &state)
    });
    print::patches(
        args.packages.output.format,
        outcomes,
        |drift| &drift.diff,
        &DRIFT_CODES,
    )
}

fn run_patch(started: &Started, command: PatchCommand, verbosity: Verbosity) -> Status {
    match command {
        PatchCommand::New {
            name,
            files,
            message,
            force,
            locked,
            output,
        } => {
            let options = NewPatch {
                name,
                message: message.join("\n\n"),
                files,
                on_out_of_date: on_out_of_date(force),
                against: if locked {
                    Release::Locked
                } else {
                    Release::Requested
                },
            };
            print::report(
                output.format,
                verbosity,
                with(started, |cx| patch::record(cx, &options)),
            )
        }
        PatchCommand::Refresh {
            name,
            files,
            force,
            output,
        } => {
            let options = patch::RefreshPatches {
                name,
                files,
                on_out_of_date: on_out_of_date(force),
            };
            let outcomes = with(started, |cx| patch::refresh(cx, &options));
            print::report(output.format, verbosity, outcomes)
        }
        PatchCommand::Drop {
            name,
            keep,
            force,
            output,
        } => {
            let effect = if keep {
                Effect::Keep(on_out_of_date(force))
            } else {
                Effect::Remove(on_hand_edit(force))
            };
            let on_broken_series = if force {
                OnBrokenSeries::DropAnyway
            } else {
                OnBrokenSeries::Refuse
            };
            let options = patch::DropPatch {
                name,
                effect,
                on_broken_series,
            };
            let outcomes = with(started, |cx| patch::drop_patch(cx, &options));
            print::report(output.format, verbosity, outcomes)
        }
        PatchCommand::Export {
            name,
            prefix,
            output,
        } => {
            let outcomes = with(started, |cx| patch::export(cx, &name, prefix.as_deref()));
            print::patches(output.format, outcomes, |exported| &exported.patch, &[])
        }
    }
}

fn run_upgrade(cx: &Context, args: &args::UpgradeArgs) -> Outcomes<Upgraded> {
    let paths = &args.packages.select.paths;
    if args.abort {
        return upgrade::abort(cx, paths, on_hand_edit(args.force));
    }
    if args.tool {
        // Stdout is for the report.
        let outcomes = upgrade::open_tool(cx, paths, || std::io::stderr().into())?;
        let is_resolved = outcomes.iter().all(|outcome| outcome.status == Status::Ok);
        if !args.resume || !is_resolved {
            return Ok(outcomes);
        }
    }
    let on_doubt = if args.strict {
        OnDoubt::Stop
    } else {
        OnDoubt::Warn
    };
    if args.resume || args.skip {
        let patch = if args.skip {
            Resume::Skipped
        } else {
            Resume::Resolved(Choices {
                patched: &args.use_patched,
                upstream: &args.use_upstream,
            })
        };
        return upgrade::resume(cx, paths, &ResumeOptions { patch, on_doubt });
    }
    let to = match &args.to {
        Some(version) => UpgradeTo::Version(version),
        None if args.pending => UpgradeTo::Pending,
        None => UpgradeTo::Newest,
    };
    let options = upgrade::UpgradeOptions {
        to,
        digest: args.digest,
        on_doubt,
        on_hand_edit: on_hand_edit(args.force),
        mode: write_mode(args.dry_run),
    };
    upgrade::upgrade(cx, paths, options)
}

fn run_outdated(started: &Started, args: &args::OutdatedArgs, verbosity: Verbosity) -> Status {
    let when_outdated = if args.exit_code {
        WhenOutdated::Fail
    } else {
        WhenOutdated::Pass
    };
    let outcomes = with(started, |cx| {
        upgrade::outdated(cx, &args.packages.select.paths, when_outdated)
    });
    let format = args.packages.output.format;
    print::report_with(format, verbosity, outcomes, report::outdated::render)
}

fn run_add(started: &Started, args: args::AddArgs, verbosity: Verbosity) -> Status {
    let options = AddOptions {
        source: args.source,
        repo: args.repo,
        version: args.version,
        git_ref: args.git_ref,
        digest: args.digest,
        path: args.path,
        name: args.name,
        dest: args.dest,
        shape: if args.packed {
            Shape::Packed
        } else {
            Shape::Folder
        },
        on_existing: on_drift(args.capture),
    };
    print::report(
        args.output.format,
        verbosity,
        with(started, |cx| add::add(cx, &options)),
    )
}

fn run_remove(started: &Started, args: args::RemoveArgs, verbosity: Verbosity) -> Status {
    let options = RemoveChart {
        name: path::name(&args.name).to_owned(),
        on_hand_edit: on_hand_edit(args.force),
        mode: write_mode(args.dry_run),
    };
    print::report(
        args.output.format,
        verbosity,
        with(started, |cx| remove::remove(cx, &options)),
    )
}

fn on_drift(capture: bool) -> OnDrift {
    if capture {
        OnDrift::Capture
    } else {
        OnDrift::Report
    }
}

fn run_import(started: &Started, args: &args::ImportArgs, verbosity: Verbosity) -> Status {
    let options = ImportOptions {
        target: args.target.clone(),
        on_drift: on_drift(args.capture),
        makefiles: if args.rewrite {
            Makefiles::Rewrite
        } else {
            Makefiles::Leave
        },
        mode: write_mode(args.dry_run),
    };
    let outcomes = with(started, |cx| import::import(cx, &args.paths, &options));
    print::report_with(
        args.output.format,
        verbosity,
        outcomes,
        report::import::render,
    )
}

fn run_review(started: &Started, args: args::ReviewArgs) -> Status {
    let values = args.render.then(|| helm_values(args.values));
    let outcomes = with(started, |cx| {
        review::review(cx, &args.select.paths, &args.base, values.as_ref())
    });
    match args.format {
        ReviewFormat::Json => print::for_programs(outcomes, report::json),
        ReviewFormat::Markdown => print::for_programs(outcomes, report::review::render),
    }
}

fn run_render(started: &Started, args: args::RenderArgs) -> Status {
    let paths = &args.packages.select.paths;
    let values = helm_values(args.values);
    let outcomes = with(started, |cx| {
        render::render(
            cx,
            paths,
            args.base.as_deref(),
            &values,
            warnings(args.strict),
        )
    });
    // The changes are what was asked for, so `-q` leaves them whole.
    print::report(args.packages.output.format, Verbosity::Normal, outcomes)
}

fn run_cache(started: &Started, command: &CacheCommand, verbosity: Verbosity) -> Status {
    let keep = match command {
        CacheCommand::Dir => {
            let folder = with(started, |cx| Ok(cache::folder(cx)?.display().to_string()));
            return print::line(folder);
        }
        CacheCommand::Prune { all: true, .. } => Keep::Nothing,
        CacheCommand::Prune { older_than, .. } => Keep::UsedWithinDays(*older_than),
    };
    let pruned = with(started, |cx| cache::prune(cx, keep));
    print::confirmation(verbosity, pruned.map(summary::pruned))
}

fn helm_values(args: args::ValuesArgs) -> render::Values {
    render::Values {
        files: args.files,
        set: args.set,
        release: args.release,
        namespace: args.namespace,
        kube_version: args.kube_version,
        api_versions: args.api_versions,
    }
}

fn asked_state(args: args::StateArgs) -> AskedState {
    match args.rev {
        Some(revision) => AskedState::Revision(revision),
        None if args.staged => AskedState::Staged,
        None => AskedState::WorkingTree,
    }
}

fn on_out_of_date(force: bool) -> OnOutOfDate {
    if force {
        OnOutOfDate::RecordAnyway
    } else {
        OnOutOfDate::Refuse
    }
}

fn on_hand_edit(force: bool) -> OnHandEdit {
    if force {
        OnHandEdit::Force
    } else {
        OnHandEdit::Refuse
    }
}

fn write_mode(dry_run: bool) -> WriteMode {
    if dry_run {
        WriteMode::DryRun
    } else {
        WriteMode::Write
    }
}

fn warnings(strict: bool) -> Warnings {
    if strict {
        Warnings::Fail
    } else {
        Warnings::Pass
    }
}
