//! The backend's own radix sort, whose kernels are in `sort.cu`.

use std::sync::Arc;

use cudarc::driver::sys;
use granum_core::Result;
use granum_core::backend::{AfterFault, Column, SortPlan, element_alignment};
use granum_core::ir::ScalarType;

use crate::gpu::{Checked, Kernel};
use crate::instance::{Instance, memory, use_of};
use crate::memory::Block;
use crate::queue::Submission;

const DIGITS: usize = 256;
const THREADS: usize = 384;
/// The shared memory of a block apart from its tile, at most.
const BOOKKEEPING: usize = THREADS / 32 * DIGITS * 4 + DIGITS * 8 + 256;
/// The keys that a block of the counting kernel takes at a time, and the most such blocks.
const COUNTED: usize = 8 * THREADS;
const COUNTING_BLOCKS: usize = 1024;

/// What the kernels of a sort are compiled for.
#[derive(Clone, Copy)]
pub struct SortShape {
    /// The type of the keys.
    pub key: ScalarType,
    /// The size of a value, which may be zero.
    pub value: usize,
    /// Whether a stride differs from 1.
    pub strided: bool,
    /// Whether there are 2^30 keys or more.
    pub long: bool,
    /// The most shared memory that a block of this GPU can have.
    pub max_shared: usize,
}

impl SortShape {
    /// The names of the kernel that counts and of the one that makes a pass.
    pub const KERNELS: [&str; 2] = ["granum_sort_count", "granum_sort_pass"];
    /// The options that they need.
    pub const OPTIONS: [&str; 1] = ["--device-int128"];

    /// The size of the words in which a value moves, and their number.
    fn words(self) -> (usize, usize) {
        let word = element_alignment(self.value);
        (word, self.value / word)
    }

    /// The shared memory for an element of a tile: its key, in whose place a value of one word follows, and its origin.
    fn staged(self) -> usize {
        let (word, words) = self.words();
        self.key.size().max(if words == 1 { word } else { 0 }) + if words > 0 { 2 } else { 0 }
    }

    /// The elements of a thread: as many as let two blocks share a multiprocessor's registers and shared memory.
    fn items(self) -> usize {
        let in_registers = match self.staged() {
            1 => 40,
            2 | 4 if self.value == 0 => 32,
            ..=8 => 22,
            9..=10 => 16,
            _ => 9,
        };
        in_registers.min(((self.max_shared / 2).max(48 << 10) - BOOKKEEPING) / (THREADS * self.staged()))
    }

    fn tile(self) -> usize {
        THREADS * self.items()
    }

    fn shared(self) -> usize {
        self.tile() * self.staged() + BOOKKEEPING
    }

    /// The source of one of the [`KERNELS`](Self::KERNELS).
    pub fn source(self, kernel: &str) -> String {
        let plain = ["unsigned char", "unsigned short", "unsigned", "unsigned long long"];
        let of_size = |size: usize, widest| plain.get(size.ilog2() as usize).copied().unwrap_or(widest);
        let ((word, words), items, strided) = (self.words(), self.items(), self.strided);
        let (key, word, count) =
            (of_size(self.key.size(), "unsigned __int128"), of_size(word, "uint4"), plain[2 + usize::from(self.long)]);
        let (signed, float) = (matches!(self.key, ScalarType::Signed(_)), matches!(self.key, ScalarType::Float(_)));
        format!(
            "#define {} 1\ntypedef {key} Key;\ntypedef {word} Word;\ntypedef {count} Count;\n\
             constexpr bool SIGNED = {signed}, FLOAT = {float}, STRIDED = {strided};\n\
             constexpr unsigned WORDS = {words}, THREADS = {THREADS}, ITEMS = {items}, SHARED_BYTES = {};\n{}",
            kernel.to_uppercase(),
            self.shared(),
            include_str!("device/sort.cu")
        )
    }

    fn compile(self, instance: &Instance, kernel: usize) -> Result<Arc<Kernel>> {
        let (signed, float) = (matches!(self.key, ScalarType::Signed(_)), matches!(self.key, ScalarType::Float(_)));
        let [signed, float, strided, long] = [signed, float, self.strided, self.long].map(usize::from);
        // A generated kernel's key starts with the address of a function.
        let (key, name) =
            ([0, kernel, self.key.size(), signed, float, self.value, strided, long], Self::KERNELS[kernel]);
        instance.gpu().kernel(&key, |compiler| {
            Ok((name.to_owned(), compiler.text(name, &self.source(name), &Self::OPTIONS)?, None))
        })
    }
}

