//! A graphics card that is open for work.

use std::sync::{Arc, Mutex, PoisonError};

use cubecl::future::block_on;
use cubecl::prelude::Client;
use cubecl::wgpu::{MemoryConfiguration, RuntimeOptions, WgpuSetup, try_init_device, wgpu};
use cubecl_environment::stream::StreamId;

use crate::adapters::{Adapter, NoCard};
use crate::buffer::Buffer;
use crate::counts::Counts;
use crate::failure::Failure;
use crate::graph::{self, Graph};

/// The launches that are submitted to the driver together: about one step's.
const LAUNCHES_PER_SUBMISSION: usize = 128;

/// A card without memory of its own is taken to have this many bytes. Asking it for more would
/// succeed, and starve the host.
const SHARED_MEMORY: u64 = 2 << 30;

/// A graphics adapter, through Vulkan, Metal or DirectX.
pub struct Card {
    /// The name that its driver reports.
    pub name: String,
    /// Whether it is emulated in software on the CPU.
    pub is_software: bool,
    /// The most bytes in one array.
    pub largest_array: u64,
    has_own_memory: bool,
    device: cubecl::Device,
    client: Client,
    wgpu: wgpu::Device,
    /// The first error that wgpu reported. Later errors are usually its consequences.
    first_error: Arc<Mutex<Option<Failure>>>,
    turn: Mutex<()>,
}

impl Card {
    /// Opens a card for work.
    pub fn open(Adapter { instance, adapter }: &Adapter) -> Result<Self, NoCard> {
        Counts::begin();
        let (info, limits) = (adapter.get_info(), adapter.limits());
        // CubeCL takes every feature of the adapter to be on, apart from those that need a special request.
        let special =
            wgpu::Features::MAPPABLE_PRIMARY_BUFFERS | wgpu::Features::all_experimental_mask();
        let request = adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features() - special,
            required_limits: limits.clone(),
            ..Default::default()
        });
        let (wgpu, queue) =
            block_on(request).map_err(|error| NoCard::Missing(error.to_string()))?;
        let setup = WgpuSetup {
            instance: instance.clone(),
            adapter: adapter.clone(),
            device: wgpu.clone(),
            queue,
            backend: info.backend,
        };
        let options = RuntimeOptions {
            tasks_max: LAUNCHES_PER_SUBMISSION,
            // A graph reserves each page that it touches, so pages should hold nothing else.
            memory_config: MemoryConfiguration::ExclusivePages,
        };
        let device =
            try_init_device(setup, options).map_err(|error| NoCard::Missing(error.to_string()))?;
        let device = cubecl::Device::Wgpu(device);

        // CubeCL's own handler panics, on a thread where nobody can catch it.
        let first_error = Arc::new(Mutex::new(None));
        let noted = Arc::clone(&first_error);
        wgpu.on_uncaptured_error(Arc::new(move |error| {
            let failure = match error {
                wgpu::Error::OutOfMemory { .. } => Failure::Memory,
                other => Failure::described(&other.to_string()),
            };
            (noted.lock().unwrap_or_else(PoisonError::into_inner)).get_or_insert(failure);
        }));
        Ok(Self {
            name: info.name,
            is_software: info.device_type == wgpu::DeviceType::Cpu,
            largest_array: (limits.max_storage_buffer_binding_size).min(limits.max_buffer_size),
            has_own_memory: info.device_type == wgpu::DeviceType::DiscreteGpu,
            client: device.client(),
            device,
            wgpu,
            first_error,
            turn: Mutex::new(()),
        })
    }

    /// The device that CubeCL and burn know it as.
    pub fn device(&self) -> &cubecl::Device {
        &self.device
    }

    /// Runs `work`, while no other thread uses this card. All use of the card must lie within such
    /// a call. An error that the driver has reported replaces the result.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        // By default each thread has a stream of its own, with its own pool of memory.
        let result = StreamId { value: 0 }.executes(work);
        let mut reported = self
            .first_error
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        reported.take().map_or(result, Err)
    }

    /// A new buffer, whose values are undefined.
    pub fn empty(&self, len: usize) -> Buffer {
        Buffer::empty(&self.client, len)
    }

    /// A new buffer with these values.
    pub fn upload(&self, values: Vec<f32>) -> Buffer {
        let buffer = self.empty(values.len());
        buffer.write(values);
        buffer
    }

    /// Runs `work` in a way that leaves in the pool all the memory that recording it will ask for.
    pub fn rehearse<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send,
    ) -> Result<T, Failure> {
        graph::with_repeatable_memory(&self.client, work)
    }

    /// Records the launches of `work` without running them. It may neither read nor write a buffer
    /// from the host. It must just have been rehearsed, and what that returned must have been dropped.
    pub fn record<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send,
    ) -> Result<(Graph, T), Failure> {
        graph::with_repeatable_memory(&self.client, || Graph::record(&self.client, work))?
    }

    /// Starts the work that is queued, without waiting for it.
    pub fn flush(&self) -> Result<(), Failure> {
        Ok(self.client.flush()?)
    }

    /// Gives the memory that no buffer uses back to the driver.
    pub fn release_idle(&self) {
        // If this fails, the memory is only kept for longer.
        let _ = self.client.memory_cleanup();
    }

    /// Whether `bytes` more bytes can be allocated. Drivers do not report their free memory, so this tries.
    pub fn has_room(&self, bytes: u64) -> bool {
        const PIECE: u64 = 1 << 28;
        if !self.has_own_memory {
            return bytes <= SHARED_MEMORY;
        }
        let (size, mut held) = (PIECE.min(self.largest_array), Vec::new());
        let fits = (0..bytes.div_ceil(size)).all(|_| {
            let scope = self.wgpu.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
            held.push(self.wgpu.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size,
                usage: wgpu::BufferUsages::STORAGE,
                mapped_at_creation: false,
            }));
            block_on(scope.pop()).is_none()
        });
        drop(held);
        fits && self.wgpu.poll(wgpu::PollType::Poll).is_ok()
    }
}
