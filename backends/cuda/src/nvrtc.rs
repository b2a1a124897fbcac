//! NVRTC, loaded at run time. cudarc's binding cannot be pointed at a library, nor does it find every version.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use granum_core::{Error, ErrorKind, Result};
use libloading::Library;

/// The libraries to look for, newest first.
const CANDIDATES: [&str; 3] = if cfg!(windows) {
    ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"]
} else {
    ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"]
};
const OLDEST: (i32, i32) = (11, 8);

static COMPILATIONS: AtomicUsize = AtomicUsize::new(0);

type Program = *mut c_void;
type Size = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type Read = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type Strings = *const *const c_char;

/// NVIDIA's run-time compiler.
pub struct Nvrtc {
    version: (i32, i32),
    /// The size of the library, which tells apart the patch releases of a version.
    build: u64,
    architectures: Vec<c_int>,
    create: unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    log: (Size, Read),
    cubin: (Size, Read),
    ptx: (Size, Read),
}

/// What NVRTC produces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Machine code for this architecture, such as 90.
    Cubin(i32),
    /// PTX for this architecture and later ones, ending in a NUL.
    Ptx(i32),
}

pub(crate) fn unavailable(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unavailable, message)
}

impl Nvrtc {
    /// The library that `GRANUM_NVRTC` names. If that is a folder or unset, the newest library there or on the library
    /// path that `suits`.
    pub fn find<T>(suits: impl Fn(&Self) -> Result<T>) -> Result<(Self, T)> {
        let named = crate::settings::path("GRANUM_NVRTC");
        let paths = match &named {
            Some(file) if !file.is_dir() => vec![file.clone()],
            Some(folder) => Vec::from(CANDIDATES.map(|name| folder.join(name))),
            None => Vec::from(CANDIDATES.map(PathBuf::from)),
        };
        let (mut unsuited, mut failures) = (None, Vec::new());
        for path in paths {
            match Self::load(&path).map(|nvrtc| suits(&nvrtc).map(|found| (nvrtc, found))) {
                Ok(Ok(found)) => return Ok(found),
                Ok(Err(error)) => unsuited = unsuited.or(Some(error)),
                Err(error) => failures.push(error.to_string()),
            }
        }
        let advice = match named {
            Some(_) => "set GRANUM_NVRTC to the library or to its folder",
            None => {
                "install the CUDA toolkit or `pip install nvidia-cuda-nvrtc`, and put the library on the library path \
                 or set GRANUM_NVRTC to it"
            }
        };
        Err(unsuited
            .unwrap_or_else(|| unavailable(format_args!("no NVRTC library found ({}): {advice}", failures.join("; ")))))
    }

    /// Loads one library, for the rest of the process.
    pub fn load(path: &Path) -> Result<Self> {
        let failed = |error: libloading::Error| {
            let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            let path = path.display().to_string();
            unavailable(format_args!("cannot load {path}: {}", cause.trim_start_matches(&format!("{path}: "))))
        };
        // SAFETY: the user names NVRTC here, which is never unloaded, and these are its documented entry points.
        unsafe {
            let library = std::mem::ManuallyDrop::new(Library::new(path.as_os_str()).map_err(failed)?);
            let query = library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion");
            let (query, mut major, mut minor) = (*query.map_err(failed)?, 0, 0);
            query(&mut major, &mut minor);
            if (major, minor) < OLDEST {
                return Err(unavailable(format_args!(
                    "NVRTC {major}.{minor} at {} is too old: Granum needs {}.{} or later",
                    path.display(),
                    OLDEST.0,
                    OLDEST.1
                )));
            }
            let file = file_of(query as *const c_void).unwrap_or_else(|| path.to_owned());
            // NVRTC looks for its other half only on the library path, or among the libraries that are already loaded.
            // If that is not beside it, NVRTC searches itself and reports any failure.
            let builtins = if cfg!(windows) {
                format!("nvrtc-builtins64_{major}{minor}.dll")
            } else {
                format!("libnvrtc-builtins.so.{major}.{minor}")
            };
            let _ = Library::new(file.with_file_name(builtins).as_os_str()).map(std::mem::forget);
            Self::bind(&library, (major, minor), file.metadata().map_or(0, |metadata| metadata.len())).map_err(failed)
        }
    }

