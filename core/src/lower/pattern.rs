//! Patterns and `let`.

use super::builder::Builder;
use super::{Flow, Stop};
use crate::ir::{Expr, Op};
use crate::lang::syntax::{Binding, Bound, Expr as Syntax, Pattern};
use crate::types::{Field, Struct, Type};

impl<'a> Builder<'_, 'a> {
    pub(super) fn declare(
        &mut self,
        Binding(pattern, declared): &'static Binding,
        value: Option<&'static Syntax>,
        otherwise: Option<&'static Syntax>,
    ) -> Flow<Expr<'a>> {
        let declared = declared.map(|slot| self.type_in(slot));
        let place = match (value, declared, pattern) {
            (None, Some(ty), &Pattern::Bind { variable, .. }) => {
                let local = self.local(ty, true);
                self.variables.insert(variable, local);
                return Ok(self.unit());
            }
            (None, ..) => return Err(self.unsupported("`let` without a value needs a plain name")),
            (Some(value), Some(ty), _) => self.expression(value).and_then(|value| self.coerce(value, ty))?,
            (Some(value), None, Pattern::Bind { by_ref: false, inner: Pattern::Wild, .. }) => self.expression(value)?,
            (Some(value), None, _) => self.borrowed(value)?,
        };
        match otherwise {
            None => self.pattern(pattern, place, false, None)?,
            Some(otherwise) => self.attempt(|this, bound| {
                this.attempt(|this, failed| {
                    this.pattern(pattern, place, false, Some(failed))?;
                    this.leave(bound, &Syntax::Unit)
                })?;
                this.expression(otherwise).and(Err(Stop::Diverges))
            })?,
        }
        Ok(self.unit())
    }

    /// Binds the variables of a pattern, leaving the block of `failed` on a mismatch; without one, the pattern is known
    /// to match. `by_ref` is the default binding mode.
    pub(super) fn pattern(
        &mut self,
        pattern: &'static Pattern,
        place: Expr<'a>,
        by_ref: bool,
        failed: Option<usize>,
    ) -> Flow<()> {
        match *pattern {
            Pattern::Wild => Ok(()),
            Pattern::Bind { variable, by_ref: explicit, mutable, inner } => {
                self.pattern(inner, place, by_ref, failed)?;
                let value = if explicit || (by_ref && !mutable) { self.borrow(place, mutable) } else { place };
                // The alternatives of an or-pattern bind the same variable.
                let local = self.variables.get(&variable).copied().unwrap_or_else(|| self.local(value.ty, mutable));
                self.variables.insert(variable, local);
                self.assign(local, value);
                Ok(())
            }
            Pattern::Deref(inner) => self.deref(place).and_then(|place| self.pattern(inner, place, false, failed)),
            Pattern::Or(all) => {
                self.first_of(all, failed, |this, one, failed| this.pattern(one, place, by_ref, failed))
            }
            _ if matches!(place.ty, Type::Pointer { .. }) => {
                self.deref(place).and_then(|place| self.pattern(pattern, place, true, failed))
            }
            Pattern::Equal(ref bound) => self.compare(place, Op::Eq, Some(bound), failed),
            Pattern::Range(ref start, ref end, inclusive) => {
                self.compare(place, Op::Ge, start.as_ref(), failed)?;
                self.compare(place, if inclusive { Op::Le } else { Op::Lt }, end.as_ref(), failed)
            }
            Pattern::Fields(name, patterns) => {
                let (first, fields) = self.open(place, name, failed)?;
                patterns.iter().try_for_each(|(field, pattern)| {
                    let part = self.field(place, first + self.position(fields, field)?);
                    self.pattern(pattern, part, by_ref, failed)
                })
            }
            Pattern::Positions(_, before, after, exact) if matches!(place.ty, Type::Slice(..)) => {
                let span = self.address(place);
                let (start, len) = (self.field(span, 0), self.field(span, 1));
                if let Some(failed) = failed {
                    let least = self.size(before.len() + after.len());
                    self.require(self.test(if exact { Op::Eq } else { Op::Ge }, len, least), failed);
                }
                before.iter().chain(after).enumerate().try_for_each(|(k, pattern)| {
                    let from_end = self.op(Type::USIZE, Op::Sub, &[len, self.size(before.len() + after.len() - k)]);
                    let part = self.offset(start, if k < before.len() { self.size(k) } else { from_end })?;
                    self.pattern(pattern, part, by_ref, failed)
                })
            }
            Pattern::Positions(name, before, after, _) => {
                let (first, len) = match *place.ty {
                    Type::Array { len, .. } => (None, len),
                    _ => self.open(place, name, failed).map(|(first, fields)| (Some(first), fields.len()))?,
                };
                let positions = (0..).zip(before).chain((len - after.len()..).zip(after));
                positions.into_iter().try_for_each(|(k, pattern)| {
                    let part =
                        first.map_or_else(|| self.element(place, self.size(k)), |first| self.field(place, first + k));
                    self.pattern(pattern, part, by_ref, failed)
                })
            }
        }
    }

    fn compare(&mut self, place: Expr<'a>, op: Op, bound: Option<&Bound>, failed: Option<usize>) -> Flow<()> {
        let (Some(bound), Some(failed)) = (bound, failed) else { return Ok(()) };
        let bound = match *bound {
            Bound::Literal(ref literal) => self.literal(literal, place.ty)?,
            Bound::Constant(slot) => self.constant(slot)?,
        };
        let equal = if place.ty.scalar().is_some() { self.test(op, place, bound) } else { self.equal(place, bound)? };
        self.require(equal, failed);
        Ok(())
    }

    /// Structural equality, which is what a constant in a pattern means.
    fn equal(&mut self, left: Expr<'a>, right: Expr<'a>) -> Flow<Expr<'a>> {
        let yes = self.scalar(Type::BOOL, 1);
        let all =
            |this: &mut Self, fields: std::ops::Range<usize>, part: &dyn Fn(&Self, Expr<'a>, usize) -> Expr<'a>| {
                fields.into_iter().try_fold(yes, |all, k| {
                    let one = this.equal(part(this, left, k), part(this, right, k))?;
                    Ok(this.test(Op::And, all, one))
                })
            };
        match *left.ty {
            _ if left.ty.scalar().is_some() => Ok(self.test(Op::Eq, left, right)),
            Type::Array { len, .. } => all(self, 0..len, &|this, array, k| this.element(array, this.size(k))),
            Type::Struct(Struct { fields, .. }) => all(self, 0..fields.len(), &Self::field),
            Type::Enum(ty) => {
                let mut same = self.test(Op::Eq, self.field(left, 0), self.field(right, 0));
                for (index, variant) in ty.variants.iter().enumerate() {
                    let first = ty.first_field(index);
                    let fields = all(self, first..first + variant.fields.len(), &Self::field)?;
                    let other = self.test(Op::Ne, self.field(right, 0), self.scalar(Type::TAG, variant.tag as u128));
                    same = self.test(Op::And, same, self.test(Op::Or, other, fields));
                }
                Ok(same)
            }
            _ => Err(self.unsupported("a constant pattern holds a reference")),
        }
    }

    /// Tests for the named variant, and gives its fields with the number of the first.
    fn open(&mut self, place: Expr<'a>, name: &str, failed: Option<usize>) -> Flow<(usize, &'a [Field<'a>])> {
        let (first, fields, tag) = self.variant(place, name)?;
        if let (Some((tag, value)), Some(failed)) = (tag, failed) {
            self.require(self.test(Op::Eq, tag, value), failed);
        }
        Ok((first, fields))
    }
}
