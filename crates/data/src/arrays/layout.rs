//! Works out which axes of an array are images, height, width and channels.

use unbraid_core::text::tuple;
use unbraid_core::{Error, Result};
use unbraid_table::ArrayInfo;

use crate::ImageShape;
use crate::clips::Clips;
use crate::error::{bad_setting, bad_shape, two_readings};
use crate::limits::MAX_STORED_SIDE;

/// An axis this short is taken for channels, never for a side.
const MAX_CHANNELS: usize = 4;

/// How an array holds its images.
pub(super) struct Layout {
    /// A letter for each axis: N for images, T for frames, H, W, and C for channels.
    pub axes: String,
    /// The number of images. Each frame of a sequence counts as one.
    pub count: usize,
    /// The length of the axis `T`, if there is one.
    pub frames: Option<usize>,
    /// Whether the first frames of all sequences are stored before any second one.
    is_time_major: bool,
    /// The shape of one image, which has 1 to 4 channels.
    pub shape: ImageShape,
    /// Elements from one image, row, column and channel to the next.
    pub strides: [usize; 4],
}

impl Layout {
    /// The layout that `axes` gives, or else a guess. In `matlab` files the image axis is often
    /// last.
    pub fn of(
        array: &ArrayInfo,
        column_major: bool,
        matlab: bool,
        axes: Option<&str>,
    ) -> Result<Self> {
        let axes = match axes {
            Some(axes) => given_axes(array, axes)?,
            None => plain_axes(array, matlab)?.to_owned(),
        };
        let sizes = &array.shape;
        let [mut count, frames, height, width, channels] =
            ['N', 'T', 'H', 'W', 'C'].map(|letter| match axes.find(letter) {
                Some(axis) if column_major => (sizes[axis], sizes[..axis].iter().product()),
                Some(axis) => (sizes[axis], sizes[axis + 1..].iter().product()),
                None => (1, 0),
            });
        let has_time = axes.contains('T');
        let is_time_major = axes.contains("TN") != column_major;
        if has_time {
            count = (count.0 * frames.0, count.1.min(frames.1));
        }
        if channels.0 > MAX_CHANNELS {
            return Err(refuse(
                array,
                "but the axis C must have 1 to 4 channels; correct --set axes",
            ));
        }
        if height.0.max(width.0) > MAX_STORED_SIDE {
            let advice = "with a side over 8192 pixels; \
                          give its order, such as --set axes=HWN, or shrink it";
            return Err(refuse(array, advice));
        }
        Ok(Self {
            axes,
            count: count.0,
            frames: has_time.then_some(frames.0),
            is_time_major,
            shape: ImageShape::new(height.0, width.0, channels.0),
            strides: [count.1, height.1, width.1, channels.1],
        })
    }

    /// The images of each sequence, if there is an axis `T`.
    pub fn clips(&self) -> Option<Clips> {
        let frames = self.frames?;
        let count = self.count / frames;
        let row = |at, t| match self.is_time_major {
            true => t * count + at,
            false => at * frames + t,
        };
        let clip = |at| (0..frames).map(|t| row(at, t)).collect();
        Some(Clips {
            rows: (0..count).map(clip).collect(),
            names: Vec::new(),
        })
    }

    /// Whether each image's values lie together.
    pub fn is_by_image(&self) -> bool {
        self.count == 1 || self.strides[0] == self.shape.values()
    }

    /// The image that the element at this position in the file belongs to.
    pub fn row_of(&self, element: usize) -> usize {
        element / self.strides[0].max(1) % self.count
    }

    /// Whether the element at this position in the file is in the last of 2 or 4 channels.
    pub fn is_in_band(&self, element: usize) -> bool {
        let channels = self.shape.channels;
        channels.is_multiple_of(2) && element / self.strides[3] % channels == channels - 1
    }

