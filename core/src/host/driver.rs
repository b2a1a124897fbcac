//! The loop over a kernel's indices.
//!
//! A kernel has two forms. The *fast* one assumes that every view has stride 1 along its last axis and that accesses
//! at an index plus a constant are in range; it is compiled for each instruction set. The *general* one assumes
//! nothing, and takes the launches and the fringes of launches that the fast one cannot. An optimised kernel with several
//! axes has a second fast form, *across*, in which first axes have stride 1 and the first index runs fastest.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::fault::Outcome;
use super::prefetch::Streams;
use super::vectorized;
use crate::backend::{Allocation, Backend, Cost, Executor, Tasks, foreign_view};
use crate::domain::{Bounds, following, reversed};
use crate::kernel::{Proof, Run};
use crate::launch::{Admission, MAX_CAPTURED, admit};
use crate::reach::Dense;
use crate::team::{Buffers, HOST_SCRATCH};
use crate::types::{Cursor, UnitStrides, ViewVisitor};
use crate::{Coordinates, DeviceType, Result, direct};

/// Runs a kernel over consecutive positions from the given index, one for each place for a result.
/// The places are a raw slice: if they could not alias a view, a kernel that only reads one would become a slow `memcpy`.
type Loop<I, T> = unsafe fn(*const (), &Bounds<I>, I, *mut [MaybeUninit<T>]);

/// The forms of a kernel.
const GENERAL: u8 = 0;
pub(super) const FAST: u8 = 1;
const ACROSS: u8 = 2;

/// A launch that is ready to run, with the kernel's type erased.
pub(super) struct Job<'a, I, T> {
    pub(super) body: *const (),
    pub(super) bounds: Bounds<I>,
    pub(super) cost: &'a Cost,
    /// Where the fast form applies.
    safe: (I, I),
    dense: Dense,
    pub(super) streams: Streams<I>,
    fast: Loop<I, T>,
    general: Loop<I, T>,
    /// The fast form of the reversed job and where it applies, if that job suits memory better.
    across: Option<(Loop<I, T>, (I, I))>,
    borrow: PhantomData<&'a ()>,
}

// SAFETY: `Run` allows calls from many threads.
unsafe impl<I, T> Sync for Job<'_, I, T> {}

struct Inspection<'a> {
    label: &'a str,
    executor: &'a dyn Executor,
    unit: UnitStrides,
    result: Result<()>,
}

impl ViewVisitor for Inspection<'_> {
    #[inline(always)]
    fn visit(&mut self, allocation: &Allocation, unit: UnitStrides) {
        self.unit = UnitStrides { first: self.unit.first & unit.first, last: self.unit.last & unit.last };
        if let refusal @ Err(_) = on_host(self.label, self.executor, allocation) {
            self.result = refusal;
        }
    }
}

/// Refuses a view in a device's memory.
#[inline(always)]
pub(crate) fn on_host(label: &str, executor: &dyn Executor, allocation: &Allocation) -> Result<()> {
    match allocation.backend() {
        Backend::Host(_) => Ok(()),
        Backend::Device(_) => Err(foreign_view(label, executor.name(), allocation)),
    }
}

impl<'a, I: Coordinates, T> Job<'a, I, T> {
    #[inline]
    pub(super) fn new<B: Run<I, Result = T>>(
        executor: &dyn Executor,
        label: &str,
        bounds: &Bounds<I>,
        body: &'a B,
    ) -> Result<Self> {
        let unit = UnitStrides { first: true, last: true };
        let mut inspection = Inspection { label, executor, unit, result: Ok(()) };
        body.captures().visit_views(&mut inspection);
        body.outputs().visit_views(&mut inspection);
        inspection.result?;
        let Admission { safe, dense, prefers_first_axis, .. } = admit(label, bounds, body, HOST_SCRATCH, None)?;
        let (unit, nowhere) = (inspection.unit, (bounds.start, bounds.start));
        let mut job = Self {
            body: std::ptr::from_ref(body).cast(),
            bounds: *bounds,
            dense,
            streams: Streams::none(bounds.end),
            cost: &body.site().cost,
            safe: if unit.last { safe } else { nowhere },
            fast: fast::<I, T, B>,
            general: general::<I, T, B>,
            across: None,
            borrow: PhantomData,
        };
        if const { I::RANK > 1 } && unit.last && dense.row_major {
            job.flatten();
        } else if const { I::RANK > 1 } && prefers_first_axis {
            job.across = Some(if const { I::RANK > 1 && !cfg!(debug_assertions) } && unit.first {
                (across::<I, T, B>, safe)
            } else {
                (job.general, nowhere)
            });
        }
        if const { size_of::<T>() > 0 } && (I::RANK == 1 || job.across.is_some()) {
            job.streams = Streams::of(bounds.end, body.captures(), body.outputs());
        }
        Ok(job)
    }

