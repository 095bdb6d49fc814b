//! The bf16 product on Intel's matrix registers, which hold 16 × 16 words each.
//!
//! Rust has no stable intrinsics for them. Registers 0 to 3 hold a block of sums, 4 and 5 its rows
//! of `lhs`, and 6 and 7 its columns of `rhs`.
#![allow(unsafe_code)]

use std::arch::asm;

use super::checked::Product;
use super::finish::Finish;
use super::operand::Operand;
use crate::bf16_units::Amx;
use crate::isa::Isa;

const SIDE: usize = 16;
const WORD: isize = size_of::<f32>() as isize;

/// What `ldtilecfg` reads.
#[repr(C, align(64))]
struct Configuration {
    palette: [u8; 16],
    row_bytes: [[u16; 8]; 2],
    rows: [[u8; 8]; 2],
}

static FULL_REGISTERS: Configuration = Configuration {
    palette: 1_u128.to_le_bytes(),
    row_bytes: [[64; 8], [0; 8]],
    rows: [[16; 8], [0; 8]],
};

#[repr(C, align(64))]
struct Spilled([f32; 4 * SIDE * SIDE]);

impl Amx {
    pub(super) fn multiply(self, isa: Isa, product: Product) {
        let transposed =
            (product.lhs.strides()[1] != 1).then(|| Operand::transposed(isa, product.lhs.t()));
        let lhs = transposed
            .as_ref()
            .map_or(product.lhs.view(), Operand::view);
        let mut product = Product::checked(isa, lhs, product.rhs, product.finish, product.out);
        let ((rows, columns), depth) = (product.out.dim(), product.rhs.nrows());
        assert!(rows.next_multiple_of(SIDE) <= lhs.nrows() && lhs.strides()[1] == 1);
        assert!(depth.is_multiple_of(SIDE) && isa.lanes() == SIDE);

        let mut spilled = None;
        // SAFETY: `self` is proof of the instruction. Code outside this function may configure the
        // registers otherwise, so each call does it anew.
        unsafe { asm!("ldtilecfg [{}]", in(reg) &FULL_REGISTERS, options(nostack, readonly)) };
        for top in (0..rows).step_by(2 * SIDE) {
            for left in (0..columns).step_by(2 * SIDE) {
                let size = [rows - top, columns - left].map(|rest| rest.min(2 * SIDE));
                let is_direct = size.iter().all(|size| size.is_multiple_of(SIDE))
                    && !matches!(product.finish, Finish::Activate { .. });
                let (out, out_step) = if is_direct {
                    let step = product.out.strides()[0];
                    let corner = top as isize * step + left as isize;
                    (product.out.as_mut_ptr().wrapping_offset(corner), step)
                } else {
                    #[expect(clippy::unnecessary_lazy_evaluations, reason = "zeroing takes time")]
                    let spilled = spilled.get_or_insert_with(|| Spilled([0.0; _]));
                    (spilled.0.as_mut_ptr(), 2 * SIDE as isize)
                };
                let block = Block {
                    lhs: lhs
                        .as_ptr()
                        .wrapping_offset(top as isize * lhs.strides()[0]),
                    rhs: product.rhs.as_ptr().wrapping_add(left),
                    out,
                    steps: [lhs.strides()[0], product.rhs.strides()[0], out_step],
                    depth,
                    adds: is_direct && matches!(product.finish, Finish::Accumulate),
                };
                // SAFETY: the checks above gave the operands whole registers. The output has them
                // too if it is written directly.
                unsafe {
                    match size.map(|size| size > SIDE) {
                        [true, true] => block.run::<true, true>(),
                        [true, false] => block.run::<true, false>(),
                        [false, true] => block.run::<false, true>(),
                        [false, false] => block.run::<false, false>(),
                    }
                }
                if let (false, Some(Spilled(sums))) = (is_direct, &spilled) {
                    self.simd().vectorize(
                        #[inline(always)]
                        || product.finish_block(self.simd(), sums, 2 * SIDE, [top, left]),
                    );
                }
            }
        }
        // SAFETY: as above. Released registers cost nothing when the system switches threads.
        unsafe { asm!("tilerelease", options(nostack, nomem)) };
    }
}

struct Block {
    lhs: *const f32,
    rhs: *const f32,
    out: *mut f32,
    /// The row strides of `lhs`, `rhs` and `out`.
    steps: [isize; 3],
    depth: usize,
    adds: bool,
}

impl Block {
    /// # Safety
    ///
    /// The registers must be configured. The operands and the output must have one register's rows
    /// and columns, and two where the block is `TALL` or `WIDE`.
    #[inline(always)]
    unsafe fn run<const TALL: bool, const WIDE: bool>(self) {
        let [lhs_step, rhs_step, out_step] = self.steps;
        let lower = self.out.wrapping_offset(SIDE as isize * out_step);
        macro_rules! load {
            ($register:literal, $at:expr, $step:expr) => {
                asm!(
                    concat!("tileloadd tmm", $register, ", [{} + {}]"),
                    in(reg) $at, in(reg) $step * WORD, options(nostack, readonly)
                )
            };
        }
        macro_rules! start {
            ($register:literal, $at:expr) => {
                if self.adds {
                    load!($register, $at, out_step)
                } else {
                    asm!(concat!("tilezero tmm", $register), options(nostack, nomem))
                }
            };
        }
        macro_rules! store {
            ($register:literal, $at:expr) => {
                asm!(
                    concat!("tilestored [{} + {}], tmm", $register),
                    in(reg) $at, in(reg) out_step * WORD, options(nostack)
                )
            };
        }
        macro_rules! each_sum {
            ($action:ident) => {
                $action!(0, self.out);
                if WIDE {
                    $action!(1, self.out.add(SIDE));
                }
                if TALL {
                    $action!(2, lower);
                }
                if TALL && WIDE {
                    $action!(3, lower.add(SIDE));
                }
            };
        }
        // SAFETY: the caller guarantees the configuration and the shapes. The compiler never uses
        // these registers, and keeps these statements in order.
        unsafe {
            each_sum!(start);
            for k in (0..self.depth).step_by(SIDE) {
                let (lhs, rhs) = (self.lhs.add(k), self.rhs.offset(k as isize * rhs_step));
                load!(4, lhs, lhs_step);
                load!(6, rhs, rhs_step);
                asm!("tdpbf16ps tmm0, tmm4, tmm6", options(nostack, nomem));
                if WIDE {
                    load!(7, rhs.add(SIDE), rhs_step);
                    asm!("tdpbf16ps tmm1, tmm4, tmm7", options(nostack, nomem));
                }
                if TALL {
                    load!(5, lhs.offset(SIDE as isize * lhs_step), lhs_step);
                    asm!("tdpbf16ps tmm2, tmm5, tmm6", options(nostack, nomem));
                }
                if TALL && WIDE {
                    asm!("tdpbf16ps tmm3, tmm5, tmm7", options(nostack, nomem));
                }
            }
            each_sum!(store);
        }
    }
}
