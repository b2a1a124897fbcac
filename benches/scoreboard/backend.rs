//! The backend under test, which decides the sizes and the peers.

use anyhow::{Result, bail};

/// A backend that the scoreboard has peers for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Backend {
    /// One core.
    Serial,
    /// All threads of rayon's global pool.
    Rayon,
    /// The NVIDIA GPU with this ordinal.
    Cuda(usize),
}

impl Backend {
    /// The backend of the space with this name.
    pub(crate) fn from_name(name: &str) -> Result<Self> {
        Ok(match (name, name.strip_prefix("cuda:")) {
            ("serial", _) => Self::Serial,
            ("rayon", _) => Self::Rayon,
            (_, Some(ordinal)) => Self::Cuda(ordinal.parse()?),
            _ => bail!("the scoreboard has no sizes or peers for the backend \"{name}\""),
        })
    }
}