    /// # Safety
    /// The library is NVRTC, and is never unloaded.
    unsafe fn bind(library: &Library, version: (i32, i32), build: u64) -> Result<Self, libloading::Error> {
        type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
        // SAFETY: these are NVRTC's entry points with their documented signatures.
        unsafe {
            let mut count = 0;
            library.get::<Query>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0; count as usize];
            library.get::<Query>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());
            let output = |name: &str| {
                Ok::<_, libloading::Error>((
                    *library.get(format!("nvrtcGet{name}Size"))?,
                    *library.get(format!("nvrtcGet{name}"))?,
                ))
            };
            Ok(Self {
                version,
                build,
                architectures,
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                log: output("ProgramLog")?,
                cubin: output("CUBIN")?,
                ptx: output("PTX")?,
            })
        }
    }

    /// The major and minor version.
    pub fn version(&self) -> (i32, i32) {
        self.version
    }

    /// Text that differs between releases.
    pub(crate) fn release(&self) -> String {
        format!("NVRTC {}.{} of {} bytes", self.version.0, self.version.1, self.build)
    }

    /// How often this process has run any NVRTC.
    pub fn compilations() -> usize {
        COMPILATIONS.load(Ordering::Relaxed)
    }

    /// What to compile for a GPU of this architecture under a driver for this CUDA version.
    pub fn target(&self, architecture: i32, driver: (i32, i32)) -> Result<Target> {
        let versions =
            format!("NVRTC {}.{} and a driver for CUDA {}.{}", self.version.0, self.version.1, driver.0, driver.1);
        // Machine code also runs on later GPUs of its major architecture. Of those before this one only the first will
        // do, since the others may be Tegra's, whose code runs nowhere else.
        let native = [architecture, architecture / 10 * 10].into_iter().find(|one| self.architectures.contains(one));
        let nearest = self.architectures.iter().copied().filter(|&known| known <= architecture).max();
        match nearest {
            _ if self.version.0 > driver.0 => Err(unavailable(format_args!(
                "{versions} do not work together: update the driver, or set GRANUM_NVRTC to NVRTC {}",
                driver.0
            ))),
            _ if let Some(native) = native => Ok(Target::Cubin(native)),
            // The driver compiles PTX, unless that is newer than itself.
            Some(known) if self.version <= driver => Ok(Target::Ptx(known)),
            Some(_) => Err(unavailable(format_args!(
                "{versions} cannot compile for this sm_{architecture} GPU: update either"
            ))),
            None => Err(unavailable(format_args!(
                "{versions} do not support this sm_{architecture} GPU: set GRANUM_NVRTC to an older NVRTC"
            ))),
        }
    }

    /// Compiles source, or gives the compiler's log.
    pub fn compile(&self, source: &str, target: Target, options: &[&str]) -> Result<Vec<u8>, String> {
        let (architecture, output) = match target {
            Target::Cubin(architecture) => (format!("-arch=sm_{architecture}"), self.cubin),
            Target::Ptx(architecture) => (format!("-arch=compute_{architecture}"), self.ptx),
        };
        let text = |text: &str| CString::new(text).map_err(|error| error.to_string());
        // With line information, NVRTC 11.8 recurses without end on some kernels for sm_90, which kills the process.
        let options = options.iter().copied().filter(|&option| self.version.0 >= 12 || option != "-lineinfo");
        // From 12.9 on NVRTC has a cache of its own, which would hold a second copy of every kernel.
        let options = options.chain((self.version >= (12, 9)).then_some("-no-cache"));
        let options = options.chain([&*architecture]).map(text).collect::<Result<Vec<_>, _>>()?;
        let (source, pointers) = (text(source)?, Vec::from_iter(options.iter().map(|option| option.as_ptr())));
        COMPILATIONS.fetch_add(1, Ordering::Relaxed);
        let mut program = std::ptr::null_mut();
        // SAFETY: the strings outlive the calls, and each buffer has the size that NVRTC asks for.
        unsafe {
            let status = (self.create)(
                &mut program,
                source.as_ptr(),
                c"granum.cu".as_ptr(),
                0,
                std::ptr::null(),
                std::ptr::null(),
            );
            if status != 0 {
                return Err(format!("nvrtcCreateProgram failed with code {status}"));
            }
            let status = (self.compile)(program, pointers.len() as c_int, pointers.as_ptr());
            let ((size, read), mut len) = (if status == 0 { output } else { self.log }, 0);
            size(program, &mut len);
            let mut bytes = vec![0; len];
            read(program, bytes.as_mut_ptr());
            (self.destroy)(&mut program);
            if status == 0 {
                Ok(bytes)
            } else {
                Err(String::from_utf8_lossy(&bytes).trim_end_matches(['\0', '\n']).to_owned())
            }
        }
    }
}

/// The file of the loaded library that holds an address.
#[cfg(unix)]
fn file_of(address: *const c_void) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: null pointers are a valid `Dl_info`, and after a success its name is a string that the loader keeps.
    unsafe {
        let mut info = std::mem::zeroed::<libc::Dl_info>();
        (libc::dladdr(address, &mut info) != 0)
            .then(|| std::ffi::OsStr::from_bytes(std::ffi::CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

/// The file of the loaded library that holds an address.
#[cfg(windows)]
fn file_of(address: *const c_void) -> Option<PathBuf> {
    use std::os::windows::ffi::OsStringExt;
    use windows_sys::Win32::System::LibraryLoader as loader;
    let (mut module, mut name) = (std::ptr::null_mut(), vec![0; 1 << 15]);
    // SAFETY: with this flag the second argument is any address, and the buffer has the given length.
    unsafe {
        (loader::GetModuleHandleExW(loader::GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, address.cast(), &mut module) != 0)
            .then(|| loader::GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32))
            .map(|len| std::ffi::OsString::from_wide(&name[..len as usize]).into())
    }
}
