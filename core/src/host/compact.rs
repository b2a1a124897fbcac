//! Compactions on the host.

use std::mem::{MaybeUninit, transmute_copy};
use std::ops::Range;

use super::chain::{self, GROUP, Pass, Sums};
use super::driver::{Job, on_host};
use super::prefetch::Streams;
use crate::backend::Executor;
use crate::domain::Bounds;
use crate::kernel::{Proof, Run, Site};
use crate::reach::Reach;
use crate::types::Type;
use crate::view::Header;
use crate::{Element, Result, Space, View};

/// Stores as many of the kernel's values as fit, and counts them all.
#[inline]
pub(crate) fn compact<T: Element, S: Space, B: Run<usize, Result = Option<T>>>(
    executor: &dyn Executor,
    label: &str,
    bounds: &Bounds<usize>,
    output: &mut View<T, 1, S>,
    body: &B,
) -> Result<usize> {
    if bounds.len == 0 {
        return Ok(0);
    }
    on_host(label, executor, output.allocation())?;
    let pass = Compacting(output.header, Streams::of(output.len(), &output.as_view(), &()));
    chain::run(executor, label, &pass, &Job::new(executor, label, bounds, Marking::of(body))?)
}

/// Whether this is a number of 4 or 8 bytes.
pub(super) const fn is_word<T: Element>() -> bool {
    matches!(T::TYPE, Type::Scalar(_)) && matches!(size_of::<T>(), 4 | 8)
}

/// What a kernel has returned. A word is stored whether it is kept or not, so that the kernel's loop vectorises.
#[derive(Clone, Copy)]
#[repr(C)]
union Marked<T: Copy> {
    /// For a word: the value, and all ones if it is kept or else zero.
    word: [T; 2],
    other: Option<T>,
}

impl<T: Element> Marked<T> {
    #[inline(always)]
    fn new(item: Option<T>) -> Self {
        if const { !is_word::<T>() } {
            return Self { other: item };
        }
        // SAFETY: any bits are a word.
        let word = |bits: u64| unsafe { transmute_copy::<u64, T>(&bits) };
        Self { word: [item.unwrap_or(word(0)), word(0u64.wrapping_sub(item.is_some().into()))] }
    }

    #[inline(always)]
    fn get(&self) -> (MaybeUninit<T>, bool) {
        // SAFETY: `new` has set this field.
        unsafe {
            if const { is_word::<T>() } {
                (MaybeUninit::new(self.word[0]), transmute_copy::<T, u32>(&self.word[1]) != 0)
            } else {
                (self.other.map_or(MaybeUninit::uninit(), MaybeUninit::new), self.other.is_some())
            }
        }
    }
}

/// A kernel whose results are marked.
#[repr(transparent)]
struct Marking<B>(B);

impl<B> Marking<B> {
    fn of(body: &B) -> &Self {
        // SAFETY: the wrapper is transparent.
        unsafe { &*std::ptr::from_ref(body).cast() }
    }
}

// SAFETY: forwards to the kernel.
unsafe impl<T: Element, B: Run<usize, Result = Option<T>>> Run<usize> for Marking<B> {
    type Result = Marked<T>;
    type Captures = B::Captures;
    type Outputs = B::Outputs;

    fn captures(&self) -> &B::Captures {
        self.0.captures()
    }

    fn outputs(&self) -> &B::Outputs {
        self.0.outputs()
    }

    fn site(&self) -> &Site {
        self.0.site()
    }

    fn narrow(&self, reach: &mut Reach<'_>) {
        self.0.narrow(reach);
    }

    #[inline(always)]
    unsafe fn run(&self, captures: &B::Captures, index: usize, outputs: &mut B::Outputs, proof: Proof) -> Marked<T> {
        // SAFETY: the caller's duties are the same.
        Marked::new(unsafe { self.0.run(captures, index, outputs, proof) })
    }
}

struct Compacting<T>(Header<T, 1>, Streams);

impl<T: Element> Pass for Compacting<T> {
    type Item = Marked<T>;
    type Held = T;
    type Total = usize;

    fn identity(&self) -> usize {
        0
    }

    fn combine(&self, left: usize, right: usize) -> usize {
        left + right
    }

    fn output(&self) -> &Streams {
        &self.1
    }

    #[inline]
    fn absorb(&self, items: &[Marked<T>], _: usize, held: &mut [MaybeUninit<T>; GROUP]) -> usize {
        #[cfg(target_arch = "x86_64")]
        if super::avx512::suits::<T>() && items.len() == GROUP {
            // SAFETY: the type suits, so these are marked words.
            return unsafe { super::avx512::compress(items.as_ptr().cast(), held) };
        }
        // Storing every item, kept or not, leaves no branch to mispredict.
        let mut count = 0;
        for (value, is_kept) in items.iter().map(Marked::get) {
            held[count % GROUP] = value;
            count += usize::from(is_kept);
        }
        count
    }

    #[inline]
    unsafe fn emit(&self, _: Range<usize>, held: &[MaybeUninit<T>; GROUP], sums: &Sums<usize>) -> usize {
        let first = sums.tiles + sums.groups;
        let count = sums.own.min(self.0.extents[0].saturating_sub(first));
        let ([stride], data) = (self.0.strides, self.0.data);
        // SAFETY: `absorb` has set these values, and their places lie in the output, after those of earlier groups.
        unsafe {
            if stride == 1 && count > 0 {
                data.add(first).copy_from_nonoverlapping(held.as_ptr().cast(), count);
            } else {
                (0..count).for_each(|k| *data.offset((first + k) as isize * stride) = held[k].assume_init());
            }
        }
        first + count
    }
}
