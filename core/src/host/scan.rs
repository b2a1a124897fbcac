//! Scans on the host, in the order of [`Prefixes`](crate::backend::Prefixes).

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::chain::{self, GROUP, Pass, Sums};
use super::driver::{Job, on_host};
use super::prefetch::Streams;
use super::vectorized;
use crate::backend::Executor;
use crate::domain::Bounds;
use crate::kernel::Run;
use crate::scan::RADIX;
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
        return super::identity(label, reducer);
    }
    on_host(label, executor, output.allocation())?;
    let stream = Streams::of(bounds.len, &output.as_view(), &());
    let pass = Scanning { reducer: *reducer, kind, output: output.header, stream, item: PhantomData };
    chain::run(executor, label, &pass, &Job::new(executor, label, bounds, body)?)
}

struct Scanning<T: Element, R: Reduction<T>> {
    reducer: R,
    kind: Scan,
    output: Header<R::Partial, 1>,
    stream: Streams,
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

    fn output(&self) -> &Streams {
        &self.stream
    }

    #[inline]
    fn absorb(&self, items: &[T], first: usize, held: &mut Held<R::Partial>) -> R::Partial {
        match self.kind {
            Scan::Inclusive => scan_group::<T, R, true>(&self.reducer, items, first, held),
            Scan::Exclusive => scan_group::<T, R, false>(&self.reducer, items, first, held),
        }
    }

    #[inline]
    unsafe fn emit(&self, positions: Range<usize>, held: &Held<R::Partial>, sums: &Sums<R::Partial>) -> usize {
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
        positions.end
    }
}

#[inline(always)]
fn scan_group<T: Element, R: Reduction<T>, const INCLUSIVE: bool>(
    reducer: &R,
    items: &[T],
    first: usize,
    held: &mut Held<R::Partial>,
) -> R::Partial {
    #[cfg(target_arch = "x86_64")]
    if const { !R::ORDERED }
        && super::avx512::suits::<R::Partial>()
        && let Ok(items) = <&[T; GROUP]>::try_from(items)
    {
        let (item, combine) =
            (|k: usize| reducer.lift(items[k], first + k), |left, right| reducer.combine(left, right));
        // SAFETY: the type suits.
        return unsafe { super::avx512::scan::<_, INCLUSIVE>(reducer.identity(), item, combine, held) };
    }
    in_runs::<T, R, INCLUSIVE>(reducer, items, first, held)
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
    /// Puts a group's prefixes before its values, and stores them from `to`, where there is room for each.
    unsafe fn offset<T: Element, R: Reduction<T>>(reducer: &R, held: &[R::Partial], sums: Sums<R::Partial>, to: *mut R::Partial, stride: isize) {
        for (k, &value) in held.iter().enumerate() {
            let result = reducer.combine(sums.tiles, reducer.combine(sums.groups, value));
            // SAFETY: the caller vouches for the room. The optimiser makes a loop of its own for a stride of 1.
            unsafe { *to.offset(k as isize * stride) = result };
        }
    }
}
