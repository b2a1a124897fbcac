//! The types that a kernel can use, and their run-time descriptions.

mod description;
mod number;
mod value;

pub(crate) use description::{Enum, Struct, ViewType};
pub use description::{Field, Repr, ScalarType, Type, Variant};
pub use number::{Bits, Int, Number, Real, Scalar};
pub(crate) use value::Referent;
pub use value::{Cursor, DeviceType, Element, Shape, UnitStrides, Value, ViewVisitor};
