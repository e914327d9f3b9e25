//! Chooses the credentials and the TLS options for each server that a request reaches.

use url::{Origin, Url};

use super::helm::{self, HelmRepository};
use super::netrc::{self, ServerRole};
use super::search::{CredentialSearch, IN_URL};
use super::{Secret, TlsOptions, variables};
use crate::effects::settings::Env;

/// What is known about reaching one source. It is asked anew after each redirect.
pub(crate) struct Access<'a> {
    env: &'a Env,
    /// The source's own URL, after mirrors.
    source_url: Url,
    /// Where the request goes first, which an index may have chosen.
    first_origin: Origin,
    /// What `helm repo add` stored for the source.
    repository: Option<&'a HelmRepository>,
    authorization: Authorization,
}

/// Where the `Authorization` header comes from.
enum Authorization {
    /// It is searched for, for each server.
    Searched,
    /// A registry client chose it. It goes to the first origin only.
    Given(Option<String>),
}

impl<'a> Access<'a> {
    /// For a request to `url` on behalf of a Helm repository, an archive or a file.
    pub(crate) fn searching(
        env: &'a Env,
        source_url: Url,
        url: &Url,
        repositories: &'a [HelmRepository],
    ) -> Access<'a> {
        Access {
            env,
            first_origin: url.origin(),
            repository: helm::repository_holding(repositories, &source_url),
            source_url,
            authorization: Authorization::Searched,
        }
    }

    /// Sends `header` to the origin of `url`, and no credentials anywhere else.
    pub(crate) fn with_header(
        env: &'a Env,
        source_url: &Url,
        url: &Url,
        header: Option<String>,
    ) -> Access<'a> {
        Access {
            env,
            source_url: source_url.clone(),
            first_origin: url.origin(),
            repository: None,
            authorization: Authorization::Given(header),
        }
    }

    /// The value of the `Authorization` header to send to `url`.
    pub(crate) fn authorization(&self, url: &Url) -> Option<String> {
        match &self.authorization {
            Authorization::Given(header) if url.origin() == self.first_origin => header.clone(),
            Authorization::Given(_) => None,
            Authorization::Searched => {
                let search = self.search(url);
                search.log(url);
                search.secret()?.header()
            }
        }
    }

    pub(crate) fn search(&self, url: &Url) -> CredentialSearch {
        let env = self.env;
        let mut search = CredentialSearch::default();
        search.look_in(IN_URL, || Ok(self.secret_in_urls(url)));
        search.look_in(variables::DESCRIPTION, || variables::secret(env, url));
        search.look_in(&helm::describe(env), || Ok(self.secret_from_helm(url)));
        search.look_in(&netrc::describe(env), || {
            netrc::secret(env, url, self.role_of(url))
        });
        search
    }

    pub(crate) fn tls_options(&self, url: &Url) -> TlsOptions {
        let for_source = self.source_tls_options();
        if self.role_of(url) == ServerRole::Source {
            return for_source;
        }
        if let Some(options) = variables::tls_options(self.env, url) {
            return options;
        }
        // A private CA often signs the token and storage servers too.
        let mut options = TlsOptions {
            ca_file: for_source.ca_file,
            ..TlsOptions::default()
        };
        if self.passes_credentials_to(url) {
            options.identity = for_source.identity;
        }
        options
    }

    fn source_tls_options(&self) -> TlsOptions {
        if let Some(options) = variables::tls_options(self.env, &self.source_url) {
            return options;
        }
        match self.repository {
            Some(repository) => repository.tls_options.clone(),
            None => TlsOptions::default(),
        }
    }

    /// The login in `url`, or else the one in the source's URL if the server is the same.
    fn secret_in_urls(&self, url: &Url) -> Option<Secret> {
        match self.role_of(url) {
            ServerRole::Source => Secret::in_url(url).or_else(|| Secret::in_url(&self.source_url)),
            ServerRole::Other => Secret::in_url(url),
        }
    }

    fn secret_from_helm(&self, url: &Url) -> Option<Secret> {
        if self.role_of(url) == ServerRole::Source || self.passes_credentials_to(url) {
            self.repository?.secret.clone()
        } else {
            None
        }
    }

    /// Whether `helm repo add --pass-credentials` extends the source's credentials to `url`. It
    /// covers the server that the index names, and none that this one redirects to.
    fn passes_credentials_to(&self, url: &Url) -> bool {
        self.repository
            .is_some_and(|repository| repository.pass_credentials_all)
            && url.origin() == self.first_origin
    }

    fn role_of(&self, url: &Url) -> ServerRole {
        if url.origin() == self.source_url.origin() {
            ServerRole::Source
        } else {
            ServerRole::Other
        }
    }
}