    /// Asks for the memory that these positions are likely to read, or for what lies `LEAD` bytes further on.
    #[inline]
    pub(super) fn prefetch<const LEAD: usize>(&self, positions: Range<usize>) {
        if const { I::RANK == 1 } && positions.start < self.bounds.len {
            self.streams.prefetch::<LEAD>(self.bounds.index(positions.start), positions.len());
        }
    }

    /// The same job with the kernel's first axis running fastest, if that suits memory better.
    #[inline]
    pub(super) fn reversed(&self) -> Option<Self> {
        let (fast, (start, end)) = self.across.filter(|_| const { I::RANK > 1 })?;
        let (bounds, safe) = (self.bounds.reversed(), (reversed(start), reversed(end)));
        Some(Self { bounds, safe, fast, across: None, ..*self })
    }

    /// Lets the job run in whatever order suits memory.
    #[inline]
    pub(super) fn free_order(&mut self) {
        if const { I::RANK > 1 } && self.dense.column_major {
            self.flatten();
        } else if let Some(reversed) = self.reversed() {
            *self = reversed;
        }
    }

    /// Makes the launch one long row, in which the fast form meets the elements of dense views in the order of memory.
    #[inline]
    fn flatten(&mut self) {
        self.bounds.end.as_mut_slice().fill(1);
        self.bounds.end.as_mut_slice()[I::RANK - 1] = self.bounds.len;
        (self.safe, self.across) = ((self.bounds.start, self.bounds.end), None);
    }

    /// Runs the positions from `first`, one for each element of `results`.
    ///
    /// # Safety
    /// These positions are in the launch, and no other call has them.
    #[inline]
    pub(super) unsafe fn map(&self, first: usize, results: &mut [MaybeUninit<T>]) {
        let _scratch = self.bounds.team.map(|_| Buffers::new());
        // SAFETY: the caller's duties are the same.
        unsafe { self.map_from(self.bounds.index(first), results) }
    }

    /// The same from an index, with any scratch in place.
    ///
    /// # Safety
    /// As for `map`.
    #[inline(always)]
    pub(super) unsafe fn map_from(&self, index: I, results: &mut [MaybeUninit<T>]) {
        // SAFETY: the fast form runs only in the safe box, and `new` checked the rest of what `Run::run` asks.
        unsafe {
            if self.safe == (self.bounds.start, self.bounds.end) {
                (self.fast)(self.body, &self.bounds, index, results);
            } else {
                self.map_with_fringes(self.bounds.position(index), results);
            }
        }
    }

    /// Whether the iterations may take long enough to repay storing their results.
    pub(super) fn is_heavy(&self) -> bool {
        const NANOSECONDS: f32 = 30.0;
        self.cost.get().is_none_or(|cost| cost > NANOSECONDS)
    }

    /// Runs every position, sharing out single iterations, and stores the results.
    pub(super) fn results(&self, executor: &dyn Executor, label: &str) -> Result<Box<[T]>> {
        let mut results = Box::new_uninit_slice(self.bounds.len);
        // SAFETY: there is room for every result, and success means that each was stored.
        unsafe { map_all(executor, label, self, results.as_mut_ptr()).map(|()| results.assume_init()) }
    }

    /// How many positions from this index lie in its row and suit the fast form.
    #[inline]
    pub(super) fn fast_run(&self, index: I) -> usize {
        let (index, start, end) = (index.as_slice(), self.safe.0.as_slice(), self.safe.1.as_slice());
        let safe = !self.bounds.reversed && (0..I::RANK).all(|axis| (start[axis]..end[axis]).contains(&index[axis]));
        if safe { end[I::RANK - 1] - index[I::RANK - 1] } else { 0 }
    }

