// What reductions share of the library's one order. A warp is the 32 lanes of a leaf. Above the leaves the order is a binary
// tree of neighbours, so warps, blocks and groups of blocks can each take a power of two of them without changing it.
//
// A thread that faults exits, and a shuffle from it gives any bits. Those reach only partial results, never an address
// or a wait, and the host discards the result.

constexpr u32 LANES = 32, WARPS = BLOCK / LANES, LEAF = 8 * LANES;
static_assert(LEAF == BLOCK, "a block can be one leaf");

template <class P> INLINE P from_lane(P value, u32 lane) {
    return wordwise<u32>(value, [=](u32 word, int) { return __shfl_sync(~0u, word, lane); });
}

template <class P> INLINE void publish(volatile u32* to, P value) {
    wordwise<u32>(value, [=](u32 word, int k) { to[k] = word; return word; });
}

// Combines the lanes of a leaf into lane 0.
template <class P, class Combine> INLINE P fold_lanes(P value, u32 lane, Combine combine) {
#pragma unroll
    for (u32 width = LANES / 2; width > 0; width /= 2) {
        P other = from_lane(value, lane + width);
        if (lane < width) value = combine(value, other);
    }
    return value;
}

// Combines the subtrees in the first `count` lanes into lane 0.
template <class P, class Combine> INLINE P fold_neighbours(P value, u32 lane, u32 count, Combine combine) {
#pragma unroll 1
    for (u32 width = 1; width < count; width *= 2) {
        P other = from_lane(value, lane + width);
        if ((lane & (2 * width - 1)) == 0 && lane + width < count) value = combine(value, other);
    }
    return value;
}

// How many of `size` things from `first` exist among `total`.
INLINE u32 present(u64 first, u32 size, u64 total) { return first < total ? (u32)lesser<u64>(size, total - first) : 0; }

// Nodes form groups of 256, and the last of a group to arrive combines it and goes up a level.
constexpr u32 EACH = 8, GROUP = EACH * LANES;

// Run by one thread. Stores one of the nodes of a level, and tells whether it was the last of its group.
template <class P> INLINE bool arrive(u32* tickets, u32* partials, P value, u32 node, u32 nodes) {
    const u32 group = node / GROUP, last = present(group * GROUP, GROUP, nodes) - 1;
    publish(partials + (u64)node * ((sizeof(P) + 3) / 4), value);
    __threadfence();
    return atomicInc(tickets + group, last) == last; // wraps to 0 for the next launch
}

// Run by a warp. Takes a node of the lowest level to its place: the value in lane 0, unless it has `arrived` as the last.
template <class P, class Combine>
INLINE void deliver(const Launch& launch, P value, u32 lane, u32 node, u32 nodes, Combine combine, bool arrived = false) {
    constexpr u32 WORDS = (sizeof(P) + 3) / 4;
    u32 *tickets = launch.tickets, *partials = launch.partials;
#pragma unroll 1
    for (; nodes > 1; arrived = false) {
        const u32 group = node / GROUP, members = present(group * GROUP, GROUP, nodes);
        if (!arrived && !__any_sync(~0u, lane == 0 && arrive(tickets, partials, value, node, nodes))) return;
        __threadfence();
        u32 own = present(lane * EACH, EACH, members);
        const volatile u32* from = partials + (u64)(group * GROUP + lane * EACH) * WORDS;
        P part[EACH];
#pragma unroll
        for (u32 k = 0; k < EACH; k++) part[k] = wordwise<u32>(value, [=](u32 word, int w) { return k < own ? from[k * WORDS + w] : word; });
#pragma unroll
        for (u32 width = 1; width < EACH; width *= 2) {
#pragma unroll
            for (u32 k = 0; k < EACH; k += 2 * width) {
                if (k + width < own) part[k] = combine(part[k], part[k + width]);
            }
        }
        value = fold_neighbours(part[0], lane, (members + EACH - 1) / EACH, combine);
        partials += (u64)nodes * WORDS;
        node = group, nodes = (nodes + GROUP - 1) / GROUP;
        tickets += nodes;
    }
    if (lane == 0 && launch.results) {
        *(P*)launch.results = value;
    } else if (lane == 0) {
        volatile Mailbox* mailbox = launch.mailbox;
        publish(mailbox->result, value);
        __threadfence_system();
        mailbox->delivered = launch.context.sequence;
    }
}
