//! A device without a GPU: g++ compiles the CUDA backend's generated code behind a shim, with UBSan, and runs it in
//! host memory. Each NVRTC that `GRANUM_TEST_NVRTC` lists, like `PATH`, must also accept the real source.

use std::alloc::{self, Layout as MemoryLayout};
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use granum_core::backend::{AfterFault, Allocation, Arguments, Backend, Device, Launch, Memory, foreign_view};
use granum_core::{Cause, Error, ErrorKind, Fault, Layout, Result, Space};
use granum_cuda::offline::{Addresses, Compiler, Mailbox, Nvrtc, Report, Source, State, Target};

/// The compilers that `GRANUM_TEST_NVRTC` lists.
pub(crate) static COMPILERS: LazyLock<Vec<Compiler>> = LazyLock::new(|| {
    let listed = std::env::var_os("GRANUM_TEST_NVRTC").unwrap_or_default();
    let paths = std::env::split_paths(&listed).filter(|path| !path.as_os_str().is_empty());
    paths.map(|path| Compiler::new(Nvrtc::load(&path).unwrap(), Target::Cubin(90)).unwrap()).collect()
});

#[derive(Clone)]
pub(crate) struct Emulated(Backend);

impl Emulated {
    pub(crate) fn new() -> Result<Self> {
        static FOUND: LazyLock<bool> = LazyLock::new(|| Command::new("g++").arg("--version").output().is_ok());
        if !*FOUND {
            return Err(Error::new(ErrorKind::Unavailable, "g++ is not installed"));
        }
        Ok(Self(Backend::Device(Arc::new(Emulator))))
    }
}

// SAFETY: the backend is a device and never changes.
unsafe impl Space for Emulated {
    const HOST: bool = false;

    fn backend(&self) -> &Backend {
        &self.0
    }
}

struct Emulator;

struct Block(*mut u8, MemoryLayout);

// SAFETY: the block is owned.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Memory for Block {
    fn address(&self) -> *mut u8 {
        self.0
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block came from this layout.
        unsafe { alloc::dealloc(self.0, self.1) }
    }
}

/// Memory that something else owns. Launches end before they return, so there is nothing to wait for.
struct Adopted(usize);

impl Memory for Adopted {
    fn address(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

type Entry = unsafe extern "C" fn(*const *const u8);

const MAX_SCRATCH: usize = 48 << 10;

pub(crate) const COMPILE: &str = "-std=c++17 -w -pipe -fPIC -fno-exceptions -ffp-contract=off -fno-strict-aliasing \
                       -fsanitize=undefined,float-cast-overflow -fno-sanitize=pointer-overflow -fno-sanitize-recover=all";
/// Reading the symbols of the default libraries would take a third of a run.
const LINK: &str = "-shared -nostdlib -lubsan -lm -lgcc";

fn build(source: &Source) -> Result<Entry> {
    COMPILERS.iter().try_for_each(|compiler| compiler.kernel(source).map(drop))?;
    let folder = tempfile::tempdir().unwrap();
    let (file, library) = (folder.path().join("kernel.cpp"), folder.path().join("kernel.so"));
    let (shim, enter) = (include_str!("shim.hpp"), include_str!("enter.hpp"));
    let body = match source.team {
        Some(_) => format!("#define MAX_SCRATCH {MAX_SCRATCH}\n{}{}", include_str!("block.hpp"), source.text()),
        None if source.chained => format!("#define CHAINED\n{}{}", include_str!("block.hpp"), source.text()),
        None if source.staged => format!("#define STAGED\n{}{}", include_str!("block.hpp"), source.text()),
        None => source.with_skeleton(include_str!("skeleton.hpp")),
    };
    let call = format!("extern \"C\" void granum_enter(const void* const* p) {{ enter({}, p); }}", source.name);
    std::fs::write(&file, format!("{shim}{body}{enter}{call}")).unwrap();
    let mut command = Command::new("g++");
    command.args(COMPILE.split(' ')).arg(&file).args(LINK.split(' ')).arg("-o").arg(&library);
    let output = command.output().unwrap();
    if !output.status.success() {
        let (kept, log) = (folder.keep(), String::from_utf8_lossy(&output.stderr));
        return Err(Error::new(ErrorKind::Backend, format_args!("g++ rejected {}:\n{log}", kept.display())));
    }
    // SAFETY: the library was just built with this entry point, and is never unloaded.
    Ok(unsafe { *ManuallyDrop::new(libloading::Library::new(&library).unwrap()).get("granum_enter").unwrap() })
}

/// Builds a kernel on first use. Threads wait on a cell and not on the map, so they build different kernels at once.
/// The kernel's own lock guards the shim's jump buffer.
fn compiled(source: &Source) -> Result<Arc<Mutex<Entry>>> {
    type Cell = Arc<OnceLock<Result<Arc<Mutex<Entry>>>>>;
    static KERNELS: LazyLock<Mutex<HashMap<String, Cell>>> = LazyLock::new(Mutex::default);
    let cell = Arc::clone(KERNELS.lock().unwrap().entry(source.text()).or_default());
    cell.get_or_init(|| build(source).map(Mutex::new).map(Arc::new)).clone()
}

// SAFETY: launches run the generated code to its end, in memory that stays allocated until it is dropped.
unsafe impl Device for Emulator {
    fn name(&self) -> &str {
        "emulated"
    }

    fn preferred_layout(&self) -> Layout {
        Layout::ColumnMajor
    }

    fn max_scratch(&self) -> usize {
        MAX_SCRATCH
    }

    fn allocate(self: Arc<Self>, label: &str, layout: MemoryLayout, _zeroed: bool) -> Result<Box<dyn Memory>> {
        let layout =
            MemoryLayout::from_size_align(layout.size().max(1).next_multiple_of(4), layout.align().max(16)).unwrap();
        // SAFETY: the size is not zero.
        let block = unsafe { alloc::alloc_zeroed(layout) };
        if block.is_null() {
            return Err(Error::new(
                ErrorKind::OutOfMemory,
                format_args!("cannot allocate {} bytes for view {label:?}", layout.size()),
            ));
        }
        Ok(Box::new(Block(block, layout)))
    }

    unsafe fn adopt(self: Arc<Self>, _: &str, start: *mut u8, _: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Adopted(start.expose_provenance())))
    }

