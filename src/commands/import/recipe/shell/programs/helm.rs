//! `helm pull`, and the `helm repo add` that prepares for it.

use super::CallContext;
use super::arguments::Arguments;
use crate::base::version;
use crate::commands::import::recipe::paths::absolute;
use crate::commands::import::recipe::shell::Call;
use crate::commands::import::recipe::{Extraction, Fetch, RecipeStep, Untranslatable, tags};
use crate::model::chart::reference;
use crate::model::source::ChartRequest;

const OPTIONS_WITH_VALUE: &[&str] = &[
    "repo",
    "version",
    "untardir",
    "destination",
    "d",
    "username",
    "password",
    "keyring",
    "ca-file",
    "cert-file",
    "key-file",
    "repository-config",
    "repository-cache",
    "registry-config",
];

pub(super) fn helm(call: &Call, cx: &mut CallContext) -> Result<(), Untranslatable> {
    let arguments = Arguments::parse(&call.arguments, OPTIONS_WITH_VALUE);
    match arguments.operands[..] {
        ["repo", "add", alias, url] => {
            cx.recipe.helm_aliases.insert(alias.into(), url.into());
            cx.recipe.add_step(RecipeStep::Prepare);
        }
        ["repo", ..] => cx.recipe.add_step(RecipeStep::Prepare),
        ["registry" | "version" | "search", ..] => {}
        ["pull" | "fetch", chart] => pull(chart, &arguments, cx)?,
        _ => return Err(Untranslatable),
    }
    Ok(())
}

fn pull(chart: &str, arguments: &Arguments, cx: &mut CallContext) -> Result<(), Untranslatable> {
    let request = request_for(chart, arguments, cx).ok_or(Untranslatable)?;
    let version = request.version.as_deref();
    let fetch = cx.add_fetch(Fetch {
        digest: request.digest,
        ..Fetch::chart(&request.name, request.source, version)
    });
    let folder = cx.cwd.resolve(arguments.folder(&["destination", "d"]));
    let unpacks = arguments.has(&["untar"]) && arguments.value(&["untar"]) != Some("false");
    if unpacks {
        let into = absolute(&folder, arguments.folder(&["untardir"]));
        let extraction = Extraction::whole(fetch, into);
        cx.recipe.add_step(RecipeStep::Extract(extraction));
    } else {
        let file = format!("{folder}/{}", archive_name(&request.name, version));
        cx.recipe.add_step(RecipeStep::Save { fetch, file });
    }
    Ok(())
}

fn request_for(chart: &str, arguments: &Arguments, cx: &CallContext) -> Option<ChartRequest> {
    let repo = arguments.value(&["repo"]);
    let repo = repo.map(|given| cx.source_address(given));
    let version = arguments.value(&["version"]);
    reference::parse_helm_reference(chart, repo.as_deref(), version, &|name| alias_url(name, cx))
        .ok()
}

/// The recipe's own `helm repo add` comes before the user's configuration.
fn alias_url(name: &str, cx: &CallContext) -> Option<String> {
    let added = cx.recipe.helm_aliases.get(name).cloned();
    added.or_else(|| cx.cwd.fs.alias(name))
}

/// The name under which Helm saves a chart that it does not unpack.
fn archive_name(chart: &str, version: Option<&str>) -> String {
    match version {
        Some(version) if version::is_exact(version) => format!("{chart}-{version}.tgz"),
        _ => format!("{chart}-{}.tgz", tags::UNKNOWN_VERSION),
    }
}
