//! Bounds how many requests are under way to each host at once.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use url::Url;

use crate::effects::auth;
use crate::effects::parallel::{self, Memo};

pub(super) struct Throttle {
    max_per_host: u64,
    hosts: Memo<String, Arc<HostLoad>>,
}

impl Throttle {
    pub(super) fn new(max_per_host: u64) -> Throttle {
        Throttle {
            max_per_host: max_per_host.max(1),
            hosts: Memo::default(),
        }
    }

    /// Runs `request` once the host of `url` has room for it.
    pub(super) fn run<T>(&self, url: &Url, request: impl FnOnce() -> T) -> T {
        let host = self.hosts.get(auth::authority(url), Arc::default);
        host.start_request(self.max_per_host);
        let result = request();
        host.finish_request();
        result
    }
}

#[derive(Default)]
struct HostLoad {
    under_way: Mutex<u64>,
    finished: Condvar,
}

impl HostLoad {
    /// Waits until fewer than `max` requests are under way, then counts one more.
    fn start_request(&self, max: u64) {
        let mut under_way = self
            .finished
            .wait_while(parallel::lock(&self.under_way), |count| *count >= max)
            .unwrap_or_else(PoisonError::into_inner);
        *under_way += 1;
    }

    fn finish_request(&self) {
        *parallel::lock(&self.under_way) -= 1;
        self.finished.notify_one();
    }
}
