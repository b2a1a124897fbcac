//! The generators and distributions on the host, against other libraries and against the manual's definitions.

use granum_core::{Error, ErrorKind, math};
use granum_random::prelude::*;
use granum_random::{
    Bernoulli, Exponential, Gamma, Integers, InvalidParameter, LogNormal, Philox4x32, Philox4x64, Poisson, Sfc64,
    Threefry4x32, Xoshiro256PlusPlus,
};
use rand_core::{Rng, SeedableRng};

const SEED: u64 = 0x0123_4567_89ab_cdef;
const STREAM: u64 = 0xfedc_ba98_7654_3210;

#[test]
fn counters_and_keys_are_as_documented() {
    let (counter, offset) = ([2, 1, 0x7654_3210, 0xfedc_ba98], 4 * ((1 << 32) + 2) + 3);
    assert_eq!(
        Philox4x32::at(SEED, STREAM, offset).bits32(),
        Philox4x32::block(counter, [0x89ab_cdef, 0x0123_4567])[3]
    );
    let threefry = Threefry4x32::block(counter, [0x89ab_cdef, 0x0123_4567, 0, 0]);
    assert_eq!(Threefry4x32::at(SEED, STREAM, offset).bits32(), threefry[3]);
    let wide = Philox4x64::block([offset / 4, 0, STREAM, 0], [SEED, 0])[3];
    assert_eq!(Philox4x64::at(SEED, STREAM, offset).bits64(), wide);
    assert_eq!(Philox4x64::at(SEED, STREAM, offset).bits32(), (wide >> 32) as u32);
}

/// Random123's vectors from the digits of pi, which tell the words of a counter and of a key apart.
#[test]
fn blocks_match_the_vectors_from_pi() {
    let counter = [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344];
    assert_eq!(Philox4x32::block(counter, [0xa4093822, 0x299f31d0]), [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]);
    let key = [0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89];
    assert_eq!(Threefry4x32::block(counter, key), [0x59cd1dbb, 0xb8879579, 0x86b5d00c, 0xac8b6d84]);
    let counter = [0x243f6a8885a308d3, 0x13198a2e03707344, 0xa4093822299f31d0, 0x082efa98ec4e6c89];
    let block = [0xa528f45403e61d95, 0x38c72dbd566e9788, 0xa5a1610e72fd18b5, 0x57bd43b5e52b7fe6];
    assert_eq!(Philox4x64::block(counter, [0x452821e638d01377, 0xbe5466cf34e90c6c]), block);
}

#[test]
fn skips_and_wide_draws_follow_the_words() {
    let mut plain = Philox4x32::new(SEED, STREAM);
    let words: [u32; 32] = std::array::from_fn(|_| plain.bits32());
    for (drawn, skipped) in (0..9).flat_map(|drawn| (0..10).map(move |skipped| (drawn, skipped))) {
        let mut generator = Philox4x32::new(SEED, STREAM);
        (0..drawn).for_each(|_| _ = generator.bits32());
        generator.skip(skipped as u64);
        let rest = &words[drawn + skipped..];
        for pair in rest[..6].chunks(2) {
            assert_eq!(generator.bits64(), u64::from(pair[1]) << 32 | u64::from(pair[0]), "{drawn}, {skipped}");
        }
        assert_eq!(generator.bits32(), rest[6]);
    }

    let mut far = Philox4x32::at(0, 0, u64::MAX);
    far.skip(2);
    assert_eq!(far.bits32(), Philox4x32::block([0, 1 << 30, 0, 0], [0, 0])[1], "a stream is longer than 2^64 words");
}

#[test]
fn xoshiro_matches_rand_xoshiro() {
    let (mut ours, mut philox) = (Xoshiro256PlusPlus::new(SEED, STREAM), Philox4x32::new(SEED, STREAM));
    let mut state = [0; 32];
    philox.fill_bytes(&mut state);
    let mut theirs = rand_xoshiro::Xoshiro256PlusPlus::from_seed(state);
    for _ in 0..20 {
        assert_eq!((ours.bits64(), ours.bits32()), (theirs.next_u64(), theirs.next_u32()));
        ours.jump();
        theirs.jump();
        ours = Xoshiro256PlusPlus::from_state(ours.state()).unwrap();
    }
    assert!(Xoshiro256PlusPlus::from_state([0; 4]).is_none());
}

/// The words are those of NumPy 2.4's `SFC64`, whose state was set as the manual says.
#[test]
fn sfc_matches_numpy() {
    let mut generator = Sfc64::new(1234, 5);
    let words = [(); 999].map(|()| generator.bits64());
    assert_eq!((words[0], words[1], generator.bits32()), (0x7536c843846a14e9, 0xfb495f98517b72ce, 0x5ad80e96));
}

