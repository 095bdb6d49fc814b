//! Which latents a model uses, in plain words.

use minijinja::{Value, context};

use crate::Latent;

/// A claim and its detail, or nothing if there are no latents.
pub(super) fn activity(latents: &[Latent]) -> Option<Value> {
    let idle = Vec::from_iter(latents.iter().filter(|l| !l.active).map(Latent::name));
    let total = latents.len();
    let claim = match (total - idle.len(), total) {
        (_, 0) => return None,
        (0, _) => "No latent is active.".into(),
        (_, 1) => "The only latent is active.".into(),
        (1, _) => format!("1 of {total} latents is active."),
        (active, _) if active == total => format!("All {total} latents are active."),
        (active, _) => format!("{active} of {total} latents are active."),
    };
    let unused = match idle.as_slice() {
        [] => None,
        [only] => Some(only.clone()),
        [rest @ .., last] if rest.len() < 8 => Some(format!("{} and {last}", rest.join(", "))),
        many => Some(format!("{} latents", many.len())),
    };
    Some(context!(claim, unused))
}
