//! The conformance suite on the generated code, without a GPU.

mod emulator;

fn main() {
    granum_conformance::main(granum_conformance::trials("emulated", emulator::Emulated::new));
}
