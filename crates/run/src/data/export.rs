//! Writes any data set in a plain format.

use std::io::Write;
use std::path::Path;

use ndarray::Array2;
use unbraid_core::{Context, Result, files, outputs};
use unbraid_data::{Dataset, Form, ImageShape};
use unbraid_learn::Samples;
use unbraid_table::write::csv;
use unbraid_table::write::npy::{Element, npy_header, text_to_npy, to_npy};

use super::images::{Images, Levels};
use super::{DataInfo, DataOptions};

/// Writes a data set to `out`, and says what it holds.
///
/// Images go to an `.npz` with `images` (u8; N, H, W, C), `factors`, `factor_names` and `ids`; to an
/// `.npy` or a `.png`; or to a new folder of PNG files. A table goes to a `.csv`.
pub fn export_data(
    source: &str,
    out: impl AsRef<Path>,
    options: &DataOptions,
    context: &Context,
) -> Result<DataInfo> {
    let out = out.as_ref();
    let settings = options.settings.iter().map(|(_, value)| &**value);
    outputs::protect(out, settings.chain([source]))?;
    outputs::tell_of_replacing(out, context);
    crate::pool::install(context, || {
        let opened = options.open(source, true, context)?;
        let data = &*opened.dataset;
        match data.form() {
            Form::Row(_) => write_table(data, out)?,
            Form::Image(shape) => write_images(data, shape, out, factor_members(data), context)?,
        }
        Ok(DataInfo::of(&opened))
    })
}

/// Writes the samples as a model sees them to the `.npy` file `out`: images as u8 (N, H, W, C), and
/// a table's rows as f32.
pub fn write_samples(data: &dyn Dataset, out: &Path, context: &Context) -> Result<()> {
    if let Form::Image(shape) = data.form() {
        return write_images(data, shape, out, Vec::new(), context);
    }
    let mut sample = vec![0.0; data.form().values()];
    files::write_with(out, |file| {
        file.write_all(&npy_header(f32::DESCR, &[data.len(), sample.len()]))?;
        (0..data.len()).try_for_each(|row| {
            data.write_sample(row, &mut sample);
            (sample.iter()).try_for_each(|value| file.write_all(&value.to_le_bytes()))
        })
    })
}

fn write_images(
    data: &dyn Dataset,
    shape: ImageShape,
    out: &Path,
    members: Vec<(&str, Vec<u8>)>,
    context: &Context,
) -> Result<()> {
    let images = Images {
        shape,
        count: data.len(),
        ids: data.ids(),
        pixels: &|rows| {
            Samples::gather(data, &Vec::from_iter(rows))
                .values()
                .to_vec()
        },
    };
    images.write(out, Levels::Bytes, members, context)
}

/// The `.npz` members `factors` and `factor_names`. The factors are stored as integers if all are
/// whole numbers.
fn factor_members(data: &dyn Dataset) -> Vec<(&'static str, Vec<u8>)> {
    let names = Vec::from_iter(data.factors().iter().map(|factor| &factor.name));
    if names.is_empty() {
        return Vec::new();
    }
    let shape = (data.len(), names.len());
    let levels = Array2::from_shape_fn(shape, |(row, k)| data.factor_level(row, k));
    let factors = match levels.iter().all(|&level| level as i64 as f64 == level) {
        true => to_npy(levels.mapv(|level| level as i64).view()),
        false => to_npy(levels.view()),
    };
    let names = text_to_npy(&names, &[names.len()]);
    vec![("factors", factors), ("factor_names", names)]
}

fn write_table(data: &dyn Dataset, out: &Path) -> Result<()> {
    files::format_of(out, &[("csv", ())])?;
    let columns = data.table().expect("rows come from a table").columns();
    files::write_with(out, |file| {
        let names = columns.iter().map(|column| &column.name);
        csv::write_line(file, data.ids().map(|_| "id"), names)?;
        for row in 0..data.len() {
            let cells = columns
                .iter()
                .map(|column| column.cell(row).unwrap_or_default());
            csv::write_line(file, data.ids().map(|ids| &*ids[row]), cells)?;
        }
        file.flush()
    })
}