    unsafe fn map_with_fringes(&self, mut position: usize, mut results: &mut [MaybeUninit<T>]) {
        /// Shorter runs do not repay the calls that set them apart.
        const SHORTEST_FAST_RUN: usize = 32;
        let (last, start, end) = (I::RANK - 1, self.safe.0.as_slice(), self.safe.1.as_slice());
        while !results.is_empty() {
            let index = self.bounds.index(position);
            let (at, row_end) = (index.as_slice()[last], self.bounds.end.as_slice()[last]);
            let safe_row = (0..last).all(|axis| (start[axis]..end[axis]).contains(&index.as_slice()[axis]));
            let (form, len) = if end[last].saturating_sub(start[last]) < SHORTEST_FAST_RUN {
                (self.general, results.len())
            } else if !safe_row || at >= end[last] {
                (self.general, row_end - at)
            } else if at < start[last] {
                (self.general, start[last] - at)
            } else {
                (self.fast, end[last] - at)
            };
            let (run, rest) = results.split_at_mut(len.min(results.len()));
            // SAFETY: as in `map_from`.
            unsafe { form(self.body, &self.bounds, index, run) };
            (position, results) = (position + run.len(), rest);
        }
    }
}

vectorized! {
    unsafe fn fast<I: Coordinates, T, B: Run<I, Result = T>>(body: *const (), bounds: &Bounds<I>, index: I, results: *mut [MaybeUninit<T>]) {
        // SAFETY: the caller's duties are the same.
        unsafe { rows::<I, B, FAST>(&*body.cast(), bounds, index, results) }
    }
}

vectorized! {
    unsafe fn across<I: Coordinates, T, B: Run<I, Result = T>>(body: *const (), bounds: &Bounds<I>, index: I, results: *mut [MaybeUninit<T>]) {
        // SAFETY: the caller's duties are the same.
        unsafe { rows::<I, B, ACROSS>(&*body.cast(), bounds, index, results) }
    }
}

unsafe fn general<I: Coordinates, T, B: Run<I, Result = T>>(
    body: *const (),
    bounds: &Bounds<I>,
    index: I,
    results: *mut [MaybeUninit<T>],
) {
    // SAFETY: the caller's duties are the same.
    unsafe { rows::<I, B, GENERAL>(&*body.cast(), bounds, index, results) }
}

