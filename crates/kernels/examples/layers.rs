//! Times each layer of the standard network, and the processor's peak for comparison.
//!
//! `cargo run --release -p unbraid-kernels --example layers -- [CHANNELS] [bf16]`

use std::hint::black_box;
use std::time::Instant;

use pulp::{Simd, WithSimd};
use unbraid_kernels::{Activation, ConvShape, DenseShape, Isa, Layer, Linear, Wanted};

const BATCH: usize = 64;

/// Independent multiply-adds that touch no memory. Returns how many operations it did.
struct Peak;

impl WithSimd for Peak {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        const ROUNDS: usize = 2_000_000;
        let half = simd.splat_f32s(black_box(0.5));
        let mut sums = black_box([half; 12]);
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f32s(*sum, half, half);
            }
        }
        (2 * ROUNDS * black_box(sums).len() * S::F32_LANES) as f64
    }
}

fn peak_operations(isa: Isa) -> f64 {
    match isa.name() {
        #[cfg(target_arch = "x86_64")]
        "avx2" => Simd::vectorize(pulp::x86::V3::try_new().expect("detected"), Peak),
        _ => pulp::Arch::new().dispatch(Peak),
    }
}

fn least_seconds<R>(mut work: impl FnMut() -> R) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    };
    (0..30).map(time).fold(f64::INFINITY, f64::min)
}

/// Each layer with its multiply-adds, padding included.
fn standard_network(channels: usize) -> Vec<(String, Linear, usize)> {
    let mut layers = Vec::new();
    let convs = [(64, channels, 32), (32, 32, 32), (16, 32, 64), (8, 64, 64)];
    for (size, large_channels, small_channels) in convs {
        let shape = ConvShape {
            batch: BATCH,
            height: size,
            width: size,
            large_channels,
            small_channels,
        };
        let work = BATCH * size * size * 4 * large_channels * small_channels;
        let name = format!("{size}x{size} {large_channels}:{small_channels}");
        layers.push((format!("conv {name}"), Linear::Conv(shape), work));
        layers.push((
            format!("transposed {name}"),
            Linear::ConvTranspose(shape),
            work,
        ));
    }
    for (inputs, outputs) in [(1024, 256), (256, 20), (10, 256), (256, 1024)] {
        let linear = Linear::Dense(DenseShape {
            batch: BATCH,
            inputs,
            outputs,
        });
        layers.push((
            format!("dense {inputs}:{outputs}"),
            linear,
            BATCH * inputs * outputs,
        ));
    }
    layers
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let channels = std::env::args().nth(1).map_or(Ok(1), |text| text.parse())?;
    let isa = match std::env::args().nth(2).as_deref() {
        Some("bf16") => Isa::detect()?.in_bf16().ok_or("no bf16 here")?,
        _ => Isa::detect()?,
    };
    let threads = rayon::current_num_threads();
    let peak = threads as f64 * peak_operations(isa)
        / least_seconds(|| rayon::broadcast(|_| peak_operations(isa)));
    println!(
        "{}, {threads} threads, peak {:.0} GFLOP/s",
        isa.name(),
        peak / 1e9
    );
    println!(
        "{:24} {:>16} {:>16}",
        "ms (share of peak)", "forward", "backward"
    );

    let (mut total, mut floor) = (0.0, 0.0);
    for (index, (name, linear, work)) in standard_network(channels).into_iter().enumerate() {
        let values = |len| (0..len).map(|at| (at as f32).sin()).collect::<Vec<_>>();
        let [x, w, b, g] = linear.lengths().map(|len| {
            let mut buffer = unbraid_kernels::Buffer::scratch(len);
            buffer.copy_from_slice(&values(len));
            buffer
        });
        // The images need no gradient, and the logits have no activation.
        let (first, last) = (index == 0, index == 1);
        let layer = Layer {
            linear,
            activation: if last {
                Activation::Identity
            } else {
                Activation::Relu
            },
            isa,
        };
        let y = layer.forward(&x, &w, &b);
        let (forward, backward) = rayon::scope(|_| {
            (
                least_seconds(|| layer.forward(&x, &w, &b)),
                least_seconds(|| {
                    layer.backward(
                        &x,
                        &w,
                        &y,
                        &g,
                        Wanted {
                            input: !first,
                            weights: true,
                        },
                    )
                }),
            )
        });
        let ideal = 2.0 * work as f64 / peak;
        let passes = if first { 1.0 } else { 2.0 };
        let cell =
            |time: f64, ideal: f64| format!("{:.2} ({:3.0}%)", 1e3 * time, 100.0 * ideal / time);
        println!(
            "{name:24} {:>16} {:>16}",
            cell(forward, ideal),
            cell(backward, passes * ideal)
        );
        total += forward + backward;
        floor += (1.0 + passes) * ideal;
    }
    println!(
        "layers {:.2} ms, arithmetic floor {:.2} ms",
        1e3 * total,
        1e3 * floor
    );
    Ok(())
}
