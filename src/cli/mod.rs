//! The command-line program: the only code that reads the environment, prints, or chooses an exit
//! code. It decides nothing about packages.

mod args;
mod docs;
mod logging;
mod print;
mod progress;
mod report;
mod run;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;

use self::args::{Cli, Global};
use self::report::text::Verbosity;
use crate::base::error::{Error, Result};
use crate::base::finding::Status;
use crate::effects::settings::{Env, Settings};
use crate::effects::{git, interrupt};
use crate::engine::context::Context;
use crate::engine::focus::Focus;

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

/// Runs the `chartpatch` command with this process's arguments and environment.
///
/// Unlike the rest of the library, it takes over the process: it handles signals, may change the
/// current folder, and tunes libgit2's global settings.
pub fn main() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    match global.color {
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        clap::ColorChoice::Auto => {}
    }
    logging::start(global.verbose);
    git::tune_for_this_process();
    // Without a handler a signal is a kill, which the journal covers.
    _ = ctrlc::set_handler(on_signal);

    let verbosity = if global.quiet {
        Verbosity::Quiet
    } else {
        Verbosity::Normal
    };
    let status = run::run(&context(global), command, verbosity);
    if interrupt::check().is_err() {
        return ExitCode::from(INTERRUPTED);
    }
    ExitCode::from(match status {
        Status::Ok => 0,
        Status::Failed => 1,
        Status::Error => 2,
    })
}

#[allow(clippy::exit, reason = "the main thread may be waiting on the network")]
fn on_signal() {
    interrupt::stop();
    std::process::exit(INTERRUPTED.into());
}

pub(crate) fn environment() -> Env {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

pub(crate) fn current_dir() -> Result<PathBuf> {
    std::env::current_dir()
        .and_then(dunce::canonicalize)
        .map_err(|error| Error::io("find the current folder", &error))
}

fn context(global: Global) -> Result<Context> {
    let mut settings = Settings::new(environment())?;
    settings.offline = global.offline;
    settings.plain_http = global.plain_http;
    settings.has_terminal = std::io::stderr().is_terminal();
    // A relative cache starts where the user is, not where `-C` leads.
    settings.cache_dir = settings
        .cache_dir
        .map(|folder| std::path::absolute(&folder).unwrap_or(folder));
    if let Some(folder) = global.directory {
        settings.shell_dir = current_dir().ok();
        std::env::set_current_dir(&folder)
            .map_err(|error| Error::io(format!("change to {}", folder.display()), &error))?;
    }
    // Log lines would tear the bars.
    let shows_bars = settings.has_terminal && global.verbose == 0;
    let progress = if shows_bars {
        progress::Stderr::with_bars()
    } else {
        progress::Stderr::without_bars()
    };
    if !global.quiet {
        settings.progress = Some(Arc::new(progress));
    }
    let focus = global.chart.as_deref().map_or(Focus::AllCharts, Focus::on);
    Ok(Context::new(settings, current_dir()?, focus))
}
