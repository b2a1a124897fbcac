//! Fixed kernels, for what random ones reach rarely.

programs! {
    a_literal_takes_its_type_from_a_later_use(x) {
        let mut shifted = 1;
        shifted <<= 40;
        outputs([(x.u64.0 ^ shifted) as u128])
    }

    signed_methods_at_the_ends_of_the_range(x) {
        let (a, b, n) = (x.i8.0, x.i8.1 | 1, x.u32.0);
        outputs([
            a.midpoint(x.i8.2) as u128, a.saturating_div(b) as u128, a.saturating_pow(n) as u128,
            a.saturating_abs() as u128, a.saturating_neg() as u128, a.unbounded_shr(n) as u128,
            a.wrapping_div_euclid(b) as u128, a.wrapping_rem_euclid(b) as u128, a.overflowing_abs().1 as u128,
            a.overflowing_div(b).1 as u128, a.checked_rem_euclid(x.i8.2).unwrap_or(-1) as u128,
        ])
    }

    unsigned_methods_at_the_ends_of_the_range(x) {
        let (a, n) = (x.u64.0, x.u32.0);
        outputs([
            a.midpoint(x.u64.1) as u128, a.saturating_add_signed(x.i64.0) as u128, a.unbounded_shl(n) as u128,
            a.unbounded_shr(n) as u128, a.checked_next_power_of_two().unwrap_or(3) as u128, (a | 1).ilog10() as u128,
            a.overflowing_neg().1 as u128, a.checked_ilog2().unwrap_or(64) as u128,
        ])
    }

    casts_at_the_ends_of_the_range(x) {
        let (a, b) = (x.f32.0, x.f64.0);
        outputs([
            a as i8 as u128, a as u16 as u128, a as i32 as u128, a as u64 as u128, a as i128 as u128, a as u128,
            b as u8 as u128, b as u32 as u128, b as i64 as u128, b as i128 as u128, b as u128, bits(b as f32),
            bits(x.u64.0 as f32), bits(x.i128.0 as f32), bits(x.u128.0 as f32), bits(x.i128.0 as f64),
            bits(x.u128.0 as f64), bits(a.next_up()), bits(b.next_down()),
        ])
    }

    negative_literals_in_patterns(x) {
        let integer = match x.i8.0 { -128 => 0, -127..=-2 => 1, -1 => 2, _ => 3 };
        let wide = matches!(x.i128.0, -170141183460469231731687303715884105728 | -1);
        let float = match x.f32.0 { -1.0 => 0, -9.5..-0.5 => 1, _ => 2 };
        outputs([integer, wide as u128, float])
    }

    the_least_i16_is_its_own_negative(x) {
        let (a, b) = (x.i16.0, x.i16.1);
        let (product, overflows) = a.wrapping_neg().overflowing_mul(b);
        outputs([product as u128, overflows as u128, b.wrapping_abs() as u128, bits(x.i16.2.wrapping_neg() as f32)])
    }

    other_ways_to_negate_an_i16(x) {
        outputs([
            0i16.wrapping_sub(x.i16.0) as u128, x.i16.1.wrapping_mul(-1) as u128, (!x.i16.2).wrapping_add(1) as u128,
            x.u16.0.wrapping_neg() as i16 as u128, -(x.u16.1 as i32) as i16 as u128,
            (-(x.u16.2 as i32) & 0xffff) as i16 as u128, 0i16.overflowing_sub(x.i16.0).1 as u128,
        ])
    }

    the_absolute_value_of_the_least_is_negative(x) {
        let mut wide = [x.i64.0; 3];
        for (k, value) in wide.iter_mut().enumerate() {
            if k != x.u8.0 as usize % 4 {
                *value = x.i64.2.wrapping_abs().checked_abs().unwrap_or(x.i64.1.checked_rem(x.i64.0).unwrap_or(5));
            }
        }
        let by_hand = if x.i64.2 < 0 { x.i64.2.wrapping_neg() } else { x.i64.2 };
        wide[0] ^= by_hand.checked_abs().unwrap_or(x.i64.1.checked_rem(x.i64.0).unwrap_or(5));
        let narrow = x.i32.0.wrapping_abs().checked_abs().unwrap_or(x.i32.1);
        outputs([wide[0] as u128, wide[1] as u128, wide[2] as u128, narrow as u128, (x.i8.0.abs() / 2) as u128])
    }

    wide_shifts_that_amount_to_rotations(x) {
        let (m, n) = (x.u32.0, x.u32.1);
        let twice = (x.u64.0 as u128) << 64 | x.u64.0 as u128;
        outputs([
            !1i128.wrapping_shl(m) as u128, !(1u128 << 127).wrapping_shr(n), twice.wrapping_shl(n),
            twice.wrapping_shr(m), x.i128.0.wrapping_shr(n) as u128, x.u128.0.rotate_left(m),
            x.u64.1.rotate_left(m) as u128, x.u64.2.rotate_right(n) as u128, !1u64.wrapping_shl(x.u32.2) as u128,
        ])
    }

    from_fn_calls_its_closure_in_order(x) {
        let mut state = x.u8.0;
        outputs(std::array::from_fn::<u128, 3, _>(|k| { state = state.rotate_left(3) ^ k as u8; state as u128 }))
    }

    more_functions_than_a_float_has_bits(x) {
        outputs([
            x.u8.0.isqrt() as u128, x.u16.0.isqrt() as u128, x.u32.0.isqrt() as u128, x.u64.0.isqrt() as u128,
            x.u128.0.isqrt(), x.i8.0.swap_bytes() as u128, x.i16.0.swap_bytes() as u128, x.i32.0.swap_bytes() as u128,
            x.i64.0.swap_bytes() as u128, x.i128.0.swap_bytes() as u128,
        ])
    }
}
