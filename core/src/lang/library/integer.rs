//! The methods of the integer types.

use granum_macros::library;
use num_traits::PrimInt;

use crate::Int;

#[library(declare)]
impl<T: Int> IntMethods<T> for T {
    #[op(Sub)]
    fn wrapping_sub(self, other: T) -> T {
        self.kernel_sub(other, false)
    }
    #[op(Shl)]
    fn wrapping_shl(self, amount: u32) -> T {
        self.masked_shl(amount)
    }
    #[op(Shr)]
    fn wrapping_shr(self, amount: u32) -> T {
        self.masked_shr(amount)
    }
    #[op(Add)]
    fn wrapping_add(self, other: T) -> T {
        self.kernel_add(other, false)
    }
    #[op(Mul)]
    fn wrapping_mul(self, other: T) -> T {
        self.kernel_mul(other, false)
    }
    #[op(AddOverflows)]
    fn add_overflows(self, other: T) -> bool {
        Int::add_overflows(self, other)
    }
    #[op(SubOverflows)]
    fn sub_overflows(self, other: T) -> bool {
        Int::sub_overflows(self, other)
    }
    #[op(MulOverflows)]
    fn mul_overflows(self, other: T) -> bool {
        Int::mul_overflows(self, other)
    }
    #[op(CountOnes)]
    fn count_ones(self) -> u32 {
        PrimInt::count_ones(self)
    }
    #[op(LeadingZeros)]
    fn leading_zeros(self) -> u32 {
        PrimInt::leading_zeros(self)
    }
    #[op(ReverseBits)]
    fn reverse_bits(self) -> T {
        PrimInt::reverse_bits(self)
    }

    fn wrapping_neg(self) -> T {
        T::ZERO.wrapping_sub(self)
    }
    fn wrapping_abs(self) -> T {
        if self < T::ZERO { self.wrapping_neg() } else { self }
    }
    fn wrapping_add_signed<U: Int<Unsigned = T>>(self, other: U) -> T {
        self.wrapping_add(other.cast())
    }
    #[track_caller]
    fn wrapping_div(self, other: T) -> T {
        if self.div_overflows(other) { self } else { self / other }
    }
    #[track_caller]
    fn wrapping_rem(self, other: T) -> T {
        if self.div_overflows(other) { T::ZERO } else { self % other }
    }
    fn wrapping_pow(self, power: u32) -> T {
        self.overflowing_pow(power).0
    }
    fn wrapping_sub_signed<U: Int<Unsigned = T>>(self, other: U) -> T {
        self.wrapping_sub(other.cast())
    }
    fn wrapping_add_unsigned(self, other: T::Unsigned) -> T {
        self.wrapping_add(other.cast())
    }
    fn wrapping_sub_unsigned(self, other: T::Unsigned) -> T {
        self.wrapping_sub(other.cast())
    }
    #[track_caller]
    fn wrapping_div_euclid(self, other: T) -> T {
        if self.div_overflows(other) { self } else { self.div_euclid(other) }
    }
    #[track_caller]
    fn wrapping_rem_euclid(self, other: T) -> T {
        if self.div_overflows(other) { T::ZERO } else { self.rem_euclid(other) }
    }
    fn unbounded_shl(self, amount: u32) -> T {
        if amount < T::BITS { self.wrapping_shl(amount) } else { T::ZERO }
    }
    fn unbounded_shr(self, amount: u32) -> T {
        if amount < T::BITS { self.wrapping_shr(amount) } else { self.wrapping_shr(T::BITS - 1).wrapping_shr(1) }
    }
    fn div_overflows(self, other: T) -> bool {
        T::SIGNED && self == T::LEAST && other == !T::ZERO
    }

    fn overflowing_add(self, other: T) -> (T, bool) {
        (self.wrapping_add(other), self.add_overflows(other))
    }
    fn overflowing_sub(self, other: T) -> (T, bool) {
        (self.wrapping_sub(other), self.sub_overflows(other))
    }
    fn overflowing_mul(self, other: T) -> (T, bool) {
        (self.wrapping_mul(other), self.mul_overflows(other))
    }
    #[track_caller]
    fn overflowing_div(self, other: T) -> (T, bool) {
        (self.wrapping_div(other), self.div_overflows(other))
    }
    #[track_caller]
    fn overflowing_rem(self, other: T) -> (T, bool) {
        (self.wrapping_rem(other), self.div_overflows(other))
    }
    fn overflowing_neg(self) -> (T, bool) {
        T::ZERO.overflowing_sub(self)
    }
    fn overflowing_abs(self) -> (T, bool) {
        (self.wrapping_abs(), T::SIGNED && self == T::LEAST)
    }
    fn overflowing_shl(self, amount: u32) -> (T, bool) {
        (self.wrapping_shl(amount), amount >= T::BITS)
    }
    fn overflowing_shr(self, amount: u32) -> (T, bool) {
        (self.wrapping_shr(amount), amount >= T::BITS)
    }
    fn overflowing_pow(self, power: u32) -> (T, bool) {
        let (mut base, mut rest, mut result, mut overflowed) = (self, power, T::ONE, false);
        while rest != 0 {
            if rest & 1 != 0 {
                overflowed |= result.mul_overflows(base);
                result = result.wrapping_mul(base);
            }
            rest >>= 1;
            overflowed |= rest != 0 && base.mul_overflows(base);
            base = base.wrapping_mul(base);
        }
        (result, overflowed)
    }

