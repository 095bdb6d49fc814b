//! How labels, missing values, numbers, dates and the names of ids are written as text.

pub mod date;
mod missing;
pub mod names;
pub(crate) mod number;

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

pub(crate) use missing::{is_missing, is_no_value};
pub use number::parse_number;

/// Whether a label must be escaped with a leading apostrophe in a CSV file.
///
/// Otherwise a spreadsheet would run it as a formula, or unbraid's reader would take it for a
/// missing value or drop its final `.0`.
pub(crate) fn needs_guard(label: &str) -> bool {
    let bare = label.trim_start_matches('\'');
    match bare.parse::<f64>() {
        Ok(value) => value.is_nan() || bare.ends_with(".0"),
        Err(_) if bare.starts_with(['=', '+', '-', '@', '\t', '\r']) => bare.len() > 1,
        Err(_) => !bare.is_empty() && is_missing(bare),
    }
}

/// A cell of a CSV file without the apostrophe that our writer put before it.
pub(crate) fn unguarded(cell: &str) -> &str {
    let label = cell.strip_prefix('\'');
    label.filter(|label| needs_guard(label)).unwrap_or(cell)
}

/// A cell without the spaces and NULs that pad it.
pub(crate) fn trimmed(text: &str) -> &str {
    match text.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] => text,
        _ => text.trim_matches(|c: char| c.is_whitespace() || c == '\0'),
    }
}

/// A label without padding, in Unicode NFC, and with non-breaking spaces made plain.
pub(crate) fn tidy(text: &str) -> Cow<'_, str> {
    match trimmed(text) {
        text if text.is_ascii() => text.into(),
        text => text.replace(['\u{a0}', '\u{202f}'], " ").nfc().collect(),
    }
}

/// `text` in lower case, which is not copied if it is plainly so already.
pub(crate) fn lower_case(text: &str) -> Cow<'_, str> {
    match text
        .bytes()
        .all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase())
    {
        true => text.into(),
        false => text.to_lowercase().into(),
    }
}

/// A label in Unicode NFKC, without its spaces and without a final full stop.
pub(crate) fn squeezed(label: &str) -> String {
    let mut kept = String::from_iter(label.nfkc().filter(|c| !c.is_whitespace()));
    if kept.len() > 1 && kept.ends_with('.') && !kept.ends_with("..") {
        kept.pop();
    }
    kept
}

/// A key that all spellings of a label share, for finding it in another table or in a model.
///
/// `Male` matches `male.`, `7` matches `7.0`, `True` matches `1`, and a date its other spellings.
pub fn match_key(label: &str) -> String {
    let label = unguarded(label);
    if let Ok(whole) = label.parse::<i128>() {
        return whole.to_string();
    }
    match (parse_number(label), date::parse(label)) {
        (Some(value), _) if value.fract() == 0.0 => (value + 0.0).to_string(),
        (Some(value), _) => (value as f32).to_string(),
        (None, Some(instant)) => date::format(instant),
        (None, None) => match squeezed(label).to_lowercase() {
            key if key == "true" || key == "false" => u8::from(key == "true").to_string(),
            key => key,
        },
    }
}

/// Compares names in natural order, so that `2.png` precedes `10.png`.
pub fn counting_order(a: &str, b: &str) -> std::cmp::Ordering {
    fn runs(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
        let runs = name
            .as_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| match run[0] {
            b'0'..=b'9' => {
                let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
                (usize::from(b'0') << 16 | digits.len(), digits)
            }
            other => (usize::from(other) << 16, run),
        })
    }
    runs(a).cmp(runs(b))
}

/// The index of `typed` among `labels`. Other spellings count if none matches exactly.
pub fn find_label(labels: &[impl AsRef<str>], typed: &str) -> Option<usize> {
    let labels = || labels.iter().map(AsRef::as_ref);
    labels().position(|label| label == typed).or_else(|| {
        let key = match_key(typed);
        labels().position(|label| match_key(label) == key)
    })
}
