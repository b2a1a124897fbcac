//! Elementary functions that give the same bits on every backend.
//!
//! The methods `x.exp()` and `x.sin()` call the platform's library. These functions use only operations that IEEE 754
//! defines exactly. They are within 1 ulp of the true value, and a loop over them vectorises.
//!
//! ```
//! assert_eq!(granum_core::math::ln(2.0), std::f64::consts::LN_2);
//! ```
//!
//! Their results are a stable format: later versions keep every bit.

// Each polynomial is a minimax fit of its function's relative error, refitted after rounding each coefficient.
// Each constant comes as a pair: for `f32`, then for `f64`.

mod angle;
mod exponential;
mod format;
mod trigonometry;
mod wide;

pub use exponential::{exp, ln, ln_of_normal};
pub use trigonometry::{cos, sin, sin_cos, sin_cos_turns};
pub use wide::wide_mul;
