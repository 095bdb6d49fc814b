//! Why a card could not finish its work.

/// Why a card could not finish its work.
#[derive(Clone, Debug)]
pub enum Failure {
    /// It ran out of memory, or one array is above its limit.
    Memory,
    /// Another failure, with the message of the driver or of CubeCL.
    Other(String),
}

impl Failure {
    /// The failure that an error's `message` describes.
    pub fn described(message: &str) -> Self {
        let lower = message.to_lowercase();
        let signs = ["out of memory", "out of device memory", "can't allocate"];
        if signs.iter().any(|sign| lower.contains(sign)) {
            return Self::Memory;
        }
        // The chain of causes names every kernel that was skipped, and ends in the reason.
        let last = message.rsplit("Caused by:").next().unwrap_or_default();
        Self::Other(last.trim().lines().next().unwrap_or_default().into())
    }
}

impl From<cubecl::server::ServerError> for Failure {
    fn from(error: cubecl::server::ServerError) -> Self {
        Self::described(&error.to_string())
    }
}
