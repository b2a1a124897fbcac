//! Reducers, and the one order in which they combine.

mod builtin;

use std::mem::MaybeUninit;

use builtin::is_float;
pub use builtin::{All, Any, BitAnd, BitOr, BitXor, Max, MaxLoc, Min, MinLoc, Product, Sum, Summand};

use crate::domain::Bounds;
use crate::lang::describe::{Description, Slot, description_of};
use crate::types::Type;
use crate::{Coordinates, Element, device};

/// The number of strided lanes in a leaf: SIMD lanes on a CPU, a warp on a GPU.
pub const LANES: usize = 32;
/// The number of iterations in a leaf.
pub const LEAF: usize = 8 * LANES;

/// Your own way to combine the values that a kernel returns. Put `#[device]` on the impl.
///
/// `combine` should be associative and commutative, with `identity` as its neutral element. It need not be exactly so,
/// as float addition is not: every backend combines in the same order.
#[device]
pub trait Reducer: Element {
    /// What the kernel returns, and the reduction too.
    type Value: Element;

    /// The result of no iterations.
    fn identity(&self) -> Self::Value;

    /// Combines two values.
    fn combine(&self, left: Self::Value, right: Self::Value) -> Self::Value;
}

/// What can reduce values of type `T`: a built-in reducer, a [`Reducer`], or a tuple of these for a tuple of values.
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot reduce values of type `{T}`",
    note = "the kernel's last expression is its value; a tuple of reducers needs a tuple of as many values"
)]
pub trait Reduction<T: Element>: Element {
    /// The result of a launch with index type `I`.
    type Output<I>;
    #[doc(hidden)]
    type Partial: Element;
    /// Whether the result depends on the order of combination.
    #[doc(hidden)]
    const ORDERED: bool;
    /// Whether `lift` uses the position.
    #[doc(hidden)]
    const NUMBERED: bool = false;
    /// Whether `leaf` does no better than to lift and combine each item in turn.
    #[doc(hidden)]
    const ONE_PASS: bool = false;

    #[doc(hidden)]
    fn identity(&self) -> Self::Partial;
    #[doc(hidden)]
    fn lift(&self, item: T, position: usize) -> Self::Partial;
    #[doc(hidden)]
    fn combine(&self, left: Self::Partial, right: Self::Partial) -> Self::Partial;

    #[doc(hidden)]
    #[host]
    fn finish<I: Coordinates>(&self, total: Self::Partial, bounds: &Bounds<I>) -> Self::Output<I>;

    /// Folds the items of one leaf, whose first position is `first`. `earlier` is a partial result that the total
    /// already includes.
    #[doc(hidden)]
    #[host]
    #[inline(always)]
    fn leaf<U>(
        &self,
        items: &[U],
        item: impl Fn(&U) -> T,
        first: usize,
        _earlier: Option<Self::Partial>,
    ) -> Self::Partial {
        fold_leaf(
            Self::ORDERED,
            items,
            self.identity(),
            #[inline(always)]
            |value, k| self.lift(item(value), first.wrapping_add(k)),
            #[inline(always)]
            |left, right| self.combine(left, right),
        )
    }
}

/// Folds a leaf in lanes, and then the lanes in halves.
#[inline(always)]
fn fold_leaf<U, P: Element>(
    ordered: bool,
    items: &[U],
    identity: P,
    lift: impl Fn(&U, usize) -> P,
    combine: impl Fn(P, P) -> P,
) -> P {
    if let Ok(whole) = <&[U; LEAF]>::try_from(items) {
        return fold_whole_leaf(
            ordered,
            identity,
            #[inline(always)]
            |k| lift(&whole[k], k),
            combine,
        );
    }
    let mut lanes = [identity; LANES];
    for (row, values) in items.chunks(LANES).enumerate() {
        for (l, (lane, value)) in lanes.iter_mut().zip(values).enumerate() {
            *lane = combine(*lane, lift(value, row * LANES + l));
        }
    }
    fold_lanes(lanes, combine)
}

/// Folds `item(k)` for each `k` below [`LEAF`], which it asks for once each.
#[inline(always)]
pub(crate) fn fold_whole_leaf<P: Element>(
    ordered: bool,
    identity: P,
    mut item: impl FnMut(usize) -> P,
    combine: impl Fn(P, P) -> P,
) -> P {
    // The optimiser may reorder integers. It finds the best lanes for a plain loop, and would tangle those below.
    if const { matches!(P::TYPE, Type::Scalar(_)) && !is_float::<P>() } && !ordered {
        let (mut total, mut k) = (identity, 0usize);
        while k < LEAF {
            (total, k) = (combine(total, item(k)), k.wrapping_add(1));
        }
        return total;
    }
    let mut lanes = [identity; LANES];
    // Unlike iterators, these loops make no calls and test for no overflow in a debug build.
    let mut row = 0usize;
    while row < LEAF {
        let mut l = 0;
        while l < LANES {
            lanes[l] = combine(lanes[l], item(row.wrapping_add(l)));
            l = l.wrapping_add(1);
        }
        row += LANES;
    }
    fold_lanes(lanes, combine)
}

