//! Decides which servers to trust. The system's roots are loaded only when a handshake needs them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::base::error::{Error, Result};
use crate::effects::auth::Tls;
use crate::effects::settings::Env;

type TlsResult<T> = Result<T, rustls::Error>;

pub(super) fn config(tls: &Tls, env: &Env) -> Result<ClientConfig> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but aws-lc would add minutes to the build that pre-commit runs"
    )]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier {
        private: tls
            .ca_file
            .as_deref()
            .map(certificates)
            .transpose()?
            .unwrap_or_default(),
        use_system: !(tls.ca_only && tls.ca_file.is_some()),
        // Go reads the usual folder beside SSL_CERT_FILE, so a private CA there does not hide the public ones.
        also: (env.get("SSL_CERT_FILE").is_some() && env.get("SSL_CERT_DIR").is_none())
            .then(|| "/etc/ssl/certs".into()),
        insecure: tls.insecure,
        algorithms: provider.signature_verification_algorithms,
        roots: OnceLock::new(),
    };
    let unusable = |error: rustls::Error| {
        Error::invalid(
            format!("cannot set up TLS: {error}"),
            "give an RSA, P-256, P-384 or Ed25519 key",
        )
    };
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(unusable)?;
    let builder = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some((certificate, key)) = &tls.identity else {
        return Ok(builder.with_no_client_auth());
    };
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
    // The certificate is passed on unread, as rustls would refuse the version 1 that `openssl x509 -req` makes.
    let identity = CertifiedKey::new(
        certificates(certificate)?,
        provider
            .key_provider
            .load_private_key(key)
            .map_err(unusable)?,
    );
    Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))))
}

fn unreadable(file: &Path, error: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("cannot read {}: {error}", file.display()),
        "give the path of an unencrypted PEM file",
    )
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| unreadable(file, error))?;
    if found.is_empty() {
        Err(unreadable(file, "it holds no certificate"))
    } else {
        Ok(found)
    }
}

#[derive(Debug)]
struct Verifier {
    private: Vec<CertificateDer<'static>>,
    use_system: bool,
    also: Option<PathBuf>,
    insecure: bool,
    algorithms: WebPkiSupportedAlgorithms,
    roots: OnceLock<(Vec<CertificateDer<'static>>, RootCertStore)>,
}

impl Verifier {
    fn load_roots(&self) -> (Vec<CertificateDer<'static>>, RootCertStore) {
        let mut trusted = self.private.clone();
        if self.use_system {
            trusted.extend(rustls_native_certs::load_native_certs().certs);
            trusted.extend(
                rustls_native_certs::load_certs_from_paths(None, self.also.as_deref()).certs,
            );
        }
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(trusted.iter().cloned());
        (trusted, store)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> TlsResult<ServerCertVerified> {
        if self.insecure {
            return Ok(ServerCertVerified::assertion());
        }
        let ((trusted, store), parsed) = (
            self.roots.get_or_init(|| self.load_roots()),
            ParsedCertificate::try_from(leaf)?,
        );
        match rustls::client::verify_server_cert_signed_by_trust_anchor(
            &parsed,
            store,
            chain,
            now,
            self.algorithms.all,
        ) {
            // Helm takes a certificate that is itself trusted, whoever signed it, and though `openssl req -x509`
            // marks it as a CA. Its dates were checked before these errors were reached.
            Err(error)
                if trusted.contains(leaf)
                    && ["CaUsedAsEndEntity", "UnknownIssuer"]
                        .iter()
                        .any(|kind| format!("{error:?}").contains(kind)) => {}
            outcome => outcome?,
        }
        rustls::client::verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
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
