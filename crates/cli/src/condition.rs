//! `--fail-if`: a bound on a score, for scripts and CI.

use std::str::FromStr;

use unbraid::ScoreOptions;

type Comparison = fn(&f64, &f64) -> bool;

/// The two-character operators come first, because `<` would also match `<=`.
const COMPARISONS: [(&str, Comparison); 4] = [
    ("<=", f64::le),
    (">=", f64::ge),
    ("<", f64::lt),
    (">", f64::gt),
];

#[derive(Clone)]
pub struct Condition {
    pub key: &'static str,
    sign: &'static str,
    holds: Comparison,
    pub bound: f64,
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, "mig<0.3", key_of)
    }
}

impl Condition {
    /// Parses a condition such as `mig<0.3`. `key_of` validates the name on the left, and returns
    /// its key.
    pub fn parse(
        text: &str,
        example: &str,
        key_of: impl Fn(&str) -> Result<&'static str, String>,
    ) -> Result<Self, String> {
        let usage =
            &format!("write a metric, one of < <= > >=, and a number, in quotes: '{example}'");
        let split = |&(sign, holds): &(&'static str, Comparison)| {
            Some((text.split_once(sign)?, sign, holds))
        };
        let ((name, bound), sign, holds) = COMPARISONS.iter().find_map(split).ok_or(usage)?;
        let bound = bound
            .trim()
            .parse()
            .ok()
            .filter(|bound: &f64| bound.is_finite());
        Ok(Self {
            bound: bound.ok_or(usage)?,
            key: key_of(name.trim())?,
            sign,
            holds,
        })
    }

    /// The failure message, if the condition holds. An undefined score also fails, since the
    /// condition cannot be ruled out.
    pub fn failure(&self, value: Option<f64>) -> Option<String> {
        let Self {
            key, sign, bound, ..
        } = self;
        match value {
            Some(value) => (self.holds)(&value, bound)
                .then(|| format!("{key} is {value:.4}, which is {sign} {bound}")),
            None => Some(format!(
                "{key} is undefined, so {key} {sign} {bound} cannot be ruled out"
            )),
        }
    }
}

fn key_of(name: &str) -> Result<&'static str, String> {
    let (metrics, spelt) = (unbraid::metrics(), name.to_lowercase().replace('-', "_"));
    if let Some(metric) = metrics.iter().find(|metric| metric.key == spelt) {
        return Ok(metric.key);
    }
    // For a misspelt name, this fails with a suggestion.
    ScoreOptions::of(&[name])
        .check()
        .map_err(|error| error.to_string())?;
    let family = metrics.iter().filter(|metric| metric.family == spelt);
    match family
        .map(|metric| metric.key)
        .collect::<Vec<_>>()
        .as_slice()
    {
        [] => Err(format!(
            "there is no metric '{name}'; `unbraid metrics` lists them"
        )),
        keys => Err(format!(
            "'{name}' is several scores; choose one of {}",
            keys.join(", ")
        )),
    }
}
