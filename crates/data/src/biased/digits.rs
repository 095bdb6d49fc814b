//! A biased task on digits: the label is low (0 to 4) or high, and the attribute is red or green.

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use unbraid_core::Result;

use super::{Bias, SampleSpec, Samples, Task, byte};
use crate::error::bad_images;
use crate::{Dataset, ImageShape};

const COLUMNS: [(&str, [&str; 2]); 2] = [("digit", ["low", "high"]), ("colour", ["red", "green"])];

const SIDE: usize = 28;

/// One pen stroke for each digit, as pairs of x and y on a grid of 7 by 10.
const STROKES: [&str; 10] = [
    "30 11 03 06 18 39 58 66 63 51 30",
    "22 40 39",
    "02 20 40 62 54 09 69",
    "01 30 51 53 34 55 67 49 29 08",
    "49 40 06 66",
    "60 10 04 33 65 67 49 29 08",
    "50 22 06 18 39 58 66 44 24 06",
    "00 60 29",
    "34 12 20 40 52 34 07 29 49 67 34",
    "63 45 25 03 11 30 51 63 49",
];

/// The task on synthetic digits, drawn from randomly jittered strokes. They are not MNIST.
pub fn drawn_digits(bias: &Bias) -> Task {
    let sample = |mut spec: SampleSpec| {
        let digit = 5 * spec.class + spec.rng.random_range(0..5_u32) as usize;
        paint(&draw(STROKES[digit], &mut spec.rng), spec.group)
    };
    let shape = ImageShape::new(SIDE, SIDE, 3);
    bias.task(COLUMNS, sample, |pixels| Samples::Images(shape, pixels))
}

/// The task on grey images such as MNIST, each used at most once. The lower half of the first
/// factor's classes is labelled `low`.
pub fn coloured(bias: &Bias, source: &str, data: &dyn Dataset) -> Result<Task> {
    let grey = data.form().image().filter(|shape| shape.channels == 1);
    let classes = data.factors().first().and_then(|factor| factor.classes);
    let (Some(shape), Some(classes)) = (grey, classes) else {
        let detail = "only grey images with a class each can be coloured, such as those of MNIST";
        return Err(bad_images(source, detail));
    };
    let mut pools = [Vec::new(), Vec::new()];
    for row in (0..data.len()).filter(|&row| !data.factor_value(row, 0).is_nan()) {
        pools[usize::from(data.factor_value(row, 0) as usize >= classes / 2)].push(row);
    }
    let (sizes, rng) = (pools.each_ref().map(Vec::len), &mut bias.shared_stream());
    pools.iter_mut().for_each(|pool| pool.shuffle(rng));
    let mut ran_out = false;
    let sample = |spec: SampleSpec| {
        let mut grey = vec![0.0; shape.values()];
        match pools[spec.class].pop() {
            Some(row) => data.write_sample(row, &mut grey),
            None => ran_out = true,
        }
        paint(&grey, spec.group)
    };
    let colour = ImageShape {
        channels: 3,
        ..shape
    };
    let task = bias.task(COLUMNS, sample, |pixels| Samples::Images(colour, pixels));
    match ran_out {
        false => Ok(task),
        true => Err(bad_images(
            source,
            format!(
                "its {} low and {} high images are too few for {} rows; lower --rows and --test-rows",
                sizes[0],
                sizes[1],
                bias.rows[0] + bias.rows[1]
            ),
        )),
    }
}

fn paint(grey: &[f32], channel: usize) -> Vec<u8> {
    let pixel = |&level: &f32| [0, 1, 2].map(|c| if c == channel { byte(level) } else { 0 });
    grey.iter().flat_map(pixel).collect()
}

fn draw(stroke: &str, rng: &mut ChaCha8Rng) -> Vec<f32> {
    let mut between = |low: f32, high: f32| rng.random_range(low..high);
    let (scale, slant) = ([between(1.3, 2.3), between(1.7, 2.2)], between(-0.35, 0.35));
    let centre = [between(12.5, 15.5), between(12.5, 15.5)];
    let half_width = between(0.7, 1.6);
    let point = |cell: &str| {
        let [x, y] = [0, 1].map(|k| f32::from(cell.as_bytes()[k] - b'0') + between(-0.5, 0.5));
        let (x, y) = ((x - 3.0) * scale[0], (y - 4.5) * scale[1]);
        [centre[0] + x - slant * y, centre[1] + y]
    };
    let points = Vec::from_iter(stroke.split(' ').map(point));
    let ink = |at: usize| {
        let pixel = [(at % SIDE) as f32 + 0.5, (at / SIDE) as f32 + 0.5];
        let distances = points
            .windows(2)
            .map(|ends| to_segment(pixel, ends[0], ends[1]));
        (half_width + 0.5 - distances.fold(f32::INFINITY, f32::min)).clamp(0.0, 1.0)
    };
    (0..SIDE * SIDE).map(ink).collect()
}

fn to_segment(point: [f32; 2], from: [f32; 2], to: [f32; 2]) -> f32 {
    let [[x, y], [dx, dy]] = [point, to].map(|end| [end[0] - from[0], end[1] - from[1]]);
    let along = ((x * dx + y * dy) / (dx * dx + dy * dy + 1e-9)).clamp(0.0, 1.0);
    ((x - along * dx).powi(2) + (y - along * dy).powi(2)).sqrt()
}
