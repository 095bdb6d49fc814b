//! One number format for all the values of a metric, so that their decimal points line up.

#[derive(Clone, Copy)]
pub(super) enum Scale {
    Decimals(usize),
    Scientific,
}

impl Scale {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        match values.into_iter().map(f64::abs).fold(0.0, f64::max) {
            0.0 | 0.1..10.0 => Self::Decimals(3),
            1e-3..0.1 => Self::Decimals(4),
            10.0..1e3 => Self::Decimals(2),
            1e3..1e7 => Self::Decimals(1),
            _ => Self::Scientific,
        }
    }

    pub fn number(self, value: f64) -> String {
        let text = match self {
            Self::Decimals(decimals) => format!("{value:.decimals$}"),
            Self::Scientific => format!("{value:.2e}"),
        };
        // What rounds to zero has no sign.
        match text.parse() == Ok(0.0) {
            true => text.trim_start_matches('-').to_owned(),
            false => text,
        }
    }

    /// The number, with `+` before it if it is positive.
    pub fn signed(self, value: f64) -> String {
        let sign = if value > 0.0 { "+" } else { "" };
        format!("{sign}{}", self.number(value))
    }

    pub fn span(self, ends: Option<[f64; 2]>) -> String {
        ends.map(|ends| ends.map(|end| self.number(end)).join(" to "))
            .unwrap_or_default()
    }
}
