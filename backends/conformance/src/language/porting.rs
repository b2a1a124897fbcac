//! Small pieces of physics codes, in the style in which people write them.

use std::f64::consts::PI;
use std::ops::{AddAssign, Div, Mul, Sub};

use granum::prelude::*;
use granum::{Complex, Result, View};

cases!(particles_in_a_periodic_box, a_riemann_solver, small_linear_algebra);

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Vec3 {
    x: f64,
    y: f64,
    z: f64,
}

#[device]
impl Vec3 {
    const fn new(x: f64, y: f64, z: f64) -> Self {
        Self { x, y, z }
    }

    fn map(self, f: impl Fn(f64) -> f64) -> Self {
        Self::new(f(self.x), f(self.y), f(self.z))
    }

    fn norm2(self) -> f64 {
        [self.x, self.y, self.z].iter().map(|c| c.powi(2)).sum()
    }
}

macro_rules! scaling {
    ($($name:ident $method:ident $operator:tt),*) => {$(
        #[device]
        impl $name<f64> for Vec3 {
            type Output = Self;

            fn $method(self, s: f64) -> Self {
                self.map(|c| c $operator s)
            }
        }
    )*};
}
scaling!(Mul mul *, Div div /);

#[device]
impl Sub for Vec3 {
    type Output = Vec3;

    fn sub(self, o: Vec3) -> Vec3 {
        Vec3::new(self.x - o.x, self.y - o.y, self.z - o.z)
    }
}

#[device]
impl AddAssign for Vec3 {
    fn add_assign(&mut self, o: Vec3) {
        *self = *self - o * -1.0;
    }
}

#[derive(Clone, Copy, DeviceType)]
enum Potential {
    LennardJones { epsilon: f64, sigma: f64 },
    Soft(f64),
}

#[device]
fn force(potential: &Potential, r: Vec3) -> Option<Vec3> {
    const CUTOFF: f64 = 2.5;
    let r2 = r.norm2();
    if !(1e-9..CUTOFF * CUTOFF).contains(&r2) {
        return None;
    }
    Some(match *potential {
        Potential::LennardJones { epsilon, sigma } => {
            let s6 = (sigma * sigma / r2).powi(3);
            r * (24.0 * epsilon * s6 * (2.0 * s6 - 1.0)) / r2
        }
        Potential::Soft(k) => r.map(f64::signum) * k / (4.0 * PI * r2.sqrt()),
    })
}

fn particles_in_a_periodic_box<S: Space>(space: &S) -> Result<()> {
    let host = Vec::from_iter((0..12).map(|k| Vec3::new(0.9 * k as f64, (k % 3) as f64, 0.1)));
    let (positions, side) = (View::<Vec3, 1, S>::from_slice(space, "positions", &host)?, 11.0);
    let potentials = [Potential::LennardJones { epsilon: 1.0, sigma: 0.8 }, Potential::Soft(2.0)];
    macro_rules! total_force {
        ($finish:ident, $positions:ident) => {
            $finish!(|i: usize| {
                let mut total = Vec3::default();
                for (j, &other) in $positions.iter().enumerate().filter(|&(j, _)| j != i) {
                    let r = ($positions[i] - other).map(|d| d - side * (d / side).round());
                    total += force(&potentials[j % 2], r).unwrap_or_default();
                }
                total
            })
        };
    }
    macro_rules! plain {
        ($closure:expr) => {
            $closure
        };
    }
    super::agree(space, total_force!(kernel, positions), total_force!(plain, host))
}

const GAMMA: f64 = 1.4;

#[derive(Clone, Copy, DeviceType)]
struct Primitive {
    rho: f64,
    u: f64,
    p: f64,
}

#[device]
impl Primitive {
    fn sound_speed(&self) -> f64 {
        debug_assert!(self.p > 0.0 && self.rho > 0.0, "unphysical state: p = {}", self.p);
        f64::sqrt(GAMMA * self.p / self.rho)
    }

    fn conserved_and_flux(&self) -> ([f64; 3], [f64; 3]) {
        let &Self { rho, u, p } = self;
        let energy = p / (GAMMA - 1.) + 0.5 * rho * u * u;
        ([rho, rho * u, energy], [rho * u, rho * u * u + p, (energy + p) * u])
    }
}

fn a_riemann_solver<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        let left = Primitive { rho: 1.0, u: i as f64 / 2.0 - 3.0, p: 1.0 };
        let states = [left, Primitive { rho: 0.125, p: 0.1, ..left }];
        let slowest = states.iter().map(|s| s.u - s.sound_speed()).fold(f64::INFINITY, f64::min);
        let fastest = states.iter().map(|s| s.u + s.sound_speed()).reduce(f64::max).unwrap();
        let [(ul, fl), (ur, fr)] = states.each_ref().map(Primitive::conserved_and_flux);
        match (slowest.partial_cmp(&0.0), fastest <= 0.0) {
            (Some(std::cmp::Ordering::Greater), _) => fl,
            (_, true) => fr,
            _ => std::array::from_fn(|k| {
                (fastest * fl[k] - slowest * fr[k] + slowest * fastest * (ur[k] - ul[k])) / (fastest - slowest)
            }),
        }
    })
}

/// Gaussian elimination with partial pivoting.
#[device]
fn solve<T: Real, const N: usize>(mut a: [[T; N]; N], mut b: [T; N]) -> Result<[T; N], usize> {
    for k in 0..N {
        let pivot = (k..N).max_by(|&p, &q| a[p][k].abs().partial_cmp(&a[q][k].abs()).unwrap()).unwrap();
        if a[pivot][k] == T::zero() {
            return Err(k);
        }
        a.swap(k, pivot);
        b.swap(k, pivot);
        let (done, rest) = a.split_at_mut(k + 1);
        for (row, r) in rest.iter_mut().zip(k + 1..) {
            let factor = row[k] / done[k][k];
            row.iter_mut().zip(&done[k]).for_each(|(x, &y)| *x -= factor * y);
            b[r] -= factor * b[k];
        }
    }
    for k in (0..N).rev() {
        b[k] = (b[k] - (k + 1..N).map(|j| a[k][j] * b[j]).sum::<T>()) / a[k][k];
    }
    Ok(b)
}

fn small_linear_algebra<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        let a = [[i as f32, 2.0, -1.0], [0.0, 1.0, 3.0], [i as f32 / 3.0, 5.0, 0.5]];
        let x = solve(a, [1.0, 2.0, 3.0]).unwrap_or([-1.0; 3]);
        let z = Complex::new(f64::from(x[0]), 1.0);
        let polynomial = [1.0, -2.0, 0.5].iter().fold(Complex::from(0.0), |sum: Complex<f64>, c| sum * z + c);
        (
            x,
            a.iter().map(|row| row.iter().map(|x| x.abs()).sum::<f32>()).fold(0.0, f32::max),
            polynomial,
            z.powi(3),
            z.powi(-2),
        )
    })
}
