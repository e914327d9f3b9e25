//! `curl` and `wget`.

use super::CallContext;
use super::arguments::Arguments;
use crate::base::{address, path};
use crate::commands::import::recipe::shell::Call;
use crate::commands::import::recipe::{Fetch, RecipeStep, Untranslatable};
use crate::model::source::{Source, SourceKind};

const CURL_OPTIONS_WITH_VALUE: &[&str] = &[
    "o",
    "output",
    "H",
    "header",
    "u",
    "user",
    "A",
    "m",
    "max-time",
    "retry",
    "retry-delay",
    "connect-timeout",
    "proto",
    "X",
    "x",
    "url",
    "output-dir",
];

const WGET_OPTIONS_WITH_VALUE: &[&str] = &[
    "O",
    "output-document",
    "P",
    "directory-prefix",
    "header",
    "t",
    "tries",
    "T",
    "timeout",
    "o",
];

#[derive(Clone, Copy)]
enum Downloader {
    Curl,
    Wget,
}

pub(super) struct Downloaded {
    pub(super) fetch: usize,
    /// The file that it is saved as, unless it is printed.
    file: Option<String>,
}

/// Translates a download that is not piped anywhere, so it has to go to a file.
pub(super) fn save(call: &Call, cx: &mut CallContext) -> Result<(), Untranslatable> {
    let Downloaded { fetch, file } = add_download(call, cx)?;
    let file = cx.cwd.resolve(&file.ok_or(Untranslatable)?);
    cx.recipe.add_step(RecipeStep::Save { fetch, file });
    Ok(())
}

/// Adds what `call` downloads to the recipe, as a plain file, and no step.
pub(super) fn add_download(
    call: &Call,
    cx: &mut CallContext,
) -> Result<Downloaded, Untranslatable> {
    let downloader = match call.program.as_str() {
        "curl" => Downloader::Curl,
        _ => Downloader::Wget,
    };
    let with_value = match downloader {
        Downloader::Curl => CURL_OPTIONS_WITH_VALUE,
        Downloader::Wget => WGET_OPTIONS_WITH_VALUE,
    };
    let arguments = Arguments::parse(&call.arguments, with_value);
    let url = url_in(&arguments).ok_or(Untranslatable)?;
    let source = Source::new(SourceKind::File, url);
    Ok(Downloaded {
        fetch: cx.add_fetch(Fetch::new(source, None)),
        file: output_file(downloader, &arguments, url).or(call.output.clone()),
    })
}

fn url_in<'a>(arguments: &Arguments<'a>) -> Option<&'a str> {
    let operands = arguments.operands.iter().copied();
    operands
        .chain(arguments.value(&["url"]))
        .find(|word| address::scheme(word).is_some())
}

/// The file that the program itself writes to. `None` if it writes to stdout.
fn output_file(downloader: Downloader, arguments: &Arguments, url: &str) -> Option<String> {
    let named = match downloader {
        Downloader::Curl => arguments.value(&["o", "output"]),
        Downloader::Wget => arguments.value(&["O", "output-document"]),
    };
    let uses_remote_name = match downloader {
        Downloader::Curl => arguments.has(&["O", "remote-name"]),
        Downloader::Wget => true,
    };
    match named {
        Some("-") => None,
        Some(file) => Some(file.to_owned()),
        None if uses_remote_name => {
            let folder = arguments.folder(&["P", "directory-prefix", "output-dir"]);
            Some(path::join(folder, path::name(url)))
        }
        None => None,
    }
}
