//! An extra channel that shows an image's edges, which an autoencoder both sees and predicts.
//!
//! A pixel shows geometry times a contrast of colours, whose sign changes with the colours. A model
//! of colours alone therefore tends to learn a shape separately for each colour. The edges show the
//! geometry whatever the colours are. They stay inside the model, which takes and gives plain images.

use burn::prelude::*;
use unbraid_core::settings::Key;
use unbraid_data::ImageShape;
use unbraid_kernels::{Buffer, Edges};

use crate::engine::{Gradient, Module, Parameter, Values, from_buffer, module};
#[cfg(feature = "gpu")]
use crate::engine::{gpu, is_on_cpu};
use crate::likelihoods::{Bernoulli, Likelihood};
use crate::model_config::ModelConfig;
use crate::networks::axes;
use crate::onnx::Value;
use crate::statistics::TrainingSamples;

pub(crate) const EDGES: Key = Key::number(
    "edges",
    0.0,
    [0.0, 100.0],
    "also encode and reconstruct the images' edges, worth this share of their colours, such as 0.5; 0 for no edges",
);

/// The encoder sees the edges multiplied by this.
const INPUT_SCALE: f32 = 2.0;

/// Contrast counts as an edge above this many times its median. That leaves out noise and shading.
const FLOOR_OVER_MEDIAN: f32 = 1.5;

/// The most values of one image from which that median is estimated.
const MEDIAN_VALUES: usize = 4096;

/// Edges that vary by fewer nats for each pixel are weighed as if they varied by this many, so that
/// smooth images do not give them a huge weight.
const LEAST_VARIATION: f64 = 0.005;

pub(crate) struct EdgeChannel {
    image: ImageShape,
    kernel: Edges,
    /// The contrast below which a pixel is on no edge.
    floor: Parameter,
}

module!(EdgeChannel { floor });

impl EdgeChannel {
    /// The edge channel that the settings ask for. A table has none.
    pub fn of(config: &ModelConfig) -> Option<Self> {
        let image = config.form.image().filter(|_| Self::is_on(config))?;
        let kernel = Edges {
            shape: axes(image),
            isa: config.isa,
        };
        let median = config
            .data
            .map_or(0.0, |data| median_contrast(kernel, data));
        let floor = Parameter::filled(
            "encoder.edge_floor".into(),
            vec![1],
            FLOOR_OVER_MEDIAN * median,
        );
        Some(Self {
            image,
            kernel,
            floor: floor.fixed(),
        })
    }

    pub fn is_on(config: &ModelConfig) -> bool {
        config.form.image().is_some() && config.settings.positive_number(EDGES).is_some()
    }

    /// The weight of the edges' loss, relative to that of the colours under `likelihood`. It makes
    /// the edges' variation the share `edges` of the colours' variation.
    pub fn weight(&self, likelihood: &dyn Likelihood, config: &ModelConfig) -> f64 {
        let ratio = config.data.map_or(1.0, |data| {
            let own = Bernoulli.variation(data.mapped(&|image| self.strength(image)));
            let pixels = (self.image.height * self.image.width) as f64;
            likelihood.variation(data) / own.max(LEAST_VARIATION * pixels)
        });
        config.settings.number(EDGES) * ratio
    }

    fn strength(&self, images: &[f32]) -> Buffer {
        self.kernel.strength(images, self.floor.values()[0])
    }

    /// What the encoder sees of one image, before any centring.
    pub fn input_of(&self, image: &[f32]) -> Buffer {
        self.kernel.join(image, &self.strength(image), INPUT_SCALE)
    }

    /// The strength of the edge at each pixel of the `images`, from 0 to 1.
    pub fn find(&self, images: &Tensor<2>) -> Tensor<2> {
        let shape = [images.dims()[0], self.image.height * self.image.width];
        #[cfg(feature = "gpu")]
        if !is_on_cpu(images) {
            let found = self.on_gpu().strength(
                &gpu::buffer(images),
                &gpu::buffer(&self.floor.tensor(false)),
            );
            return gpu::tensor(found, shape, &images.device());
        }
        from_buffer(self.strength(&Values::of(images)), shape, &images.device())
    }

    #[cfg(feature = "gpu")]
    fn on_gpu(&self) -> unbraid_gpu::Edges {
        let shape = self.kernel.shape;
        unbraid_gpu::Edges { shape }
    }

    /// What the encoder sees of the `images`, whose `edges` were found, before any centring.
    pub fn inputs(&self, images: &Tensor<2>, edges: &Tensor<2>) -> Tensor<2> {
        self.join(images, edges, INPUT_SCALE)
    }

    fn join(&self, images: &Tensor<2>, edges: &Tensor<2>, scale: f32) -> Tensor<2> {
        let [count, pixels] = edges.dims();
        let shape = [count, pixels * (self.image.channels + 1)];
        #[cfg(feature = "gpu")]
        if !is_on_cpu(images) {
            let joined = self
                .on_gpu()
                .join(&gpu::buffer(images), &gpu::buffer(edges), scale);
            return gpu::tensor(joined, shape, &images.device());
        }
        let joined = self
            .kernel
            .join(&Values::of(images), &Values::of(edges), scale);
        from_buffer(joined, shape, &images.device())
    }

