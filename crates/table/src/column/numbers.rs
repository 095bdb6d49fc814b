//! Reads a column as measurements.

use unbraid_core::text::quote;

use super::sentinel::sentinel;
use super::values::{Column, Text, Values, Width};
use crate::Result;
use crate::spelling::number::{Tally, Written};
use crate::spelling::{date, is_no_value, names};

/// A column's measurements.
#[derive(Clone, Debug)]
pub struct Numbers {
    /// One value for each row, with NaN for a missing value or a word. Dates are days since 1970.
    pub values: Vec<f64>,
    /// The precision in which they were stored.
    pub width: Width,
    /// If the values are dates, each one in nanoseconds since 1970.
    pub dates: Option<Vec<Option<i128>>>,
    /// Whether the numbers are written with a unit or with separators of thousands.
    pub is_decorated: bool,
    /// Whether any cell is an integer with a leading zero, as postal codes and ids have.
    pub has_leading_zeros: bool,
    /// The first row that holds a word in place of a number.
    pub stray: Option<usize>,
}

impl Numbers {
    fn new(values: Vec<f64>, width: Width) -> Self {
        Self {
            values,
            width,
            dates: None,
            is_decorated: false,
            has_leading_zeros: false,
            stray: None,
        }
    }

    fn of_dates(dates: Vec<Option<i128>>) -> Self {
        let days = dates.iter().map(|at| at.map_or(f64::NAN, date::to_days));
        let days = Self::new(days.collect(), Width::F64);
        Self {
            dates: Some(dates),
            ..days
        }
    }

    /// Converts numbers like 20240131 to dates, if the column's `name` suggests dates.
    pub fn or_compact_dates(self, name: &str) -> Self {
        let read = |&value: &f64| match value as i64 {
            _ if value.is_nan() => Some(None),
            n if n as f64 == value => {
                date::parse(&format!("{}-{}-{}", n / 10_000, n / 100 % 100, n % 100)).map(Some)
            }
            _ => None,
        };
        let are_long = self.values.iter().any(|&value| value >= 1e7);
        let dates =
            (are_long && names::is_date(name)).then(|| self.values.iter().map(read).collect());
        dates.flatten().map_or(self, Self::of_dates)
    }
}

impl Column {
    /// Like [`Self::numbers`], but `None` also if the text is ambiguous.
    pub fn clear_numbers(&self) -> Option<Numbers> {
        self.numbers().ok().flatten()
    }

    /// Finds a sentinel such as -9999. Returns the column with those cells missing, and a note.
    pub fn without_sentinel(&self, numbers: &Numbers) -> Option<(Self, String)> {
        let code = sentinel(numbers.values.iter().copied()).filter(|_| numbers.dates.is_none())?;
        let rows = Vec::from_iter(
            (0..self.len()).map(|row| (!code.contains(numbers.values[row])).then_some(row)),
        );
        let (name, count) = (
            quote(&self.name),
            rows.iter().filter(|row| row.is_none()).count(),
        );
        let note = format!(
            "{name} holds {code} in {count} rows, far from its other values, so they count as missing"
        );
        Some((self.take(&rows), note))
    }

    /// Reads the column as numbers or dates. `None` if most of its cells are words.
    ///
    /// # Errors
    ///
    /// An explanation, if the text is ambiguous, as `1,234` or `01/02/2024` may be.
    pub fn numbers(&self) -> Result<Option<Numbers>, String> {
        Ok(Some(match &self.values {
            Values::Floats(values, width) => Numbers::new(values.clone(), *width),
            Values::Integers(values) => {
                let widened = values.iter().map(|n| n.map_or(f64::NAN, |n| n as f64));
                Numbers::new(widened.collect(), Width::F64)
            }
            Values::Dates(dates) => Numbers::of_dates(dates.clone()),
            Values::Text(text) => return text.numbers(),
        }))
    }
}

impl Text {
    /// The distinct spellings, with an empty string in place of each that no row uses.
    fn used(&self) -> Vec<&str> {
        let counted = self.spellings.iter().zip(self.counts());
        Vec::from_iter(counted.map(|(cell, count)| if count > 0 { cell } else { "" }))
    }

