//! One [`Document`] for every result, and the figures that it holds.
//!
//! This crate is internal: its interface may change in any release. Depend on `unbraid` instead.
//!
//! A document is a list of [`Section`]s, each a list of [`Block`]s. `text` renders it as plain text,
//! Markdown or LaTeX, and `html` as a page. `figure` draws PNG and GIF files. Nothing here knows what
//! a score or a run is.

mod block;
mod chart;
mod columns;
mod document;
mod examples;
mod figure;
mod film;
mod html;
mod picture;
mod table_format;
mod text;
mod traversal;

pub use block::{Align, Block, Mark, TextTable};
pub use chart::{
    CellGrid, Curve, Dot, Gauge, GridCell, GridRow, HeatMap, HeatRow, SampleMap, Scatter, Series,
    Strip,
};
pub use columns::{Change, ColumnTraversal, ColumnTraversals};
pub use document::{Document, Section};
pub use examples::{Cell, Example, Extremes, Shown};
pub use figure::{PictureGrid, column_map_png, pictures_png, traversals_gif, traversals_png};
pub use film::{Film, Reel};
pub use picture::Picture;
pub use table_format::TableFormat;
pub use traversal::{Latent, Traversal};
