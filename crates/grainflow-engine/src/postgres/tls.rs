//! Which certificates each `sslmode` trusts.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use grainflow_types::{Code, Failure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, TbsCertificate};

use super::parameters::Parameters;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    pub fn of(parameters: &Parameters) -> Result<Mode, Failure> {
        let refuse = |message: &str| Err(Failure::new(Code::Database, message));
        // Anyone can get a certificate from the system's authorities, so only the name proves anything.
        let trusts_system = parameters.get("sslrootcert") == Some("system");
        Ok(match parameters.get("sslmode").unwrap_or(if trusts_system { "verify-full" } else { "prefer" }) {
            "verify-full" => Mode::VerifyFull,
            _ if trusts_system => return refuse("`sslrootcert=system` needs `sslmode=verify-full`"),
            "disable" => Mode::Disable,
            "allow" => Mode::Allow,
            "prefer" => Mode::Prefer,
            "require" => Mode::Require,
            "verify-ca" => Mode::VerifyCa,
            _ => return refuse("`sslmode` is one of disable, allow, prefer, require, verify-ca and verify-full"),
        })
    }
}

pub(super) fn connector(parameters: &Parameters, mode: Mode) -> Result<MakeRustlsConnect, Failure> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let provider = Arc::new(crypto::ring::default_provider());
    let file = |key, default| parameters.file(key, default).filter(|_| mode != Mode::Disable);
    let roots = match file("sslrootcert", ".postgresql/root.crt") {
        Some(path) if path == Path::new("system") => rustls_native_certs::load_native_certs().certs,
        Some(path) => read_all(&path)?,
        None if mode >= Mode::VerifyCa => {
            let failure = Failure::new(Code::Database, "this `sslmode` needs a root certificate");
            return Err(
                failure.help("give `sslrootcert=FILE` or `sslrootcert=system`, or put it in ~/.postgresql/root.crt")
            );
        }
        None => Vec::new(),
    };
    let mut authorities = None;
    if !roots.is_empty() || mode >= Mode::VerifyCa {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let revoked = file("sslcrl", ".postgresql/root.crl").map(|path| read_all(&path)).transpose()?;
        let builder = WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone());
        authorities = Some(builder.with_crls(revoked.unwrap_or_default()).build().map_err(unusable)?);
    }
    let verifier = Verifier { provider: provider.clone(), authorities, roots, checks_name: mode == Mode::VerifyFull };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(unusable)?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match (file("sslcert", ".postgresql/postgresql.crt"), file("sslkey", ".postgresql/postgresql.key"))
    {
        (Some(chain), Some(key)) => {
            let key = PrivateKeyDer::from_pem_file(&key).map_err(|error| unreadable(&key, error))?;
            builder.with_client_auth_cert(read_all(&chain)?, key).map_err(unusable)?
        }
        (Some(_), None) => return Err(unusable("`sslcert` needs `sslkey`")),
        (None, _) => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

/// Checks as much as libpq does: the chain if there are roots, and the name under `verify-full`.
#[derive(Debug)]
struct Verifier {
    provider: Arc<CryptoProvider>,
    authorities: Option<Arc<WebPkiServerVerifier>>,
    roots: Vec<CertificateDer<'static>>,
    checks_name: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(authorities) = &self.authorities else { return Ok(ServerCertVerified::assertion()) };
        // A self-signed server, as the Postgres manual sets one up, is its own authority. rustls refuses that.
        let verdict = if self.roots.contains(certificate) {
            check_dates(&parse(certificate)?, now)?;
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
                .map(|()| ServerCertVerified::assertion())
        } else {
            authorities.verify_server_cert(certificate, intermediates, name, ocsp, now)
        };
        match verdict {
            // The name is checked last, so all else is in order.
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if !self.checks_name || has_common_name(&parse(certificate)?, &name.to_str()) => {
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        // By the bare key, so that `require` also works with the version 1 certificates that `openssl x509` makes.
        let key = parse(certificate)?.subject_public_key_info.to_der().map_err(|_| CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(
            message,
            &key.into(),
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

fn parse(certificate: &CertificateDer<'_>) -> Result<TbsCertificate, CertificateError> {
    Certificate::from_der(certificate).map(|whole| whole.tbs_certificate).map_err(|_| CertificateError::BadEncoding)
}

fn check_dates(certificate: &TbsCertificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.validity;
    match now.as_secs() {
        now if now < validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
        now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// libpq falls back on the common name where a certificate lists no other names.
fn has_common_name(certificate: &TbsCertificate, host: &str) -> bool {
    let lists_names = certificate.extensions.iter().flatten().any(|it| it.extn_id == rfc5280::ID_CE_SUBJECT_ALT_NAME);
    let common = certificate.subject.0.iter().flat_map(|part| part.0.iter()).find(|part| part.oid == rfc4519::CN);
    !lists_names && common.is_some_and(|name| name.value.value().eq_ignore_ascii_case(host.as_bytes()))
}

fn read_all<T: PemObject>(path: &Path) -> Result<Vec<T>, Failure> {
    let items = T::pem_file_iter(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(|error| unreadable(path, error))?;
    if items.is_empty() { Err(unreadable(path, "it holds nothing of this kind in PEM form")) } else { Ok(items) }
}

fn unreadable(path: &Path, reason: impl Display) -> Failure {
    Failure::new(Code::Io, format!("cannot read {}: {reason}", path.display()))
}

fn unusable(reason: impl Display) -> Failure {
    Failure::new(Code::Database, format!("cannot set up TLS: {reason}"))
}
