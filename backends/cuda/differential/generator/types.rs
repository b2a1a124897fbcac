//! The primitive types, their classes and their literals.

use std::fmt;

use fastrand::Rng;

use crate::values;

/// A primitive type, by its name.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Type(pub(super) &'static str);

const NAMES: [&str; 15] =
    ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "i128", "u128", "isize", "usize", "f32", "f64", "bool"];

/// A set of types, as the first letters of their names.
pub(super) type Class = &'static str;

pub(super) const ANY: Class = "iufb";
pub(super) const NUMBER: Class = "iuf";
pub(super) const BITS: Class = "iub";
pub(super) const INTEGER: Class = "iu";
pub(super) const SIGNED: Class = "i";
pub(super) const UNSIGNED: Class = "u";
pub(super) const FLOAT: Class = "f";
pub(super) const BOOL: Class = "b";

impl Type {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        NAMES.into_iter().map(Self)
    }

    pub(super) fn is(self, class: Class) -> bool {
        class.contains(&self.0[..1])
    }

    pub(super) fn bits(self) -> u32 {
        self.0[1..].parse().unwrap_or(64)
    }

    /// The integer type of the same width and the other signedness.
    pub(super) fn twin(self) -> Self {
        Self::all().find(|other| *other != self && other.is(INTEGER) && other.0[1..] == self.0[1..]).unwrap_or(self)
    }

    pub(super) fn integer(self, random: &mut Rng) -> String {
        let (value, unused) = (values::integer(random, self.bits(), 2), 128 - self.bits());
        if self.is(SIGNED) { ((value << unused).cast_signed() >> unused).to_string() } else { value.to_string() }
    }

    /// A constant of this type, which names the type only if it must or is `suffixed`.
    pub(super) fn literal(self, random: &mut Rng, suffixed: bool) -> String {
        let digits = match self.0 {
            "bool" => return random.bool().to_string(),
            "f32" => format!("{:?}", values::narrow(random, 1)),
            "f64" => format!("{:?}", values::wide(random, 1)),
            _ if random.u8(..12) == 0 => return format!("{self}::{}", ["MIN", "MAX"][random.usize(..2)]),
            _ => self.integer(random),
        };
        let suffix = if suffixed { self.0 } else { "" };
        match &*digits {
            "NaN" => format!("{self}::NAN"),
            "inf" => format!("{self}::INFINITY"),
            "-inf" => format!("{self}::NEG_INFINITY"),
            _ if digits.starts_with('-') => format!("({digits}{suffix})"),
            _ => digits + suffix,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}
