//! Shows that the library passes, and that each check fails when it should.

use granum::random::{Generator, Philox4x32, Seeded};

use super::*;
use crate::source::{Draw, draw};
use crate::statistics::Test;

const TOP_BIT_OFTEN_SET: u8 = 0;
const MEAN_OF_TWO: u8 = 1;
const STUCK_BIT: u8 = 2;
const EQUAL_STEPS: u8 = 3;
const FIBONACCI: u8 = 4;
const STUTTER: u8 = 5;
const TWIN_STREAMS: u8 = 6;

/// Philox with a deliberate flaw.
#[derive(DeviceType)]
struct Broken<const FLAW: u8> {
    sound: Philox4x32,
    history: [u64; 2],
}

#[device]
impl<const FLAW: u8> Seeded for Broken<FLAW> {
    fn new(seed: u64, stream: u64) -> Self {
        let mut sound = Philox4x32::new(seed, if FLAW == TWIN_STREAMS { stream / 2 } else { stream });
        let history = [sound.bits64(), if FLAW == EQUAL_STEPS { stream * 96 } else { sound.bits64() }];
        Self { sound, history }
    }
}

#[device]
impl<const FLAW: u8> Generator for Broken<FLAW> {
    fn bits32(&mut self) -> u32 {
        (self.bits64() >> 32) as u32
    }

    fn bits64(&mut self) -> u64 {
        let (fresh, [older, old]) = (self.sound.bits64(), self.history);
        let bits = match FLAW {
            TOP_BIT_OFTEN_SET if fresh & 7 == 0 => fresh | 1 << 63,
            MEAN_OF_TWO => fresh / 2 + self.sound.bits64() / 2,
            STUCK_BIT => fresh | 1 << 58,
            EQUAL_STEPS => old + 1,
            FIBONACCI => older.wrapping_add(old),
            STUTTER if fresh & 7 == 0 => old,
            _ => fresh,
        };
        self.history = [old, bits];
        if FLAW == EQUAL_STEPS { bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) } else { bits }
    }
}

/// Checks that a flaw fails these tests, at a threshold below that of any run of up to a million repeats.
fn assert_caught<const FLAW: u8>(tests: &[Test]) -> Result<()> {
    let (space, laws) = (AnySpace::from_env()?, laws()?);
    let mut sample = sample_of(&space, 1 << 15)?;
    draw::<Broken<FLAW>>(&space, 1, Draw::Unit, &mut sample)?;
    let found = p_values(&space, &sample, &laws[0])?;
    for test in tests {
        assert!(found.iter().any(|(name, p)| name == test && *p < 1e-14), "{test:?} misses flaw {FLAW}: {found:?}");
    }
    Ok(())
}

#[test]
fn each_test_fails_on_a_broken_generator() -> Result<()> {
    assert_caught::<TOP_BIT_OFTEN_SET>(&[Test::Mean, Test::KolmogorovSmirnov])?;
    assert_caught::<MEAN_OF_TWO>(&[Test::Variance, Test::KolmogorovSmirnov])?;
    assert_caught::<STUCK_BIT>(&[Test::ChiSquare1D])?;
    assert_caught::<EQUAL_STEPS>(&[Test::ChiSquare1D])?;
    assert_caught::<FIBONACCI>(&[Test::ChiSquare3D])?;
    assert_caught::<STUTTER>(&[Test::CorrelationAlongStreams])?;
    assert_caught::<TWIN_STREAMS>(&[Test::CorrelationAcrossStreams])
}

/// Of 100 p-values, 10 to 55 are below 0.3, except with a probability of 1e-6. The bound of Kolmogorov-Smirnov is
/// cautious, and may give fewer.
#[test]
fn p_values_have_their_stated_rate() -> Result<()> {
    let (space, laws) = (AnySpace::from_env()?, laws()?);
    let (mut sample, mut small) = (sample_of(&space, 3000)?, [0; TESTS]);
    for seed in 0..100 {
        draw::<Philox4x32>(&space, seed, Draw::Unit, &mut sample)?;
        for (test, p) in p_values(&space, &sample, &laws[0])? {
            small[test as usize] += u32::from(p < 0.3);
        }
    }
    assert!(small.iter().all(|count| (10..=55).contains(count)), "{small:?}");
    Ok(())
}

#[test]
fn a_wrong_distribution_is_rejected() -> Result<()> {
    let (space, mut laws) = (AnySpace::from_env()?, laws()?);
    let last = laws.len() - 1;
    laws[last].draw = Draw::Poisson(granum::random::Poisson::new(605.0)?);
    let failures = rejections(&space, &laws[last..], 0, 1 << 13, 1e-14)?;
    assert!(failures.iter().any(|line| line.starts_with("Philox4x32, Poisson 600: Mean gives p")), "{failures:?}");
    Ok(())
}

#[cfg(feature = "rayon")]
#[test]
fn a_backend_with_other_bits_is_named() -> Result<()> {
    fn uneven(space: &AnySpace, seed: u64, what: Draw, sample: &mut source::Sample) -> granum::Result<()> {
        draw::<Philox4x32>(space, seed + u64::from(matches!(space, AnySpace::Serial(_))), what, sample)
    }
    let (spaces, source) = (spaces(&["serial", "rayon"].map(String::from))?, Source { draw: uneven, ..SOURCES[0] });
    let expected = format!("Philox4x32, unit f64: {} and {} differ at value 0", spaces[0].name(), spaces[1].name());
    assert_eq!(differences(&spaces, &source, &laws()?[..1], 0, 10)?, [expected]);
    Ok(())
}

fn report(arguments: &[&str]) -> Result<String> {
    let (options, mut out) = (Options::try_parse_from([&["rng_stress"], arguments].concat())?, Vec::new());
    let passed = run(&options, Sizes { tested: 1 << 14, compared: 500 }, &mut out)?;
    let report = String::from_utf8(out)?;
    ensure!(passed, report);
    Ok(report)
}

/// Four successive seeds give each distribution every generator.
#[cfg(feature = "rayon")]
#[test]
fn seeded_repeats_pass_on_the_host() -> Result<()> {
    let report = report(&["--repeats=4", "--seed=0", "--backends=Serial, rayon"])?;
    assert!(report.ends_with("repeat 4 seed 3: passed\n4/4 repeats passed\n"), "{report}");
    Ok(())
}

#[test]
fn a_run_that_would_show_nothing_is_refused() {
    let refusals =
        [("--backends=serial", "alone"), ("--backends=serial,serial", "alone"), ("--repeats=0", "at least 1")];
    for (argument, reason) in refusals {
        assert!(report(&[argument]).is_err_and(|error| error.to_string().contains(reason)), "{argument}");
    }
}
