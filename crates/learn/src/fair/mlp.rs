//! Small dense networks, made for training or from their stored weights.

use ndarray::{Array2, ArrayView2};
use unbraid_kernels::Isa;

use crate::engine::{Arrays, MismatchedArray, Module, cpu, from_array, to_array};
use crate::networks::{Stack, export_layers};
use crate::onnx::Value;
use crate::random::{Purpose, stream};

/// The name of a network that is stored alone.
pub(super) const NETWORK: &str = "network";

/// The dense network that `arrays` holds under `name`, and its widths.
pub(super) fn stored_stack(
    name: &str,
    arrays: &Arrays,
    isa: Isa,
) -> Result<(Stack, Vec<usize>), MismatchedArray> {
    let weight = |layer: usize| format!("{name}.{layer}.weight");
    let mut widths = Vec::new();
    for (layer, array) in (0..).map_while(|layer| Some((layer, arrays.get(&weight(layer))?))) {
        match (&array.shape[..], widths.last()) {
            (&[from @ (1..), to @ (1..)], None) => widths.extend([from, to]),
            (&[from, to @ (1..)], Some(&last)) if from == last => widths.push(to),
            _ => return Err(MismatchedArray::named(&weight(layer))),
        }
    }
    if widths.is_empty() {
        return Err(MismatchedArray::named(&weight(0)));
    }
    let mut stack = Stack::mlp(name, &widths, isa, &mut stream(0, Purpose::Weights, 0));
    stack.load_weights(arrays)?;
    Ok((stack, widths))
}

/// A trained contrastive head or classifier.
pub struct Mlp {
    stack: Stack,
    widths: Vec<usize>,
}

impl Mlp {
    /// From the weights of its [`FairLearner`](super::FairLearner).
    pub fn load(arrays: &Arrays, isa: Isa) -> Result<Self, MismatchedArray> {
        let (stack, widths) = stored_stack(NETWORK, arrays, isa)?;
        Ok(Self { stack, widths })
    }

    /// The number of its inputs, and of its outputs.
    pub fn shape(&self) -> [usize; 2] {
        [self.widths[0], self.widths[self.widths.len() - 1]]
    }

    /// The outputs for at least one row.
    pub fn forward(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        to_array(self.stack.forward(from_array(rows, &cpu())))
    }

    /// The outputs scaled to unit length, which are a contrastive head's representation.
    pub fn directions(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let outputs = self.stack.forward(from_array(rows, &cpu()));
        to_array(crate::losses::unit_rows(outputs))
    }

    /// [`Self::directions`] in an ONNX graph.
    pub fn export_directions<'g>(&self, rows: Value<'g>) -> Value<'g> {
        let outputs = export_layers(&self.stack.exported(), rows);
        let squares = (outputs * outputs).op("ReduceSum", &[rows.graph.indices([1])]);
        outputs / (squares + 1e-12).op("Sqrt", &[])
    }
}
