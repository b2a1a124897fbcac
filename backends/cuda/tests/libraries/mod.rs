//! The compilers under test.

use granum_core::Result;
use granum_cuda::offline::Nvrtc;

/// Each library that `GRANUM_TEST_NVRTC` lists, like `PATH`, or else the one that the backend would find.
pub(crate) fn libraries() -> Result<Vec<Nvrtc>> {
    match std::env::var_os("GRANUM_TEST_NVRTC").filter(|listed| !listed.is_empty()) {
        Some(listed) => std::env::split_paths(&listed).map(|path| Nvrtc::load(&path)).collect(),
        None => Ok(vec![Nvrtc::find(|_| Ok(()))?.0]),
    }
}
