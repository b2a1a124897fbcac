//! `num_complex::Complex`, with the formulas of that crate so that the host outside kernels agrees.

use granum_macros::library;
use num_complex::Complex;

use crate::Real;

#[library(declare)]
impl<T: Real> ComplexMethods<T> for Complex<T> {
    fn new(re: T, im: T) -> Complex<T> {
        Complex { re, im }
    }
    fn zero() -> Complex<T> {
        Complex::new(T::ZERO, T::ZERO)
    }
    fn one() -> Complex<T> {
        Complex::new(T::ONE, T::ZERO)
    }
    fn i() -> Complex<T> {
        Complex::new(T::ZERO, T::ONE)
    }
    fn cis(phase: T) -> Complex<T> {
        Complex::new(phase.cos(), phase.sin())
    }
    fn from_polar(radius: T, angle: T) -> Complex<T> {
        Complex::cis(angle).scale(radius)
    }
    fn conj(&self) -> Complex<T> {
        Complex::new(self.re, -self.im)
    }
    fn norm_sqr(&self) -> T {
        self.re * self.re + self.im * self.im
    }
    fn norm(self) -> T {
        self.re.hypot(self.im)
    }
    fn l1_norm(&self) -> T {
        self.re.abs() + self.im.abs()
    }
    fn arg(self) -> T {
        self.im.atan2(self.re)
    }
    fn scale(&self, factor: T) -> Complex<T> {
        Complex::new(self.re * factor, self.im * factor)
    }
    fn unscale(&self, divisor: T) -> Complex<T> {
        Complex::new(self.re / divisor, self.im / divisor)
    }
    fn inv(&self) -> Complex<T> {
        self.conj().unscale(self.norm_sqr())
    }
    fn powu(&self, power: u32) -> Complex<T> {
        let (mut base, mut rest, mut result) = (*self, power, None);
        while rest != 0 {
            if rest & 1 != 0 {
                result = Some(result.map_or(base, |result: Complex<T>| result * base));
            }
            (base, rest) = (base * base, rest >> 1);
        }
        result.unwrap_or(Complex::one())
    }
    fn powi(&self, power: i32) -> Complex<T> {
        let base = if power < 0 { self.inv() } else { *self };
        base.powu(power.unsigned_abs())
    }
    fn exp(self) -> Complex<T> {
        Complex::from_polar(self.re.exp(), self.im)
    }
    fn ln(self) -> Complex<T> {
        Complex::new(self.norm().ln(), self.arg())
    }
}

#[library]
impl<T: Real> Neg for Complex<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Complex::new(-self.re, -self.im)
    }
}

#[library]
impl<T: Real> PartialEq for Complex<T> {
    fn eq(&self, other: &Self) -> bool {
        self.re == other.re && self.im == other.im
    }
}

#[library]
impl<T: Real> Default for Complex<T> {
    fn default() -> Self {
        Complex::zero()
    }
}

#[library]
impl<T: Real> From<T> for Complex<T> {
    fn from(re: T) -> Self {
        Complex::new(re, T::ZERO)
    }
}

/// Each operator on two complex numbers, and with a real number on the right and on the left.
macro_rules! operators {
    ($($name:ident $assign:ident $operator:tt |$a:ident, $b:ident| $both:expr, $right:expr, $left:expr;)*) => {$(
        operators!(@binary $name Complex<T>, Complex<T>, |$a, $b| $both);
        operators!(@binary $name Complex<T>, T, |$a, $b| $right);
        operators!(@binary $name T, Complex<T>, |$a, $b| $left);
        operators!(@binary $name Complex<T>, &T, |$a, $b| $a $operator *$b);
        operators!(@binary $name Complex<T>, &Complex<T>, |$a, $b| $a $operator *$b);
        operators!(@binary $name &Complex<T>, Complex<T>, |$a, $b| *$a $operator $b);
        operators!(@binary $name &Complex<T>, &Complex<T>, |$a, $b| *$a $operator *$b);
        operators!(@assign $assign $operator Complex<T>);
        operators!(@assign $assign $operator T);
    )*};
    (@binary $name:ident $left:ty, $right:ty, |$a:ident, $b:ident| $value:expr) => {
        #[library]
        impl<T: Real> $name<$right> for $left {
            type Output = Complex<T>;

            fn operator(self, $b: $right) -> Complex<T> {
                let $a = self;
                $value
            }
        }
    };
    (@assign $name:ident $operator:tt $right:ty) => {
        #[library]
        impl<T: Real> $name<$right> for Complex<T> {
            fn operator(&mut self, other: $right) {
                *self = *self $operator other;
            }
        }

        #[library]
        impl<T: Real> $name<&$right> for Complex<T> {
            fn operator(&mut self, other: &$right) {
                *self = *self $operator *other;
            }
        }
    };
}
operators! {
    Add AddAssign + |a, b| Complex::new(a.re + b.re, a.im + b.im), Complex::new(a.re + b, a.im), Complex::new(a + b.re, b.im);
    Sub SubAssign - |a, b| Complex::new(a.re - b.re, a.im - b.im), Complex::new(a.re - b, a.im), Complex::new(a - b.re, T::ZERO - b.im);
    Mul MulAssign * |a, b| Complex::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re), a.scale(b), b.scale(a);
    Div DivAssign / |a, b| Complex::new(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im).unscale(b.norm_sqr()), a.unscale(b),
        Complex::new(a * b.re / b.norm_sqr(), T::ZERO - a * b.im / b.norm_sqr());
}
