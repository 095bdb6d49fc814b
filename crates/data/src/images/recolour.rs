//! Data sets whose colours are worked out as each image is served.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::prepare::luma;
use crate::{Dataset, FactorInfo, Form, ImageShape};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Recolour {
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
}

impl Recolour {
    pub fn apply(self, inner: Box<dyn Dataset>) -> Box<dyn Dataset> {
        Box::new(Recoloured { inner, how: self })
    }
}

/// A data set that is drawn rather than stored, in the channels that were asked for.
pub(crate) fn with_channels(
    dataset: Box<dyn Dataset>,
    channels: Option<usize>,
) -> Box<dyn Dataset> {
    match (dataset.form().image().map(|shape| shape.channels), channels) {
        (Some(3), Some(1)) => Recolour::Grey.apply(dataset),
        (Some(1), Some(3)) => Recolour::Repeat.apply(dataset),
        _ => dataset,
    }
}

/// Images in three channels, of which the grey ones are red.
pub(crate) fn reddened(dataset: Box<dyn Dataset>) -> Box<dyn Dataset> {
    Recolour::Red.apply(dataset)
}

struct Recoloured {
    inner: Box<dyn Dataset>,
    how: Recolour,
}

impl Dataset for Recoloured {
    fn len(&self) -> usize {
        self.inner.len()
    }

    fn form(&self) -> Form {
        Form::Image(ImageShape {
            channels: if self.how == Recolour::Grey { 1 } else { 3 },
            ..self
                .inner
                .form()
                .image()
                .expect("only images are recoloured")
        })
    }

    fn write_sample(&self, row: usize, out: &mut [f32]) {
        self.write_drawn(row, 0, out);
    }

    fn varies(&self) -> bool {
        true
    }

    fn write_drawn(&self, row: usize, draw: u64, out: &mut [f32]) {
        assert_eq!(
            out.len(),
            self.form().values(),
            "buffer for {}",
            self.form()
        );
        let mut plain = vec![0.0; self.inner.form().values()];
        self.inner.write_drawn(row, draw, &mut plain);
        if self.how == Recolour::Red && plain.len() == out.len() {
            let pixels = plain.as_chunks::<3>().0;
            if pixels.iter().any(|[r, g, b]| r != g || g != b) {
                return out.copy_from_slice(&plain);
            }
            plain = pixels.iter().map(|pixel| pixel[0]).collect();
        }
        // A stream for each row keeps rows apart even when they are given the same draw.
        let mut rng = ChaCha8Rng::seed_from_u64(draw);
        rng.set_stream(row as u64);
        let mut paint = |colour: &mut dyn FnMut(f32) -> [f32; 3]| {
            let pixels = out.as_chunks_mut().0.iter_mut();
            pixels
                .zip(&plain)
                .for_each(|(pixel, &grey)| *pixel = colour(grey));
        };
        match self.how {
            Recolour::Repeat => paint(&mut |grey| [grey; 3]),
            Recolour::Red => paint(&mut |grey| [grey, 0.0, 0.0]),
            Recolour::Tint => {
                let tint = [(); 3].map(|()| rng.random_range(0.5..1.0f32));
                paint(&mut |grey| tint.map(|share| share * grey));
            }
            Recolour::Noise => {
                paint(&mut |grey| [(); 3].map(|()| (grey + rng.random::<f32>()).min(1.0)))
            }
            Recolour::Grey => {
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
        let how = format!("{:?}", self.how).to_lowercase();
        format!("{}-{how}", self.inner.fingerprint())
    }
}
