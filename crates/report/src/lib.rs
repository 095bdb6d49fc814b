//! Figures and HTML reports for unbraid. This crate is internal: its API may change in any release.
//!
//! Plain records go in and bytes come out; nothing here knows of models or files.
//!
//! - [`traversals_png`] and [`traversals_gif`] draw [`Traversal`]s or [`Film`]s, with labels.
//! - [`column_map_png`] draws a table's [`ColumnTraversals`], and [`pictures_png`] any pictures.
//! - [`run_page`] turns a [`RunReport`] into one HTML file that works offline.
//! - [`score_page`] does the same for a [`ScoreReport`], and [`document_page`] for a
//!   [`Document`], whose tables [`document_text`] writes as text, Markdown or LaTeX.
//!
//! A page is a template that extends `templates/page.html`, and a module that prepares its values.
//! The parts that pages share (shell, line chart, heat map, inline pictures) are in `html`.

mod columns;
mod document;
mod error;
mod figure;
mod film;
mod html;
mod picture;
mod run;
mod scores;
mod table_format;
mod traversal;

pub use columns::{Change, ColumnTraversal, ColumnTraversals};
pub use document::{
    Align, Document, Dot, Figure, Grid, GridCell, GridRow, Markup, Scatter, Section, Series, Strip,
    TextTable, document_page, document_text,
};
pub use error::Error;
pub use figure::{PictureGrid, column_map_png, pictures_png, traversals_gif, traversals_png};
pub use film::{Film, Reel};
pub use picture::Picture;
pub use run::{Cell, ColumnFit, Curve, Example, Extremes, Fit, RunReport, Shown, run_page};
pub use scores::{Finding, Score, ScoreReport, ScoreSheet, score_page};
pub use table_format::TableFormat;
pub use traversal::{Latent, Traversal};
