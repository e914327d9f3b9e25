//! Bounds how many requests are under way to each host, and holds all back when it asks for that.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use url::Url;

use crate::effects::auth;
use crate::effects::parallel::{self, Memo};

pub(super) struct Throttle {
    max_per_host: u64,
    hosts: Memo<String, Arc<Host>>,
}

impl Throttle {
    pub(super) fn new(max_per_host: u64) -> Throttle {
        Throttle {
            max_per_host: max_per_host.max(1),
            hosts: Memo::default(),
        }
    }

    /// Gives `work` a place at the host of `url`.
    pub(super) fn at_host_of<T>(&self, url: &Url, work: impl FnOnce(Place<'_>) -> T) -> T {
        let host = self.host_of(url);
        work(Place {
            host: &host,
            turn: None,
        })
    }

    fn host_of(&self, url: &Url) -> Arc<Host> {
        self.hosts.get(auth::authority(url), || {
            Arc::new(Host {
                max_under_way: self.max_per_host,
                ..Host::default()
            })
        })
    }
}

#[derive(Default)]
struct Host {
    max_under_way: u64,
    under_way: Mutex<u64>,
    finished: Condvar,
    /// While a request has this, no other starts.
    turn: Mutex<RateLimit>,
}

/// What has come of waiting after a 429.
#[derive(Clone, Copy, Default, PartialEq)]
enum RateLimit {
    #[default]
    MayLift,
    /// It outlasted all the retries of one request, so the others need not wait in turn.
    Lasting,
}

/// One request's place at a host, through all its tries.
pub(super) struct Place<'a> {
    host: &'a Host,
    turn: Option<MutexGuard<'a, RateLimit>>,
}

impl Place<'_> {
    /// Runs one try, once no other request holds this one back.
    pub(super) fn run<T>(&self, request: impl FnOnce() -> T) -> T {
        if self.turn.is_none() {
            drop(parallel::lock(&self.host.turn));
        }
        self.host.run(request)
    }

    /// After a 429: keeps other requests from starting until this place is dropped. So they wait
    /// too, and none takes the slot that this one waits for. Gives the time spent in the queue.
    pub(super) fn hold_others_back(&mut self) -> Duration {
        if self.turn.is_none() {
            self.turn = self.host.turn.try_lock().ok();
        }
        if self.turn.is_some() {
            return Duration::ZERO;
        }
        let start = Instant::now();
        self.turn = Some(parallel::lock(&self.host.turn));
        start.elapsed()
    }

    pub(super) fn note_that_limit_lasts(&mut self) {
        if let Some(limit) = &mut self.turn {
            **limit = RateLimit::Lasting;
        }
    }

    pub(super) fn limit_lasts(&self) -> bool {
        self.turn.as_deref() == Some(&RateLimit::Lasting)
    }
}

impl Host {
    /// Runs `request` once there is room for it.
    fn run<T>(&self, request: impl FnOnce() -> T) -> T {
        let is_full = |count: &mut u64| *count >= self.max_under_way;
        let mut under_way = self
            .finished
            .wait_while(parallel::lock(&self.under_way), is_full)
            .unwrap_or_else(PoisonError::into_inner);
        *under_way += 1;
        drop(under_way);

        let result = request();
        *parallel::lock(&self.under_way) -= 1;
        self.finished.notify_one();
        result
    }
}