    fn checked_add(self, other: T) -> Option<T> {
        if self.add_overflows(other) { None } else { Some(self.wrapping_add(other)) }
    }
    fn checked_sub(self, other: T) -> Option<T> {
        if self.sub_overflows(other) { None } else { Some(self.wrapping_sub(other)) }
    }
    fn checked_mul(self, other: T) -> Option<T> {
        if self.mul_overflows(other) { None } else { Some(self.wrapping_mul(other)) }
    }
    fn checked_div(self, other: T) -> Option<T> {
        if other == T::ZERO || self.div_overflows(other) { None } else { Some(self / other) }
    }
    fn checked_rem(self, other: T) -> Option<T> {
        if other == T::ZERO || self.div_overflows(other) { None } else { Some(self % other) }
    }
    fn checked_div_euclid(self, other: T) -> Option<T> {
        if other == T::ZERO || self.div_overflows(other) { None } else { Some(self.div_euclid(other)) }
    }
    fn checked_rem_euclid(self, other: T) -> Option<T> {
        if other == T::ZERO || self.div_overflows(other) { None } else { Some(self.rem_euclid(other)) }
    }
    fn checked_ilog2(self) -> Option<u32> {
        if self > T::ZERO { Some(self.ilog2()) } else { None }
    }
    fn checked_next_power_of_two(self) -> Option<T> {
        if self > (T::GREATEST >> 1u32) + T::ONE { None } else { Some(self.next_power_of_two()) }
    }
    fn checked_neg(self) -> Option<T> {
        T::ZERO.checked_sub(self)
    }
    fn checked_abs(self) -> Option<T> {
        if self < T::ZERO { self.checked_neg() } else { Some(self) }
    }
    fn checked_shl(self, amount: u32) -> Option<T> {
        if amount < T::BITS { Some(self.wrapping_shl(amount)) } else { None }
    }
    fn checked_shr(self, amount: u32) -> Option<T> {
        if amount < T::BITS { Some(self.wrapping_shr(amount)) } else { None }
    }
    fn checked_pow(self, power: u32) -> Option<T> {
        let (result, overflowed) = self.overflowing_pow(power);
        if overflowed { None } else { Some(result) }
    }
    fn checked_add_signed<U: Int<Unsigned = T>>(self, other: U) -> Option<T> {
        if other < U::ZERO { self.checked_sub(other.unsigned_abs()) } else { self.checked_add(other.cast()) }
    }

    fn saturating_add(self, other: T) -> T {
        if !self.add_overflows(other) {
            self.wrapping_add(other)
        } else if other < T::ZERO {
            T::LEAST
        } else {
            T::GREATEST
        }
    }
    fn saturating_sub(self, other: T) -> T {
        if !self.sub_overflows(other) {
            self.wrapping_sub(other)
        } else if other < T::ZERO {
            T::GREATEST
        } else {
            T::LEAST
        }
    }
    fn saturating_mul(self, other: T) -> T {
        if !self.mul_overflows(other) {
            self.wrapping_mul(other)
        } else if (self < T::ZERO) == (other < T::ZERO) {
            T::GREATEST
        } else {
            T::LEAST
        }
    }
    #[track_caller]
    fn saturating_div(self, other: T) -> T {
        if self.div_overflows(other) { T::GREATEST } else { self / other }
    }
    fn saturating_neg(self) -> T {
        T::ZERO.saturating_sub(self)
    }
    fn saturating_abs(self) -> T {
        if self < T::ZERO { self.saturating_neg() } else { self }
    }
    fn saturating_pow(self, power: u32) -> T {
        self.checked_pow(power).unwrap_or(if self < T::ZERO && power & 1 != 0 { T::LEAST } else { T::GREATEST })
    }
    fn saturating_add_signed<U: Int<Unsigned = T>>(self, other: U) -> T {
        if other < U::ZERO { self.saturating_sub(other.unsigned_abs()) } else { self.saturating_add(other.cast()) }
    }

