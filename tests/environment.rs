//! `AnySpace::from_env` and the variables that it obeys, each setting in a process of its own.

use granum::Result;
use granum::backend::Backend;
use granum::prelude::*;
use granum_conformance::child::{self, Ended};
use granum_conformance::{is_skipped, trial};

const NO_GPU: (&str, &str) = ("CUDA_VISIBLE_DEVICES", "-1");

fn main() -> Result<()> {
    if child::role().is_some() {
        let space = AnySpace::from_env()?;
        match space.backend() {
            Backend::Host(executor) => print!("{} with {}", space.name(), executor.threads()),
            Backend::Device(_) => print!("{}", space.name()),
        }
        return Ok(());
    }
    let no_gpu = is_skipped("cuda", Cuda::new(0));
    macro_rules! trials {
        ($($name:ident unless $skipped:expr),* $(,)?) => {
            vec![$(trial("environment", stringify!($name), $skipped, || { $name(); Ok(()) })),*]
        };
    }
    granum_conformance::main(trials![
        names_may_have_any_case_and_spaces unless false,
        an_unknown_name_lists_the_known_ones unless false,
        rayon_takes_its_number_of_threads unless false,
        without_a_gpu_the_default_is_rayon unless false,
        without_a_gpu_cuda_is_an_error unless false,
        with_a_gpu_the_default_is_cuda unless no_gpu,
        a_gpu_beyond_the_last_is_an_error unless no_gpu,
        an_unusable_gpu_is_not_passed_over_in_silence unless no_gpu,
    ])
}

fn choose(backend: &str, others: &[(&str, &str)]) -> Ended {
    child::run("choose", &[&[("GRANUM_BACKEND", backend), ("RAYON_NUM_THREADS", "2")], others].concat())
}

fn names_may_have_any_case_and_spaces() {
    assert_eq!(choose("serial", &[]).succeeded(), "serial with 1");
    assert_eq!(choose(" Serial\n", &[]).succeeded(), "serial with 1");
    assert_eq!(choose("\tRAYON ", &[]).succeeded(), "rayon with 2");
}

fn an_unknown_name_lists_the_known_ones() {
    for name in ["openmp", "cuda:", "cuda:x", "cuda:-1", "cuda:99999999999999999999", "serial:0", "größe"] {
        choose(name, &[]).refused(&["GRANUM_BACKEND", name, "serial, rayon, cuda"]);
    }
}

fn rayon_takes_its_number_of_threads() {
    for threads in ["1", "16"] {
        assert_eq!(choose("rayon", &[("RAYON_NUM_THREADS", threads)]).succeeded(), format!("rayon with {threads}"));
    }
}

fn without_a_gpu_the_default_is_rayon() {
    for ended in [child::run("choose", &[NO_GPU]), choose("", &[NO_GPU]), choose("  ", &[NO_GPU])] {
        assert!(ended.succeeded().starts_with("rayon") && ended.stderr.is_empty(), "{ended:?}");
    }
}

fn without_a_gpu_cuda_is_an_error() {
    for name in ["cuda", " CUDA : 1 "] {
        choose(name, &[NO_GPU]).refused(&["GRANUM_BACKEND", "NVIDIA driver", "choose another backend"]);
    }
}

fn with_a_gpu_the_default_is_cuda() {
    for name in ["", "cuda", " Cuda : 0"] {
        assert_eq!(choose(name, &[]).succeeded(), "cuda:0");
    }
}

fn a_gpu_beyond_the_last_is_an_error() {
    choose("cuda:999", &[]).refused(&["there is no GPU cuda:999", "cuda:0"]);
}

fn an_unusable_gpu_is_not_passed_over_in_silence() {
    let no_nvrtc = [("GRANUM_NVRTC", "no/such/library")];
    choose("cuda", &no_nvrtc).refused(&["no/such/library", "GRANUM_NVRTC"]);
    let ended = choose("", &no_nvrtc);
    assert_eq!(ended.succeeded(), "rayon with 2");
    assert!(ended.stderr.contains("the GPU cannot be used") && ended.stderr.contains("NVRTC"), "{ended:?}");
}
