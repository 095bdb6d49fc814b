//! The dSprites look-alike: one white square, ellipse or heart on black.
//!
//! Lengths are in pixels of the 64×64 original, and were fitted to its images.

use std::f64::consts::{SQRT_2, TAU};
use std::ops::Range;

use super::grid::{NATIVE_SIDE, Renderer};
use crate::ImageShape;
use crate::images::AreaWeights;

pub(crate) const FACTORS: [(&str, usize); 5] = [
    ("shape", 3),
    ("scale", 6),
    ("orientation", 40),
    ("posX", 32),
    ("posY", 32),
];

const SQUARE_HALF_SIDE: f64 = 9.6;
const ELLIPSE_SEMI_AXES: (f64, f64) = (12.765, 7.216);
const HEART_HALF_WIDTH: f64 = 9.595;
/// Just beyond the heart's tip, which is farther from the centre line than its lobes.
const HEART_HALF_HEIGHT: f64 = 9.82;

pub(super) struct Sprite {
    shape: ImageShape,
    rows: Axis,
    columns: Axis,
}

/// The points tested along one axis, and the pixels that each contributes to.
///
/// There are never fewer than the original's 64, so a small image is the original box-averaged.
struct Axis {
    samples: usize,
    spacing: f64,
    weights: AreaWeights,
}

impl Axis {
    fn new(pixels: usize) -> Self {
        let samples = pixels.max(NATIVE_SIDE);
        Self {
            samples,
            spacing: NATIVE_SIDE as f64 / samples as f64,
            weights: AreaWeights::new(samples, pixels),
        }
    }

    fn position(&self, sample: usize) -> f64 {
        (sample as f64 + 0.5) * self.spacing
    }

    /// At least the samples within `radius` of `centre`.
    fn near(&self, centre: f64, radius: f64) -> Range<usize> {
        let sample = |position: f64| (position / self.spacing) as usize;
        sample(centre - radius)..(sample(centre + radius) + 1).min(self.samples)
    }
}

/// Where a sprite stands, and how it is scaled and turned.
struct Pose {
    x: f64,
    y: f64,
    scale: f64,
    angle: f64,
}

impl Sprite {
    pub fn new(height: usize, width: usize) -> Self {
        Self {
            shape: ImageShape::new(height, width, 1),
            rows: Axis::new(height),
            columns: Axis::new(width),
        }
    }

    /// Adds a shape, given as a test in its own frame that fails beyond `radius`.
    fn draw(&self, pose: &Pose, radius: f64, inside: impl Fn(f64, f64) -> bool, out: &mut [f32]) {
        let (sin, cos) = pose.angle.sin_cos();
        let (sin, cos) = (sin / pose.scale, cos / pose.scale);
        let radius = radius * pose.scale;
        let columns = self.columns.near(pose.x, radius);
        for row in self.rows.near(pose.y, radius) {
            let dy = self.rows.position(row) - pose.y;
            for down in self.rows.weights.of(row) {
                let line = &mut out[down.new * self.shape.width..];
                for column in columns.clone() {
                    let dx = self.columns.position(column) - pose.x;
                    if inside(dx * cos - dy * sin, dx * sin + dy * cos) {
                        for across in self.columns.weights.of(column) {
                            let pixel = &mut line[across.new];
                            *pixel = (*pixel + down.weight * across.weight).min(1.0);
                        }
                    }
                }
            }
        }
    }
}

impl Renderer<5> for Sprite {
    const FACTORS: [(&'static str, usize); 5] = FACTORS;
    const VERSION: u32 = 1;

    fn shape(&self) -> ImageShape {
        self.shape
    }

    fn render(&self, [shape, scale, orientation, x, y]: [usize; 5], out: &mut [f32]) {
        let centre = |class: usize| 16.0 + 32.0 * class as f64 / 31.0;
        let pose = Pose {
            x: centre(x),
            y: centre(y),
            scale: 0.5 + 0.1 * scale as f64,
            // The original includes both ends, so its first and last orientations are alike.
            angle: TAU * orientation as f64 / 39.0,
        };
        out.fill(0.0);
        match shape {
            0 => self.draw(&pose, SQUARE_HALF_SIDE * SQRT_2, in_square, out),
            1 => self.draw(&pose, ELLIPSE_SEMI_AXES.0, in_ellipse, out),
            _ => self.draw(&pose, HEART_HALF_HEIGHT * SQRT_2, in_heart, out),
        }
    }
}

fn in_square(u: f64, v: f64) -> bool {
    u.abs() < SQUARE_HALF_SIDE && v.abs() < SQUARE_HALF_SIDE
}

fn in_ellipse(u: f64, v: f64) -> bool {
    let (a, b) = ELLIPSE_SEMI_AXES;
    (u * b).powi(2) + (v * a).powi(2) < (a * b).powi(2)
}

/// The heart curve x ∝ sin³ t, y ∝ 13 cos t − 5 cos 2t − 2 cos 3t − cos 4t.
fn in_heart(u: f64, v: f64) -> bool {
    if u.abs() >= HEART_HALF_WIDTH || v.abs() >= HEART_HALF_HEIGHT {
        return false;
    }
    let sin = (u.abs() / HEART_HALF_WIDTH).cbrt();
    let cos2 = 1.0 - sin * sin;
    // As a polynomial in cos t, y has an even part, which is the middle of the column between t
    // and π − t, and an odd part, which is half its height.
    let middle = 0.662 * (4.0 - 2.0 * cos2 - 8.0 * cos2 * cos2) + 1.437;
    let half_height = 0.662 * cos2.sqrt() * (19.0 - 8.0 * cos2);
    (-v - middle).abs() < half_height
}
