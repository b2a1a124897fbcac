//! Names mean the same to the host and to a device.

use granum::Result;
use granum::prelude::*;

cases!(
    macros_keep_their_names_apart,
    inner_names_hide_outer_ones,
    inherent_methods_come_first,
    cpp_keywords_are_plain_names,
    variants_can_be_renamed
);

#[device]
fn level(x: usize) -> usize {
    x + 100
}

mod other {
    #[granum::device]
    pub(super) fn level(x: usize) -> usize {
        x + 200
    }

    /// The name of a function that the library also has.
    #[granum::device]
    pub(super) fn min(a: usize, b: usize) -> usize {
        a + b
    }
}

fn inner_names_hide_outer_ones<S: Space>(space: &S) -> Result<()> {
    let x = 5;
    same_as_rust!(space, |i| {
        let outer = level(i);
        let imported = {
            use other::level;
            level(i)
        };
        let declared = {
            fn level(x: usize) -> usize {
                x + 300
            }
            level(i)
        };
        let level = |k: usize| level(k) + x;
        let x = x + i;
        let inner = {
            let x = x as f32 / 2.0;
            x + 1.0
        };
        let i = i + 1;
        (outer, imported, declared, level(i), x, inner, other::min(i, 3), std::cmp::min(i, 3))
    })
}

#[derive(DeviceType)]
struct Both(usize);

#[device]
trait Named {
    fn value(&self) -> usize;
}

#[device]
impl Named for Both {
    fn value(&self) -> usize {
        self.0 + 10
    }
}

#[device]
impl Both {
    fn value(&self) -> usize {
        self.0 + 20
    }

    fn max(&self, other: usize) -> usize {
        self.0 * other
    }
}

fn inherent_methods_come_first<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| (Both(i).value(), Named::value(&Both(i)), Both(i).max(3)))
}

#[derive(DeviceType)]
struct Template {
    r#struct: usize,
    größe: usize,
}

#[device]
fn double(int: usize) -> usize {
    2 * int
}

fn cpp_keywords_are_plain_names<S: Space>(space: &S) -> Result<()> {
    let class = Template { r#struct: 1, größe: 2 };
    same_as_rust!(space, |int| {
        let (r#for, this) = (double(int), &class);
        r#for + this.r#struct + this.größe
    })
}

#[derive(Clone, Copy, DeviceType)]
enum Side {
    Left(usize),
    Right(usize),
}

fn variants_can_be_renamed<S: Space>(space: &S) -> Result<()> {
    type Hand = Side;
    use Side::{Left, Right};
    same_as_rust!(space, |i| {
        match if i % 2 == 0 { Hand::Left(i) } else { Right(i) } {
            Left(x) => x + 100,
            Hand::Right(x) => x,
        }
    })
}

fn macros_keep_their_names_apart<S: Space>(space: &S) -> Result<()> {
    let y = 1000;
    macro_rules! check {
        ($x:ident, $y:ident, $label:lifetime) => {{
            let z = 7;
            same_as_rust!(space, |i| {
                let $x = i + 1;
                let (x, y) = (10 * i, 3);
                let left = $label: loop {
                    'exit: loop {
                        if i % 2 == 0 {
                            break $label 1;
                        }
                        break 'exit;
                    }
                    if i < 100 {
                        break 2;
                    }
                };
                ($x, x, $y, y + z, left)
            })
        }};
    }
    check!(x, y, 'exit)
}
