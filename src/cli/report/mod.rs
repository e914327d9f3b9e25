//! Output formats. Only a renderer escapes, and none decides a verdict.

mod ci;
pub(crate) mod escape;
pub(crate) mod import;
pub(crate) mod markdown;
pub(crate) mod outdated;
mod render;
pub(crate) mod review;
pub(crate) mod status;
pub(crate) mod summary;
pub(crate) mod text;

use serde::Serialize;

pub(crate) use self::ci::{github, gitlab, sarif};
use crate::base::outcome::Outcome;

/// The envelope that every command's JSON has.
pub(crate) fn json<D: Serialize>(outcomes: &[Outcome<D>]) -> String {
    #[derive(Serialize)]
    struct Envelope<'a, D> {
        schema: u32,
        packages: &'a [Outcome<D>],
    }
    escape::json(&Envelope {
        schema: 1,
        packages: outcomes,
    })
}
