//! C++ names and definitions for types.

use std::collections::HashMap;
use std::fmt::Write;

use granum_core::ir::{Field, Repr, ScalarType, Type};

use super::INFALLIBLE;

/// Gives types of the same structure the same name.
#[derive(Default)]
pub(super) struct Types {
    by_address: HashMap<usize, String>,
    by_body: HashMap<String, usize>,
    definitions: String,
    int128: bool,
}

/// Whether a type has no data. C++ has no such types, so they all become `Unit`, and records leave them out.
pub(super) fn is_empty(ty: &Type<'_>) -> bool {
    match ty.repr() {
        Repr::Array(element, len) => len == 0 || is_empty(element),
        Repr::Record(fields, _) => fields.iter().all(|field| is_empty(field.ty)),
        Repr::Scalar(_) | Repr::Pointer(_) | Repr::Span(_) => false,
    }
}

impl Types {
    pub(super) fn definitions(&self) -> &str {
        &self.definitions
    }

    pub(super) fn uses_int128(&self) -> bool {
        self.int128
    }

    pub(super) fn scalar(&mut self, scalar: ScalarType) -> String {
        self.int128 |= scalar.bits() == 128;
        match scalar {
            ScalarType::Bool => "bool".to_owned(),
            ScalarType::Signed(bits) => format!("i{bits}"),
            ScalarType::Unsigned(bits) => format!("u{bits}"),
            ScalarType::Float(bits) => format!("f{bits}"),
        }
    }

    pub(super) fn name(&mut self, ty: &Type<'_>) -> String {
        let address = std::ptr::from_ref(ty).addr();
        if let Some(known) = self.by_address.get(&address) {
            return known.clone();
        }
        let name = match ty.repr() {
            _ if is_empty(ty) => "Unit".to_owned(),
            Repr::Scalar(scalar) => self.scalar(scalar),
            Repr::Pointer(target) => self.name(target) + "*",
            Repr::Array(element, len) => {
                let element = self.name(element);
                self.define(format!("{element} e[{len}];"), None)
            }
            Repr::Span(element) => {
                let element = self.name(element);
                self.define(format!("{element}* f0; u64 f1;"), None)
            }
            Repr::Record(fields, layout) => self.record(&fields, layout),
        };
        self.by_address.insert(address, name.clone());
        name
    }

    /// With a layout, the fields go to the host's offsets. The record is then exactly its fields and padding, so the
    /// assertion on its size proves every offset.
    fn record(&mut self, fields: &[Field<'_>], layout: Option<(usize, usize)>) -> String {
        let mut fields: Vec<_> = fields.iter().enumerate().filter(|(_, field)| !is_empty(field.ty)).collect();
        if layout.is_some() {
            fields.sort_by_key(|(_, field)| field.offset);
        }
        let (mut body, mut end) = (String::new(), 0usize);
        let pad = |body: &mut String, from: usize, to: usize, align: usize| {
            if from.next_multiple_of(align) != to {
                write!(body, "u8 padding{from}[{}]; ", to - from).expect(INFALLIBLE);
            }
        };
        for (number, field) in fields {
            if let Some((size, align)) = layout.and(field.ty.layout()) {
                pad(&mut body, end, field.offset, align);
                end = field.offset + size;
            }
            write!(body, "{} f{number}; ", self.name(field.ty)).expect(INFALLIBLE);
        }
        if let Some((size, align)) = layout {
            pad(&mut body, end, size, align);
        }
        self.define(body, layout)
    }

    fn define(&mut self, body: String, layout: Option<(usize, usize)>) -> String {
        let next = self.by_body.len();
        let number = *self.by_body.entry(format!("{body}{layout:?}")).or_insert(next);
        if number == next {
            match layout {
                None => writeln!(self.definitions, "struct T{number} {{ {body} }};"),
                Some((size, align)) => writeln!(
                    self.definitions,
                    "struct alignas({align}) T{number} {{ {body} }};\nstatic_assert(sizeof(T{number}) == {size}, \"host layout\");"
                ),
            }
            .expect(INFALLIBLE);
        }
        format!("T{number}")
    }
}
