//! Structs, enums and constants.

use granum::prelude::*;
use granum::{Complex, OwnedView, Result, View};

use super::tabulate;

cases!(
    structs_are_built_and_taken_apart,
    elements_have_the_hosts_layout,
    structs_hold_views,
    enums_carry_data,
    enums_are_captured_and_stored,
    options_and_results,
    constants_and_tables,
    references_to_constants_outlive_their_function,
    complex_numbers_match_num_complex,
);

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Pair<T> {
    low: T,
    high: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Metres(f32);

/// rustc reorders and pads these fields.
#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Particle {
    alive: bool,
    position: [f64; 2],
    charge: i8,
    span: Pair<u16>,
    id: u128,
    tag: (u8, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C, align(32))]
struct Aligned {
    byte: u8,
    word: u64,
}

fn structs_are_built_and_taken_apart<S: Space>(space: &S) -> Result<()> {
    let base = Particle { charge: -3, id: 1 << 100, ..Particle::default() };
    same_as_rust!(space, |i| {
        let low = i as u16;
        let span = if i % 2 == 0 { Pair { low, high: 1 } } else { Pair { high: low, low: 2 } };
        let mut particle = Particle { span, alive: true, ..base };
        let before = particle;
        particle.position[i % 2] += 1.5;
        particle.span.high *= 2;
        let Particle { span: Pair { high, .. }, charge, .. } = particle;
        let Metres(length) = Metres(f32::from(high) + charge as f32);
        let nested = Pair { low: span, high: Pair::default() };
        (before, particle, Metres(length), nested, span == Pair { low: 2, high: 3 }, before != Particle::default())
    })
}

fn elements_have_the_hosts_layout<S: Space>(space: &S) -> Result<()> {
    let particle = |k: u8| Particle {
        alive: k == 1,
        position: [k.into(), -1.0],
        charge: -(k as i8),
        span: Pair { low: 300, high: k.into() },
        id: u128::MAX / 3,
        tag: (k, 70_000),
    };
    let mut particles = View::<Particle, 1, S>::from_slice(space, "particles", &[0, 1, 2].map(particle))?;
    let mut aligned = View::<Aligned, 1, S>::zeros(space, "aligned", [3])?;
    space.parallel_for(
        "touch",
        0..3,
        kernel!(|i| {
            aligned[i] = Aligned { byte: particles[i].tag.0, word: (particles[i].id >> 64) as u64 };
            particles[i].position[1] = particles[i].span.low as f64 + particles[i].charge as f64;
        }),
    )?;
    assert_eq!(aligned.to_vec()?, [0, 1, 2].map(|byte| Aligned { byte, word: u64::MAX / 3 }));
    let moved = |k: u8| Particle { position: [k.into(), 300.0 - f64::from(k)], ..particle(k) };
    assert_eq!(particles.to_vec()?, [0, 1, 2].map(moved));
    Ok(())
}

#[derive(DeviceType)]
struct Mesh<'a, S: Space> {
    x: OwnedView<f64, 1, S>,
    weights: Option<&'a View<f64, 1, S>>,
    bounds: Pair<f64>,
}

#[device]
impl<S: Space> Mesh<'_, S> {
    fn weighted(&self, i: usize) -> f64 {
        let x = self.x[i].clamp(self.bounds.low, self.bounds.high);
        if let Some(weights) = self.weights { weights[i] * x } else { x }
    }
}

/// A kernel captures only the fields that it names, so the others can be anything.
struct Solver<'a, S: Space> {
    name: String,
    mesh: Mesh<'a, S>,
    velocity: OwnedView<f64, 1, S>,
}

impl<S: Space> Solver<'_, S> {
    fn step(&mut self, space: &S) -> Result<Vec<f64>> {
        let kernel = kernel!(|i| self.velocity[i] += self.mesh.weighted(i) + self.mesh.bounds.high * self.mesh.x[i]);
        space.parallel_for(&self.name, 0..2, kernel)?;
        self.velocity.to_vec()
    }
}

