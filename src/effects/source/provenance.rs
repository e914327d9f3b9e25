//! Verifies a chart's Helm provenance with gpgv.

use std::process::Command;

use base64::Engine as _;

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::effects::interrupt::Scratch;
use crate::effects::process;

/// Requires a good signature, by a key in `keyring`, over a list that has `archive` under `name`.
pub(super) fn verify(
    keyring: &[u8],
    signed: Result<Vec<u8>>,
    name: &str,
    archive: &[u8],
) -> Result<()> {
    let hint = "check that `keyring` holds the publisher's key; remove it only if the chart is not meant to be signed";
    let refuse = |why: &str| Error::invalid(format!("the provenance of {name} {why}"), hint);
    let signed = signed.map_err(|error| refuse("is missing").with_cause(error))?;
    let scratch = Scratch::new()?;
    std::fs::write(scratch.path().join("keys.gpg"), dearmor(keyring))
        .map_err(|error| Error::io("write a temporary keyring", &error))?;
    let mut gpgv = Command::new("gpgv");
    gpgv.current_dir(scratch.path()).args([
        "--homedir",
        ".",
        "--keyring",
        "./keys.gpg",
        "--status-fd",
        "1",
        "--output",
        "text",
        "-",
    ]);
    let output = process::run(
        &mut gpgv,
        &signed,
        "install gpgv (part of GnuPG), which `keyring` needs",
    )?;
    // gpgv exits with 0 for a revoked or expired key too, but does not call its signature good.
    if !output.status.success()
        || !String::from_utf8_lossy(&output.stdout)
            .lines()
            .any(|line| line.starts_with("[GNUPG:] GOODSIG "))
    {
        return Err(refuse("has no good signature from a key in the keyring")
            .with_cause(process::complaint(&output)));
    }
    // Only what gpgv wrote is read, as text around the signed part is anybody's.
    let text = std::fs::read_to_string(scratch.path().join("text")).unwrap_or_default();
    let mut files = text
        .lines()
        .skip_while(|line| line.trim_end() != "...")
        .filter_map(|line| line.trim().rsplit_once(": "));
    match files.find(|(file, _)| file.trim_matches(['"', '\'']) == name) {
        Some((_, digest))
            if Digest::parse(digest.trim_matches(['"', '\''])) == Some(Digest::of(archive)) =>
        {
            Ok(())
        }
        Some((_, digest)) => Err(refuse(&format!(
            "is for {digest}, but the download is {}",
            Digest::of(archive)
        ))),
        None => Err(refuse("is for another file")),
    }
}

/// gpgv reads only binary keyrings, but an armoured one is easier to commit and review.
fn dearmor(keyring: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(keyring);
    let block = |block: &str| {
        let lines = block
            .lines()
            .map(str::trim)
            .take_while(|line| !line.starts_with(['=', '-']))
            .filter(|line| !line.contains(':'));
        base64::prelude::BASE64_STANDARD
            .decode(lines.collect::<String>())
            .unwrap_or_default()
    };
    let keys: Vec<u8> = text
        .split("-----BEGIN PGP PUBLIC KEY BLOCK-----")
        .skip(1)
        .flat_map(block)
        .collect();
    if keys.is_empty() {
        keyring.to_vec()
    } else {
        keys
    }
}
