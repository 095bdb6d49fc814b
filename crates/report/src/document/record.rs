//! What a document is made of. All text is plain, and every number is finite.

use crate::{Curve, Film, PictureGrid};

/// Which edge a column's cells line up on. Numbers go to the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Align {
    Left,
    Right,
}

/// A table whose cells are already worded.
#[derive(Clone, Debug, Default)]
pub struct TextTable {
    /// Each column's heading.
    pub columns: Vec<(String, Align)>,
    /// A cell for each column.
    pub rows: Vec<Vec<String>>,
}

impl TextTable {
    /// For [`Self::columns`].
    pub fn headings<'a>(all: impl IntoIterator<Item = (&'a str, Align)>) -> Vec<(String, Align)> {
        let owned = |(name, align): (&str, Align)| (name.to_owned(), align);
        all.into_iter().map(owned).collect()
    }
}

/// One run or row in a [`Scatter`].
#[derive(Clone, Debug)]
pub struct Dot {
    /// What pointing at it shows.
    pub name: String,
    /// Across, and up.
    pub at: [f64; 2],
}

/// Runs in one colour.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name in the legend.
    pub name: String,
    /// The runs.
    pub dots: Vec<Dot>,
}

/// One quantity against another.
#[derive(Clone, Debug)]
pub struct Scatter {
    /// The names of what runs across, and up.
    pub axes: [String; 2],
    /// Whether a setting runs across. Its values are then the ticks, and lines join the means.
    pub is_by_setting: bool,
    /// The runs.
    pub series: Vec<Series>,
}

/// One group's seeds along a line.
#[derive(Clone, Debug)]
pub struct Strip {
    /// The group.
    pub name: String,
    /// Each run's name and value.
    pub values: Vec<(String, f64)>,
    /// Their mean.
    pub mean: f64,
    /// Its interval.
    pub interval: Option<[f64; 2]>,
}

/// Verdicts or small curves, in rows and columns.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The headings.
    pub columns: Vec<String>,
    /// The rows.
    pub rows: Vec<GridRow>,
}

/// One row of a [`Grid`].
#[derive(Clone, Debug, Default)]
pub struct GridRow {
    /// Its heading.
    pub name: String,
    /// A few words beneath that.
    pub note: String,
    /// What pointing at it shows.
    pub hint: String,
    /// One for each column.
    pub cells: Vec<GridCell>,
}

/// One cell of a [`Grid`].
#[derive(Clone, Debug)]
pub enum GridCell {
    /// Nothing applies.
    Blank,
    /// A value if it is defined, and whether it passes if it is judged.
    Verdict(Option<f64>, Option<bool>),
    /// Values from 0 to 1, at equal steps.
    Curve(Vec<Option<f64>>),
}

/// What a section shows beside its tables. Text has only the sentences.
#[derive(Clone, Debug)]
pub enum Figure {
    /// Groups on one scale.
    Strips(Vec<Strip>),
    /// Small charts side by side. They have the same series, and share a legend.
    Scatters(Vec<Scatter>),
    /// The names of some metrics and their correlations, NaN where there is none. The section's
    /// tables are folded away beneath it.
    Correlations(Vec<String>, Vec<Vec<f64>>),
    /// Values with their intervals, on one scale, under a caption.
    Estimates(String, Vec<Strip>),
    /// Loss terms by step.
    Curves(Vec<Curve>),
    /// Decoded samples.
    Pictures(PictureGrid),
    /// Sequences, animated and as stills.
    Films(Vec<Film>),
    /// Like [`Self::Scatters`], with each run of this many dots joined into a path.
    Paths(Vec<Scatter>, usize),
    /// The names of some columns, and named rows of values from 0 to 1.
    Matrix(Vec<String>, Vec<(String, Vec<f64>)>),
    /// Verdicts or small curves.
    Grid(Grid),
    /// A list of sentences.
    Sentences(Vec<String>),
}

/// One heading and what stands under it.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// The heading.
    pub title: String,
    /// A sentence or two on how to read it.
    pub lead: String,
    /// Shown above the tables.
    pub figures: Vec<Figure>,
    /// The tables.
    pub tables: Vec<TextTable>,
}

/// Everything that `unbraid compare`, `audit` or `fair` shows.
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// What sort of results these are, in a word or two.
    pub kind: &'static str,
    /// What they are of, such as a folder's name.
    pub title: String,
    /// Short facts for the header, as label and value.
    pub facts: Vec<(String, String)>,
    /// What a reader should know before trusting the results.
    pub warnings: Vec<String>,
    /// The results.
    pub sections: Vec<Section>,
    /// How they were reached.
    pub notes: Vec<String>,
    /// The program's version.
    pub version: String,
}
