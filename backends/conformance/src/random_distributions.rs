//! The values of each distribution, at ordinary and at extreme bits.

use granum::prelude::*;
use granum::{Cause, Result};
use granum_random::prelude::*;
use granum_random::{Bernoulli, Exponential, Gamma, Integers, LogNormal, Philox4x32, Poisson};

use crate::random_streams::{filled, tabulated};
use crate::support::fault_of;

cases!(
    values_are_pinned,
    extreme_bits_stay_in_range,
    integers_cover_exactly_their_range,
    an_empty_range_is_a_fault,
    invalid_parameters_are_errors_in_kernels,
);

/// A digest of the bits of many values.
fn digest<T>(values: Vec<T>, bits: impl Fn(T) -> u64) -> u64 {
    values.into_iter().fold(0, |digest, value| (digest ^ bits(value)).wrapping_mul(0x100_0000_01b3).rotate_left(29))
}

fn float_digests<T: Real, S: Space>(space: &S) -> Result<[u64; 6]> {
    let (n, bits) = (4000, |x: T| x.to_bits().cast());
    Ok([
        digest(filled(space, 1, n, Uniform::new(T::of(-1.5)..T::of(0.7))?)?, bits),
        digest(filled(space, 2, n, Normal::new(T::of(0.3), T::of(1.7))?)?, bits),
        digest(filled(space, 3, n, LogNormal::new(T::of(0.3), T::of(1.7))?)?, bits),
        digest(filled(space, 4, n, Exponential::new(T::of(0.3))?)?, bits),
        digest(filled(space, 5, n, Gamma::new(T::of(0.3), T::of(1.7))?)?, bits),
        digest(filled(space, 6, n, Gamma::new(T::of(4.5), T::of(1.7))?)?, bits),
    ])
}

/// Users' results depend on these bits, so a change to any of them is a breaking change.
fn values_are_pinned<S: Space>(space: &S) -> Result<()> {
    let n = 4000;
    let counts = [
        digest(filled(space, 7, n, Integers::new(-5..2_000_000_000i32)?)?, |k| k as u64),
        digest(filled(space, 8, n, Integers::new(3..u64::MAX / 3 * 2)?)?, |k| k),
        digest(filled(space, 9, n, Bernoulli::new(0.3)?)?, u64::from),
        digest(filled(space, 10, n, Poisson::new(3.5)?)?, |k| k),
        digest(filled(space, 11, n, Poisson::new(14.5)?)?, |k| k),
        digest(filled(space, 12, n, Poisson::new(1e11)?)?, |k| k),
    ];
    let actual = [float_digests::<f32, S>(space)?, float_digests::<f64, S>(space)?, counts];
    let expected = [
        [
            0xcb61c0495e207f34,
            0x2ad11d3740418287,
            0x8ec1dd8eba28bd8c,
            0xb73ddaacb782349d,
            0xee88c665292c838b,
            0x7f45adb33c8fde0d,
        ],
        [
            0xb7abb042bc656063,
            0x55614b8735648e6e,
            0xcbbdc4226199be6b,
            0x5d5e37fe4fc71c48,
            0x14c94b64bee42c0f,
            0x42f49d369aa6fbbd,
        ],
        [
            0x78790de11130f2bf,
            0x32f0d7cefbc3120c,
            0xadf2b6de995b3757,
            0xd8a167f032ee9274,
            0x66d9eee9b237bf25,
            0x8e85f8f1609de70f,
        ],
    ];
    assert_eq!(actual, expected, "{actual:#x?}");
    Ok(())
}

/// Gives the same bits for ever.
#[derive(DeviceType)]
struct Stuck(u64);

#[device]
impl Generator for Stuck {
    fn bits32(&mut self) -> u32 {
        self.0 as u32
    }

    fn bits64(&mut self) -> u64 {
        self.0
    }
}

