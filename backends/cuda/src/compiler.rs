//! From source to a loadable image.

use std::io::Write;

use granum_core::{Error, ErrorKind, Result};

use crate::nvrtc::{Nvrtc, Target};
use crate::settings;
use crate::source::Source;

/// NVRTC together with the options that Granum compiles with.
pub struct Compiler {
    nvrtc: Nvrtc,
    target: Target,
    options: Vec<&'static str>,
}

impl Compiler {
    /// A compiler for `target`, set up by the environment.
    pub fn new(nvrtc: Nvrtc, target: Target) -> Result<Self> {
        let trap = settings::switch("GRANUM_ABORT", &["exit"], &["trap"])?;
        let abort = if trap { "-DGRANUM_ABORT=__trap()" } else { "-DGRANUM_ABORT=asm volatile(\"exit;\")" };
        let debug = settings::switch("GRANUM_DEVICE_DEBUG", &["0", "off", "false", "no"], &["1", "on", "true", "yes"])?;
        Ok(Self { nvrtc, target, options: vec!["-std=c++17", "-w", abort, if debug { "-G" } else { "-lineinfo" }] })
    }

    /// Compiles a generated kernel.
    pub fn kernel(&self, source: &Source) -> Result<Vec<u8>> {
        let mut options = vec![if source.fused { "--fmad=true" } else { "--fmad=false" }];
        options.extend(source.int128.then_some("--device-int128"));
        self.text(&source.name, &source.text(), &options)
    }

    pub(crate) fn text(&self, name: &str, text: &str, options: &[&str]) -> Result<Vec<u8>> {
        if let Some(folder) = settings::path("GRANUM_DUMP") {
            keep(&folder, name, text).map_err(|error| {
                Error::new(
                    ErrorKind::Invalid,
                    format_args!("cannot write to GRANUM_DUMP, {}: {error}", folder.display()),
                )
            })?;
        }
        self.nvrtc.compile(text, self.target, &[&self.options, options].concat()).map_err(|log| {
            let kept = keep(&std::env::temp_dir(), name, text).unwrap_or_else(|error| format!("nowhere ({error})"));
            let (major, minor) = self.nvrtc.version();
            Error::new(ErrorKind::Backend, format_args!(
                "NVRTC {major}.{minor} rejected the code generated for {name}. This is a bug in Granum, not in your kernel: \
                 please report it with the source, which is kept at {kept}\n{log}"
            ))
        })
    }
}

/// Writes source to a new file in `folder`, and gives its path.
fn keep(folder: &std::path::Path, name: &str, text: &str) -> std::io::Result<String> {
    std::fs::create_dir_all(folder)?;
    let (mut file, path) =
        tempfile::Builder::new().prefix(&format!("{name}-")).suffix(".cu").tempfile_in(folder)?.keep()?;
    file.write_all(text.as_bytes())?;
    Ok(path.display().to_string())
}
