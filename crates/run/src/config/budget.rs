//! What stands in for a number of steps until the data is open.

use std::time::Duration;

use unbraid_core::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// As many steps as fit in this.
    Time(Duration),
    /// As many as suit the data's size, whatever the machine.
    Auto,
}

impl Budget {
    pub fn parse(text: &str) -> Result<Self> {
        // `20M` would be twenty months.
        let lower = text.trim().to_lowercase();
        match humantime::parse_duration(&lower) {
            Ok(time) if !time.is_zero() => Ok(Self::Time(time)),
            _ if lower == "auto" => Ok(Self::Auto),
            _ => Err(Error::Setting(format!(
                "'budget' must be a time with its unit, such as 90s, 20m or 1h30m, or auto, not '{text}'"
            ))),
        }
    }
}
