//! Looks up the factors that a setting names.

use unbraid_core::{Error, Result};
use unbraid_table::min_max;

use crate::Dataset;

/// The position of the factor `name`, for use in `setting`.
pub fn find_factor(data: &dyn Dataset, name: &str, setting: &str) -> Result<usize> {
    let names: Vec<&str> = data.factors().iter().map(|factor| &*factor.name).collect();
    let name = name.trim();
    let found = names.iter().position(|known| *known == name);
    found.ok_or_else(|| {
        Error::Setting(match names.is_empty() {
            true => format!(
                "'{setting}' needs factors, and the data has none; give them with --factors"
            ),
            false => format!(
                "'{setting}' names the factor '{name}', which the data lacks; it has {}",
                names.join(", ")
            ),
        })
    })
}

/// The least and the greatest value of a factor.
pub fn factor_range(data: &dyn Dataset, factor: usize) -> [f64; 2] {
    min_max((0..data.len()).map(|row| data.factor_level(row, factor)))
}
