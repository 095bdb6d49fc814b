//! The parameters and moments of a pack's runs, side by side on the card.

use std::sync::Arc;

use unbraid_gpu::{Buffer, Failure};

use super::card::Gpu;
use crate::engine::{Module, Runs};

/// The weights, the first moments and the second moments. In each, a parameter's values for all
/// runs follow each other.
pub(super) struct State {
    buffers: Arc<[Buffer; 3]>,
    starts: Vec<usize>,
    runs: Runs,
    /// A copy of the buffers, until the next step. It serves all runs that save or adjust.
    on_host: Option<[Vec<f32>; 3]>,
    /// Whether that copy has changes which the card lacks.
    is_changed: bool,
}

impl State {
    /// Zeros for the parameters of `runs` runs like `module`.
    pub fn new(gpu: &Gpu, module: &impl Module, runs: Runs) -> Self {
        let (starts, len) = Buffer::layout(
            module
                .parameters()
                .iter()
                .map(|parameter| runs.0 * parameter.len()),
        );
        Self {
            buffers: Arc::new([len; 3].map(|len| gpu.card.empty(len))),
            starts,
            runs,
            on_host: Some([len; 3].map(|len| vec![0.0; len])),
            is_changed: true,
        }
    }

    fn on_host(&mut self) -> Result<(&mut [Vec<f32>; 3], &[usize]), Failure> {
        let arrays = match self.on_host.take() {
            Some(arrays) => arrays,
            None => [
                self.buffers[0].read()?,
                self.buffers[1].read()?,
                self.buffers[2].read()?,
            ],
        };
        Ok((self.on_host.insert(arrays), &self.starts))
    }

    /// Gives `module` the values of one run.
    pub fn download(&mut self, run: usize, module: &mut impl Module) -> Result<(), Failure> {
        let ([weights, first, second], starts) = self.on_host()?;
        for (parameter, start) in module.parameters_mut().into_iter().zip(starts) {
            let own = start + run * parameter.len()..start + (run + 1) * parameter.len();
            parameter.set_values(&weights[own.clone()]);
            parameter.moments = [first[own.clone()].to_vec(), second[own].to_vec()];
        }
        Ok(())
    }

    /// Gives one run the values of `module`.
    pub fn upload(&mut self, run: usize, module: &impl Module) -> Result<(), Failure> {
        let (arrays, starts) = self.on_host()?;
        for (parameter, start) in module.parameters().into_iter().zip(starts) {
            let (weights, [first, second]) = (parameter.values(), &parameter.moments);
            for (array, values) in arrays.iter_mut().zip([&weights[..], first, second]) {
                array[start + run * values.len()..][..values.len()].copy_from_slice(values);
            }
        }
        self.is_changed = true;
        Ok(())
    }

    /// Sends any changes to the card. The next step will outdate the host's copy.
    pub fn prepare_step(&mut self) {
        let changed = self
            .on_host
            .take()
            .filter(|_| std::mem::take(&mut self.is_changed));
        for (buffer, values) in self.buffers.iter().zip(changed.into_iter().flatten()) {
            buffer.write(values);
        }
    }

    /// Runs `work` on `module`, which meanwhile computes with the parameters of all runs on the card.
    pub fn lend<M: Module, T>(
        &self,
        gpu: &Gpu,
        module: &mut M,
        work: impl FnOnce(&mut M) -> T,
    ) -> T {
        for (parameter, &start) in module.parameters_mut().into_iter().zip(&self.starts) {
            parameter.place(&self.buffers, start, self.runs, &gpu.device);
        }
        let result = work(module);
        (module.parameters_mut().into_iter()).for_each(|parameter| parameter.return_to_cpu());
        result
    }
}