    #[track_caller]
    fn abs(self) -> T {
        if self < T::ZERO { T::ZERO - self } else { self }
    }
    fn unsigned_abs(self) -> T::Unsigned {
        self.wrapping_abs().cast()
    }
    fn cast_unsigned(self) -> T::Unsigned {
        self.cast()
    }
    fn midpoint(self, other: T) -> T {
        let floor = (self & other).wrapping_add((self ^ other).wrapping_shr(1));
        if floor < T::ZERO { floor.wrapping_add((self ^ other) & T::ONE) } else { floor }
    }
    fn abs_diff(self, other: T) -> T::Unsigned {
        if self < other { other.wrapping_sub(self).cast() } else { self.wrapping_sub(other).cast() }
    }
    fn signum(self) -> T {
        if self < T::ZERO {
            !T::ZERO
        } else if self == T::ZERO {
            T::ZERO
        } else {
            T::ONE
        }
    }
    fn is_positive(self) -> bool {
        self > T::ZERO
    }
    fn is_negative(self) -> bool {
        self < T::ZERO
    }
    #[track_caller]
    fn pow(self, power: u32) -> T {
        let (result, overflowed) = self.overflowing_pow(power);
        debug_assert!(!overflowed, "integer overflow in `pow`");
        result
    }
    #[track_caller]
    fn rem_euclid(self, divisor: T) -> T {
        let remainder = self % divisor;
        if remainder < T::ZERO { remainder.wrapping_add(divisor.wrapping_abs()) } else { remainder }
    }
    #[track_caller]
    fn div_euclid(self, divisor: T) -> T {
        let quotient = self / divisor;
        if self % divisor >= T::ZERO {
            quotient
        } else if divisor > T::ZERO {
            quotient - T::ONE
        } else {
            quotient + T::ONE
        }
    }
    #[track_caller]
    fn div_ceil(self, divisor: T) -> T {
        let (quotient, remainder) = (self / divisor, self % divisor);
        if remainder != T::ZERO && (remainder < T::ZERO) == (divisor < T::ZERO) { quotient + T::ONE } else { quotient }
    }
    #[track_caller]
    fn next_multiple_of(self, step: T) -> T {
        let remainder = self % step;
        if remainder == T::ZERO { self } else { self + (step - remainder) }
    }
    fn is_multiple_of(self, step: T) -> bool {
        if step == T::ZERO { self == T::ZERO } else { self.wrapping_rem(step) == T::ZERO }
    }
    #[track_caller]
    fn isqrt(self) -> T {
        assert!(self >= T::ZERO, "argument of integer square root cannot be negative");
        let mut root = T::ZERO;
        for bit in (0..T::BITS / 2).rev() {
            let trial = root | T::ONE << bit;
            if !trial.mul_overflows(trial) && trial.wrapping_mul(trial) <= self {
                root = trial;
            }
        }
        root
    }
    #[track_caller]
    fn ilog2(self) -> u32 {
        assert!(self > T::ZERO, "argument of integer logarithm must be positive");
        T::BITS - 1 - self.leading_zeros()
    }
    #[track_caller]
    fn ilog10(self) -> u32 {
        self.ilog(10u8.cast())
    }
    #[track_caller]
    fn ilog(self, base: T) -> u32 {
        assert!(base > T::ONE, "base of integer logarithm must be at least 2");
        assert!(self > T::ZERO, "argument of integer logarithm must be positive");
        let (mut rest, mut power) = (self, 0);
        while rest >= base {
            rest /= base;
            power += 1;
        }
        power
    }

    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }
    #[host(PrimInt::trailing_zeros(self))]
    fn trailing_zeros(self) -> u32 {
        self.reverse_bits().leading_zeros()
    }
    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }
    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }
    fn is_power_of_two(self) -> bool {
        self.count_ones() == 1
    }
    #[track_caller]
    fn next_power_of_two(self) -> T {
        if self <= T::ONE { T::ONE } else { (T::GREATEST >> (self - T::ONE).leading_zeros()) + T::ONE }
    }
    #[host(PrimInt::rotate_left(self, amount))]
    fn rotate_left(self, amount: u32) -> T {
        let bits: T::Unsigned = self.cast();
        (bits.wrapping_shl(amount) | bits.wrapping_shr(amount.wrapping_neg())).cast()
    }
    fn rotate_right(self, amount: u32) -> T {
        self.rotate_left(amount.wrapping_neg())
    }
    #[host(PrimInt::swap_bytes(self))]
    fn swap_bytes(self) -> T {
        let mut swapped = T::ZERO;
        for byte in 0..T::BITS / 8 {
            swapped |= (self >> (8 * byte)).cast::<u8>().cast::<T>() << (T::BITS - 8 - 8 * byte);
        }
        swapped
    }
}
