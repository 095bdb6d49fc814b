//! A data set of every combination of a renderer's factors.

use std::array;

use crate::{Dataset, FactorInfo, Form, ImageShape};

/// The height and width of the published data sets that the renderers imitate.
pub(super) const NATIVE_SIDE: usize = 64;

/// Draws an image from the class indices of `N` factors.
pub(super) trait Renderer<const N: usize>: Send + Sync {
    /// Each factor's name and number of classes.
    const FACTORS: [(&'static str, usize); N];
    /// The renderer's version, which is part of the fingerprint. Raise it if any pixel changes.
    const VERSION: u32;

    fn shape(&self) -> ImageShape;

    /// Overwrites `out` with channels-last pixels in [0, 1].
    fn render(&self, classes: [usize; N], out: &mut [f32]);
}

/// A renderer's full factor grid. From row to row, the last factor changes fastest.
pub(super) struct RenderedGrid<R, const N: usize> {
    name: &'static str,
    renderer: R,
    factors: [FactorInfo; N],
}

impl<R: Renderer<N>, const N: usize> RenderedGrid<R, N> {
    pub fn new(name: &'static str, renderer: R) -> Self {
        let factors = R::FACTORS.map(|(name, classes)| FactorInfo::new(name, Some(classes)));
        Self {
            name,
            renderer,
            factors,
        }
    }

    fn classes(&self, row: usize) -> [usize; N] {
        let mut stride = self.len();
        assert!(row < stride, "row {row} of {stride}");
        array::from_fn(|factor| {
            let (_, classes) = R::FACTORS[factor];
            stride /= classes;
            row / stride % classes
        })
    }
}

impl<R: Renderer<N>, const N: usize> Dataset for RenderedGrid<R, N> {
    fn len(&self) -> usize {
        R::FACTORS.iter().map(|(_, classes)| classes).product()
    }

    fn form(&self) -> Form {
        Form::Image(self.renderer.shape())
    }

    fn write_sample(&self, row: usize, out: &mut [f32]) {
        let shape = self.renderer.shape();
        assert_eq!(out.len(), shape.values(), "buffer for {shape}");
        self.renderer.render(self.classes(row), out);
    }

    fn factors(&self) -> &[FactorInfo] {
        &self.factors
    }

    fn factor_value(&self, row: usize, factor: usize) -> f64 {
        self.classes(row)[factor] as f64
    }

    /// The fingerprint is a name and not a hash of pixels, since `sin` varies between platforms.
    fn fingerprint(&self) -> String {
        let ImageShape { height, width, .. } = self.renderer.shape();
        format!("{}-v{}-{height}x{width}", self.name, R::VERSION)
    }
}
