//! One text, compiled as a kernel and as plain Rust.

use std::ops::Range;

use granum::backend::Backend;
use granum::prelude::*;
use granum::{Result, View};

use crate::inputs::Inputs;
use crate::support::Outputs;

/// The emulator or a GPU. One type for both, with no host loops, keeps thousands of kernels quick to build.
#[derive(Clone)]
pub(crate) struct AnyDevice(Backend);

impl AnyDevice {
    pub(crate) fn of(space: impl Space) -> Self {
        assert!(matches!(space.backend(), Backend::Device(_)));
        Self(space.backend().clone())
    }
}

// SAFETY: `of` admits only devices, and the backend never changes.
unsafe impl Space for AnyDevice {
    const HOST: bool = false;

    fn backend(&self) -> &Backend {
        &self.0
    }
}

pub(crate) type Case = granum_conformance::Case<AnyDevice>;
type Column<T> = View<T, 1, AnyDevice>;
type Launcher = fn(&AnyDevice, Range<usize>, &Column<Inputs>, &mut Column<Outputs>) -> Result<()>;

/// The label of every launch.
pub(crate) const LABEL: &str = "differential";

#[device]
pub(crate) trait Program: DeviceType {
    fn run(x: &Inputs) -> Outputs;
}

/// The three forms of a program.
pub(crate) struct Forms {
    pub(crate) source: &'static str,
    pub(crate) plain: fn(&Inputs) -> Outputs,
    pub(crate) host: fn(&Inputs) -> Outputs,
    pub(crate) launch: Launcher,
}

pub(crate) fn launch<P: Program>(
    space: &AnyDevice,
    range: Range<usize>,
    inputs: &Column<Inputs>,
    outputs: &mut Column<Outputs>,
) -> Result<()> {
    space.parallel_for(LABEL, range, kernel!(|i| outputs[i] = P::run(&inputs[i])))
}

/// Defines `CASES` from a list of `name(x) { body }`.
macro_rules! programs {
    ($($name:ident($x:ident) $body:tt)*) => {
        use $crate::support::*;

        $(#[allow(non_camel_case_types)]
        enum $name {}

        #[granum::device]
        impl $crate::program::Program for std::marker::PhantomData<$name> {
            fn run($x: &$crate::inputs::Inputs) -> Outputs $body
        })*

        pub(crate) const CASES: &[$crate::program::Case] = &[$((stringify!($name), {
            #[allow(unused_imports, unused_braces)]
            fn plain($x: &$crate::inputs::Inputs) -> Outputs {
                use $crate::support::reference::{least, most};
                $body
            }
            const FORMS: $crate::program::Forms = $crate::program::Forms {
                source: stringify!($body),
                plain,
                host: <std::marker::PhantomData<$name> as $crate::program::Program>::run,
                launch: $crate::program::launch::<std::marker::PhantomData<$name>>,
            };
            |space| $crate::compare::compare(space, &FORMS)
        })),*];
    };
}
