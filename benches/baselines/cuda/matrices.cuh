// Matrix products: a block for each row, cuSPARSE, and square tiles through shared memory.
#pragma once

#include <cusparse.h>

#include "vectors.cuh"

__global__ void gemv_kernel(double* __restrict__ y, const double* __restrict__ a, const double* __restrict__ x, size_t n) {
    __shared__ double warps[block_size / 32];
    double sum = 0;
#pragma unroll 8
    for (size_t j = threadIdx.x; j < n; j += block_size) sum += a[blockIdx.x * n + j] * x[j];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (unsigned warp = 1; warp < block_size / 32; warp++) sum += warps[warp];
    y[blockIdx.x] = sum;
}

inline void gemv(size_t n) {
    Buffer<double> y(n), a = input<double>(0, n * n), x = input<double>(1, n);
    double micros = measure([&] { gemv_kernel<<<unsigned(n), block_size>>>(y.data(), a.data(), x.data(), n); });
    check_gemv(y, n);
    report(hand_written, micros);
}

__global__ void pattern_kernel(int* offsets, int* columns, size_t n) {
    size_t k = thread_index();
    if (k <= n * n * n) offsets[k] = int(sparse_points * k);
    if (k < sparse_points * n * n * n) columns[k] = int(sparse_column(n, k));
}

inline void ok(cusparseStatus_t status) {
    if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(std::string("cuSPARSE: ") + cusparseGetErrorString(status));
}

inline void spmv(size_t n) {
    size_t rows = n * n * n, entries = sparse_points * rows, bytes = 0;
    Buffer<double> y(rows), values = input<double>(0, entries), x = input<double>(1, rows);
    Buffer<int> offsets(rows + 1), columns(entries);
    pattern_kernel<<<blocks(entries, block_size), block_size>>>(offsets.data(), columns.data(), n);
    cusparseHandle_t library;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t in, out;
    ok(cusparseCreate(&library));
    ok(cusparseCreateCsr(&matrix, rows, rows, entries, offsets.data(), columns.data(), values.data(), CUSPARSE_INDEX_32I,
                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    ok(cusparseCreateDnVec(&in, rows, x.data(), CUDA_R_64F));
    ok(cusparseCreateDnVec(&out, rows, y.data(), CUDA_R_64F));
    const double one = 1, zero = 0;
    auto call = [&](auto stage, auto last) {
        ok(stage(library, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in, &zero, out, CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last));
    };
    call(cusparseSpMV_bufferSize, &bytes);
    Buffer<char> work(bytes + 1);
    call(cusparseSpMV_preprocess, work.data());
    double micros = measure([&] { call(cusparseSpMV, work.data()); });
    check_spmv(y, n);
    report("cusparse", micros);
}

constexpr unsigned matrix_tile = 32;

// A thread has `Each` rows of one column of a tile.
template <unsigned Each>
__global__ void __launch_bounds__(matrix_tile* matrix_tile / Each)
    matmul_kernel(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, unsigned n) {
    __shared__ float left[matrix_tile][matrix_tile], right[matrix_tile][matrix_tile];
    const unsigned j = threadIdx.x, row = blockIdx.y * matrix_tile, column = blockIdx.x * matrix_tile + j;
    auto own = [](unsigned part) { return threadIdx.y + part * (matrix_tile / Each); };
    float sums[Each] = {};
    for (unsigned first = 0; first < n; first += matrix_tile) {
        for (unsigned part = 0; part < Each; part++) {
            unsigned i = own(part);
            left[i][j] = row + i < n && first + j < n ? a[(row + i) * n + first + j] : 0;
            right[i][j] = first + i < n && column < n ? b[(first + i) * n + column] : 0;
        }
        __syncthreads();
        for (unsigned part = 0; part < Each; part++) {
            for (unsigned k = 0; k < matrix_tile; k++) sums[part] += left[own(part)][k] * right[k][j];
        }
        __syncthreads();
    }
    for (unsigned part = 0; part < Each; part++) {
        if (row + own(part) < n && column < n) c[(row + own(part)) * n + column] = sums[part];
    }
}

template <unsigned Each> double matmul_micros(const Buffer<float>& a, const Buffer<float>& b, size_t n) {
    Buffer<float> c(n * n);
    dim3 grid(blocks(n, matrix_tile), blocks(n, matrix_tile)), block(matrix_tile, matrix_tile / Each);
    double micros = measure([&] { matmul_kernel<Each><<<grid, block>>>(c.data(), a.data(), b.data(), unsigned(n)); });
    auto expected = [=](size_t cell) {
        double total = 0;
        for (size_t k = 0; k < n; k++) total += noise(0, cell / n * n + k) * noise(1, k * n + cell % n);
        return total;
    };
    check_elements(c, 1e-6 * double(n), expected, 256);
    return micros;
}

// The best of three block sizes for one tiling.
inline void matmul(size_t n) {
    auto a = input<float>(0, n * n), b = input<float>(1, n * n);
    report(hand_written, std::min({matmul_micros<1>(a, b, n), matmul_micros<4>(a, b, n), matmul_micros<8>(a, b, n)}));
}
