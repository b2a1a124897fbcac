//! Kernels as values, functors and reducers.

use granum::prelude::*;
use granum::{Result, View};

use super::tabulate;

cases!(
    kernels_call_kernels,
    a_struct_is_a_kernel,
    reducers_are_user_defined,
    arrays_are_summed,
    lane_reduce_has_the_order_of_parallel_reduce,
    fusing_is_opt_in,
);

/// Applies a kernel of two arguments to each element and its index. The element type of the result is inferred.
fn transform<S: Space, T: Element, U: Element>(
    space: &S,
    input: &View<T, 1, S>,
    function: Kernel<(usize, T), impl Function<(usize, T), Output = U>>,
) -> Result<Vec<U>> {
    tabulate(space, input.len(), kernel!(|i| function.call((i, input[i]))))
}

fn scaled(factor: f32) -> Kernel<f32, impl Function<f32, Output = f32>> {
    kernel!(move |x| factor * x)
}

fn kernels_call_kernels<S: Space>(space: &S) -> Result<()> {
    let x = View::<f32, 1, S>::from_slice(space, "x", &[1.5, 2.5])?;
    let offsets = View::<u8, 1, S>::from_slice(space, "offsets", &[10, 20])?;
    let (double, triple) = (scaled(2.0), scaled(3.0));
    let found = transform(space, &x, kernel!(|i, x| (double.call(triple.call(x)), offsets[i] + 1)))?;
    assert_eq!(found, [(9.0, 11), (15.0, 21)]);
    assert_eq!(double.call(4.0), 8.0);
    Ok(())
}

#[derive(DeviceType)]
struct Gradient<'a, S: Space> {
    height: &'a View<f64, 1, S>,
    spacing: f64,
}

#[device]
impl<S: Space> Functor<usize> for Gradient<'_, S> {
    type Output = f64;

    fn call(&self, i: usize) -> f64 {
        (self.height[i + 1] - self.height[i]) / self.spacing
    }
}

fn a_struct_is_a_kernel<S: Space>(space: &S) -> Result<()> {
    let height = View::<f64, 1, S>::from_slice(space, "height", &[0.0, 1.0, 4.0, 6.0])?;
    let gradient = Gradient { height: &height, spacing: 0.5 };
    assert_eq!(space.parallel_reduce("steepest", 0..3, Max, gradient.kernel())?, 6.0);
    assert_eq!(tabulate(space, 3, gradient.kernel())?, [2.0, 6.0, 4.0]);
    Ok(())
}

/// Multiplies modulo a number that is known only at run time.
#[derive(Clone, Copy, Element)]
struct ProductModulo(u64);

#[device]
impl Reducer for ProductModulo {
    type Value = u64;

    fn identity(&self) -> u64 {
        1
    }

    fn combine(&self, left: u64, right: u64) -> u64 {
        left * right % self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Interval {
    low: f32,
    high: f32,
}

#[derive(Clone, Copy, Element)]
struct Hull;

#[device]
impl Reducer for Hull {
    type Value = Interval;

    fn identity(&self) -> Interval {
        Interval { low: f32::INFINITY, high: f32::NEG_INFINITY }
    }

    fn combine(&self, left: Interval, right: Interval) -> Interval {
        Interval { low: left.low.min(right.low), high: left.high.max(right.high) }
    }
}

fn reducers_are_user_defined<S: Space>(space: &S) -> Result<()> {
    // By Wilson's theorem, (p - 1)! is p - 1 modulo a prime p.
    let prime = 1009;
    let both = kernel!(|i| (i as u64, Interval { low: -(i as f32), high: 0.5 * i as f32 }));
    let found = space.parallel_reduce("both", 1..prime, (ProductModulo(prime as u64), Hull), both)?;
    assert_eq!(found, (1008, Interval { low: -1008.0, high: 504.0 }));
    Ok(())
}

fn arrays_are_summed<S: Space>(space: &S) -> Result<()> {
    let histogram = kernel!(|i| {
        let mut bins = [0u32; 3];
        bins[i % 3] = 1;
        (bins, [[1.0, i as f64], [0.5, -1.0]])
    });
    let found = space.parallel_reduce("histogram", 0..1000, (Sum, Sum), histogram)?;
    assert_eq!(found, ([334, 333, 333], [[1000.0, 499_500.0], [500.0, -1000.0]]));
    Ok(())
}

/// Terms of many magnitudes, whose sum depends on the order.
#[device]
fn term(j: usize) -> f32 {
    let hash = (j as u32).wrapping_mul(0x9E37_79B9);
    (hash as i32) as f32 / (1u32 << (hash >> 8 & 15)) as f32
}

fn lane_reduce_has_the_order_of_parallel_reduce<S: Space>(space: &S) -> Result<()> {
    let lengths = [0, 1, 31, 33, 255, 256, 257, 1000, 1792, 5000];
    let inner = tabulate(space, lengths.len(), kernel!(|k| lane_reduce(3..3 + lengths[k], Sum, |j| term(j))))?;
    for (len, inner) in lengths.into_iter().zip(&inner) {
        let outer = space.parallel_reduce("outer", 3..3 + len, Sum, kernel!(|j| term(j)))?;
        assert_eq!(inner.to_bits(), outer.to_bits(), "for {len} terms");
    }
    assert_ne!(inner[9], (3..5003).map(term).sum(), "these terms cannot tell one order from another");
    Ok(())
}

fn fusing_is_opt_in<S: Space>(space: &S) -> Result<()> {
    // The square is 1 + 2^-29 + 2^-60, whose last term survives only if the product is not rounded.
    let (tiny, lost) = (0.5f64.powi(30), 0.5f64.powi(60));
    let x = View::<f64, 1, S>::from_slice(space, "x", &[1.0 + tiny, -1.0 - 2.0 * tiny])?;
    let residual = || kernel!(|_| [x[0] * x[0] + x[1], x[0].mul_add(x[0], x[1])]);
    let [contracted, explicit] = space.parallel_reduce("fused", 0..1, Sum, residual().fused())?;
    assert!([0.0, lost].contains(&contracted) && explicit == lost, "{contracted:e} and {explicit:e}");
    assert_eq!(space.parallel_reduce("exact", 0..1, Sum, residual())?, [0.0, lost]);
    Ok(())
}
