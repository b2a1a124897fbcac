//! The conformance suite on the global pool, and inside pools of several sizes.

use granum_conformance::{cases, trial, trials};
use granum_rayon::Rayon;
use rayon::ThreadPoolBuilder;

fn main() {
    let mut all = trials("rayon", || Ok(Rayon::new()));
    for threads in [1, 3, 16] {
        all.extend(cases().into_iter().map(|(path, test)| {
            trial(&format!("pool_of_{threads}"), path, false, move || {
                ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| test(&Rayon::new()))
            })
        }));
    }
    granum_conformance::main(all);
}
