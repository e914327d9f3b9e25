//! Gets the bytes at an address: a path in the repository, a mirror on disk, or a server.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tracing::info;
use url::Url;

use super::cache::Cache;
use super::index_cache::{self, CachedIndex};
use super::{FetchMode, LocalFiles, decoy};
use crate::base::address::{for_log, local_path, redact};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::limits::{self, Limit, Limits};
use crate::effects::auth::{self, Access, HelmRepository};
use crate::effects::http::{BodyLimit, Http, Request, Response};
use crate::effects::read_log;
use crate::effects::settings::Settings;
use crate::model::source::Source;

/// A file to get.
#[derive(Clone, Copy)]
pub(super) struct FileRequest<'a> {
    pub(super) address: &'a str,
    /// The address of the source that the file belongs to, for which credentials are looked up.
    pub(super) source_address: &'a str,
    /// The media types to ask a server for.
    pub(super) accept: Option<&'a str>,
    /// The digest that the manifest gives. Such bytes are wanted, whatever they look like.
    pub(super) wanted: Option<Digest>,
    pub(super) local: &'a dyn LocalFiles,
}

impl<'a> FileRequest<'a> {
    /// A file that is its own source.
    pub(super) fn new(address: &'a str, local: &'a dyn LocalFiles) -> FileRequest<'a> {
        FileRequest {
            address,
            source_address: address,
            accept: None,
            wanted: None,
            local,
        }
    }
}

pub(super) struct Transport {
    settings: Arc<Settings>,
    http: Http,
    cache: Cache,
    helm_repositories: OnceLock<Vec<HelmRepository>>,
}

impl Transport {
    pub(super) fn new(settings: Arc<Settings>, cache: Cache) -> Transport {
        Transport {
            http: Http::new(settings.clone()),
            settings,
            cache,
            helm_repositories: OnceLock::new(),
        }
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.settings.limits
    }

    /// For requests of a kind's own making, which must have passed [`Self::require_network`].
    pub(super) fn http(&self) -> &Http {
        &self.http
    }

    pub(super) fn helm_repositories(&self) -> &[HelmRepository] {
        self.helm_repositories
            .get_or_init(|| auth::helm_repositories(&self.settings))
    }

    /// `address`, or the one that a mirror rule puts in its place.
    pub(super) fn apply_mirror(&self, address: &str) -> String {
        let Some(mirror) = self.settings.mirrors.redirect(address) else {
            return address.to_owned();
        };
        log_mirror(address, &mirror);
        mirror
    }

    /// The path that a mirror rule puts in the place of `address`, if the mirror is on disk.
    pub(super) fn apply_disk_mirror(&self, address: &str) -> Option<PathBuf> {
        let mirror = self.settings.mirrors.redirect(address)?;
        let path = local_path(&mirror)?;
        read_log::add_unknown("a mirror");
        log_mirror(address, &mirror);
        Some(PathBuf::from(path))
    }

    /// Whether `source` can be read without the network.
    pub(super) fn is_on_disk(&self, source: &Source) -> bool {
        if source.is_local() {
            return true;
        }
        let as_folder = format!("{}/", source.address());
        let mirror = self.settings.mirrors.redirect(&as_folder);
        mirror.is_some_and(|mirror| local_path(&mirror).is_some())
    }

    /// The one gate before every use of the network.
    pub(super) fn require_network(&self, address: &str) -> Result<()> {
        if !self.settings.offline {
            return Ok(());
        }
        Err(Error::unavailable(
            format!("{} cannot be reached with `--offline`", redact(address)),
            "run the command without `--offline`",
        ))
    }

    pub(super) fn get(&self, file: FileRequest<'_>) -> Result<Vec<u8>> {
        if let Some(bytes) = self.read_from_disk(file, Limit::Download)? {
            return Ok(bytes);
        }
        let request = self.http_request(file, Limit::Download)?;
        let response = self.http.send(&request)?;
        require_file(&request, &response, file.wanted)?;
        Ok(response.body)
    }

    /// Gets an index. A server is asked to compress it, and to send it only if the cache's copy is
    /// stale, unless `fetch_mode` rules the cache out.
    pub(super) fn get_index(
        &self,
        file: FileRequest<'_>,
        fetch_mode: FetchMode,
    ) -> Result<Vec<u8>> {
        if let Some(bytes) = self.read_from_disk(file, Limit::Index)? {
            return Ok(bytes);
        }
        let mut request = self.http_request(file, Limit::Index)?;
        request.accepts_gzip = true;
        let cached = match fetch_mode {
            FetchMode::Fresh => None,
            FetchMode::Cached | FetchMode::Offline => CachedIndex::find(&self.cache, &request.url),
        };
        if let Some(cached) = &cached {
            cached.add_condition(&mut request);
        }

        let mut response = self.http.send(&request)?;
        if let Some(cached) = &cached
            && response.status == 304
        {
            if let Some(bytes) = cached.read(&self.cache) {
                info!("cache hit for {}", for_log(&request.url));
                return Ok(bytes);
            }
            // The cache has lost the bytes, so ask again without the condition.
            request.headers.clear();
            response = self.http.send(&request)?;
        }
        require_file(&request, &response, None)?;
        if fetch_mode != FetchMode::Fresh {
            info!("cache miss for {}", for_log(&request.url));
        }
        index_cache::store(&self.cache, &request.url, &response);
        Ok(response.body)
    }

    /// `None` if the file is on a server.
    fn read_from_disk(&self, file: FileRequest<'_>, limit: Limit) -> Result<Option<Vec<u8>>> {
        if let Some(path) = self.apply_disk_mirror(file.address) {
            return read_mirror_file(&path, limit, self.limits()).map(Some);
        }
        match local_path(file.address) {
            Some(path) => file.local.read(&path, limit).map(Some),
            None => Ok(None),
        }
    }

