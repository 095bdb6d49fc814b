//! Codes in single or double precision, borrowed or owned.

use ndarray::{Array2, ArrayView2, CowArray, Ix2};
use unbraid_core::{Error, Matrix, Result};

use crate::input::CodesView;

/// Codes, a row for each sample. They are borrowed or read, and never copied whole.
#[derive(Clone, Debug)]
pub struct Codes<'a>(Values<'a>);

#[derive(Clone, Debug)]
enum Values<'a> {
    F32(CowArray<'a, f32, Ix2>),
    F64(CowArray<'a, f64, Ix2>),
}

impl<'a> Codes<'a> {
    /// `values`, row after row, with `latents` in each.
    pub fn from_f32(values: &'a [f32], latents: usize) -> Result<Self> {
        Ok(Self(Values::F32(rows_of(values, latents)?.into())))
    }

    /// Like [`Self::from_f32`], in double precision.
    pub fn from_f64(values: &'a [f64], latents: usize) -> Result<Self> {
        Ok(Self(Values::F64(rows_of(values, latents)?.into())))
    }

    /// The number of samples.
    pub fn rows(&self) -> usize {
        self.view().dim().0
    }

    /// Dimensions of the code.
    pub fn latents(&self) -> usize {
        self.view().dim().1
    }

    #[doc(hidden)]
    pub fn read(values: unbraid_table::Matrix) -> Self {
        Self(match values {
            unbraid_table::Matrix::F32(values) => Values::F32(values.into()),
            others => Values::F64(others.into_f64().into()),
        })
    }

    #[doc(hidden)]
    pub fn into_owned(self) -> Codes<'static> {
        Codes(match self.0 {
            Values::F32(values) => Values::F32(values.into_owned().into()),
            Values::F64(values) => Values::F64(values.into_owned().into()),
        })
    }

    #[doc(hidden)]
    pub fn to_f32(&self) -> Array2<f32> {
        match &self.0 {
            Values::F32(values) => values.to_owned(),
            Values::F64(values) => values.mapv(|value| value as f32),
        }
    }

    #[doc(hidden)]
    pub fn to_f64(&self) -> Array2<f64> {
        match &self.0 {
            Values::F32(values) => values.mapv(f64::from),
            Values::F64(values) => values.to_owned(),
        }
    }

    pub(crate) fn view(&self) -> CodesView<'_> {
        match &self.0 {
            Values::F32(values) => values.view().into(),
            Values::F64(values) => values.view().into(),
        }
    }
}

impl<'a> From<&'a Matrix> for Codes<'a> {
    fn from(matrix: &'a Matrix) -> Self {
        Self(Values::F32(matrix.view().into()))
    }
}

fn rows_of<T>(values: &[T], latents: usize) -> Result<ArrayView2<'_, T>> {
    if latents == 0 || !values.len().is_multiple_of(latents) {
        let count = values.len();
        return Err(Error::Data(format!(
            "{count} values do not make whole rows of {latents} latents"
        )));
    }
    Ok(ArrayView2::from_shape((values.len() / latents, latents), values).expect("whole rows"))
}
