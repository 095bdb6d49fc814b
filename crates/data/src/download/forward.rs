//! Sends plain `http` requests to an HTTP proxy as they are, as curl does.
//!
//! ureq asks a proxy for a tunnel whatever the scheme, and Squid's stock rules allow tunnels only
//! to the port of `https`. All other connections are left to ureq.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ureq::config::Config;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport,
};
use ureq::{Error, ProxyProtocol};

#[derive(Debug, Default)]
pub(super) struct Forwarding(DefaultConnector);

impl Connector for Forwarding {
    type Out = Box<dyn Transport>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        chained: Option<()>,
    ) -> Result<Option<Self::Out>, Error> {
        let proxy = details.config.proxy().filter(|proxy| {
            let is_http = matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
            is_http && !details.needs_tls() && !proxy.is_no_proxy(details.uri)
        });
        let Some(proxy) = proxy else {
            return self.0.connect(details, chained);
        };
        let direct = Config::builder()
            .proxy(None)
            .tls_config(details.config.tls_config().clone())
            .build();
        let to_proxy = ConnectionDetails {
            uri: proxy.uri(),
            addrs: (details.resolver).resolve(proxy.uri(), &direct, details.timeout)?,
            config: &direct,
            current_time: details.current_time.clone(),
            run_connector: details.run_connector.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        };
        let authority = details.uri.authority().map_or("", |all| all.as_str());
        let host = authority.rsplit('@').next().unwrap_or_default();
        let credentials = (proxy.username())
            .map(|user| basic(user.as_bytes(), proxy.password().unwrap_or("").as_bytes()));
        Ok(Some(Box::new(Forwarded {
            inner: (details.run_connector)(&to_proxy)?,
            origin: Some(format!("http://{host}")),
            credentials,
        })))
    }
}

/// The value of a header for basic authentication.
pub(super) fn basic(user: &[u8], password: &[u8]) -> String {
    format!("Basic {}", STANDARD.encode([user, b":", password].concat()))
}

/// A connection to a proxy that carries one request.
#[derive(Debug)]
struct Forwarded {
    inner: Box<dyn Transport>,
    /// `http://HOST`, until the request line has been sent.
    origin: Option<String>,
    credentials: Option<String>,
}

impl Transport for Forwarded {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    /// Turns `GET /path` into `GET http://HOST/path`, and adds the proxy's credentials.
    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let Some(origin) = self.origin.take() else {
            return self.inner.transmit_output(amount, timeout);
        };
        let head = String::from_utf8_lossy(&self.buffers().output()[..amount]);
        let mut head = head.replacen(' ', &format!(" {origin}"), 1);
        if let Some(credentials) = &self.credentials {
            let header = format!("\r\nProxy-Authorization: {credentials}\r\n");
            head = head.replacen("\r\n", &header, 1);
        }
        for part in head.as_bytes().chunks(amount.max(1)) {
            self.buffers().output()[..part.len()].copy_from_slice(part);
            self.inner.transmit_output(part.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.inner.await_input(timeout)
    }

    /// Prevents reuse of the connection, since only its first request line is rewritten.
    fn is_open(&mut self) -> bool {
        false
    }
}
