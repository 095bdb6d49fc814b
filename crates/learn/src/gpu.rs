//! The GPU: finding one, and turning its failures into errors.

use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use burn::prelude::*;
use burn::tensor::StreamId;

/// The most memory that a data set may take there. A driver does not say how much it has.
const DATA_LIMIT: u64 = 1 << 29;

/// The first complaint of the GPU's libraries. All later ones follow from it.
static COMPLAINT: Mutex<Option<String>> = Mutex::new(None);

/// The calls of [`Gpu::guard`] under way.
static GUARDS: AtomicUsize = AtomicUsize::new(0);

/// A graphics adapter, through Vulkan, Metal or DirectX.
pub struct Gpu {
    device: Device,
    /// What its driver calls it.
    pub name: String,
    /// Whether it is only a program on the CPU.
    pub is_software: bool,
    /// The most bytes in one array.
    pub largest_array: u64,
}

/// Why there is no GPU to train on.
#[derive(Debug)]
pub enum NoGpu {
    /// The cargo feature `gpu` is off.
    NotBuilt,
    /// What the search for one said.
    NotFound(String),
}

/// Why a GPU could not finish its work.
#[derive(Debug)]
pub enum GpuFailure {
    /// It lacks memory, in all or for one array.
    Memory,
    /// What its driver or burn said.
    Other(String),
}

impl Gpu {
    /// The fastest one. A process looks for it once.
    pub fn open() -> Result<&'static Self, &'static NoGpu> {
        static FOUND: OnceLock<Result<Gpu, NoGpu>> = OnceLock::new();
        let find = || Self::find().inspect(|_| note_complaints());
        FOUND.get_or_init(find).as_ref()
    }

    #[cfg(feature = "gpu")]
    fn find() -> Result<Self, NoGpu> {
        let (device, setup) = (Device::wgpu_options().init_with_setup())
            .map_err(|error| NoGpu::NotFound(error.to_string()))?;
        let (info, limits) = (setup.adapter.get_info(), setup.device.limits());
        Ok(Self {
            device,
            name: info.name,
            is_software: info.device_type == burn::tensor::wgpu::wgpu::DeviceType::Cpu,
            largest_array: (limits.max_storage_buffer_binding_size).min(limits.max_buffer_size),
        })
    }

    #[cfg(not(feature = "gpu"))]
    fn find() -> Result<Self, NoGpu> {
        Err(NoGpu::NotBuilt)
    }

    /// Runs `work`, which uses this GPU. burn panics if that fails.
    pub fn guard<T>(&self, work: impl FnOnce() -> T) -> Result<T, GpuFailure> {
        if GUARDS.fetch_add(1, SeqCst) == 0 {
            complaint().take();
        }
        // burn keeps a pool of memory for each stream, and by default each thread is a new one.
        let work = || StreamId { value: 0 }.executes(work);
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        let complaint = complaint().clone();
        GUARDS.fetch_sub(1, SeqCst);
        outcome.map_err(|panic| {
            let complaint = complaint.unwrap_or_else(|| panic::resume_unwind(panic));
            let lower = complaint.to_lowercase();
            let signs = ["out of memory", "out of device memory", "can't allocate"];
            match signs.iter().any(|sign| lower.contains(sign)) {
                true => GpuFailure::Memory,
                false => GpuFailure::Other(complaint),
            }
        })
    }

    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    pub(crate) fn data_limit(&self) -> u64 {
        self.largest_array.min(DATA_LIMIT)
    }
}

/// Waits for a tensor's values. If a GPU could not give them, it unwinds to [`Gpu::guard`].
pub(crate) fn download<const D: usize>(tensor: Tensor<D>) -> TensorData {
    tensor.try_into_data().unwrap_or_else(|error| {
        // The chain of causes names every kernel that was skipped, and ends in the reason.
        let causes = error.to_string();
        let last = causes.rsplit("Caused by:").next().unwrap_or_default();
        let reason = last.trim().lines().next().unwrap_or_default();
        complaint().get_or_insert_with(|| reason.into());
        panic::resume_unwind(Box::new(error))
    })
}

fn complaint() -> MutexGuard<'static, Option<String>> {
    COMPLAINT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The GPU's libraries also panic on threads of their own. This wraps the process's hook, which goes
/// on printing every other panic.
fn note_complaints() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info: &PanicHookInfo| {
        let file = info.location().map_or("", |place| place.file());
        let is_theirs = |part: &str| {
            ["burn-cubecl", "cubecl", "cubek", "wgpu-"]
                .iter()
                .any(|s| part.starts_with(s))
        };
        if GUARDS.load(SeqCst) == 0 || !file.split(['/', '\\']).any(is_theirs) {
            return previous(info);
        }
        complaint().get_or_insert_with(|| info.payload_as_str().unwrap_or("no reason").into());
    }));
}