#[inline(always)]
pub(crate) fn fold_lanes<P: Copy>(lanes: [P; LANES], combine: impl Fn(P, P) -> P) -> P {
    #[inline(always)]
    fn halve<P: Copy, const HALF: usize>(lanes: &[P], combine: &impl Fn(P, P) -> P) -> [P; HALF] {
        let mut half = [lanes[0]; HALF];
        let mut l = 0;
        while l < HALF {
            half[l] = combine(lanes[l], lanes[l + HALF]);
            l += 1;
        }
        half
    }
    // Left alone, the optimiser gives the rows the narrow vectors that suit the last halves.
    let lanes: [_; 16] = halve(&lanes, &combine);
    let lanes = std::hint::black_box(lanes);
    let lanes: [_; 8] = halve(&lanes, &combine);
    let lanes: [_; 4] = halve(&lanes, &combine);
    let lanes: [_; 2] = halve(&lanes, &combine);
    combine(lanes[0], lanes[1])
}

/// The descriptions of a reducer's `identity`, `lift` and `combine`.
pub(crate) fn descriptions<T: Element, R: Reduction<T>>() -> (Description, Description, Description) {
    fn any<T>() -> T {
        Slot::NEW.value()
    }
    (
        description_of(|| R::identity_marked_as_device(any())),
        description_of(|| R::lift_marked_as_device(any(), any(), any())),
        description_of(|| R::combine_marked_as_device(any(), any(), any())),
    )
}

/// Combines a sequence of equal subtrees as a binary tree of neighbours, like a binary counter.
pub(crate) struct Tree<P> {
    /// The finished subtrees, largest first. No launch has more than 2^30 leaves.
    stack: [MaybeUninit<P>; 32],
    depth: usize,
    count: usize,
}

impl<P: Copy> Tree<P> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { stack: [MaybeUninit::uninit(); 32], depth: 0, count: 0 }
    }

    #[inline(always)]
    fn finished(&self) -> &[P] {
        // SAFETY: `push` has written the first `depth` entries.
        unsafe { self.stack[..self.depth].assume_init_ref() }
    }

    #[inline(always)]
    pub(crate) fn earliest(&self) -> Option<P> {
        self.finished().first().copied()
    }

    #[inline(always)]
    pub(crate) fn push<T: Element>(&mut self, reducer: &impl Reduction<T, Partial = P>, mut partial: P) {
        for _ in 0..self.count.trailing_ones() {
            partial = reducer.combine(self.finished()[self.depth - 1], partial);
            self.depth -= 1;
        }
        self.stack[self.depth].write(partial);
        self.depth += 1;
        self.count += 1;
    }

    #[inline(always)]
    pub(crate) fn total<T: Element>(&self, reducer: &impl Reduction<T, Partial = P>) -> P {
        let total = self.finished().iter().rev().copied().reduce(|later, earlier| reducer.combine(earlier, later));
        total.unwrap_or_else(|| reducer.identity())
    }
}

#[device]
impl<R: Reducer> Reduction<R::Value> for R {
    type Output<I> = R::Value;
    type Partial = R::Value;
    const ORDERED: bool = true;
    const ONE_PASS: bool = true;

    fn identity(&self) -> R::Value {
        Reducer::identity(self)
    }

    fn lift(&self, item: R::Value, _: usize) -> R::Value {
        item
    }

    fn combine(&self, left: R::Value, right: R::Value) -> R::Value {
        Reducer::combine(self, left, right)
    }

    #[host]
    fn finish<I: Coordinates>(&self, total: R::Value, _: &Bounds<I>) -> R::Value {
        total
    }
}

macro_rules! tuples {
    ($(($($index:tt $reducer:ident $item:ident)*))*) => {$(
        #[device]
        impl<$($item: Element, $reducer: Reduction<$item>),*> Reduction<($($item,)*)> for ($($reducer,)*) {
            type Output<I> = ($($reducer::Output<I>,)*);
            type Partial = ($($reducer::Partial,)*);
            const ORDERED: bool = false $(|| $reducer::ORDERED)*;
            const NUMBERED: bool = false $(|| $reducer::NUMBERED)*;

            fn identity(&self) -> Self::Partial {
                ($(Reduction::identity(&self.$index),)*)
            }

            fn lift(&self, item: ($($item,)*), position: usize) -> Self::Partial {
                ($(Reduction::lift(&self.$index, item.$index, position),)*)
            }

            fn combine(&self, left: Self::Partial, right: Self::Partial) -> Self::Partial {
                ($(Reduction::combine(&self.$index, left.$index, right.$index),)*)
            }

            #[host]
            fn finish<I: Coordinates>(&self, total: Self::Partial, bounds: &Bounds<I>) -> Self::Output<I> {
                ($(self.$index.finish(total.$index, bounds),)*)
            }

            #[host]
            #[inline(always)]
            fn leaf<U>(&self, items: &[U], item: impl Fn(&U) -> ($($item,)*), first: usize, earlier: Option<Self::Partial>) -> Self::Partial {
                ($(self.$index.leaf(items, #[inline(always)] |all| item(all).$index, first, earlier.map(|all| all.$index)),)*)
            }
        }
    )*};
}
tuples! {
    (0 A TA 1 B TB) (0 A TA 1 B TB 2 C TC) (0 A TA 1 B TB 2 C TC 3 D TD) (0 A TA 1 B TB 2 C TC 3 D TD 4 E TE)
    (0 A TA 1 B TB 2 C TC 3 D TD 4 E TE 5 F TF)
}
