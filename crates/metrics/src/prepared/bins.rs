//! Equal-width bins, with NumPy's edges.

pub(crate) const LATENT_BINS: usize = 20;
pub(crate) const FACTOR_BINS: usize = 10;

/// The least and the greatest value of a column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Extent {
    /// The extent of `values`, ignoring NaN.
    pub fn of(values: &[f64]) -> Self {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for &value in values {
            low = if value < low { value } else { low };
            high = if value > high { value } else { high };
        }
        Self { low, high }
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn varies(self) -> bool {
        self.high > self.low
    }

    /// The bin of each value, among `BINS`. Values beyond the extent go to the outer bins.
    pub fn bin<const BINS: usize>(self, values: &[f64]) -> Vec<u8> {
        let step = self.width() / BINS as f64;
        let edges: [f64; BINS] = std::array::from_fn(|i| i as f64 * step + self.low);
        let bins_per_unit = step.recip();
        let bin = |&value: &f64| {
            // The quotient can round to the wrong side of an edge, so correct it against the edges.
            let mut bin = usize::from(((value - self.low) * bins_per_unit) as u8).min(BINS - 1);
            while bin > 0 && value < edges[bin] {
                bin -= 1;
            }
            while bin + 1 < BINS && edges[bin + 1] <= value {
                bin += 1;
            }
            bin as u8
        };
        if self.varies() {
            values.iter().map(bin).collect()
        } else {
            vec![0; values.len()]
        }
    }
}

/// Equal-frequency bins, as the lower edge of each bin but the first.
#[derive(Clone)]
pub(crate) struct Edges(pub Vec<f64>);

impl Edges {
    pub fn bin(&self, values: &[f64]) -> Vec<u8> {
        let bin = |value: &f64| self.0.partition_point(|edge| edge <= value) as u8;
        values.iter().map(bin).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_on_an_edge_opens_its_bin() {
        for (low, high) in [(0.1, 0.7), (-3.3, 1e-3), (1e9, 1e9 + 0.3)] {
            let step = (high - low) / 20.0;
            let edges: Vec<f64> = (1..20).map(|i| f64::from(i) * step + low).collect();
            let just_below: Vec<f64> = edges.iter().map(|edge| edge.next_down()).collect();
            let extent = Extent { low, high };
            assert!(extent.bin::<20>(&edges).into_iter().eq(1..20));
            assert!(extent.bin::<20>(&just_below).into_iter().eq(0..19));
            assert_eq!(extent.bin::<20>(&[low - 1.0, high]), [0, 19]);
        }
    }
}
