//! One GPU: its context, its memory pool and its compiled kernels, which last as long as the process.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result};
use granum_core::{Error, ErrorKind, Result};

use crate::cache::Cache;
use crate::compiler::Compiler;
use crate::geometry::EXCHANGE;
use crate::nvrtc::{Nvrtc, unavailable};
use crate::source::Source;

/// The oldest driver, as its CUDA version: the first with memory pools and `__grid_constant__` that NVRTC 11.8 targets.
const OLDEST_DRIVER: (i32, i32) = (11, 8);
/// The oldest architecture. Before it, a thread could not leave a warp that goes on to shuffle.
const OLDEST_ARCHITECTURE: i32 = 70;

/// Turns the driver's status into an error that says what was being done.
pub(crate) trait Checked<T> {
    fn doing(self, action: &str) -> Result<T>;
}

impl<T> Checked<T> for Result<T, DriverError> {
    #[inline]
    fn doing(self, action: &str) -> Result<T> {
        self.map_err(|error| {
            let text = error.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
            Error::new(ErrorKind::Backend, format_args!("the CUDA driver failed to {action}: {text} ({:?})", error.0))
        })
    }
}

impl Checked<()> for CUresult {
    #[inline]
    fn doing(self, action: &str) -> Result<()> {
        self.result().doing(action)
    }
}

/// A loaded kernel.
pub(crate) struct Kernel {
    pub(crate) function: sys::CUfunction,
    /// What it was generated from, unless it is one of the backend's own.
    pub(crate) source: Option<Source>,
}

// SAFETY: a function handle may be launched from any thread.
unsafe impl Send for Kernel {}
// SAFETY: as above.
unsafe impl Sync for Kernel {}

/// Empty until its kernel has been compiled.
type KernelCell = Mutex<Option<Arc<Kernel>>>;

pub(crate) struct Gpu {
    pub(crate) name: String,
    pub(crate) ordinal: usize,
    context: sys::CUcontext,
    pub(crate) pool: sys::CUmemoryPool,
    /// Its size in bytes.
    pub(crate) memory: usize,
    /// The most bytes of scratch in a block.
    pub(crate) max_scratch: usize,
    compiler: Compiler,
    /// Threads wait on a cell and not on the map, so they compile different kernels at once and the same one once.
    kernels: Mutex<HashMap<Box<[usize]>, Arc<KernelCell>>>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Gpu {}
// SAFETY: as above.
unsafe impl Sync for Gpu {}

/// What the machine has.
pub(crate) enum Census {
    /// There is no NVIDIA GPU, for this reason.
    None(Error),
    /// There is one, but the driver does not work.
    Broken(Error),
    /// The number of GPUs, and the driver's CUDA version.
    Some(usize, (i32, i32)),
}

pub(crate) fn census() -> &'static Census {
    static CENSUS: OnceLock<Census> = OnceLock::new();
    CENSUS.get_or_init(|| {
        // SAFETY: this loads only the driver. cudarc panics on a missing library, so it must be asked first.
        if !unsafe { sys::is_culib_present() } {
            let error = unavailable("no NVIDIA driver found (libcuda.so.1 or nvcuda.dll): install one, or choose another backend");
            return if std::path::Path::new("/dev/nvidiactl").exists() { Census::Broken(error) } else { Census::None(error) };
        }
        let mut version = 0;
        // SAFETY: every driver has this entry point, and it works before initialisation.
        let _ = unsafe { sys::cuDriverGetVersion(&mut version) };
        let version @ (major, minor) = (version / 1000, version % 1000 / 10);
        match result::init().and_then(|()| result::device::get_count()) {
            Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY)) => {
                Census::None(unavailable("the NVIDIA driver sees no GPU: check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or choose another backend"))
            }
            Ok(_) if version < OLDEST_DRIVER => Census::Broken(unavailable(format_args!(
                "the NVIDIA driver supports CUDA {major}.{minor}, and Granum needs {}.{}: update the driver", OLDEST_DRIVER.0, OLDEST_DRIVER.1
            ))),
            Ok(count) => Census::Some(count as usize, version),
            Err(DriverError(status)) => Census::Broken(unavailable(format_args!("the NVIDIA driver cannot start ({status:?}): check `nvidia-smi`"))),
        }
    })
}

