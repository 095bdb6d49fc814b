//! Choosing an instruction set at run time.

use std::env;

use pulp::{Simd, WithSimd};

#[cfg(target_arch = "x86_64")]
use crate::bf16_units::{Amx, Dot};

/// A layer with fewer inputs or outputs gains nothing from bf16.
const LEAST_BF16: usize = 32;

/// An instruction set that this processor is known to have, and the precision of layers' products.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Level, Multiplier);

/// What multiplies a layer's inputs and weights. The sums are always in f32.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Multiplier {
    F32,
    #[cfg(target_arch = "x86_64")]
    Amx(Amx),
    #[cfg(target_arch = "x86_64")]
    Dot(Dot),
    /// bf16 emulated in f32 arithmetic, so that any machine can test the rest of the bf16 path.
    EmulatedBf16,
}

#[derive(Clone, Copy, Debug)]
enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    Portable,
    /// The lanes and tiles of AVX-512 in plain arithmetic, so that any machine can test them.
    Emulated512,
}

/// `UNBRAID_ISA` holds something that names no instruction set.
#[derive(Debug, thiserror::Error)]
#[error(
    "UNBRAID_ISA is '{0}'; set it to amx, avx512, avx2, portable or emulated-bf16, or unset it"
)]
pub struct UnknownIsa(String);

impl Isa {
    /// The fastest instruction set of this processor that `UNBRAID_ISA` allows, in f32.
    pub fn detect() -> Result<Self, UnknownIsa> {
        Self::capped(&cap())
    }

    /// This instruction set with products in bf16, if the processor has instructions for them.
    pub fn in_bf16(self) -> Option<Self> {
        match cap().trim().to_ascii_lowercase().as_str() {
            "emulated-bf16" => Some(Self(self.0, Multiplier::EmulatedBf16)),
            cap => self.native_bf16(cap != "avx512").into_iter().next(),
        }
    }

    fn capped(cap: &str) -> Result<Self, UnknownIsa> {
        let max_lanes = match cap.trim().to_ascii_lowercase().as_str() {
            "" | "amx" | "avx512" | "emulated-bf16" => 16,
            "avx2" => 8,
            "portable" => 0,
            _ => return Err(UnknownIsa(cap.to_owned())),
        };
        let best = Self::native().find(|isa| isa.lanes() <= max_lanes);
        Ok(best.unwrap_or(Self::of(Level::Portable)))
    }

    fn of(level: Level) -> Self {
        Self(level, Multiplier::F32)
    }

    /// Every f32 path that can run here, fastest first, and last an emulation of AVX-512's tiles.
    pub fn all() -> Vec<Self> {
        let everywhere = [Level::Portable, Level::Emulated512].map(Self::of);
        Self::native().chain(everywhere).collect()
    }

