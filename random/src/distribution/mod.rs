//! Distributions, each written once for all generators from operations that have the same bits on every backend.

mod gamma;
mod invalid;
mod normal;
mod poisson;
mod uniform;

pub use gamma::{Exponential, Gamma};
use granum::prelude::*;
pub use invalid::InvalidParameter;
pub(crate) use normal::normal_pair;
pub use normal::{LogNormal, Normal};
pub use poisson::Poisson;
pub(crate) use uniform::half_open_unit;
pub use uniform::{Bernoulli, Integers, Standard, Uniform};

use crate::Generator;

/// Which fills use `attempt`. Other crates cannot name this type, since an `attempt` that disagreed with `sample_pair`
/// would give a host other numbers than a device.
pub enum Rejects {
    Never,
    /// Whole warps of attempts succeed, so a device gains too.
    Rarely,
    Often,
}

/// A way to turn random bits into values of `T`.
#[device]
#[diagnostic::on_unimplemented(message = "`{Self}` is not a distribution of `{T}`")]
pub trait Distribution<T: Element>: DeviceType {
    #[doc(hidden)]
    const REJECTS: Rejects = Rejects::Never;

    /// Draws a value.
    fn sample<G: Generator>(&self, generator: &mut G) -> T;

    /// Draws two independent values, as fills do. A distribution whose method gives two at once overrides this.
    fn sample_pair<G: Generator>(&self, generator: &mut G) -> [T; 2] {
        [self.sample(generator), self.sample(generator)]
    }

    /// Draws without a loop, so that a CPU can vectorise, and tells whether `sample` would have done the same.
    #[doc(hidden)]
    fn attempt<G: Generator>(&self, generator: &mut G) -> (T, bool) {
        (self.sample(generator), true)
    }
}
