//! The words of each generator, and which of them launches and fills get.

use std::fmt::Debug;

use granum::prelude::*;
use granum::{ErrorKind, Result, View, unrolled};
use granum_random::prelude::*;
use granum_random::{Distribution, Gamma, Philox4x32, Philox4x64, Sfc64, Threefry4x32, Xoshiro256PlusPlus};

use crate::support::{MILLION, assert_elements, assert_refused, indices, position, scramble};

cases!(
    blocks_match_random123,
    streams_match_other_libraries,
    philox_matches_curand,
    generators_match_the_host,
    unrolled_draws_come_in_order,
    streams_start_differently,
    each_launch_gets_fresh_streams,
    grids_number_their_streams,
    fills_follow_their_definition,
    fills_ignore_rank_and_layout,
    a_large_fill_follows_its_definition,
);

/// What a kernel gives for each index below `n`.
pub(crate) fn tabulated<T: Element, S: Space>(
    space: &S,
    n: usize,
    value: Kernel<usize, impl Function<usize, Output = T>>,
) -> Result<Vec<T>> {
    let mut out = View::<T, 1, S>::zeros(space, "out", [n])?;
    space.parallel_for("tabulate", 0..n, kernel!(|i| out[i] = value.call(i)))?;
    out.to_vec()
}

/// The first fill of `n` elements.
pub(crate) fn filled<T: Element, S: Space>(space: &S, seed: u64, n: usize, of: impl Distribution<T>) -> Result<Vec<T>> {
    let mut out = View::<T, 1, S>::zeros(space, "out", [n])?;
    Random::new(seed).fill(space, &mut out, of)?;
    out.to_vec()
}

