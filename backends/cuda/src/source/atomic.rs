//! C++ for atomic operations, which `atomic.cu` defines.

use granum_core::ir::{Atomic, AtomicOp};

use super::Emitter;

impl Emitter {
    pub(super) fn atomic(&mut self, Atomic { op, cell, value, expected, result }: Atomic<'_>) -> String {
        self.atomics = true;
        let (name, operands) = match op {
            AtomicOp::Load => ("load", vec![]),
            AtomicOp::Store => ("store", vec![value]),
            AtomicOp::Swap => ("swap", vec![value]),
            AtomicOp::CompareExchange => ("compare_exchange", vec![expected, value]),
            AtomicOp::Add => ("add", vec![value]),
            AtomicOp::Sub => ("sub", vec![value]),
            AtomicOp::Min => ("min", vec![value]),
            AtomicOp::Max => ("max", vec![value]),
            AtomicOp::And => ("and", vec![value]),
            AtomicOp::Or => ("or", vec![value]),
            AtomicOp::Xor => ("xor", vec![value]),
        };
        let operands = String::from_iter(operands.into_iter().map(|operand| format!(", {}", self.expression(operand))));
        let (ty, result, cell) = (self.types.name(result.ty), self.expression(result), self.expression(cell));
        format!("{result} = atomic_{name}<{ty}>({cell}{operands});")
    }
}
