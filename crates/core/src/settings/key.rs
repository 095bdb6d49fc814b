//! The declaration of one setting, and checked values for a list of them.

use toml::{Table, Value};

use crate::schedule::{Schedule, Times};

const SCHEDULE_RULES: &str = "with times in order and within 100%, and no zero after log:";

const AUTO: &str = "auto";

/// One setting.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    /// Its name in a configuration file and in `--set`.
    pub name: &'static str,
    /// What it does, in a phrase.
    pub help: &'static str,
    /// The values that it takes.
    pub kind: Kind,
    /// The setting without which it does nothing, and the word that this must have, if any.
    pub needs: Option<(&'static str, Option<&'static str>)>,
    /// Whether a resumed run may change it, since a run that diverged may need that.
    pub is_adjustable_on_resume: bool,
}

/// A setting's type, range and default.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Kind {
    /// A whole number in a closed range.
    Integer {
        default: Option<u64>,
        min: u64,
        max: u64,
    },
    /// A finite number in a closed range.
    Number { default: f64, min: f64, max: f64 },
    /// A number that is not negative, or a [`Schedule`] of them. A `rate` may not stay at zero.
    /// If it has an `auto` schedule, its default is the word `auto`, which stands for that schedule
    /// times a number that follows from the data.
    Weight {
        default: f64,
        rate: bool,
        auto: Option<&'static str>,
    },
    /// Some [`Times`] of the run; by default none.
    Times,
    /// One of some words; the first is the default.
    Choice(&'static [&'static str]),
    /// A side in pixels, or a height and a width as `HxW`; unset by default.
    Size { min: u64, max: u64 },
    /// Any text, or a list, which is kept with commas between its items; unset by default.
    Text,
}

impl Key {
    const fn new(name: &'static str, help: &'static str, kind: Kind) -> Self {
        Self {
            name,
            help,
            kind,
            needs: None,
            is_adjustable_on_resume: false,
        }
    }

    /// The same, having an effect only if the setting `other` is given, as `word` if there is one.
    pub const fn needing(self, other: &'static str, word: Option<&'static str>) -> Self {
        Self {
            needs: Some((other, word)),
            ..self
        }
    }

    /// This setting, which a resumed run may change.
    pub const fn adjustable_on_resume(self) -> Self {
        Self {
            is_adjustable_on_resume: true,
            ..self
        }
    }

    /// A whole number from `min` to `max`.
    pub const fn integer(
        name: &'static str,
        default: Option<u64>,
        [min, max]: [u64; 2],
        help: &'static str,
    ) -> Self {
        let kind = Kind::Integer { default, min, max };
        Self::new(name, help, kind)
    }

    /// A number from `min` to `max`.
    pub const fn number(
        name: &'static str,
        default: f64,
        [min, max]: [f64; 2],
        help: &'static str,
    ) -> Self {
        let kind = Kind::Number { default, min, max };
        Self::new(name, help, kind)
    }

    /// The weight of a term, which may follow a schedule.
    pub const fn weight(name: &'static str, default: f64, help: &'static str) -> Self {
        let kind = Kind::Weight {
            default,
            rate: false,
            auto: None,
        };
        Self::new(name, help, kind)
    }

    /// A weight that is `auto` by default, which is the schedule `shape` times a number that follows
    /// from the data.
    pub const fn auto_weight(name: &'static str, shape: &'static str, help: &'static str) -> Self {
        let kind = Kind::Weight {
            default: 1.0,
            rate: false,
            auto: Some(shape),
        };
        Self::new(name, help, kind)
    }

    /// A learning rate, which may follow a schedule.
    pub const fn rate(name: &'static str, default: f64, help: &'static str) -> Self {
        let kind = Kind::Weight {
            default,
            rate: true,
            auto: None,
        };
        Self::new(name, help, kind)
    }

    /// The times at which something is done, by default never.
    pub const fn times(name: &'static str, help: &'static str) -> Self {
        Self::new(name, help, Kind::Times)
    }

    /// One of `choices`, by default the first.
    pub const fn choice(
        name: &'static str,
        choices: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        let kind = Kind::Choice(choices);
        Self::new(name, help, kind)
    }

    /// An optional size, with sides from `min` to `max`.
    pub const fn size(name: &'static str, [min, max]: [u64; 2], help: &'static str) -> Self {
        Self::new(name, help, Kind::Size { min, max })
    }

    /// Optional text.
    pub const fn text(name: &'static str, help: &'static str) -> Self {
        let kind = Kind::Text;
        Self::new(name, help, kind)
    }

    /// The value when no layer sets one.
    pub fn default(&self) -> Option<Value> {
        match self.kind {
            Kind::Integer { default, .. } => default.map(|n| Value::Integer(n as i64)),
            Kind::Weight { auto: Some(_), .. } => Some(AUTO.into()),
            Kind::Number { default, .. } | Kind::Weight { default, .. } => {
                Some(Value::Float(default))
            }
            Kind::Times => Some(Times::NEVER.into()),
            Kind::Choice(choices) => Some(choices[0].into()),
            Kind::Size { .. } | Kind::Text => None,
        }
    }

