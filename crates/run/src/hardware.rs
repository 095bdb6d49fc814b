//! The hardware that trains a run: the CPU's instruction set, or a GPU.

use unbraid_core::{Context, Device, Error, Result};
use unbraid_data::Dataset;
use unbraid_learn::{Gpu, Isa, Packs, Seat, network_without_bf16};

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
        let Self { isa, gpu } = Self::with_isa(isa()?, context)?;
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

    /// These kernels, and the GPU if the context asks for one.
    pub fn with_isa(isa: Isa, context: &Context) -> Result<Self> {
        let gpu = gpus(context, 1)?.pop();
        Ok(Self { isa, gpu })
    }

    /// The name of its kernels.
    pub fn name(self) -> &'static str {
        self.gpu.map_or(self.isa.name(), |_| "gpu")
    }

    /// Refuses data that it cannot train on.
    pub fn check(self, data: &dyn Dataset) -> Result<()> {
        if self.gpu.is_some() && data.table().is_some_and(|table| table.counts().is_some()) {
            return Err(Error::Setting(
                "counts are trained on the CPU only; use --device cpu, \
                 or take them for measurements with --set counts=no"
                    .into(),
            ));
        }
        Ok(())
    }

    /// If there is a GPU, a pack on it for one run that needs `bytes` of memory.
    pub fn seat(self, bytes: f64) -> Option<Seat> {
        Packs::new(self.gpu?, 1, bytes).open(1).pop()
    }
}

/// Opens up to `most` GPUs if the context asks for any, and reports their names to the monitor.
pub fn gpus(context: &Context, most: usize) -> Result<Vec<&'static Gpu>> {
    if context.device == Device::Cpu {
        return Ok(Vec::new());
    }
    let gpus = Gpu::open(most)?;
    let names = Vec::from_iter(gpus.iter().map(|gpu| format!("'{}'", gpu.name()))).join(", ");
    match gpus[..] {
        [gpu, ..] if gpu.is_software() => (context.monitor).warning(&format!(
            "the GPU {names} is emulated on the CPU; --device cpu is far faster"
        )),
        [_] => context.monitor.note(&format!("the GPU is {names}")),
        _ => context.monitor.note(&format!("the GPUs are {names}")),
    }
    Ok(gpus)
}

/// The instruction set for the CPU's kernels.
pub fn isa() -> Result<Isa> {
    Isa::detect().map_err(|error| Error::Setting(error.to_string()))
}
