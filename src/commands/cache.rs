//! `cache dir` and `cache prune`.

use std::path::PathBuf;

use crate::base::error::{Error, Result};
use crate::effects::source::cache::{Cache, Freed};
use crate::engine::context::Context;

/// What a prune leaves in the cache.
#[derive(Clone, Copy)]
pub(crate) enum Keep {
    Nothing,
    UsedWithinDays(u32),
}

pub(crate) struct Pruned {
    pub(crate) freed: Freed,
    pub(crate) kept: Keep,
}

pub(crate) fn folder(cx: &Context) -> Result<PathBuf> {
    cx.settings.cache_dir.clone().ok_or_else(|| {
        Error::unavailable(
            "there is no cache, as there is no home folder",
            "set CHARTPATCH_CACHE_DIR",
        )
    })
}

pub(crate) fn prune(cx: &Context, keep: Keep) -> Result<Pruned> {
    let days = match keep {
        Keep::Nothing => 0,
        Keep::UsedWithinDays(days) => days,
    };
    let freed = Cache::new(Some(folder(cx)?)).prune(days)?;
    Ok(Pruned { freed, kept: keep })
}
