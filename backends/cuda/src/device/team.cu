// A league: each position gets TEAM threads. A small grid takes the positions in turn, and reuses its large scratch.

template <class Body> INLINE void run(const Launch& launch, Body body) {
    const u32 teams = blockDim.x / TEAM;
#pragma unroll 1
    for (u64 position = (u64)blockIdx.x * teams + threadIdx.x / TEAM; position < launch.len; position += (u64)gridDim.x * teams) {
        auto result = body(locate<RANK>(launch, position));
        if (STORES && threadIdx.x % TEAM == 0) ((decltype(result)*)launch.results)[position] = result;
    }
}
