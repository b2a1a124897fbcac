//! The conformance suite on the generated code, without a GPU.

mod emulator;
mod radix_sort;

fn main() {
    let mut trials = granum_conformance::trials("emulated", emulator::Emulated::new);
    let (name, skipped) = ("radix_sort::atomics_out_of_order_are_repaired", trials[0].has_ignored_flag());
    trials.push(granum_conformance::trial("emulated", name, skipped, radix_sort::atomics_out_of_order_are_repaired));
    granum_conformance::main(trials);
}