    unsafe fn upload(&self, _: &Allocation, to: *mut u8, from: *const u8, len: usize, _: AfterFault) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe { to.copy_from_nonoverlapping(from, len) };
        Ok(())
    }

    unsafe fn download(&self, allocation: &Allocation, from: *const u8, to: *mut u8, len: usize) -> Result<()> {
        // SAFETY: both sides are host memory.
        unsafe { self.upload(allocation, to, from, len, AfterFault::Skip) }
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let (mut arguments, mut views) = (Arguments::default(), Vec::new());
        arguments.pack(launch.captures, &mut |view| views.push(view.allocation));
        if let Some(view) = views.iter().find(|view| view.backend().name() != self.name()) {
            return Err(foreign_view(launch.label, self.name(), view));
        }
        let source = Source::new(launch, &arguments)?;
        let kernel = compiled(&source)?;
        let mut prints = Vec::<Report>::with_capacity(1 << 10);
        // SAFETY: a mailbox is integers.
        let mut mailbox: Mailbox = unsafe { std::mem::zeroed() };
        let (capacity, prints_address, mailbox_address) =
            (prints.capacity() as u64, prints.as_mut_ptr() as u64, &raw mut mailbox as u64);
        let mut state = State { capacity, prints: prints_address, mailbox: mailbox_address, ..State::default() };
        let state_address = &raw mut state as u64;
        // One team runs at a time.
        let mut large = vec![u128::MAX; launch.team.map_or(0, |team| team.large_scratch / 16)];
        if source.chained {
            large = vec![0; source.large_scratch(launch).div_ceil(16) + 8];
        }
        let words = source.launch_words(
            launch,
            Addresses {
                state: state_address,
                skip: state_address,
                mailbox: mailbox_address,
                large: (large.as_mut_ptr() as u64).next_multiple_of(if source.chained { 128 } else { 1 }),
                ..Addresses::default()
            },
        );
        let parameters = Vec::from_iter([words.as_ptr().cast()].into_iter().chain(arguments.addresses()));
        let label =
            |id| views.iter().find(|view| view.id() == id).map(|view| view.label().to_owned()).unwrap_or_default();
        // SAFETY: the parameters are the kernel's, and the reports and the result are what it wrote.
        unsafe {
            kernel.lock().unwrap()(parameters.as_ptr());
            prints.set_len(state.printed.min(capacity) as usize);
            for Report { site, words } in &prints {
                if let Cause::Panic(text) = source.sites[*site as usize].decode(words, label) {
                    print!("{text}");
                }
            }
            if state.failed != 0 {
                let site = source.sites[mailbox.fault.site as usize];
                return Err(Fault {
                    kernel: launch.label.to_owned(),
                    file: site.file,
                    line: site.line,
                    cause: site.decode(&mailbox.fault.words, label),
                }
                .into());
            }
            if let Some(reduce) = launch.reduction {
                reduce.result.copy_from_nonoverlapping(mailbox.delivery.result.as_ptr().cast(), reduce.layout.size());
            }
        }
        Ok(())
    }

    fn fence(&self) -> Result<()> {
        Ok(())
    }
}
