//! The ranges that stored pixels may span, and their conversion to levels (integers from 0 to 255).

use unbraid_table::Number;

use super::extremes::Bounds;

pub(crate) const UNIT: [f64; 2] = [0.0, 1.0];
pub(crate) const BYTE: [f64; 2] = [0.0, 255.0];
/// If no pixel reaches this level, the range is probably wrong.
pub(crate) const DARK: u8 = 32;
/// The histogram samples one value in this many. A prime step meets every channel and column.
const COUNTED: usize = 13;
/// Values decoded at a time, few enough to stay in the processor's first cache.
const BATCH: usize = 1024;
/// The highest values of the bit depths that cameras and scanners have.
const FULL_SCALES: [f64; 5] = [255.0, 1023.0, 4095.0, 16_383.0, 65_535.0];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Range {
    /// Only 0 and 1.
    Binary,
    /// From 0 to 1.
    Unit,
    /// From 0 to 255.
    Byte,
    /// Any other range. Values outside it are clipped, whereas the usual ranges reject them.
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

/// The usual range for values with these extremes.
///
/// A conventional range is preferred, so that a subset of the data gets the same levels as all of
/// it.
pub(crate) fn fitting_range(min: f64, max: f64, whole: bool) -> [f64; 2] {
    // Half a level of slack, as for the usual ranges.
    let within = |low: f64, high: f64| {
        let slack = (high - low) / 510.0;
        min >= low - slack && max <= high + slack
    };
    match FULL_SCALES.into_iter().find(|&scale| max <= scale) {
        Some(scale) if whole && min >= 0.0 => [0.0, scale],
        _ if !whole && within(0.0, 1.0) => [0.0, 1.0],
        _ if !whole && within(-1.0, 1.0) && max - min >= 0.5 => [-1.0, 1.0],
        _ if min == max => [min.min(0.0), max.max(0.0)],
        _ => [min, max],
    }
}

/// Says which ranges were chosen for values within `bounds`.
pub(crate) fn range_notes(
    bounds: Bounds,
    range: [f64; 2],
    band_range: Option<[f64; 2]>,
) -> Vec<String> {
    let [min, max, low, high] = [bounds.min, bounds.max, range[0], range[1]].map(|end| end as f32);
    let first = format!(
        "pixels run from {min} to {max}, so {low} is read as black and {high} as white; \
         --set pixel_range=LOW,HIGH overrules that"
    );
    let second = band_range.map(|[low, high]| {
        let (low, high) = (low as f32, high as f32);
        format!("the last channel has a range of its own, from {low} to {high}")
    });
    [first].into_iter().chain(second).collect()
}

pub(crate) fn dark_note(peak: u8) -> Option<String> {
    (peak < DARK)
        .then(|| format!("pixels reach only level {peak} of 255, so the images are nearly black"))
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

    /// Whether `value` is in the range. Half a level of slack allows for rounding errors in the
    /// file.
    pub fn holds(self, value: f64) -> bool {
        (0.0..256.0).contains(&self.raised(value))
    }

    /// The nearest level.
    pub fn level(self, value: f64) -> u8 {
        self.raised(value) as u8
    }
}

/// A function that gives the scale of the element at a position, if it has its own scale.
pub(crate) type Exceptions<'a> = Option<&'a dyn Fn(usize) -> Option<Scale>>;

/// Turns stored elements into levels, on the assumption that they span one range.
pub(crate) struct Quantiser<'a> {
    number: Number,
    range: Range,
    /// Used only with [`Range::Clipped`].
    exceptions: Exceptions<'a>,
    values: Vec<f64>,
    /// The number of elements converted so far.
    done: usize,
    /// A histogram of the levels, from a sample of the elements.
    counts: [u64; 256],
    /// The highest level so far.
    pub peak: u8,
    /// Whether any level was neither black nor white.
    pub has_greys: bool,
    pub clipped: u64,
}

impl<'a> Quantiser<'a> {
    pub fn new(number: Number, range: Range, exceptions: Exceptions<'a>) -> Self {
        Self {
            number,
            range,
            exceptions,
            values: Vec::new(),
            done: 0,
            counts: [0; 256],
            peak: 0,
            has_greys: false,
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
        let new = &levels[start..];
        self.peak = new.iter().copied().fold(self.peak, u8::max);
        if self.range != Range::Binary {
            self.has_greys = self.has_greys || new.iter().any(|level| !matches!(level, 0 | 255));
        }
        fits
    }

    /// Whether most levels above black lie within a quarter of the range, which may be too wide.
    pub fn is_narrow(&self) -> bool {
        let all: u64 = self.counts[1..].iter().sum();
        let mut quarters = self.counts[1..].windows(65);
        quarters.any(|counts| 4 * counts.iter().sum::<u64>() >= 3 * all)
    }

    fn quantise(&mut self, batch: &[u8], levels: &mut Vec<u8>) -> bool {
        self.values.clear();
        self.number.decode(batch, &mut self.values);
        let scale = Scale::new(match self.range {
            Range::Binary | Range::Unit => UNIT,
            Range::Byte => BYTE,
            Range::Clipped(range) => range,
        });
        let (first, start) = (self.done, levels.len());
        self.done += self.values.len();
        let mut values = self.values.iter().copied();
        if let Some(exceptions) = self.exceptions {
            for (at, value) in (first..).zip(values.clone()) {
                let scale = exceptions(at).unwrap_or(scale);
                levels.push(scale.level(value));
                self.clipped += u64::from(!scale.holds(value));
            }
            return values.all(f64::is_finite);
        }
        levels.extend(values.clone().map(|value| scale.level(value)));
        for &level in levels[start..].iter().step_by(COUNTED) {
            self.counts[usize::from(level)] += 1;
        }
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
