//! Atomic operations. A group acts as one thread, so its first lane operates and tells the others.

use super::Flow;
use super::builder::Builder;
use crate::ir::{Atomic, AtomicOp, Expr, Op, Stmt};
use crate::lang::describe::GroupOp;
use crate::types::Type;

impl<'a> Builder<'_, 'a> {
    pub(super) fn atomic(&mut self, op: AtomicOp, arguments: &[Expr<'a>]) -> Flow<Expr<'a>> {
        let &[cell, value, expected, ..] = arguments else { unreachable!("every operation takes these") };
        let result = self.local(value.ty, false);
        let atomic = Stmt::Atomic(Atomic { op, cell, value, expected, result });
        if self.source.width == 1 {
            self.emit(atomic);
            return Ok(result);
        }
        let (first, all) = (self.size(0), self.size(self.source.width as usize));
        let rank = self.group(GroupOp::Rank, Type::UNIT, &[])?;
        self.group(GroupOp::Sync, Type::UNIT, &[])?;
        self.emit(Stmt::If(self.test(Op::Eq, rank, first), vec![atomic], vec![Stmt::Assign(result, value)]));
        let told = self.group(GroupOp::Shuffle, Type::UNIT, &[result, first, all])?;
        self.group(GroupOp::Sync, Type::UNIT, &[])?;
        Ok(told)
    }
}