impl Gpu {
    /// The GPU with this number, which is opened on first use.
    pub(crate) fn get(ordinal: usize) -> Result<Arc<Self>> {
        static OPEN: Mutex<Vec<(usize, Arc<Gpu>)>> = Mutex::new(Vec::new());
        let (count, driver) = match census() {
            Census::None(error) | Census::Broken(error) => return Err(error.clone()),
            &Census::Some(count, driver) => (count, driver),
        };
        if ordinal >= count {
            return Err(unavailable(format_args!(
                "there is no GPU cuda:{ordinal}: choose from cuda:0 to cuda:{}",
                count - 1
            )));
        }
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, gpu)) = open.iter().find(|(known, _)| *known == ordinal) {
            return Ok(Arc::clone(gpu));
        }
        let gpu = Arc::new(Self::open(ordinal, driver)?);
        open.push((ordinal, Arc::clone(&gpu)));
        Ok(gpu)
    }

    fn open(ordinal: usize, driver: (i32, i32)) -> Result<Self> {
        let (name, device) = (format!("cuda:{ordinal}"), result::device::get(ordinal as i32).doing("find the GPU")?);
        // SAFETY: `device` is a valid handle.
        let attribute =
            |attribute| unsafe { result::device::get_attribute(device, attribute) }.doing("describe the GPU");
        let architecture = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if architecture < OLDEST_ARCHITECTURE {
            return Err(unavailable(format_args!(
                "{name} is an sm_{architecture} GPU, and Granum needs sm_{OLDEST_ARCHITECTURE} or later: choose another backend"
            )));
        }
        if attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
            return Err(unavailable(format_args!(
                "{name} has no stream-ordered allocation in its present mode, which Granum needs: choose another backend"
            )));
        }
        let max_scratch =
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize - EXCHANGE;
        let (nvrtc, target) = Nvrtc::find(|nvrtc| nvrtc.target(architecture, driver))?;
        let compiler = Compiler::new(nvrtc, target)?.with_cache(Cache::from_env()?);
        // SAFETY: the handles are valid, and all-zero properties are the documented defaults.
        unsafe {
            let context = result::primary_ctx::retain(device).doing("create a context")?;
            result::ctx::set_current(context).doing("enter the context")?;
            let mut properties = std::mem::MaybeUninit::<sys::CUmemPoolProps>::zeroed();
            (*properties.as_mut_ptr()).allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            (*properties.as_mut_ptr()).location =
                sys::CUmemLocation { type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: ordinal as i32 };
            let memory = result::device::total_mem(device).doing("describe the GPU")?;
            let mut pool = std::ptr::null_mut();
            sys::cuMemPoolCreate(&mut pool, properties.as_ptr()).doing("create a memory pool")?;
            // The pool keeps freed memory for reuse up to this size, and leaves the rest to other programs.
            let mut kept = memory as u64 / 4;
            sys::cuMemPoolSetAttribute(
                pool,
                sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                (&raw mut kept).cast(),
            )
            .doing("set up the memory pool")?;
            Ok(Self { name, ordinal, context, pool, memory, max_scratch, compiler, kernels: Mutex::default() })
        }
    }

    /// Makes this GPU's context the calling thread's.
    #[inline]
    pub(crate) fn enter(&self) -> Result<()> {
        // SAFETY: the context is never released.
        unsafe { result::ctx::set_current(self.context) }.doing("enter the context")
    }

    /// The kernel with this key. On first use, `build` gives its name, image and source.
    pub(crate) fn kernel(
        &self,
        key: &[usize],
        build: impl FnOnce(&Compiler) -> Result<(String, Vec<u8>, Option<Source>)>,
    ) -> Result<Arc<Kernel>> {
        let cell =
            Arc::clone(self.kernels.lock().unwrap_or_else(PoisonError::into_inner).entry(key.into()).or_default());
        let mut cell = cell.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = &*cell {
            return Ok(Arc::clone(kernel));
        }
        let (name, image, source) = build(&self.compiler)?;
        self.enter()?;
        // SAFETY: the image is NVRTC's, and the module is never unloaded.
        let function = unsafe {
            let module = result::module::load_data(image.as_ptr().cast()).doing("load a kernel")?;
            result::module::get_function(module, CString::new(name).expect("names are letters and digits"))
                .doing("find a kernel")?
        };
        if source.as_ref().is_some_and(|source| source.team.is_some()) {
            let shared = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function was just loaded.
            unsafe { sys::cuFuncSetAttribute(function, shared, self.max_scratch as i32) }.doing("allow scratch")?;
        }
        Ok(Arc::clone(cell.insert(Arc::new(Kernel { function, source }))))
    }
}
