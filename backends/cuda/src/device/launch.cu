// The shape of a launch over RANK axes, as geometry.rs fills it in. Unless WIDE, it has fewer than 2^31 iterations.

constexpr u32 BLOCK = TEAM > 256 ? TEAM : 256;

// A flag that earlier launches write. From sm_90 on, an EARLY kernel may start before they have finished, so
// reading the flag waits for them. Every thread does that first, and all its other accesses depend on the value.
struct EarlierFlag {
    const u32* address;

    __device__ __forceinline__ u32 operator*() const {
#if __CUDA_ARCH__ >= 900
        if (EARLY) asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
        return *address;
    }
};

struct Launch {
    Context context;
    EarlierFlag skip; // set while an earlier fault is unreported
    u64 len;
    u64 leaves_each; // of a reduction: how many leaves a warp takes
    u32* tickets;
    u32* partials;
    Mailbox* mailbox;
    u64 scratch, large_scratch; // the bytes of each for a team
    u8* large;
    void* results; // where on the device the results of teams, a reduction or a scan go, if anywhere
    u64 output_len; // of a scan or a compaction
    i64 output_stride;
    struct {
        u64 start, extent;
        u32 multiplier, shift; // division by the extent
    } axis[RANK];
};

struct Index {
    u64 along[RANK];
};

// The index at a row-major position among the first AXES axes.
template <int AXES> INLINE Index locate(const Launch& launch, u64 position) {
    Index index;
#pragma unroll
    for (int k = AXES - 1; k > 0; k--) {
        const auto& axis = launch.axis[k];
        u64 quotient = WIDE ? position / axis.extent : (u32)((u64)(u32)position * axis.multiplier >> axis.shift);
        u64 remainder = WIDE ? position - quotient * axis.extent : (u32)position - (u32)quotient * (u32)axis.extent;
        index.along[k] = axis.start + remainder;
        position = quotient;
    }
    if (AXES > 0) index.along[0] = launch.axis[0].start + position;
    return index;
}

// Passes each word of a value, as a W, through a function.
template <class W, class P, class F> INLINE P wordwise(P value, F change) {
    W words[(sizeof(P) + sizeof(W) - 1) / sizeof(W)] = {};
    memcpy(words, &value, sizeof(P));
#pragma unroll
    for (int k = 0; k < sizeof(words) / sizeof(W); k++) words[k] = change(words[k], k);
    memcpy(&value, words, sizeof(P));
    return value;
}
