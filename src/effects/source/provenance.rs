//! Verifies a chart's Helm provenance with gpgv.

use std::fs;
use std::process::{Command, Output};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::effects::interrupt::Scratch;
use crate::effects::process;

const QUOTES: [char; 2] = ['"', '\''];

/// A chart's provenance file, not yet verified.
pub(super) struct Provenance {
    /// The name under which the file must list the chart's archive.
    pub(super) archive_name: String,
    /// The file, or why it could not be fetched.
    pub(super) file: Result<Vec<u8>>,
}

impl Provenance {
    /// Requires a good signature, by a key in `keyring`, over a list of files that has `archive`.
    pub(super) fn verify(&self, keyring: &[u8], archive: &[u8]) -> Result<()> {
        let text = self.signed_text(keyring)?;
        let Some(listed) = listed_digest(&text, &self.archive_name) else {
            return Err(self.refusal("is for another file"));
        };
        let actual = Digest::of(archive);
        if Digest::parse(listed.trim_matches(QUOTES)) != Some(actual) {
            return Err(self.refusal(&format!("is for {listed}, but the download is {actual}")));
        }
        Ok(())
    }

    /// The part of the file that a key in `keyring` signed. Anybody could have written the text
    /// around it, so only what gpgv puts out is read.
    fn signed_text(&self, keyring: &[u8]) -> Result<String> {
        let file = match &self.file {
            Ok(file) => file,
            Err(error) => {
                let hint = "if only later releases are signed, upgrade to one first, and add \
                            `keyring` then; leave it out only if the chart is not meant to be \
                            signed";
                return Err(self.refusal("is missing").with_hint(hint).with_cause(error));
            }
        };
        let scratch = Scratch::new()?;
        fs::write(scratch.path().join("keys.gpg"), dearmor(keyring))
            .map_err(|error| Error::io("write a temporary keyring", &error))?;
        let mut gpgv = Command::new("gpgv");
        gpgv.current_dir(scratch.path())
            .args(["--homedir", "."])
            .args(["--keyring", "./keys.gpg"])
            .args(["--status-fd", "1"])
            .args(["--output", "text"])
            .arg("-");
        let if_missing = "install gpgv (part of GnuPG), which `keyring` needs";
        let output = process::run(&mut gpgv, file, if_missing)?;
        if !reports_good_signature(&output) {
            let error = self.refusal("has no good signature from a key in the keyring");
            return Err(error.with_cause(process::complaint(&output)));
        }
        Ok(fs::read_to_string(scratch.path().join("text")).unwrap_or_default())
    }

    fn refusal(&self, problem: &str) -> Error {
        Error::invalid(
            format!("the provenance of {} {problem}", self.archive_name),
            "check that `keyring` holds the publisher's key; \
             remove it only if the chart is not meant to be signed",
        )
    }
}

/// gpgv exits with 0 for a revoked or expired key too, but does not call its signature good.
fn reports_good_signature(output: &Output) -> bool {
    output.status.success()
        && String::from_utf8_lossy(&output.stdout)
            .lines()
            .any(|line| line.starts_with("[GNUPG:] GOODSIG "))
}

/// The digest that `text` gives for `archive_name`. The list follows Chart.yaml and a `...` line.
fn listed_digest<'a>(text: &'a str, archive_name: &str) -> Option<&'a str> {
    text.lines()
        .skip_while(|line| line.trim_end() != "...")
        .filter_map(|line| line.trim().rsplit_once(": "))
        .find(|(name, _)| name.trim_matches(QUOTES) == archive_name)
        .map(|(_, digest)| digest)
}

/// gpgv reads only binary keyrings, but an armoured one is easier to commit and review.
fn dearmor(keyring: &[u8]) -> Vec<u8> {
    let keys: Vec<u8> = String::from_utf8_lossy(keyring)
        .split("-----BEGIN PGP PUBLIC KEY BLOCK-----")
        .skip(1)
        .flat_map(decode_armored_block)
        .collect();
    if keys.is_empty() {
        keyring.to_vec()
    } else {
        keys
    }
}

/// Decodes the base64 between a block's `Name: value` headers and its checksum or last line.
fn decode_armored_block(block: &str) -> Vec<u8> {
    let encoded: String = block
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with(['=', '-']))
        .filter(|line| !line.contains(':'))
        .collect();
    BASE64_STANDARD.decode(encoded).unwrap_or_default()
}
