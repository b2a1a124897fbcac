// The workloads in Kokkos. The peer `kokkos-plain` has default policies and Kokkos's own fills, and `kokkos-tuned` is
// the fastest form that was found, which for some workloads is the plain one. A GPU's ordinal is in PEER_DEVICE.
#include "algorithms.hpp"
#include "grids.hpp"
#include "random.hpp"
#include "solver.hpp"
#include "vectors.hpp"

int main(int argc, char** argv) {
    const Workloads workloads = {
        {"triad_f64", triad<double>},
        {"triad_f32", triad<float>},
        {"dot_f64", dot},
        {"sum_f32", sum_f32},
        {"minloc_f64", minloc},
        {"stencil2d_f64", stencil2d},
        {"stencil3d_f64", stencil3d},
        {"norm2d_f64", norm2d},
        {"layout_copy_f64", layout_copy},
        {"launch_1k", launch},
        {"reduce_to_host_1k", reduce_to_host},
        {"alloc_free_8mib", alloc_free},
        {"fill_u32", fill_u32},
        {"fill_uniform_f64", fill_uniform},
        {"fill_normal_f64", fill_normal},
        {"mc_pi", mc_pi<1>},
        {"mc_pi_64", mc_pi<throws_each>},
        {"team_gemv_f64", gemv},
        {"cg_step_64", cg},
        {"cg_step_256", cg},
        {"scan_u32", scan},
        {"copy_if_u32", copy_odd},
        {"sort_u32", sort_words},
        {"histogram256", histogram},
    };
    // Starting a GPU takes longer than most workloads.
    if (argc == 3 && workloads.count(argv[1]) == 0) return EXIT_SUCCESS;

    Kokkos::InitializationSettings settings;
    if (const char* device = std::getenv("PEER_DEVICE")) settings.set_device_id(std::atoi(device));
    Kokkos::ScopeGuard guard(settings);
    return run_peer(argc, argv, workloads);
}
