fn main() {
    granum_conformance::main(granum_conformance::trials("threads", || Ok(threads::Threads::new(3))));
}
