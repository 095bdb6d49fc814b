//! Named groups of settings.

pub(super) struct Preset {
    pub name: &'static str,
    pub summary: &'static str,
    pub settings: &'static str,
}

pub(super) const PRESETS: &[Preset] = &[
    Preset {
        name: "standard",
        summary: "the network and training of Locatello et al. (2019)",
        // Spelt out even where a default is the same, because defaults may improve.
        settings: "
            latents = 10
            width = 1.0
            hidden = 256
            steps = 300_000
            batch_size = 64
            lr = 1e-4
            lr_decay = 0.0
            validation = 0.0
            init = 'glorot'
            likelihood = 'bernoulli'
            anneal_steps = 100_000
        ",
    },
    Preset {
        name: "exact",
        summary: "flow-factorized, with a loss that bounds the likelihood",
        settings: "
            method = 'flow-factorized'
            objective = 'exact'
        ",
    },
    Preset {
        name: "reference",
        summary: "flow-factorized, with the loss of the authors' code",
        settings: "
            method = 'flow-factorized'
            objective = 'reference'
        ",
    },
    Preset {
        name: "discs",
        summary: "did with small dense networks, which learns soft-discs in seconds",
        settings: "
            data = 'soft-discs'
            method = 'did'
            network = 'mlp'
            latents = 3
            difference_hidden = 64
            difference_size = 16
            batch_size = 32
            steps = 2000
            lr = 1e-3
            checkpoint_every = 250
        ",
    },
    Preset {
        name: "did-32",
        summary: "did with narrow convolutions, on images of 32×32",
        settings: "
            method = 'did'
            image_size = 32
            width = 0.5
            difference_hidden = 128
            difference_size = 16
        ",
    },
    Preset {
        name: "demo",
        summary: "a small model of rendered rooms, seen in pairs, which `unbraid demo` trains",
        settings: r#"
            data = "shapes3d-lookalike"
            image_size = 32
            method = "ada-gvae"
            beta = 1.0
            network = "mlp"
            latents = 16
            batch_size = 32
            steps = 10_000
            lr = 2e-3
            validation = 0.0
            lr_decay = 0.2
        "#,
    },
];
