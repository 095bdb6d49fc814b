//! The hardware that trains a run: the CPU's instruction set, or a GPU.

use unbraid_core::{Context, Device, Error, Result};
use unbraid_learn::{Gpu, GpuFailure, Isa, NoGpu, Trainer, network_without_bf16};

use crate::config::Config;
use crate::config::keys::PRECISION;

/// The CPU's kernels, and the GPU that takes over from them if one was asked for.
#[derive(Clone, Copy)]
pub struct Hardware {
    /// The instruction set of the CPU's kernels.
    pub isa: Isa,
    gpu: Option<&'static Gpu>,
}

impl Hardware {
    /// Chooses the hardware for `config`. It falls back to f32, with a note, where bf16 is not
    /// supported.
    pub fn new(config: &Config, context: &Context) -> Result<Self> {
        let (isa, gpu) = (isa()?, gpu(context)?);
        let wants_bf16 = config.settings.choice(PRECISION) == "bf16";
        if let Some(name) = network_without_bf16(&config.settings).filter(|_| wants_bf16) {
            return Err(Error::Setting(format!(
                "network={name} has no bf16 products; leave out --precision bf16"
            )));
        }
        let bf16 = isa.in_bf16().filter(|_| wants_bf16 && gpu.is_none());
        let note = |text: String| context.monitor.note(&text);
        if wants_bf16 && bf16.is_none() {
            note(match gpu {
                Some(_) => "bf16 is for the CPU, so training on the GPU is in f32".into(),
                None => format!(
                    "the {} kernels have no bf16 products, which need AMX or AVX-512 BF16, so training is in f32",
                    isa.name()
                ),
            });
        }
        let isa = bf16.unwrap_or(isa);
        Ok(Self { isa, gpu })
    }

    /// The CPU alone.
    pub fn cpu(isa: Isa) -> Self {
        Self { isa, gpu: None }
    }

    /// The name of its kernels.
    pub fn name(self) -> &'static str {
        self.gpu.map_or(self.isa.name(), |_| "gpu")
    }

    /// Moves `trainer` to the GPU, if there is one, to take this many `steps`.
    pub fn take(self, trainer: &mut Trainer, steps: u64) -> Result<()> {
        let Some(gpu) = self.gpu else { return Ok(()) };
        self.guard(|| {
            trainer.place(gpu, steps);
            Ok(())
        })
    }

    /// Runs `work`, and turns a failure of the GPU into an error.
    pub fn guard<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(gpu) = self.gpu else { return work() };
        gpu.guard(work).map_err(|failure| {
            Error::Resources(match failure {
                GpuFailure::Memory => format!(
                    "the GPU '{}' has too little memory for this run, or an array is above its limit \
                     of {} MiB; lower batch_size, image_size, width or hidden, or use --device cpu",
                    gpu.name,
                    gpu.largest_array >> 20
                ),
                GpuFailure::Other(cause) => format!(
                    "the GPU '{}' failed: {cause}; update its driver, or use --device cpu",
                    gpu.name
                ),
            })
        })?
    }
}

/// Opens the GPU if the context asks for one, and reports its name to the monitor.
pub fn gpu(context: &Context) -> Result<Option<&'static Gpu>> {
    if context.device == Device::Cpu {
        return Ok(None);
    }
    let gpu = Gpu::open().map_err(refusal)?;
    match gpu.is_software {
        true => context.monitor.warning(&format!(
            "the only GPU found is '{}', which is emulated on the CPU; --device cpu is far faster",
            gpu.name
        )),
        false => context.monitor.note(&format!("the GPU is '{}'", gpu.name)),
    }
    Ok(Some(gpu))
}

fn refusal(missing: &NoGpu) -> Error {
    const CHOICE: &str = "CUBECL_WGPU_DEFAULT_DEVICE";
    match (missing, std::env::var(CHOICE)) {
        (NoGpu::NotBuilt, _) => Error::Setting(
            "this build cannot use a GPU; build it with --features gpu, or use --device cpu".into(),
        ),
        (_, Ok(choice)) => Error::Setting(format!(
            "{CHOICE} is '{choice}', and no such GPU was found; unset it, or name one as in \
             DiscreteGpu(0) or IntegratedGpu(0)"
        )),
        (NoGpu::NotFound(cause), _) => Error::Resources(format!(
            "no GPU was found ({cause}); install its Vulkan, Metal or DirectX 12 driver \
             (on Linux, with the Vulkan loader libvulkan1), or use --device cpu"
        )),
    }
}

/// The instruction set for the CPU's kernels.
pub fn isa() -> Result<Isa> {
    Isa::detect().map_err(|error| Error::Setting(error.to_string()))
}
