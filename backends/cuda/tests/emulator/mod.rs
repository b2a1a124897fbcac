//! A device without a GPU: g++ compiles the CUDA backend's generated code behind a shim, with UBSan, and runs it in
//! host memory. Each NVRTC that `GRANUM_TEST_NVRTC` lists, like `PATH`, must also accept the real source.

use std::alloc::{self, Layout as MemoryLayout};
use std::collections::HashMap;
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

type Entry = unsafe extern "C" fn(*const *const u8);

/// Compiles a kernel once. Its lock guards the shim's jump buffer.
fn compiled(source: &Source) -> Result<Arc<OnceLock<Result<Mutex<Entry>>>>> {
    type Cell = Arc<OnceLock<Result<Mutex<Entry>>>>;
    static KERNELS: LazyLock<Mutex<HashMap<String, Cell>>> = LazyLock::new(Mutex::default);
    let cell = Arc::clone(KERNELS.lock().unwrap().entry(source.text()).or_default());
    let built = cell.get_or_init(|| {
        COMPILERS.iter().try_for_each(|compiler| compiler.kernel(source).map(drop))?;
        let (folder, body) = (tempfile::tempdir().unwrap(), source.with_skeleton(include_str!("skeleton.hpp")));
        let (file, library) = (folder.path().join("kernel.cpp"), folder.path().join("kernel.so"));
        let call = format!("extern \"C\" void granum_enter(const void* const* parameters) {{ enter({}, parameters); }}", source.name);
        std::fs::write(&file, format!("{}{body}{call}", include_str!("shim.hpp"))).unwrap();
        let flags = "-std=c++17 -w -shared -fPIC -ffp-contract=off -fno-strict-aliasing -fsanitize=undefined,float-cast-overflow \
                     -fno-sanitize=pointer-overflow -fno-sanitize-recover=all";
        let output = Command::new("g++").args(flags.split(' ')).arg(&file).arg("-o").arg(&library).output().unwrap();
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            return Err(Error::new(ErrorKind::Backend, format_args!("g++ rejected {}:\n{log}", folder.keep().display())));
        }
        // SAFETY: the library was just built with this entry point, and is never unloaded.
        Ok(Mutex::new(unsafe { *Box::leak(Box::new(libloading::Library::new(&library).unwrap())).get("granum_enter").unwrap() }))
    });
    built.as_ref().map_err(Clone::clone)?;
    Ok(cell)
}

// SAFETY: launches run the generated code to its end, in memory that stays allocated until it is dropped.
unsafe impl Device for Emulator {
    fn name(&self) -> &str {
        "emulated"
    }

    fn preferred_layout(&self) -> Layout {
        Layout::ColumnMajor
    }

    fn allocate(self: Arc<Self>, label: &str, layout: MemoryLayout, _zeroed: bool) -> Result<Box<dyn Memory>> {
        let layout = MemoryLayout::from_size_align(layout.size().max(1), layout.align().max(16)).unwrap();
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
        let words = source.launch_words(
            launch,
            Addresses { state: state_address, skip: state_address, mailbox: mailbox_address, ..Addresses::default() },
        );
        let parameters = Vec::from_iter([words.as_ptr().cast()].into_iter().chain(arguments.addresses()));
        let label =
            |id| views.iter().find(|view| view.id() == id).map(|view| view.label().to_owned()).unwrap_or_default();
        // SAFETY: the parameters are the kernel's, and the reports and the result are what it wrote.
        unsafe {
            kernel.get().unwrap().as_ref().unwrap().lock().unwrap()(parameters.as_ptr());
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
