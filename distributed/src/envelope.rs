//! What ranks compare before they take each other's bytes for elements.

use std::any::{TypeId, type_name};
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use granum::{Element, MAX_RANK};

/// A hash that is the same on all ranks.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Text in a fixed number of bytes, which is cut short if need be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Text<const N: usize>([u8; N]);

impl<const N: usize> Text<N> {
    pub(crate) fn new(text: &str) -> Self {
        let (mut bytes, len) = ([0; N], text.floor_char_boundary(N));
        bytes[..len].copy_from_slice(&text.as_bytes()[..len]);
        Self(bytes)
    }
}

impl<const N: usize> fmt::Display for Text<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(String::from_utf8_lossy(&self.0).trim_end_matches('\0'))
    }
}

/// The element type and the extents of a view. Any bytes are a valid value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
pub(crate) struct Envelope {
    /// The size of all elements together.
    pub(crate) bytes: usize,
    element: u64,
    axes: usize,
    extents: [usize; MAX_RANK],
    name: Text<64>,
}

impl Envelope {
    pub(crate) fn new<T: Element, const R: usize>(extents: [usize; R]) -> Self {
        Self {
            bytes: extents.iter().fold(size_of::<T>(), |bytes, &extent| bytes.saturating_mul(extent)),
            element: fingerprint(TypeId::of::<T>()),
            axes: R,
            extents: std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(0)),
            name: Text::new(type_name::<T>()),
        }
    }
}

impl fmt::Display for Envelope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {}", &self.extents[..self.axes], self.name)
    }
}