/// Room for what a kernel captures.
#[repr(align(64))]
struct Buffer(#[expect(dead_code, reason = "reached through a cursor")] [u8; MAX_CAPTURED]);

/// Calls `work` with copies of a kernel's captures and outputs, which the optimiser can keep in registers.
///
/// # Safety
/// A `Job` has accepted the kernel, and has found the unit strides of its form or has flattened it.
#[inline(always)]
pub(super) unsafe fn localized<I, B: Run<I>, const FORM: u8>(
    body: &B,
    work: impl FnOnce(&B::Captures, &mut B::Outputs),
) {
    let (mut near, mut far) = (MaybeUninit::<Buffer>::uninit(), MaybeUninit::<Buffer>::uninit());
    let near = &mut Cursor { base: near.as_mut_ptr().cast(), used: 0 };
    let far = &mut Cursor { base: far.as_mut_ptr().cast(), used: 0 };
    let (mut captures, mut outputs) = (MaybeUninit::<B::Captures>::uninit(), MaybeUninit::<B::Outputs>::uninit());
    // SAFETY: the copies are never dropped, `Job::new` checked the views, and `admit` bounds the size.
    unsafe {
        captures.as_mut_ptr().copy_from_nonoverlapping(body.captures(), 1);
        outputs.as_mut_ptr().copy_from_nonoverlapping(body.outputs(), 1);
        let unit = const { UnitStrides { first: FORM == ACROSS, last: FORM == FAST } };
        B::Captures::localize(captures.as_mut_ptr(), near, far, unit);
        B::Outputs::localize(outputs.as_mut_ptr(), near, far, unit);
        work(captures.assume_init_ref(), outputs.assume_init_mut());
    }
}

/// The index `k` places further along the last axis.
///
/// # Safety
/// That index is in the launch.
#[inline(always)]
pub(super) unsafe fn further<I: Coordinates>(mut index: I, k: usize) -> I {
    // SAFETY: an index is `RANK` words, and no index of a launch overflows.
    unsafe {
        let last = direct::exclusive(direct::offset(&raw mut index as *mut usize, const { I::RANK as isize - 1 }));
        *last = direct::sum(*last, k);
    }
    index
}

#[inline(always)]
unsafe fn rows<I: Coordinates, B: Run<I>, const FORM: u8>(
    body: &B,
    bounds: &Bounds<I>,
    index: I,
    results: *mut [MaybeUninit<B::Result>],
) {
    // SAFETY: the caller's duties are the same.
    unsafe {
        localized::<I, B, FORM>(
            body,
            #[inline(always)]
            |captures, outputs| {
                walk::<I, B, FORM>(body, captures, outputs, bounds, index, results);
            },
        );
    }
}

#[inline(always)]
unsafe fn walk<I: Coordinates, B: Run<I>, const FORM: u8>(
    body: &B,
    captures: &B::Captures,
    outputs: &mut B::Outputs,
    bounds: &Bounds<I>,
    mut index: I,
    results: *mut [MaybeUninit<B::Result>],
) {
    let (last, start, end, is_reversed) = (I::RANK - 1, bounds.start, bounds.end, bounds.reversed);
    let (mut out, mut left) = (results.cast::<MaybeUninit<B::Result>>(), results.len());
    loop {
        let first = index.as_slice()[last];
        let len = if I::RANK == 1 { left } else { left.min(end.as_slice()[last] - first) };
        let mut k = 0;
        while k < len {
            // SAFETY: the index stays in the launch and `out` within `results`; the rest is the caller's duty.
            unsafe {
                let mut at = further(index, k);
                if const { FORM == ACROSS } || const { FORM == GENERAL && I::RANK > 1 } && is_reversed {
                    at = reversed(at);
                }
                let result = body.run(captures, at, outputs, Proof(const { FORM != GENERAL }));
                if const { size_of::<B::Result>() > 0 } {
                    *direct::exclusive(direct::offset(out, k as isize)) = MaybeUninit::new(result);
                }
                k = direct::sum(k, 1);
            }
        }
        (out, left) = (out.wrapping_add(len), left - len);
        if left == 0 {
            return;
        }
        index.as_mut_slice()[last] = end.as_slice()[last] - 1;
        index = following(index, start, end);
    }
}

/// Runs a kernel over its whole launch.
#[inline]
pub(crate) fn for_each<I: Coordinates, B: Run<I, Result = ()>>(
    executor: &dyn Executor,
    label: &str,
    bounds: &Bounds<I>,
    body: &B,
) -> Result<()> {
    if bounds.len == 0 {
        return Ok(());
    }
    let mut job = Job::new(executor, label, bounds, body)?;
    job.free_order();
    // SAFETY: `()` takes no room.
    unsafe { map_all(executor, label, &job, std::ptr::dangling_mut()) }
}

/// Runs every position of a job.
///
/// # Safety
/// `results` has room for the result of each.
unsafe fn map_all<I: Coordinates, T>(
    executor: &dyn Executor,
    label: &str,
    job: &Job<'_, I, T>,
    results: *mut MaybeUninit<T>,
) -> Result<()> {
    let (outcome, results) = (Outcome::new(label), Disjoint(results));
    // SAFETY: the executor hands out each position once.
    let run = |span: Range<usize>| outcome.guard(|| unsafe { job.map(span.start, results.slice(span)) });
    executor.execute(&Tasks { count: job.bounds.len, iterations: job.bounds.len, cost: job.cost, run: &run });
    outcome.finish()
}

/// An array that threads write in disjoint parts.
pub(super) struct Disjoint<T>(pub(super) *mut T);

// SAFETY: no two threads reach the same element.
unsafe impl<T> Sync for Disjoint<T> {}

impl<T> Disjoint<T> {
    /// # Safety
    /// The part is within the array, and nobody else has it.
    #[inline(always)]
    pub(super) unsafe fn slice<'a>(&self, part: Range<usize>) -> &'a mut [T] {
        // SAFETY: the caller vouches for the part.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(part.start), part.len()) }
    }
}
