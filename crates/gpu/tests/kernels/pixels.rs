use proptest::prelude::*;
use unbraid_gpu::{Edges, Samples, pixel_loss, sigmoid, sigmoid_backward, squared_norms};
use unbraid_kernels::PixelLoss;

use crate::{assert_close, cases, draws, isa, mapped, on_card};

proptest! {
    #![proptest_config(cases(5))]

    #[test]
    #[ignore = "needs an adapter"]
    fn the_pixel_losses_match_the_cpu(len in 1..20_000_usize) {
        let (outputs, targets) = (mapped(draws(0, 2, len), |x| 120.0 * x.powi(5)), mapped(draws(1, 2, len), f32::abs));
        on_card(|card| {
            let (logits, x) = (card.upload(outputs.concat()), card.upload(targets.concat()));
            for loss in [PixelLoss::Bernoulli, PixelLoss::SquaredError, PixelLoss::Gaussian(0.3)] {
                let found = pixel_loss(loss, &logits, &x, &card.upload(vec![1.0, 0.25]));
                let expected = loss.evaluate(isa(), &outputs[1], &targets[1], 0.25);
                assert_close("loss", &found.loss, 1, &[expected.loss as f32], 1e-5);
                assert_close("gradient", &found.gradient, 1, &expected.gradient, 1e-5);
                for norm in [found.squared_norm, squared_norms(&found.gradient, 2)] {
                    assert_close("norm", &norm, 1, &[expected.gradient_norm.powi(2) as f32], 1e-4);
                }
            }
            let (found, expected) = (sigmoid(&logits), unbraid_kernels::sigmoid(isa(), &outputs[1]));
            assert_close("sigmoid", &found, 1, &expected, 1e-5);
            let mut gradient = targets[1].clone();
            unbraid_kernels::sigmoid_backward(isa(), &expected, &mut gradient);
            assert_close("its gradient", &sigmoid_backward(&found, &x), 1, &gradient, 1e-4);
        });
    }

    #[test]
    #[ignore = "needs an adapter"]
    fn edges_match_the_cpu(shape in [1..9_usize, 1..9_usize, 1..5_usize], batch in 1..5_usize) {
        let images = mapped(draws(0, 2, batch * shape.iter().product::<usize>()), f32::abs);
        let (cpu, gpu) = (unbraid_kernels::Edges { shape, isa: isa() }, Edges { shape });
        on_card(|card| {
            let uploaded = card.upload(images.concat());
            let (found, expected) = (gpu.strength(&uploaded, &card.upload(vec![0.0, 0.3])), cpu.strength(&images[1], 0.3));
            assert_close("strength", &found, 1, &expected, 1e-4);
            let joined = gpu.join(&uploaded, &found, 1.0);
            assert_close("joined", &joined, 1, &cpu.join(&images[1], &expected, 1.0), 1e-4);
            assert_eq!(gpu.split(&joined).map(|part| part.read().unwrap()), [images.concat(), found.read().unwrap()]);
        });
    }

    #[test]
    #[ignore = "needs an adapter"]
    fn gathered_samples_are_exact(size in 1..70_usize, bits in prop::sample::select(&[1_usize, 8, 32][..])) {
        let (width, level) = (Samples::words(size, bits), |row: usize, at: usize| (row * 31 + at * at) % (1 << bits.min(8)));
        let value = |row, at| level(row, at) as f32 / ((1 << bits.min(8)) - 1) as f32;
        let mut words = vec![0; 100 * width];
        for (row, at) in (0..100).flat_map(|row| (0..size).map(move |at| (row, at))) {
            let stored = if bits == 32 { value(row, at).to_bits() } else { level(row, at) as u32 };
            words[row * width + at * bits / 32] |= stored << (at * bits % 32);
        }
        on_card(|card| {
            let (samples, rows) = (Samples::new(card, 100, size, bits).unwrap(), [99, 0, 64, 99]);
            samples.write(0, &words[..64 * width]).unwrap();
            samples.write(64, &words[64 * width..]).unwrap();
            let found = samples.gather(&card.upload(rows.map(f32::from_bits).into()));
            let expected = rows.iter().flat_map(|&row| (0..size).map(move |at| value(row as usize, at)));
            assert_eq!(found.read().unwrap(), Vec::from_iter(expected));
        });
    }
}