    /// Splits `values`, which start at the position `first`, into runs of one image each. Passes
    /// on the position and the values of each run.
    pub fn runs(&self, mut first: usize, mut values: &[f64], mut take: impl FnMut(usize, &[f64])) {
        let stride = match self.count {
            1 => usize::MAX,
            _ => self.strides[0],
        };
        while !values.is_empty() {
            let (run, rest) = values.split_at(values.len().min(stride - first % stride));
            take(first, run);
            (first, values) = (first + run.len(), rest);
        }
    }

    /// Says which order was inferred, unless it is the usual one.
    pub fn note(&self) -> Option<String> {
        let letters: Vec<String> = self.axes.chars().map(String::from).collect();
        let (count, shape) = (self.count, self.shape);
        (!matches!(&*self.axes, "NHW" | "NHWC" | "NTHWC")).then(|| {
            format!(
                "axes are read as {}: {count} images of {shape}; --set axes=... overrules that",
                letters.join("×")
            )
        })
    }
}

fn refuse(array: &ArrayInfo, advice: &str) -> Error {
    bad_shape(&array.place, &array.shape, advice)
}

fn given_axes(array: &ArrayInfo, given: &str) -> Result<String> {
    let axes = given.to_ascii_uppercase();
    let mut sorted = axes.clone().into_bytes();
    sorted.sort_unstable();
    let fits = match &sorted[..] {
        b"CHNW" | b"HNW" | b"CHW" => true,
        // N and T must be adjacent, so that they can be merged into one axis of images.
        b"CHNTW" | b"HNTW" => axes.contains("NT") || axes.contains("TN"),
        _ => false,
    };
    if fits && sorted.len() == array.shape.len() {
        return Ok(axes);
    }
    let advice = format!(
        "'{}' has the shape {}; give one letter for each axis: N for images, H for height, \
         W for width, C for channels, and beside N a T for the frames of sequences",
        array.place,
        tuple(&array.shape)
    );
    Err(bad_setting(format!("axes={given}"), advice))
}

fn plain_axes(array: &ArrayInfo, matlab: bool) -> Result<&'static str> {
    let sides = |height, width| height > MAX_CHANNELS && width > MAX_CHANNELS;
    // A last axis counts images if it is too long for a side. Any two of these also suffice: the
    // other axes are equal, it is far longer than them, the file is MATLAB's.
    let counts = |h: usize, w: usize, n: usize| {
        let far_longer = n > 2 * h.max(w);
        n > MAX_STORED_SIDE || (h == w && (far_longer || matlab)) || (matlab && far_longer)
    };
    Ok(match array.shape[..] {
        [h, w, 1 | 3 | 4] if sides(h, w) => {
            let advice = "which looks like one picture; stack all of them as N×H×W×C, \
                          or give its order: --set axes=HWC for one, or axes=HWN for several";
            return Err(refuse(array, advice));
        }
        [h, w, n] if sides(h, w) && w != n && counts(h, w, n) => "HWN",
        [a, b, c] if sides(a, b) && a == b && b != c => {
            let readings = format!(
                "as {a} images of {b}×{c} (--set axes=NHW), \
                 or as {c} images of {a}×{b} (--set axes=HWN)"
            );
            return Err(two_readings(&array.place, readings));
        }
        [_, h, w] if sides(h, w) => "NHW",
        [_, h, w, c] if sides(h, w) && c <= MAX_CHANNELS => "NHWC",
        [_, c, h, w] if sides(h, w) && c <= MAX_CHANNELS => "NCHW",
        [h, w, c, _] if sides(h, w) && c <= MAX_CHANNELS => "HWCN",
        [_, _, h, w, c] if sides(h, w) && c <= MAX_CHANNELS => "NTHWC",
        [_, _, c, h, w] if sides(h, w) && c <= MAX_CHANNELS => "NTCHW",
        [_, _, _, _] => {
            let advice = "but no axis is 1 to 4 channels beside two sides; save it as N×H×W×C, \
                          or for grey sequences give --set axes=NTHW";
            return Err(refuse(array, advice));
        }
        _ => {
            return Err(refuse(
                array,
                "but images are N×H×W, N×H×W×C or N×C×H×W, and sequences N×T×H×W×C; reshape it",
            ));
        }
    })
}
