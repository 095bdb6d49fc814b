//! One launch over several arrays. Each array gets a range of the workgroups.

use cubecl::prelude::*;

use crate::buffer::Buffer;

/// A number for each array.
pub(crate) fn numbers(values: impl IntoIterator<Item = usize>) -> SequenceArg<usize> {
    values.into_iter().collect()
}

pub(crate) fn buffers<'a, T: CubePrimitive>(
    all: impl IntoIterator<Item = &'a Buffer>,
) -> SequenceArg<Box<[T]>> {
    all.into_iter().map(Buffer::arg).collect()
}

/// The most arrays that a launch on `buffer`'s card can bind beside `others` other arrays.
pub(crate) fn most_buffers(buffer: &Buffer, others: usize) -> usize {
    // More would only lengthen the search in each workgroup.
    const ENOUGH: usize = 32;
    (buffer.client().properties().hardware.max_bindings as usize - others - 1).min(ENOUGH)
}

/// The first workgroup of each array, given how many each needs, and the number of all.
pub(crate) fn first_groups(counts: impl IntoIterator<Item = usize>) -> (Vec<usize>, usize) {
    let mut total = 0;
    let first = |count: usize| {
        total += count;
        total - count
    };
    (counts.into_iter().map(first).collect(), total)
}

/// The array that `group` works on.
#[cube]
pub(crate) fn segment_of(first_groups: &Sequence<usize>, group: usize) -> usize {
    let mut segment = 0usize;
    #[unroll]
    for s in 1..first_groups.len() {
        segment += usize::cast_from(group >= first_groups[s]);
    }
    segment
}

/// `numbers[segment]`. A sequence cannot be indexed at run time.
#[cube]
pub(crate) fn number(numbers: &Sequence<usize>, segment: usize) -> usize {
    let mut found = 0usize;
    #[unroll]
    for s in 0..numbers.len() {
        found = select(segment == s, numbers[s], found);
    }
    found
}

/// A value of one array.
#[cube]
pub(crate) fn value<T: Numeric>(buffers: &Sequence<Box<[T]>>, segment: usize, at: usize) -> T {
    let mut found = T::from_int(0);
    #[unroll]
    for s in 0..buffers.len() {
        if segment == s {
            found = buffers[s][at];
        }
    }
    found
}
