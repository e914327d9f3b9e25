//! Reads a response's body within its limit, and reports the progress.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;
use reqwest::StatusCode;
use reqwest::blocking::Response;
use url::Url;

use super::failure::TransportFailure;
use super::request::{BodyLimit, Request};
use crate::base::address::for_log;
use crate::base::error::Error;
use crate::base::limits::{self, Limits};
use crate::effects::settings::Settings;

const SMALL_BODY_MIB: u64 = 4;
const MAX_ERROR_PAGE_BYTES: u64 = 64 << 10;

pub(super) fn read(
    response: Response,
    request: &Request<'_>,
    url: &Url,
    settings: &Settings,
) -> Result<Vec<u8>, TransportFailure> {
    if response.status() != StatusCode::OK {
        return Ok(read_error_page(response));
    }
    let limits = &settings.limits;
    let max_bytes = match request.body_limit {
        BodyLimit::Small => SMALL_BODY_MIB << 20,
        BodyLimit::Named(limit) => limits.get(limit),
    };
    let length = response.content_length();
    if let (BodyLimit::Named(limit), Some(length)) = (request.body_limit, length) {
        limits.check(limit, length, &for_log(url))?;
    }
    if length.is_some_and(|length| length > max_bytes) {
        return Err(too_large(request.body_limit, url, limits).into());
    }

    let is_gzip = request.accepts_gzip && is_gzip_encoded(&response);
    let mut reader: Box<dyn Read> = Box::new(response);
    if let Some(progress) = &settings.progress {
        reader = Box::new(ProgressReader {
            inner: reader,
            bytes_read: 0,
            report: progress.download(&for_log(url), length),
        });
    }
    if is_gzip {
        reader = Box::new(MultiGzDecoder::new(reader.take(max_bytes)));
    }
    match limits::read_at_most(reader, max_bytes, length.unwrap_or(0)) {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(too_large(request.body_limit, url, limits).into()),
        Err(error) => Err(TransportFailure::diagnose(url, &error, limits)),
    }
}

/// The status says enough, so a page that is long or cut off counts as empty.
fn read_error_page(response: Response) -> Vec<u8> {
    match limits::read_at_most(response, MAX_ERROR_PAGE_BYTES, 0) {
        Ok(Some(page)) => page,
        Ok(None) | Err(_) => Vec::new(),
    }
}

fn is_gzip_encoded(response: &Response) -> bool {
    let encoding = response.headers().get("content-encoding");
    encoding.is_some_and(|value| value.as_bytes().ends_with(b"gzip"))
}

fn too_large(body_limit: BodyLimit, url: &Url, limits: &Limits) -> Error {
    let url = for_log(url);
    match body_limit {
        BodyLimit::Named(limit) => limits.exceeded(limit, &url),
        BodyLimit::Small => Error::unavailable(
            format!("{url} sent more than the {SMALL_BODY_MIB} MiB that such an answer may have"),
            "report it to the server's owner",
        ),
    }
}

/// Reports after each read how many bytes have come so far.
struct ProgressReader<R> {
    inner: R,
    bytes_read: u64,
    report: Box<dyn FnMut(u64)>,
}

impl<R: Read> Read for ProgressReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.bytes_read += length as u64;
        (self.report)(self.bytes_read);
        Ok(length)
    }
}
