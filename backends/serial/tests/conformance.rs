//! The conformance suite on one core.

fn main() {
    granum_conformance::main(granum_conformance::trials("serial", || Ok(granum_serial::Serial::new())));
}
