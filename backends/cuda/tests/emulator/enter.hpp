// The way from the emulator into a kernel.

#ifdef __shared__
ScratchUnit granum_scratch[MAX_SCRATCH / sizeof(ScratchUnit)];
#endif

template <int...> struct Indices {};

// Calls the entry point with parameters that lie unaligned at the given addresses.
template <class T> static T parameter(const void* address) {
    T value;
    __builtin_memcpy(&value, address, sizeof value);
    return value;
}

template <class... T, int... K> static void unpack(void (*entry)(T...), const void* const* addresses, Indices<K...>) {
    entry(parameter<T>(addresses[K])...);
}

template <class... T> static void enter(void (*entry)(T...), const void* const* addresses) {
    auto thread = [&] { unpack(entry, addresses, Indices<__integer_pack((int)sizeof...(T))...>()); };
#ifdef __shared__
    run_block(TEAM, thread);
#else
    if (__builtin_setjmp(granum_exit) == 0) thread();
#endif
}
