//! One request and its redirects, on a thread of its own so that a silent server cannot hold up
//! an interruption.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::CertificateError;
use unbraid_core::{Context, Error, Result};
use ureq::config::{Config, RedirectAuthHeaders};
use ureq::http::{Response, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::{Agent, Body, Proxy};

use super::forward::{Forwarding, basic};

const MAX_REDIRECTS: u32 = 10;
/// How long a server may be silent. A whole transfer has no limit.
const SILENCE: Duration = Duration::from_secs(30);
/// How long a wait may last before it looks for an interruption.
pub(super) const POLL: Duration = Duration::from_millis(50);

const CHUNK: usize = 1 << 17;

/// Trusts the system's roots, for proxies that inspect TLS, and Mozilla's, for bare containers.
static TLS: LazyLock<TlsConfig> = LazyLock::new(|| {
    let system = rustls_native_certs::load_native_certs().certs;
    let roots = system
        .iter()
        .chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    let roots: Vec<_> = roots
        .map(|root| Certificate::from_der(root).to_owned())
        .collect();
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum secrecy, which public files do not need"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider)
        .root_certs(RootCerts::new_with_certs(&roots))
        .build()
});

/// Why an attempt ended early.
pub(super) enum Stop {
    /// Another attempt may do better.
    Retry(String),
    /// The server asks for fewer requests, and may say how long to wait.
    Busy(String, Option<Duration>),
    /// Another attempt would end the same way.
    Refused(String),
    /// The reply is not the file. The text completes "what was sent ...".
    Wrong(String),
    /// The failure is local: a disk error or an interruption.
    Local(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Local(error)
    }
}

/// A reply whose body is still arriving. Dropping it ends the transfer.
pub(super) struct Reply {
    pub head: Response<()>,
    body: Receiver<Result<Vec<u8>, Stop>>,
}

impl Reply {
    pub fn request(
        address: &Uri,
        headers: Vec<(&'static str, String)>,
        proxy: Option<&Proxy>,
        context: &Context,
    ) -> Result<Self, Stop> {
        let (address, proxy) = (address.clone(), proxy.cloned());
        let (send_head, head) = sync_channel(1);
        let (send_body, body) = sync_channel(16);
        let work = move || match call(&address, &headers, proxy) {
            Ok(response) => {
                let (parts, body) = response.into_parts();
                if send_head.send(Ok(Response::from_parts(parts, ()))).is_ok() {
                    pump(body.into_reader(), &send_body);
                }
            }
            Err(stop) => drop(send_head.send(Err(stop))),
        };
        let started = thread::Builder::new().spawn(work);
        started.map_err(|cause| Stop::Retry(format!("cannot start a thread ({cause})")))?;
        let head = wait(&head, context)?;
        Ok(Self { head, body })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers().get(name)?.to_str().ok()
    }

    /// The next bytes of the body, which are empty at its end.
    pub fn next(&self, context: &Context) -> Result<Vec<u8>, Stop> {
        wait(&self.body, context)
    }
}

fn wait<T>(channel: &Receiver<Result<T, Stop>>, context: &Context) -> Result<T, Stop> {
    loop {
        context.check_interrupt()?;
        match channel.recv_timeout(POLL) {
            Ok(message) => return message,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Stop::Retry("the connection was lost".to_owned()));
            }
        }
    }
}

fn pump(mut body: impl Read, channel: &SyncSender<Result<Vec<u8>, Stop>>) {
    let mut buffer = vec![0; CHUNK];
    loop {
        let read = body.read(&mut buffer);
        let last = !matches!(read, Ok(1..));
        let chunk = read.map(|length| buffer[..length].to_vec());
        if channel
            .send(chunk.map_err(|cause| explain(cause.into(), "")))
            .is_err()
            || last
        {
            return;
        }
    }
}

