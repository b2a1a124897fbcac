//! `parallel_reduce`: every reducer, and the one order of combination.

use granum::prelude::*;
use granum::{Complex, Result, View};

use crate::support::{MILLION, in_documented_order, scramble, uneven};

cases!(
    integer_reducers_agree_with_iterators,
    wide_and_narrow_integers_wrap,
    logical_reducers_see_a_single_exception,
    locations_are_the_lowest_on_ties,
    a_light_sum_follows_the_documented_order,
    a_heavy_sum_follows_the_documented_order,
    the_order_depends_only_on_the_number_of_iterations,
    members_of_a_tuple_equal_their_solo_results,
    arrays_and_complex_numbers_are_summed,
    a_custom_reducer_follows_the_documented_order,
    a_nested_reduction_follows_the_documented_order,
);

/// Around a row of lanes, a leaf, a block of leaves, and each further level of a GPU's tree.
fn lengths() -> impl Iterator<Item = usize> {
    let around = [32, 256, 2048, 256 * 256, 256 * 2048].into_iter().flat_map(|len| len - 1..=len + 1);
    [1, 2, 777, 5 * 256, 12_345, MILLION - 1, MILLION + 1].into_iter().chain(around)
}

fn integer_reducers_agree_with_iterators<S: Space>(space: &S) -> Result<()> {
    for len in [1, 3, 33, 2049, 70_001] {
        let values = Vec::from_iter((0..len).map(|i| (scramble(i) >> 32) as i32 & !0x100 | 0x11));
        let (x, values) = (View::<i32, 1, S>::from_slice(space, "x", &values)?, values.into_iter());
        let fold = |combine: fn(i32, i32) -> i32| values.clone().reduce(combine).expect("there are values");
        macro_rules! check {
            ($($reducer:ident $combine:expr),*) => {$(
                assert_eq!(space.parallel_reduce("fold", 0..len, $reducer, kernel!(|i| x[i]))?, fold($combine), "{:?} of {len}", $reducer);
            )*};
        }
        check!(Sum i32::wrapping_add, Product i32::wrapping_mul, Min Ord::min, Max Ord::max);
        check!(BitAnd | a, b | a & b, BitOr | a, b | a | b, BitXor | a, b | a ^ b);
    }
    Ok(())
}

fn wide_and_narrow_integers_wrap<S: Space>(space: &S) -> Result<()> {
    let items = kernel!(|i| (200u8, -(i as i16), u128::MAX / 3, -((i as i128) << 100)));
    let found = space.parallel_reduce("wrap", 0..5000, (Sum, Min, Sum, Min), items)?;
    assert_eq!(found, ((200 * 5000 % 256) as u8, -4999, (u128::MAX / 3).wrapping_mul(5000), -(4999 << 100)));
    Ok(())
}

fn logical_reducers_see_a_single_exception<S: Space>(space: &S) -> Result<()> {
    for odd in [0, 31, 256, 4998, 4999, 5000] {
        let found =
            space.parallel_reduce("logic", 0..5000, (All, Any, BitXor), kernel!(|i| (i != odd, i == odd, i != odd)))?;
        assert_eq!(found, (odd == 5000, odd < 5000, odd < 5000), "at {odd}");
    }
    Ok(())
}

fn locations_are_the_lowest_on_ties<S: Space>(space: &S) -> Result<()> {
    for (len, period) in [(1, 1), (40, 7), (3000, 1), (3000, 1001), (600_000, 250_007)] {
        let items = kernel!(|i| (-((i % period) as f32), (i % period) as u32));
        let found = space.parallel_reduce("ties", period..period + len, (MinLoc, MaxLoc), items)?;
        assert_eq!(found, (Some((-((period - 1) as f32), 2 * period - 1)), Some((period as u32 - 1, 2 * period - 1))));
    }
    let found =
        space.parallel_reduce("box", [2..50, 3..90], MinLoc, kernel!(|[i, j]| if i + j >= 100 { 0u8 } else { 1 }))?;
    assert_eq!(found, Some((0, [11, 89])));
    for worst in [u8::MAX, 0] {
        assert_eq!(
            space.parallel_reduce("flat", 4..900, (MinLoc, MaxLoc), kernel!(|_| (worst, worst)))?,
            (Some((worst, 4)), Some((worst, 4)))
        );
    }
    Ok(())
}

fn documented_sum(len: usize, item: impl Fn(usize) -> f64) -> u64 {
    in_documented_order(len, 0.0, |a, b| a + b, item).to_bits()
}

pub(crate) fn sums_lightly<S: Space>(space: &S, len: usize) -> Result<()> {
    let sum = space.parallel_reduce("light", 0..len, Sum, kernel!(|i| uneven(i)))?;
    assert_eq!(sum.to_bits(), documented_sum(len, uneven), "of {len}");
    Ok(())
}

fn a_light_sum_follows_the_documented_order<S: Space>(space: &S) -> Result<()> {
    assert_ne!(documented_sum(12_345, uneven), (0..12_345).map(uneven).sum::<f64>().to_bits(), "the order must matter");
    lengths().chain([3_333_337]).try_for_each(|len| sums_lightly(space, len))
}

