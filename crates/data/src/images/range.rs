//! The ranges that stored pixels may span, and their conversion to levels.

use crate::npy::Number;

/// Values decoded at a time, few enough to stay in the processor's first cache.
const BATCH: usize = 1024;
/// The highest values of the bit depths that cameras and scanners have.
const FULL_SCALES: [f64; 5] = [255.0, 1023.0, 4095.0, 16_383.0, 65_535.0];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Range {
    /// Only 0 and 1.
    Binary,
    /// From 0 to 1.
    Unit,
    /// From 0 to 255.
    Byte,
    /// Any other. Values outside it are clipped, where the others give up.
    Clipped([f64; 2]),
}

impl Range {
    /// The usual ranges of this type, narrowest first.
    pub fn usual(number: Number) -> Vec<Self> {
        match number.is_float() {
            true => vec![Self::Binary, Self::Unit, Self::Byte],
            false => vec![Self::Binary, Self::Byte],
        }
    }
}

/// The range for values with these extremes, and a note that says so.
///
/// A conventional range is preferred, since it gives a part of the data the levels of the whole.
pub(crate) fn fitting_range(min: f64, max: f64, whole: bool) -> ([f64; 2], String) {
    // Half a level of slack, as for the usual ranges.
    let within = |low: f64, high: f64| {
        let slack = (high - low) / 510.0;
        min >= low - slack && max <= high + slack
    };
    let range = match FULL_SCALES.into_iter().find(|&scale| max <= scale) {
        Some(scale) if whole && min >= 0.0 => [0.0, scale],
        _ if !whole && within(0.0, 1.0) => [0.0, 1.0],
        _ if !whole && within(-1.0, 1.0) && max - min >= 0.5 => [-1.0, 1.0],
        _ if min == max => [min.min(0.0), max.max(0.0)],
        _ => [min, max],
    };
    let [min, max, low, high] = [min, max, range[0], range[1]].map(|value| value as f32);
    let note = format!(
        "pixels run from {min} to {max}, so {low} is read as black and {high} as white; \
         --set pixel_range=LOW,HIGH overrules that"
    );
    (range, note)
}

pub(crate) fn clipped_note(count: u64, [low, high]: [f64; 2]) -> Option<String> {
    let (low, high) = (low as f32, high as f32);
    (count > 0)
        .then(|| format!("clipped {count} values that lie outside the range {low} to {high}"))
}

/// Maps a range to the levels 0 to 255.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    low: f64,
    gain: f64,
}

impl Scale {
    pub fn new([low, high]: [f64; 2]) -> Self {
        let gain = 255.0 / (high - low);
        Self { low, gain }
    }

    fn raised(self, value: f64) -> f64 {
        (value - self.low) * self.gain + 0.5
    }

    /// Half a level of slack forgives the rounding errors of whatever made the images.
    pub fn holds(self, value: f64) -> bool {
        (0.0..256.0).contains(&self.raised(value))
    }

    /// The nearest level.
    pub fn level(self, value: f64) -> u8 {
        self.raised(value) as u8
    }
}

/// Turns stored elements into levels, on the assumption that they span one range.
pub(super) struct Quantiser {
    number: Number,
    range: Range,
    values: Vec<f64>,
    /// The highest level so far.
    pub peak: u8,
    pub clipped: u64,
}

impl Quantiser {
    pub fn new(number: Number, range: Range) -> Self {
        Self {
            number,
            range,
            values: Vec::new(),
            peak: 0,
            clipped: 0,
        }
    }

    /// Appends the levels of the elements in `bytes`, and says whether they all fit the range.
    pub fn push(&mut self, bytes: &[u8], levels: &mut Vec<u8>) -> bool {
        let start = levels.len();
        let fits = match self.range {
            Range::Byte if self.number.is_byte() => {
                levels.extend_from_slice(bytes);
                true
            }
            Range::Binary if self.number.is_byte() => {
                levels.extend(bytes.iter().map(|byte| byte.wrapping_neg()));
                bytes.iter().fold(0, |all, byte| all | byte) <= 1
            }
            _ => (bytes.chunks(BATCH * self.number.size)).all(|batch| self.quantise(batch, levels)),
        };
        self.peak = levels[start..].iter().copied().fold(self.peak, u8::max);
        fits
    }

    fn quantise(&mut self, batch: &[u8], levels: &mut Vec<u8>) -> bool {
        self.values.clear();
        self.number.decode(batch, &mut self.values);
        let scale = Scale::new(match self.range {
            Range::Binary | Range::Unit => [0.0, 1.0],
            Range::Byte => [0.0, 255.0],
            Range::Clipped(range) => range,
        });
        let mut values = self.values.iter().copied();
        levels.extend(values.clone().map(|value| scale.level(value)));
        match self.range {
            Range::Binary => values.all(|value| value == 0.0 || value == 1.0),
            Range::Unit | Range::Byte => values.all(|value| scale.holds(value)),
            Range::Clipped(_) => {
                self.clipped += values.clone().filter(|&value| !scale.holds(value)).count() as u64;
                values.all(f64::is_finite)
            }
        }
    }
}
