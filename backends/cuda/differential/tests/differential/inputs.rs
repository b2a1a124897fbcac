//! What a kernel reads.

use fastrand::Rng;
use granum::Element;

use crate::values;

macro_rules! inputs {
    ($($t:ident)*) => {
        /// Three values of each primitive type.
        #[derive(Clone, Copy, Debug, Element)]
        pub(crate) struct Inputs {
            $(pub(crate) $t: ($t, $t, $t),)*
            pub(crate) f32: (f32, f32, f32),
            pub(crate) f64: (f64, f64, f64),
            pub(crate) bool: (bool, bool, bool),
        }

        impl Inputs {
            pub(crate) fn new(random: &mut Rng) -> Self {
                let mild = random.u8(..4);
                Self {
                    $($t: three(|| values::integer(random, $t::BITS, mild) as $t),)*
                    f32: three(|| values::narrow(random, mild)),
                    f64: three(|| values::wide(random, mild)),
                    bool: three(|| random.bool()),
                }
            }
        }
    };
}
inputs!(i8 u8 i16 u16 i32 u32 i64 u64 i128 u128 isize usize);

fn three<T>(mut value: impl FnMut() -> T) -> (T, T, T) {
    (value(), value(), value())
}
