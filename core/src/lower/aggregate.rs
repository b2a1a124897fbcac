//! Building structs, enums and arrays, from expressions and from host constants.

use super::Flow;
use super::builder::Builder;
use crate::ir::{Expr, ExprKind};
use crate::lang::describe::Fact;
use crate::lang::syntax::{self, Expr as Syntax, Slot};
use crate::types::{Enum, Field, Struct, Type};

/// The number of a variant's first field, its fields, and for an enum the place and the value of its tag.
type Shape<'a> = (usize, &'a [Field<'a>], Option<(Expr<'a>, Expr<'a>)>);

impl<'a> Builder<'_, 'a> {
    /// Looks up a variant of the enum at `place`. A struct has one variant of any name.
    pub(super) fn variant(&self, place: Expr<'a>, name: &str) -> Flow<Shape<'a>> {
        match *place.ty {
            Type::Struct(Struct { fields, .. }) => Ok((0, fields, None)),
            Type::Enum(ty) => match ty.variants.iter().position(|variant| variant.name == name) {
                Some(index) => Ok((ty.first_field(index), ty.variants[index].fields, Some(self.tag(place, ty, index)))),
                None => Err(self.unsupported(format_args!("write the variant `{name}` by its own name"))),
            },
            _ => Err(self.unsupported("this pattern needs a struct, enum, tuple or array")),
        }
    }

    pub(super) fn tag(&self, place: Expr<'a>, ty: Enum<'a>, variant: usize) -> (Expr<'a>, Expr<'a>) {
        let tag = if ty.integer.is_some() { place } else { self.field(place, 0) };
        (tag, self.scalar(tag.ty, ty.variants[variant].tag as u128))
    }

    pub(super) fn construct(
        &mut self,
        mut ty: &'a Type<'a>,
        name: &str,
        given: &'static [(&'static str, Syntax)],
        rest: Option<&'static Syntax>,
    ) -> Flow<Expr<'a>> {
        let values = given.iter().map(|(_, value)| self.value(value)).collect::<Flow<Vec<_>>>()?;
        if let (true, Type::Struct(Struct { fields, .. })) = (ty.is_open(), *ty) {
            let fields = self.lowering.arena.alloc_slice_copy(fields);
            for ((name, _), value) in given.iter().zip(&values) {
                fields[self.position(fields, name)?].ty = value.ty;
            }
            ty = self.lowering.arena.alloc(Type::Struct(Struct { fields, layout: None }));
        }
        let result = self.local(ty, false);
        if let Some(rest) = rest {
            let rest = self.expression(rest)?;
            self.assign(result, rest);
        }
        let (first, fields, tag) = self.variant(result, name)?;
        if let Some((tag, value)) = tag {
            self.assign(tag, value);
        }
        for ((name, _), value) in given.iter().zip(values) {
            let field = self.field(result, first + self.position(fields, name)?);
            let value = self.coerce(value, field.ty)?;
            self.assign(field, value);
        }
        Ok(result)
    }

    pub(super) fn array(&mut self, ty: &'a Type<'a>, elements: syntax::List) -> Flow<Expr<'a>> {
        let array = self.local(ty, false);
        for (k, value) in self.values(elements)?.into_iter().enumerate() {
            let element = self.element(array, self.size(k));
            let value = self.coerce(value, element.ty)?;
            self.assign(element, value);
        }
        Ok(array)
    }

    /// An array whose elements are made in order from their index.
    pub(super) fn array_from(
        &mut self,
        ty: &'a Type<'a>,
        make: impl Fn(&mut Self, Expr<'a>) -> Flow<Expr<'a>>,
    ) -> Flow<Expr<'a>> {
        let Type::Array { len, .. } = *ty else { unreachable!("the slot holds an array type") };
        let array = self.local(ty, false);
        self.count(syntax::Label::MAX, self.size(0), self.size(len), |this, k| {
            let (value, element) = (make(this, k)?, this.element(array, k));
            let value = this.coerce(value, element.ty)?;
            this.assign(element, value);
            Ok(())
        })?;
        Ok(array)
    }

    pub(super) fn constant(&mut self, slot: Slot) -> Flow<Expr<'a>> {
        let Fact::Constant(ty, host, _) = self.source.facts[slot] else { unreachable!("a constant slot") };
        // SAFETY: the describer stored a value of this type in the arena.
        unsafe { self.host_value(ty, host) }
    }

    /// Bakes a host value into the program.
    ///
    /// # Safety
    /// `host` points to a valid value of type `ty`.
    unsafe fn host_value(&mut self, ty: &'a Type<'a>, host: *const u8) -> Flow<Expr<'a>> {
        if let Some((size, _)) = ty.layout() {
            let mut bytes = vec![0; size.max(16)];
            // SAFETY: primitives have no padding, and lie inside both the value and `bytes`.
            ty.for_each_scalar(0, &mut |at, scalar| unsafe {
                host.add(at).copy_to(bytes[at..].as_mut_ptr(), scalar.size())
            });
            if ty.scalar().is_some() {
                return Ok(self.scalar(ty, u128::from_le_bytes(*bytes.first_chunk().expect("at least 16 bytes"))));
            }
            self.lowering.program.tables.push((ty, bytes));
            return Ok(self.node(ty, ExprKind::Table(self.lowering.program.tables.len() - 1)));
        }
        let result = self.local(ty, false);
        let mut parts = Vec::new();
        // SAFETY: each part lies where the description of `ty` says, and references in a constant are `'static`.
        unsafe {
            match *ty {
                Type::Struct(Struct { fields, .. }) => {
                    parts.extend(
                        fields.iter().enumerate().map(|(k, field)| (self.field(result, k), host.add(field.offset))),
                    );
                }
                Type::Array { len, stride, .. } => {
                    parts.extend((0..len).map(|k| (self.element(result, self.size(k)), host.add(k * stride))));
                }
                Type::Enum(ty) => (ty.inspect)(host, &mut |variant, fields| {
                    let (tag, value) = self.tag(result, ty, variant);
                    self.assign(tag, value);
                    parts.extend(
                        (ty.first_field(variant)..).zip(fields).map(|(k, &host)| (self.field(result, k), host)),
                    );
                }),
                Type::Pointer { target, follow: Some(follow) } => {
                    let (host, len) = follow(host);
                    let target = match *target {
                        Type::Slice(element, stride) => self.lowering.arena.alloc(Type::Array { element, len, stride }),
                        _ => target,
                    };
                    if target.layout().is_none() {
                        return Err(self.unsupported("a constant refers to something other than plain data"));
                    }
                    let referent = self.host_value(target, host)?;
                    let referent = self.as_table(referent);
                    return self.coerce(referent, ty);
                }
                _ => return Err(self.unsupported("this type cannot be a constant")),
            }
            for (place, host) in parts {
                let value = self.host_value(place.ty, host)?;
                self.assign(place, value);
            }
        }
        Ok(result)
    }

    /// Moves a primitive constant to a table, so that its address outlives the function.
    pub(super) fn as_table(&mut self, value: Expr<'a>) -> Expr<'a> {
        let ExprKind::Scalar(bits) = *value.kind else { return value };
        self.lowering.program.tables.push((value.ty, bits.to_le_bytes().to_vec()));
        self.node(value.ty, ExprKind::Table(self.lowering.program.tables.len() - 1))
    }
}
