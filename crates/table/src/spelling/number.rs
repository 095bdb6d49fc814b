//! Numbers as text: decimal marks, thousands, signs, percentages, money and units.

use std::sync::LazyLock;

use unbraid_core::text::quote;
use unicode_normalization::UnicodeNormalization;

use super::{is_missing, is_no_value, lower_case};

type Names = LazyLock<foldhash::HashSet<&'static str>>;

static CURRENCIES: Names = LazyLock::new(|| {
    "$ € £ ¥ ₹ ₩ ₽ ₺ ₪ us$ r$ a$ c$ usd eur gbp jpy cny inr chf cad aud kr kr. zł"
        .split(' ')
        .collect()
});
static UNITS: Names = LazyLock::new(|| {
    "% ° °c °f nm μm um mm cm m km in ft px mg g kg lb lbs ml l ms s sec min h days \
     years hz deg degrees rad v w kwh kb mb gb"
        .split(' ')
        .collect()
});

/// What one cell of text stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Written {
    Missing,
    Number(Spelled),
    Word,
}

/// A written number, whose value may depend on the decimal mark of its file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spelled {
    /// The value under each [`Mark`], or NaN if it is not written that way.
    pub values: [f64; 2],
    /// Its currency, its unit or `%`, if it has one.
    pub unit: Option<&'static str>,
    /// Whether it is written plainly, with no unit and no separators of thousands.
    pub is_plain: bool,
}

/// The decimal mark. The other of the two separates thousands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mark {
    #[default]
    Point,
    Comma,
}

/// What the rest of a file suggests about its decimal mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Hint {
    #[default]
    None,
    /// Semicolons separate the cells, as they do where decimal commas are usual.
    Semicolons,
    Known(Mark),
}

/// The value of a number that a user typed. A point is the decimal mark if it can be.
pub fn parse_number(text: &str) -> Option<f64> {
    Some(Written::value(text, Mark::Point)).filter(|value| !value.is_nan())
}

pub(crate) fn is_unit(text: &str) -> bool {
    find_unit(&UNITS, text)
        .or(find_unit(&CURRENCIES, text))
        .is_some()
}

fn find_unit(list: &Names, text: &str) -> Option<&'static str> {
    // The letters in `5G` and `10M` do not mean grams and metres.
    let text = Some(text).filter(|text| !matches!(*text, "G" | "M" | "S" | "H"))?;
    let text = match text.is_ascii() {
        true => lower_case(text),
        false => String::from_iter(text.nfkc()).to_lowercase().into(),
    };
    list.get(&*text).copied()
}

impl Written {
    pub fn read(text: &str) -> Self {
        match text.parse::<f64>() {
            Ok(value) if value.is_nan() => Self::Missing,
            Ok(value) => {
                let with_comma = match text.bytes().position(|byte| byte == b'.') {
                    None => value,
                    Some(at) if at + 4 == text.len() => {
                        Self::decorated(text).map_or(f64::NAN, |n| n.values[1])
                    }
                    Some(_) => f64::NAN,
                };
                Self::Number(Spelled {
                    values: [value, with_comma],
                    unit: None,
                    is_plain: true,
                })
            }
            Err(_) if is_no_value(text) => Self::Missing,
            Err(_) => Self::decorated(text).map_or(Self::Word, Self::Number),
        }
    }

    /// The number in a cell, with `mark` as its decimal mark if it can be. NaN if there is none.
    #[inline]
    pub fn value(text: &str, mark: Mark) -> f64 {
        if let (Mark::Point, Ok(value)) = (mark, text.parse()) {
            return value;
        }
        match Self::read(text) {
            Self::Number(Spelled { values, .. }) if values[mark as usize].is_nan() => {
                values[1 - mark as usize]
            }
            Self::Number(Spelled { values, .. }) => values[mark as usize],
            _ => f64::NAN,
        }
    }

    fn decorated(text: &str) -> Option<Spelled> {
        if !text.is_ascii() {
            let plain = String::from_iter(text.nfkc())
                .replace('−', "-")
                .replace('’', "'");
            return Self::with_affixes(&plain);
        }
        Self::with_affixes(text)
    }