/// Queues a sort.
///
/// # Safety
/// The plan was made for this instance.
pub(crate) unsafe fn sort(instance: &Instance, plan: &SortPlan<'_>) -> Result<()> {
    let (len, values) = (plan.len, plan.values.filter(|values| values.size > 0));
    // Passes go back and forth between the views and a spare, and end in the views. Three take a second spare, and any
    // other odd number a last pass whose digits are all equal, which is only a copy.
    let digits = (plan.bits as usize).div_ceil(8);
    let (passes, places) = if digits == 3 { (3, 3) } else { (digits.next_multiple_of(2), 2) };
    if len == 0 || passes == 0 {
        return Ok(());
    }
    let columns = || [plan.keys].into_iter().chain(values);
    let (value, strided) = (values.map_or(0, |values| values.size), columns().any(|column| column.stride != 1));
    let shape =
        SortShape { key: plan.key, value, strided, long: len >= 1 << 30, max_shared: instance.gpu().max_scratch };
    let (count, pass) = (SortShape { value: 0, ..shape }.compile(instance, 0)?, shape.compile(instance, 1)?);

    instance.gpu().enter()?;
    let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    // SAFETY: the function is never unloaded.
    unsafe { sys::cuFuncSetAttribute(pass.function, limit, shape.shared() as i32) }.doing("allow shared memory")?;

    // These are freed after the kernels, in stream order.
    let block = |size, zeroed| Block::new(instance.stream(), "sort scratch", size, zeroed);
    let spare = |_| Ok([block(len * plan.keys.size, false)?, block(len * value, false)?]);
    let spares = (1..places).map(spare).collect::<Result<Vec<_>>>()?;
    let (tiles, row) = (len.div_ceil(shape.tile()), DIGITS * if shape.long { 8 } else { 4 });
    let counters = block((passes + 1 + tiles) * row, true)?;
    let [totals, tickets, notices] = [0, passes, passes + 1].map(|rows| counters.address + (rows * row) as u64);
    let side = |column: Column<'_>| [column.data.addr() as u64, column.stride as u64];
    let mut sides = vec![[side(plan.keys), values.map_or([0, 0], side)]];
    sides.extend(spares.iter().map(|spare| spare.each_ref().map(|block| [block.address, 1])));

    let uses = Vec::from_iter(columns().map(|column| use_of(column.allocation, memory(column.allocation), true)));
    let homes = columns().map(|column| &*memory(column.allocation).home);
    let others = Vec::from_iter(homes.filter(|home| !std::ptr::eq(*home, instance)));
    others.iter().try_for_each(|other| other.queue(|queue| queue.settle()))?;
    let counting = (&count, len.div_ceil(COUNTED).min(COUNTING_BLOCKS), 0, passes);
    let sweeps = (0..passes).map(|number| (&pass, tiles, shape.shared(), number));
    instance.queue(|queue| {
        let queued = [counting].into_iter().chain(sweeps).try_for_each(|(kernel, blocks, shared, number)| {
            // Any submission may come upon a fault and clear the skip flag. The rest must then not be queued.
            queue.journal.admit(&uses, AfterFault::Skip)?;
            let mut words = vec![queue.next(AfterFault::Skip).1.skip, len as u64, number as u64];
            words.extend([sides[number % places], sides[(number + 1) % places]].as_flattened().as_flattened());
            words.extend([totals, tickets, notices]);
            let submission = Submission {
                label: plan.label,
                kernel: Arc::clone(kernel),
                early: false,
                grid: [blocks as u32, 1, 1],
                block: [THREADS as u32, 1],
                shared,
                parameters: &mut [words.as_mut_ptr().cast()],
                after_fault: AfterFault::Skip,
            };
            // SAFETY: the words are the kernel's plan, which covers exactly the views and the scratch.
            unsafe { queue.submit(submission, &mut uses.clone()) }
        });
        // Another instance's views are free for it only when every queued pass has ended.
        if others.is_empty() { queued } else { queued.and(queue.wait()) }
    })
}
