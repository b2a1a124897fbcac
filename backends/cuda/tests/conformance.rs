//! The conformance suite on a GPU.

fn main() {
    granum_conformance::main(granum_conformance::trials("cuda", || granum_cuda::Cuda::new(0)));
}
