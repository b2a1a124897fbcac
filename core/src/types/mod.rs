//! The types that a kernel can use, and their run-time descriptions.

mod description;
mod number;
mod value;

pub use description::{Enum, Field, Inspect, Repr, ScalarType, Struct, Type, Variant, ViewType};
pub use number::{Bits, Int, Number, Real, Scalar};
pub use value::{Cursor, DeviceType, Element, Referent, Value, ViewVisitor};
