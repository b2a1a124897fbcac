// What sort.cu needs beyond block.hpp. Fibers run one after another, so their atomic additions come in the wrong order
// for a stable sort, and its check must repair them.

#undef __launch_bounds__
#define __launch_bounds__(...)
#define __grid_constant__
struct uint4 { unsigned x, y, z, w; };

static unsigned __byte_perm(unsigned word, unsigned, unsigned selector) { return word >> 8 * (selector % 4) & 255; }
template <class T> static T shuffle(T word, unsigned lane) {
    return __shfl_sync(~0u, word, lane, 32) | (unsigned long long)__shfl_sync(~0u, (unsigned long long)word >> 32, lane, 32) << 32;
}
#define __shfl_sync(mask, word, lane) shuffle(word, lane)
#define __shfl_up_sync(mask, word, distance) shuffle(word, threadIdx.x - distance)
#define __syncthreads() meet(0, blockDim.x)

// The votes of a warp as bits, or whether any in the block is true.
static unsigned poll(unsigned first, unsigned count, bool vote) {
    static bool votes[1024];
    votes[threadIdx.x] = vote;
    meet(first, count);
    unsigned result = 0;
    for (unsigned k = 0; k < count; k++) result |= (unsigned)votes[first + k] << k % 32;
    meet(first, count);
    return result;
}
#define __ballot_sync(mask, vote) poll(threadIdx.x / 32 * 32, 32, vote)
#define __syncthreads_or(vote) poll(0, blockDim.x, vote)
