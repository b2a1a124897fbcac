// Copies between two layouts whose fastest axes differ, through a tile, so that both sides are coalesced.
// An element is GRANUM_ELEMENT; strides count elements. transpose.rs fills in the plan.

typedef GRANUM_ELEMENT Element;
typedef unsigned long long u64;
constexpr unsigned TILE = 32, ROWS = 8;

struct Plan {
    const unsigned* skip;
    Element* to;
    const Element* from;
    u64 outer_axes;
    // The destination's fastest axis, then the source's, then the others.
    struct {
        u64 extent;
        long long to, from;
    } axis[8];
};

extern "C" __global__ void __launch_bounds__(TILE * ROWS) granum_deep_copy(const __grid_constant__ Plan plan) {
    __shared__ Element tile[TILE][TILE + 1];
    if (*plan.skip) return;
    const auto &a = plan.axis[0], &b = plan.axis[1];
    unsigned rest = blockIdx.x, tiles_a = (a.extent + TILE - 1) / TILE, tiles_b = (b.extent + TILE - 1) / TILE;
    u64 first_b = (u64)(rest % tiles_b) * TILE;
    rest /= tiles_b;
    u64 first_a = (u64)(rest % tiles_a) * TILE;
    rest /= tiles_a;
    Element* __restrict__ to = plan.to;
    const Element* __restrict__ from = plan.from;
    for (unsigned k = 2; k < 2 + plan.outer_axes; k++) {
        unsigned extent = plan.axis[k].extent, index = rest % extent;
        to += index * plan.axis[k].to, from += index * plan.axis[k].from;
        rest /= extent;
    }
    Element held[TILE / ROWS] = {};
#pragma unroll
    for (unsigned k = 0; k < TILE / ROWS; k++) {
        u64 i = first_a + threadIdx.y + k * ROWS, j = first_b + threadIdx.x;
        if (i < a.extent && j < b.extent) held[k] = from[(long long)i * a.from + (long long)j * b.from];
    }
#pragma unroll
    for (unsigned k = 0; k < TILE / ROWS; k++) tile[threadIdx.y + k * ROWS][threadIdx.x] = held[k];
    __syncthreads();
#pragma unroll
    for (unsigned k = 0; k < TILE / ROWS; k++) {
        u64 i = first_a + threadIdx.x, j = first_b + threadIdx.y + k * ROWS;
        if (i < a.extent && j < b.extent) to[(long long)i * a.to + (long long)j * b.to] = tile[threadIdx.x][threadIdx.y + k * ROWS];
    }
}