#[test]
fn steps_mix_into_the_seed() {
    // SplitMix64 adds this to its state, and from state 0 its first output is the mask below.
    let mut random = Random::<Philox4x32>::at_step(SEED, 0x9e37_79b9_7f4a_7c15);
    assert_eq!(random.streams().stream(9).bits64(), Philox4x32::new(SEED ^ 0xe220_a839_7b1d_cdaf, 9).bits64());
}

fn check_rand<G: Seeded + Rng + SeedableRng<Seed = [u8; 16]>>() {
    let mut ours = G::new(SEED, STREAM);
    let mut theirs = G::from_seed((u128::from(STREAM) << 64 | u128::from(SEED)).to_le_bytes());
    assert_eq!((ours.bits32(), ours.bits64()), (theirs.next_u32(), theirs.next_u64()));
    assert_eq!(ours.uniform::<f64>(), rand_distr::Distribution::sample(&rand_distr::StandardUniform, &mut theirs));
    let mut bytes = [0; 7];
    G::seed_from_u64(5).fill_bytes(&mut bytes);
    assert_eq!(bytes, G::new(5, 0).bits64().to_le_bytes()[..7]);

    let beta = rand_distr::Distribution::sample_iter(rand_distr::Beta::new(1.0, 3.0).unwrap(), theirs);
    let mean = beta.take(10_000).sum::<f64>() / 1e4;
    assert!((mean - 0.25).abs() < 0.01, "{mean} is 5 standard errors from the mean");
}

#[test]
fn generators_serve_rand() {
    check_rand::<Philox4x32>();
    check_rand::<Philox4x64>();
    check_rand::<Threefry4x32>();
    check_rand::<Sfc64>();
    check_rand::<Xoshiro256PlusPlus>();
}

#[test]
fn distributions_are_as_documented() -> Result<(), InvalidParameter> {
    for stream in 0..100 {
        let start = || Philox4x32::new(SEED, stream);
        let (first, second) = (start().bits64(), Philox4x32::at(SEED, stream, 2).bits64());
        let unit = |word: u64| (word >> 11) as f64 / 2f64.powi(53);
        let ln = math::ln((first | 1) as f64 / 2f64.powi(64));
        let (radius, (sin, cos)) = ((-2.0 * ln).sqrt(), math::sin_cos_turns(unit(second)));
        assert_eq!(start().uniform::<f32>(), (first as u32 >> 8) as f32 / 2f32.powi(24));
        assert_eq!(start().draw(&Uniform::new(-1.0..2.5)?), -1.0 + 3.5 * unit(first));
        assert_eq!(start().range(10..17u64), 10 + (((first & 0xffff_ffff) * 7) >> 32));
        assert_eq!(start().range(0..1 << 40), first >> 24);
        assert_eq!(start().draw(&Bernoulli::new(0.4)?), unit(first) < 0.4);
        assert_eq!(start().normal_pair::<f64>(), [radius * cos, radius * sin]);
        assert_eq!(start().draw(&LogNormal::new(0.1, 0.3)?), math::exp(0.1 + 0.3 * (radius * cos)));
        assert_eq!(start().draw(&Exponential::new(3.0)?), 1.0 / 3.0 * -ln);
    }
    Ok(())
}

#[test]
fn invalid_parameters_name_their_values() {
    let (nan, infinity, reversed) = (f64::NAN, f64::INFINITY, std::ops::Range { start: -1, end: -3i8 });
    let refusals = [
        (Uniform::new(1.0..1.0).err(), "1.0..1.0"),
        (Uniform::new(f32::MIN..f32::MAX).err(), "finite width"),
        (Uniform::new(nan..1.0).err(), "NaN..1.0"),
        (Integers::new(reversed).err(), "empty range -1..-3"),
        (Integers::inclusive(u64::MAX, 0).err(), "18446744073709551615..=0"),
        (Bernoulli::new(1.5).err(), "probability 1.5"),
        (Normal::new(infinity, 1.0).err(), "mean inf"),
        (LogNormal::new(0.0, -1.0).err(), "deviation -1.0"),
        (Exponential::new(0.0).err(), "rate 0.0"),
        (Exponential::new(infinity).err(), "rate inf"),
        (Gamma::new(0.0, 1.0).err(), "shape 0.0"),
        (Gamma::new(1.0, nan).err(), "scale NaN"),
        (Poisson::new(2e12).err(), "from 0 to 1e12"),
    ];
    for (refusal, words) in refusals {
        let error = Error::from(refusal.expect(words));
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(words), "{words}: {error}");
    }
}