fn structs_hold_views<S: Space>(space: &S) -> Result<()> {
    let weights = View::<f64, 1, S>::from_slice(space, "weights", &[100.0, 1000.0])?;
    let x = View::<f64, 1, S>::from_slice(space, "x", &[1.0, 5.0])?;
    let mesh = Mesh { x, weights: None, bounds: Pair { low: 0.0, high: 2.0 } };
    let mut solver = Solver { name: "step".into(), mesh, velocity: View::<f64, 1, S>::zeros(space, "velocity", [2])? };
    assert_eq!(solver.step(space)?, [3.0, 12.0]);
    solver.mesh.weights = Some(&weights);
    assert_eq!(solver.step(space)?, [105.0, 2022.0]);
    Ok(())
}

#[device]
#[derive(Clone, Copy, Default, PartialEq)]
enum Shape<T> {
    #[default]
    Point,
    Circle(T),
    Box {
        size: Pair<T>,
        filled: bool,
    },
}

#[device]
impl<T: Real> Shape<T> {
    fn area(&self) -> T {
        match self {
            Self::Circle(radius) => T::PI() * *radius * *radius,
            &Self::Box { size: Pair { low, high }, filled: true } if low > T::ONE => low * high,
            Self::Point | Self::Box { .. } => T::ZERO,
        }
    }
}

fn enums_carry_data<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        let x = i as f64 / 4.0;
        let mut shape = match i % 3 {
            0 => Shape::default(),
            1 => Shape::Circle(x),
            _ => Shape::Box { filled: i != 8, size: Pair { low: x, high: 3.0 } },
        };
        let before = shape.area();
        if let Shape::Circle(radius) | Shape::Box { size: Pair { high: radius, .. }, .. } = &mut shape {
            *radius += 1.0;
        }
        (before, shape.area(), shape == Shape::Circle(2.0), shape != Shape::Point)
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(i16)]
enum Spin {
    Down = -300,
    Flat = 0,
    Up = 7,
}

fn enums_are_captured_and_stored<S: Space>(space: &S) -> Result<()> {
    use Spin::{Down, Flat, Up};
    let mut spins = View::<Spin, 1, S>::from_slice(space, "spins", &[Down, Flat, Up])?;
    let shapes = [Shape::Box { size: Pair { low: 2.0f32, high: 3.0 }, filled: true }, Shape::Point, Shape::Circle(1.0)];
    let flip = kernel!(|i: usize| {
        let old = spins[i] as i32;
        spins[i] = match spins[i] {
            Down => Up,
            Spin::Up => Flat,
            Flat => Spin::Down,
        };
        (old, shapes[i].area())
    });
    assert_eq!(space.parallel_reduce("flip", 0..3, (Sum, Sum), flip)?, (-293, 6.0 + std::f32::consts::PI));
    assert_eq!(spins.to_vec()?, [Up, Down, Flat]);
    Ok(())
}

#[device]
fn third_of_predecessor(x: usize) -> Option<usize> {
    let less = x.checked_sub(1)?;
    (less % 3 == 0).then(|| less / 3)
}

#[device]
fn halved(x: usize) -> Result<usize, u8> {
    if x % 2 == 0 { Ok(x / 2) } else { Err(x as u8) }
}

#[device]
fn quartered(x: usize) -> Result<usize, u8> {
    halved(halved(x)?)
}

fn options_and_results<S: Space>(space: &S) -> Result<()> {
    let limit = Some(2);
    same_as_rust!(space, |i| {
        let third = third_of_predecessor(i);
        let mut slot = third;
        let taken = slot.take();
        let quarter = match quartered(i) {
            Ok(quarter) => quarter as i32,
            Err(odd) => -(odd as i32),
        };
        (
            third.map(|x| x + 1).filter(|x| *x > 1).unwrap_or(77),
            third.and_then(self::third_of_predecessor_of_double).or(limit).unwrap(),
            third.map_or(0.5, |x| x as f32),
            [third.is_some(), third == limit, slot.is_none(), taken == third, halved(i).is_ok()],
            quarter,
        )
    })
}

