//! Complex 3×3 matrices, for the host and for kernels.

use std::array::from_fn;
use std::ops::Mul;

use granum::Complex;
use granum::prelude::*;

/// A complex 3×3 matrix, by rows.
#[derive(Clone, Copy, Element)]
pub(crate) struct Matrix<T>(pub(crate) [[Complex<T>; 3]; 3]);

#[device]
impl<T: Real> Matrix<T> {
    pub(crate) fn from_fn(entry: impl Fn(usize, usize) -> Complex<T>) -> Self {
        Self(from_fn(|row| from_fn(|column| entry(row, column))))
    }

    /// The conjugate transpose.
    pub(crate) fn adjoint(&self) -> Self {
        Self::from_fn(|row, column| self.0[column][row].conj())
    }

    /// The real part of the trace of `self * other`, without the rest of that product.
    pub(crate) fn real_trace_with(&self, other: &Self) -> T {
        let mut trace = T::ZERO;
        for row in 0..3 {
            for k in 0..3 {
                let (a, b) = (self.0[row][k], other.0[k][row]);
                trace = trace + a.re * b.re - a.im * b.im;
            }
        }
        trace
    }
}

#[device]
impl<T: Real> Mul for Matrix<T> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        // One chain of products and sums for each part, which a fused launch turns into multiply-adds alone.
        Self::from_fn(|row, column| {
            (1..3).fold(self.0[row][0] * other.0[0][column], |sum, k| {
                let (a, b) = (self.0[row][k], other.0[k][column]);
                Complex::new(sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re)
            })
        })
    }
}
