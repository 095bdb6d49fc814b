//! The method's settings.

use unbraid_core::settings::Key;

use crate::likelihoods::MIN_SIGNAL;

/// At a weight of 1, the detail of small objects is worth fewer nats than it costs in the KL terms,
/// so the model draws blobs and cannot learn a transformation such as rotation.
pub(super) const SIGNAL: Key = Key::number(MIN_SIGNAL.name, 900.0, [0.0, 1e9], MIN_SIGNAL.help);
pub(super) const OBJECTIVE: Key = Key::choice(
    "objective",
    &["exact", "reference"],
    "the loss: an exact bound on the likelihood, or the one in the authors' code",
);
pub(super) const POTENTIAL_WIDTH: Key = Key::integer(
    "potential_width",
    Some(32),
    [4, 1024],
    "units in each layer of a potential and a force; an odd number is rounded up",
);
pub(super) const HJ_WEIGHT: Key =
    Key::weight("hj_weight", 1.0, "weight of the Hamilton-Jacobi loss");
pub(super) const FOLD_WEIGHT: Key = Key::weight(
    "fold_weight",
    5.0,
    "with objective=exact, weight of the term that keeps each step invertible, relative to the reconstruction's",
);
pub(super) const FORCE: Key = Key::choice(
    "force",
    &["learned", "none"],
    "the external force in the Hamilton-Jacobi loss",
);
pub(super) const BALANCE: Key = Key::weight(
    "balance",
    30.0,
    "without labels, weight of the term that keeps all flows in use",
);

pub(super) const LABELLED: Key = Key::number(
    "labelled",
    1.0,
    [0.0, 1.0],
    "share of the sequences whose transformation is given to training as a label",
);
pub(super) const UNLABELLED: Key = Key::choice(
    "unlabelled",
    &["use", "drop"],
    "whether to train on the unlabelled sequences too",
);
