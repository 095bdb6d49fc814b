//! Finds a number that stands for "missing", such as -9999.

use serde::{Deserialize, Serialize};

/// The most sentinels in a column. A survey may code "refused", "not asked" and "unknown".
const MAX_CODES: usize = 4;

/// Sentinels that are not a repeated digit: the limits of integer types, and the fill values of
/// well logs and of netCDF.
const OTHERS: [f64; 9] = [
    32_767.0,
    32_768.0,
    65_535.0,
    2_147_483_647.0,
    2_147_483_648.0,
    4_294_967_295.0,
    999.25,
    9.969_21e36,
    f32::MAX as f64,
];

/// The least and the greatest of a column's codes for "missing". Most columns have just one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sentinel(pub f64, pub f64);

impl Sentinel {
    /// Whether `value` is one of the codes, in single or in double precision.
    pub fn contains(self, value: f64) -> bool {
        (self.0 as f32..=self.1 as f32).contains(&(value as f32))
    }
}

impl std::fmt::Display for Sentinel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 == self.1 {
            true => write!(f, "{}", self.0),
            false => write!(f, "{} to {}", self.0, self.1),
        }
    }
}

/// The codes that a column uses for "missing", if it has any. NaN is passed over.
///
/// A code must pass [`may_be_sentinel`], occur more than once, and lie further from the other
/// values than they span. The other values must vary, or the column is simply binary.
pub fn sentinel(column: impl Iterator<Item = f64> + Clone) -> Option<Sentinel> {
    let extremes = min_max(column.clone());
    // Looks at the low or the high `side`, and tries one more extreme value in each iteration.
    let search = |side: usize| {
        let (outer, mut found) = (extremes[side], None);
        let mut inner = outer;
        for _ in 0..MAX_CODES {
            if !may_be_sentinel(inner) {
                break;
            }
            let codes = Sentinel(outer.min(inner), outer.max(inner));
            let [low, high] = min_max(column.clone().filter(|&value| !codes.contains(value)));
            let distance = (low - inner).max(inner - high);
            let is_repeated = column
                .clone()
                .filter(|&value| codes.contains(value))
                .nth(1)
                .is_some();
            // Among prices such as 199 and 399, a 999 is just another price.
            let is_alike = [low, high].iter().all(|x| x % 10.0 == 9.0)
                && inner > 0.0
                && distance < 5.0 * (high - low);
            if is_repeated && high > low && distance > high - low && !is_alike {
                found = Some(codes);
            }
            inner = [low, high][side];
        }
        found
    };
    search(0).or_else(|| search(1))
}

/// The least and the greatest of `values`, ignoring NaN. With no values they are infinite.
pub fn min_max(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
    values.fold([f64::INFINITY, f64::NEG_INFINITY], widen)
}

/// Whether `value` is like -9, 99, 999.9, 9998, -8888, -1000 or 1e20, or is the end of an integer type.
pub fn may_be_sentinel(value: f64) -> bool {
    // A file may hold it in single precision, whose shortest spelling restores its digits.
    let size = value.abs() as f32;
    let spelling = size.to_string().replace('.', "");
    let digits = spelling.trim_end_matches('0');
    let is_power_of_ten = digits == "1" && (size >= 1e8 || value <= -1e3);
    let is_nines = matches!(digits.trim_start_matches('9'), "" | "7" | "8") && digits.len() > 1;
    let is_run = |digit| digits.len() > 2 && digits.chars().all(|each| each == digit);
    size > 0.0
        && (value == -9.0
            || is_power_of_ten
            || size > 90.0 && (is_nines || is_run('8') || is_run('7'))
            || OTHERS.iter().any(|&other| other as f32 == size))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn among_ages(added: &[f64]) -> Option<Sentinel> {
        sentinel((18..90).map(f64::from).chain(added.iter().copied()))
    }

    #[test]
    fn a_repeated_far_value_of_the_usual_kind_is_a_sentinel() {
        let single = f64::from(-999.9_f32);
        for value in [
            -9999.0, 99999.0, -99.0, 9998.0, -8888.0, -32768.0, 1e20, single,
        ] {
            assert_eq!(
                among_ages(&[value, f64::NAN, value]),
                Some(Sentinel(value, value))
            );
        }
        assert_eq!(
            among_ages(&[-9999.0, -8888.0]),
            Some(Sentinel(-9999.0, -8888.0))
        );
        assert_eq!(
            among_ages(&[99.0, 9998.0, 9999.0]),
            Some(Sentinel(9998.0, 9999.0))
        );
    }

    #[test]
    fn other_values_are_measurements() {
        for added in [&[-9999.0][..], &[99.0; 2], &[4321.0; 2], &[1000.0; 2], &[]] {
            assert_eq!(among_ages(added), None, "{added:?}");
        }
        assert_eq!(sentinel([0.0, 999.0, 0.0, 999.0].into_iter()), None);
        assert_eq!(sentinel([199.0, 999.0, 399.0, 999.0].into_iter()), None);
        assert_eq!(sentinel([f64::NAN].into_iter()), None);
    }
}
