//! Copies between host views of any layout.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::driver::Disjoint;
use crate::backend::{CopyAxis, CopyPlan, Cost, Executor, Tasks};

/// The edge of a transposed tile, in elements.
const TILE: usize = 64;
/// The bytes in a cache line.
const LINE: usize = 64;
/// The most elements in one item of a copy that does not transpose.
const RUN: usize = 1 << 14;
/// A transposition of this many bytes would not stay in the cache, so it writes past it.
const UNCACHED: usize = 16 << 20;

/// # Safety
/// Both sides of the plan are in host memory.
pub(crate) unsafe fn copy(executor: &dyn Executor, plan: &CopyPlan<'_>) {
    static COSTS: [Cost; 2] = [Cost::new(), Cost::new()];
    const SINGLE: CopyAxis = CopyAxis { extent: 1, to: 0, from: 0 };
    let mut outer = plan.axes.clone();
    let inner = outer.pop().unwrap_or(SINGLE);
    // The axis along which the source runs fastest, if that is another one, makes tiles with the inner axis.
    let fastest = (0..outer.len()).min_by_key(|&axis| outer[axis].from.abs());
    let across = fastest.filter(|&axis| outer[axis].from.abs() < inner.from.abs()).map(|axis| outer.remove(axis));
    let transposes = across.is_some();
    let (across, width) = match across {
        Some(across) => (across, TILE),
        None => (outer.pop().unwrap_or(SINGLE), RUN),
    };
    let height = (if transposes { TILE * TILE } else { RUN } / inner.extent.min(width)).max(1);
    let (columns, rows) = (inner.extent.div_ceil(width), across.extent.div_ceil(height));
    let count = columns * rows * outer.iter().map(|axis| axis.extent).product::<usize>();
    let (to, from) = (Disjoint(plan.to), Disjoint(plan.from.cast_mut()));
    let size = plan.element.size();
    let uncached = plan.len() * size >= UNCACHED;
    let run = |items: Range<usize>| {
        let (to, from) = (&to, &from);
        for item in items {
            let (mut to, mut from) = (to.0, from.0.cast_const());
            let mut advance = |axis: &CopyAxis, index: usize| {
                to = to.wrapping_offset(axis.to * index as isize);
                from = from.wrapping_offset(axis.from * index as isize);
            };
            let (column, row, mut rest) =
                (item % columns * width, item / columns % rows * height, item / columns / rows);
            advance(&inner, column);
            advance(&across, row);
            for axis in outer.iter().rev() {
                advance(axis, rest % axis.extent);
                rest /= axis.extent;
            }
            let inner = CopyAxis { extent: width.min(inner.extent - column), ..inner };
            let across = CopyAxis { extent: height.min(across.extent - row), ..across };
            // SAFETY: the block lies within both views, and each item is a different block.
            unsafe {
                match size {
                    1 => block::<1>(to, from, across, inner, size, uncached),
                    2 => block::<2>(to, from, across, inner, size, uncached),
                    4 => block::<4>(to, from, across, inner, size, uncached),
                    8 => block::<8>(to, from, across, inner, size, uncached),
                    16 => block::<16>(to, from, across, inner, size, uncached),
                    _ => block::<0>(to, from, across, inner, size, uncached),
                }
            }
        }
        #[cfg(target_arch = "x86_64")]
        if uncached {
            // SAFETY: every x86-64 processor has this instruction. It orders the stores of `write_line`.
            unsafe { std::arch::x86_64::_mm_sfence() };
        }
    };
    executor.execute(&Tasks { count, iterations: plan.len() * size, cost: &COSTS[usize::from(transposes)], run: &run });
}

/// Copies a two-dimensional block of elements of `SIZE` bytes, or of `size` bytes if that is 0.
unsafe fn block<const SIZE: usize>(
    to: *mut u8,
    from: *const u8,
    across: CopyAxis,
    inner: CopyAxis,
    size: usize,
    uncached: bool,
) {
    let size = if SIZE == 0 { size } else { SIZE };
    let at = |base: *const u8, stride: isize, index: usize| base.wrapping_offset(stride * index as isize);
    // SAFETY: every address is that of an element of the block, or lies within the tile.
    unsafe {
        if SIZE > 0
            && across.from == SIZE as isize
            && inner.to == SIZE as isize
            && across.extent <= TILE
            && inner.extent <= TILE
        {
            // Going through a dense tile reads and writes whole cache lines once, whatever the strides do to the cache.
            let mut tile = [[MaybeUninit::<[u8; SIZE]>::uninit(); TILE]; TILE];
            for (column, line) in tile[..inner.extent].iter_mut().enumerate() {
                at(from, inner.from, column).copy_to_nonoverlapping(line.as_mut_ptr().cast(), across.extent * SIZE);
            }
            for row in 0..across.extent {
                let to = at(to, across.to, row).cast_mut().cast::<MaybeUninit<[u8; SIZE]>>();
                let columns = &tile[..inner.extent];
                let mut done = 0;
                if uncached && to.addr().is_multiple_of(SIZE) {
                    let head = (to.addr().wrapping_neg() % LINE / SIZE).min(columns.len());
                    columns[..head].iter().enumerate().for_each(|(k, column)| to.add(k).write(column[row]));
                    done = head;
                    for line in columns[head..].chunks_exact(LINE / SIZE) {
                        write_line(to.add(done), |k| line[k][row]);
                        done += line.len();
                    }
                }
                (done..columns.len()).for_each(|k| to.add(k).write(columns[k][row]));
            }
            return;
        }
        for row in 0..across.extent {
            let (to, from) = (at(to, across.to, row), at(from, across.from, row));
            if inner.to == size as isize && inner.from == size as isize {
                from.copy_to_nonoverlapping(to.cast_mut(), inner.extent * size);
            } else {
                (0..inner.extent)
                    .for_each(|k| at(from, inner.from, k).copy_to_nonoverlapping(at(to, inner.to, k).cast_mut(), size));
            }
        }
    }
}

/// Fills an aligned cache line with `element(k)` for each `k`, where possible without reading it from memory first.
#[inline(always)]
unsafe fn write_line<T>(to: *mut T, element: impl Fn(usize) -> T) {
    let each = 16 / size_of::<T>();
    for first in (0..LINE / size_of::<T>()).step_by(each) {
        // SAFETY: the elements fill 16 bytes of the line, which is the caller's. They may have padding, which only
        // assembly can pass through a vector register.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            {
                let mut part = MaybeUninit::<std::arch::x86_64::__m128i>::uninit();
                (0..each).for_each(|k| part.as_mut_ptr().cast::<T>().add(k).write(element(first + k)));
                std::arch::asm!("movntdq [{}], {}", in(reg) to.add(first), in(xmm_reg) part, options(nostack, preserves_flags));
            }
            #[cfg(not(target_arch = "x86_64"))]
            (first..first + each).for_each(|k| to.add(k).write(element(k)));
        }
    }
}
