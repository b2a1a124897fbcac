// parallel_compact. A warp takes EACH rows of iterations, and packs their values in shared memory until it knows their
// place. With one row, they stay in registers. No address depends on a thread that has exited, whose votes are zeros.

template <class Keep, class Item, class T> __device__ T kept_by(bool (Keep::*)(Item, T*) const);

template <class Body, class Identity, class Keep, class Combine>
INLINE void run(const Launch& launch, Body body, Identity, Keep keep, Combine add) {
    typedef decltype(kept_by(&Keep::operator())) T;
    __shared__ T staged[EACH > 1 ? BLOCK * EACH : 1];
    __shared__ u32 counts[WARPS];
    __shared__ u64 earlier_tiles;
    u32 tile;
    if (!take_tile(launch, tile)) return;
    const u32 lane = threadIdx.x % LANES, warp = threadIdx.x / LANES, packed = warp * LANES * EACH;
    const u64 first = (u64)tile * (BLOCK * EACH) + packed;
    const u32 in_warp = present<u64>(first, LANES * EACH, launch.len);

    auto item = [&](u32 row) { return body(locate<RANK>(launch, first + lane + row * LANES)); };
    u32 count = 0, rank = ALL;
    T value = {};
    auto pack = [&](bool kept) {
        // ptxas 13.0 can invert a vote on a value that only tells which branch ran, so it gets a comparison of its own.
        const u32 votes = __ballot_sync(ALL, (kept ? launch.context.sequence : 0) != 0);
        const u32 at = count + __popc(votes & ~(ALL << lane));
        if (kept && EACH > 1) staged[packed + at] = value;
        if (kept) rank = at;
        count += __popc(votes);
    };
    if (UNROLL > 1 && in_warp == LANES * EACH) {
        // Half the rows at a time leave registers for twice the blocks.
        constexpr u32 ROWS = EACH % 2 ? EACH : EACH / 2;
#pragma unroll 1
        for (u32 done = 0; done < EACH; done += ROWS) {
            decltype(item(0)) items[ROWS];
#pragma unroll
            for (u32 row = 0; row < ROWS; row++) items[row] = item(done + row);
#pragma unroll
            for (u32 row = 0; row < ROWS; row++) pack(keep(items[row], &value));
        }
    } else {
#pragma unroll 1
        for (u32 row = 0; row * LANES < in_warp; row++) pack(row * LANES + lane < in_warp && keep(item(row), &value));
    }
    if (lane == 0) counts[warp] = count;
    // In place, later tiles overwrite this one's input once it publishes. What is staged has arrived; a register may not.
    if (EACH == 1) __threadfence();
    if (!block_is_whole()) return;

    u32 earlier_warps = 0, in_tile = 0;
#pragma unroll
    for (u32 k = 0; k < WARPS; k++) earlier_warps += k < warp ? counts[k] : 0, in_tile += counts[k];
    if (warp == 0) {
        u64 before;
        if (!look_back<false, u64>(launch, tile, in_tile, 0, before, add)) return;
        if (lane == 0) earlier_tiles = before;
    }
    if (!block_is_whole()) return;

    const u64 place = earlier_tiles + earlier_warps;
    count = present(place, count, launch.output_len);
    if (EACH > 1) {
#pragma unroll 4
        for (u32 at = lane; at < count; at += LANES) output<T>(launch, place + at) = staged[packed + at];
    } else if (rank < count) {
        output<T>(launch, place + rank) = value;
    }
    if (threadIdx.x == 0) finish(launch, tile, earlier_tiles + in_tile);
}
