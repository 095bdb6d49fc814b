//! What training and using a model both start with: the images, and the kernels to run on them.

use unbraid_data::{Dataset, OpenOptions};
use unbraid_learn::Isa;

use crate::{Context, Error, Result};

/// Opens `source`, and tells the monitor what was inferred.
pub(crate) fn open(
    source: &str,
    options: &OpenOptions,
    context: &Context,
) -> Result<Box<dyn Dataset>> {
    let opened = unbraid_data::open(source, options).map_err(Error::data)?;
    opened
        .notes
        .iter()
        .for_each(|note| context.monitor.note(note));
    Ok(opened.dataset)
}

pub(crate) fn isa() -> Result<Isa> {
    Isa::detect().map_err(|error| Error::Setting(error.to_string()))
}
