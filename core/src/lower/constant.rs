//! Host constants, baked into a program.

use super::Flow;
use super::builder::Builder;
use crate::ir::{Expr, ExprKind};
use crate::lang::describe::Fact;
use crate::lang::syntax::Slot;
use crate::types::{Repr, ScalarType, Type};

/// The size and alignment on a device of a type without references or views.
fn device_layout(ty: &Type<'_>) -> Option<(usize, usize)> {
    let (size, align) = match (ty.layout(), ty.repr()) {
        (Some(layout), _) => layout,
        (_, Repr::Array(element, len)) => device_layout(element).map(|(size, align)| (size * len, align))?,
        (_, Repr::Record(fields, _)) => {
            let (end, align) = fields.iter().try_fold((0usize, 1), |(end, widest), field| {
                device_layout(field.ty).map(|(size, align)| (end.next_multiple_of(align) + size, align.max(widest)))
            })?;
            (end.next_multiple_of(align), align)
        }
        _ => return None,
    };
    Some((size, if size == 0 { 1 } else { align }))
}

/// The number and the address of each field or element that a host value has, and the variant of an enum.
///
/// # Safety
/// `host` points to a valid value of type `ty`.
unsafe fn parts(ty: &Type<'_>, host: *const u8) -> (Vec<(usize, *const u8)>, usize) {
    let mut found = (Vec::new(), 0);
    match *ty {
        Type::Struct(ty) => found.0.extend(ty.fields.iter().map(|field| host.wrapping_add(field.offset)).enumerate()),
        Type::Array { len, stride, .. } => found.0.extend((0..len).map(|k| (k, host.wrapping_add(k * stride)))),
        // SAFETY: the caller vouches for the value.
        Type::Enum(ty) => unsafe {
            (ty.inspect)(host, &mut |variant, fields| {
                found = ((ty.first_field(variant)..).zip(fields.iter().copied()).collect(), variant);
            });
        },
        _ => {}
    }
    found
}

/// Writes a host value as a device stores it.
///
/// # Safety
/// `host` points to a valid value of type `ty`, whose device layout fits into `bytes`.
unsafe fn write_image(ty: &Type<'_>, host: *const u8, bytes: &mut [u8]) {
    if ty.layout().is_some() {
        // SAFETY: primitives have no padding, and lie inside both the value and `bytes`.
        return ty.for_each_scalar(0, &mut |at, scalar| unsafe {
            host.add(at).copy_to(bytes[at..].as_mut_ptr(), scalar.size());
        });
    }
    let types = match ty.repr() {
        Repr::Array(element, len) => vec![element; len],
        Repr::Record(fields, _) => fields.iter().map(|field| field.ty).collect(),
        _ => unreachable!("the type has a device layout"),
    };
    let mut end = 0usize;
    let offsets = Vec::from_iter(types.iter().filter_map(|ty| device_layout(ty)).map(|(size, align)| {
        end = end.next_multiple_of(align) + size;
        end - size
    }));
    // SAFETY: the caller vouches for the value, and so for its parts.
    unsafe {
        let (parts, variant) = parts(ty, host);
        if let Type::Enum(ty) = ty {
            bytes[..4].copy_from_slice(&(ty.variants[variant].tag as u32).to_le_bytes());
        }
        parts.into_iter().for_each(|(k, host)| write_image(types[k], host, &mut bytes[offsets[k]..]));
    }
}

impl<'a> Builder<'_, 'a> {
    pub(super) fn constant(&mut self, slot: Slot) -> Flow<Expr<'a>> {
        let Fact::Constant(ty, host, _) = self.source.facts[slot] else { unreachable!("a constant slot") };
        // SAFETY: the describer stored a value of this type in the arena.
        unsafe { self.host_value(ty, host) }
    }

    /// # Safety
    /// `host` points to a valid value of type `ty`, whose references are `'static`.
    unsafe fn host_value(&mut self, ty: &'a Type<'a>, host: *const u8) -> Flow<Expr<'a>> {
        if let Some((size, align)) = device_layout(ty) {
            let mut bytes = vec![0; size.max(16)];
            // SAFETY: the caller vouches for the value.
            unsafe { write_image(ty, host, &mut bytes) };
            return Ok(match ty.scalar() {
                Some(_) => self.scalar(ty, u128::from_le_bytes(*bytes.first_chunk().expect("at least 16 bytes"))),
                None => self.table(ty, align, bytes),
            });
        }
        // SAFETY: the caller vouches for the value, and so for its parts and referents.
        unsafe {
            match *ty {
                Type::Pointer { target, follow: Some(follow), .. } => {
                    let (host, len) = follow(host);
                    let target = match *target {
                        Type::Slice(element, stride) => self.lowering.arena.alloc(Type::Array { element, len, stride }),
                        _ => target,
                    };
                    let referent = self.host_value(target, host)?;
                    let referent = self.as_table(referent)?;
                    self.coerce(referent, ty)
                }
                Type::Struct(_) | Type::Array { .. } | Type::Enum(_) => {
                    let (result, (parts, variant)) = (self.local(ty, false), parts(ty, host));
                    if let Type::Enum(ty) = *ty {
                        let (tag, value) = self.tag(result, ty, variant);
                        self.assign(tag, value);
                    }
                    for (k, host) in parts {
                        let place = match ty {
                            Type::Array { .. } => self.element(result, self.size(k)),
                            _ => self.field(result, k),
                        };
                        let value = self.host_value(place.ty, host)?;
                        self.assign(place, value);
                    }
                    Ok(result)
                }
                _ => Err(self.unsupported("this type cannot be a constant")),
            }
        }
    }

    fn table(&mut self, ty: &'a Type<'a>, align: usize, bytes: Vec<u8>) -> Expr<'a> {
        let word = self.scalar_type(ScalarType::Unsigned(8));
        let element = self.lowering.arena.alloc(Type::Array { element: word, len: bytes.len(), stride: 1 });
        let fields = self.lowering.arena.alloc([crate::types::Field { name: "bytes", ty: element, offset: 0 }]);
        let plain = ty
            .layout()
            .map_or_else(|| &*self.lowering.arena.alloc(Type::host_struct(fields, bytes.len(), align)), |_| ty);
        self.lowering.program.tables.push((plain, bytes));
        self.node(ty, ExprKind::Table(self.lowering.program.tables.len() - 1))
    }

    /// Gives a constant an address that outlives the function.
    pub(super) fn as_table(&mut self, constant: Expr<'a>) -> Flow<Expr<'a>> {
        match *constant.kind {
            ExprKind::Scalar(bits) => Ok(self.table(constant.ty, 1, bits.to_le_bytes().to_vec())),
            ExprKind::Table(_) => Ok(constant),
            _ => Err(self.unsupported("a reference to a constant leads to further references")),
        }
    }

    /// The address of a place for `&` or, if `exclusive`, for `&mut`, which borrows a copy of a constant.
    pub(super) fn borrow(&mut self, place: Expr<'a>, exclusive: bool) -> Expr<'a> {
        let mut root = place;
        while let ExprKind::Field(base, _) | ExprKind::Index(base, _) = *root.kind {
            root = base;
        }
        let place = match root.kind {
            ExprKind::Table(_) if exclusive => self.temporary(place, true),
            ExprKind::Scalar(_) if !exclusive => self.as_table(place).unwrap_or(place),
            _ => place,
        };
        self.address(place)
    }
}