    /// The values that the setting takes, in words.
    pub fn expects(&self) -> String {
        match self.kind {
            Kind::Integer { min, max, .. } if min == max => min.to_string(),
            Kind::Integer { min, max, .. } if max >= i64::MAX as u64 => {
                format!("a whole number, {min} or more")
            }
            Kind::Integer { min, max, .. } => format!("a whole number from {min} to {max}"),
            Kind::Number { min, max, .. } if max.is_finite() => {
                format!("a number from {min} to {max}")
            }
            Kind::Number { min, .. } => format!("a number, {min} or more"),
            Kind::Weight { rate: true, .. } => {
                format!(
                    "a number above 0 (or a schedule such as cos:0..1e-3@500..0, {SCHEDULE_RULES})"
                )
            }
            Kind::Weight { auto, .. } => {
                let auto = if auto.is_some() { "auto or " } else { "" };
                format!(
                    "{auto}a number, 0 or more (or a schedule such as 0..4@2000, {SCHEDULE_RULES})"
                )
            }
            Kind::Times => "steps or shares of the run, such as 500,20%,40%, or never".into(),
            Kind::Choice(choices) => format!("one of {}", choices.join(", ")),
            Kind::Size { min, max } => format!("N or HEIGHTxWIDTH, each from {min} to {max}"),
            Kind::Text => "text".into(),
        }
    }

    /// `value` in the setting's own type, if it is allowed. Numbers may come as text, as they do
    /// from a command line, and whole numbers may be written like `3e5`.
    pub fn accept(&self, value: &Value) -> Result<Value, InvalidValue> {
        self.convert(value).ok_or_else(|| InvalidValue {
            name: self.name,
            expects: self.expects(),
            value: value.to_string(),
        })
    }

    fn convert(&self, value: &Value) -> Option<Value> {
        let digits = value.as_str().map(|text| text.trim().replace('_', ""));
        let integer = value.as_integer().or_else(|| digits.as_ref()?.parse().ok());
        let number = value.as_float().or_else(|| digits.as_ref()?.parse().ok());
        match self.kind {
            Kind::Integer { min, max, .. } => {
                let whole = number.filter(|x| x.fract() == 0.0 && x.abs() < 1e15);
                let n = integer.or(whole.map(|x| x as i64))?;
                let allowed = u64::try_from(n).is_ok_and(|n| (min..=max).contains(&n));
                allowed.then_some(Value::Integer(n))
            }
            Kind::Number { min, max, .. } => {
                let x = number.or(integer.map(|n| n as f64))?;
                (x.is_finite() && (min..=max).contains(&x)).then_some(Value::Float(x))
            }
            Kind::Weight { auto: Some(_), .. } if digits.as_deref() == Some(AUTO) => {
                Some(AUTO.into())
            }
            Kind::Weight { rate, .. } => {
                let (value, peak) = match number.or(integer.map(|n| n as f64)) {
                    Some(x) => (Value::Float(x), x),
                    None => {
                        let text = value.as_str()?.trim();
                        (text.into(), Schedule::parse(text)?.peak())
                    }
                };
                (peak.is_finite() && (peak > 0.0 || (peak == 0.0 && !rate))).then_some(value)
            }
            Kind::Times => {
                let text = Self::text(self.name, self.help).convert(value)?;
                Times::parse(text.as_str()?).map(|_| text)
            }
            Kind::Choice(choices) => {
                let word = value.as_str()?.trim();
                choices.contains(&word).then(|| word.into())
            }
            Kind::Size { min, max } => {
                let (height, width) = sides(value)?;
                let fits = [height, width]
                    .iter()
                    .all(|&n| (min..=max).contains(&(n as u64)));
                fits.then(|| match height == width {
                    true => Value::Integer(height as i64),
                    false => format!("{height}x{width}").into(),
                })
            }
            Kind::Text => {
                let item = |value: &Value| match value {
                    Value::String(text) => Some(text.clone()),
                    Value::Integer(_) | Value::Float(_) => Some(value.to_string()),
                    _ => None,
                };
                match value {
                    Value::Array(items) => {
                        let items: Option<Vec<_>> = items.iter().map(item).collect();
                        Some(items?.join(",").into())
                    }
                    Value::Float(_) => None,
                    _ => item(value).map(Into::into),
                }
            }
        }
    }
}

fn sides(value: &Value) -> Option<(usize, usize)> {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    let text = text.trim_matches(['[', ']']);
    let (height, width) = text
        .split_once(['x', 'X', '×', ','])
        .unwrap_or((text, text));
    let side = |text: &str| text.trim().trim_end_matches(".0").parse().ok();
    Some((side(height)?, side(width)?))
}

/// A value that its setting does not take.
#[derive(Debug, thiserror::Error)]
#[error("'{name}' must be {expects}, not {value}")]
pub struct InvalidValue {
    /// The setting.
    pub name: &'static str,
    /// What it takes.
    pub expects: String,
    /// What it was given.
    pub value: String,
}

