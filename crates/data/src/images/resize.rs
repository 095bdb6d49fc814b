//! Area averaging: each new pixel is the mean of the picture over the area it covers.

use crate::ImageShape;

/// One old pixel's part in one new pixel, along one axis.
#[derive(Clone, Copy)]
pub(crate) struct Overlap {
    pub old: usize,
    pub new: usize,
    /// The share of the new pixel that the old one covers.
    pub weight: f32,
}

/// Every overlap between two divisions of one axis into pixels.
pub(crate) struct AreaWeights {
    overlaps: Vec<Overlap>,
    /// Where each old pixel's overlaps start, and where the last one's end.
    starts: Vec<usize>,
}

impl AreaWeights {
    pub fn new(old_len: usize, new_len: usize) -> Self {
        let (mut overlaps, mut starts) = (Vec::new(), vec![0]);
        // On an axis `old_len * new_len` units long, every edge is a whole number.
        for old in 0..old_len {
            let (start, end) = (old * new_len, (old + 1) * new_len);
            overlaps.extend((start / old_len..end.div_ceil(old_len)).map(|new| {
                let shared = end.min((new + 1) * old_len) - start.max(new * old_len);
                let weight = shared as f32 / old_len as f32;
                Overlap { old, new, weight }
            }));
            starts.push(overlaps.len());
        }
        Self { overlaps, starts }
    }

    /// The overlaps of one old pixel.
    pub fn of(&self, old: usize) -> &[Overlap] {
        &self.overlaps[self.starts[old]..self.starts[old + 1]]
    }
}

/// Resizes channels-last images of one shape, reusing its buffers.
pub(super) struct Resizer {
    from: ImageShape,
    rows: AreaWeights,
    columns: AreaWeights,
    /// Scales the levels that come in to 0 to 255.
    gain: f32,
    /// One new row at the old width, and at the new.
    wide: Vec<f32>,
    narrow: Vec<f32>,
    image: Vec<u8>,
}

impl Resizer {
    pub fn new(from: ImageShape, to: ImageShape, white: u8) -> Self {
        Self {
            from,
            rows: AreaWeights::new(from.height, to.height),
            columns: AreaWeights::new(from.width, to.width),
            gain: 255.0 / f32::from(white),
            wide: vec![0.0; from.width * from.channels],
            narrow: vec![0.0; to.width * to.channels],
            image: Vec::with_capacity(to.values()),
        }
    }

    /// The resized image, in levels from 0 to 255.
    pub fn resize(&mut self, levels: &[u8]) -> &[u8] {
        let channels = self.from.channels;
        self.image.clear();
        for sources in self.rows.overlaps.chunk_by(|a, b| a.new == b.new) {
            self.wide.fill(0.0);
            for source in sources {
                let row = &levels[source.old * self.wide.len()..];
                for (sum, &level) in self.wide.iter_mut().zip(row) {
                    *sum += source.weight * f32::from(level);
                }
            }
            self.narrow.fill(0.0);
            for channel in 0..channels {
                for &Overlap { old, new, weight } in &self.columns.overlaps {
                    self.narrow[new * channels + channel] +=
                        weight * self.wide[old * channels + channel];
                }
            }
            let rounded = |mean: &f32| (mean * self.gain + 0.5) as u8;
            self.image.extend(self.narrow.iter().map(rounded));
        }
        &self.image
    }
}
