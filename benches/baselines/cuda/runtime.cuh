// Launch latency, allocation and transfers.
#pragma once

#include "support.cuh"

__global__ void increment_kernel(double* a, size_t n) {
    if (size_t i = thread_index(); i < n) a[i] += 1.0;
}

inline void launch(size_t n) {
    auto a = input<double>(0, n);
    auto stream = independent_stream();
    size_t launches = 0;
    auto work = [&] {
        increment_kernel<<<blocks(n, block_size), block_size, 0, stream.get()>>>(a.data(), n);
        launches++;
    };
    double micros = measure(work, queued_launches);
    check_incremented(a, launches);
    report(hand_written, micros);
}

// Where a kernel leaves a sum for the host. A new ticket tells that the sum has arrived.
struct Mailbox {
    double sum;
    unsigned ticket;
};

constexpr size_t small_sum_terms = 1024;

__global__ void small_sum_kernel(const double* __restrict__ x, volatile Mailbox* mailbox, unsigned ticket) {
    double sum = 0;
#pragma unroll
    for (size_t offset = 0; offset < small_sum_terms; offset += 32) sum += x[offset + threadIdx.x];
    sum = warp_sum(sum);
    if (threadIdx.x != 0) return;
    mailbox->sum = sum;
    __threadfence_system();
    mailbox->ticket = ticket;
}

inline void reduce_to_host(size_t n) {
    if (n != small_sum_terms) throw std::runtime_error("reduce_to_host_1k needs a size of 1024");
    auto x = input<double>(0, n);
    auto stream = independent_stream();
    auto memory = pinned<Mailbox>(1);
    volatile Mailbox* mailbox = memory.get();
    unsigned ticket = 0;
    mailbox->ticket = ticket;
    auto work = [&] {
        small_sum_kernel<<<1, 32, 0, stream.get()>>>(x.data(), mailbox, ++ticket);
        for (size_t polls = 1; mailbox->ticket != ticket; polls++) {
            // A launch that failed never answers.
            if (polls % (1 << 20) == 0) fence();
        }
    };
    double micros = measure(work, queued_launches);
    check_total<double>(mailbox->sum, n);
    report(hand_written, micros);
}

inline void alloc_free(size_t n) {
    int device;
    cudaMemPool_t pool;
    uint64_t keep_everything = UINT64_MAX;
    ok(cudaGetDevice(&device));
    ok(cudaDeviceGetDefaultMemPool(&pool, device));
    ok(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything));

    auto stream = independent_stream();
    size_t bytes = n * sizeof(double);
    auto with_zeros = [&](auto use) {
        double* data;
        ok(cudaMallocAsync(&data, bytes, stream.get()));
        ok(cudaMemsetAsync(data, 0, bytes, stream.get()));
        use(data);
        ok(cudaFreeAsync(data, stream.get()));
    };
    double micros = measure([&] { with_zeros([](double*) {}); }, 20);

    Buffer<double> seen(n);
    with_zeros([&](double* data) { ok(cudaMemsetAsync(data, 1, bytes, stream.get())); });
    with_zeros([&](double* data) { ok(cudaMemcpyAsync(seen.data(), data, bytes, cudaMemcpyDefault, stream.get())); });
    fence();
    check_elements(seen, 0, [](size_t) { return 0.0; });
    report(hand_written, micros);
}

// Borrowed host memory in the form that `check_elements` takes.
struct HostFloats {
    float* data;
    size_t length;

    size_t size() const { return length; }

    std::vector<float> gather(const std::vector<size_t>& positions) const {
        std::vector<float> values;
        for (size_t position : positions) values.push_back(data[position]);
        return values;
    }
};

template <class Floats> void check_transferred(const Floats& values) {
    check_elements(values, 0, [](size_t i) { return float(noise(0, i)); });
}

// Calls `transfer(peer, host_memory)` for pageable and for pinned memory.
template <class Transfer> void with_host_memory(size_t n, Transfer transfer) {
    transfer("cudaMemcpy", std::unique_ptr<float[]>(new float[n]).get());
    transfer("cudaMemcpy-pinned", pinned<float>(n).get());
}

inline void upload(size_t n) {
    auto source = input<float>(0, n);
    with_host_memory(n, [&](const char* peer, float* host) {
        Buffer<float> device(n);
        ok(cudaMemcpy(host, source.data(), source.bytes(), cudaMemcpyDeviceToHost));
        double micros = measure([&] { ok(cudaMemcpy(device.data(), host, device.bytes(), cudaMemcpyHostToDevice)); });
        check_transferred(device);
        report(peer, micros);
    });
}

inline void download(size_t n) {
    auto device = input<float>(0, n);
    with_host_memory(n, [&](const char* peer, float* host) {
        double micros = measure([&] { ok(cudaMemcpy(host, device.data(), device.bytes(), cudaMemcpyDeviceToHost)); });
        check_transferred(HostFloats{host, n});
        report(peer, micros);
    });
}