fn check_extremes<T: Real, S: Space>(space: &S) -> Result<()> {
    let (wide, narrow) = (Uniform::new(T::of(100.0)..T::of(101.0))?, Uniform::new(T::ONE..T::ONE + T::epsilon())?);
    let (exponential, poisson) = (Exponential::new(T::ONE)?, Poisson::new(9.0)?);
    let (never, always) = (Bernoulli::new(0.0)?, Bernoulli::new(1.0)?);
    let draws = kernel!(|i: usize| {
        let mut stuck = Stuck((i as u64).wrapping_neg());
        let uniform = [stuck.uniform::<T>(), stuck.draw(&wide), stuck.draw(&narrow)];
        let unbounded = [stuck.normal::<T>(), stuck.draw(&exponential)];
        (uniform, unbounded, [stuck.draw(&never), stuck.draw(&always)], stuck.draw(&poisson))
    });
    let results = tabulated(space, 2, draws)?;
    let (zeros, ones) = (results[0], results[1]);
    assert_eq!(zeros.0, [T::ZERO, T::of(100.0), T::ONE]);
    assert_eq!(ones.0, [T::ONE - T::epsilon() / T::of(2.0), T::of(101.0) - T::of(64.0) * T::epsilon(), T::ONE]);
    let farthest = (8 * size_of::<T>()) as f64 * std::f64::consts::LN_2;
    for (actual, expected) in zeros.1.into_iter().zip([(2.0 * farthest).sqrt(), farthest]) {
        assert!((actual.cast::<f64>() - expected).abs() < 1e-5, "{actual} is not {expected}");
    }
    assert!(ones.1 == [T::ZERO; 2] && ones.1[1].is_sign_positive(), "{:?}", ones.1);
    assert_eq!([zeros.2, ones.2], [[false, true]; 2]);
    assert!(zeros.3 == 0 && (35..50).contains(&ones.3), "Poisson counts {} and {}", zeros.3, ones.3);
    Ok(())
}

fn extreme_bits_stay_in_range<S: Space>(space: &S) -> Result<()> {
    check_extremes::<f32, S>(space)?;
    check_extremes::<f64, S>(space)
}

fn integers_cover_exactly_their_range<S: Space>(space: &S) -> Result<()> {
    let n = 30_000;
    // Without rejection, the range of 3 * 2^30 values would give multiples of 3 half of the time.
    let thirds = kernel!(rng = Random::new(0).streams(), |_| {
        let mut counts = [0u32; 9];
        counts[rng.range(0..3usize)] += 1;
        counts[3 + rng.range(0..3u32 << 30) as usize % 3] += 1;
        counts[6 + rng.range(0..3usize << 62) % 3] += 1;
        counts
    });
    let counts = space.parallel_reduce("thirds", 0..n, Sum, thirds)?;
    assert!(counts.iter().all(|count| count.abs_diff(10_000) < 400), "beyond 4.9 standard deviations: {counts:?}");

    let words = filled::<u32, S>(space, 1, 100, Standard)?;
    let whole = filled(space, 1, 100, Integers::inclusive(i32::MIN, i32::MAX)?)?;
    assert_eq!(whole, Vec::from_iter(words.iter().map(|&word| i32::MIN.wrapping_add_unsigned(word))));
    assert_eq!(filled(space, 1, 100, Integers::inclusive(0, u64::MAX)?)?, filled::<u64, S>(space, 1, 100, Standard)?);
    let mut bytes = filled(space, 1, n, Integers::new(-128..127i8)?)?;
    bytes.sort_unstable();
    bytes.dedup();
    assert_eq!(bytes, Vec::from_iter(-128..127));
    Ok(())
}

fn an_empty_range_is_a_fault<S: Space>(space: &S) -> Result<()> {
    let (end, line) = (-4, line!() + 1);
    let launched = tabulated(space, 1, kernel!(|_: usize| Philox4x32::new(0, 0).range(-4..end)));
    let fault = fault_of(space, launched);
    assert_eq!(fault.cause, Cause::Panic("cannot draw an integer from the empty range -4..-4".to_owned()));
    assert_eq!((fault.file, fault.line), (file!(), line));
    Ok(())
}

fn invalid_parameters_are_errors_in_kernels<S: Space>(space: &S) -> Result<()> {
    let accepted = kernel!(|i: usize| {
        let x = [0.5, -0.5, f64::NAN][i];
        let floats = [Uniform::new(0.0..x).is_ok(), Normal::new(0.0, x).is_ok(), Gamma::new(x, 1.0).is_ok()];
        (floats, [Integers::new(i..1).is_ok(), Bernoulli::new(x).is_ok(), Poisson::new(x).is_ok()])
    });
    assert_eq!(tabulated(space, 3, accepted)?, [true, false, false].map(|valid| ([valid; 3], [valid; 3])));

    let decay = kernel!(|i: usize| Philox4x32::new(0, 0).draw(&Exponential::new(i as f64).expect("a positive rate")));
    let fault = fault_of(space, tabulated(space, 2, decay));
    assert!(fault.cause.to_string().contains("a positive rate"), "{fault:?}");
    Ok(())
}
