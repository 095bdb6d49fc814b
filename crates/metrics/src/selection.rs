//! Choosing metrics by name.

use std::str::FromStr;

use crate::{Error, METRICS, Metric};

/// Some of [`METRICS`]. Parse it from a comma-separated list of keys, families, `default` and `all`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    names: Vec<&'static str>,
}

impl Default for Selection {
    fn default() -> Self {
        Self {
            names: vec!["default"],
        }
    }
}

impl Selection {
    /// Every metric that the input allows.
    pub fn all() -> Self {
        Self { names: vec!["all"] }
    }

    /// This selection and `other`.
    pub fn union(mut self, other: &Self) -> Self {
        self.names.extend(&other.names);
        self
    }

    pub(crate) fn includes(&self, metric: &Metric) -> bool {
        self.names.iter().any(|&name| match name {
            "all" => true,
            "default" => metric.default,
            _ => name == metric.key || name == metric.family,
        })
    }
}

impl FromStr for Selection {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        let names = list.split(',').map(known_name).collect::<Result<_, _>>()?;
        Ok(Self { names })
    }
}

fn known_name(name: &str) -> Result<&'static str, Error> {
    let spelt = name.trim().to_lowercase().replace('-', "_");
    let similarity = |known: &str| strsim::jaro_winkler(&spelt, known);
    let known = METRICS
        .iter()
        .flat_map(|metric| [metric.key, metric.family]);
    let nearest = known.chain(["default"]).fold("all", |best, known| {
        if similarity(known) > similarity(best) {
            known
        } else {
            best
        }
    });
    if nearest == spelt {
        return Ok(nearest);
    }
    let name = name.trim().to_owned();
    Err(Error::UnknownMetric { name, nearest })
}