#[device]
fn third_of_predecessor_of_double(x: usize) -> Option<usize> {
    third_of_predecessor(2 * x)
}

const VELOCITIES: [[i32; 2]; 3] = [[0, 1], [-1, 0], [5, -7]];
const PRIMES: &[u16] = &[2, 3, 5, 7, 11];
const SHAPES: [Shape<f64>; 2] = [Shape::Circle(2.0), Shape::Point];
static LIMITS: Pair<u8> = Pair { low: 3, high: 9 };

#[device]
fn powers<const N: usize>(base: u64) -> [u64; N] {
    let mut powers = [1; N];
    for k in 1..N {
        powers[k] = powers[k - 1] * base;
    }
    powers
}

#[device]
const fn cube(x: usize) -> usize {
    x * x * x
}

fn constants_and_tables<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        const SCALE: f64 = 1.0 / 3.0;
        const MARKS: &[()] = &[(); 3];
        let mut copy = VELOCITIES;
        copy[i % 3][0] += 1;
        (
            VELOCITIES[i % 3][i % 2] + copy[1][0],
            PRIMES[i % PRIMES.len()],
            SHAPES[i % 2].area() * SCALE + std::f64::consts::E,
            LIMITS.high - LIMITS.low,
            powers::<4>(i as u64),
            cube(i) + const { cube(3) } + MARKS.len() + size_of::<Particle>(),
            i64::MIN + i as i64,
        )
    })
}

#[device]
fn or_five(x: Option<&f64>) -> &f64 {
    x.unwrap_or(&5.0)
}

#[device]
fn stencil(wide: bool) -> &'static [i32] {
    if wide { &[-2, -1, 1 + 1, 2 * 3] } else { &[-1, VELOCITIES[2][0]] }
}

#[device]
fn unit_pair() -> (&'static Pair<u8>, &'static Option<u32>) {
    (&Pair { low: 0, high: u8::MAX / 2 }, &Some(3))
}

#[device]
fn scale_of(i: usize) -> &'static f64 {
    if i < 4 { &std::f64::consts::PI } else { &f64::MIN_POSITIVE }
}

fn references_to_constants_outlive_their_function<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        let x = i as f64;
        let (five, offsets, (pair, three)) = (or_five((i > 5).then_some(&x)), stencil(i % 2 == 0), unit_pair());
        let (scale, shape, mut table) = (scale_of(i), &SHAPES[i % 2], VELOCITIES);
        table[0] = [stencil(true).len() as i32, (*scale + shape.area()) as i32];
        let overwrites_the_stack = powers::<16>(i as u64 % 3);
        (*five, offsets[offsets.len() - 1], *pair, three.unwrap(), overwrites_the_stack[i], table)
    })
}

fn complex_numbers_match_num_complex<S: Space>(space: &S) -> Result<()> {
    let w = Complex::new(0.3, -1.7);
    same_as_rust!(space, |i| {
        let z = Complex::new(i as f64 / 7.0, 1.1);
        let mut updated = z;
        updated += w;
        updated *= z;
        updated -= 0.25;
        updated /= w;
        let single = Complex { re: z.re as f32, im: 2.0 };
        (
            [z + w, z - w, z * w, z / w, -z, z.conj(), z.inv(), updated],
            [z * 3.0, 3.0 * z, z / 3.0, 3.0 / z, 1.0 - z, z + 1.0, z.scale(0.1), z * Complex::i()],
            [z.norm_sqr(), z.l1_norm()],
            single * single,
            z == w,
        )
    })?;
    let polar = tabulate(space, 1, kernel!(|_| [w.exp(), w.ln(), Complex::from_polar(w.norm(), w.arg())]))?[0];
    for (found, expected) in polar.into_iter().zip([w.exp(), w.ln(), w]) {
        assert!((found - expected).norm() < 1e-14, "{found} is not {expected}");
    }
    Ok(())
}
