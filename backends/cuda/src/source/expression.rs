//! C++ for expressions. C++ infers no type here: every operand and result is cast to what the tree says.

use granum_core::ir::{Expr, ExprKind, Op, Repr, ScalarType};

use super::types::is_empty;
use super::{Emitter, list};

fn scalar_of(expr: Expr<'_>) -> ScalarType {
    expr.ty.scalar().expect("operations work on primitives")
}

fn is_constant(expr: &Expr<'_>) -> bool {
    matches!(expr.kind, ExprKind::Scalar(_))
        || matches!(expr.kind, ExprKind::Op(_, operands) if operands.iter().all(is_constant))
}

impl Emitter {
    pub(super) fn expression(&mut self, expr: Expr<'_>) -> String {
        if is_empty(expr.ty) {
            return "Unit{}".to_owned();
        }
        match *expr.kind {
            ExprKind::Unit => unreachable!("a unit is empty"),
            ExprKind::Scalar(bits) => self.constant(scalar_of(expr), bits),
            ExprKind::Lane(width) => format!("(u64)(threadIdx.x % {width})"),
            ExprKind::Local(number) => format!("v{number}"),
            ExprKind::Table(number) => format!("(*({}*)table{number})", self.types.name(expr.ty)),
            ExprKind::Deref(pointer) => format!("(*{})", self.expression(pointer)),
            ExprKind::Field(base, number) => format!("{}.f{number}", self.expression(base)),
            // An array without elements has one only in code that its bounds check has cut off.
            ExprKind::Index(base, _) if is_empty(base.ty) => format!("(*({}*)16)", self.types.name(expr.ty)),
            ExprKind::Index(base, index) => format!("{}.e[{}]", self.expression(base), self.expression(index)),
            ExprKind::Address(place) if is_empty(place.ty) => "(Unit*)1".to_owned(),
            ExprKind::Address(place) => format!("(&{})", self.expression(place)),
            ExprKind::Op(op, operands) => self.operation(expr, op, operands),
        }
    }

    fn constant(&mut self, scalar: ScalarType, bits: u128) -> String {
        let ty = self.types.scalar(scalar);
        match scalar {
            ScalarType::Bool => (bits != 0).to_string(),
            ScalarType::Float(32) => format!("bitcast({bits:#x}u)"),
            ScalarType::Float(_) => format!("bitcast({bits:#x}ull)"),
            ScalarType::Unsigned(64) => format!("{bits}ull"),
            _ if scalar.bits() == 128 => format!("({ty})((u128){}ull << 64 | {}ull)", bits >> 64, bits as u64),
            _ => format!("({ty}){bits}ull"),
        }
    }

    fn operation(&mut self, result: Expr<'_>, op: Op, operands: &[Expr<'_>]) -> String {
        let texts: Vec<_> = operands.iter().map(|&operand| self.expression(operand)).collect();
        let (a, b, ty) = (&texts[0], &texts[texts.len() - 1], self.types.name(result.ty));
        if let Repr::Pointer(_) = result.ty.repr() {
            assert_eq!(op, Op::Offset, "the only operation on pointers");
            return format!("(({ty}){a} + (i64){b})");
        }
        let scalar = scalar_of(operands[0]);
        let (float, bits) = (matches!(scalar, ScalarType::Float(_)), scalar.bits());
        // Unsigned arithmetic wraps, and from 32 bits on it is not promoted to `int`.
        let (unsigned, wide) = (format!("u{bits}"), format!("u{}", bits.max(32)));
        let infix = |symbol: &str| format!("({ty})({a} {symbol} {b})");
        // `wrap`, `negated` and the 128-bit shifts step around faults of NVIDIA's compilers, which the prelude describes.
        let wrap = |value: &str| match scalar_of(result).bits() {
            16 => format!("wrap<{ty}>({value})"),
            _ => format!("({ty})({value})"),
        };
        let wrapping = |symbol: &str| {
            if float || ty == wide {
                format!("({a} {symbol} {b})")
            } else {
                wrap(&format!("({wide}){a} {symbol} ({wide}){b}"))
            }
        };
        let math =
            |name: &str| format!("MATH({name}{})({})", if bits == 32 { "f" } else { "" }, list(texts.iter().cloned()));
        let is_negation = op == Op::Neg || op == Op::Sub && matches!(operands[0].kind, ExprKind::Scalar(0));
        if is_negation && matches!(scalar, ScalarType::Signed(32 | 64)) && !operands.iter().all(is_constant) {
            return format!("({ty})negated(({wide}){b})");
        }
        match op {
            Op::Add => wrapping("+"),
            Op::Sub => wrapping("-"),
            Op::Mul => wrapping("*"),
            Op::Rem if float => math("fmod"),
            Op::Div => infix("/"),
            Op::Rem => infix("%"),
            Op::Neg if float => format!("(-{a})"),
            Op::Neg => wrap(&format!("({wide})0 - ({wide}){a}")),
            Op::Not if scalar == ScalarType::Bool => format!("(!{a})"),
            Op::Not => format!("({ty})~{a}"),
            Op::And => infix("&"),
            Op::Or => infix("|"),
            Op::Xor => infix("^"),
            Op::Shl if bits == 128 => format!("({ty})shift_left({a}, {b})"),
            Op::Shr if bits == 128 => format!("({ty})shift_right<{}64>({a}, {b})", &ty[..1]),
            Op::Shl => format!("({ty})(({wide}){a} << ({b} & {}))", bits - 1),
            Op::Shr => format!("({ty})({a} >> ({b} & {}))", bits - 1),
            Op::Eq => infix("=="),
            Op::Ne => infix("!="),
            Op::Lt => infix("<"),
            Op::Le => infix("<="),
            Op::Gt => infix(">"),
            Op::Ge => infix(">="),
            Op::Min => format!("lesser({a}, {b})"),
            Op::Max => format!("greater({a}, {b})"),
            Op::Cast if float && scalar_of(result).is_integer() => {
                format!("saturate<{ty}, u{}>({a})", scalar_of(result).bits())
            }
            Op::Cast if scalar_of(result).bits() < bits => wrap(a),
            Op::Cast => format!("({ty}){a}"),
            Op::Bitcast => format!("bitcast({a})"),
            Op::Offset => unreachable!("an offset gives a pointer"),
            Op::AddOverflows => format!("add_overflows<{wide}>({a}, {b})"),
            Op::SubOverflows => format!("sub_overflows<{wide}>({a}, {b})"),
            Op::MulOverflows => format!("mul_overflows<{wide}>({a}, {b})"),
            Op::WideMul => format!("wide_mul({a}, {b})"),
            Op::CountOnes => format!("count_ones(({unsigned}){a})"),
            Op::LeadingZeros => format!("leading_zeros(({unsigned}){a})"),
            Op::ReverseBits => format!("({ty})reverse_bits(({unsigned}){a})"),
            Op::Math(name) => math(name),
        }
    }
}
