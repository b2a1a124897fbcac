//! The space that is chosen at run time.

use std::str::FromStr;

use cfg_if::cfg_if;

use crate::backend::Backend;
use crate::{Error, ErrorKind, Result, Serial, Space};

/// Any backend that is compiled in, so that one binary runs on a laptop and on a GPU node.
#[derive(Clone)]
#[non_exhaustive]
pub enum AnySpace {
    /// One core.
    Serial(Serial),
    /// All cores.
    #[cfg(feature = "rayon")]
    Rayon(crate::Rayon),
    /// An NVIDIA GPU.
    #[cfg(feature = "cuda")]
    Cuda(crate::Cuda),
}

impl AnySpace {
    /// The backend that `GRANUM_BACKEND` names: `serial`, `rayon`, `cuda`, or `cuda:1` for the second GPU.
    ///
    /// With the variable unset or blank, it is the best that is present: a GPU, else all cores. A GPU that is there
    /// but cannot be used is passed over with the reason on stderr.
    pub fn from_env() -> Result<Self> {
        let name = std::env::var_os("GRANUM_BACKEND").unwrap_or_default();
        match name.to_string_lossy().trim() {
            "" => Ok(Self::best()),
            name => name
                .parse()
                .map_err(|error: Error| Error::new(error.kind(), format_args!("GRANUM_BACKEND={name}: {error}"))),
        }
    }

    fn best() -> Self {
        let host = Self::rayon().unwrap_or_else(|_| Self::Serial(Serial::new()));
        #[cfg(feature = "cuda")]
        if crate::Cuda::is_present() {
            match Self::cuda(0) {
                Ok(gpu) => return gpu,
                Err(error) => eprintln!("granum: running on {}, since the GPU cannot be used: {error}", host.name()),
            }
        }
        host
    }

    fn rayon() -> Result<Self> {
        cfg_if! {
            if #[cfg(feature = "rayon")] { Ok(Self::Rayon(crate::Rayon::new())) } else { Err(not_compiled("rayon")) }
        }
    }

    fn cuda(_ordinal: usize) -> Result<Self> {
        cfg_if! {
            if #[cfg(feature = "cuda")] { crate::Cuda::new(_ordinal).map(Self::Cuda) } else { Err(not_compiled("cuda")) }
        }
    }
}

#[cfg(not(all(feature = "rayon", feature = "cuda")))]
fn not_compiled(feature: &str) -> Error {
    Error::new(
        ErrorKind::Unavailable,
        format_args!("this program was built without that backend: turn on granum's `{feature}` feature"),
    )
}

impl std::fmt::Debug for AnySpace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("AnySpace").field(self.backend()).finish()
    }
}

/// Reads the names that `GRANUM_BACKEND` takes, in any letter case.
impl FromStr for AnySpace {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let lower = name.to_lowercase();
        let (kind, ordinal) =
            lower.split_once(':').map_or((&*lower, None), |(kind, ordinal)| (kind, Some(ordinal.trim().parse())));
        match (kind.trim(), ordinal) {
            ("serial", None) => Ok(Self::Serial(Serial::new())),
            ("rayon", None) => Self::rayon(),
            ("cuda", None) => Self::cuda(0),
            ("cuda", Some(Ok(ordinal))) => Self::cuda(ordinal),
            _ => Err(Error::new(
                ErrorKind::Invalid,
                format_args!("unknown backend {name:?}: choose serial, rayon, cuda, or cuda:N for GPU number N"),
            )),
        }
    }
}

// SAFETY: each variant's backend never changes, and only `Cuda` is a device.
unsafe impl Space for AnySpace {
    const DEVICE: bool = cfg!(feature = "cuda");

    #[inline]
    fn backend(&self) -> &Backend {
        match self {
            Self::Serial(space) => space.backend(),
            #[cfg(feature = "rayon")]
            Self::Rayon(space) => space.backend(),
            #[cfg(feature = "cuda")]
            Self::Cuda(space) => space.backend(),
        }
    }
}
