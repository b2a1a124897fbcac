//! Scans on the host, in the order of [`Prefixes`](crate::backend::Prefixes).

use std::hint::black_box;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::chain::{self, GROUP, Pass, Sums};
use super::driver::{Job, on_host};
use super::vectorized;
use crate::backend::Executor;
use crate::domain::Bounds;
use crate::kernel::Run;
use crate::scan::RADIX;
use crate::types::{Type, Value};
use crate::view::Header;
use crate::{Element, Reduction, Result, Scan, Space, View};

/// `output` has an element for each iteration.
#[inline]
pub(crate) fn scan<T: Element, R: Reduction<T>, S: Space, B: Run<usize, Result = T>>(
    executor: &dyn Executor,
    label: &str,
    bounds: &Bounds<usize>,
    reducer: &R,
    kind: Scan,
    output: &mut View<R::Partial, 1, S>,
    body: &B,
) -> Result<R::Partial> {
    if bounds.len == 0 {
        return Ok(reducer.identity());
    }
    on_host(label, executor, output.allocation())?;
    let pass = Scanning { reducer: *reducer, kind, output: output.header, item: PhantomData };
    chain::run(executor, label, &pass, &Job::new(executor, label, bounds, body)?)
}

struct Scanning<T: Element, R: Reduction<T>> {
    reducer: R,
    kind: Scan,
    output: Header<R::Partial, 1>,
    item: PhantomData<T>,
}

type Held<P> = [MaybeUninit<P>; GROUP];

impl<T: Element, R: Reduction<T>> Pass for Scanning<T, R> {
    type Item = T;
    type Held = R::Partial;
    type Total = R::Partial;

    fn identity(&self) -> R::Partial {
        self.reducer.identity()
    }

    fn combine(&self, left: R::Partial, right: R::Partial) -> R::Partial {
        self.reducer.combine(left, right)
    }

    #[inline]
    fn absorb(&self, items: &[T], first: usize, held: &mut Held<R::Partial>) -> R::Partial {
        let in_vectors =
            const { !cfg!(debug_assertions) && !R::ORDERED && matches!(R::Partial::TYPE, Type::Scalar(_)) };
        match (items.try_into(), self.kind) {
            (Ok(items), Scan::Inclusive) if in_vectors => doubling::<T, R, true>(&self.reducer, items, first, held),
            (Ok(items), Scan::Exclusive) if in_vectors => doubling::<T, R, false>(&self.reducer, items, first, held),
            (_, Scan::Inclusive) => in_runs::<T, R, true>(&self.reducer, items, first, held),
            (_, Scan::Exclusive) => in_runs::<T, R, false>(&self.reducer, items, first, held),
        }
    }

    #[inline]
    unsafe fn emit(&self, positions: Range<usize>, held: &Held<R::Partial>, sums: &Sums<R::Partial>) {
        // SAFETY: `absorb` has set a value for each position, and the output has an element for each.
        unsafe {
            let (held, [stride]) = (held[..positions.len()].assume_init_ref(), self.output.strides);
            offset::<T, R>(
                &self.reducer,
                held,
                *sums,
                self.output.data.offset(positions.start as isize * stride),
                stride,
            );
        }
    }
}

vectorized! {
    /// Scans a group. Its runs do not wait for each other, so a processor overlaps them.
    fn in_runs<T: Element, R: Reduction<T>, const INCLUSIVE: bool>(reducer: &R, items: &[T], first: usize, held: &mut Held<R::Partial>) -> R::Partial {
        let ((whole, rest), (places, _)) = (items.as_chunks::<RADIX>(), held.as_chunks_mut::<RADIX>());
        let mut runs = reducer.identity();
        for (k, (run, places)) in whole.iter().zip(&mut *places).enumerate() {
            runs = one_run::<T, R, INCLUSIVE>(reducer, run, first + k * RADIX, runs, places);
        }
        if rest.is_empty() {
            return runs;
        }
        one_run::<T, R, INCLUSIVE>(reducer, rest, first + whole.len() * RADIX, runs, &mut places[whole.len()])
    }
}

#[inline(always)]
fn one_run<T: Element, R: Reduction<T>, const INCLUSIVE: bool>(
    reducer: &R,
    run: &[T],
    first: usize,
    earlier: R::Partial,
    places: &mut [MaybeUninit<R::Partial>; RADIX],
) -> R::Partial {
    let mut own = reducer.identity();
    for k in 0..run.len() {
        let through = reducer.combine(own, reducer.lift(run[k], first + k));
        places[k] = MaybeUninit::new(reducer.combine(earlier, if INCLUSIVE { through } else { own }));
        own = through;
    }
    reducer.combine(earlier, own)
}

vectorized! {
    /// Scans a group where the order is free. Each step combines a run with itself, moved twice as far as before.
    fn doubling<T: Element, R: Reduction<T>, const INCLUSIVE: bool>(reducer: &R, items: &[T; GROUP], first: usize, held: &mut Held<R::Partial>) -> R::Partial {
        // The optimiser would drop the lanes that combine with a known identity, and could not vectorise the rest.
        let nothing = black_box([reducer.identity(); RADIX]);
        let mut runs = nothing;
        for (k, (run, places)) in items.as_chunks::<RADIX>().0.iter().zip(held.as_chunks_mut::<RADIX>().0).enumerate() {
            let mut lanes = each(#[inline(always)] |l| reducer.lift(run[l], first + k * RADIX + l));
            lanes = combined(reducer, moved::<_, 1>(nothing, lanes), lanes);
            lanes = combined(reducer, moved::<_, 2>(nothing, lanes), lanes);
            lanes = combined(reducer, moved::<_, 4>(nothing, lanes), lanes);
            lanes = combined(reducer, moved::<_, 8>(nothing, lanes), lanes);
            *places = combined(reducer, runs, if INCLUSIVE { lanes } else { moved::<_, 1>(nothing, lanes) }).map(MaybeUninit::new);
            runs = combined(reducer, runs, [lanes[RADIX - 1]; RADIX]);
        }
        runs[0]
    }
}

#[inline(always)]
fn each<P: Copy>(lane: impl Fn(usize) -> P) -> [P; RADIX] {
    let mut lanes = [lane(0); RADIX];
    for (l, place) in lanes.iter_mut().enumerate() {
        *place = lane(l);
    }
    lanes
}

#[inline(always)]
fn moved<P: Copy, const BY: usize>(filler: [P; RADIX], lanes: [P; RADIX]) -> [P; RADIX] {
    each(
        #[inline(always)]
        |l| if l < BY { filler[RADIX - BY + l] } else { lanes[l - BY] },
    )
}

#[inline(always)]
fn combined<T: Element, R: Reduction<T>>(
    reducer: &R,
    left: [R::Partial; RADIX],
    right: [R::Partial; RADIX],
) -> [R::Partial; RADIX] {
    each(
        #[inline(always)]
        |l| reducer.combine(left[l], right[l]),
    )
}

vectorized! {
    /// Puts a group's prefixes before its values, and stores them from `to`, where there is room for each.
    unsafe fn offset<T: Element, R: Reduction<T>>(reducer: &R, held: &[R::Partial], sums: Sums<R::Partial>, to: *mut R::Partial, stride: isize) {
        for (k, &value) in held.iter().enumerate() {
            let result = reducer.combine(sums.tiles, reducer.combine(sums.groups, value));
            // SAFETY: the caller vouches for the room. The optimiser makes a loop of its own for a stride of 1.
            unsafe { *to.offset(k as isize * stride) = result };
        }
    }
}