impl From<InvalidValue> for crate::Error {
    fn from(error: InvalidValue) -> Self {
        Self::Setting(error.to_string())
    }
}

/// Checked values for a list of keys.
///
/// Reading a key that is not in the list, or as the wrong type, is a bug and panics.
#[derive(Clone, Debug)]
pub struct Settings(Table);

impl Settings {
    /// Takes each of `keys` from `given`, or else from its default. Other entries are left out.
    pub fn new(keys: &[Key], given: &Table) -> Result<Self, InvalidValue> {
        let mut settings = Self(Table::new());
        for &key in keys {
            if let Some(value) = given.get(key.name).cloned().or_else(|| key.default()) {
                settings.set(key, &value)?;
            }
        }
        Ok(settings)
    }

    /// Changes one value.
    pub fn set(&mut self, key: Key, value: &Value) -> Result<(), InvalidValue> {
        self.0.insert(key.name.into(), key.accept(value)?);
        Ok(())
    }

    /// What `key` lacks, if it was moved from its default and yet can have no effect.
    pub fn lacks(&self, key: Key) -> Option<String> {
        self.unmet(key).filter(|_| self.is_changed(key))
    }

    /// Whether the other settings let `key` have an effect.
    pub fn applies(&self, key: Key) -> bool {
        self.unmet(key).is_none()
    }

    fn unmet(&self, key: Key) -> Option<String> {
        let (other, word) = key.needs?;
        match (self.0.get(other).and_then(Value::as_str), word) {
            (found, Some(word)) if found != Some(word) => Some(format!("{other}={word}")),
            (None, None) => Some(other.to_owned()),
            _ => None,
        }
    }

    /// Every value, in the order of the keys.
    pub fn table(&self) -> &Table {
        &self.0
    }

    /// A whole number that may be unset.
    pub fn optional_integer(&self, key: Key) -> Option<u64> {
        let value = self.0.get(key.name)?;
        Some(value.as_integer().expect("an integer key") as u64)
    }

    /// A whole number that has a default.
    pub fn integer(&self, key: Key) -> u64 {
        self.optional_integer(key).expect("a key with a default")
    }

    /// A whole number that has a default and counts things in memory.
    pub fn count(&self, key: Key) -> usize {
        self.integer(key) as usize
    }

    /// A height and a width that may be unset.
    pub fn size(&self, key: Key) -> Option<(usize, usize)> {
        sides(self.0.get(key.name)?)
    }

    /// Leaves `key` without a value, even if it has a default.
    pub fn unset(&mut self, key: Key) {
        self.0.remove(key.name);
    }

    /// Whether `key` was given another value than its default.
    pub fn is_changed(&self, key: Key) -> bool {
        let value = self.0.get(key.name);
        value.is_some() && value != key.default().as_ref()
    }

    /// A number.
    pub fn number(&self, key: Key) -> f64 {
        self.0[key.name].as_float().expect("a number key")
    }

    /// An optional number: `None` if these settings lack the key, or if it is 0, which means "off".
    pub fn positive_number(&self, key: Key) -> Option<f64> {
        self.0.get(key.name)?.as_float().filter(|&x| x > 0.0)
    }

    /// Whether a weight is `auto`.
    pub fn is_auto(&self, key: Key) -> bool {
        self.text(key) == Some(AUTO)
    }

    /// A weight or a rate. For `auto` it is the key's own schedule, which the caller scales.
    pub fn schedule(&self, key: Key) -> Schedule {
        let parse = |text| Schedule::parse(text).expect("a checked schedule");
        match (self.text(key), key.kind) {
            (
                Some(AUTO),
                Kind::Weight {
                    auto: Some(shape), ..
                },
            ) => parse(shape),
            (Some(text), _) => parse(text),
            (None, _) => Schedule::constant(self.number(key)),
        }
    }

    /// Some times of the run. There are none if these settings lack the key.
    pub fn times(&self, key: Key) -> Times {
        let parse = |text| Times::parse(text).expect("checked times");
        self.text(key).map(parse).unwrap_or_default()
    }

    /// A choice.
    pub fn choice(&self, key: Key) -> &str {
        self.text(key).expect("a choice key")
    }

    /// Text that may be unset.
    pub fn text(&self, key: Key) -> Option<&str> {
        self.0.get(key.name)?.as_str()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_people_write_them() {
        let steps = Key::integer("steps", None, [1, 1_000_000], "");
        for text in ["300000", "300_000", "3e5", " 300000 "] {
            assert_eq!(steps.convert(&text.into()), Some(300_000.into()), "{text}");
        }
        for text in ["0", "-1", "2.5", "1e9", "many", "", "nan"] {
            assert_eq!(steps.convert(&text.into()), None, "{text}");
        }
        let beta = Key::number("beta", 1.0, [0.0, f64::INFINITY], "");
        assert_eq!(beta.convert(&6.into()), Some(6.0.into()));
        for text in ["inf", "nan", "-1", "1,5"] {
            assert_eq!(beta.convert(&text.into()), None, "{text}");
        }
    }
}
