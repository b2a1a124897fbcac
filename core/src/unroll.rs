//! Loops of a constant length that leave no loop on the host.

use granum_macros::library;

use crate::team::Group;

/// Calls `body` with each number below `N`, which is at most 256, in order.
///
/// A CPU can run neighbouring iterations of a launch in SIMD lanes only if the kernel has no loop of its own, and the
/// compiler removes only the shortest. This copies the body `N` times on the host, which suits a recurrence, whose own
/// steps cannot use SIMD. A GPU makes a few copies of a small body, whose loads can then overlap.
#[library(host = copies::<N>)]
pub fn unrolled<const N: usize>(body: impl FnMut(usize)) {
    let mut body = body;
    for k in 0..N {
        Group::overlap();
        body(k);
    }
}

#[inline(always)]
fn copies<const N: usize>(mut body: impl FnMut(usize)) {
    const { assert!(N <= 256, "`unrolled` makes at most 256 copies: put a plain loop around it") };
    macro_rules! calls {
        ($k:expr;) => {
            if const { $k < N } {
                body($k);
            }
        };
        ($k:expr; $half:literal $($rest:literal)*) => {
            calls!($k; $($rest)*);
            calls!($k + $half; $($rest)*);
        };
    }
    if cfg!(debug_assertions) {
        (0..N).for_each(body);
    } else {
        calls!(0usize; 128 64 32 16 8 4 2 1);
    }
}
