//! Operations on pixels (scaling, reordering, resizing, recolouring), and data sets of images.

mod altered;
mod convention;
mod extremes;
mod gather;
mod prepare;
mod range;
mod resize;
mod robust;
mod set;

pub(crate) use altered::{Alteration, with_channels};
pub(crate) use convention::{Peak, SampleType};
pub(crate) use extremes::{Bounds, Extremes, Scan};
pub(crate) use gather::Gather;
pub(crate) use prepare::{Preparer, band_note, check_band, over};
pub(crate) use range::{
    BYTE, DARK, Exceptions, Quantiser, Range, Scale, UNIT, clipped_note, dark_note, fitting_range,
    range_notes,
};
pub(crate) use resize::AreaWeights;
pub(crate) use robust::choose_ranges;
pub(crate) use set::ImageSet;
