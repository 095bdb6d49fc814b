//! Detects the units of x86 processors that multiply in bf16.
//!
//! Only detection makes a value of these types, so unsafe code may take one as proof that its
//! instructions exist.

#![allow(unsafe_code)]

use std::sync::OnceLock;

use pulp::x86::V4;

/// Proof that the processor has AVX-512's bf16 dot product.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dot(V4);

impl Dot {
    pub(crate) fn detect(simd: V4) -> Option<Self> {
        is_x86_feature_detected!("avx512bf16").then_some(Self(simd))
    }

    pub(crate) fn simd(self) -> V4 {
        self.0
    }
}

/// Proof that the processor has AMX's matrix registers, and that this process may use them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Amx(V4);

impl Amx {
    pub(crate) fn detect(simd: V4) -> Option<Self> {
        static USABLE: OnceLock<bool> = OnceLock::new();
        let usable = USABLE.get_or_init(|| {
            const TILES_AND_BF16: u32 = 1 << 24 | 1 << 22;
            let features = std::arch::x86_64::__cpuid_count(7, 0).edx;
            features & TILES_AND_BF16 == TILES_AND_BF16 && is_permitted()
        });
        usable.then_some(Self(simd))
    }

    pub(crate) fn simd(self) -> V4 {
        self.0
    }
}

/// Linux gives a process the AMX registers only when it asks for them.
#[cfg(target_os = "linux")]
fn is_permitted() -> bool {
    const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
    const XFEATURE_XTILEDATA: libc::c_long = 18;
    // SAFETY: the call takes no pointer.
    unsafe {
        libc::syscall(
            libc::SYS_arch_prctl,
            ARCH_REQ_XCOMP_PERM,
            XFEATURE_XTILEDATA,
        ) == 0
    }
}

#[cfg(not(target_os = "linux"))]
fn is_permitted() -> bool {
    false
}
