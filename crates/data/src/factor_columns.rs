//! Turns a data set's factors back into the columns of a table.

use unbraid_core::FactorKind;
use unbraid_table::{Column, Declared, Text, Values, Width};

use crate::{Dataset, FactorInfo};

/// The factors of `data` as the columns of a table, with a cell for each sample.
pub fn factor_columns(data: &dyn Dataset) -> Vec<Column> {
    if let Some(table) = data.table() {
        return table.factor_columns().to_vec();
    }
    let column = |(k, factor): (usize, &FactorInfo)| {
        let rows = 0..data.len();
        if factor.labels.is_empty() {
            let levels = Vec::from_iter(rows.map(|row| data.factor_level(row, k)));
            let is_single = levels
                .iter()
                .all(|&x| x.is_nan() || Width::F32.round(x) == x);
            let width = if is_single { Width::F32 } else { Width::F64 };
            return Column::new(&factor.name, Values::Floats(levels, width));
        }
        let class = |row| Some(data.factor_value(row, k)).filter(|x| !x.is_nan());
        let text = Text::new(&factor.labels, rows.map(|row| Some(class(row)? as usize)));
        Column {
            declared: Declared::classes(factor.kind == FactorKind::Discrete),
            ..Column::new(&factor.name, Values::Text(text))
        }
    };
    data.factors().iter().enumerate().map(column).collect()
}
