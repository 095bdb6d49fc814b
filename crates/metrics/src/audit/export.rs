//! Writes the cases as tables, for another implementation to score.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use ndarray::{Array2, ArrayView2};
use unbraid_core::{Result, files};
use unbraid_table::write::csv;

use super::cases::Subject;
use super::plan::AuditPlan;

pub(super) fn write_tables(plan: &AuditPlan, folder: &Path) -> Result<()> {
    files::write_folder(folder, |folder| {
        let numbered = |letter, count| Vec::from_iter((0..count).map(|k| format!("{letter}{k}")));
        for case in &plan.cases {
            if let Subject::Importance(matrix) = case.subject {
                let (matrix, path) = (matrix(), folder.join(case.name).join("importance.csv"));
                write(&path, &numbered('v', matrix.ncols()), matrix.view())?;
            }
        }
        for (spec, name) in &plan.named {
            let (codes, factors) = plan.builder.table(*spec);
            let names = Vec::from_iter(factors.iter().map(|factor| factor.name.clone()));
            let shape = (codes.nrows(), factors.len());
            let values = Array2::from_shape_fn(shape, |(row, k)| factors[k].values[row]);
            let folder = folder.join(name);
            write(
                &folder.join("codes.csv"),
                &numbered('z', codes.ncols()),
                codes.view(),
            )?;
            write(&folder.join("factors.csv"), &names, values.view())?;
        }
        Ok(())
    })
}

fn write(path: &Path, names: &[String], values: ArrayView2<f64>) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = BufWriter::new(File::create(path)?);
    csv::write_line(&mut file, None, names)?;
    let cell = |value: &f64| match value.is_nan() {
        true => String::new(),
        false => value.to_string(),
    };
    for row in values.rows() {
        csv::write_line(&mut file, None, row.iter().map(cell))?;
    }
    file.flush()
}