    fn with_affixes(text: &str) -> Option<Spelled> {
        let is_digit = |c: char| c.is_ascii_digit();
        // Accountants put negative amounts in brackets, and write a dash for zero.
        let bracketed = text.strip_suffix(')').and_then(|rest| rest.split_once('('));
        let bracketed = bracketed.filter(|(before, _)| !before.contains(is_digit));
        let zero = text
            .strip_suffix('-')
            .and_then(|rest| find_unit(&CURRENCIES, rest.trim()));
        let plain = (bracketed.map(|(before, inside)| format!("{before}{inside}")))
            .or(zero.map(|unit| format!("{unit}0")));
        let text = plain.as_deref().unwrap_or(text);
        let (start, end) = (text.find(is_digit)?, text.rfind(is_digit)? + 1);
        let start = start - usize::from(text[..start].ends_with(['.', ',']));
        let (before, body, after) = (&text[..start], &text[start..end], &text[end..]);
        // This turns away dates and times early. No way of writing a number has such digits.
        if (body.as_bytes().windows(2))
            .any(|pair| matches!(pair, [b'0'..=b'9', b'-' | b'/' | b':']))
        {
            return None;
        }
        let minuses =
            before.matches('-').count() + usize::from(after == "-" || bracketed.is_some());
        let unit = match (before.trim_matches(['-', '+', ' ']), after.trim_start()) {
            _ if minuses > 1 => return None,
            ("", "" | "-") => None,
            ("", unit) => Some(find_unit(&UNITS, unit).or_else(|| find_unit(&CURRENCIES, unit))?),
            (currency, "" | "-") => Some(find_unit(&CURRENCIES, currency)?),
            _ => return None,
        };
        let value = |marks| {
            let mut digits = without_thousands(body, marks)?;
            if unit == Some("%") {
                digits.push_str("e-2");
            }
            Some(digits.parse::<f64>().ok()? * [1.0, -1.0][minuses])
        };
        let values = [['.', ','], [',', '.']].map(|marks| value(marks).unwrap_or(f64::NAN));
        (values.iter().any(|value| !value.is_nan())).then_some(Spelled {
            values,
            unit,
            is_plain: false,
        })
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number(_))
    }

    pub fn is_fraction(self) -> bool {
        matches!(self, Self::Number(number) if number.values.iter().any(|value| value.fract().abs() > 0.0))
    }
}

/// Removes separators of thousands and writes a decimal point. `None` if they are misplaced.
fn without_thousands(body: &str, [decimal, thousands]: [char; 2]) -> Option<String> {
    let (whole, fraction) = body.split_once(decimal).unwrap_or((body, ""));
    let mut digits = String::with_capacity(body.len() + 4);
    let mut groups = whole.split([thousands, ' ', '\'']).enumerate().peekable();
    while let Some((at, group)) = groups.next() {
        let fits = match (at, groups.peek()) {
            (0, None) => true,
            (0, _) => (1..=3).contains(&group.len()) && !group.starts_with('0'),
            // India writes ten million as 1,00,00,000.
            (_, next) => {
                group.len() == 3 || (group.len() == 2 && thousands == ',' && next.is_some())
            }
        };
        digits.push_str(fits.then_some(group)?);
    }
    if !fraction.is_empty() {
        digits.extend([".", fraction]);
    }
    Some(digits)
}

/// Counts the kinds of cells in one column, and gathers evidence of its decimal mark.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub numbers: usize,
    pub words: usize,
    /// Cells such as `None`, which are missing among numbers and classes elsewhere.
    pub no_values: usize,
    /// Whether any number has a fraction, under each mark.
    pub fractions: [bool; 2],
    pub is_decorated: bool,
    /// Whether any cell is an integer with a leading zero, such as `007`.
    pub has_leading_zeros: bool,
    /// The first number whose decimal mark must be a point, and the first whose must be a comma.
    certain: [Option<Box<str>>; 2],
    /// The first number like `1.234`, and the first like `1,234`.
    either: [Option<Box<str>>; 2],
    /// Whether there are three-digit integers, which suggest that `1,234` means thousands.
    has_hundreds: bool,
    /// Up to three units, each with its first example. A number with no unit has the unit "".
    units: Vec<(&'static str, Box<str>)>,
}