fn call(
    address: &Uri,
    headers: &[(&str, String)],
    proxy: Option<Proxy>,
) -> Result<Response<Body>, Stop> {
    let route = match proxy.as_ref().filter(|proxy| !proxy.is_no_proxy(address)) {
        Some(proxy) => format!(" through the proxy {}:{}", proxy.host(), proxy.port()),
        None => String::new(),
    };
    let config = Config::builder()
        .tls_config(TLS.clone())
        .proxy(proxy)
        .https_only(address.scheme_str() == Some("https"))
        .max_redirects(MAX_REDIRECTS)
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .http_status_as_error(false)
        .user_agent(concat!("unbraid/", env!("CARGO_PKG_VERSION")))
        .timeout_resolve(Some(SILENCE))
        .timeout_connect(Some(SILENCE))
        .timeout_per_read(Some(SILENCE))
        .timeout_per_write(Some(SILENCE));
    let agent = Agent::with_parts(
        config.build(),
        Forwarding::default(),
        DefaultResolver::default(),
    );
    // Ranges and checksums are of the file's own bytes, so it must not be compressed again.
    let mut request = agent.get(address).header("Accept-Encoding", "identity");
    if let Some(credentials) = credentials(address) {
        request = request.header("Authorization", credentials);
    }
    for (name, value) in headers {
        request = request.header(*name, value);
    }
    request.call().map_err(|error| explain(error, &route))
}

/// The `Authorization` header for an address with a password. ureq would not decode `%40` to `@`.
fn credentials(address: &Uri) -> Option<String> {
    let (both, _host) = address.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = both.split_once(':').unwrap_or((both, ""));
    let [user, password] = [user, password].map(|text| Vec::from_iter(percent_decode_str(text)));
    Some(basic(&user, &password))
}

/// Says why TLS failed. Trusting another certificate helps only if the issuer is unknown.
fn insecure(cause: &rustls::Error, route: &str) -> Stop {
    use CertificateError::*;
    let advice = match cause {
        rustls::Error::InvalidCertificate(UnknownIssuer) => {
            "; if your network or the server has its own certificate authority, name the PEM file \
             of that authority in SSL_CERT_FILE"
        }
        rustls::Error::InvalidCertificate(
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. },
        ) => "; check this computer's clock, and if it is right, tell the server's owner",
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            "; use the host name that the certificate was made for"
        }
        rustls::Error::InvalidCertificate(_) => "; the server needs another certificate",
        _ => "",
    };
    Stop::Refused(format!(
        "no secure connection could be made{route} ({cause}){advice}"
    ))
}

fn explain(error: ureq::Error, route: &str) -> Stop {
    use ureq::Error::*;
    if let Io(cause) = &error
        && let Some(cause) = cause.get_ref().and_then(|inner| inner.downcast_ref())
    {
        return insecure(cause, route);
    }
    let refused = |reason: &str| Stop::Refused(reason.to_owned());
    match error {
        Rustls(cause) => insecure(&cause, route),
        RequireHttpsOnly(_) => {
            refused("it redirects from https to http, which anyone on the way could alter")
        }
        TooManyRedirects => refused(&format!("it redirects more than {MAX_REDIRECTS} times")),
        Protocol(cause) => refused(&format!("its reply{route} cannot be used ({cause})")),
        BadUri(_) => refused("it redirects to an invalid address"),
        Io(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
            Stop::Retry(format!("the connection{route} was cut"))
        }
        Io(cause) => Stop::Retry(format!("the connection{route} failed ({cause})")),
        Timeout(_) => Stop::Retry(format!(
            "nothing came{route} for {} seconds",
            SILENCE.as_secs()
        )),
        ConnectProxyFailed(cause) => {
            Stop::Refused(format!("no connection could be made{route} ({cause})"))
        }
        other => Stop::Retry(format!("the connection{route} failed ({other})")),
    }
}

/// Parses an address, which must be `http` or `https` and have a host.
pub(super) fn parse(address: &str) -> Option<Uri> {
    let address: Uri = address.parse().ok()?;
    let has_host = address.host().is_some_and(|host| !host.is_empty());
    (has_host && matches!(address.scheme_str(), Some("http" | "https"))).then_some(address)
}

/// An address without any user name and password, for messages and files.
pub(super) fn shown(address: &str) -> String {
    let (front, rest) = address.split_at(address.find("://").map_or(0, |at| at + 3));
    let authority = rest.split('/').next().unwrap_or_default();
    format!(
        "{front}{}",
        &rest[authority.rfind('@').map_or(0, |at| at + 1)..]
    )
}
