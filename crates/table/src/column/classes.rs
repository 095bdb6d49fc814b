//! Reads a column as classes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use unbraid_core::text::quoted;

use super::numbers::Numbers;
use super::values::{Column, Declared, Text, Values};
use crate::Result;
use crate::spelling::{date, squeezed};

/// `f64` holds every whole number up to this one.
const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;

/// The classes that occur in a column.
#[derive(Clone, Debug, PartialEq)]
pub struct Classes {
    /// The labels, in their declared order if they have one, and otherwise sorted.
    pub labels: Vec<String>,
    /// The number that each class stands for, in rising order. `None` if they have no order.
    pub levels: Option<Vec<f64>>,
    /// Each row's index into `labels`, or `None` for a missing value.
    pub rows: Vec<Option<usize>>,
    /// Spellings that were merged into a commoner one, such as `male` into `Male`.
    pub merged: Vec<String>,
}

impl Classes {
    /// The note on the spellings that were merged in the column `name`, if any were.
    pub fn note(&self, name: &str) -> Option<String> {
        let (name, merged) = (quoted([name]), quoted(&self.merged));
        let reason = "a commoner label that differs only in case, spaces or a final full stop";
        (!merged.is_empty()).then(|| format!("in {name}, {merged} is read as {reason}"))
    }
}

impl Column {
    /// Reads the column as classes. With `trust_case`, `Aa` and `aa` are simply two classes.
    ///
    /// # Errors
    ///
    /// An explanation, if it is unclear whether two labels are spellings of the same class.
    pub fn classes(&self, trust_case: bool) -> Result<Classes, String> {
        let trust_case = trust_case || self.declared != Declared::Nothing;
        let numbers = self.clear_numbers().filter(|numbers| {
            let is_exact = |value: &f64| value.is_nan() || value.abs() < LARGEST_EXACT;
            let is_float = matches!(self.values, Values::Floats(..));
            numbers.stray.is_none() && (is_float || numbers.values.iter().all(is_exact))
        });
        match (&self.values, numbers) {
            (Values::Text(text), numbers) => {
                let by_number = numbers.and_then(|numbers| text.by_number(&numbers, self.declared));
                by_number.map_or_else(|| text.by_label(self.declared, trust_case), Ok)
            }
            (_, Some(numbers)) => Ok(by_value(&numbers.values, |row| self.cell(row))),
            (_, None) => self.to_text().by_label(Declared::Nothing, true),
        }
    }
}

/// Makes a class of each distinct value. `label` gives the text of a row's value.
fn by_value(values: &[f64], label: impl Fn(usize) -> Option<String>) -> Classes {
    // Adding zero turns -0 into 0, which is the same class.
    let key = |value: f64| (value + 0.0).to_bits();
    let mut classes = foldhash::HashMap::default();
    for (row, &value) in values
        .iter()
        .enumerate()
        .filter(|(_, value)| !value.is_nan())
    {
        classes.entry(key(value)).or_insert(row);
    }
    let mut firsts = Vec::from_iter(classes.values().copied());
    firsts.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    classes.extend(firsts.iter().map(|&row| key(values[row])).zip(0..));
    let label = |&row: &usize| label(row).filter(|text| text != "-0").unwrap_or("0".into());
    Classes {
        labels: firsts.iter().map(label).collect(),
        levels: Some(firsts.iter().map(|&row| values[row] + 0.0).collect()),
        rows: values
            .iter()
            .map(|&x| classes.get(&key(x)).copied())
            .collect(),
        merged: Vec::new(),
    }
}

impl Text {
    /// Reads text cells as numbered classes. `None` if that would lose a label, break a declared
    /// order, or merge two spellings such as `01` and `1`.
    fn by_number(&self, numbers: &Numbers, declared: Declared) -> Option<Classes> {
        if let Some(dates) = &numbers.dates {
            return Some(by_value(&numbers.values, |row| {
                dates[row].map(date::format)
            }));
        }
        let written = |row: usize| {
            let cell = self.spelling(row)?;
            let whole = cell.strip_suffix(".0").or(cell.strip_suffix(",0"));
            let cell = whole.filter(|_| self.untyped.is_some()).unwrap_or(cell);
            Some(if cell == "-0" { "0" } else { cell })
        };
        let classes = by_value(&numbers.values, |row| {
            let is_plain = |cell: &&str| cell.bytes().all(|b| b.is_ascii_digit() || b == b'.');
            let plain = written(row)
                .filter(|cell| is_plain(cell) && cell.parse() == Ok(numbers.values[row]));
            Some(plain.map_or_else(|| numbers.values[row].to_string(), String::from))
        });
        // The first row and the class of each spelling, in the order of the spellings.
        let mut firsts = vec![None; self.spellings.len()];
        for (row, place) in self.rows.iter().enumerate() {
            place.map(|place| firsts[place as usize].get_or_insert((row, classes.rows[row])));
        }
        let known = || firsts.iter().flatten().filter(|(_, class)| class.is_some());
        let spellings =
            HashSet::<_>::from_iter(known().map(|&(row, _)| written(row).map(squeezed)));
        let drops_label = known().count() < firsts.iter().flatten().count();
        let is_faithful = match declared {
            Declared::Nothing => true,
            Declared::Categories => !drops_label,
            Declared::Ordered => !drops_label && known().is_sorted_by_key(|(_, class)| class),
        };
        (is_faithful && spellings.len() == classes.labels.len()).then_some(classes)
    }

