// parallel_scan in the library's one order. A thread folds a run of EACH items, half a warp is a group, and a block is a
// tile. Runs are longer than the order's where it is free. Items wait in shared memory, or if they are too large for
// that in the output itself.

constexpr u32 RADIX = 16;
static_assert(RADIX * RADIX == BLOCK && (EACH == RADIX || !ORDERED), "a block is a tile");

// Folds the first `count` of RADIX parts from the left. `before` gets the fold of those below `own`.
template <class P, class Part, class Combine> INLINE P fold_parts(P total, u32 count, u32 own, P& before, Part part, Combine combine) {
    before = total;
#pragma unroll(sizeof(P) <= 16 ? RADIX : 1)
    for (u32 k = 0; k < RADIX; k++) {
        const P value = part(k);
        if (k == own) before = total;
        if (k < count) total = combine(total, value);
    }
    return total;
}

// Calls `step` for each number below `count`, in straight-line code if that is WHOLE.
template <u32 WHOLE, class Step> INLINE void repeat(u32 count, Step step) {
    if (count == WHOLE) {
#pragma unroll
        for (u32 k = 0; k < WHOLE; k++) step(k);
    } else {
#pragma unroll 1
        for (u32 k = 0; k < count; k++) step(k);
    }
}

template <class Body, class Identity, class Lift, class Combine>
INLINE void run(const Launch& launch, Body body, Identity identity, Lift lift, Combine combine) {
    typedef decltype(identity()) P;
    constexpr bool SHARED = sizeof(P) <= 8;
    constexpr u32 ROLL = SHARED ? EACH : 1;
    // A gap after each run spreads the threads over the banks.
    __shared__ P staged[SHARED ? BLOCK * (EACH + 1) : 1], totals[RADIX], earlier_tiles;
    u32 tile;
    if (!take_tile(launch, tile)) return;
    const u32 lane = threadIdx.x % LANES, warp = threadIdx.x / LANES, group = threadIdx.x / RADIX;
    const u64 first = (u64)tile * (BLOCK * EACH);
    const u32 len = present<u64>(first, BLOCK * EACH, launch.len), runs = (len + EACH - 1) / EACH;
    const u32 own = present(threadIdx.x * EACH, EACH, len), in_warp = present(warp * LANES * EACH, LANES * EACH, len);

    // A warp reads and writes its items in rows, which coalesces.
    const u32 start = warp * LANES * EACH + lane, rows = (in_warp + LANES - 1 - lane) / LANES;
    auto position = [&](u32 row) { return first + start + row * LANES; };
    auto in_row = [&](u32 row) -> P& {
        if constexpr (SHARED) return staged[start + start / EACH + row * (LANES + LANES / EACH)];
        else return output<P>(launch, position(row));
    };
    auto in_run = [&](u32 k) -> P& {
        if constexpr (SHARED) return staged[threadIdx.x * (EACH + 1) + k];
        else return output<P>(launch, first + threadIdx.x * EACH + k);
    };
    auto item = [&](u32 row) { return lift(body(locate<RANK>(launch, position(row))), position(row)); };
    if (SHARED && UNROLL > 1 && in_warp == LANES * EACH) {
        P items[ROLL];
#pragma unroll
        for (u32 row = 0; row < ROLL; row++) items[row] = item(row);
#pragma unroll
        for (u32 row = 0; row < ROLL; row++) in_row(row) = items[row];
    } else {
#pragma unroll(UNROLL)
        for (u32 row = 0; row < rows; row++) in_row(row) = item(row);
    }
    if (!warp_is_whole()) return;
    __syncwarp(ALL);

    const P nothing = identity();
    P total = nothing, earlier_runs, earlier_groups;
    repeat<ROLL>(own, [&](u32 k) { total = combine(total, in_run(k)); });
    if (!warp_is_whole()) return;
    total = fold_parts(nothing, present(group * RADIX, RADIX, runs), lane % RADIX, earlier_runs, [&](u32 k) { return from_lane(total, lane / RADIX * RADIX + k); }, combine);
    if (lane % RADIX == 0) totals[group] = total;
    if (!block_is_whole()) return;
    total = fold_parts(nothing, (runs + RADIX - 1) / RADIX, group, earlier_groups, [&](u32 k) { return totals[k]; }, combine);
    if (warp == 0) {
        P before;
        if (!look_back<ORDERED>(launch, tile, total, nothing, before, combine)) return;
        total = combine(before, total);
        if (lane == 0) earlier_tiles = before;
    }
    if (!block_is_whole()) return;

    const P before = earlier_tiles;
    P local = ORDERED ? nothing : combine(before, combine(earlier_groups, earlier_runs));
    repeat<ROLL>(own, [&](u32 k) {
        const P through = combine(local, in_run(k)), result = INCLUSIVE ? through : local;
        in_run(k) = ORDERED ? combine(before, combine(earlier_groups, combine(earlier_runs, result))) : result;
        local = through;
    });
    if (!block_is_whole()) return;
    if (SHARED) repeat<ROLL>(rows, [&](u32 row) { output<P>(launch, position(row)) = in_row(row); });
    if (threadIdx.x == 0) finish(launch, tile, total);
}
