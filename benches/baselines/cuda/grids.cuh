// Stencils and the change of layout.
#pragma once

#include "support.cuh"

constexpr int rows_per_thread = 4;

__global__ void stencil2d_kernel(double* __restrict__ v, const double* __restrict__ u, int n) {
    int j = 1 + blockIdx.x * block_size + threadIdx.x, top = 1 + blockIdx.y * rows_per_thread;
    if (j >= n - 1) return;
#pragma unroll
    for (int row = 0; row < rows_per_thread; row++) {
        if (top + row >= n - 1) return;
        size_t c = size_t(top + row) * n + j;
        v[c] = 0.2 * (u[c] + u[c - n] + u[c + n] + u[c - 1] + u[c + 1]);
    }
}

inline void stencil2d(size_t n) {
    Buffer<double> v(n * n), u = input<double>(0, n * n);
    dim3 grid(blocks(n - 2, block_size), blocks(n - 2, rows_per_thread));
    double micros = measure([&] { stencil2d_kernel<<<grid, block_size>>>(v.data(), u.data(), int(n)); });
    check_stencil2d(v, n);
    report(hand_written, micros);
}

constexpr unsigned slab_width = 128, slab_height = block_size / slab_width;

__global__ void stencil3d_kernel(double* __restrict__ v, const double* __restrict__ u, int n) {
    int i = 1 + blockIdx.z, j = 1 + blockIdx.y * slab_height + threadIdx.y;
    int k = 1 + blockIdx.x * slab_width + threadIdx.x;
    if (j >= n - 1 || k >= n - 1) return;
    int plane = n * n;
    size_t c = (size_t(i) * n + j) * n + k;
    v[c] = 0.4 * u[c] + 0.1 * (u[c - plane] + u[c + plane] + u[c - n] + u[c + n] + u[c - 1] + u[c + 1]);
}

inline void stencil3d(size_t n) {
    Buffer<double> v(n * n * n), u = input<double>(0, n * n * n);
    dim3 grid(blocks(n - 2, slab_width), blocks(n - 2, slab_height), unsigned(n - 2)), block(slab_width, slab_height);
    double micros = measure([&] { stencil3d_kernel<<<grid, block>>>(v.data(), u.data(), int(n)); });
    check_stencil3d(v, n);
    report(hand_written, micros);
}

constexpr unsigned tile_side = 32, tile_step = block_size / tile_side;

// Turns a tile in shared memory, so that reads and writes are both coalesced. `Ragged` tiles may overhang the grid.
template <bool Ragged>
__global__ void transpose_kernel(double* __restrict__ v, const double* __restrict__ u, size_t n) {
    // The extra column spreads a column of the tile over all banks.
    __shared__ double tile[tile_side][tile_side + 1];
    size_t left = blockIdx.x * tile_side, top = blockIdx.y * tile_side;
#pragma unroll
    for (unsigned offset = 0; offset < tile_side; offset += tile_step) {
        size_t i = top + offset + threadIdx.y, j = left + threadIdx.x;
        if (!Ragged || (i < n && j < n)) tile[offset + threadIdx.y][threadIdx.x] = u[i * n + j];
    }
    __syncthreads();
#pragma unroll
    for (unsigned offset = 0; offset < tile_side; offset += tile_step) {
        size_t i = top + threadIdx.x, j = left + offset + threadIdx.y;
        if (!Ragged || (i < n && j < n)) v[j * n + i] = tile[threadIdx.x][offset + threadIdx.y];
    }
}

inline void layout_copy(size_t n) {
    Buffer<double> v(n * n), u = input<double>(0, n * n);
    auto kernel = n % tile_side == 0 ? transpose_kernel<false> : transpose_kernel<true>;
    dim3 grid(blocks(n, tile_side), blocks(n, tile_side)), block(tile_side, tile_step);
    double micros = measure([&] { kernel<<<grid, block>>>(v.data(), u.data(), n); });
    check_transposed(v, n);
    report(hand_written, micros);
}
