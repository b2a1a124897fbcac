//! Scans on the host, in the order of [`Prefixes`](crate::backend::Prefixes).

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
            (Ok(items), Scan::Inclusive) if in_vectors => in_windows::<T, R, true>(&self.reducer, items, first, held),
            (Ok(items), Scan::Exclusive) if in_vectors => in_windows::<T, R, false>(&self.reducer, items, first, held),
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
    /// Scans a group where the order is free. A result is the one 16 places back and the 16 items since, which are four
    /// windows of four. So no loop depends on the 15 iterations before it.
    fn in_windows<T: Element, R: Reduction<T>, const INCLUSIVE: bool>(reducer: &R, items: &[T; GROUP], first: usize, held: &mut Held<R::Partial>) -> R::Partial {
        let four = |a, b, c, d| reducer.combine(reducer.combine(a, b), reducer.combine(c, d));
        let (mut lifted, mut fours) = ([reducer.identity(); RADIX + GROUP], [reducer.identity(); RADIX + GROUP]);
        for k in 0..GROUP {
            lifted[RADIX + k] = reducer.lift(items[k], first + k);
        }
        for k in RADIX..RADIX + GROUP {
            let last = k - usize::from(!INCLUSIVE);
            fours[k] = four(lifted[last - 3], lifted[last - 2], lifted[last - 1], lifted[last]);
        }
        let mut results = [reducer.identity(); RADIX + GROUP];
        for k in RADIX..RADIX + GROUP {
            results[k] = reducer.combine(results[k - RADIX], four(fours[k - 12], fours[k - 8], fours[k - 4], fours[k]));
            held[k - RADIX].write(results[k]);
        }
        let last = RADIX + GROUP - 1;
        if INCLUSIVE { results[last] } else { reducer.combine(results[last], lifted[last]) }
    }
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
