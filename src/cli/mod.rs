//! The command-line program: the only code that reads the environment, prints, or chooses an exit code.

mod args;
mod docs;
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
use crate::base::error::{Error, Result};
use crate::base::finding::Status;
use crate::effects::interrupt;
use crate::effects::settings::{Env, Settings};
use crate::engine::Context;

/// Runs the `chartpatch` command with this process's arguments and environment.
pub fn main() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    match global.color {
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        clap::ColorChoice::Auto => {}
    }
    #[allow(clippy::exit, reason = "the main thread may be waiting on the network")]
    let on_signal = || {
        interrupt::stop();
        std::process::exit(130);
    };
    // Without a handler a signal is a kill, which the journal covers.
    _ = ctrlc::set_handler(on_signal);
    let status = run::run(context(global), command);
    ExitCode::from(match status {
        _ if interrupt::check().is_err() => 130,
        Status::Ok => 0,
        Status::Failed => 1,
        Status::Error => 2,
    })
}

pub(crate) fn environment() -> Env {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

pub(crate) fn current_dir() -> Result<PathBuf> {
    std::env::current_dir()
        .and_then(|folder| folder.canonicalize())
        .map_err(|error| Error::io("find the current folder", &error))
}

fn context(global: Global) -> Result<Context> {
    let mut settings = Settings {
        offline: global.offline,
        plain_http: global.plain_http,
        ..Settings::new(environment())?
    };
    settings.cache_dir = settings
        .cache_dir
        .map(|folder| std::path::absolute(&folder).unwrap_or(folder));
    if let Some(folder) = global.directory {
        settings.shell_dir = current_dir().ok();
        std::env::set_current_dir(&folder)
            .map_err(|error| Error::io(format!("change to {}", folder.display()), &error))?;
    }
    settings.progress = Some(Arc::new(progress::Stderr::new(
        std::io::stderr().is_terminal(),
    )));
    Ok(Context::new(settings, current_dir()?, global.chart))
}
