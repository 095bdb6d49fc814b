//! One request and its redirects, on a thread of its own so that a silent server cannot hold up
//! an interruption.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use ureq::http::{Response, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use super::{DownloadError, POLL, Progress, Proxies};

const MAX_REDIRECTS: usize = 10;
/// How long a server may be silent. A whole transfer has no limit.
const SILENCE: Duration = Duration::from_secs(30);
const CHUNK: usize = 1 << 17;

/// The system's roots serve proxies that inspect TLS, and Mozilla's serve containers without any.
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
    /// Another attempt would end the same way.
    Refused(String),
    /// The reply is not the file. The text completes "what was sent ...".
    Wrong(String),
    /// The fault is on this side.
    Local(DownloadError),
}

impl From<DownloadError> for Stop {
    fn from(error: DownloadError) -> Self {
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
        proxies: &Proxies,
        progress: &dyn Progress,
    ) -> Result<Self, Stop> {
        let (address, proxies) = (address.clone(), proxies.clone());
        let (send_head, head) = sync_channel(1);
        let (send_body, body) = sync_channel(16);
        let work = move || match follow(address, &headers, &proxies) {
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
        let head = wait(&head, progress)?;
        Ok(Self { head, body })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.head, name)
    }

    /// The next bytes of the body, which are empty at its end.
    pub fn next(&self, progress: &dyn Progress) -> Result<Vec<u8>, Stop> {
        wait(&self.body, progress)
    }
}

fn wait<T>(channel: &Receiver<Result<T, Stop>>, progress: &dyn Progress) -> Result<T, Stop> {
    loop {
        progress.check()?;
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

fn follow(
    mut address: Uri,
    headers: &[(&str, String)],
    proxies: &Proxies,
) -> Result<Response<Body>, Stop> {
    for _ in 0..=MAX_REDIRECTS {
        let (route, proxy) = match proxies.choose(&address)? {
            Some((variable, proxy)) => (format!(" through the proxy in {variable}"), Some(proxy)),
            None => (String::new(), None),
        };
        // Ranges and checksums are of the file's own bytes, so it must not be compressed again.
        let mut request = agent(proxy)
            .get(&address)
            .header("Accept-Encoding", "identity");
        for (name, value) in headers {
            request = request.header(*name, value);
        }
        let response = request.call().map_err(|error| explain(error, &route))?;
        match (response.status().as_u16(), header(&response, "location")) {
            (301..=303 | 307 | 308, Some(location)) => {
                address = redirect(&address, location).map_err(|why| Stop::Refused(why.into()))?;
            }
            _ => return Ok(response),
        }
    }
    Err(Stop::Refused(format!(
        "it redirects more than {MAX_REDIRECTS} times"
    )))
}

fn agent(proxy: Option<Proxy>) -> Agent {
    let config = Agent::config_builder()
        .tls_config(TLS.clone())
        .proxy(proxy)
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("unbraid/", env!("CARGO_PKG_VERSION")))
        .timeout_resolve(Some(SILENCE))
        .timeout_connect(Some(SILENCE))
        .timeout_per_read(Some(SILENCE))
        .timeout_per_write(Some(SILENCE));
    config.build().new_agent()
}

fn header<'a, B>(response: &'a Response<B>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn explain(error: ureq::Error, route: &str) -> Stop {
    use ureq::Error::{ConnectProxyFailed, Io, Rustls, Timeout};
    let insecure = |cause: &dyn std::fmt::Display| {
        Stop::Refused(format!(
            "no secure connection could be made{route} ({cause}); if your network has \
             certificates of its own, name their file in SSL_CERT_FILE"
        ))
    };
    match error {
        Rustls(cause) => insecure(&cause),
        Io(cause)
            if cause
                .get_ref()
                .is_some_and(|inner| inner.is::<rustls::Error>()) =>
        {
            insecure(&cause)
        }
        Io(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
            Stop::Retry(format!("the connection{route} was cut"))
        }
        Io(cause) => Stop::Retry(format!("the connection{route} failed ({cause})")),
        Timeout(_) => Stop::Retry(format!(
            "nothing came{route} for {} seconds",
            SILENCE.as_secs()
        )),
        ConnectProxyFailed(cause) => Stop::Refused(format!("there is no way{route} ({cause})")),
        other => Stop::Retry(format!("the connection{route} failed ({other})")),
    }
}

/// An `http` or `https` address with a host.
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

fn redirect(from: &Uri, location: &str) -> Result<Uri, &'static str> {
    let scheme = from.scheme_str().unwrap_or_default();
    let authority = from.authority().map_or("", |authority| authority.as_str());
    let first_segment = location.split(['/', '?', '#']).next().unwrap_or_default();
    let target = if first_segment.contains(':') {
        location.to_owned()
    } else if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{authority}{location}")
    } else if location.starts_with('?') {
        format!("{scheme}://{authority}{}{location}", from.path())
    } else {
        let mut path: Vec<_> = from.path().split('/').skip(1).collect();
        path.pop();
        let mut rest = location;
        while let Some((step @ ("." | ".."), after)) = rest.split_once('/') {
            path.truncate(path.len().saturating_sub(usize::from(step == "..")));
            rest = after;
        }
        path.push(rest);
        format!("{scheme}://{authority}/{}", path.join("/"))
    };
    let target = parse(&target.replace(' ', "%20")).ok_or("it redirects to no web address")?;
    match (scheme, target.scheme_str()) {
        ("https", Some("http")) => {
            Err("it redirects from https to http, which anyone on the way could alter")
        }
        _ => Ok(target),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_is_read_from_where_it_came() {
        let from = parse("https://a.invalid/x/y/f?old").unwrap();
        for (location, target) in [
            ("https://b.invalid/g?k=1", "https://b.invalid/g?k=1"),
            ("//b.invalid/g", "https://b.invalid/g"),
            ("/g?to=http://c", "https://a.invalid/g?to=http://c"),
            ("?new", "https://a.invalid/x/y/f?new"),
            ("./g h", "https://a.invalid/x/y/g%20h"),
            ("../g", "https://a.invalid/x/g"),
        ] {
            assert_eq!(redirect(&from, location).unwrap().to_string(), target);
        }
        for location in [
            "http://a.invalid/f",
            "HTTP://a.invalid/f",
            "file:///f",
            "ftp://a.invalid/f",
        ] {
            assert!(redirect(&from, location).is_err(), "{location}");
        }
    }
}
