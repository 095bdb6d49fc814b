use proptest::prelude::*;
use unbraid_gpu::{Adam, AdamArray, Buffer};
use unbraid_kernels::AdamStep;

use crate::{assert_close, cases, draws, isa, mapped, on_card};

proptest! {
    #![proptest_config(cases(5))]

    /// The first run is limited to a small norm, the second is not, and the third takes no step.
    #[test]
    #[ignore = "needs an adapter"]
    fn adam_matches_the_cpu(lengths in prop::collection::vec(1..5000_usize, 1..40)) {
        const GAIN: f32 = 0.01;
        let step = |run: usize, decays: bool| AdamStep {
            lr: 0.01 * (run + 1) as f64, beta1: 0.9, beta2: 0.99, epsilon: 1e-8,
            weight_decay: if decays { 3.0 } else { 0.0 }, clip: 0.7, count: 3,
        };
        let (starts, len) = Buffer::layout(lengths.iter().map(|len| 3 * len));
        let state = mapped(draws(0, 3, len), f32::abs);
        let gradients = Vec::from_iter(lengths.iter().map(|&len| draws(1, 3, len)));
        on_card(|card| {
            let found = [0, 1, 2].map(|part| card.upload(state[part].clone()));
            let settings = [Adam::settings(step(0, true).factors(), Some(GAIN)), Adam::settings(step(1, true).factors(), None), Default::default()];
            let adam = Adam { state: &found, settings: &card.upload(settings.concat()), betas: [0.9, 0.99], clip: 0.7, norm_floor: Some(0.0) };
            let array = |at: usize| AdamArray { start: starts[at], gradient: card.upload(gradients[at].concat()), decays: at.is_multiple_of(2) };
            adam.update(&Vec::from_iter((0..lengths.len()).map(array)));

            let mut expected = state.clone();
            for ((at, &len), run) in lengths.iter().enumerate().flat_map(|array| [(array, 0), (array, 1)]) {
                let [w, m, v] = &mut expected[..] else { unreachable!() };
                let [w, m, v] = [w, m, v].map(|all| &mut all[starts[at] + run * len..][..len]);
                let g = &gradients[at][run];
                let limit = (GAIN * v.iter().sum::<f32>() / g.iter().map(|g| g * g).sum::<f32>()).sqrt();
                let g = Vec::from_iter(g.iter().map(|g| if run == 0 { limit.min(1.0) * g } else { *g }));
                let updated = step(run, at % 2 == 0).apply(isa(), w, &g, m, v);
                w.copy_from_slice(&updated);
            }
            (0..3).for_each(|part| assert_close("state", &found[part], 0, &expected[part], 1e-5));
        });
    }
}
