// Both kinds of launch as plain loops. The reduction follows the documented order word for word.

template <class Body> static void run(const Launch& launch, Body body) {
    for (u64 position = 0; position < launch.len; position++) body(locate<RANK>(launch, position));
}

template <class Body, class Identity, class Lift, class Combine>
static void run(const Launch& launch, Body body, Identity identity, Lift lift, Combine combine) {
    typedef decltype(identity()) P;
    auto subtree = [&](auto& subtree, u64 first, u64 size) -> P {
        if (size > 256) {
            P left = subtree(subtree, first, size / 2);
            return first + size / 2 < launch.len ? combine(left, subtree(subtree, first + size / 2, size / 2)) : left;
        }
        P lanes[32];
        for (P& lane : lanes) lane = identity();
        for (u64 at = first; at < first + size && at < launch.len; at++) {
            lanes[at % 32] = combine(lanes[at % 32], lift(body(locate<RANK>(launch, at)), at));
        }
        for (int width = 16; width > 0; width /= 2) {
            for (int lane = 0; lane < width; lane++) lanes[lane] = combine(lanes[lane], lanes[lane + width]);
        }
        return lanes[0];
    };
    P total = subtree(subtree, 0, 1ull << 38);
    __builtin_memcpy(launch.mailbox->result, &total, sizeof total);
}
