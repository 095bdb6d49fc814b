//! From the library's errors to the classes of `unbraid.errors`.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use unbraid::Error;

pub fn raise(error: Error) -> PyErr {
    let class = match &error {
        Error::Interrupted { .. } => return PyKeyboardInterrupt::new_err(error.to_string()),
        Error::Setting(_) => "SettingError",
        Error::Data(_) | Error::Callback { .. } => "DataError",
        Error::Resources(_) => "ResourceError",
        Error::Diverged { .. } => "DivergedError",
        Error::Read { .. } | Error::Write { .. } => "FileError",
        Error::NotARun { .. }
        | Error::RunExists { .. }
        | Error::Locked { .. }
        | Error::Damaged { .. }
        | Error::NewerFormat { .. } => "RunError",

        _ => "Error",
    };
    named(class, error.to_string())
}

pub fn named(class: &str, message: String) -> PyErr {
    Python::attach(|py| {
        let made = || {
            let message = py
                .import("unbraid._messages")?
                .call_method1("for_python", (message,))?;
            py.import("unbraid.errors")?
                .getattr(class)?
                .call1((message,))
        };
        made().map_or_else(|failure| failure, PyErr::from_value)
    })
}
