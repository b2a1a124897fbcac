// What scans and compactions share: a block takes a tile by ticket, publishes its total, and looks back for the total
// of the tiles before it, in the manner of Merrill and Garland (2016). Whoever has an earlier ticket is already running.
//
// A thread that faults exits, and a shuffle from it gives any bits. So a value is stored or published only by a warp or
// a block that is still whole, and every wait also ends on a fault.

constexpr u32 LANES = 32, WARPS = BLOCK / LANES, ALL = ~0u;

// The launch's large scratch, which starts as zeros. A launch of one tile has none.
struct Chain {
    u32 tickets;
    alignas(128) u32 finished; // the tiles that can no longer fault, but for the last
    alignas(128) u64 words[1]; // for each tile, each 32 bits of its value below a Status
};

enum Status : u32 { NOTHING, OWN_TOTAL, THROUGH };

template <class P> INLINE P from_lane(P value, u32 lane) {
    return wordwise<u32>(value, [=](u32 word, int) { return __shfl_sync(ALL, word, lane, LANES); });
}

INLINE bool warp_is_whole() { return __ballot_sync(ALL, true) == ALL; }
INLINE bool block_is_whole() { return __syncthreads_count(true) == BLOCK; }
INLINE bool has_failed(const Launch& launch) { return *(volatile u32*)&launch.context.state->failed; }

// How many of `size` things from `first` exist among `total`.
template <class N> INLINE u32 present(N first, u32 size, N total) { return first < total ? (u32)lesser<N>(size, total - first) : 0; }

template <class T> INLINE T& output(const Launch& launch, u64 at) { return ((T*)launch.results)[(i64)at * launch.output_stride]; }

// Whether the whole block has come, to take this tile.
INLINE bool take_tile(const Launch& launch, u32& tile) {
    __shared__ u32 ticket;
    if (threadIdx.x == 0) ticket = gridDim.x > 1 ? atomicAdd(&((Chain*)launch.large)->tickets, 1u) : 0;
    if (!block_is_whole()) return false;
    tile = ticket;
    return true;
}

template <class P> INLINE volatile u64* words_of(const Launch& launch, u32 tile) {
    return ((Chain*)launch.large)->words + (u64)tile * ((sizeof(P) + 3) / 4);
}

// Each word carries the status, so no fence is needed: a value whose words differ in it is being replaced.
template <class P> INLINE void publish(const Launch& launch, u32 tile, Status status, P value) {
    volatile u64* words = words_of<P>(launch, tile);
    wordwise<u32>(value, [=](u32 word, int k) { words[k] = (u64)status << 32 | word; return word; });
}

template <class P> INLINE Status inspect(const Launch& launch, u32 tile, P& value) {
    const volatile u64* words = words_of<P>(launch, tile);
    u32 status = OWN_TOTAL | THROUGH;
    value = wordwise<u32>(value, [&](u32, int k) { u64 word = words[k]; status &= word >> 32; return (u32)word; });
    return (Status)status;
}

// Run by one warp. Publishes a tile's total, and finds the fold of all tiles before it, or returns false after a fault.
// The fold goes on from the nearest tile that knows its own, so its bits do not depend on which tile that is.
template <bool IN_ORDER, class P, class Combine>
INLINE bool look_back(const Launch& launch, u32 tile, P total, P nothing, P& before, Combine combine) {
    constexpr u32 DEPTH = sizeof(P) > 16 ? 1 : IN_ORDER ? 4 : 2;
    const u32 lane = threadIdx.x % LANES;
    before = nothing;
    if (!warp_is_whole()) return false;
    if (gridDim.x == 1) return true;
    if (tile > 0) {
        if (lane == 0) publish(launch, tile, OWN_TOTAL, total);
        // Entry `k` of a lane is the tile at the distance `k * LANES + lane` behind the one before this.
        P values[DEPTH];
        Status status[DEPTH];
#pragma unroll
        for (u32 k = 0; k < DEPTH; k++) values[k] = nothing, status[k] = NOTHING;
        u32 nearest = ALL;
        for (u32 round = 1;; round++) {
#pragma unroll
            for (u32 k = 0; k < DEPTH; k++) {
                const u32 distance = k * LANES + lane;
                if (distance < lesser(tile, nearest)) status[k] = inspect(launch, tile - 1 - distance, values[k]);
            }
            u32 gap = ALL;
#pragma unroll
            for (u32 k = DEPTH; k-- > 0;) {
                const u32 through = __ballot_sync(ALL, status[k] == THROUGH), missing = __ballot_sync(ALL, status[k] == NOTHING);
                if (through) nearest = k * LANES + __clz(__brev(through));
                if (missing) gap = k * LANES + __clz(__brev(missing));
            }
            if (nearest < gap) break;
            if (round % 16 == 0 && __ballot_sync(ALL, has_failed(launch))) return false;
        }
        if (IN_ORDER) {
#pragma unroll
            for (u32 k = DEPTH; k-- > 0;) {
                if (k * LANES > nearest) continue;
#pragma unroll(sizeof(P) <= 16 ? LANES : 1)
                for (u32 from = LANES; from-- > 0;) {
                    const P value = from_lane(values[k], from);
                    if (k * LANES + from <= nearest) before = k * LANES + from == nearest ? value : combine(before, value);
                }
            }
        } else {
#pragma unroll
            for (u32 k = 0; k < DEPTH; k++) {
                if (k * LANES + lane <= nearest) before = combine(before, values[k]);
            }
#pragma unroll
            for (u32 width = 1; width < LANES; width *= 2) before = combine(before, from_lane(before, lane ^ width));
        }
    }
    const P through = combine(before, total);
    if (!warp_is_whole()) return false;
    if (lane == 0) publish(launch, tile, THROUGH, through);
    return true;
}

// Run by one thread of a whole block that can no longer fault. The last tile takes its total to the host once that is
// true of all, so that the host need not wait for the stream.
template <class P> INLINE void finish(const Launch& launch, u32 tile, P total) {
    Chain* chain = (Chain*)launch.large;
    if (tile + 1 < gridDim.x) return (void)atomicAdd(&chain->finished, 1u);
    while (tile > 0 && *(volatile u32*)&chain->finished < tile) {
        if (has_failed(launch)) return;
    }
    volatile Mailbox* mailbox = launch.mailbox;
    wordwise<u32>(total, [=](u32 word, int k) { mailbox->result[k] = word; return word; });
    __threadfence_system();
    mailbox->delivered = launch.context.sequence;
}
