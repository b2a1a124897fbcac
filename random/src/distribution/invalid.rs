//! The error of a distribution's constructor.

use std::fmt;

use granum::prelude::*;
use granum::{Error, ErrorKind};

/// Parameters that describe no distribution. On the host `?` turns it into a [`granum::Error`], and in a kernel `expect`
/// turns it into a fault.
#[derive(Clone, Copy, PartialEq, DeviceType)]
pub struct InvalidParameter(Parameters);

#[derive(Clone, Copy, PartialEq, DeviceType)]
pub(super) enum Parameters {
    Uniform(f64, f64),
    /// The bounds are cast from a type that may be signed, and the range may include the second.
    Integers {
        start: u64,
        end: u64,
        signed: bool,
        inclusive: bool,
    },
    Bernoulli(f64),
    Normal(f64, f64),
    Exponential(f64),
    Gamma(f64, f64),
    Poisson(f64),
}

#[device]
impl Parameters {
    pub(super) fn require(self, valid: bool) -> Result<(), InvalidParameter> {
        if valid { Ok(()) } else { Err(InvalidParameter(self)) }
    }
}

impl fmt::Display for InvalidParameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cannot draw ")?;
        match self.0 {
            Parameters::Uniform(start, end) => {
                write!(f, "uniformly from {start:?}..{end:?}: the range must have a positive and finite width")
            }
            Parameters::Integers { start, end, signed, inclusive } => {
                let [start, end] = [start, end].map(|bits| if signed { i128::from(bits as i64) } else { bits.into() });
                write!(f, "an integer from the empty range {start}..{}{end}", if inclusive { "=" } else { "" })
            }
            Parameters::Bernoulli(p) => write!(f, "with probability {p:?}: it must be from 0 to 1"),
            Parameters::Normal(mean, deviation) => write!(
                f,
                "normal numbers with mean {mean:?} and standard deviation {deviation:?}: both must be finite, and the \
                 deviation not negative"
            ),
            Parameters::Exponential(rate) => {
                write!(f, "exponential numbers with rate {rate:?}: it and its inverse must be positive and finite")
            }
            Parameters::Gamma(shape, scale) => {
                write!(f, "gamma numbers with shape {shape:?} and scale {scale:?}: both must be positive and finite")
            }
            Parameters::Poisson(mean) => {
                write!(f, "Poisson numbers with mean {mean:?}: it must be from 0 to {:e}", super::poisson::MAX_MEAN)
            }
        }
    }
}

/// The same as `Display`, because `unwrap` and a failing `main` print this form.
impl fmt::Debug for InvalidParameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for InvalidParameter {}

impl From<InvalidParameter> for Error {
    fn from(invalid: InvalidParameter) -> Self {
        Self::new(ErrorKind::Invalid, invalid)
    }
}