/// A loop whose length is known only at run time.
#[device]
fn laboured(seed: usize) -> f64 {
    let (mut value, mut left) = (uneven(seed), seed % 3);
    while left > 0 {
        value = value * 0.7 + 0.1;
        left -= 1;
    }
    value
}

pub(crate) fn sums_heavily<S: Space>(space: &S, len: usize) -> Result<()> {
    let sum = space.parallel_reduce("heavy", 0..len, Sum, kernel!(|i| laboured(i)))?;
    assert_eq!(sum.to_bits(), documented_sum(len, laboured), "of {len}");
    Ok(())
}

fn a_heavy_sum_follows_the_documented_order<S: Space>(space: &S) -> Result<()> {
    lengths().try_for_each(|len| sums_heavily(space, len))
}

fn the_order_depends_only_on_the_number_of_iterations<S: Space>(space: &S) -> Result<()> {
    for [a, b, c] in [[1, 1, 1], [3, 5, 7], [9, 301, 2], [2, 3, 1031], [67, 125, 127]] {
        let items = kernel!(|[i, j, k]| uneven(((i - 1) * b + (j - 2)) * c + (k - 3)));
        let sum = space.parallel_reduce("box", [1..a + 1, 2..b + 2, 3..c + 3], Sum, items)?;
        assert_eq!(sum.to_bits(), documented_sum(a * b * c, uneven), "of {:?}", [a, b, c]);
    }
    let sum = space.parallel_reduce("offset", 77..10_077, Sum, kernel!(|i| uneven(i - 77)))?;
    assert_eq!(sum.to_bits(), documented_sum(10_000, uneven));
    Ok(())
}

fn members_of_a_tuple_equal_their_solo_results<S: Space>(space: &S) -> Result<()> {
    for len in [1, 300, 100_003] {
        let values = Vec::from_iter((0..len).map(|i| 1.0 + uneven(i) as f32 * 1e-6));
        let x = View::<f32, 1, S>::from_slice(space, "x", &values)?;
        let solo = (
            space.parallel_reduce("sum", 0..len, Sum, kernel!(|i| x[i]))?,
            space.parallel_reduce("product", 0..len, Product, kernel!(|i| x[i]))?,
            space.parallel_reduce("max", 0..len, MaxLoc, kernel!(|i| x[i]))?,
            (len as u8, len as u64 - 1),
        );
        let items = kernel!(|i| (x[i], x[i], x[i], (1u8, i as u64)));
        assert_eq!(space.parallel_reduce("all", 0..len, (Sum, Product, MaxLoc, (Sum, Max)), items)?, solo);
        assert_eq!(solo.0, in_documented_order(len, 0.0, |a, b| a + b, |i| values[i]));
        assert_eq!(solo.1, in_documented_order(len, 1.0, |a, b| a * b, |i| values[i]));
    }
    Ok(())
}

fn arrays_and_complex_numbers_are_summed<S: Space>(space: &S) -> Result<()> {
    let items = kernel!(|i| {
        let mut counts = [0u32; 40];
        counts[i % 40] = 1;
        (counts, Complex { re: uneven(i), im: 0.5 })
    });
    let (counts, sum) = space.parallel_reduce("histogram", 0..8000, (Sum, Sum), items)?;
    assert_eq!((counts, sum.re.to_bits(), sum.im), ([200; 40], documented_sum(8000, uneven), 4000.0));
    Ok(())
}

/// Neither associative nor commutative, so any other order or any extra identity changes the result.
#[derive(Clone, Copy, Element)]
pub(crate) struct Fingerprint {
    pub(crate) factor: u64,
}

#[device]
impl Reducer for Fingerprint {
    type Value = u64;

    fn identity(&self) -> u64 {
        1
    }

    fn combine(&self, left: u64, right: u64) -> u64 {
        left.wrapping_mul(self.factor).rotate_left(7).wrapping_add(right)
    }
}

fn a_custom_reducer_follows_the_documented_order<S: Space>(space: &S) -> Result<()> {
    let reducer = Fingerprint { factor: 0x2545_f491_4f6c_dd1d };
    for len in lengths().chain([0]) {
        let found = space.parallel_reduce("fingerprint", 0..len, reducer, kernel!(|i| i as u64))?;
        assert_eq!(found, in_documented_order(len, 1, |a, b| reducer.combine(a, b), |i| i as u64), "of {len}");
    }
    Ok(())
}

fn a_nested_reduction_follows_the_documented_order<S: Space>(space: &S) -> Result<()> {
    let mut sums = View::<f64, 1, S>::zeros(space, "sums", [60])?;
    space.parallel_for("nested", 0..60, kernel!(|i| sums[i] = lane_reduce(i..i + i * i, Sum, |j| uneven(j))))?;
    for (i, sum) in sums.to_vec()?.into_iter().enumerate() {
        assert_eq!(sum.to_bits(), documented_sum(i * i, |j| uneven(i + j)), "of {}", i * i);
    }
    Ok(())
}
