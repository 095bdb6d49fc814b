//! An array of 32-bit values in a card's memory.
#![allow(unsafe_code)]

use cubecl::bytes::Bytes;
use cubecl::prelude::*;
use cubecl::server::Handle;

use crate::counts::Counts;
use crate::failure::Failure;

/// An array of 32-bit values in a card's memory. A clone shares that memory.
#[derive(Clone)]
pub struct Buffer {
    client: Client,
    handle: Handle,
    len: usize,
}

impl Buffer {
    /// A [`Self::view`] must start at a multiple of this. Every card's alignment divides it.
    pub const ALIGNMENT: usize = 64;

    /// The first `len` values of the memory behind `handle`.
    pub fn wrap(client: Client, handle: Handle, len: usize) -> Self {
        let spare = handle.size_in_used().checked_sub(4 * len as u64);
        let handle = handle.offset_end(spare.expect("a handle that holds the values"));
        Self {
            client,
            handle,
            len,
        }
    }

    /// The client of its card, and its memory there.
    pub fn into_parts(self) -> (Client, Handle) {
        (self.client, self.handle)
    }

    pub(crate) fn empty(client: &Client, len: usize) -> Self {
        Self::wrap(client.clone(), client.empty(4 * len), len)
    }

    /// A new buffer on the same card, whose values are undefined.
    pub fn sibling(&self, len: usize) -> Self {
        Self::empty(&self.client, len)
    }

    /// A new buffer on the same card with a view of each of these lengths, and where each starts.
    pub fn sibling_in_parts(&self, lengths: impl IntoIterator<Item = usize>) -> (Self, Vec<usize>) {
        let (starts, len) = Self::layout(lengths);
        (self.sibling(len), starts)
    }

    /// Where views of these lengths start if they follow each other, and the length that holds all.
    pub fn layout(lengths: impl IntoIterator<Item = usize>) -> (Vec<usize>, usize) {
        let mut end = 0;
        let start = |len: usize| {
            let start = end;
            end += len.next_multiple_of(Self::ALIGNMENT);
            start
        };
        (lengths.into_iter().map(start).collect(), end)
    }

    /// The number of values.
    #[allow(clippy::len_without_is_empty, reason = "no buffer is empty")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// A part of it, which shares its memory.
    pub fn view(&self, start: usize, len: usize) -> Self {
        assert!(start.is_multiple_of(Self::ALIGNMENT) && start + len <= self.len);
        let handle = self.handle.clone().offset_start(4 * start as u64);
        Self::wrap(self.client.clone(), handle, len)
    }

    /// Overwrites all its values, after the work that is queued.
    pub fn write(&self, values: Vec<f32>) {
        assert_eq!(values.len(), self.len);
        self.client.write(&self.handle, Bytes::from_elems(values));
    }

    /// Waits for the work that is queued, and returns the values.
    pub fn read(&self) -> Result<Vec<f32>, Failure> {
        Counts::change(|counts| counts.waits += 1);
        let bytes = self.client.read_one(self.handle.clone())?;
        Ok(bytemuck::pod_collect_to_vec(&bytes[..4 * self.len]))
    }

    pub(crate) fn client(&self) -> &Client {
        &self.client
    }

    /// The length of each run's share.
    pub(crate) fn share(&self, runs: usize) -> usize {
        assert!(
            self.len.is_multiple_of(runs),
            "{} values for {runs} runs",
            self.len
        );
        self.len / runs
    }

    /// The buffer as an argument of a kernel.
    pub(crate) fn arg(&self) -> BufferArg {
        // SAFETY: `wrap` has checked that the handle holds `len` values.
        unsafe { BufferArg::from_raw_parts(self.handle.clone(), self.len) }
    }
}
