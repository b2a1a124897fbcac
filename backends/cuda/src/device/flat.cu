// parallel_for over positions. A thread takes UNROLL of them a block apart, which keeps enough loads in flight.

template <class Body> INLINE void run(const Launch& launch, Body body) {
    u64 first = (u64)blockIdx.x * (BLOCK * UNROLL);
    u64 position = first + threadIdx.x;
    if (UNROLL > 1 && first + BLOCK * UNROLL <= launch.len) {
#pragma unroll
        for (u32 k = 0; k < UNROLL; k++) body(locate<RANK>(launch, position + k * BLOCK));
    } else {
#pragma unroll 1
        for (u32 k = 0; k < UNROLL && position < launch.len; k++, position += BLOCK) body(locate<RANK>(launch, position));
    }
}
