//! NVRTC, loaded at run time. cudarc's binding cannot be pointed at a library, nor does it find every version.

use std::ffi::{CString, OsString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};

use granum_core::{Error, ErrorKind, Result};
use libloading::Library;

/// The libraries to look for, newest first, with their CUDA major version.
const CANDIDATES: [(&str, i32); 3] = if cfg!(windows) {
    [("nvrtc64_130_0.dll", 13), ("nvrtc64_120_0.dll", 12), ("nvrtc64_112_0.dll", 11)]
} else {
    [("libnvrtc.so.13", 13), ("libnvrtc.so.12", 12), ("libnvrtc.so.11.2", 11)]
};
const OLDEST: (i32, i32) = (11, 8);

type Program = *mut c_void;
type Size = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type Read = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type Strings = *const *const c_char;

/// NVIDIA's run-time compiler.
pub struct Nvrtc {
    version: (i32, i32),
    architectures: Vec<c_int>,
    create: unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    log: (Size, Read),
    cubin: (Size, Read),
    ptx: (Size, Read),
}

/// What NVRTC produces.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// Machine code for this architecture, such as 90.
    Cubin(i32),
    /// PTX for this architecture and later ones, ending in a NUL.
    Ptx(i32),
}

fn unavailable(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unavailable, message)
}

impl Nvrtc {
    /// The library that `GRANUM_NVRTC` names, or else the newest on the library path that a driver for CUDA
    /// `driver_major` can use.
    pub fn find(driver_major: i32) -> Result<Self> {
        // One that is too new comes last: it still gives a better error than none.
        let mut candidates = CANDIDATES;
        candidates.sort_by_key(|&(_, major)| major > driver_major);
        if let Some(named) = crate::settings::path("GRANUM_NVRTC") {
            let inside = candidates.iter().map(|(name, _)| named.join(name)).find(|path| path.exists());
            return Self::load(&inside.unwrap_or(named))
                .map_err(|error| unavailable(format_args!("{error}; check GRANUM_NVRTC")));
        }
        // SAFETY: loading NVRTC runs only its own initialisers.
        let present = candidates.iter().find(|(name, _)| unsafe { Library::new(*name) }.map(std::mem::forget).is_ok());
        let tried = CANDIDATES.map(|(name, _)| name).join(", ");
        let (name, _) = present.ok_or_else(|| {
            unavailable(format_args!(
                "no NVRTC library found (tried {tried}): install the CUDA toolkit or `pip install nvidia-cuda-nvrtc`, \
                 and put the library on the library path or set GRANUM_NVRTC to it"
            ))
        })?;
        Self::load(Path::new(name))
    }

    /// Loads one library, for the rest of the process.
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the user names NVRTC here, and these are its entry points with their documented signatures.
        let nvrtc = unsafe { Self::bind(path) }.map_err(|error| {
            let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            unavailable(format_args!("cannot load NVRTC from {}: {cause}", path.display()))
        })?;
        let (major, minor) = nvrtc.version;
        if nvrtc.version < OLDEST {
            return Err(unavailable(format_args!(
                "NVRTC {major}.{minor} at {} is too old: Granum needs {}.{} or later",
                path.display(),
                OLDEST.0,
                OLDEST.1
            )));
        }
        // NVRTC looks for its other half only on the library path, or among the libraries that are already loaded.
        let builtins = if cfg!(windows) {
            format!("nvrtc-builtins64_{major}{minor}.dll")
        } else {
            format!("libnvrtc-builtins.so.{major}.{minor}")
        };
        // SAFETY: as above. If it is not there, NVRTC searches itself and reports any failure.
        let _ =
            unsafe { Library::new(OsString::from(PathBuf::from(path).with_file_name(builtins))) }.map(std::mem::forget);
        Ok(nvrtc)
    }

    unsafe fn bind(path: &Path) -> Result<Self, libloading::Error> {
        type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
        // SAFETY: the caller vouches for the library, which is never unloaded.
        unsafe {
            let library = std::mem::ManuallyDrop::new(Library::new(path.as_os_str())?);
            let (mut version, mut count) = ((0, 0), 0);
            library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")?(
                &mut version.0,
                &mut version.1,
            );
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

    /// What to compile for a GPU of this architecture under a driver for this CUDA version.
    pub fn target(&self, architecture: i32, driver: (i32, i32)) -> Result<Target> {
        let versions =
            format!("NVRTC {}.{} and a driver for CUDA {}.{}", self.version.0, self.version.1, driver.0, driver.1);
        let nearest = self.architectures.iter().copied().filter(|&known| known <= architecture).max();
        match nearest {
            _ if self.version.0 > driver.0 => Err(unavailable(format_args!(
                "{versions} do not work together: update the driver, or set GRANUM_NVRTC to NVRTC {}",
                driver.0
            ))),
            // Machine code runs on later GPUs of the same major architecture. Beyond that, the driver compiles PTX.
            Some(known) if known / 10 == architecture / 10 => Ok(Target::Cubin(known)),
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
        let options = options.chain([&*architecture]).map(text).collect::<Result<Vec<_>, _>>()?;
        let (source, pointers) = (text(source)?, Vec::from_iter(options.iter().map(|option| option.as_ptr())));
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
