//! Anything that has parameters, and what follows from listing them: saving and loading.

use super::parameter::{Array, Arrays, MismatchedArray, Parameter, Role, stored};

/// What precedes a parameter's name in the names of its two stored moments.
const MOMENTS: [&str; 2] = ["adam.first", "adam.second"];

/// A layer, a network or a method. The macro `module!` implements it for a struct.
pub trait Module {
    /// Every parameter, in any order.
    fn parameters(&self) -> Vec<&Parameter>;

    /// The same parameters, to change them.
    fn parameters_mut(&mut self) -> Vec<&mut Parameter>;

    /// Keeps its parameters out of the model's file. Checkpoints still hold them.
    fn training_only(mut self) -> Self
    where
        Self: Sized,
    {
        for parameter in self.parameters_mut() {
            parameter.role = Role::TrainingOnly;
        }
        self
    }

    /// Marks its parameters as never trained, so that checkpoints hold no moments for them.
    fn fixed(mut self) -> Self
    where
        Self: Sized,
    {
        for parameter in self.parameters_mut() {
            parameter.role = Role::Fixed;
        }
        self
    }

    /// The arrays that encoding and decoding need.
    fn weights(&self) -> Arrays {
        let all = self.parameters().into_iter();
        let in_model = all.filter(|each| each.role != Role::TrainingOnly);
        in_model
            .map(|each| (each.name.clone(), each.to_array()))
            .collect()
    }

    /// The values of the parameter `name`, if it has one.
    fn array_named(&self, name: &str) -> Option<Array> {
        let mut all = self.parameters().into_iter();
        all.find(|each| each.name == name).map(Parameter::to_array)
    }

    /// Restores what [`Module::weights`] returned.
    fn load_weights(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        let all = self.parameters_mut().into_iter();
        let mut in_model = all.filter(|each| each.role != Role::TrainingOnly);
        in_model.try_for_each(|each| each.load(arrays))
    }

    /// What further training needs besides the weights: the parameters that only training uses,
    /// and Adam's moments.
    fn state(&self) -> Arrays {
        let mut state = Arrays::new();
        for parameter in self.parameters() {
            match parameter.role {
                Role::Fixed => continue,
                Role::TrainingOnly => state.insert(parameter.name.clone(), parameter.to_array()),
                Role::Model => None,
            };
            for (moment, prefix) in parameter.moments.iter().zip(MOMENTS) {
                state.insert(
                    format!("{prefix}.{}", parameter.name),
                    parameter.array(moment),
                );
            }
        }
        state
    }

    /// Restores what [`Module::state`] returned.
    fn load_state(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        for parameter in self.parameters_mut() {
            match parameter.role {
                Role::Fixed => continue,
                Role::TrainingOnly => parameter.load(arrays)?,
                Role::Model => {}
            }
            let Parameter { name, shape, .. } = &*parameter;
            let [first, second] =
                MOMENTS.map(|prefix| stored(arrays, &format!("{prefix}.{name}"), shape));
            parameter.moments = [first?.to_vec(), second?.to_vec()];
        }
        Ok(())
    }
}

/// Implements [`Module`] for a struct, given the fields that hold parameters:
/// `module!(Gan<G> where G: Game { game })`.
macro_rules! module {
    ($type:ty $(where $generic:ident: $bound:path)? { $($field:ident),* }) => {
        impl$(<$generic: $bound>)? $crate::engine::Module for $type {
            fn parameters(&self) -> Vec<&$crate::engine::Parameter> {
                std::iter::empty()$(.chain(self.$field.parameters()))*.collect()
            }

            fn parameters_mut(&mut self) -> Vec<&mut $crate::engine::Parameter> {
                std::iter::empty()$(.chain(self.$field.parameters_mut()))*.collect()
            }
        }
    };
}
pub(crate) use module;

impl Module for Parameter {
    fn parameters(&self) -> Vec<&Parameter> {
        vec![self]
    }

    fn parameters_mut(&mut self) -> Vec<&mut Parameter> {
        vec![self]
    }
}

impl<T: Module> Module for [T] {
    fn parameters(&self) -> Vec<&Parameter> {
        self.iter().flat_map(T::parameters).collect()
    }

    fn parameters_mut(&mut self) -> Vec<&mut Parameter> {
        self.iter_mut().flat_map(T::parameters_mut).collect()
    }
}

impl<T: Module> Module for Option<T> {
    fn parameters(&self) -> Vec<&Parameter> {
        self.as_slice().parameters()
    }

    fn parameters_mut(&mut self) -> Vec<&mut Parameter> {
        self.as_mut_slice().parameters_mut()
    }
}
