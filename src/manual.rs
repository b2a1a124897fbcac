//! Runs the code blocks of the manual as tests.

macro_rules! pages {
    ($($page:ident)*) => {$(
        #[doc = include_str!(concat!("../docs/", stringify!($page), ".md"))]
        mod $page {}
    )*};
}

pages! {
    tutorial
    kokkos
    views
    launches
    faults
    kernels
    atomics
    partitions
    teams
    algorithms
    graphs
    profiling
    math
    random
    interop
    backends
    sorting
}

#[doc = include_str!("../docs/cuda-memory.md")]
mod cuda_memory {}