    fn numbers(&self) -> Result<Option<Numbers>, String> {
        /// The search for numbers stops if this many spellings at the start are all words.
        const GLANCE: usize = 1000;
        let (cells, mut tally) = (self.used(), Tally::default());
        for cell in &cells {
            tally.add(cell, 0);
            if tally.words >= GLANCE && tally.numbers == 0 {
                break;
            }
        }
        if tally.numbers == 0 && tally.words + tally.no_values > 0
            || tally.words > tally.numbers + GLANCE
        {
            return self.dates(&cells);
        }
        let mark = tally.mark(self.untyped.unwrap_or_default());
        let read =
            |cell: &&str| Written::value(cell, *mark.as_ref().unwrap_or(&Default::default()));
        let by_label = Vec::from_iter(cells.iter().map(read));
        let (stray, is_mostly_words) = self.strays(&cells, |place| !by_label[place].is_nan());
        if is_mostly_words {
            return self.dates(&cells);
        }
        mark?;
        Ok(Some(Numbers {
            is_decorated: tally.is_decorated,
            has_leading_zeros: tally.has_leading_zeros,
            stray,
            ..Numbers::new(self.spread(&by_label, f64::NAN), Width::F64)
        }))
    }

    /// The first row that is neither parsed nor missing, and whether half the rows or more are so.
    fn strays(&self, cells: &[&str], is_read: impl Fn(usize) -> bool) -> (Option<usize>, bool) {
        let is_word =
            Vec::from_iter((0..cells.len()).map(|at| !is_read(at) && !is_no_value(cells[at])));
        let places = || self.rows.iter().flatten().map(|&place| place as usize);
        let words = places().filter(|&place| is_word[place]).count();
        let first = self
            .rows
            .iter()
            .position(|row| row.is_some_and(|at| is_word[at as usize]));
        (
            first,
            words > 0 && words >= places().filter(|&place| is_read(place)).count(),
        )
    }

    fn dates(&self, cells: &[&str]) -> Result<Option<Numbers>, String> {
        let mut first = cells.iter().filter(|cell| !is_no_value(cell)).take(20);
        if !first.any(|cell| date::readings(cell).is_some()) {
            return Ok(None);
        }
        let read = |cell: &&str| date::readings(cell).unwrap_or_default();
        let readings = Vec::from_iter(cells.iter().map(read));
        let (stray, is_mostly_words) = self.strays(cells, |at| readings[at] != [None, None]);
        // `2011-12` is a month, but beside `2012-13` it is a season.
        let is_season =
            |cell: &str| cell.len() == 7 && cell.bytes().filter(u8::is_ascii_digit).count() == 6;
        if is_mostly_words
            || stray
                .and_then(|row| self.spelling(row))
                .is_some_and(is_season)
        {
            return Ok(None);
        }
        let example = |fits: fn(&[Option<i128>; 2]) -> bool| {
            Some(quote(cells[readings.iter().position(fits)?]))
        };
        let day_first = example(|both| matches!(both, [Some(_), None]));
        let month_first = example(|both| matches!(both, [None, Some(_)]));
        let advice = "write the dates with the year first, as in 2024-01-31";
        let order = match (day_first, month_first, example(|[one, other]| one != other)) {
            (Some(one), Some(other), _) => {
                return Err(format!(
                    "one column has the day first in {one} and the month first in {other}; {advice}"
                ));
            }
            (None, None, Some(date)) => {
                return Err(format!(
                    "dates such as {date} may have the day or the month first; {advice}"
                ));
            }
            (_, month_first, _) => usize::from(month_first.is_some()),
        };
        let mut by_label = Vec::from_iter(readings.iter().map(|both| both[order]));
        date::settle_century(cells, &mut by_label).map_err(|date| {
            format!(
                "the year of {} may be in this century or the last; {advice}",
                quote(date)
            )
        })?;
        Ok(Some(Numbers {
            stray,
            ..Numbers::of_dates(self.spread(&by_label, None))
        }))
    }
}
