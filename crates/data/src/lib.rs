//! Data sets and file readers for unbraid.
//!
//! This crate is internal: its interface may change in any release. Depend on `unbraid` instead.
//!
//! [`open`] turns a source (an array, a folder or archive of pictures, or a name) into a
//! [`Dataset`], which serves images and their factors row by row. [`read_labelled`] reads codes
//! and their factors from tables in any supported format, [`read_codes`] codes alone, and
//! [`read_columns`] or [`read_table`] any other columns. [`npy`] writes arrays for NumPy, [`sampler`]
//! draws the rows to train on, [`sequences`] shows transformations, and [`biased`] makes tasks to try fair methods on.
//!
//! ```
//! use unbraid_data::{OpenOptions, open};
//!
//! let sprites = open("dsprites-lookalike", &OpenOptions::default())?.dataset;
//! let mut image = vec![0.0; sprites.form().values()];
//! sprites.write_sample(0, &mut image);
//! assert!(image.contains(&1.0));
//! assert_eq!(sprites.factors()[0].name, "shape");
//! # Ok::<(), unbraid_data::Error>(())
//! ```

pub mod biased;
mod cache;
mod dataset;
pub mod download;
mod error;
mod factors;
mod files;
mod grid;
mod home;
mod images;
mod limits;
mod lookalike;
pub mod npy;
mod open;
mod options;
mod pictures;
mod publishers;
mod rows;
pub mod sampler;
mod sentinel;
pub mod sequences;
mod sniff;
mod source;
mod table;

pub use dataset::{Dataset, Factor, FactorKind, Form, ImageShape};
pub use download::named_source;
pub use error::Error;
pub use grid::FullGrid;
pub use home::data_home;
pub use open::{Opened, Skipped, open, open_cells};
pub use options::{Alpha, Convention, Filter, Fit, OpenOptions, Preparation, RangeRule, Watch};
pub use rows::{Category, Coding, Entry, Feature, Number, RowOptions, Schema};
pub use sentinel::sentinel;
pub use sniff::Format;
pub use source::{absolute_source, is_built_in};
pub use table::{
    Codes, Column, ColumnKind, FactorColumn, Labelled, Mapped, Matrix, MemoryColumn, Table,
    TableOptions, Values, infer_factors, read_codes, read_columns, read_labelled,
    read_lone_factors, read_mapped, read_matrix, read_table,
};
