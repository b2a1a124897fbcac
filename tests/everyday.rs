//! What a program that is generic over its precision expects of ordinary Rust types.

#![forbid(unsafe_code)]

use granum::Result;
use granum::prelude::*;

#[test]
fn a_struct_that_holds_a_space_derives_debug() -> Result<()> {
    #[derive(Debug)]
    struct Solver<S>(S);

    assert_eq!(format!("{:?}", Solver("serial".parse::<AnySpace>()?)), "Solver(AnySpace(serial))");
    assert_eq!(format!("{:?}", Serial::new()), "Serial(serial)");
    #[cfg(feature = "rayon")]
    assert_eq!(format!("{:?}", Rayon::new()), "Rayon(rayon)");
    Ok(())
}

#[test]
fn a_real_prints_with_an_exponent() {
    fn residual<T: Real>() -> String {
        format!("{0:.1e} {0:E}", T::of(0.25))
    }
    assert_eq!([residual::<f32>(), residual::<f64>()], ["2.5e-1 2.5E-1"; 2]);
}

#[test]
fn from_fn_fills_in_order_and_stops_at_a_fault() -> Result<()> {
    let space = Serial::new();
    let x = View::from_slice(&space, "x", &[1, 20, 300])?;
    let sums = kernel!(|i: usize| {
        let mut total = 0;
        let none: [i32; 0] = std::array::from_fn(|k| x[k + 9]);
        let sums: [i32; 3] = std::array::from_fn(|k| {
            total += x[i + k + none.len()];
            total
        });
        sums
    });
    assert_eq!(space.parallel_reduce("within", 0..1, Sum, kernel!(|i| sums.call(i)))?, [1, 21, 321]);
    let error = space.parallel_reduce("beyond", 1..2, Sum, kernel!(|i| sums.call(i))).unwrap_err();
    assert!(error.to_string().ends_with(r#"index [3] is outside view "x" with extents [3]"#), "{error}");
    Ok(())
}
