// All-pairs gravity, tiled through shared memory, with fused multiply-adds.
#pragma once

#include "support.cuh"

// A body is its position and, in `w`, its mass.
__global__ void bodies_kernel(float4* bodies, size_t n) {
    size_t i = thread_index();
    if (i < n) bodies[i] = make_float4(noise(0, i), noise(1, i), noise(2, i), nbody_mass(i, n));
}

constexpr unsigned bodies_per_tile = 128;

// `Approximate` replaces the correctly rounded square root and division by the hardware's reciprocal square root.
template <bool Approximate>
__global__ void nbody_kernel(float* __restrict__ accelerations, const float4* __restrict__ bodies, size_t n) {
    __shared__ float4 tile[bodies_per_tile];
    const float4 massless = make_float4(0, 0, 0, 0);
    size_t i = thread_index();
    float4 self = i < n ? bodies[i] : massless;
    float ax = 0, ay = 0, az = 0;
    for (size_t begin = 0; begin < n; begin += bodies_per_tile) {
        tile[threadIdx.x] = begin + threadIdx.x < n ? bodies[begin + threadIdx.x] : massless;
        __syncthreads();
#pragma unroll 16
        for (unsigned j = 0; j < bodies_per_tile; j++) {
            float4 other = tile[j];
            float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
            float square = nbody_softening + dx * dx + dy * dy + dz * dz, pull;
            if constexpr (Approximate) {
                float inverse = rsqrtf(square);
                pull = other.w * inverse * inverse * inverse;
            } else {
                pull = other.w / (square * sqrtf(square));
            }
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        __syncthreads();
    }
    if (i >= n) return;
    accelerations[3 * i] = ax;
    accelerations[3 * i + 1] = ay;
    accelerations[3 * i + 2] = az;
}

template <bool Approximate> void nbody_peer(const char* peer, const Buffer<float4>& bodies) {
    size_t n = bodies.size();
    Buffer<float> out(3 * n);
    unsigned grid = blocks(n, bodies_per_tile);
    auto kernel = nbody_kernel<Approximate>;
    double micros = measure([&] { kernel<<<grid, bodies_per_tile>>>(out.data(), bodies.data(), n); });
    check_nbody(out, n);
    report(peer, micros);
}

inline void nbody(size_t n) {
    Buffer<float4> bodies(n);
    bodies_kernel<<<blocks(n, block_size), block_size>>>(bodies.data(), n);
    nbody_peer<false>(hand_written, bodies);
    nbody_peer<true>("hand-cuda-rsqrt", bodies);
}
