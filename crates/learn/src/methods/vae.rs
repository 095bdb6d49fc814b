//! What all variational autoencoders share. They differ in the penalty on the posterior.

use burn::prelude::*;
use burn::tensor::activation::sigmoid;
use ndarray::{Array2, ArrayView2};
use unbraid_kernels::Isa;

use super::{Blueprint, Codes, Method, Step, Terms};
use crate::adam::Adam;
use crate::batch::Images;
use crate::losses::Posterior;
use crate::networks::Autoencoder;
use crate::ops::{bernoulli_loss, device, to_vec};
use crate::parameter::{Arrays, MismatchedArray, Parameter};
use crate::random::{Purpose, normals};

/// What a member of the family adds to the reconstruction loss.
pub(super) trait Penalty: Send + Sync + 'static {
    /// The penalty for a batch's posterior `q` and its samples `z`.
    fn penalty(&self, q: &Posterior, z: Tensor<2>) -> Loss;
}

/// A value to minimise, with the unweighted parts that the log shows.
pub(super) struct Loss {
    pub total: Tensor<1>,
    pub parts: Vec<(&'static str, Tensor<1>)>,
}

impl Loss {
    fn terms(&self) -> Terms {
        let all = self.parts.iter().cloned();
        all.chain([("loss", self.total.clone())])
            .map(|(name, value)| (name, value.into_scalar()))
            .collect()
    }
}

pub(super) struct Vae<P> {
    network: Autoencoder,
    adam: Adam,
    penalty: P,
    seed: u64,
    isa: Isa,
}

impl<P: Penalty> Vae<P> {
    pub(super) fn build(blueprint: &Blueprint, penalty: P) -> Box<dyn Method> {
        let network = Autoencoder::new(blueprint);
        Box::new(Self {
            adam: Adam::new(blueprint.isa, network.parameters()),
            network,
            penalty,
            seed: blueprint.seed,
            isa: blueprint.isa,
        })
    }

    fn objective(&self, step: &Step, device: &Device) -> Loss {
        let x = step.images.tensor(device);
        let q = self.network.encode(x.clone());
        let z = q.sample(self.noise(step, q.mean.dims(), device));
        let reconstruction = bernoulli_loss(self.isa, self.network.decode(z.clone()), x);

        let penalty = self.penalty.penalty(&q, z);
        Loss {
            total: reconstruction.clone() + penalty.total,
            parts: [vec![("reconstruction", reconstruction)], penalty.parts].concat(),
        }
    }

    fn noise(&self, step: &Step, shape: [usize; 2], device: &Device) -> Tensor<2> {
        let normals = normals(self.seed, Purpose::Noise, step.index);
        let noise: Vec<f32> = normals.take(shape[0] * shape[1]).collect();
        Tensor::from_data(TensorData::new(noise, shape), device)
    }
}

impl<P: Penalty> Method for Vae<P> {
    fn step(&mut self, step: &Step) -> Terms {
        let loss = self.objective(step, &device().autodiff());
        let gradients = loss.total.backward();
        self.adam
            .update(self.network.parameters_mut(), gradients, step);
        loss.terms()
    }

    fn loss(&self, step: &Step) -> Terms {
        self.objective(step, &device()).terms()
    }

    fn encode(&self, images: &Images) -> Codes {
        let q = self.network.encode(images.tensor(&device()));
        Codes {
            mean: to_array(q.mean),
            log_variance: to_array(q.log_variance),
        }
    }

    fn decode(&self, codes: ArrayView2<f32>) -> Array2<f32> {
        let z = TensorData::new(
            codes.iter().copied().collect(),
            [codes.nrows(), codes.ncols()],
        );
        to_array(sigmoid(
            self.network.decode(Tensor::from_data(z, &device())),
        ))
    }

    fn weights(&self) -> Arrays {
        let entry = |p: &Parameter| (p.name.clone(), p.array(p.values()));
        self.network.parameters().map(entry).collect()
    }

    fn load_weights(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        self.network
            .parameters_mut()
            .try_for_each(|p| p.load(arrays))
    }

    fn state(&self) -> Arrays {
        self.adam.save(self.network.parameters())
    }

    fn load_state(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        self.adam.load(self.network.parameters(), arrays)
    }
}

fn to_array(tensor: Tensor<2>) -> Array2<f32> {
    Array2::from_shape_vec(tensor.dims(), to_vec(tensor)).expect("the tensor's own shape")
}
