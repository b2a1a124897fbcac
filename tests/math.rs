//! The portable functions against arithmetic of 128 bits, and every `f32` against `f64`.

use std::f64::consts::{FRAC_PI_2, LN_2};

use astro_float_num::{BigFloat, Consts, RoundingMode};
use granum::math::{cos, exp, ln, ln_of_normal, sin, sin_cos, sin_cos_turns};
use granum::prelude::*;
use rayon::prelude::*;

const PRECISION: usize = 128;
const NEAREST: RoundingMode = RoundingMode::ToEven;

type Reference = fn(&BigFloat, usize, RoundingMode, &mut Consts) -> BigFloat;

/// The exact value, by way of a normal number.
fn big<T: Real>(x: T) -> BigFloat {
    let x: f64 = x.cast();
    let scale = if x.abs() < 1.0 { (1u64 << 60) as f64 } else { 1.0 };
    BigFloat::from_f64(x * scale, PRECISION).div(&BigFloat::from_f64(scale, PRECISION), PRECISION, NEAREST)
}

/// Checks that the true value lies strictly between the neighbours of each result.
fn assert_within_an_ulp<T: Real>(name: &str, ours: fn(T) -> T, reference: Reference, inputs: &[T]) {
    let mut constants = Consts::new().expect("there is memory for constants");
    for &x in inputs {
        let (found, truth) = (ours(x), reference(&big(x), PRECISION, NEAREST, &mut constants));
        let (bits, one) = (Real::to_bits(found.abs()), T::Bits::ONE);
        let inner = if found == T::ZERO { -T::from_bits(one) } else { T::from_bits(bits - one) };
        let below = found.is_infinite() || truth.abs() < big(T::from_bits(bits + one));
        let signed = found.is_sign_negative() == truth.is_negative();
        assert!(big(inner) < truth.abs() && below && signed, "{name}({x:?}) is {found:?} and not {truth}");
    }
}

/// Evenly scattered numbers from `low` to `high`.
fn between<T: Real>(low: f64, high: f64) -> Vec<T> {
    let fraction = |k: u64| k.wrapping_mul(0x9e37_79b9_7f4a_7c15) as f64 / u64::MAX as f64;
    (1..=200).map(|k| T::of(low + (high - low) * fraction(k))).collect()
}

/// Positive numbers of all magnitudes, with the ends of the subnormal and normal ranges.
fn magnitudes<T: Real>() -> Vec<T> {
    let (least, normal) = (T::from_bits(T::Bits::ONE), T::min_positive_value());
    let exponents = between::<f64>(least.cast::<f64>().log2(), T::max_value().cast::<f64>().log2());
    exponents.into_iter().map(|e| T::of(e.exp2())).chain([least, normal - least, normal, T::max_value()]).collect()
}

fn exponential_and_logarithm<T: Real>() {
    let (under, over) = (T::min_positive_value().cast::<f64>().ln(), T::max_value().cast::<f64>().ln());
    let ranges = [(-LN_2, LN_2), (-1e-6, 1e-6), (under, over), (under - 40.0, under), (over - 1.0, over + 1.0)];
    assert_within_an_ulp("exp", exp::<T>, BigFloat::exp, &ranges.map(|(low, high)| between(low, high)).concat());
    let inputs = [between(0.3, 3.0), between(1.00001, 1.001), between(0.999, 0.99999), magnitudes()].concat();
    assert_within_an_ulp("ln", ln::<T>, BigFloat::ln, &inputs);
    assert!(inputs.iter().all(|&x| !x.is_normal() || ln_of_normal(x) == ln(x)));
}

fn sine_and_cosine<T: Real>(hardest: &[T]) {
    let near_axes = [1e3, 2e4, 7e8].map(|most| between(1.0, most)).concat();
    let near_axes = near_axes.into_iter().map(|k: f64| T::of(k.round() * FRAC_PI_2)).collect();
    let inputs = [between(-7.0, 7.0), between(-7e4, 7e4), between(5e8, 2e9), near_axes, magnitudes(), hardest.into()];
    let inputs = inputs.concat();
    assert_within_an_ulp("sin", sin::<T>, BigFloat::sin, &inputs);
    assert_within_an_ulp("cos", cos::<T>, BigFloat::cos, &inputs);
    assert!(inputs.iter().all(|&x| sin_cos(-x) == (-sin(x), cos(x))));

    fn radians(turns: &BigFloat, constants: &mut Consts) -> BigFloat {
        turns.mul(&constants.pi(PRECISION, NEAREST), PRECISION, NEAREST).mul(&big(2.0), PRECISION, NEAREST)
    }
    let mut turns = [between::<T>(-1.0, 1.0), between(0.0, 1048576.0), magnitudes()].concat();
    turns.retain(|&t| (t * T::of(4.0)).fract() != T::ZERO && t < T::of(1048576.0));
    assert_within_an_ulp("sin of turns", |t| sin_cos_turns(t).0, |t, p, r, c| radians(t, c).sin(p, r, c), &turns);
    assert_within_an_ulp("cos of turns", |t| sin_cos_turns(t).1, |t, p, r, c| radians(t, c).cos(p, r, c), &turns);
}

#[test]
fn exp_and_ln_of_f32() {
    exponential_and_logarithm::<f32>();
}

#[test]
fn exp_and_ln_of_f64() {
    exponential_and_logarithm::<f64>();
}

// The hardest arguments are the floats closest to a multiple of π/2, from J.-M. Muller's "Elementary Functions".

#[test]
fn sin_and_cos_of_f32() {
    sine_and_cosine(&[16367173.0 * 2f32.powi(72)]);
}

#[test]
fn sin_and_cos_of_f64() {
    sine_and_cosine(&[6381956970095103.0 * 2f64.powi(797), 6411027962775774.0 / 2f64.powi(47)]);
}

/// The error of an `f32` in ulps of the true value.
fn ulps(found: f32, truth: f64) -> f64 {
    if (found.is_nan() && truth.is_nan()) || (found.is_infinite() && found == truth as f32) {
        return 0.0;
    }
    let binade = f64::from_bits(truth.to_bits() & f64::INFINITY.to_bits()).max(f32::MIN_POSITIVE.into());
    let error = (f64::from(found) - truth).abs() / (binade * f64::from(f32::EPSILON));
    if error.is_nan() { f64::INFINITY } else { error }
}

fn sweep_f32(stride: usize) {
    let errors = |bits| {
        let x = f32::from_bits(bits);
        let (wide, (sine, cosine)) = (f64::from(x), sin_cos(x));
        [ulps(exp(x), wide.exp()), ulps(ln(x), wide.ln()), ulps(sine, wide.sin()), ulps(cosine, wide.cos())]
    };
    let greater = |a: [f64; 4], b: [f64; 4]| std::array::from_fn(|k| a[k].max(b[k]));
    let patterns = (0..1usize << 32).into_par_iter().step_by(stride);
    let worst = patterns.map(|bits| errors(bits as u32)).reduce(|| [0.0; 4], greater);
    println!("the greatest errors of exp, ln, sin and cos are {worst:.3?} ulp");
    assert!(worst.iter().all(|&error| error < 1.0));
}

#[test]
fn scattered_f32() {
    sweep_f32(40_009);
}

#[test]
#[ignore = "takes minutes in a release build"]
fn every_f32() {
    sweep_f32(1);
}
