//! Shows waits on stderr, and on a terminal a bar for each download that takes a while.

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::report::escape;
use crate::base::wording;
use crate::effects::settings::Progress;

/// A download that is done sooner is not shown at all.
const PATIENCE: Duration = Duration::from_millis(400);

pub(super) struct Stderr(Option<Arc<MultiProgress>>);

impl Stderr {
    pub(super) fn new(is_terminal: bool) -> Stderr {
        Stderr(is_terminal.then(Arc::default))
    }
}

impl Progress for Stderr {
    fn download(&self, url: &str, total: Option<u64>) -> Box<dyn FnMut(u64)> {
        let Some(bars) = self.0.clone() else {
            return Box::new(|_| {});
        };
        let (name, start, mut bar) = (
            wording::clip(&escape::line(crate::base::path::name(url)), 40),
            Instant::now(),
            None,
        );
        Box::new(move |received| {
            if start.elapsed() >= PATIENCE {
                let show = || {
                    let template = if total.is_some() {
                        "{msg} [{bar:25}] {bytes}/{total_bytes}"
                    } else {
                        "{msg} {bytes}"
                    };
                    let style = ProgressStyle::with_template(template)
                        .unwrap_or_else(|_| ProgressStyle::default_bar())
                        .progress_chars("=> ");
                    bars.add(
                        ProgressBar::new(total.unwrap_or(0))
                            .with_style(style)
                            .with_message(name.clone())
                            .with_finish(ProgressFinish::AndClear),
                    )
                };
                bar.get_or_insert_with(show).set_position(received);
            }
        })
    }

    fn waiting(&self, reason: &str) {
        let say = || _ = writeln!(std::io::stderr(), "{}", escape::line(reason));
        self.0.as_ref().map_or_else(say, |bars| bars.suspend(say));
    }
}