    /// The decoder's outputs for the colours and for the edges. They take no part in autodiff.
    pub fn split(&self, outputs: &Tensor<2>) -> [Tensor<2>; 2] {
        let (count, device) = (outputs.dims()[0], outputs.device().without_autodiff());
        #[cfg(feature = "gpu")]
        if !is_on_cpu(outputs) {
            return self.on_gpu().split(&gpu::buffer(outputs)).map(|part| {
                let shape = [count, part.len() / count];
                gpu::tensor(part, shape, &device)
            });
        }
        self.kernel.split(&Values::of(outputs)).map(|part| {
            let shape = [count, part.len() / count];
            from_buffer(part, shape, &device)
        })
    }

    /// The gradient at the decoder's outputs, from the gradients at the two parts of [`Self::split`].
    pub fn join_gradients(&self, colours: Gradient, edges: Gradient, count: usize) -> Gradient {
        match (colours, edges) {
            (Gradient::Buffer(colours), Gradient::Buffer(edges)) => {
                Gradient::Buffer(self.kernel.join(&colours, &edges, 1.0))
            }
            (colours, edges) => Gradient::Tensor(self.join(
                &colours.into_tensor(count),
                &edges.into_tensor(count),
                1.0,
            )),
        }
    }

    /// Adds [`Self::find`] and [`Self::inputs`] to an ONNX graph.
    pub fn export_inputs<'g>(&self, images: Value<'g>) -> Value<'g> {
        let (graph, shape) = (images.graph, axes(self.image));
        let x = images.per_sample(&shape);
        let squared_change = |axis: usize| {
            let len = shape[axis - 1];
            let padded =
                x.narrow(axis, 0, 1)
                    .along("Concat", &[x, x.narrow(axis, len - 1, 1)], axis as i64);
            let change = padded.narrow(axis, 2, len) - padded.narrow(axis, 0, len);
            change * change
        };
        let squares = squared_change(1) + squared_change(2);
        let contrast = squares
            .op("ReduceSum", &[graph.indices([3])])
            .op("Sqrt", &[]);
        let above = (contrast - graph.array(&self.floor.to_array())).leaky_relu(0.0);
        let edges = (above * x.scalar(Edges::GAIN.into())).op("Tanh", &[]);
        x.along("Concat", &[edges * x.scalar(INPUT_SCALE.into())], 3)
            .flatten()
    }

    /// Adds the colours of [`Self::split`] to an ONNX graph.
    pub fn export_colours<'g>(&self, outputs: Value<'g>) -> Value<'g> {
        let ImageShape {
            height,
            width,
            channels,
        } = self.image;
        (outputs
            .per_sample(&[height * width, channels + 1])
            .narrow(2, 0, channels))
        .flatten()
    }
}

fn median_contrast(kernel: Edges, data: TrainingSamples) -> f32 {
    let mut values = Vec::new();
    data.for_each(|image| {
        let contrast = kernel.contrast(image);
        // An odd stride does not keep to the same few columns of the usual widths.
        values.extend(
            contrast
                .iter()
                .step_by((contrast.len() / MEDIAN_VALUES) | 1),
        );
    });
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f32::total_cmp).1
}

#[cfg(test)]
mod tests {
    use toml::toml;
    use unbraid_data::OpenOptions;

    use super::*;
    use crate::engine::{cpu, to_array};
    use crate::loader::{BatchSpec, Loader};
    use crate::methods::METHODS;
    use crate::samples::Samples;
    use crate::testing::{isa, settings_of};
    use crate::trainer::TRAINER_KEYS;
    use unbraid_core::settings::Settings;

    /// Calls `check` with the edge channel of small rooms, its configuration, and some of the rooms.
    fn with_rooms<T>(
        noise: f32,
        check: impl FnOnce(EdgeChannel, &ModelConfig, Tensor<2>) -> T,
    ) -> T {
        let options = OpenOptions {
            size: Some((24, 20)),
            noise,
            ..OpenOptions::default()
        };
        let data = unbraid_data::open("shapes3d-lookalike", &options)
            .unwrap()
            .dataset;
        let trainer = Settings::new(TRAINER_KEYS, &toml! { validation = 0 }).unwrap();
        let loader = Loader::new(&*data, &BatchSpec::new(0, 8), &trainer, None).unwrap();
        let settings = settings_of(&METHODS[0], &toml! { edges = 0.25 });
        let config = ModelConfig::for_training(&settings, &loader, isa());
        let rows = Vec::from_iter((0..400).map(|k| k * 1193));
        check(
            EdgeChannel::of(&config).unwrap(),
            &config,
            Samples::gather(&*data, &rows).tensor(&cpu()),
        )
    }

    #[test]
    fn the_floor_keeps_noise_from_counting_as_edges() {
        let share = |noise| {
            with_rooms(noise, |channel, _, images| {
                to_array(channel.find(&images))
                    .mapv(|edge| f32::from(edge > 0.2))
                    .mean()
                    .unwrap()
            })
        };
        let (clean, noisy) = (share(0.0), share(0.05));
        assert!(
            clean > 0.1 && (0.7 * clean..1.1 * clean).contains(&noisy),
            "{clean} {noisy}"
        );
    }

    #[test]
    fn the_edges_are_worth_their_share_of_the_colours() {
        let variation = |x: Tensor<2>| {
            let entropy = |p: f32| -(p.max(1e-12).ln() * p + (1.0 - p).max(1e-12).ln() * (1.0 - p));
            let x = to_array(x);
            x.mean_axis(ndarray::Axis(0)).unwrap().mapv(entropy).sum()
                - x.mapv(entropy).sum() / 400.0
        };
        with_rooms(0.0, |channel, config, images| {
            let edges =
                channel.weight(&Bernoulli, config) as f32 * variation(channel.find(&images));
            let share = edges / variation(images);
            assert!((share - 0.25).abs() < 0.02, "{share}");
        });
    }
}
