//! The stream of an instance, for other libraries.

use cudarc::driver::sys;

use crate::Cuda;

impl Cuda {
    /// The stream of this instance, a `cudaStream_t` in the GPU's primary context. It lasts as long as the instance.
    ///
    /// Work that another library queues on it runs in order with the launches, but is not skipped after a fault.
    pub fn raw_stream(&self) -> sys::CUstream {
        self.instance().stream().handle
    }
}
