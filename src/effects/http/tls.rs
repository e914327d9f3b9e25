//! Decides which servers to trust, and which certificate to show them.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use rustls_platform_verifier::Verifier as PlatformVerifier;

use super::failure::{FailureCause, TransportFailure};
use crate::base::error::Error;
use crate::effects::auth::{ClientIdentity, TlsOptions};
use crate::effects::settings::Env;

type TlsResult<T> = Result<T, rustls::Error>;

pub(super) fn config(options: &TlsOptions, env: &Env) -> Result<ClientConfig, TransportFailure> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but aws-lc would add minutes to the \
                  build that pre-commit runs"
    )]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier::new(options, env, &provider)?;
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some(identity) = &options.identity else {
        return Ok(builder.with_no_client_auth());
    };
    let resolver = SingleCertAndKey::from(read_identity(identity, &provider)?);
    Ok(builder.with_client_cert_resolver(Arc::new(resolver)))
}

fn read_identity(
    identity: &ClientIdentity,
    provider: &CryptoProvider,
) -> Result<CertifiedKey, TransportFailure> {
    let key = PrivateKeyDer::from_pem_file(&identity.key_file)
        .map_err(|error| unreadable(&identity.key_file, error))?;
    let certificates = read_certificates(&identity.certificate_file)?;
    let key = provider
        .key_provider
        .load_private_key(key)
        .map_err(unusable)?;
    // The certificate is passed on unparsed, because rustls would refuse the version 1
    // certificates that `openssl x509 -req` makes.
    Ok(CertifiedKey::new(certificates, key))
}

fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, TransportFailure> {
    let certificates: Vec<_> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| unreadable(file, error))?;
    if certificates.is_empty() {
        return Err(unreadable(file, "it contains no certificate"));
    }
    Ok(certificates)
}

fn unusable(error: rustls::Error) -> Error {
    Error::invalid(
        format!("cannot set up TLS: {error}"),
        "give an RSA, P-256, P-384 or Ed25519 key",
    )
}

fn unreadable(file: &Path, error: impl Display) -> TransportFailure {
    let error = Error::invalid(
        format!("cannot read {}: {error}", file.display()),
        "give the path of an unencrypted PEM file",
    );
    TransportFailure::new(FailureCause::UnreadableTlsFile, error)
}

/// Judges a server's certificate as Helm does.
#[derive(Debug)]
struct Verifier {
    private_cas: Vec<CertificateDer<'static>>,
    uses_system_roots: bool,
    extra_roots_folder: Option<PathBuf>,
    skips_verification: bool,
    algorithms: WebPkiSupportedAlgorithms,
    /// The system's own judge, where `SSL_CERT_FILE` or `SSL_CERT_DIR` hides its roots from us.
    platform: Option<PlatformVerifier>,
    /// Loaded only when a handshake needs them.
    roots: OnceLock<TrustedRoots>,
}

#[derive(Debug)]
struct TrustedRoots {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
}

impl Verifier {
    fn new(
        options: &TlsOptions,
        env: &Env,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Verifier, TransportFailure> {
        let private_cas = match &options.ca_file {
            Some(file) => read_certificates(file)?,
            None => Vec::new(),
        };
        let uses_system_roots = options.ca_file.is_none() || !options.ca_replaces_system_roots;
        let mut platform = None;
        if uses_system_roots && hides_platform_roots(env) {
            platform = PlatformVerifier::new(provider.clone()).ok();
        }
        Ok(Verifier {
            private_cas,
            uses_system_roots,
            platform,
            extra_roots_folder: extra_roots_folder(env),
            skips_verification: options.skips_verification,
            algorithms: provider.signature_verification_algorithms,
            roots: OnceLock::new(),
        })
    }

    fn load_roots(&self) -> TrustedRoots {
        let mut certificates = self.private_cas.clone();
        if self.uses_system_roots {
            let folder = self.extra_roots_folder.as_deref();
            certificates.extend(load_native_certs().certs);
            certificates.extend(load_certs_from_paths(None, folder).certs);
        }
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        TrustedRoots {
            certificates,
            store,
        }
    }
}

/// Go reads the usual folder as well as `SSL_CERT_FILE`, so that a private CA in that file does
/// not hide the public ones.
fn extra_roots_folder(env: &Env) -> Option<PathBuf> {
    let names_only_a_file = env.get("SSL_CERT_FILE").is_some() && env.get("SSL_CERT_DIR").is_none();
    names_only_a_file.then(|| PathBuf::from("/etc/ssl/certs"))
}

/// With either variable, rustls-native-certs reads only that. Helm ignores both on these systems,
/// whose roots are in no folder.
fn hides_platform_roots(env: &Env) -> bool {
    let is_set = env.get("SSL_CERT_FILE").is_some() || env.get("SSL_CERT_DIR").is_some();
    is_set && cfg!(any(windows, target_os = "macos"))
}

/// Whether `error` objects only to who signed a certificate, or to its being marked as a CA, as
/// `openssl req -x509` marks it. The dates are checked before either error is reached.
///
/// rustls wraps the second in an opaque error, so only its debug text can tell.
fn is_about_issuer_or_ca_flag(error: &rustls::Error) -> bool {
    let text = format!("{error:?}");
    text.contains("UnknownIssuer") || text.contains("CaUsedAsEndEntity")
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> TlsResult<ServerCertVerified> {
        if self.skips_verification {
            return Ok(ServerCertVerified::assertion());
        }
        let roots = self.roots.get_or_init(|| self.load_roots());
        let parsed = ParsedCertificate::try_from(leaf)?;
        let algorithms = self.algorithms.all;
        if let Err(error) =
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots.store, chain, now, algorithms)
        {
            // Helm accepts a certificate that is itself trusted, whoever signed it.
            let is_itself_trusted = roots.certificates.contains(leaf);
            if !is_itself_trusted || !is_about_issuer_or_ca_flag(&error) {
                return match &self.platform {
                    Some(platform) => platform.verify_server_cert(leaf, chain, name, ocsp, now),
                    None => Err(error),
                };
            }
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, leaf, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, leaf, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_file_is_a_failure_about_a_certificate() {
        let folder = tempfile::tempdir().unwrap();
        let failure = read_certificates(&folder.path().join("missing.pem")).unwrap_err();
        assert!(failure.is_about_certificate());
    }
}
