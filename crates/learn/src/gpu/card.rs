//! A GPU: finding it, and turning its failures into errors.

use std::any::Any;
use std::sync::OnceLock;

use burn::backend::DispatchDevice;
use burn::prelude::*;
use unbraid_core::{Error, Result, panics};
use unbraid_gpu::{Adapter, Card, Failure, NoCard};

/// A graphics card, through Vulkan, Metal or DirectX.
pub struct Gpu {
    pub(super) card: Card,
    pub(super) device: Device,
}

impl Gpu {
    /// Opens up to `most` of the cards that the environment names, or else of the fastest kind. There
    /// is at least one. A process searches only once, and opens each card only once.
    pub fn open(most: usize) -> Result<Vec<&'static Self>> {
        type Found = (Adapter, OnceLock<Result<Gpu, NoCard>>);
        static FOUND: OnceLock<Result<Vec<Found>, NoCard>> = OnceLock::new();
        let of = |card: Card| Self {
            device: Device::new(DispatchDevice::Cube(card.device().clone())),
            card,
        };
        let open = |(adapter, gpu): &'static Found| {
            gpu.get_or_init(|| Card::open(adapter).map(of)).as_ref()
        };
        let unopened = |adapter| (adapter, OnceLock::new());
        let found =
            FOUND.get_or_init(|| Ok(Adapter::chosen()?.into_iter().map(unopened).collect()));
        match found
            .as_ref()
            .and_then(|found| found.iter().take(most).map(open).collect())
        {
            Ok(gpus) => Ok(gpus),
            Err(NoCard::Unidentified(message)) => Err(Error::Setting(message.clone())),
            Err(NoCard::Missing(cause)) => Err(Error::Resources(format!(
                "no GPU was found ({cause}); install its Vulkan, Metal or DirectX 12 driver \
                 (on Linux, with the Vulkan loader libvulkan1), or use --device cpu"
            ))),
        }
    }

    /// The name that its driver reports.
    pub fn name(&self) -> &str {
        &self.card.name
    }

    /// Whether it is emulated in software on the CPU.
    pub fn is_software(&self) -> bool {
        self.card.is_software
    }

    /// How many runs of `bytes` bytes each fit in one pack, from 1 up to `most`.
    pub fn runs_that_fit(&self, bytes: f64, most: usize) -> usize {
        // No single array takes more than about a quarter of a run's memory.
        let addressable = (4.0 * self.card.largest_array as f64 / bytes) as usize;
        let mut counts =
            std::iter::successors(Some(most.min(addressable)), |count| Some(count * 2 / 3));
        let fits = |&count: &usize| count <= 1 || self.has_room(Self::reserve(count, bytes));
        counts.find(fits).expect("counts that fall to 1").max(1)
    }

    /// The memory to keep for `runs` runs of `bytes` bytes each. Buffers are rounded up, and a recording holds its own.
    pub(super) fn reserve(runs: usize, bytes: f64) -> f64 {
        3.0 * runs as f64 * bytes
    }

    pub(super) fn has_room(&self, bytes: f64) -> bool {
        self.guard(|| Ok(self.card.has_room(bytes as u64)))
            .unwrap_or(false)
    }

    /// Drops `held`, and gives its memory back to the driver.
    pub(super) fn release<T>(&self, held: T) {
        // If this fails, the memory is only kept for longer.
        let _ = self.guard(|| {
            drop(held);
            self.card.release_idle();
            Ok(())
        });
    }

    /// Runs `work`, while no other thread uses this card. burn panics if an operation fails, and
    /// this returns that as a failure too.
    pub(super) fn guard<T>(&self, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        self.card
            .exclusively(|| panics::catch(work).unwrap_or_else(|panic| Err(failure_of(panic))))
    }

    pub(super) fn error(&self, failure: &Failure) -> Error {
        let Card {
            name,
            largest_array,
            ..
        } = &self.card;
        Error::Resources(match failure {
            Failure::Memory => format!(
                "the GPU '{name}' has too little memory for this run, or an array is above its limit \
                 of {} MiB; lower batch_size, image_size, width or hidden, or use --device cpu",
                largest_array >> 20
            ),
            Failure::Other(cause) => {
                format!("the GPU '{name}' failed: {cause}; update its driver, or use --device cpu")
            }
        })
    }
}

fn failure_of(panic: Box<dyn Any + Send>) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    let known = panic.downcast_ref::<Failure>().cloned();
    known.unwrap_or_else(|| Failure::described(text.unwrap_or("no reason was given")))
}
