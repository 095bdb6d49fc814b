//! Data sets whose images are recoloured or given noise as they are served.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::prepare::luma;
use crate::dataset::stream;
use crate::{Dataset, FactorInfo, Form};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Alteration {
    /// Colour to grey.
    Grey,
    /// Grey to three equal channels.
    Repeat,
    /// Grey to the red channel alone. An image that has any colour stays as it is.
    Red,
    /// Grey times one colour, with each channel uniform in [0.5, 1).
    Tint,
    /// Grey plus noise that is uniform in [0, 1) for each pixel and channel, capped at 1.
    Noise,
    /// Adds Gaussian noise of this standard deviation, keeps the channels and clamps to [0, 1].
    Gaussian(f32),
}

impl Alteration {
    pub fn apply(self, inner: Box<dyn Dataset>) -> Box<dyn Dataset> {
        Box::new(Altered { inner, how: self })
    }
}

/// Converts a rendered or recoloured data set to the requested number of channels.
pub(crate) fn with_channels(
    dataset: Box<dyn Dataset>,
    channels: Option<usize>,
) -> Box<dyn Dataset> {
    match (dataset.form().image().map(|shape| shape.channels), channels) {
        (Some(3), Some(1)) => Alteration::Grey.apply(dataset),
        (Some(1), Some(3)) => Alteration::Repeat.apply(dataset),
        _ => dataset,
    }
}

struct Altered {
    inner: Box<dyn Dataset>,
    how: Alteration,
}

impl Dataset for Altered {
    fn len(&self) -> usize {
        self.inner.len()
    }

    fn form(&self) -> Form {
        let mut shape = self.inner.form().image().expect("only images are altered");
        shape.channels = match self.how {
            Alteration::Gaussian(_) => shape.channels,
            Alteration::Grey => 1,
            _ => 3,
        };
        Form::Image(shape)
    }

    fn write_sample(&self, row: usize, out: &mut [f32]) {
        self.write_drawn(row, 0, out);
    }

    fn varies(&self) -> bool {
        true
    }

    fn write_drawn(&self, row: usize, draw: u64, out: &mut [f32]) {
        if let Alteration::Gaussian(sigma) = self.how {
            self.inner.write_drawn(row, draw, out);
            // The inner set may draw from the same number, and must not get the same stream.
            let noise = stream(!draw, row as u64).sample_iter::<f32, _>(StandardNormal);
            for (pixel, noise) in out.iter_mut().zip(noise) {
                *pixel = (*pixel + sigma * noise).clamp(0.0, 1.0);
            }
            return;
        }
        let form = self.form();
        assert_eq!(out.len(), form.values(), "buffer for {form}");
        let mut plain = vec![0.0; self.inner.form().values()];
        self.inner.write_drawn(row, draw, &mut plain);
        if self.how == Alteration::Red && plain.len() == out.len() {
            let pixels = plain.as_chunks::<3>().0;
            if pixels.iter().any(|[r, g, b]| r != g || g != b) {
                return out.copy_from_slice(&plain);
            }
            plain = pixels.iter().map(|pixel| pixel[0]).collect();
        }
        // A stream for each row keeps rows apart even when they are given the same draw.
        let mut rng = stream(draw, row as u64);
        let mut paint = |colour: &mut dyn FnMut(f32) -> [f32; 3]| {
            let pixels = out.as_chunks_mut().0.iter_mut();
            pixels
                .zip(&plain)
                .for_each(|(pixel, &grey)| *pixel = colour(grey));
        };
        match self.how {
            Alteration::Gaussian(_) => unreachable!("noise is added in place above"),
            Alteration::Repeat => paint(&mut |grey| [grey; 3]),
            Alteration::Red => paint(&mut |grey| [grey, 0.0, 0.0]),
            Alteration::Tint => {
                let tint = [(); 3].map(|()| rng.random_range(0.5..1.0f32));
                paint(&mut |grey| tint.map(|share| share * grey));
            }
            Alteration::Noise => {
                paint(&mut |grey| [(); 3].map(|()| (grey + rng.random::<f32>()).min(1.0)))
            }
            Alteration::Grey => {
                for (grey, pixel) in out.iter_mut().zip(plain.as_chunks::<3>().0) {
                    let levels = pixel.map(|value| (value * 255.0 + 0.5) as u8);
                    *grey = f32::from(luma(&levels)) / 255.0;
                }
            }
        }
    }

    fn prefetch(&self, rows: &[usize]) {
        self.inner.prefetch(rows);
    }

    fn ids(&self) -> Option<&[String]> {
        self.inner.ids()
    }

    fn factors(&self) -> &[FactorInfo] {
        self.inner.factors()
    }

    fn factor_value(&self, row: usize, factor: usize) -> f64 {
        self.inner.factor_value(row, factor)
    }

    fn fingerprint(&self) -> String {
        let how = match self.how {
            Alteration::Gaussian(sigma) => format!("noise{sigma}"),
            how => format!("{how:?}").to_lowercase(),
        };
        format!("{}-{how}", self.inner.fingerprint())
    }
}
