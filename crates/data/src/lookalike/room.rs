//! The Shapes3D look-alike: cached shading, coloured for each image.
//!
//! The 480,000 images share 480 geometries. In each of the ten hues, a colour channel is one of
//! six tones (0, 0.2, … 1). So rays are cast once per geometry, every pixel's share of each surface
//! is shaded and clipped in all six tones, and colouring an image only picks three of them.

use std::ops::Range;
use std::sync::OnceLock;

use super::grid::{NATIVE_SIDE, Renderer};
use super::scene::{Scene, Surface};
use crate::ImageShape;

const SCALES: usize = 8;
const SHAPES: usize = 4;
const ORIENTATIONS: usize = 15;

const SURFACES: usize = 4;
const TONES: usize = 6;
const PAINT_TONES: [f64; TONES] = [0.0, 51.0, 102.0, 153.0, 204.0, 255.0];
/// The red, green and blue tones of HSV(class / 10, 1, 1).
const HUES: [[usize; 3]; 10] = [
    [5, 0, 0],
    [5, 3, 0],
    [4, 5, 0],
    [1, 5, 0],
    [0, 5, 2],
    [0, 5, 5],
    [0, 2, 5],
    [1, 0, 5],
    [4, 0, 5],
    [5, 0, 3],
];
/// The sky has one colour, whose channels take the place of the first three tones.
const SKY_TONES: [f64; TONES] = [153.0, 226.0, 249.0, 0.0, 0.0, 0.0];
const SKY: [usize; 3] = [0, 1, 2];

/// The cache's size, enough for every geometry up to 256×256. Any that do not fit are cast each
/// time.
const CACHE_BYTES: usize = 200_000_000;

pub(super) struct Room {
    shape: ImageShape,
    cache: Vec<OnceLock<Shading>>,
}

/// One layer for each [`Surface`]. Their sum is the image.
type Shading = [Layer; SURFACES];

/// What one surface adds to the pixels that it touches.
#[derive(Default)]
struct Layer {
    runs: Vec<Range<usize>>,
    /// For each pixel of `runs` in turn, the grey levels added in each tone.
    levels: Vec<[u8; TONES]>,
}

impl Layer {
    fn push(&mut self, pixel: usize, levels: [u8; TONES]) {
        match self.runs.last_mut() {
            Some(run) if run.end == pixel => run.end += 1,
            _ => self.runs.push(pixel..pixel + 1),
        }
        self.levels.push(levels);
    }

    fn add_to(&self, image: &mut [[f32; 3]], [red, green, blue]: [usize; 3]) {
        let mut rest = &self.levels[..];
        for run in &self.runs {
            let levels;
            (levels, rest) = rest.split_at(run.len());
            for (pixel, levels) in image[run.clone()].iter_mut().zip(levels) {
                pixel[0] += f32::from(levels[red]);
                pixel[1] += f32::from(levels[green]);
                pixel[2] += f32::from(levels[blue]);
            }
        }
    }
}

impl Room {
    pub fn new(height: usize, width: usize) -> Self {
        let affordable = CACHE_BYTES / (height * width * TONES);
        let slots = affordable.min(SCALES * SHAPES * ORIENTATIONS);
        Self {
            shape: ImageShape::new(height, width, 3),
            cache: (0..slots).map(|_| OnceLock::new()).collect(),
        }
    }

    /// Casts the rays of one geometry. It must not use rayon: a worker that waited in here could
    /// steal a job that needs the same cache slot, and deadlock.
    fn shade(&self, scene: &Scene) -> Shading {
        let ImageShape { height, width, .. } = self.shape;
        let (down, across) = (ray_offsets(height), ray_offsets(width));
        let mut shading = Shading::default();
        for (row, ys) in down.iter().enumerate() {
            for (column, xs) in across.iter().enumerate() {
                let mut sums = [None; SURFACES];
                for &y in ys {
                    for &x in xs {
                        let (surface, light) = scene.look(x, -y);
                        let tones = match surface {
                            Surface::Sky => SKY_TONES,
                            _ => PAINT_TONES,
                        };
                        let sums = sums[surface as usize].get_or_insert([0.0; TONES]);
                        for (sum, tone) in sums.iter_mut().zip(tones) {
                            *sum += (tone * light).min(255.0);
                        }
                    }
                }
                let share = ((xs.len() * ys.len()) as f64).recip();
                for (layer, sums) in shading.iter_mut().zip(sums) {
                    if let Some(sums) = sums {
                        let levels = sums.map(|sum| (sum * share + 0.5) as u8);
                        layer.push(row * width + column, levels);
                    }
                }
            }
        }
        for layer in &mut shading {
            layer.levels.shrink_to_fit();
        }
        shading
    }
}

/// For each pixel of an axis, where its rays cross the view, from −1 to 1.
///
/// Small images keep the 128 rays of a 64-pixel axis, and so are that image box-averaged.
fn ray_offsets(pixels: usize) -> Vec<Vec<f64>> {
    let rays = (2 * NATIVE_SIDE).div_ceil(pixels).max(2);
    let offset = |ray: usize| (2 * ray + 1) as f64 / (pixels * rays) as f64 - 1.0;
    (0..pixels)
        .map(|pixel| (pixel * rays..(pixel + 1) * rays).map(offset).collect())
        .collect()
}

impl Renderer<6> for Room {
    const FACTORS: [(&'static str, usize); 6] = [
        ("floor_hue", HUES.len()),
        ("wall_hue", HUES.len()),
        ("object_hue", HUES.len()),
        ("scale", SCALES),
        ("shape", SHAPES),
        ("orientation", ORIENTATIONS),
    ];
    const VERSION: u32 = 1;

    fn shape(&self) -> ImageShape {
        self.shape
    }

    fn render(&self, classes: [usize; 6], out: &mut [f32]) {
        let [floor, wall, object, scale, shape, orientation] = classes;
        let shade = || self.shade(&Scene::new(scale, shape, orientation));
        let geometry = (scale * SHAPES + shape) * ORIENTATIONS + orientation;
        let shading = match self.cache.get(geometry) {
            Some(slot) => slot.get_or_init(shade),
            None => &shade(),
        };
        out.fill(0.0);
        let colours = [HUES[floor], HUES[wall], HUES[object], SKY];
        for (layer, colour) in shading.iter().zip(colours) {
            layer.add_to(out.as_chunks_mut().0, colour);
        }
        // Layers are rounded one by one, so at an edge their sum can pass white.
        for value in out {
            *value = value.min(255.0) / 255.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_uncached_geometry_looks_like_a_cached_one() {
        let cached = Room::new(16, 24);
        let uncached = Room {
            cache: Vec::new(),
            ..cached
        };
        let [a, b] = [&cached, &uncached].map(|room| {
            let mut image = vec![f32::NAN; room.shape.values()];
            room.render([1, 4, 7, 6, 3, 2], &mut image);
            image
        });
        assert_eq!(a, b);
    }

    #[test]
    fn the_cache_is_near_50_mb_at_128_pixels_and_bounded_beyond() {
        let room = Room::new(128, 128);
        let layers = room.shade(&Scene::new(7, 0, 0));
        let bytes = |layer: &Layer| {
            layer.levels.capacity() * TONES + layer.runs.capacity() * size_of::<Range<usize>>()
        };
        let total = room.cache.len() * layers.iter().map(bytes).sum::<usize>();
        assert!((45_000_000..55_000_000).contains(&total), "{total}");
        assert_eq!(Room::new(256, 256).cache.len(), 480);
        assert_eq!(Room::new(1024, 1024).cache.len(), 31);
    }
}
