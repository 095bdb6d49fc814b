//! The GPU: finding one, and turning its failures into errors.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use burn::prelude::*;
use burn::tensor::StreamId;

/// The most GPU memory that a data set may take. It is fixed, since drivers do not report their
/// total.
const DATA_LIMIT: u64 = 1 << 29;

/// The first error from the GPU's libraries. Later errors are usually its consequences.
static FIRST_ERROR: Mutex<Option<String>> = Mutex::new(None);

/// The number of calls of [`Gpu::guard`] that are under way.
static GUARDS: AtomicUsize = AtomicUsize::new(0);

/// A graphics adapter, through Vulkan, Metal or DirectX.
pub struct Gpu {
    device: Device,
    /// The name that its driver reports.
    pub name: String,
    /// Whether it is emulated in software on the CPU.
    pub is_software: bool,
    /// The most bytes in one array.
    pub largest_array: u64,
}

/// Why there is no GPU to train on.
#[derive(Debug)]
pub enum NoGpu {
    /// The cargo feature `gpu` is off.
    NotBuilt,
    /// No adapter was found, for this reason.
    NotFound(String),
}

/// Why a GPU could not finish its work.
#[derive(Debug)]
pub enum GpuFailure {
    /// It ran out of memory, or one array is above its limit.
    Memory,
    /// Another failure, with the message of the driver or of burn.
    Other(String),
}

impl Gpu {
    /// Opens the fastest GPU. A process searches only once.
    pub fn open() -> Result<&'static Self, &'static NoGpu> {
        static FOUND: OnceLock<Result<Gpu, NoGpu>> = OnceLock::new();
        FOUND.get_or_init(Self::find).as_ref()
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

    /// Runs `work`, which uses this GPU. burn panics when a GPU fails, and this returns that panic
    /// as an error.
    pub fn guard<T>(&self, work: impl FnOnce() -> T) -> Result<T, GpuFailure> {
        if GUARDS.fetch_add(1, SeqCst) == 0 {
            first_error().take();
        }
        // burn keeps a pool of memory for each stream, and by default each thread is a new stream.
        let work = || StreamId { value: 0 }.executes(work);
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        let noted = first_error().clone();
        GUARDS.fetch_sub(1, SeqCst);
        outcome.map_err(|panic| {
            let reason = noted.unwrap_or_else(|| message(&*panic));
            let lower = reason.to_lowercase();
            let signs = ["out of memory", "out of device memory", "can't allocate"];
            match signs.iter().any(|sign| lower.contains(sign)) {
                true => GpuFailure::Memory,
                false => GpuFailure::Other(reason),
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

/// For a program's panic hook: returns whether a GPU library panicked during [`Gpu::guard`].
/// If so, the guard will report this panic's message, and the hook need not print it.
///
/// Those libraries also panic on threads of their own, which only a hook can observe. Without
/// one, the guard still returns an error, but the panics are printed too.
pub fn claims_gpu_panic(info: &PanicHookInfo) -> bool {
    const LIBRARIES: [&str; 4] = ["burn-cubecl", "cubecl", "cubek", "wgpu-"];
    let is_library = |folder: &str| LIBRARIES.iter().any(|name| folder.starts_with(name));
    let file = info.location().map_or("", |place| place.file());
    let is_claimed = GUARDS.load(SeqCst) > 0 && file.split(['/', '\\']).any(is_library);
    if is_claimed {
        first_error().get_or_insert_with(|| message(info.payload()));
    }
    is_claimed
}

/// Waits for a tensor's values. If a GPU could not give them, it unwinds to [`Gpu::guard`].
pub(super) fn download<const D: usize>(tensor: Tensor<D>) -> TensorData {
    tensor.try_into_data().unwrap_or_else(|error| {
        // The chain of causes names every kernel that was skipped, and ends in the reason.
        let causes = error.to_string();
        let last = causes.rsplit("Caused by:").next().unwrap_or_default();
        let reason = last.trim().lines().next().unwrap_or_default();
        first_error().get_or_insert_with(|| reason.into());
        panic::resume_unwind(Box::new(error))
    })
}

fn first_error() -> MutexGuard<'static, Option<String>> {
    FIRST_ERROR.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The text of a panic.
fn message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
    text.unwrap_or("no reason was given").into()
}
