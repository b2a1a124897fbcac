//! The PTX of generated kernels, and the kernels that the emulator does not compile. This needs NVRTC but no GPU: each
//! library that `GRANUM_TEST_NVRTC` lists, like `PATH`, or else the one that the backend would find.

extern crate granum_core as granum;

use std::alloc::Layout as MemoryLayout;
use std::sync::{Arc, Mutex};

use granum::backend::{AfterFault, Allocation, Arguments, Backend, Device, Launch, Memory};
use granum::prelude::*;
use granum::{Error, ErrorKind, Result, View};
use granum_conformance::{is_skipped, large_cases, trial};
use granum_cuda::offline::{Compiler, Nvrtc, Source, Target};

fn main() {
    let skipped = is_skipped("nvrtc", libraries());
    granum_conformance::main(vec![
        trial("nvrtc", "all_checks_call_one_trap_function", skipped, all_checks_call_one_trap_function),
        trial("nvrtc", "arithmetic_is_not_contracted", skipped, arithmetic_is_not_contracted),
        trial("nvrtc", "the_large_cases_compile", skipped, the_large_cases_compile),
        trial("nvrtc", "the_transposition_compiles", skipped, the_transposition_compiles),
    ]);
}

fn all_checks_call_one_trap_function() -> Result<()> {
    for ptx in ptx_of(|space| {
        let next = View::<usize, 1, Recorded>::zeros(space, "next", [8])?;
        let mut out = View::<usize, 1, Recorded>::zeros(space, "out", [8])?;
        let chase = kernel!(|i| {
            let a = next[next[next[next[next[next[next[i]]]]]]];
            let b = next[next[next[next[next[next[a]]]]]];
            assert!(a != b, "a cycle at {a}");
            out[i] = [3, 5, 7][a] / b;
        });
        space.parallel_for("chase", 0..8, chase)
    })? {
        let count = |text: &str| ptx.matches(text).count();
        let functions = Vec::from_iter(ptx.lines().filter(|line| line.contains(".func")));
        assert!(matches!(functions[..], [only] if only.contains("granum_fail")), "{functions:?}");
        assert!(count("call.uni") >= 15, "each of 15 checks has a call:\n{ptx}");
        // An inlined copy would repeat the claim on the fault record, and the end of the thread.
        assert_eq!((count(".cas."), count("exit;")), (1, 1), "{ptx}");
    }
    Ok(())
}

fn arithmetic_is_not_contracted() -> Result<()> {
    for ptx in ptx_of(|space| {
        let mut x = View::<f64, 1, Recorded>::zeros(space, "x", [8])?;
        space.parallel_for("horner", 0..8, kernel!(|i| x[i] = x[i] * 0.3 + 0.7))
    })? {
        // Without its rounding mode, the assembler would be free to fuse the product.
        assert!(ptx.contains("mul.rn.f64") && !ptx.contains("fma."), "{ptx}");
    }
    Ok(())
}

fn the_large_cases_compile() -> Result<()> {
    for (name, case) in large_cases() {
        let stopped = |space: &Recorded| {
            assert_eq!(case(space), Err(no_result()), "{name}");
            Ok(())
        };
        compiled(Target::Cubin(90), stopped)?;
    }
    Ok(())
}

fn the_transposition_compiles() -> Result<()> {
    for nvrtc in libraries()? {
        for element in ["unsigned char", "unsigned long long", "uint4"] {
            let options = ["-std=c++17", &format!("-DGRANUM_ELEMENT={element}")];
            let image = nvrtc.compile(include_str!("../src/device/transpose.cu"), Target::Cubin(90), &options);
            assert_eq!(image.err(), None, "{element}");
        }
    }
    Ok(())
}

fn libraries() -> Result<Vec<Nvrtc>> {
    match std::env::var_os("GRANUM_TEST_NVRTC").filter(|listed| !listed.is_empty()) {
        Some(listed) => std::env::split_paths(&listed).map(|path| Nvrtc::load(&path)).collect(),
        None => Ok(vec![Nvrtc::find(i32::MAX)?]),
    }
}

/// What each library makes of each launch in `work`.
fn compiled(target: Target, work: impl FnOnce(&Recorded) -> Result<()>) -> Result<Vec<Vec<u8>>> {
    let recorder = Arc::new(Recorder::default());
    work(&Recorded(Backend::Device(recorder.clone())))?;
    let compilers = libraries()?.into_iter().map(|nvrtc| Compiler::new(nvrtc, target)).collect::<Result<Vec<_>>>()?;
    let sources = recorder.0.lock().unwrap();
    assert!(!sources.is_empty(), "nothing was launched");
    sources.iter().flat_map(|source| compilers.iter().map(|compiler| compiler.kernel(source))).collect()
}

fn ptx_of(work: impl FnOnce(&Recorded) -> Result<()>) -> Result<impl Iterator<Item = String>> {
    Ok(compiled(Target::Ptx(90), work)?.into_iter().map(|ptx| String::from_utf8(ptx).expect("PTX is text")))
}

fn no_result() -> Error {
    Error::new(ErrorKind::Backend, "a recorded reduction has no result")
}

#[derive(Clone)]
struct Recorded(Backend);

// SAFETY: the backend is a device and never changes.
unsafe impl Space for Recorded {
    const HOST: bool = false;

    fn backend(&self) -> &Backend {
        &self.0
    }
}

/// A device that keeps the sources of its launches, and runs nothing.
#[derive(Default)]
struct Recorder(Mutex<Vec<Source>>);

struct Nowhere;

impl Memory for Nowhere {
    fn address(&self) -> *mut u8 {
        std::ptr::null_mut()
    }
}

// SAFETY: nothing ever reads this device's memory or results.
unsafe impl Device for Recorder {
    fn name(&self) -> &str {
        "recorder"
    }

    fn preferred_layout(&self) -> Layout {
        Layout::RowMajor
    }

    fn max_scratch(&self) -> usize {
        0
    }

    fn allocate(self: Arc<Self>, _: &str, _: MemoryLayout, _: bool) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Nowhere))
    }

    unsafe fn upload(&self, _: &Allocation, _: *mut u8, _: *const u8, _: usize, _: AfterFault) -> Result<()> {
        unreachable!("these tests copy nothing")
    }

    unsafe fn download(&self, _: &Allocation, _: *const u8, _: *mut u8, _: usize) -> Result<()> {
        unreachable!("these tests copy nothing")
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let mut arguments = Arguments::default();
        arguments.pack(launch.captures, &mut |_| {});
        self.0.lock().unwrap().push(Source::new(launch, &arguments)?);
        if launch.reduction.is_some() { Err(no_result()) } else { Ok(()) }
    }

    fn fence(&self) -> Result<()> {
        Ok(())
    }
}
