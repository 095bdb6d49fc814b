//! What is read from tables: codes, factors, named columns or samples.
//!
//! Each function chooses columns and hands them to the join. Each inference adds a line to `notes`,
//! which are meant for standard error, even if reading then fails.

mod codes;
mod columns;
mod factors;
mod infer;
mod pair;
mod records;
mod samples;
mod select;
mod whole;

pub use codes::{Codes, Labelled, read_codes, read_labelled, read_mapped, read_matrix};
pub use columns::{gather, read_codes_and_columns, read_columns, read_table};
pub use factors::{Labels, Rows, read_factors};
pub use records::{Wanted, is_mixed, read_records};
pub use samples::{Cells, Features, ModelColumns, NO_FACTORS, Samples, read_samples};
pub use whole::FileColumn;
