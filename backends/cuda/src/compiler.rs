//! From source to a loadable image.

use std::io::Write;

use granum_core::{Error, ErrorKind, Result};

use crate::cache::Cache;
use crate::nvrtc::{Nvrtc, Target};
use crate::settings;
use crate::source::Source;

/// Below sm_100, NVRTC 11.8 to 13.5 end `for (j = a; j < n; j++) { if (j < a) break; .. }` after one iteration, and any
/// loop with such an exit, as the overflow check of `j - a` is. This undocumented option turns that analysis off.
const EXACT_TRIP_COUNTS: [&str; 2] = ["-Xnvvm=-Xopt", "-Xnvvm=-track-trip-count-more=false"];

/// NVRTC together with the options that Granum compiles with.
pub struct Compiler {
    nvrtc: Nvrtc,
    target: Target,
    options: Vec<&'static str>,
    /// Whether code is for a debugger, and not optimised.
    debug: bool,
    cache: Option<Cache>,
}

impl Compiler {
    /// A compiler for `target`, set up by the environment, without a cache.
    pub fn new(nvrtc: Nvrtc, target: Target) -> Result<Self> {
        let trap = settings::switch("GRANUM_ABORT", &["exit"], &["trap"])?;
        let abort = if trap { "-DGRANUM_ABORT=__trap()" } else { "-DGRANUM_ABORT=asm volatile(\"exit;\")" };
        let debug = settings::switch("GRANUM_DEVICE_DEBUG", &["0", "off", "false", "no"], &["1", "on", "true", "yes"])?;
        let mut options = vec!["-std=c++17", "-w", abort];
        if nvrtc.version().0 <= 13 {
            options.extend(EXACT_TRIP_COUNTS);
        }
        Ok(Self { nvrtc, target, options, debug, cache: None })
    }

    /// The same, keeping its results in `cache`.
    pub fn with_cache(self, cache: Option<Cache>) -> Self {
        Self { cache, ..self }
    }

    /// The same, with or without `-G` whatever the environment says.
    pub fn with_debug(self, debug: bool) -> Self {
        Self { debug, ..self }
    }

    /// Compiles a generated kernel.
    pub fn kernel(&self, source: &Source) -> Result<Vec<u8>> {
        let mut options = vec![if source.fused { "--fmad=true" } else { "--fmad=false" }];
        options.extend(source.int128.then_some("--device-int128"));
        self.text(&source.name, &source.text(), &options)
    }

    /// Compiles any source, unless the cache has the result.
    pub fn text(&self, name: &str, text: &str, options: &[&str]) -> Result<Vec<u8>> {
        if let Some(folder) = settings::path("GRANUM_DUMP") {
            dump(&folder, name, text).map_err(|error| {
                Error::new(
                    ErrorKind::Invalid,
                    format_args!("cannot write to GRANUM_DUMP, {}: {error}", folder.display()),
                )
            })?;
        }
        let options = [&self.options, options, &[if self.debug { "-G" } else { "-lineinfo" }]].concat();
        let compile = || self.compile(name, text, &options);
        let Some(cache) = &self.cache else { return compile() };
        // NVRTC resolves the names of source files in the working directory. A debugger needs them right, but otherwise
        // that is not worth a miss for every job that runs in a folder of its own.
        let directory = self.debug.then(|| std::env::current_dir().ok());
        let key = format!("{} {:?} {options:?} {directory:?}\n{text}", self.nvrtc.release(), self.target);
        cache.get(key.as_bytes(), compile)
    }

    fn compile(&self, name: &str, text: &str, options: &[&str]) -> Result<Vec<u8>> {
        self.nvrtc.compile(text, self.target, options).map_err(|log| {
            let kept = keep(name, text).unwrap_or_else(|error| format!("nowhere ({error})"));
            let (major, minor) = self.nvrtc.version();
            Error::new(ErrorKind::Backend, format_args!(
                "NVRTC {major}.{minor} rejected the code generated for {name}. This is a bug in Granum, not in your kernel: \
                 please report it with the source, which is kept at {kept}\n{log}"
            ))
        })
    }
}

/// Writes source to `folder`, under a name that is the same in every run.
fn dump(folder: &std::path::Path, name: &str, text: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join(format!("{name}-{:08x}.cu", crc32fast::hash(text.as_bytes()))), text)
}

/// Writes source to a new temporary file, and gives its path.
fn keep(name: &str, text: &str) -> std::io::Result<String> {
    let (mut file, path) = tempfile::Builder::new().prefix(&format!("{name}-")).suffix(".cu").tempfile()?.keep()?;
    file.write_all(text.as_bytes())?;
    Ok(path.display().to_string())
}
