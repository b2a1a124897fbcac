// Device memory, error checks and timing for the CUDA peers.
#pragma once

#include <cuda_runtime.h>

#include <memory>

#include "../problems.hpp"

constexpr unsigned block_size = 256;

// The name of the peer that consists of hand-written kernels.
constexpr const char* hand_written = "hand-cuda";

inline void ok(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

inline void fence() {
    ok(cudaDeviceSynchronize());
    ok(cudaGetLastError());
}

template <class Work> double measure(Work work, size_t batch = 1) { return median_micros(batch, work, fence); }

inline unsigned blocks(size_t n, size_t per_block) { return unsigned((n + per_block - 1) / per_block); }

__device__ inline size_t thread_index() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

// The sum over a warp, in its first lane.
__device__ inline double warp_sum(double value) {
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
    return value;
}

template <class T> __global__ void noise_kernel(T* out, size_t n, uint64_t stream) {
    if (size_t i = thread_index(); i < n) out[i] = T(noise(stream, i));
}

template <class T> __global__ void gather_kernel(T* out, const T* in, const size_t* positions, size_t n) {
    if (size_t i = thread_index(); i < n) out[i] = in[positions[i]];
}

// A device array that starts zeroed.
template <class T> class Buffer {
  public:
    explicit Buffer(size_t size) : size_(size) {
        T* data;
        ok(cudaMalloc(&data, bytes()));
        data_.reset(data);
        ok(cudaMemset(data, 0, bytes()));
        fence();
    }

    explicit Buffer(const std::vector<T>& values) : Buffer(values.size()) {
        ok(cudaMemcpy(data(), values.data(), bytes(), cudaMemcpyHostToDevice));
    }

    T* data() const { return data_.get(); }
    size_t size() const { return size_; }
    size_t bytes() const { return size_ * sizeof(T); }

    std::vector<T> to_host() const {
        std::vector<T> values(size_);
        ok(cudaMemcpy(values.data(), data(), bytes(), cudaMemcpyDeviceToHost));
        return values;
    }

    std::vector<T> gather(const std::vector<size_t>& positions) const {
        Buffer<size_t> where(positions);
        size_t count = where.size();
        Buffer values(count);
        gather_kernel<<<blocks(count, block_size), block_size>>>(values.data(), data(), where.data(), count);
        return values.to_host();
    }

  private:
    struct Free {
        void operator()(T* data) const { cudaFree(data); }
    };
    std::unique_ptr<T, Free> data_;
    size_t size_;
};

template <class T> Buffer<T> input(uint64_t stream, size_t size) {
    Buffer<T> buffer(size);
    noise_kernel<<<blocks(size, block_size), block_size>>>(buffer.data(), size, stream);
    fence();
    return buffer;
}

// Page-locked host memory, which kernels can also address.
template <class T> std::unique_ptr<T[], cudaError_t (*)(void*)> pinned(size_t size) {
    T* data;
    ok(cudaHostAlloc(&data, size * sizeof(T), cudaHostAllocMapped));
    return {data, cudaFreeHost};
}

// A stream that does not synchronise with the default one, which makes its launches the cheapest.
inline std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> independent_stream() {
    cudaStream_t stream;
    ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return {stream, cudaStreamDestroy};
}