    fn by_label(&self, declared: Declared, trust_case: bool) -> Result<Classes, String> {
        let (labels, counts) = (Vec::from_iter(self.labels()), self.counts());
        let label = |place: usize| labels[place].unwrap_or_default();
        let mut alike = HashMap::<String, Vec<usize>>::new();
        for place in (0..labels.len()).filter(|&at| labels[at].is_some() && counts[at] > 0) {
            let key = squeezed(label(place)).to_lowercase();
            // In a text file, a final `.0` is what a program adds to a whole number.
            let is_bare = self.untyped.is_some() && label(place) == self.spellings.get(place);
            let whole = key
                .strip_suffix(".0")
                .filter(|n| is_bare && n.parse::<i128>().is_ok());
            alike
                .entry(whole.unwrap_or(&key).to_owned())
                .or_default()
                .push(place);
        }
        // The classes in their final order, each with its spellings, the commonest first.
        let (mut classes, mut doubts) = (BTreeMap::new(), Vec::new());
        for mut places in alike.into_values() {
            places.sort_by_key(|&place| (Reverse(counts[place]), label(place)));
            let spellings = Vec::from_iter(places.iter().map(|&at| (label(at), counts[at])));
            let is_one = places.len() == 1 || are_one_label(&spellings);
            doubts.extend((!is_one).then(|| quoted(spellings.iter().map(|(label, _)| label))));
            for places in places.chunks(if is_one { places.len() } else { 1 }) {
                let rank = (declared == Declared::Ordered).then_some(places[0]);
                classes.insert((rank, label(places[0]), places[0]), places.to_vec());
            }
        }
        if let Some(labels) = doubts.iter().min().filter(|_| !trust_case) {
            return Err(format!(
                "{labels} may be one label or several, since they differ only in letter case"
            ));
        }
        let mut class_of = vec![None; labels.len()];
        for (class, places) in classes.values().enumerate() {
            places
                .iter()
                .for_each(|&place| class_of[place] = Some(class));
        }
        let merged = classes.values().flat_map(|places| &places[1..]);
        Ok(Classes {
            labels: classes.keys().map(|key| key.1.to_owned()).collect(),
            levels: classes.keys().map(|key| Some(key.0? as f64)).collect(),
            rows: self.spread(&class_of, None),
            merged: merged.map(|&place| label(place).to_owned()).collect(),
        })
    }
}

/// Whether labels that differ only in letter case mean one class. Each comes with its count.
///
/// Case tells the genotypes `Aa` and `aa` apart, but not `Male` and `MALE`.
fn are_one_label(spellings: &[(&str, usize)]) -> bool {
    let cases = HashSet::<_>::from_iter(spellings.iter().map(|(label, _)| squeezed(label)));
    let has_inner_capital = |label: &&(&str, usize)| {
        let is_odd = |word: &str| {
            word.chars().skip(1).any(char::is_uppercase) && word.chars().any(char::is_lowercase)
        };
        label.0.split(|c: char| !c.is_alphabetic()).any(is_odd)
    };
    let (commonest, most) = spellings[0];
    // After a number, `m` and `M` are different units.
    let is_unit = commonest.starts_with(|c: char| c.is_ascii_digit())
        && commonest
            .trim_start_matches(|c: char| !c.is_alphabetic())
            .starts_with(['m', 'M'])
        && commonest.matches(char::is_alphabetic).count() <= 2;
    let is_word =
        (commonest.chars().count() > 2 && !is_unit) || commonest.eq_ignore_ascii_case("no");
    let are_slips = 10 * spellings[1..].iter().map(|(_, count)| count).sum::<usize>() <= most;
    cases.len() == 1
        || are_slips
        || (is_word && spellings.iter().filter(has_inner_capital).count() < 2)
}
