//! What the kernels are made of: Rust with holes.
//!
//! | Hole | Filled with |
//! |---|---|
//! | `$T` | an expression of type `T` |
//! | `$~T` | one that changes no variable, for where a borrow is live |
//! | `$#T` | the name of the type |
//! | `$@T` | a literal without a suffix |
//! | `$?T` | an integer pattern |
//! | `$(a,b)` | one of the alternatives |
//! | `$place` | a mutable place of type `T`, the same throughout the rule |
//! | `$new` | a new variable of type `T`, in scope after the rule |
//! | `$block`, `$body` | statements; in `$body` they see `k` of type `T` and can leave the loop `$label` |
//! | `$jump` | a `break` or `continue` of an enclosing loop, or a `return` |
//! | `$count`, `$index`, `$shift` | a `usize` below 8, one mostly below 3, and an amount mostly below `T`'s width |
//!
//! `T` is the type that the rule is used for and `V` its twin. `A` (any), `N` (number), `I` (integer), `S` (signed), `U`
//! (unsigned) and `F` (float) are drawn once for each use, and a primitive's name stands for itself.

use super::types::{ANY, BITS, BOOL, Class, FLOAT, INTEGER, NUMBER, SIGNED, UNSIGNED};

/// The types that a rule serves, its weight, and its text.
pub(super) type Rule = (Class, usize, &'static str);

#[rustfmt::skip]
pub(super) const EXPRESSIONS: &[Rule] = &[
    // Operators and casts.
    (NUMBER, 10, "($T $(+,-,*,/,%) $T)"),
    (NUMBER, 3, "($T $(+,-,*,/,%) $@T)"),
    (FLOAT, 6, "($T * $T $(+,-) $T)"),
    (BITS, 5, "($T $(&,|,^) $T)"),
    (BITS, 2, "(!$T)"),
    ("if", 2, "(-$T)"),
    (INTEGER, 6, "($T $(<<,>>) $shift)"),
    (NUMBER, 10, "($N as $#T)"),
    (NUMBER, 4, "($F as $#T)"),
    (INTEGER, 2, "($bool as $#T)"),
    (NUMBER, 1, "($@T as $#T)"),
    (NUMBER, 1, "($(&,)$~T $(+,-,*,/,%) &$~T)"),
    (BOOL, 16, "($A $(==,!=,<,<=,>,>=) $~A)"),
    (BOOL, 5, "($T $(&&,||) $T)"),
    (BOOL, 1, "(($A, $N) $(==,!=,<,<=,>,>=) ($A, $N))"),
    (BOOL, 1, "([$A, $A] $(==,!=) [$A, $A])"),
    (BOOL, 1, "($N$(..,..=)$N).contains(&$~N)"),
    (BOOL, 1, "matches!($I, ($?I | $?I))"),

    // Integer methods.
    (INTEGER, 8, "$T.$(wrapping,saturating)_$(add,sub,mul)($T)"),
    (INTEGER, 4, "$T.$(wrapping_div,wrapping_rem,saturating_div,$(,wrapping_)$(div,rem)_euclid,$(div,rem)_euclid)($T)"),
    (INTEGER, 4, "$T.$($(wrapping,unbounded)_$(shl,shr),rotate_$(left,right))($u32)"),
    (INTEGER, 3, "$T.$(,wrapping_,saturating_)pow($count as u32)"),
    (INTEGER, 5, "$T.checked_$(add,sub,mul,div,rem,div_euclid,rem_euclid)($T).unwrap_or($T)"),
    (INTEGER, 2, "$T.checked_$(shl,shr,pow)($u32 % 140).unwrap_or($@T)"),
    (INTEGER, 1, "$T.checked_neg()$(.unwrap(),.unwrap_or(7))"),
    (INTEGER, 3, "(match $T.overflowing_$(add,sub,mul,div,rem)($T) { (p, true) => !p, (p, false) => p })"),
    (INTEGER, 2, "(match $T.overflowing_$(pow($u32),shl($u32),shr($u32),neg()) { (p, q) => p ^ q as $#T })"),
    (INTEGER, 3, "$T.$(wrapping_neg,reverse_bits,swap_bytes,isqrt)()"),
    (INTEGER, 4, "($T.$(count_ones,count_zeros,leading_zeros,trailing_zeros,leading_ones,trailing_ones,ilog2)() as $#T)"),
    (INTEGER, 1, "($T.$(ilog10(),ilog($T),checked_ilog2().unwrap_or(200)) as $#T)"),
    (INTEGER, 3, "$T.$(min,max,midpoint)($T)"),
    (INTEGER, 1, "std::cmp::$(min,max)($T, $T)"),
    (SIGNED, 3, "$T.$(abs,wrapping_abs,signum,saturating_abs,saturating_neg)()"),
    (SIGNED, 1, "(match $T.overflowing_abs() { (p, q) => p ^ q as $#T })"),
    (SIGNED, 1, "$T.wrapping_$(add,sub)_unsigned($V)"),
    (SIGNED, 1, "$T.checked_abs().unwrap_or($T)"),
    (UNSIGNED, 2, "$T.$(abs_diff,div_ceil,next_multiple_of)($T)"),
    (UNSIGNED, 1, "$T.$(next_power_of_two(),checked_next_power_of_two().unwrap_or(3))"),
    (UNSIGNED, 1, "$V.abs_diff($V)"),
    (UNSIGNED, 1, "$V.$(unsigned_abs,cast_unsigned)()"),
    (UNSIGNED, 2, "$T.$(wrapping_add,wrapping_sub,saturating_add)_signed($V)"),
    (UNSIGNED, 1, "$T.checked_add_signed($V).unwrap_or($T)"),
    (BOOL, 1, "$S.$(is_positive,is_negative)()"),
    (BOOL, 1, "$U.is_power_of_two()"),
    (BOOL, 1, "$U.is_multiple_of($U)"),
    (BOOL, 2, "$I.checked_$(add,sub,mul)($I).$(is_some,is_none)()"),

    // Float methods. `tame` keeps a NaN's sign and payload from showing.
    (FLOAT, 14, "$T.$(abs,sqrt,floor,ceil,trunc,round,round_ties_even,recip,fract,signum,to_radians,to_degrees,next_up,next_down)()"),
    (FLOAT, 3, "$T.$(rem_euclid,div_euclid)($T)"),
    (FLOAT, 3, "$T.mul_add($T, $T)"),
    (FLOAT, 2, "$T.copysign(tame($T))"),
    (FLOAT, 5, "$(least,most)($T, $T)"),
    (FLOAT, 1, "$T.powi(x.i8.0 as i32)"),
    (FLOAT, 1, "($(f32::from_bits(x.u32.0),f64::from_bits(x.u64.0)) as $#T)"),
    (NUMBER, 1, "$T.clamp($T, $T)"),
    (INTEGER, 1, "(tame($F).to_bits() as $#T)"),
    (BOOL, 3, "$F.$(is_nan,is_infinite,is_finite,is_normal,is_subnormal)()"),
    (BOOL, 1, "tame($F).$(is_sign_negative,is_sign_positive)()"),
    (BOOL, 1, "(tame($F).total_cmp(&tame($F)) $(==,<,>=) Ordering::Equal)"),

    // Control flow and the order of evaluation.
    (ANY, 4, "(if $bool { $T } else { $T })"),
    (ANY, 2, "(match $I { $?I => $T, p @ ($?I | $?I) if (p > 3) ^ $~bool => $T, _ => $T })"),
    (ANY, 1, "(match ($bool, $I) { (true, $?I) | (false, $?I) => $T, (p, _) if p => $T, _ => $T })"),
    (ANY, 1, "(match $N.partial_cmp(&$~N) { Some(Ordering::Less) => $T, None => $T, _ => $T })"),
    (ANY, 1, "('value: { if $bool { break 'value $T; } $T })"),
    (ANY, 3, "({ $place = $T; $T })"),
    (NUMBER, 3, "($place $(+,-,*) { $place = $T; $place })"),
    (ANY, 2, "({ let p = $T; exchange(&mut $place, p) })"),
    (ANY, 1, "({ let p = $T; std::mem::replace(&mut $place, p) })"),
    (ANY, 2, "($place, { $place = $T; $place }, $place).$(0,0,1,2)"),
    (ANY, 2, "first($place, { $place = $T; $A })"),
    (ANY, 1, "[$place, { $place = $T; $place }, $T][$index]"),

    // Aggregates and closures.
    (ANY, 1, "[$T, $T, $T][$index]"),
    (ANY, 1, "(Pair { right: $T, left: $A }).right"),
    (ANY, 2, "(match shape($u8, $T, $A) { Shape::One(p) | Shape::Two { near: p, .. } if $~bool => p, Shape::Empty => $T, _ => $T })"),
    (ANY, 1, "$bool.then_some($T).$(or(None),filter(|p| *p != x.$#T.0)).unwrap_or($T)"),
    (ANY, 1, "$bool.then(|| $~A).map_or($T, |p| first($~T, p))"),
    (ANY, 1, "(if let Some(p) = both($bool.then_some($T), Some($A)) { p.0 } else { $T })"),
    (NUMBER, 1, "(|p: $#T, q: $#N| p $(+,-,*) q as $#T)($T, $N)"),
    (NUMBER, 1, "(Pair { left: $T, right: $T } - Pair { left: $T, right: $T }).$(left,right)"),
    (NUMBER, 1, "(TABLE[$index][$index] as $#T)"),
    (ANY, 1, "[$T, $T, $T].get($count).copied().unwrap_or($T)"),
    (ANY, 1, "(match [$T, $T, $T] { [p, ..] if $~bool => p, [_, _, p] => p })"),
    (ANY, 1, "(match either($bool, $T, $A) { Ok(p) => p, Err(_) => $T })"),

    // Iterators.
    (NUMBER, 1, "[$T, $T, $T].iter().$(sum,product,rev().sum,skip(1).product)::<$#T>()"),
    (NUMBER, 1, "(0..$count)$(,.rev(),.step_by(2),.skip(2).rev(),.step_by(3).rev()).map(|p| p as $#T * $~T).sum::<$#T>()"),
    (NUMBER, 1, "[$T, $T].iter().zip([$N, $N, $N]).fold($T, |sum, (p, q)| sum - *p * q as $#T)"),
    (BOOL, 1, "[$A, $A].into_iter().$(any,all)(|p| p < $~A)"),
    (INTEGER, 1, "([$A, $A, $A].iter().position(|p| *p >= $~A).unwrap_or(9) as $#T)"),
];

#[rustfmt::skip]
pub(super) const STATEMENTS: &[Rule] = &[
    (ANY, 10, "let mut $new = $T;"),
    (ANY, 1, "let $new; if $bool { $new = $T; } else { $new = $T; }"),
    (ANY, 1, "let (mut $new, _) = ($T, $A);"),
    (ANY, 1, "let Some(mut $new) = $bool.then_some($T) else { $jump };"),
    (NUMBER, 2, "let mut p = $@T; p $(+,-,*,/)= $@T; let mut $new: $#T = p;"),
    (INTEGER, 2, "let mut p = 1; p <<= $shift; let q = !p; let mut $new: $#T = q;"),
    (ANY, 3, "$place = $T;"),
    (NUMBER, 6, "$place $(+,-,*,/,%)= $T;"),
    (BITS, 3, "$place $(&,|,^)= $T;"),
    (INTEGER, 2, "$place $(<<,>>)= $shift;"),
    (ANY, 1, "{ let mut p = $T; std::mem::swap(&mut p, &mut $place); }"),
    (ANY, 1, "($place, _) = ($T, $A);"),
    (NUMBER, 1, "{ let q = $T; let p = &mut $place; *p $(+,-,*)= q; }"),
    (NUMBER, 1, "let p = $T; let mut f = |q: $#T| { $place -= q; $~T }; let q = f(p); let mut $new = f(q);"),
    (ANY, 1, "let p = $place; let f = move || p; $place = $T; let mut $new = f();"),
    (ANY, 3, "if $bool { $block } else { $block }"),
    (ANY, 2, "if $bool { $jump }"),
    (ANY, 1, "match $I { $?I => { $block } _ if $~bool => { $block } _ => {} }"),
    (INTEGER, 2, "let p = $T; $label: for k in $(p..p.saturating_add(3),p..=p.saturating_add(2),(p.saturating_sub(4)..=p).rev(),(p..p.saturating_add(9)).step_by(4)) { $body }"),
    (ANY, 1, "$label: for k in [$T, $T] { $body }"),
    (NUMBER, 1, "let mut n = $count; $label: while n > 0 { n -= 1; let k = n as $#T; $body }"),
    (NUMBER, 1, "let mut n = 0; $label: loop { n += 1; if n > 3 { break; } let k = n as $#T; $body }"),
    (INTEGER, 1, "let mut n = $count; $label: while let Some(p) = n.checked_sub(2) { n = p; let k = p as $#T; $body }"),
    (ANY, 1, "assert!($bool || x.u8.0 < 200, \"{:?} and {}\", x.$#T.0, x.$#I.1);"),
];

/// Declarations of the aggregate `$name`, with the parts that become places and their types.
#[rustfmt::skip]
pub(super) const AGGREGATES: &[(&str, &[(&str, &str)])] = &[
    ("let mut $name = ($T, $A);", &[(".0", "T"), (".1", "A")]),
    ("let mut $name = Pair { right: $A, left: ($T, $bool) };", &[(".left.0", "T"), (".left.1", "bool"), (".right", "A")]),
    ("let p = Pair { left: $T, right: $A }; let mut $name = Pair { left: $T, ..p };", &[(".left", "T"), (".right", "A")]),
    ("let mut $name = [$T, $T, $T]; $name[$index] = $T;", ARRAY),
    ("let mut $name = [$T; 3]; $name[$index] = $T; $name.$(reverse(),swap(0,2));", ARRAY),
    ("let mut $name = [$N, $N, $N]; $name[$index] $(+,-,*)= $N;", NUMBERS),
    ("let mut $name = [$N, $N, $N]; let mut n = 0; $name[{ n += 1; n }] $(+,-,*,)= { n += 1; $N };", NUMBERS),
    ("let mut $name = [[$T, $T]; 3]; $name[$index][1] = $T;", &[("[0][1]", "T"), ("[1][0]", "T"), ("[2][1]", "T")]),
    ("let mut $name = Pair { left: $T, right: $T }; let p = $T; $name.push(p);", &[(".left", "T"), (".right", "T")]),
    ("let mut $name: [$#T; 3] = std::array::from_fn(|p| if p == 1 { $T } else { $T });", ARRAY),
    ("let mut $name = [$T; 3]; for (p, q) in $name.iter_mut().enumerate() { if p != $index { *q = $T; } }", ARRAY),
];

const ARRAY: &[(&str, &str)] = &[("[0]", "T"), ("[1]", "T"), ("[2]", "T")];
const NUMBERS: &[(&str, &str)] = &[("[0]", "N"), ("[1]", "N"), ("[2]", "N")];
