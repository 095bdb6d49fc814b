//! Bounds on what a file or an option may ask for. `docs/data.md` lists them.

use crate::Error;

/// Values in one array. MPI3D, the largest benchmark that ships as an array, has 1.3e10.
pub(crate) const MAX_VALUES: u64 = 1 << 35;
/// Bytes in an `.npy` header. Plain arrays need about a hundred.
pub(crate) const MAX_HEADER_BYTES: usize = 1 << 20;
/// The shortest side of a served image.
pub(crate) const MIN_SIDE: usize = 8;
/// The longest side of a served image.
pub(crate) const MAX_SIDE: usize = 1024;
/// The longest side of a stored image, which is resized on loading.
pub(crate) const MAX_STORED_SIDE: usize = 8192;

/// Refuses to serve images outside [`MIN_SIDE`] to [`MAX_SIDE`].
pub(crate) fn check_size(place: &str, height: usize, width: usize) -> Result<(), Error> {
    let sides = MIN_SIDE..=MAX_SIDE;
    if sides.contains(&height) && sides.contains(&width) {
        return Ok(());
    }
    Err(Error::ImageSize {
        place: place.to_owned(),
        height,
        width,
    })
}

/// An empty vector with room for `len` items, or an error where `with_capacity` would abort.
pub(crate) fn reserve<T>(place: &str, len: usize) -> Result<Vec<T>, Error> {
    let mut items = Vec::new();
    match items.try_reserve_exact(len) {
        Ok(()) => Ok(items),
        Err(_) => Err(Error::OutOfMemory {
            place: place.to_owned(),
            bytes: len.saturating_mul(size_of::<T>()),
        }),
    }
}

/// `len` default items, allocated as [`reserve`] does.
pub(crate) fn zeroed<T: Clone + Default>(place: &str, len: usize) -> Result<Vec<T>, Error> {
    let mut items = reserve(place, len)?;
    items.resize(len, T::default());
    Ok(items)
}
