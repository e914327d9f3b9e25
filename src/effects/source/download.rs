//! What a source serves for a request, and the errors for when it serves something else.

use super::provenance::Provenance;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::{version, wording};
use crate::model::chart::archive::UnpackedChart;
use crate::model::source::Pin;

/// How many versions a hint lists when none is near the requested one.
const MAX_VERSIONS_IN_HINT: usize = 6;

pub(super) struct Download {
    pub(super) pin: Pin,
    pub(super) bytes: Vec<u8>,
    /// Fetched only if the manifest has a keyring.
    pub(super) provenance: Option<Provenance>,
    /// The content of `bytes`, if the source already had to unpack them.
    pub(super) chart: Option<UnpackedChart>,
    pub(super) vouched_by: VouchedBy,
    pub(super) wrong_index_digest: Option<Digest>,
}

/// What says that a download is the release that was asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum VouchedBy {
    Source,
    /// The lock, or the manifest's `digest`. It then answers only requests with the same pin.
    Pin,
}

impl Download {
    pub(super) fn new(pin: Pin, bytes: Vec<u8>) -> Download {
        Download {
            pin,
            bytes,
            provenance: None,
            chart: None,
            vouched_by: VouchedBy::Source,
            wrong_index_digest: None,
        }
    }

    /// Fails unless the download has the `digest` that the manifest gives.
    pub(super) fn require_digest(&self, required: Digest) -> Result<()> {
        if self.pin.digest == Some(required) {
            return Ok(());
        }
        Err(digest_differs(&self.pin.url, &self.pin.id(), required))
    }

    /// Fails unless the download has a provenance that a key in `keyring` signed.
    pub(super) fn require_signature(&self, keyring: &[u8]) -> Result<()> {
        let Some(provenance) = &self.provenance else {
            return Err(Error::invalid(
                format!("{} came with no provenance to verify", self.pin.url),
                "remove `keyring` only if the chart is not meant to be signed",
            ));
        };
        provenance.verify(keyring, &self.bytes)
    }
}

pub(super) fn digest_differs(url: &str, served: &str, required: Digest) -> Error {
    let hint = hint!(
        "find out why it changed; to accept it, run {} with that version, or correct `digest`",
        Run::Upgrade.arg("--to").arg("VERSION")
    );
    Error::new(
        Code::UpstreamChanged,
        format!("{url} has the digest {served}, but {required} is required"),
        hint,
    )
}

/// The error for a request that none of the `available` versions meets.
pub(super) fn no_such_version(
    source: &str,
    requested: Option<&str>,
    available: &[impl AsRef<str>],
) -> Error {
    let message = match requested {
        Some(requested) => format!("{source} has no version {requested}"),
        None => format!("{source} has no release"),
    };
    if available.is_empty() {
        return Error::unavailable(message, "check the chart's name and source");
    }
    let available: Vec<&str> = available.iter().map(AsRef::as_ref).collect();
    let nearest = version::nearest(available.iter().copied(), requested.unwrap_or_default());
    let listed = if nearest.is_empty() {
        wording::list_some(&available, MAX_VERSIONS_IN_HINT)
    } else {
        nearest.join(", ")
    };
    let hint = format!("the nearest versions are {listed}; choose one of them");
    Error::unavailable(message, hint).with_kind(ErrorKind::OtherVersions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_without_provenance_is_not_signed() {
        let download = Download::new(Pin::default(), Vec::new());
        let error = download.require_signature(b"keys").unwrap_err();
        assert!(error.to_string().contains("no provenance"), "{error}");
    }
}
