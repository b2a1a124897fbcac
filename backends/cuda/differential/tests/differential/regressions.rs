//! Fixed kernels, for what random ones reach rarely.

programs! {
    a_literal_takes_its_type_from_a_later_use(x) {
        let mut shifted = 1;
        shifted <<= 40;
        outputs([(x.u64.0 ^ shifted) as u128])
    }

    negative_literals_in_patterns(x) {
        let integer = match x.i8.0 { -128 => 0, -127..=-2 => 1, -1 => 2, _ => 3 };
        let wide = matches!(x.i128.0, -170141183460469231731687303715884105728 | -1);
        let float = match x.f32.0 { -1.0 => 0, -9.5..-0.5 => 1, _ => 2 };
        outputs([integer, wide as u128, float])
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
