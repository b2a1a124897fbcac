// parallel_for in which each iteration keeps to its own row of some views. A warp moves its 32 rows between main and
// shared memory in order, which coalesces, and each thread sees a view all of whose rows are its own copy.

extern __shared__ __align__(16) u8 granum_rows[];

INLINE u32 own_position() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T, class Strides> struct Rows {
    T *data, *staged;
    Strides strides;
    u32 len;

    // Calls `move` with each element of the warp's rows and its copy.
    template <class Move> __device__ __forceinline__ void each(const Launch& launch, Move move) const {
        const u32 first = own_position() & ~31, count = first < launch.len ? lesser<u32>(32, launch.len - first) * len : 0;
        const u32 inverse = ~0u / len + 1;
#pragma unroll 4
        for (u32 at = threadIdx.x % 32; at < count; at += 32) {
            const u32 row = (u64)at * inverse >> 32, place = at - row * len;
            const Index index = locate<RANK>(launch, first + row);
            i64 offset = place;
#pragma unroll
            for (int axis = 0; axis < RANK; axis++) offset += (i64)index.along[axis] * strides.e[axis];
            move(data + offset, staged + row * (len | 1) + place);
        }
    }
};

// Turns a view's parameters into those of its copy, which takes the next bytes after the `used` ones.
template <bool LOAD, class T, class Extents, class Strides>
INLINE Rows<T, Strides> stage(const Launch& launch, T*& data, Extents extents, Strides& strides, u32& used) {
    const u32 len = extents.e[RANK], pitch = len | 1;
    const Rows<T, Strides> rows = {data, (T*)(granum_rows + used) + (threadIdx.x & ~31) * pitch, strides, len};
    used += blockDim.x * pitch * sizeof(T);
    if (LOAD) {
        rows.each(launch, [](const T* element, T* copy) {
#if __CUDA_ARCH__ >= 800
            asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"((u32)__cvta_generic_to_shared(copy)), "l"(element), "n"(sizeof(T)) : "memory");
#else
            *copy = *element;
#endif
        });
    }
    data = rows.staged + threadIdx.x % 32 * pitch;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) strides.e[axis] = 0;
    return rows;
}

// A warp that has lost a thread to a fault leaves its rows as they were, since some copies may hold no value.
template <class T, class Strides> INLINE void unstage(const Launch& launch, const Rows<T, Strides>& rows) {
    __syncwarp(~0u);
    if (__ballot_sync(~0u, true) == ~0u) rows.each(launch, [](T* element, const T* copy) { *element = *copy; });
}

template <class Body> INLINE void run(const Launch& launch, Body body) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncwarp(~0u);
    if (own_position() < launch.len) body(locate<RANK>(launch, own_position()));
}
