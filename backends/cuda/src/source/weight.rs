//! A rough measure of a kernel's size, which decides whether a thread takes several iterations.

use granum_core::ir::{Expr, ExprKind, Op, Program, Stmt};

/// The most operations in an iteration that is worth repeating in one thread. Beyond it, arithmetic hides the latency
/// of memory, and copies would only cost registers and compile time.
const LIGHT: usize = 400;

/// The weight of each function of a program.
#[derive(Default)]
pub(super) struct Weights(Vec<usize>);

impl Weights {
    pub(super) fn of(program: &Program<'_>) -> Self {
        let mut weights = Vec::new();
        for function in &program.functions {
            weights.push(weight(&function.body, &weights));
        }
        Self(weights)
    }

    pub(super) fn is_light(&self, function: usize) -> bool {
        self.0[function] <= LIGHT
    }

    /// Whether a loop has a few small iterations, as one over the axes of a view has.
    pub(super) fn is_short(&self, body: &[Stmt<'_>]) -> bool {
        constant_trips(body).is_some_and(|trips| trips <= 8) && weight(body, &self.0) <= 32
    }
}

/// Saturates just above `LIGHT`.
fn weight(statements: &[Stmt<'_>], functions: &[usize]) -> usize {
    let one = |statement: &Stmt<'_>| match statement {
        Stmt::Assign(place, value) => operations(*place) + operations(*value),
        Stmt::Call(function, arguments, _) => {
            functions[*function] + arguments.iter().copied().map(operations).sum::<usize>()
        }
        Stmt::If(condition, then, otherwise) => {
            operations(*condition) + weight(then, functions) + weight(otherwise, functions)
        }
        Stmt::Loop(body) => constant_trips(body).unwrap_or(LIGHT + 1).min(LIGHT + 1) * weight(body, functions).max(1),
        Stmt::Block(_, body) => weight(body, functions),
        Stmt::Fault(..) | Stmt::Print(..) | Stmt::Collective(..) | Stmt::Atomic(_) => 2,
        Stmt::Break(_) | Stmt::Line(_) => 0,
    };
    statements.iter().map(one).sum::<usize>().min(LIGHT + 1)
}

fn operations(expr: Expr<'_>) -> usize {
    match *expr.kind {
        ExprKind::Unit | ExprKind::Scalar(_) | ExprKind::Lane(_) | ExprKind::Local(_) | ExprKind::Table(_) => 0,
        ExprKind::Deref(inner) | ExprKind::Field(inner, _) | ExprKind::Address(inner) => operations(inner),
        ExprKind::Index(base, index) => operations(base) + operations(index),
        ExprKind::Op(op, operands) => {
            let own = if let Op::Math(_) | Op::Div | Op::Rem = op { 20 } else { 1 };
            own + operands.iter().copied().map(operations).sum::<usize>()
        }
    }
}

/// The bound of a loop that starts by comparing its counter with a constant.
fn constant_trips(body: &[Stmt<'_>]) -> Option<usize> {
    match body.first()? {
        Stmt::Block(_, inner) => constant_trips(inner),
        Stmt::If(Expr { kind: ExprKind::Op(Op::Lt, [_, Expr { kind: ExprKind::Scalar(bound), .. }]), .. }, ..) => {
            (*bound).try_into().ok()
        }
        _ => None,
    }
}
