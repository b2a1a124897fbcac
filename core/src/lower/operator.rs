//! Rust's operators on primitives, with the checks that Rust makes.

use super::Flow;
use super::builder::Builder;
use crate::ir::{Expr, ExprKind, Op, SiteKind};
use crate::lang::describe::Definition;
use crate::lang::syntax::{Expr as Syntax, Slot};
use crate::types::{ScalarType, Type};

impl<'a> Builder<'_, 'a> {
    /// `place op= value`: the value is evaluated first.
    pub(super) fn update(
        &mut self,
        place: &'static Syntax,
        value: &'static Syntax,
        slot: Slot,
        line: u32,
    ) -> Flow<Expr<'a>> {
        let value = self.value(value)?;
        let place = self.expression(place)?;
        self.at_line(line);
        if let Definition::Operator(op) = self.definition(slot) {
            let result = self.operator(op, &[place, value])?;
            self.assign(place, result);
            return Ok(self.unit());
        }
        let place = self.address(place);
        self.apply(slot, &[place, value])
    }

    pub(super) fn operator(&mut self, op: Op, operands: &[Expr<'a>]) -> Flow<Expr<'a>> {
        let mut values = Vec::with_capacity(2);
        for &operand in operands {
            let operand = self.peel(operand)?;
            values.push(self.read(operand));
        }
        let ty = values[0].ty;
        let scalar = ty.scalar().ok_or_else(|| self.unsupported("an operand is not a number"))?;
        if matches!(op, Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge) {
            return Ok(self.op(Type::BOOL, op, &values));
        }
        if scalar.is_integer() {
            if self.source.function.overflow_checks || matches!(op, Op::Div | Op::Rem) {
                values.iter_mut().for_each(|value| *value = self.share(*value));
                self.check_integers(op, scalar, &values);
            }
            if matches!(op, Op::Shl | Op::Shr) {
                values[1] = self.cast(values[1], Type::TAG);
            }
        }
        Ok(self.op(ty, op, &values))
    }

    fn check_integers(&mut self, op: Op, scalar: ScalarType, values: &[Expr<'a>]) {
        let (left, right) = (values[0], values[values.len() - 1]);
        let constant = if let ExprKind::Scalar(bits) = *right.kind { Some(bits) } else { None };
        let (overflows, symbol) = match op {
            Op::Add => (self.test(Op::AddOverflows, left, right), "+"),
            Op::Sub => (self.test(Op::SubOverflows, left, right), "-"),
            Op::Mul => (self.test(Op::MulOverflows, left, right), "*"),
            Op::Neg => (self.test(Op::SubOverflows, self.scalar(left.ty, 0), left), "-"),
            Op::Shl | Op::Shr if constant.is_none_or(|amount| amount >= scalar.bits().into()) => {
                // Read as unsigned, a negative amount is too large.
                let width = right.ty.scalar().map_or(0, ScalarType::bits);
                let amount = self.cast(right, self.scalar_type(ScalarType::Unsigned(width)));
                let limit = self.scalar(amount.ty, scalar.bits().into());
                (self.test(Op::Ge, amount, limit), if op == Op::Shl { "<<" } else { ">>" })
            }
            Op::Div | Op::Rem => {
                if constant.is_none_or(|divisor| divisor == 0) {
                    self.fault_if(self.test(Op::Eq, right, self.scalar(right.ty, 0)), SiteKind::DivisionByZero, vec![]);
                }
                let ScalarType::Signed(bits) = scalar else { return };
                if constant.is_some_and(|divisor| divisor.count_ones() != bits) {
                    return;
                }
                let least = self.test(Op::Eq, left, self.scalar(left.ty, 1 << (bits - 1)));
                let minus_one = self.test(Op::Eq, right, self.scalar(right.ty, u128::MAX));
                (self.test(Op::And, least, minus_one), if op == Op::Div { "/" } else { "%" })
            }
            _ => return,
        };
        self.fault_if(overflows, SiteKind::Overflow(symbol), vec![]);
    }
}
