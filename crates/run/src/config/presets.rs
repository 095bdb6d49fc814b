//! Named groups of settings.

pub(super) struct Preset {
    pub name: &'static str,
    pub summary: &'static str,
    /// Later parts add to the earlier ones.
    pub settings: &'static [&'static str],
}

/// The preset of a run that names neither a method nor a preset.
pub(super) const RECIPE: &str = "default";

/// The preset of `unbraid demo`.
pub(super) const DEMO: &str = "demo";

/// What the recipe changes for images. `docs/training.md` gives the reasons.
///
/// Runs that were stored before these changes followed the rest of the recipe on images too, and
/// [`Config::follow_migration_of`](super::Config::follow_migration_of) relies on that.
pub(super) const FOR_IMAGES: &str = "
    edges = 0.5
    beta = 'log:100..100@6%..4@14%..6@57%..8'
    equalise = '0@30%..1@55%'
    rotate_at = '2%,3%,4%,5%,6%,8%,10%,14%,20%,30%,40%,50%'
    revive_at = '15%,26%'
    reg = 'hfs:weight=0@30%..2@30%'
    starts = 6
    start_steps = 500
";

/// The method of the recipe on a table.
pub(super) const FOR_TABLES: &str = "nonlinear-ica";

/// The recipe's β-TCVAE, apart from its length and its tries.
const LEARNING: &str = "
    method = 'beta-tcvae'
    beta = 'log:100..100@6%..20@14%..24'
    kl_weight = 'log:60..60@4%..1@10%..1'
    batch_size = 32
    lr = 2e-3
    lr_decay = 0.4
    latents = 12
    init = 'he'
    leak = 0.2
    width = 0.5
    pixels = 'centred'
    weigh_as = 64
    min_signal = 900
    column_weight = 1
    clip_ratio = 2
";

/// Spelt out even where a default is the same, because defaults may improve.
const STANDARD: &str = "
    latents = 10
    width = 1.0
    hidden = 256
    steps = 300_000
    batch_size = 64
    lr = 1e-4
    lr_decay = 0.0
    validation = 0.0
    likelihood = 'bernoulli'
    anneal_steps = 100_000
";

/// What a preset adds for one method, since others use the same name for something else.
pub(super) const FOR_METHODS: &[(&str, &str, &str)] =
    &[("standard", "annealed-vae", "gamma = 1000")];

pub(super) const PRESETS: &[Preset] = &[
    Preset {
        name: RECIPE,
        summary: "our best recipe without labels, which is used if no method or preset is named",
        settings: &[
            LEARNING,
            "
            budget = 'auto'
            starts = 16
        ",
        ],
    },
    Preset {
        name: "standard",
        summary: "the network and training of Locatello et al. (2019)",
        settings: &[STANDARD, "init = 'glorot'"],
    },
    Preset {
        name: "annealed-vae-paper",
        summary: "standard, with annealed-vae at one of the capacities of Locatello et al.",
        settings: &[
            STANDARD,
            "
            method = 'annealed-vae'
            init = 'glorot'
            gamma = 1000
            c_max = 25
        ",
        ],
    },
    Preset {
        name: "hfs-paper",
        summary: "beta-vae with hfs, in the set-up of Roth et al. (2023), who search both weights",
        settings: &[
            STANDARD,
            "
            method = 'beta-vae'
            reg = 'hfs:weight=10'
            init = 'he'
        ",
        ],
    },
    Preset {
        name: "qlae-paper",
        summary: "the training of Hsu et al. (2023), on our smaller networks",
        settings: &["
            method = 'qlae'
            steps = 200_000
            batch_size = 128
            lr = 1e-3
            lr_decay = 0.0
            validation = 0.0
        "],
    },
    Preset {
        name: "infogan-cr-paper",
        summary: "the training of Lin et al. (2020) on dSprites",
        settings: &["
            method = 'infogan-cr'
            steps = 322_560
            batch_size = 64
            lr = 1e-3
            validation = 0.0
        "],
    },
    Preset {
        name: "flow-factorized-paper",
        summary: "the loss, code size and training of Song et al. (2023) on Shapes3D, on our networks",
        settings: &["
            method = 'flow-factorized'
            objective = 'reference'
            min_signal = 0
            network = 'conv'
            width = 2.0
            latents = 226
            steps = 100_000
            batch_size = 128
            lr = 1e-4
            lr_decay = 0.0
        "],
    },
    Preset {
        name: "exact",
        summary: "flow-factorized, with a loss that bounds the likelihood",
        settings: &["
            method = 'flow-factorized'
            objective = 'exact'
        "],
    },
    Preset {
        name: "reference",
        summary: "flow-factorized, with the loss of the authors' code",
        settings: &["
            method = 'flow-factorized'
            objective = 'reference'
            min_signal = 0
        "],
    },
    Preset {
        name: "discs",
        summary: "did with small dense networks, which learns soft-discs in seconds",
        settings: &["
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
        "],
    },
    Preset {
        name: "did-32",
        summary: "did with narrow networks, on images of 32×32",
        settings: &["
            method = 'did'
            image_size = 32
            width = 0.5
            difference_hidden = 128
            difference_size = 16
        "],
    },
    Preset {
        name: DEMO,
        summary: "a short run of the recipe on rendered rooms, which `unbraid demo` trains",
        settings: &[
            LEARNING,
            "
            data = 'shapes3d-lookalike'
            image_size = 32
            steps = 13_000
            validation = 0.0
        ",
        ],
    },
];
