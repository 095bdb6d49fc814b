//! That a likelihood without a kernel gets the same results as one with.

use burn::prelude::*;
use unbraid_core::settings::Settings;
use unbraid_kernels::Link;

use super::LIKELIHOODS;
use super::likelihood::Likelihood;
use crate::engine::{Weight, cpu, from_array, to_array};
use crate::random::{Purpose, stream, uniform};
use crate::samples::Samples;
use crate::statistics::TrainingSamples;
use crate::testing::isa;

/// Another likelihood, without its fast path.
struct Slow(Box<dyn Likelihood>);

impl Likelihood for Slow {
    fn link(&self) -> Link {
        self.0.link()
    }

    fn terms(&self, outputs: Tensor<2>, x: Tensor<2>) -> [Tensor<2>; 2] {
        self.0.terms(outputs, x)
    }

    fn variation(&self, data: TrainingSamples) -> f64 {
        self.0.variation(data)
    }
}

#[test]
fn tensors_give_the_loss_and_gradient_of_the_kernel() {
    let rng = &mut stream(0, Purpose::Batch, 0);
    let (outputs, x) = (uniform(4, 9, rng) * 3.0, uniform(4, 9, rng).abs());
    let samples = Samples::from_rows(x.view());
    let evaluate = |likelihood: &dyn Likelihood| {
        let plain = from_array(outputs.view(), &cpu());
        let leaf = plain.clone().autodiff().require_grad();
        let found = likelihood.loss(isa(), &leaf, &samples.tensor(&cpu()), &Weight::known(0.5));
        let gradient = leaf.grad(
            &found
                .gradient
                .add_to(Tensor::zeros([1], &leaf.device()), leaf.clone())
                .backward(),
        );
        let mut values = likelihood.sample_losses(isa(), plain, &samples);
        values.extend([found.loss, found.gradient_norm].map(|value| value.known().unwrap()));
        values.extend(to_array(gradient.unwrap()).mapv(f64::from));
        ndarray::Array1::from(values)
    };
    for info in LIKELIHOODS {
        let build = || (info.build)(&Settings::new(info.keys, &toml::Table::new()).unwrap());
        let errors = evaluate(&*build()) - evaluate(&Slow(build()));
        assert!(errors.iter().all(|e| e.abs() < 1e-3), "{}", info.name);
    }
}
