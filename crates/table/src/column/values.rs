//! A column, which keeps the type that its file gave it.

use half::{bf16, f16};

use super::builder::TextBuilder;
use super::spellings::Spellings;
use crate::spelling::number::Hint;
use crate::spelling::{date, is_missing, unguarded};
use crate::threads;

/// One column of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its name, which is empty if it has none.
    pub name: String,
    /// One value for each row.
    pub values: Values,
    /// Whether its file declares the values to be classes.
    pub declared: Declared,
}

/// Whether a file declares a column's values to be classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Declared {
    /// The file declares nothing.
    #[default]
    Nothing,
    /// The values are classes with no order.
    Categories,
    /// The values are classes, in the order of [`Text::labels`].
    Ordered,
}

impl Declared {
    /// Classes, with or without an order.
    pub fn classes(is_ordered: bool) -> Self {
        [Self::Categories, Self::Ordered][usize::from(is_ordered)]
    }
}

/// The cells of one column.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// NaN marks a missing value.
    Floats(Vec<f64>, Width),
    /// Exact whole numbers.
    Integers(Vec<Option<i128>>),
    /// Nanoseconds since 1970, in UTC.
    Dates(Vec<Option<i128>>),
    /// Labels, or numbers and dates that have not been parsed yet.
    Text(Text),
}

/// The precision in which floats were stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are the types' usual names")]
pub enum Width {
    F16,
    Bf16,
    F32,
    F64,
}

impl Width {
    /// The nearest number of this width, which is what a column would hold in place of `value`.
    pub fn round(self, value: f64) -> f64 {
        match self {
            Self::F16 => f16::from_f64(value).into(),
            Self::Bf16 => bf16::from_f64(value).into(),
            Self::F32 => f64::from(value as f32),
            Self::F64 => value,
        }
    }

    /// Formats a number of this width without the digits that conversion to `f64` added.
    pub fn spell(self, value: f64) -> String {
        match self {
            Self::F64 => value.to_string(),
            _ if value.fract() == 0.0 => value.to_string(),
            _ => (value as f32).to_string(),
        }
    }
}

/// Cells of text, dictionary-encoded so that each distinct spelling is stored once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    pub(crate) spellings: Spellings,
    /// Each row's index into `spellings`, or `None` for an empty cell.
    pub(crate) rows: Vec<Option<u32>>,
    /// Set if the cells come from a text file or a worksheet, where `NA` marks a missing value.
    pub(crate) untyped: Option<Hint>,
}

impl Text {
    /// Cells given as indices into `labels`. An empty label or an index out of range is missing.
    pub fn new<S: AsRef<str>>(labels: &[S], rows: impl Iterator<Item = Option<usize>>) -> Self {
        let mut text = Self::from_iter(labels);
        let places = std::mem::take(&mut text.rows);
        text.rows = rows.map(|row| *places.get(row?)?).collect();
        text
    }

    /// The label of each distinct spelling, or `None` if it marks a missing value.
    pub fn labels(&self) -> impl Iterator<Item = Option<&str>> {
        (0..self.spellings.len()).map(|place| self.label(place))
    }

    pub(crate) fn label(&self, place: usize) -> Option<&str> {
        match (self.spellings.get(place), self.untyped) {
            (cell, Some(_)) => (!is_missing(cell)).then(|| unguarded(cell)),
            (cell, None) => Some(cell),
        }
    }

    /// Whether the file has column types and declares this one text. CSV and Excel never do.
    pub fn is_typed(&self) -> bool {
        self.untyped.is_none()
    }

    /// A cell as its file has it, even if it marks a missing value.
    pub fn spelling(&self, row: usize) -> Option<&str> {
        Some(self.spellings.get(self.rows[row]? as usize))
    }

    /// Maps each row to the item of `by_label` for its spelling, or to `missing` if it is empty.
    pub fn spread<T: Copy>(&self, by_label: &[T], missing: T) -> Vec<T> {
        let item = |row: &Option<u32>| row.map_or(missing, |place| by_label[place as usize]);
        self.rows.iter().map(item).collect()
    }

    /// How many rows have each label.
    pub(crate) fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.spellings.len()];
        (self.rows.iter().flatten()).for_each(|&place| counts[place as usize] += 1);
        counts
    }
}

impl<S: AsRef<str>> FromIterator<S> for Text {
    /// The empty string marks a missing value.
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        let (mut text, mut builder) = (Self::default(), TextBuilder::default());
        let cells = cells.into_iter();
        text.rows.reserve(cells.size_hint().0);
        for cell in cells {
            let place = builder.place(&mut text, cell.as_ref());
            text.rows.push(place);
        }
        builder.merge_repeats(&mut text);
        text
    }
}

impl Column {
    /// A column that is not declared to hold classes.
    pub fn new(name: &str, values: Values) -> Self {
        Self {
            name: name.to_owned(),
            values,
            declared: Declared::Nothing,
        }
    }

    /// The number of rows.
    #[allow(clippy::len_without_is_empty, reason = "empty tables are refused")]
    pub fn len(&self) -> usize {
        match &self.values {
            Values::Floats(values, _) => values.len(),
            Values::Integers(values) | Values::Dates(values) => values.len(),
            Values::Text(text) => text.rows.len(),
        }
    }

    /// One cell as text, or `None` if it is missing.
    pub fn cell(&self, row: usize) -> Option<String> {
        match &self.values {
            Values::Floats(values, width) => {
                (!values[row].is_nan()).then(|| width.spell(values[row]))
            }
            Values::Integers(values) => Some(values[row]?.to_string()),
            Values::Dates(values) => values[row].map(date::format),
            Values::Text(text) => text.label(text.rows[row]? as usize).map(String::from),
        }
    }

    /// Every cell as text. A missing one is empty.
    pub fn cells(&self) -> Vec<String> {
        threads::tabulate(self.len(), |row| self.cell(row).unwrap_or_default())
    }

    /// For a column of text, the number of distinct labels and the number of filled cells.
    pub fn spellings(&self) -> Option<(usize, usize)> {
        let Values::Text(text) = &self.values else {
            return None;
        };
        let counts = text.counts().into_iter().zip(text.labels());
        let used = counts.filter(|(count, label)| *count > 0 && label.is_some());
        Some(used.fold((0, 0), |(distinct, filled), (count, _)| {
            (distinct + 1, filled + count)
        }))
    }

    /// The cells as labels, whatever their type.
    pub fn to_text(&self) -> Text {
        match &self.values {
            Values::Text(text) => text.clone(),
            _ => self.cells().into_iter().collect(),
        }
    }

    /// A column of the cells in these rows. A row of `None` gives a missing value.
    pub fn take(&self, rows: &[Option<usize>]) -> Self {
        fn pick<T: Copy>(cells: &[T], rows: &[Option<usize>], missing: T) -> Vec<T> {
            Vec::from_iter(rows.iter().map(|row| row.map_or(missing, |row| cells[row])))
        }
        let values = match &self.values {
            Values::Floats(values, width) => Values::Floats(pick(values, rows, f64::NAN), *width),
            Values::Integers(values) => Values::Integers(pick(values, rows, None)),
            Values::Dates(values) => Values::Dates(pick(values, rows, None)),
            Values::Text(text) => Values::Text(Text {
                spellings: text.spellings.clone(),
                rows: pick(&text.rows, rows, None),
                untyped: text.untyped,
            }),
        };
        Self {
            values,
            name: self.name.clone(),
            declared: self.declared,
        }
    }
}
