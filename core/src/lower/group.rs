//! Code that several lanes run together. Their number is known wherever code is lowered.

use super::Flow;
use super::builder::Builder;
use crate::ir::{Collective, Expr, ExprKind, Stmt};
use crate::lang::describe::{Definition, GroupOp};
use crate::lang::syntax::Expr as Syntax;
use crate::types::Type;

/// The lanes that a device gives a team, and each thread of it. Both are powers of two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Widths {
    /// The lanes of a team.
    pub team: u32,
    /// The lanes of a thread, at most 32 and at most `team`.
    pub thread: u32,
}

impl Widths {
    /// One lane for each iteration.
    pub const SINGLE: Self = Self { team: 1, thread: 1 };
}

impl<'a> Builder<'_, 'a> {
    pub(super) fn group(&mut self, op: GroupOp, ty: &'a Type<'a>, arguments: &[Expr<'a>]) -> Flow<Expr<'a>> {
        let (width, thread) = (self.source.width, self.lowering.widths.thread);
        let part = |threads: bool| if threads { width.min(thread) } else { 1 };
        match op {
            GroupOp::IsSingle => Ok(self.scalar(Type::BOOL, (width == 1).into())),
            GroupOp::Width => Ok(self.size(width as usize)),
            GroupOp::Part(threads) => Ok(self.size(part(threads) as usize)),
            GroupOp::Rank if width == 1 => Ok(self.size(0)),
            GroupOp::Rank => Ok(self.node(Type::USIZE, ExprKind::Lane(width))),
            GroupOp::Within(threads) => {
                let work = self.temporary(arguments[0], true);
                self.source.width = part(threads);
                let result = self.call_closure(work, &[]);
                self.source.width = width;
                result
            }
            GroupOp::Overlap => {
                self.emit(Stmt::Overlap);
                Ok(self.unit())
            }
            GroupOp::Sync if width == 1 => Ok(self.unit()),
            GroupOp::Sync => {
                self.emit(Stmt::Collective(width, Collective::Sync));
                Ok(self.unit())
            }
            GroupOp::Shuffle if width == 1 => Ok(arguments[0]),
            GroupOp::Shuffle => {
                let (result, value) = (self.local(arguments[0].ty, false), arguments[0]);
                let shuffle = Collective::Shuffle { result, value, from: arguments[1], span: arguments[2] };
                self.emit(Stmt::Collective(width, shuffle));
                Ok(result)
            }
            GroupOp::Scratch(large) => {
                let result = self.local(ty, false);
                let scratch = Collective::Scratch { result, large, offset: arguments[0], size: arguments[1] };
                self.emit(Stmt::Collective(width, scratch));
                Ok(result)
            }
        }
    }

    /// The value of a condition that is a call of `Group::is_single`.
    pub(super) fn asks_if_single(&mut self, condition: &Syntax) -> Option<bool> {
        let &Syntax::Call(slot, ..) = condition else { return None };
        matches!(self.definition(slot), Definition::Group(GroupOp::IsSingle, _)).then_some(self.source.width == 1)
    }

    /// The statement that stores a value. Lanes that may share the place have to do that together.
    pub(super) fn store(&self, place: Expr<'a>, value: Expr<'a>) -> Stmt<'a> {
        let mut whole = place;
        while let ExprKind::Field(base, _) | ExprKind::Index(base, _) = *whole.kind {
            whole = base;
        }
        // Only plain data can lie in a view.
        if self.source.width > 1 && matches!(whole.kind, ExprKind::Deref(_)) && whole.ty.layout().is_some() {
            Stmt::Collective(self.source.width, Collective::Store(place, value))
        } else {
            Stmt::Assign(place, value)
        }
    }
}
