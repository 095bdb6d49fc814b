//! The parts of a document: tables, sentences and figures.

use crate::{
    CellGrid, ColumnTraversals, Curve, Extremes, Film, Gauge, HeatMap, Picture, PictureGrid,
    SampleMap, Scatter, Strip, Traversal,
};

/// The alignment of a column's cells. Numbers are aligned right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Align {
    Left,
    Right,
}

/// A table whose cells are already formatted as text.
#[derive(Clone, Debug, Default)]
pub struct TextTable {
    /// Each column's heading.
    pub columns: Vec<(String, Align)>,
    /// The rows, each with a cell for every column.
    pub rows: Vec<Vec<String>>,
}

impl TextTable {
    /// A table with these headings, and a cell for each of them in every row.
    pub fn new<'a>(
        headings: impl IntoIterator<Item = (&'a str, Align)>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let owned = |(name, align): (&str, Align)| (name.to_owned(), align);
        Self {
            columns: headings.into_iter().map(owned).collect(),
            rows: rows.into_iter().collect(),
        }
    }
}

/// How a table sets a cell apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mark {
    /// It does not.
    #[default]
    None,
    /// In bold. Plain text has no bold, and puts `*` after it.
    Best,
    /// With `†` after it.
    Tied,
}

/// One part of a section. The variants up to [`Self::Folded`] are rendered in every format, and the
/// rest only in HTML.
#[derive(Clone, Debug)]
pub enum Block {
    /// A table.
    Table(TextTable),
    /// A table with a mark for each cell of each row.
    Marked(TextTable, Vec<Vec<Mark>>),
    /// A table whose second column holds values. A page draws each row's gauge beside its value.
    Gauges(TextTable, Vec<Gauge>),
    /// A name with its value.
    Fact(String, String),
    /// A list of sentences, which a terminal wraps.
    Sentences(Vec<String>),
    /// Lines that a terminal prints as they are.
    Lines(Vec<String>),
    /// Lines with a one-word label each. Only HTML shows the labels.
    Labelled(Vec<(&'static str, String)>),
    /// A remark on the previous block.
    Note(String),
    /// Parts that a page hides under a summary until the reader clicks on it.
    Folded(String, Vec<Block>),
    /// A sentence in bold, followed by ordinary text.
    Claim(String, String),
    /// An introduction to the next block.
    Lead(String),
    /// Small print.
    Caption(String),
    /// The text of a file.
    Code(String),
    /// Groups of values on one scale, under a caption that may be empty.
    Strips(String, Vec<Strip>),
    /// Small charts side by side. They have the same series, and share a legend.
    Scatters(Vec<Scatter>),
    /// Like [`Self::Scatters`], but every so many consecutive dots are joined into a path.
    Paths(Vec<Scatter>, usize),
    /// Small maps side by side, each with its own legend.
    Maps(Vec<SampleMap>),
    /// Values by step, in a small chart each.
    Curves(Vec<Curve>),
    /// A coloured matrix.
    HeatMap(HeatMap),
    /// Verdicts or small curves, in rows and columns.
    Grid(CellGrid),
    /// Pictures in rows.
    Pictures(PictureGrid),
    /// Sequences, animated and as stills.
    Films(Vec<Film>),
    /// Pairs of pictures, one above the other.
    Pairs(Vec<(Picture, Picture)>),
    /// The pictures decoded along each latent, with a player.
    Traversals(Vec<Traversal>),
    /// The columns of a table that each latent moves.
    ColumnTraversals(ColumnTraversals),
    /// The samples at the two ends of each latent.
    Extremes(Vec<Extremes>),
}

impl Block {
    /// A [`TextTable`].
    pub fn table<'a>(
        headings: impl IntoIterator<Item = (&'a str, Align)>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        Self::Table(TextTable::new(headings, rows))
    }

    /// One name with its value. Consecutive facts line up.
    pub fn fact(name: &str, value: impl ToString) -> Self {
        Self::Fact(name.to_owned(), value.to_string())
    }
}
