// What the lanes of a group do together. A group is an aligned run of WIDTH threads: part of a warp, or the whole block.
//
// A lane that faults exits. The others find it missing when they next meet, and exit too, so that none goes on with
// values that the rest of its group does not share.

struct alignas(16) ScratchUnit {
    u64 half[2];
};

struct Team : Context {
    ScratchUnit *scratch, *large_scratch;
};

extern __shared__ ScratchUnit granum_scratch[];

INLINE Team team_of(const Launch& launch) {
    const u32 team = TEAM > 32 ? 0 : threadIdx.x / TEAM;
    const u64 slot = (u64)blockIdx.x * (blockDim.x / TEAM) + team;
    return {launch.context, granum_scratch + team * ((u32)launch.scratch / 16), (ScratchUnit*)launch.large + slot * (launch.large_scratch / 16)};
}

template <u32 WIDTH> INLINE u32 warp_mask() {
    if constexpr (WIDTH >= 32) return ~0u;
    else return ((1u << WIDTH) - 1) << (threadIdx.x & (32 - WIDTH));
}

template <u32 WIDTH> INLINE void group_sync() {
    if constexpr (WIDTH > 32) {
        if (__syncthreads_count(true) != WIDTH) GRANUM_ABORT;
    } else if constexpr (WIDTH > 1) {
        __syncwarp(warp_mask<WIDTH>());
        if (__ballot_sync(warp_mask<WIDTH>(), true) != warp_mask<WIDTH>()) GRANUM_ABORT;
    } else {
        asm volatile("" ::: "memory");
    }
}

// The compiler knows where nearly every place is, and drops the other branch.
template <u32 WIDTH, class T> INLINE void group_store(T* place, T value) {
    if (__isLocal(place)) {
        *place = value;
    } else {
        group_sync<WIDTH>();
        if (threadIdx.x % WIDTH == 0) *place = value;
        group_sync<WIDTH>();
    }
}

// geometry.rs leaves room for this beside the scratch.
static __shared__ u64 granum_exchange[TEAM > 32 ? TEAM : 1];

template <u32 WIDTH, class T> INLINE T group_shuffle(T value, u32 from, u32 span) {
    if (WIDTH <= 32 || span <= 32) {
        return wordwise<u32>(value, [=](u32 word, int) { return __shfl_sync(warp_mask<WIDTH>(), word, from, WIDTH < 32 ? WIDTH : 32); });
    }
    return wordwise<u64>(value, [=](u64 word, int) {
        granum_exchange[threadIdx.x] = word;
        group_sync<WIDTH>();
        word = granum_exchange[from];
        group_sync<WIDTH>();
        return word;
    });
}

template <u32 WIDTH> INLINE void* group_scratch(ScratchUnit* scratch, u32 offset, u64 size) {
    ScratchUnit* units = scratch + offset;
    group_sync<WIDTH>();
#pragma unroll 1
    for (u32 k = threadIdx.x % WIDTH; k < (u32)size; k += WIDTH) units[k] = {};
    group_sync<WIDTH>();
    return units;
}
