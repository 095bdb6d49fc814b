//! A stand-in for training data that is gone: samples decoded from the prior.

use ndarray::Array2;
use unbraid_data::{Dataset, FactorInfo, Form};
use unbraid_learn::random::{Purpose, normals};

use crate::model::Run;

/// Enough to tell which latents are active, and over what range.
const COUNT: usize = 512;

pub(crate) struct PriorSamples<'a> {
    pub run: &'a Run,
}

impl Dataset for PriorSamples<'_> {
    fn len(&self) -> usize {
        COUNT
    }

    fn form(&self) -> Form {
        self.run.form().clone()
    }

    fn write_sample(&self, row: usize, out: &mut [f32]) {
        if let Some(generator) = self.run.model.method.generative() {
            return out.copy_from_slice(generator.generate(1, row as u64).1.values());
        }
        let z = normals(0, Purpose::Evaluation, 1 + row as u64).take(self.run.latents());
        let z = Array2::from_shape_vec((1, self.run.latents()), z.collect()).expect("one row");
        let sample = self.run.model.method.decode(z.view());
        out.iter_mut().zip(sample).for_each(|(to, from)| *to = from);
    }

    fn factors(&self) -> &[FactorInfo] {
        &[]
    }

    fn factor_value(&self, _: usize, _: usize) -> f64 {
        unreachable!("there are no factors")
    }

    fn fingerprint(&self) -> String {
        "prior".into()
    }
}

/// The warning for a run whose training data cannot be read.
pub(crate) const DATA_IS_GONE: &str = "the training data cannot be read, so nothing is scored and the traversals start from the prior";

/// [`DATA_IS_GONE`], with the reason.
pub(crate) fn data_is_gone(reason: &str) -> String {
    format!("{DATA_IS_GONE}: {reason}")
}
