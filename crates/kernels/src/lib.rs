//! SIMD kernels for unbraid (internal).
