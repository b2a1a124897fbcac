//! Building structs, enums and arrays.

use super::Flow;
use super::builder::Builder;
use crate::ir::Expr;
use crate::lang::syntax::{self, Expr as Syntax};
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
}