/// The values of Random123 1.14 for a counter and a key of all zeros and of all ones.
fn blocks_match_random123<S: Space>(space: &S) -> Result<()> {
    let blocks = kernel!(|i: usize| {
        let wide = (i as u64).wrapping_neg();
        let narrow = wide as u32;
        (
            Philox4x32::block([narrow; 4], [narrow; 2]),
            Philox4x64::block([wide; 4], [wide; 2]),
            Threefry4x32::block([narrow; 4], [narrow; 4]),
        )
    });
    let zeros = (
        [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
        [0x16554d9eca36314c, 0xdb20fe9d672d0fdc, 0xd7e772cee186176b, 0x7e68b68aec7ba23b],
        [0x9c6ca96a, 0xe17eae66, 0xfc10ecd4, 0x5256a7d8],
    );
    let ones = (
        [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
        [0x87b092c3013fe90b, 0x438c3c67be8d0224, 0x9cc7d7c69cd777b6, 0xa09caebf594f0ba0],
        [0x2a881696, 0x57012287, 0xf6c7446e, 0xa16a6732],
    );
    assert_eq!(tabulated(space, 2, blocks)?, [zeros, ones]);
    Ok(())
}

fn streams_match_other_libraries<S: Space>(space: &S) -> Result<()> {
    let words = kernel!(|_: usize| {
        let mut curand = Philox4x32::at(1234, 5, 7);
        let standard = (Philox4x32::at(20111115, 0, 9999).bits32(), Philox4x64::at(20111115, 0, 9999).bits64());
        let numpy = Philox4x64::at(0, 0, 4).bits64();
        ([curand.bits32(), curand.bits32(), curand.bits32(), curand.bits32()], standard, numpy)
    });
    let (curand, standard, numpy) = tabulated(space, 1, words)?[0];
    assert_eq!(curand, [0x72c26332, 0x26a9bd1b, 0xd88ecb0d, 0x088f2111], "curand_init(1234, 5, 7)");
    assert_eq!(standard, (1955073260, 3409172418970261260), "the 10000th outputs that C++26 requires");
    assert_eq!(numpy, 0x02f4ba6408e4d89b, "NumPy's Philox with key 0 and counter 0");
    Ok(())
}

/// The scoreboard's CUDA peer requires the same digest of cuRAND's device generator.
fn philox_matches_curand<S: Space>(space: &S) -> Result<()> {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let words = kernel!(|i: usize| {
        let [seed, stream, offset] = [0u64, 1, 2].map(|k| (3 * i as u64 + k).wrapping_mul(GOLDEN));
        let mut generator = Philox4x32::at(seed, stream, offset);
        [0u32; 9].map(|_| generator.bits32())
    });
    let words = tabulated(space, 4096, words)?.into_flattened();
    let digest = words.into_iter().fold(0u64, |digest, word| digest.wrapping_add(word.into()).wrapping_mul(GOLDEN));
    assert_eq!(digest, 0xbb670e7faed3a0b3);
    Ok(())
}

/// A digest of draws of both widths, in an order that depends on the index.
#[device]
fn mixed_draws<G: Generator>(mut generator: G, i: usize) -> u64 {
    let mut digest = 0u64;
    for k in 0..12 {
        let word = if scramble(i) >> k & 1 == 1 { generator.bits64() } else { generator.bits32() as u64 };
        digest = digest.rotate_left(5) ^ word;
    }
    digest
}

#[device]
fn digests(i: usize) -> [u64; 5] {
    let (seed, stream, offset) = (scramble(3 * i), scramble(3 * i + 1), scramble(3 * i + 2));
    let mut xoshiro = Xoshiro256PlusPlus::new(seed, stream);
    if i & 7 == 0 {
        xoshiro.jump();
    }
    [
        mixed_draws(Philox4x32::at(seed, stream, offset), i),
        mixed_draws(Philox4x64::at(seed, stream, offset), i),
        mixed_draws(Threefry4x32::at(seed, stream, offset), i),
        mixed_draws(xoshiro, i),
        mixed_draws(Sfc64::new(seed, stream), i),
    ]
}

fn generators_match_the_host<S: Space>(space: &S) -> Result<()> {
    assert_elements(&tabulated(space, 300, kernel!(|i| digests(i)))?, (0..300).map(digests), "digests");
    Ok(())
}

fn unrolled_draws_come_in_order<S: Space>(space: &S) -> Result<()> {
    let draws = kernel!(|i: usize| {
        let (mut generator, mut words) = (Xoshiro256PlusPlus::new(4, i as u64), [0u32; 19]);
        unrolled::<0>(|_| generator.jump());
        unrolled::<19>(|k| words[k] = generator.bits32());
        words
    });
    let expected =
        (0..50).map(|i| Xoshiro256PlusPlus::new(4, i)).map(|mut generator| [(); 19].map(|()| generator.bits32()));
    assert_elements(&tabulated(space, 50, draws)?, expected, "draws");
    Ok(())
}

fn streams_start_differently<S: Space>(space: &S) -> Result<()> {
    let mut starts = View::<[u64; 2], 1, S>::zeros(space, "starts", [MILLION])?;
    let mut random = Random::new(0);
    let start = kernel!(rng = random.streams(), |i| starts[i] = [rng.bits64(), rng.bits64()]);
    space.parallel_for("start", 0..MILLION, start)?;
    let mut starts = starts.to_vec()?;
    let digest = starts.iter().fold(0u64, |digest, [a, b]| (digest ^ a).rotate_left(7).wrapping_add(*b));
    assert_eq!(digest, 0xc4588f53bf9fabfa);
    starts.sort_unstable();
    assert!(starts.array_windows().all(|[a, b]| a != b), "two streams start alike");
    Ok(())
}

fn each_launch_gets_fresh_streams<S: Space>(space: &S) -> Result<()> {
    let (mut random, mut sums) = (Random::new(7), Vec::new());
    for step in 0..3 {
        let sum = space.parallel_reduce("sum", 5..900, Sum, kernel!(rng = random.streams(), |_| rng.bits64()))?;
        let streams = Random::<Philox4x32>::at_step(7, step).streams();
        assert_eq!(sum, (5..900).map(|i| streams.stream(i).bits64()).fold(0, u64::wrapping_add));
        assert_eq!(sum, space.parallel_reduce("sum", 5..900, Sum, kernel!(|i| streams.stream(i as u64).bits64()))?);
        assert!(!sums.contains(&sum));
        sums.push(sum);
    }

    let mut words = View::<u64, 1, S>::zeros(space, "words", [100])?;
    random.fill(space, &mut words, Standard)?;
    let first = words.to_vec()?;
    random.fill(space, &mut words, Standard)?;
    assert!(words.to_vec()?.iter().all(|word| !first.contains(word)), "two fills share a number");
    assert_eq!((random.seed(), random.step()), (7, 5));
    Ok(())
}

fn grids_number_their_streams<S: Space>(space: &S) -> Result<()> {
    let mut grid = View::<u32, 2, S>::zeros(space, "grid", [4, 5])?;
    let mut draw = |extents| {
        let kernel = kernel!(rng = Random::new(3).streams().over(extents), |[i, j]| grid[[i, j]] = rng.bits32());
        space.parallel_for("draw", [0..4, 0..5], kernel)
    };
    assert_refused(draw([4, 4]), ErrorKind::Invalid, &["[4, 5]", "[4, 4]"]);
    assert_refused(draw([1 << 40, 1 << 40]), ErrorKind::Invalid, &["more cells"]);
    draw([6, 9])?;
    let expected = indices([0..4, 0..5]).map(|index| Philox4x32::new(3, position(index, [6, 9]) as u64).bits32());
    assert_elements(&grid.to_vec()?, expected, "grid");
    Ok(())
}

/// The first `n` elements of a fill, as the manual defines them.
fn defined<T: Element, G: Seeded>(seed: u64, n: usize, distribution: &impl Distribution<T>) -> Vec<T> {
    let group = |number| {
        let mut generator = G::new(seed, number);
        (0..if size_of::<T>() < 8 { 2 } else { 1 }).flat_map(move |_| distribution.sample_pair(&mut generator))
    };
    (0..).flat_map(group).take(n).collect()
}

/// Fills parts that start at each alignment and end within a group, and looks at their neighbours too.
fn check_parts<T: Element + Default + PartialEq + Debug, G: Seeded, S: Space>(
    space: &S,
    distribution: impl Distribution<T> + Copy,
) -> Result<()> {
    for (start, len) in [(0, 0), (0, 1), (0, 1000), (0, 1003), (1, 1000), (2, 7), (4, 1001)] {
        let mut whole = View::<T, 1, S>::zeros(space, "whole", [1010])?;
        Random::<G>::at_step(11, 0).fill(space, &mut *whole.subview_mut(start..start + len)?, distribution)?;
        let mut expected = vec![T::default(); 1010];
        expected[start..][..len].copy_from_slice(&defined::<T, G>(11, len, &distribution));
        assert_elements(&whole.to_vec()?, expected, (std::any::type_name::<(T, G)>(), start, len));
    }
    Ok(())
}

/// Elements of a size that is no power of two.
#[derive(Clone, Copy, DeviceType)]
struct Direction;

#[device]
impl Distribution<[f32; 3]> for Direction {
    fn sample<G: Generator>(&self, generator: &mut G) -> [f32; 3] {
        [generator.normal(), generator.normal(), generator.normal()]
    }
}

fn fills_follow_their_definition<S: Space>(space: &S) -> Result<()> {
    check_parts::<u32, Philox4x32, S>(space, Standard)?;
    check_parts::<u8, Philox4x64, S>(space, Standard)?;
    check_parts::<f64, Threefry4x32, S>(space, Normal::standard())?;
    check_parts::<f32, Xoshiro256PlusPlus, S>(space, Gamma::new(0.5, 2.0)?)?;
    check_parts::<[f32; 3], Philox4x32, S>(space, Direction)
}

fn fills_ignore_rank_and_layout<S: Space>(space: &S) -> Result<()> {
    let (extents, expected) = ([3, 5, 7], defined::<f32, Philox4x32>(2, 105, &Standard));
    let check = |view: &mut View<f32, 3, S>| {
        Random::new(2).fill(space, view, Standard)?;
        view.to_vec().map(|elements| assert_elements(&elements, expected.iter().copied(), view))
    };
    let mut rows = View::<f32, 3, S>::zeros(space, "rows", extents)?;
    check(&mut rows)?;
    check(&mut rows.reversed_mut(1)?)?;
    check(&mut View::<f32, 3, S>::with_layout(space, "columns", extents, Layout::ColumnMajor)?)?;
    check(&mut View::<f32, 3, S>::with_strides(space, "padded", extents, [12, 40, 1])?)?;
    check(&mut View::<f32, 3, S>::zeros(space, "wide", [3, 5, 14])?.subview_mut((.., .., step(.., 2)))?)?;

    let mut scalar = View::<f32, 0, S>::zeros(space, "scalar", [])?;
    Random::new(2).fill(space, &mut scalar, Standard)?;
    assert_eq!(scalar.to_vec()?, expected[..1]);
    let mut empty = View::<f32, 3, S>::with_layout(space, "empty", [2, 0, 3], Layout::ColumnMajor)?;
    Random::new(2).fill(space, &mut empty, Standard)
}

fn a_large_fill_follows_its_definition<S: Space>(space: &S) -> Result<()> {
    let n = 2 * MILLION + 1001;
    let actual = filled::<f64, S>(space, 5, n, Standard)?;
    for p in (0..n).step_by(101).chain(n - 1100..n) {
        assert_eq!(actual[p], Philox4x32::at(5, p as u64 / 2, p as u64 % 2 * 2).uniform(), "element {p}");
    }
    Ok(())
}