    /// Every bf16 path that can run here, fastest first, and then its emulation on each f32 path.
    pub fn all_bf16() -> Vec<Self> {
        let native = Self::native().flat_map(|isa| isa.native_bf16(true));
        let emulated = Self::all().into_iter().map(|isa| isa.0);
        (native.chain(emulated.map(|level| Self(level, Multiplier::EmulatedBf16)))).collect()
    }

    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    fn native_bf16(self, allows_amx: bool) -> Vec<Self> {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(simd) => {
                let amx = allows_amx.then(|| Amx::detect(simd)).flatten();
                let all = [
                    amx.map(Multiplier::Amx),
                    Dot::detect(simd).map(Multiplier::Dot),
                ];
                all.into_iter()
                    .flatten()
                    .map(|by| Self(self.0, by))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// This instruction set with products in f32.
    pub fn in_f32(self) -> Self {
        Self::of(self.0)
    }

    /// Whether layers multiply in bf16.
    pub fn is_bf16(self) -> bool {
        !matches!(self.1, Multiplier::F32)
    }

    /// The precision for a layer with a matrix of weights this size.
    pub(crate) fn for_weights(self, inputs: usize, outputs: usize) -> Self {
        if inputs.min(outputs) < LEAST_BF16 {
            self.in_f32()
        } else {
            self
        }
    }

    pub(crate) fn multiplier(self) -> Multiplier {
        self.1
    }

    #[cfg(target_arch = "x86_64")]
    pub(crate) fn avx2(self) -> Option<pulp::x86::V3> {
        match self.0 {
            Level::Avx512(simd) => Some(*simd),
            Level::Avx2(simd) => Some(simd),
            _ => None,
        }
    }

    fn native() -> impl Iterator<Item = Self> {
        [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Level::Avx512),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Level::Avx2),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Level::Neon),
            None,
        ]
        .into_iter()
        .flatten()
        .map(Self::of)
    }

    /// The name that results report.
    pub fn name(self) -> &'static str {
        match self.1 {
            Multiplier::F32 => {}
            #[cfg(target_arch = "x86_64")]
            Multiplier::Amx(_) => return "amx-bf16",
            #[cfg(target_arch = "x86_64")]
            Multiplier::Dot(_) => return "avx512-bf16",
            Multiplier::EmulatedBf16 => return "emulated-bf16",
        }
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            Level::Portable => "portable",
            Level::Emulated512 => "emulated-512",
        }
    }

    /// `f32` values in one vector.
    pub fn lanes(self) -> usize {
        struct Lanes;
        impl Kernel for Lanes {
            type Output = usize;
            fn run<S: Simd, const TILE_ROWS: usize, const FMA: bool>(self, _: S) -> usize {
                S::F32_LANES
            }
        }
        self.dispatch(Lanes)
    }

    /// Runs `kernel` compiled for this instruction set.
    pub(crate) fn dispatch<K: Kernel>(self, kernel: K) -> K::Output {
        // Six rows of two vectors, with their operands, fill 16 registers. With 32 registers the
        // limit is instead the general registers that hold the rows' addresses.
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(simd) => Simd::vectorize(simd, Tuned::<K, 8, true>(kernel)),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(simd) => Simd::vectorize(simd, Tuned::<K, 6, true>(kernel)),
            #[cfg(target_arch = "aarch64")]
            Level::Neon(simd) => Simd::vectorize(simd, Tuned::<K, 8, true>(kernel)),
            Level::Portable => pulp::Scalar128b.vectorize(Tuned::<K, 4, false>(kernel)),
            Level::Emulated512 => pulp::Scalar512b.vectorize(Tuned::<K, 8, false>(kernel)),
        }
    }

    /// Lets the compiler vectorise the plain loops of `body` for this instruction set.
    ///
    /// Mark the closure `#[inline(always)]`, or it is compiled for the baseline processor.
    pub(crate) fn vectorize<R>(self, body: impl FnOnce() -> R) -> R {
        struct Plain<F>(F);
        impl<R, F: FnOnce() -> R> Kernel for Plain<F> {
            type Output = R;
            #[inline(always)]
            fn run<S: Simd, const TILE_ROWS: usize, const FMA: bool>(self, _: S) -> R {
                (self.0)()
            }
        }
        self.dispatch(Plain(body))
    }
}

fn cap() -> String {
    let cap = env::var_os("UNBRAID_ISA").unwrap_or_default();
    cap.to_string_lossy().into_owned()
}

/// Code that is compiled once for each instruction set.
pub(crate) trait Kernel {
    type Output;

    /// `TILE_ROWS` is the height of a register tile; `FMA` says whether a fused multiply-add is
    /// one instruction.
    fn run<S: Simd, const TILE_ROWS: usize, const FMA: bool>(self, simd: S) -> Self::Output;
}

struct Tuned<K, const TILE_ROWS: usize, const FMA: bool>(K);

impl<K: Kernel, const TILE_ROWS: usize, const FMA: bool> WithSimd for Tuned<K, TILE_ROWS, FMA> {
    type Output = K::Output;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> K::Output {
        self.0.run::<S, TILE_ROWS, FMA>(simd)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_is_never_exceeded() {
        assert_eq!(Isa::capped("portable").unwrap().name(), "portable");
        assert!(Isa::capped("AVX2").unwrap().lanes() <= 8);
        assert_eq!(Isa::capped("").unwrap().name(), Isa::all()[0].name());
    }

    #[test]
    fn an_unknown_cap_lists_the_choices() {
        let message = Isa::capped("sse9").unwrap_err().to_string();
        assert!(message.contains("'sse9'") && message.contains("avx2"));
    }
}
