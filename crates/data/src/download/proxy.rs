//! Which proxy serves an address. ureq's own choice ignores the scheme, and skips a mistyped one.

use std::env;

use ureq::Proxy;
use ureq::http::Uri;

use super::DownloadError;

/// The usual variables for proxies. The default has none of them.
#[derive(Clone, Default)]
pub struct Proxies {
    https: Option<(&'static str, String)>,
    http: Option<(&'static str, String)>,
    exempt: String,
}

impl Proxies {
    /// Reads `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`, in either case.
    pub fn from_env() -> Self {
        Self::from_variables(|name| env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let first = |names: &[&'static str]| {
            let mut set = names
                .iter()
                .filter_map(|&name| Some((name, variable(name)?)));
            set.find(|(_, value)| !value.trim().is_empty())
        };
        Self {
            https: first(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
            http: first(&["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]),
            exempt: first(&["no_proxy", "NO_PROXY"]).unwrap_or_default().1,
        }
    }

    /// The proxy for `address`, and the variable that names it.
    pub(super) fn choose(
        &self,
        address: &Uri,
    ) -> Result<Option<(&'static str, Proxy)>, DownloadError> {
        let chosen = match address.scheme_str() {
            Some("https") => &self.https,
            _ => &self.http,
        };
        match chosen {
            Some((variable, value)) if !self.exempts(address) => match Proxy::new(value.trim()) {
                Ok(proxy) => Ok(Some((variable, proxy))),
                Err(_) => Err(DownloadError::BadProxy { variable }),
            },
            _ => Ok(None),
        }
    }

    fn exempts(&self, address: &Uri) -> bool {
        let host = address.host().unwrap_or_default().to_lowercase();
        let host = host.trim_matches(['[', ']']);
        self.exempt.to_lowercase().split([',', ' ']).any(|item| {
            let domain = item.trim_start_matches(['*', '.']);
            let below = host.strip_suffix(domain);
            item == "*"
                || !domain.is_empty()
                    && below.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variable(set: &[(&str, &str)], address: &str) -> Option<&'static str> {
        let proxies = Proxies::from_variables(|name| {
            let found = set.iter().find(|(key, _)| *key == name);
            found.map(|(_, value)| value.to_string())
        });
        let chosen = proxies.choose(&address.parse().unwrap()).unwrap();
        chosen.map(|(variable, _)| variable)
    }

    #[test]
    fn the_scheme_picks_the_variable_and_domains_are_exempt() {
        let set = [
            ("ALL_PROXY", "socks5h://all.invalid"),
            ("HTTPS_PROXY", "secure.invalid:3128"),
            ("http_proxy", ""),
            ("NO_PROXY", "localhost, lab.invalid,::1"),
        ];
        assert_eq!(variable(&set, "https://a.invalid/"), Some("HTTPS_PROXY"));
        assert_eq!(variable(&set, "http://a.invalid/"), Some("ALL_PROXY"));
        assert_eq!(variable(&set, "http://slab.invalid/"), Some("ALL_PROXY"));
        for exempt in [
            "https://lab.invalid/",
            "http://a.LAB.invalid/",
            "http://[::1]:8/",
        ] {
            assert_eq!(variable(&set, exempt), None, "{exempt}");
        }
    }
}