impl Tally {
    /// Counts one cell. `line` is its line in the file for messages, or 0 if there is none.
    pub fn add(&mut self, text: &str, line: usize) {
        if self.only_counts(text) {
            return self.numbers += 1;
        }
        let number = match Written::read(text) {
            Written::Missing => return self.no_values += usize::from(!is_missing(text)),
            Written::Word => return self.words += 1,
            Written::Number(number) => number,
        };
        let example = || match line {
            0 => quote(text).into(),
            _ => format!("{} on line {line}", quote(text)).into(),
        };
        let [point, comma] = number.values;
        self.numbers += 1;
        self.has_leading_zeros |= text.len() > 1 && text.starts_with('0') && is_digits(text);
        self.is_decorated |= number.unit.is_some() || (!number.is_plain && point.abs() >= 1000.0);
        self.fractions[0] |= point.fract().abs() > 0.0;
        self.fractions[1] |= comma.fract().abs() > 0.0;
        if point.is_nan() || comma.is_nan() {
            self.certain[usize::from(point.is_nan())].get_or_insert_with(example);
        } else if point != comma {
            self.either[usize::from(text.contains(','))].get_or_insert_with(example);
        } else {
            self.has_hundreds |= (100.0..1000.0).contains(&point.abs());
        }
        // A bare number among amounts of money is an amount too, but 12 is not 12%.
        // Comparing two empty strings calls `memcmp` on dangling pointers, which some processors
        // take very long over.
        let is_known = |(known, _): &(&str, _)| match number.unit {
            Some(unit) => *known == unit,
            None => known.is_empty(),
        };
        if point != 0.0 && self.units.len() < 3 && !self.units.iter().any(is_known) {
            self.units.push((number.unit.unwrap_or(""), example()));
        }
    }

    /// Whether `text` is a number like `-12.5` or `12` that can change nothing but the count.
    fn only_counts(&self, text: &str) -> bool {
        let is_like_earlier = || match text.as_bytes() {
            _ if self.fractions[0] && self.certain[0].is_some() && is_simple_decimal(text) => true,
            [] | [b'0', _, ..] => false,
            digits => (digits.len() != 3 || self.has_hundreds) && is_digits(text),
        };
        self.units.iter().any(|(unit, _)| unit.is_empty()) && is_like_earlier()
    }

    /// The mark that this column proves its file to use.
    pub fn evidence(&self) -> Option<Mark> {
        match &self.certain {
            [Some(_), None] if self.words == 0 => Some(Mark::Point),
            [None, Some(_)] if self.words == 0 => Some(Mark::Comma),
            _ => None,
        }
    }

    /// The column's decimal mark, or an explanation of why its numbers are ambiguous.
    pub fn mark(&self, hint: Hint) -> Result<Mark, String> {
        let has_percent = self.units.iter().any(|(unit, _)| *unit == "%");
        let mut units = self
            .units
            .iter()
            .filter(|(unit, _)| has_percent || !unit.is_empty());
        if let (Some((_, one)), Some((_, other))) = (units.next(), units.next()) {
            return Err(format!(
                "one column has {one} and {other}, which may be in one unit or in two; write them all in one"
            ));
        }
        let advice = "save the numbers with a decimal point and no separator of thousands";
        let both = |one, other| {
            format!(
                "one column has {one} and {other}, so either mark may separate thousands; {advice}"
            )
        };
        let unsure = |mark, number| {
            format!("the {mark} in {number} may mark decimals or thousands; {advice}")
        };
        let is_english = self
            .units
            .iter()
            .any(|(unit, _)| matches!(*unit, "$" | "£"));
        match (&self.certain, &self.either, hint) {
            ([Some(one), Some(other)], ..) | ([None, None], [Some(one), Some(other)], _) => {
                Err(both(one, other))
            }
            ([Some(_), _], ..) | ([None, None], [None, None], _) => Ok(Mark::Point),
            ([_, Some(_)], ..) => Ok(Mark::Comma),
            (.., Hint::Known(mark)) => Ok(mark),
            (_, [Some(number), _], Hint::Semicolons) if self.has_hundreds => {
                Err(unsure("point", number))
            }
            (_, [Some(_), _], _) => Ok(Mark::Point),
            _ if is_english || (self.has_hundreds && hint == Hint::None) => Ok(Mark::Point),
            (.., Hint::Semicolons) if !self.has_hundreds => Ok(Mark::Comma),
            (_, [_, Some(number)], _) => Err(unsure("comma", number)),
        }
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` is digits with one point, which is much quicker to see than its value.
fn is_simple_decimal(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let others = digits.bytes().filter(|byte| !byte.is_ascii_digit()).count();
    others == 1 && digits.len() > 1 && digits.bytes().any(|byte| byte == b'.')
}
