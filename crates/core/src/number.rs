//! Formats numbers for display.

/// The text shown for a value that is NaN or infinite.
pub const MISSING: &str = "n/a";

/// A whole number with its thousands separated.
pub fn count(value: u64) -> String {
    let digits = value.to_string();
    let mut text = String::new();
    for (i, digit) in digits.chars().enumerate() {
        if i > 0 && (digits.len() - i).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A fixed number of decimals, with a true minus sign and no negative zero.
pub fn fixed(value: f64, decimals: usize) -> String {
    if !value.is_finite() {
        return MISSING.into();
    }
    if value.abs() >= 1e7 {
        return scientific(value);
    }
    let mut text = format!("{:.decimals$}", value.abs());
    let is_zero = text.chars().all(|c| matches!(c, '0' | '.'));
    let point = text.find('.').unwrap_or(text.len());
    if let Ok(whole) = text[..point].parse() {
        text.replace_range(..point, &count(whole));
    }
    if value < 0.0 && !is_zero {
        text.insert(0, '−');
    }
    text
}

/// About four significant digits, for a value of unknown scale.
pub fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        ..1e-3 => scientific(value),
        ..0.1 => fixed(value, 4),
        ..10.0 => fixed(value, 3),
        ..100.0 => fixed(value, 2),
        ..1e4 => fixed(value, 1),
        _ => fixed(value, 0),
    }
}

/// Enough decimals to resolve a hundredth of `spread`, without trailing zeros.
pub fn short(value: f64, spread: f64) -> String {
    let decimals = (2.0 - spread.log10().floor()).max(0.0);
    if decimals > 6.0 || value.abs() >= 1e7 {
        return rounded(value);
    }
    let text = fixed(value, decimals as usize);
    match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').into(),
        false => text,
    }
}

/// Two decimals, or about three digits of a value below 1. It is plain ASCII, for a terminal.
pub fn brief(value: f64) -> String {
    match value.abs() {
        0.0 | 1.0.. => format!("{value:.2}"),
        1e-3..1.0 => format!("{value:.4}"),
        _ => format!("{value:.1e}"),
    }
}

/// A size in decimal units, such as `26.70 MB`.
pub fn bytes(size: u64) -> String {
    let thousands = (size.max(1).ilog10() / 3).min(4) as usize;
    let decimals = if thousands == 0 { 0 } else { 2 };
    let value = size as f64 / 1000_f64.powi(thousands as i32);
    format!(
        "{value:.decimals$} {}",
        ["B", "kB", "MB", "GB", "TB"][thousands]
    )
}

/// A share from 0 to 1 in whole percent.
pub fn percent(share: f64) -> String {
    match share.is_finite() {
        true => format!("{}%", fixed(100.0 * share, 0)),
        false => MISSING.into(),
    }
}

fn scientific(value: f64) -> String {
    format!("{value:.2e}").replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well_at_every_scale() {
        assert_eq!(count(1_234_567), "1,234,567");
        assert_eq!(fixed(-0.001, 2), "0.00");
        assert_eq!(fixed(-999.96, 1), "−1,000.0");
        assert_eq!(rounded(106.349), "106.3");
        assert_eq!(rounded(-2.5e-7), "−2.50e−7");
        assert_eq!(rounded(3e300), "3.00e300");
        assert_eq!([short(39.0, 13.0), short(1200.4, 900.0)], ["39", "1,200"]);
        assert_eq!(short(-0.01234, 0.05), "−0.0123");
        assert_eq!(rounded(f64::NAN), MISSING);
    }
}
