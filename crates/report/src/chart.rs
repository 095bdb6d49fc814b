//! The data of charts. All text is plain, and every number is finite unless it says otherwise.

/// A loss term over the course of training.
#[derive(Clone, Debug)]
pub struct Curve {
    /// The term's name.
    pub name: String,
    /// Steps and values.
    pub points: Vec<(u64, f64)>,
    /// A value to show beside the name.
    pub last: Option<f64>,
}

/// One run or row in a [`Scatter`].
#[derive(Clone, Debug, PartialEq)]
pub struct Dot {
    /// Its tooltip.
    pub name: String,
    /// Its x and y coordinates.
    pub at: [f64; 2],
}

/// A set of dots in one colour.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its name in the legend.
    pub name: String,
    /// The dots.
    pub dots: Vec<Dot>,
}

/// A scatter plot of one quantity against another.
#[derive(Clone, Debug, PartialEq)]
pub struct Scatter {
    /// The names of the x and y axes.
    pub axes: [String; 2],
    /// Whether the x axis is a setting. Its values are then the ticks, and lines join the means.
    pub is_by_setting: bool,
    /// The dots, grouped by colour.
    pub series: Vec<Series>,
}

/// Samples in two latents, coloured by one factor.
#[derive(Clone, Debug, PartialEq)]
pub struct SampleMap {
    /// The factor's name.
    pub title: String,
    /// Whether the series are bands of rising values, and not classes. There are at most six bands,
    /// or ten classes.
    pub is_ordered: bool,
    /// The dots, which need no names.
    pub chart: Scatter,
}

/// A strip plot of one group: its runs' values as dots along a line.
#[derive(Clone, Debug)]
pub struct Strip {
    /// The group's name.
    pub name: String,
    /// Each run's name and value.
    pub values: Vec<(String, f64)>,
    /// Their mean.
    pub mean: f64,
    /// The confidence interval of the mean.
    pub interval: Option<[f64; 2]>,
}

/// Verdicts or small curves, in rows and columns.
#[derive(Clone, Debug)]
pub struct CellGrid {
    /// The headings.
    pub columns: Vec<String>,
    /// The rows.
    pub rows: Vec<GridRow>,
}

/// One row of a [`CellGrid`].
#[derive(Clone, Debug, Default)]
pub struct GridRow {
    /// Its heading.
    pub name: String,
    /// A few words beneath the heading.
    pub note: String,
    /// The heading's tooltip.
    pub hint: String,
    /// One for each column.
    pub cells: Vec<GridCell>,
}

/// One cell of a [`CellGrid`].
#[derive(Clone, Debug)]
pub enum GridCell {
    /// An empty cell.
    Blank,
    /// A score if it is defined, and whether it passes if it was judged.
    Verdict(Option<f64>, Option<bool>),
    /// Values from 0 to 1, at equal steps.
    Curve(Vec<Option<f64>>),
}

/// A matrix of values with magnitudes from 0 to 1. NaN marks an unknown value.
#[derive(Clone, Debug, Default)]
pub struct HeatMap {
    /// The headings.
    pub columns: Vec<String>,
    /// The rows.
    pub rows: Vec<HeatRow>,
    /// Whether to set each column's largest value in bold, if it is at least 0.1.
    pub marks_largest: bool,
    /// Whether to make the columns narrow, with upright headings.
    pub is_compact: bool,
}

/// One row of a [`HeatMap`].
#[derive(Clone, Debug, Default)]
pub struct HeatRow {
    /// A short name in bold before the label, such as `z3`.
    pub tag: String,
    /// What the row is.
    pub label: String,
    /// Whether to show it in grey.
    pub is_muted: bool,
    /// One for each column.
    pub values: Vec<f64>,
}

impl HeatMap {
    /// A map of rows that each have a label.
    pub fn new(columns: Vec<String>, rows: impl IntoIterator<Item = (String, Vec<f64>)>) -> Self {
        let row = |(label, values)| HeatRow {
            label,
            values,
            ..HeatRow::default()
        };
        Self {
            columns,
            rows: rows.into_iter().map(row).collect(),
            ..Self::default()
        }
    }
}

/// A value on a scale from 0 to 1, between two reference levels.
#[derive(Clone, Debug, Default)]
pub struct Gauge {
    /// A sentence that is shown under the row's name.
    pub meaning: String,
    /// A few words that follow the row, such as why it has no value.
    pub remark: String,
    /// Whether a terminal leaves the row out.
    pub is_minor: bool,
    /// The value. Nothing is drawn without one, or if any number lies outside the scale.
    pub value: Option<f64>,
    /// Its interval.
    pub interval: Option<[f64; 2]>,
    /// The lower reference level, drawn as a grey bar from 0.
    pub floor: Option<f64>,
    /// The upper reference level, drawn as a tick.
    pub ceiling: Option<f64>,
}
