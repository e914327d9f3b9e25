//! Shows waits on stderr, and on a terminal a bar for rendering and for each slow download.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::report::escape;
use crate::base::{path, wording};
use crate::effects::settings::{PackageDone, Progress};

/// A download that is done sooner is not shown at all.
const BAR_DELAY: Duration = Duration::from_millis(400);

/// How often the bar of packages is drawn, so that its clock runs while none gets done.
const TICK: Duration = Duration::from_millis(200);

/// How many characters of a download's file name stand before its bar.
const NAME_CHARS: usize = 40;

pub(super) struct Stderr {
    /// `None` if no bars are shown.
    bars: Option<Arc<MultiProgress>>,
}

impl Stderr {
    pub(super) fn with_bars() -> Stderr {
        Stderr {
            bars: Some(Arc::default()),
        }
    }

    pub(super) fn without_bars() -> Stderr {
        Stderr { bars: None }
    }
}

impl Progress for Stderr {
    fn download(&self, url: &str, total: Option<u64>) -> Box<dyn FnMut(u64)> {
        let Some(bars) = self.bars.clone() else {
            return Box::new(|_| {});
        };
        let name = wording::clip(&escape::line(path::name(url)), NAME_CHARS);
        let started = Instant::now();
        let mut bar = None;
        Box::new(move |received| {
            if started.elapsed() < BAR_DELAY {
                return;
            }
            let bar = bar.get_or_insert_with(|| bars.add(download_bar(&name, total)));
            bar.set_position(received);
        })
    }

    fn packages(&self, action: &str, total: usize) -> PackageDone {
        let Some(bars) = &self.bars else {
            return Box::new(|| {});
        };
        let template = "{msg} [{bar:25}] {pos}/{len} packages, {elapsed}";
        let bar = bars.add(styled_bar(template, action, total as u64));
        bar.tick();
        bar.enable_steady_tick(TICK);
        Box::new(move || bar.inc(1))
    }

    fn waiting(&self, reason: &str) {
        match &self.bars {
            Some(bars) => bars.suspend(|| print_line(reason)),
            None => print_line(reason),
        }
    }
}

fn download_bar(name: &str, total: Option<u64>) -> ProgressBar {
    let template = match total {
        Some(_) => "{msg} [{bar:25}] {bytes}/{total_bytes}",
        None => "{msg} {bytes}",
    };
    styled_bar(template, name, total.unwrap_or(0))
}

/// A bar that leaves nothing behind when it is dropped.
fn styled_bar(template: &str, name: &str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("=> ");
    ProgressBar::new(total)
        .with_style(style)
        .with_message(name.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

fn print_line(text: &str) {
    // A closed stderr is no reason to stop the work.
    _ = writeln!(io::stderr(), "{}", escape::line(text));
}
