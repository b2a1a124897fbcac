// The GPU workloads through CUB and hand-written CUDA, on the device whose ordinal is in PEER_DEVICE (default 0).
#include "grids.cuh"
#include "histogram.cuh"
#include "lattice.cuh"
#include "matrices.cuh"
#include "nbody.cuh"
#include "random.cuh"
#include "runtime.cuh"
#include "sorting.cuh"
#include "scans.cuh"
#include "selections.cuh"
#include "vectors.cuh"

int main(int argc, char** argv) {
    const char* device = std::getenv("PEER_DEVICE");
    if (cudaError_t status = cudaSetDevice(device ? std::atoi(device) : 0); status != cudaSuccess) {
        std::fprintf(stderr, "cannot use the GPU: %s\n", cudaGetErrorString(status));
        return EXIT_FAILURE;
    }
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
        {"fill_integers", fill_integers},
        {"fill_range_f32", fill_range_f32},
        {"fill_normal_f32", fill_normal_f32},
        {"fill_bernoulli", fill_bernoulli},
        {"fill_exponential", fill_exponential},
        {"fill_log_normal", fill_log_normal},
        {"fill_gamma", fill_gamma},
        {"fill_poisson_4", fill_poisson_4},
        {"fill_poisson_90", fill_poisson_90},
        {"mc_pi", mc_pi<1>},
        {"mc_pi_64", mc_pi<throws_each>},
        {"histogram256", histogram},
        {"sort_u32", sort_u32},
        {"sort_pairs_u64", sort_pairs_u64},
        {"sort_by", sort_by},
        {"argsort", [](size_t n) { order_keys(n, 0); }},
        {"bin_by_cell", [](size_t n) { order_keys(n, (n + 19) / 20); }},
        {"scan_u32", scan<uint32_t>},
        {"scan_f64", scan<double>},
        {"copy_if_u32", copy_if},
        {"unique_copy", unique_copy},
        {"remove_if", remove_ones},
        {"reduce_by_key", sum_pairs},
        {"stable_partition", split_halves},
        {"lower_bound", search},
        {"upload", upload},
        {"download", download},
        {"nbody_f32", nbody},
        {"nbody_f32_exact", nbody},
        {"plaquette_f64", plaquette},
        {"team_gemv_f64", gemv},
        {"spmv_csr_f64", spmv},
        {"team_matmul_f32", matmul},
    };
    return run_peer(argc, argv, workloads);
}
