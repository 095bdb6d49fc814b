//! The constants that a step uploads. A recording cannot upload, so it takes those of an earlier step.

use std::any::Any;
use std::cell::RefCell;

use burn::prelude::*;

thread_local! {
    /// The constants of the step that is under way, and how many it has used.
    static IN_USE: RefCell<Option<(Constants, usize)>> = const { RefCell::new(None) };
}

/// Each constant of a step in order, with its tensor.
#[derive(Default)]
pub(crate) struct Constants(Vec<(TensorData, Box<dyn Any + Send>)>);

impl Constants {
    /// Runs `step`. The first call keeps its constants, and later calls use them again.
    pub fn serve<T>(&mut self, step: impl FnOnce() -> T) -> T {
        /// Takes the constants back even if the step unwinds.
        struct Lent<'a>(&'a mut Constants);

        impl Drop for Lent<'_> {
            fn drop(&mut self) {
                *self.0 = IN_USE.take().expect("constants in use").0;
            }
        }

        IN_USE.set(Some((std::mem::take(self), 0)));
        let _lent = Lent(self);
        step()
    }
}

/// The tensor that `send` makes of `data`, or the one that it made in an earlier step.
pub(crate) fn upload<T: Clone + Send + 'static>(
    data: TensorData,
    send: impl FnOnce(TensorData) -> T,
) -> T {
    IN_USE.with_borrow_mut(|in_use| {
        let Some((Constants(constants), used)) = in_use else {
            return send(data);
        };
        if *used == constants.len() {
            constants.push((data.clone(), Box::new(send(data.clone()))));
        }
        let (earlier, tensor) = &constants[*used];
        *used += 1;
        assert!(
            earlier.as_bytes() == data.as_bytes(),
            "a value that changes between steps must be among the inputs"
        );
        tensor
            .downcast_ref::<T>()
            .expect("a constant of the same kind")
            .clone()
    })
}
