//! `#[device]` on impls, traits and operators.

use std::cmp::Ordering;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

use granum::Result;
use granum::ops::DeviceAdd;
use granum::prelude::*;

cases!(operators_and_indexing, traits_dispatch_statically, real_code_is_generic);

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Vector<T, const N: usize>([T; N]);

#[device]
impl<T: Real, const N: usize> Vector<T, N> {
    const ORIGIN: Self = Self([T::ZERO; N]);

    fn from_fn(component: impl FnMut(usize) -> T) -> Self {
        Self(std::array::from_fn(component))
    }

    fn dot(self, other: &Self) -> T {
        (0..N).map(|k| self[k] * other[k]).sum()
    }

    fn normalise(&mut self) {
        *self = *self * self.dot(self).sqrt().recip();
    }

    #[host]
    fn to_vec(self) -> Vec<T> {
        self.0.to_vec()
    }
}

#[device]
impl<T: Real, const N: usize> Add for Vector<T, N> {
    type Output = Self;

    fn add(mut self, other: Self) -> Self::Output {
        self += &other;
        self
    }
}

#[device]
impl<T: Real, const N: usize> AddAssign<&Self> for Vector<T, N> {
    fn add_assign(&mut self, other: &Self) {
        for k in 0..N {
            self[k] += other[k];
        }
    }
}

#[device]
impl<T: Real, const N: usize> Mul<T> for Vector<T, N> {
    type Output = Self;

    fn mul(self, factor: T) -> Self {
        Self::from_fn(|k| self[k] * factor)
    }
}

#[device]
impl<const N: usize> Mul<Vector<f64, N>> for f64 {
    type Output = Vector<f64, N>;

    fn mul(self, vector: Vector<f64, N>) -> Vector<f64, N> {
        vector * self
    }
}

#[device]
impl<T: Real, const N: usize> Neg for &Vector<T, N> {
    type Output = Vector<T, N>;

    fn neg(self) -> Vector<T, N> {
        *self * -T::ONE
    }
}

#[device]
impl<T: Real, const N: usize> Index<usize> for Vector<T, N> {
    type Output = T;

    fn index(&self, k: usize) -> &T {
        &self.0[k]
    }
}

#[device]
impl<T: Real, const N: usize> IndexMut<usize> for Vector<T, N> {
    fn index_mut(&mut self, k: usize) -> &mut T {
        &mut self.0[k]
    }
}

#[device]
impl<T: Real> From<(T, T)> for Vector<T, 2> {
    fn from((x, y): (T, T)) -> Self {
        Self([x, y])
    }
}

#[device]
impl PartialOrd for Vector<f64, 2> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self[0], self[1]).partial_cmp(&(other[0], other[1]))
    }
}

#[device]
fn doubled<V: DeviceType + Copy + DeviceAdd<Output = V>>(value: V) -> V {
    value + value
}

fn operators_and_indexing<S: Space>(space: &S) -> Result<()> {
    let offset = Vector([0.5, -2.0]);
    assert_eq!((offset + offset).to_vec(), [1.0, -4.0]);
    same_as_rust!(space, |i| {
        let mut v = Vector::from((i as f64, 1.0)) + 2.0 * offset + Vector::ORIGIN;
        v[i % 2] -= 3.0;
        let w: Vector<f64, 2> = (4.0, 0.0).into();
        let mut unit = Vector::<f32, 3>::from_fn(|k| (i + k) as f32);
        unit.normalise();
        (-&v, v.dot(&offset), unit, [v < w, v >= w, v == w], doubled(v), doubled(i))
    })
}

mod physics {
    use granum::prelude::*;

    #[device]
    pub(super) trait Potential: DeviceType {
        type Value: Real;
        const RANGE: usize;

        fn new(strength: f64) -> Self;
        fn energy(&self, distance: usize) -> Self::Value;

        fn force(&self, distance: usize) -> Self::Value {
            if distance < Self::RANGE {
                self.energy(distance) - self.energy(distance + 1)
            } else {
                Self::Value::of(0.0)
            }
        }
    }

    #[derive(DeviceType)]
    pub(super) struct Spring(f64);

    #[device]
    impl Potential for Spring {
        type Value = f64;
        const RANGE: usize = 9;

        fn new(strength: f64) -> Self {
            Self(strength)
        }

        fn energy(&self, distance: usize) -> f64 {
            self.0 * (distance * distance) as f64
        }
    }

    #[derive(DeviceType)]
    pub(super) struct Wall;

    #[device]
    impl Potential for Wall {
        type Value = f32;
        const RANGE: usize = 0;

        fn new(_: f64) -> Self {
            Wall
        }

        fn energy(&self, _: usize) -> f32 {
            0.0
        }

        fn force(&self, distance: usize) -> f32 {
            1.0 / (1 + distance) as f32
        }
    }

    #[device]
    pub(super) fn work<P: Potential>(potential: &P, distance: usize) -> P::Value {
        potential.force(distance) * distance.cast::<P::Value>()
    }
}

fn traits_dispatch_statically<S: Space>(space: &S) -> Result<()> {
    use physics::{Potential, Spring, Wall, work as renamed};
    let spring = Spring::new(0.3);
    same_as_rust!(space, |i| {
        let wall = <Wall as Potential>::new(1.0);
        (physics::work(&spring, i), renamed(&wall, i), Potential::force(&Spring::new(2.0), i), wall.energy(i))
    })
}

#[device]
fn smoothstep<T: Real>(x: T) -> T {
    let t = x.max(T::zero()).min(T::one());
    (t * t).mul_add(T::of(3.0) - T::of(2.0) * t, T::epsilon()).abs() + x.floor().powi(2)
}

fn real_code_is_generic<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| (smoothstep(i as f32 / 7.0 - 0.2), smoothstep::<f64>(i as f64 / 7.0 - 0.2)))
}
