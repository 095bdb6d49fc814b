//! How numbers, gaps and labels are written as text.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// What one cell of text stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Written {
    Gap,
    Number(f64, Mark),
    Word,
}

/// The decimal mark of a written number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    None,
    Point,
    Comma,
}

impl Written {
    /// Reads a cell of a numeric column.
    pub fn read(text: &str) -> Self {
        match text.parse::<f64>() {
            Ok(value) if value.is_nan() => Self::Gap,
            Ok(value) if text.contains('.') => Self::Number(value, Mark::Point),
            Ok(value) => Self::Number(value, Mark::None),
            Err(_)
                if is_gap(text)
                    || matches!(text, "-" | "--" | "." | "None" | "none" | "missing") =>
            {
                Self::Gap
            }
            Err(_) => Self::read_unusual(text).unwrap_or(Self::Word),
        }
    }

    /// A decimal comma, or the typographic minus sign.
    fn read_unusual(text: &str) -> Option<Self> {
        let mark = match text.split_once(',') {
            Some((_, decimals)) if decimals.starts_with(|c: char| c.is_ascii_digit()) => {
                Mark::Comma
            }
            None if text.contains('−') && text.contains('.') => Mark::Point,
            None if text.contains('−') => Mark::None,
            _ => return None,
        };
        let plain = text.replace('−', "-").replace(',', ".");
        Some(Self::Number(plain.parse().ok()?, mark))
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number(..))
    }

    pub fn is_fraction(self) -> bool {
        matches!(self, Self::Number(value, _) if value.fract() != 0.0)
    }
}

/// Whether a cell is missing even in a column of text, where `None` or `-` may be a class.
pub(super) fn is_gap(text: &str) -> bool {
    matches!(
        text,
        "" | "?"
            | "NA"
            | "N/A"
            | "n/a"
            | "<NA>"
            | "NaN"
            | "nan"
            | "NULL"
            | "null"
            | "#N/A"
            | "#DIV/0!"
            | "#VALUE!"
            | "#NUM!"
            | "#REF!"
            | "#NAME?"
            | "#NULL!"
    )
}

/// Whether the mark in a number such as `1,234` might separate thousands.
pub(super) fn may_be_thousands(text: &str) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let parts = text
        .trim_start_matches(['-', '+', '−'])
        .split_once([',', '.']);
    parts.is_some_and(|(before, after)| {
        (1..=3).contains(&before.len())
            && !before.starts_with('0')
            && after.len() == 3
            && digits(after)
    })
}

/// A label without padding, and with its accents and spaces stored in one way.
pub(super) fn tidy(text: &str) -> String {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    if text.is_ascii() {
        text.to_owned()
    } else {
        text.replace(['\u{a0}', '\u{202f}'], " ").nfc().collect()
    }
}

/// A label without what people vary by accident: case, width and a final full stop.
pub(crate) fn folded(label: &str) -> String {
    label
        .trim_end_matches('.')
        .nfkc()
        .collect::<String>()
        .to_lowercase()
}

/// Bytes as UTF-8 if they are valid, and otherwise as Windows-1252.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => {
            encoding_rs::WINDOWS_1252
                .decode_without_bom_handling(bytes)
                .0
        }
    }
}
