//! Measures the darkest and brightest values of one picture, with and without isolated pixels.

use unbraid_core::Result;
use unbraid_table::limits::reserve;

/// The highest 16-bit value.
pub(super) const SATURATED: f64 = 65_535.0;
/// Values that commonly mark a pixel as having no data, or as saturated.
const MARKERS: [f64; 12] = [
    -999.0,
    -9999.0,
    -99_999.0,
    9999.0,
    99_999.0,
    -32_768.0,
    -32_767.0,
    32_767.0,
    SATURATED,
    i32::MIN as f64,
    i32::MAX as f64,
    u32::MAX as f64,
];
/// Floats this far from 0 are markers too, such as the lowest `f32`.
const HUGE: f64 = 1e20;

/// The two lowest distinct values seen, or infinity where there are fewer.
#[derive(Clone, Copy)]
pub(super) struct Lowest(pub [f64; 2]);

impl Lowest {
    const NONE: Self = Self([f64::INFINITY; 2]);

    fn add(&mut self, value: f64) {
        let [first, second] = self.0;
        if value < second && value != first {
            self.0 = [first.min(value), first.max(value)];
        }
    }
}

/// The least and the greatest of some finite values, and how they are spaced.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub min: f64,
    pub max: f64,
    /// Whether all are whole numbers.
    pub whole: bool,
    /// Whether all are multiples of 1/255, as 8-bit levels are after division by 255.
    pub in_255ths: bool,
}

impl Bounds {
    const NONE: Self = Self {
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        whole: true,
        in_255ths: true,
    };

    /// The bounds of all `pictures` together.
    pub fn of<'a>(pictures: impl IntoIterator<Item = &'a Extremes>) -> Self {
        let each = pictures.into_iter().map(|picture| picture.bounds);
        each.fold(Self::NONE, |all, one| Self {
            min: all.min.min(one.min),
            max: all.max.max(one.max),
            whole: all.whole && one.whole,
            in_255ths: all.in_255ths && one.in_255ths,
        })
    }

    fn add(&mut self, value: f64) {
        (self.min, self.max) = (self.min.min(value), self.max.max(value));
        self.whole &= is_whole(value);
        self.in_255ths = self.in_255ths && ((255.0 * value).round() - 255.0 * value).abs() < 1e-3;
    }
}

pub(crate) fn is_whole(value: f64) -> bool {
    value == (value as i64) as f64
}

/// The extremes of one picture. Markers are left out of `lows`, `highs`, `dark` and `bright`.
#[derive(Clone, Copy)]
pub(crate) struct Extremes {
    pub(super) bounds: Bounds,
    /// The number of values.
    pub(super) len: u64,
    pub(super) lows: Lowest,
    /// How often the lowest of `lows` occurs.
    pub(super) at_lowest: u64,
    /// The highest values, negated.
    pub(super) highs: Lowest,
    /// The lowest values that two neighbouring pixels both reach. A dead pixel does not count.
    pub(super) dark: Lowest,
    /// The highest value that two neighbouring pixels both reach. A hot pixel does not count.
    pub(super) bright: f64,
    /// The sum of the differences between neighbouring pixels, and their number.
    pub(super) steps: (f64, u64),
    /// The number of [`SATURATED`] values, and that of neighbouring pairs of them.
    pub(super) saturated: (u64, u64),
}

impl Default for Extremes {
    fn default() -> Self {
        Self {
            bounds: Bounds::NONE,
            len: 0,
            lows: Lowest::NONE,
            at_lowest: 0,
            highs: Lowest::NONE,
            dark: Lowest::NONE,
            bright: f64::NEG_INFINITY,
            steps: (0.0, 0),
            saturated: (0, 0),
        }
    }
}

/// Scans values in their stored order, comparing each with the pixels to its left and above.
pub(crate) struct Scan {
    /// A ring buffer of the latest values, long enough to reach the farther neighbour. It holds
    /// infinity for [`SATURATED`], and NaN for other markers.
    recent: Vec<f64>,
    /// The indices of the two neighbours in `recent`.
    near: usize,
    far: usize,
}

impl Scan {
    /// `strides` are the values from one row to the next, and from one column to the next.
    pub fn new(place: &str, strides: [usize; 2]) -> Result<Self> {
        let (near, far) = (strides[0].min(strides[1]), strides[0].max(strides[1]));
        let mut recent = reserve(place, far)?;
        recent.resize(far, f64::NAN);
        Ok(Self {
            recent,
            near: far - near,
            far: 0,
        })
    }

    /// Adds the next value to the extremes of the `picture` that it belongs to.
    pub fn add(&mut self, value: f64, picture: &mut Extremes) {
        let size = value.abs();
        let is_measured = size < 999.0 || (size < HUGE && !MARKERS.contains(&value));
        let neighbours = [self.recent[self.near], self.recent[self.far]];
        self.recent[self.far] = match value {
            _ if is_measured => value,
            SATURATED => f64::INFINITY,
            _ => f64::NAN,
        };
        for place in [&mut self.near, &mut self.far] {
            *place += 1;
            if *place == self.recent.len() {
                *place = 0;
            }
        }
        picture.len += 1;
        if value.is_finite() {
            picture.bounds.add(value);
        }
        if value == SATURATED {
            picture.saturated.0 += 1;
            picture.saturated.1 += neighbours.iter().filter(|x| x.is_infinite()).count() as u64;
        }
        if !is_measured {
            return;
        }
        if value < picture.lows.0[0] {
            picture.at_lowest = 0;
        }
        picture.lows.add(value);
        picture.at_lowest += u64::from(value == picture.lows.0[0]);
        picture.highs.add(-value);
        for neighbour in neighbours.into_iter().filter(|value| value.is_finite()) {
            picture.steps = (
                picture.steps.0 + (value - neighbour).abs(),
                picture.steps.1 + 1,
            );
            picture.dark.add(value.max(neighbour));
            picture.bright = picture.bright.max(value.min(neighbour));
        }
    }
}
