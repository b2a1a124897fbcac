//! The loops that every host backend shares.
//!
//! Each kernel is compiled into one function that *maps* a span of positions to results. `parallel_for` ignores the
//! results, and a reduction folds them from a small buffer, so the kernel's loop is the same plain one in both.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod chain;
mod columns;
mod compact;
mod copy;
mod driver;
mod fault;
mod fold;
mod prefetch;
mod room;
mod scan;

pub(crate) use compact::compact;
pub(crate) use copy::copy;
pub(crate) use driver::{for_each, on_host};
pub(crate) use fault::{guarded, raise, raise_at};
pub(crate) use fold::{identity, reduce};
pub(crate) use scan::scan;

use crate::kernel::{Proof, Run, Site};
use crate::reach::Reach;
use crate::{Coordinates, Outputs};

/// Compiles a function once for each instruction set, and picks at run time. Debug builds have one set.
macro_rules! vectorized {
    ($function:item) => {
        #[cfg_attr(
            not(debug_assertions),
            multiversion::multiversion(targets(
                "x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl+fma+bmi1+bmi2+lzcnt+popcnt",
                "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
            ))
        )]
        $function
    };
}
use vectorized;

/// A host-only closure with its outputs.
pub(crate) struct Closure<P, F> {
    outputs: P,
    body: F,
    site: &'static Site,
}

impl<P, F> Closure<P, F> {
    pub(crate) fn new(outputs: P, body: F) -> Self {
        // All closures share one cost, which executors treat as a hint and check.
        static SITE: Site = Site::new();
        Self { outputs, body, site: &SITE }
    }
}

// SAFETY: the closure is `Sync`, gets only its own pieces, and proves nothing.
unsafe impl<I: Coordinates, P: Outputs<I>, T, F: Fn(I, P::Pieces<'_>) -> T + Sync> Run<I> for Closure<P, F> {
    type Result = T;
    type Captures = ();
    type Outputs = P;

    fn captures(&self) -> &() {
        &()
    }

    fn outputs(&self) -> &P {
        &self.outputs
    }

    fn site(&self) -> &Site {
        self.site
    }

    fn narrow(&self, reach: &mut Reach<'_>) {
        self.outputs.claim(reach);
    }

    #[inline(always)]
    unsafe fn run(&self, _: &(), index: I, outputs: &mut P, _: Proof) -> T {
        // SAFETY: the caller runs each covered index once.
        (self.body)(index, unsafe { P::pieces(outputs, index) })
    }
}