    fn http_request(&self, file: FileRequest<'_>, limit: Limit) -> Result<Request<'_>> {
        let url = parse_url(&self.apply_mirror(file.address))?;
        require_http(&url, file.address)?;
        self.require_network(file.address)?;
        // A local index may point to a server, which then counts as the source.
        let source_url = self
            .server_url(file.source_address)
            .unwrap_or_else(|| url.clone());
        let repositories = self.helm_repositories();
        let access = Access::searching(&self.settings.env, source_url, &url, repositories);
        let mut request = Request::get(url, access, BodyLimit::Named(limit));
        if let Some(media_types) = file.accept.or(decoy::media_type_of_file(&request.url)) {
            request.add_header("accept", media_types);
        }
        Ok(request)
    }

    /// The URL of `address` after mirrors. `None` if it names no server.
    fn server_url(&self, address: &str) -> Option<Url> {
        let mirror = self.settings.mirrors.redirect(address);
        let url = Url::parse(mirror.as_deref().unwrap_or(address));
        url.ok().filter(Url::has_host)
    }
}

fn require_file(request: &Request<'_>, response: &Response, wanted: Option<Digest>) -> Result<()> {
    let explain_credentials = || request.access.search(&response.url).explain_denial();
    match response.require_ok(explain_credentials) {
        Err(error) if response.status == 404 => {
            return Err(error.with_cause(format!("if it is private: {}", explain_credentials())));
        }
        other => other?,
    }
    match decoy::objection(request, response) {
        Some(error) if wanted != Some(Digest::of(&response.body)) => Err(error),
        _ => Ok(()),
    }
}

/// Fails unless `url`, which is `address` after mirrors, is an HTTP or HTTPS URL.
fn require_http(url: &Url, address: &str) -> Result<()> {
    match url.scheme() {
        "http" | "https" => Ok(()),
        "oci" => Err(Error::invalid(
            format!("{} is a registry's address", redact(address)),
            "give it as `repo`, without the chart's name",
        )),
        scheme => Err(Error::invalid(
            format!("`{scheme}://` URLs need a Helm downloader plugin, and chartpatch runs none"),
            "use `git` for a git repository; otherwise pull the chart with helm and give the \
             file as `archive`, or name an HTTP mirror in CHARTPATCH_MIRRORS",
        )),
    }
}

pub(super) fn read_mirror_file(path: &Path, limit: Limit, limits: &Limits) -> Result<Vec<u8>> {
    read_log::add_unknown("a mirror");
    let shown = path.display();
    let outcome = fs::File::open(path)
        .and_then(|file| limits::read_at_most(&file, limits.get(limit), file.metadata()?.len()));
    match outcome {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(limits.exceeded(limit, &shown.to_string())),
        Err(error) => Err(Error::io(format!("read the mirror's {shown}"), &error)),
    }
}

pub(super) fn parse_url(address: &str) -> Result<Url> {
    Url::parse(address).map_err(|error| {
        Error::invalid(
            format!("`{}` is not a valid URL: {error}", redact(address)),
            "correct the address",
        )
    })
}

pub(super) fn log_mirror(address: &str, mirror: &str) {
    info!("mirror: {} -> {}", for_log(address), for_log(mirror));
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;
    use crate::effects::source::tests::NoFiles;

    /// Serves one of `heads` to each connection, on loopback. Returns the server's `host:port`.
    fn serve(heads: &'static [&'static str]) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        std::thread::spawn(move || {
            for head in heads {
                let (mut stream, _) = listener.accept().unwrap();
                let mut request = BufReader::new(&stream).lines();
                while !request.next().unwrap().unwrap().is_empty() {}
                let end = "content-length: 0\r\nconnection: close\r\n\r\n";
                write!(stream, "HTTP/1.1 {head}\r\n{end}").unwrap();
            }
        });
        host
    }

    fn log_of(work: impl FnOnce()) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        let subscriber = tracing_subscriber::fmt()
            .with_writer(Arc::new(file.reopen().unwrap()))
            .with_max_level(tracing::Level::DEBUG)
            .finish();
        tracing::subscriber::with_default(subscriber, work);
        fs::read_to_string(file.path()).unwrap()
    }

    #[test]
    fn the_log_follows_a_request_and_holds_no_secret() {
        let host = serve(&[
            "503 Busy",
            "302 Found\r\nlocation: /b?s=hush",
            "200 OK\r\nset-cookie: hush",
        ]);
        let rule = format!("https://charts.invalid/=http://me:hush@{host}/");
        let env = [("CHARTPATCH_MIRRORS".to_owned(), rule)];
        let settings = Settings::new(env.into_iter().collect()).unwrap();
        let transport = Transport::new(Arc::new(settings), Cache::new(None));
        let file = FileRequest::new("https://charts.invalid/a?q=hush", &NoFiles);

        let log = log_of(|| assert!(transport.get(file).is_ok()));

        for line in [
            format!("mirror: https://charts.invalid/a -> http://{host}/a"),
            format!("using credentials from the URL for {host}"),
            format!("retrying http://{host}/a in 2"),
            " ms: 503".to_owned(),
            format!("GET http://{host}/a: 302"),
            format!("following a redirect to http://{host}/b"),
            format!("GET http://{host}/b: 200"),
        ] {
            assert!(log.contains(&line), "`{line}` is not in:\n{log}");
        }
        assert!(!log.contains("hush"), "{log}");
    }
}
