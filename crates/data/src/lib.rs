//! Data sets for unbraid.
//!
//! This crate is internal: its interface may change in any release. Depend on `unbraid` instead.
//!
//! [`open`] turns a source (an array, a table, a folder or archive of pictures, or a name) into a
//! [`Dataset`], which serves samples and their factors row by row. [`sampler`] draws the rows to train
//! on, [`sequences`] shows transformations, and [`biased`] makes tasks to try fair methods on.
//!
//! ```
//! use unbraid_data::{OpenOptions, open};
//!
//! let sprites = open("dsprites-lookalike", &OpenOptions::default())?.dataset;
//! let mut image = vec![0.0; sprites.form().values()];
//! sprites.write_sample(0, &mut image);
//! assert!(image.contains(&1.0));
//! assert_eq!(sprites.factors()[0].name, "shape");
//! # Ok::<(), unbraid_core::Error>(())
//! ```

mod arrays;
pub mod biased;
mod cache;
mod clips;
mod counts;
mod dataset;
pub mod download;
mod embedded;
mod error;
mod factor_columns;
mod factors;
mod files;
mod grid;
mod home;
mod images;
mod limits;
mod lookalike;
mod open;
mod opened;
mod options;
mod pictures;
mod progress;
mod publisher;
mod publishers;
mod rows;
pub mod sampler;
mod schema;
mod sequence_options;
pub mod sequences;
mod skipped;
mod source;
mod storage;

pub use counts::{Counts, TOTAL_UNIT};
pub use dataset::{Dataset, FactorInfo, Form, ImageShape};
pub use download::named_source;

pub use factor_columns::factor_columns;
pub use grid::FullGrid;
pub use home::data_home;
pub use open::{is_table, open};
pub use opened::Opened;
pub use options::{
    Alpha, AspectFit, Convention, CountRule, Filter, OpenOptions, Preparation, RangeRule,
    RowOptions,
};
pub use progress::Progress;
pub use rows::{RowSet, Scaling, is_fingerprint_of_table};
pub use schema::{Category, Coding, Dates, DecodedCell, Feature, Number, Schema};
pub use skipped::Skipped;
pub use source::{absolute_factors, absolute_source, is_built_in};
