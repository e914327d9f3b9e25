//! Gets the bytes at an address: a path in the repository, a mirror on disk, or a server.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Local, Sources};
use crate::base::address::{self, local_path, redact};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::limits::{self, Limit, Limits};
use crate::effects::auth::Access;
use crate::effects::http::Request;
use crate::model::source::ChartRequest;

pub(super) fn read_file(file: &Path, limit: Limit, limits: &Limits) -> Result<Vec<u8>> {
    let bytes = std::fs::File::open(file)
        .and_then(|open| limits::read_at_most(&open, limits.get(limit), open.metadata()?.len()));
    let bytes = bytes
        .map_err(|error| Error::io(format!("read the mirror's {}", file.display()), &error))?;
    bytes.ok_or_else(|| limits.exceeded(limit, &file.display().to_string()))
}

pub(super) fn parse_url(address: &str) -> Result<Url> {
    Url::parse(address).map_err(|error| {
        Error::invalid(
            format!("`{}` is no valid URL: {error}", redact(address)),
            "correct the address",
        )
    })
}

/// What the cache knows of an index, to ask whether it changed.
#[derive(Serialize, Deserialize)]
struct Validator {
    etag: Option<String>,
    last_modified: Option<String>,
    blob: Digest,
}

impl Sources {
    /// `address`, or the one that a mirror puts in its place.
    pub(super) fn mirrored(&self, address: &str) -> String {
        self.settings
            .mirrors
            .redirect(address)
            .unwrap_or_else(|| address.to_owned())
    }

    /// Where a mirror on disk has `address`.
    pub(super) fn mirror_file(&self, address: &str) -> Option<PathBuf> {
        local_path(&self.settings.mirrors.redirect(address)?).map(PathBuf::from)
    }

    pub(super) fn needs_no_network(&self, request: &ChartRequest) -> bool {
        request.source.is_local()
            || self
                .mirror_file(&format!("{}/", request.source.address()))
                .is_some()
    }

    /// The one gate before every use of the network.
    pub(super) fn require_network(&self, address: &str) -> Result<()> {
        if !self.settings.offline {
            return Ok(());
        }
        Err(Error::unavailable(
            format!("{} is out of reach offline", redact(address)),
            "run the command without `--offline`",
        ))
    }

    /// The file at `address`. `home` is the source's own address, which credentials are looked up for.
    pub(super) fn get(
        &self,
        address: &str,
        home: &str,
        accept: Option<&str>,
        local: &dyn Local,
    ) -> Result<Vec<u8>> {
        if let Some(bytes) = self.read_locally(address, Limit::Download, local) {
            return bytes;
        }
        let mut request = self.request(address, home, Limit::Download)?;
        request
            .headers
            .extend(accept.map(|types| ("accept", types.to_owned())));
        let response = self.http.send(&request)?;
        if response.status == 200 {
            Ok(response.body)
        } else {
            Err(response.refusal(|| request.access.find(&response.url).account()))
        }
    }

    /// An index, asked for compressed, and only if it changed, unless `fresh`.
    pub(super) fn get_index(
        &self,
        address: &str,
        home: &str,
        fresh: bool,
        local: &dyn Local,
    ) -> Result<Vec<u8>> {
        if let Some(bytes) = self.read_locally(address, Limit::Index, local) {
            return bytes;
        }
        let mut request = Request {
            compressed: true,
            ..self.request(address, home, Limit::Index)?
        };
        let key = format!("index\n{}", address::without_login(request.url.as_str()));
        let known = self.cache.note::<Validator>(&key).filter(|_| !fresh);
        if let Some(Validator {
            etag,
            last_modified,
            ..
        }) = &known
        {
            // A date has only whole seconds, so it is the second choice.
            request.headers.extend(
                etag.clone()
                    .map(|tag| ("if-none-match", tag))
                    .or(last_modified
                        .clone()
                        .map(|date| ("if-modified-since", date))),
            );
        }
        let mut response = self.http.send(&request)?;
        if let Some(known) = known.filter(|_| response.status == 304) {
            if let Some(bytes) = self.cache.blob(known.blob) {
                return Ok(bytes);
            }
            request.headers.clear();
            response = self.http.send(&request)?;
        }
        if response.status != 200 {
            return Err(response.refusal(|| request.access.find(&response.url).account()));
        }
        // An index that was written in the second of this answer may change again under the same date.
        let header = |name: &str| response.header(name).map(str::to_owned);
        let (etag, last_modified) = (header("etag"), header("last-modified"));
        let too_new = last_modified.is_some() && last_modified == header("date");
        let last_modified = last_modified.filter(|_| !too_new);
        if (etag.is_some() || last_modified.is_some()) && !holds_a_secret(&response.body) {
            let blob = Digest::of(&response.body);
            self.cache.put_blob(blob, &response.body);
            self.cache.put_note(
                &key,
                &Validator {
                    etag,
                    last_modified,
                    blob,
                },
            );
        }
        Ok(response.body)
    }

    fn read_locally(
        &self,
        address: &str,
        limit: Limit,
        local: &dyn Local,
    ) -> Option<Result<Vec<u8>>> {
        let mirrored = self
            .mirror_file(address)
            .map(|file| read_file(&file, limit, &self.settings.limits));
        mirrored.or_else(|| local_path(address).map(|path| local.read(&path, limit)))
    }

    fn request(&self, address: &str, home: &str, limit: Limit) -> Result<Request<'_>> {
        let url = parse_url(&self.mirrored(address))?;
        match url.scheme() {
            "http" | "https" => self.require_network(address)?,
            "oci" => {
                return Err(Error::invalid(
                    format!("{} is a registry's address", redact(address)),
                    "give it as `repo`, without the chart's name",
                ));
            }
            scheme => {
                let hint = "use `git` for a git repository; otherwise pull the chart with helm and give the file as `archive`, or name an HTTP mirror in CHARTPATCH_MIRRORS";
                return Err(Error::invalid(
                    format!(
                        "`{scheme}://` URLs need a Helm downloader plugin, and chartpatch runs none"
                    ),
                    hint,
                ));
            }
        }
        // A local index may point to a server, which is then its own home.
        let home = Url::parse(&self.mirrored(home))
            .ok()
            .filter(Url::has_host)
            .unwrap_or_else(|| url.clone());
        let access = Access::new(&self.settings, home, &url, self.repositories());
        Ok(Request::get(url, access, Some(limit)))
    }
}

/// Whether some URL in `index` has a login or a token, which must not reach the cache.
fn holds_a_secret(index: &[u8]) -> bool {
    let is_gap = |byte: &u8| byte.is_ascii_whitespace() || b"\"'".contains(byte);
    memchr::memchr2_iter(b'@', b'?', index).any(|at| {
        let start = index[..at]
            .iter()
            .rev()
            .take(2048)
            .take_while(|byte| !is_gap(byte))
            .count();
        let end = index[at..]
            .iter()
            .take(2048)
            .take_while(|byte| !is_gap(byte))
            .count();
        std::str::from_utf8(&index[at - start..at + end]).is_ok_and(|word| redact(word) != word)
    })
}
