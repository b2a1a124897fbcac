// Relaxed atomic operations on numbers of up to 64 bits. Each gives the number as it was.

template <int BYTES> struct Unsigned;
template <> struct Unsigned<1> { typedef u8 Type; };
template <> struct Unsigned<2> { typedef u16 Type; };
template <> struct Unsigned<4> { typedef u32 Type; };
template <> struct Unsigned<8> { typedef u64 Type; };
template <class T> using BitsOf = typename Unsigned<sizeof(T)>::Type;

template <class T> constexpr bool is_float = (T)0.5 != (T)0;
// Instructions work on whole words only.
template <class T> constexpr bool is_word = sizeof(T) >= 4;

template <class T> INLINE BitsOf<T> bits_of(T x) {
    if constexpr (is_float<T>) return bitcast(x);
    else return (BitsOf<T>)x;
}

template <class T> INLINE T from_bits(BitsOf<T> bits) {
    if constexpr (is_float<T>) return bitcast(bits);
    else return (T)bits;
}

// A volatile access is a relaxed atomic one, but in shared memory the race checker does not take it for one.
template <class W> INLINE W load_word(W* cell) { return __isShared(cell) ? atomicCAS(cell, (W)0, (W)0) : *(volatile W*)cell; }

// Replaces the number by next(number). Comparing bits lets this end on a NaN. A smaller number is updated as part of
// the word around it, which every allocation holds whole.
template <class T, class F> INLINE T atomic_update(T* cell, F next) {
    typedef BitsOf<T> W;
    if constexpr (is_word<T>) {
        for (W seen = load_word((W*)cell);;) {
            const W wanted = bits_of(next(from_bits<T>(seen)));
            const W found = wanted == seen ? seen : atomicCAS((W*)cell, seen, wanted);
            if (found == seen) return from_bits<T>(seen);
            seen = found;
        }
    } else {
        const u32 byte = (u64)cell & 3, shift = 8 * byte, mask = (u32)(W)~0u << shift;
        const auto splice = [=](u32 word) { return (word & ~mask) | ((u32)next(wrap<T>(word >> shift)) << shift & mask); };
        return wrap<T>(atomic_update((u32*)((u8*)cell - byte), splice) >> shift);
    }
}

template <class T> INLINE T atomic_load(T* cell) {
    return atomic_update(cell, [](T old) { return old; });
}

template <class T> INLINE T atomic_swap(T* cell, T value) {
    if constexpr (is_word<T>) return from_bits<T>(atomicExch((BitsOf<T>*)cell, bits_of(value)));
    else return atomic_update(cell, [=](T) { return value; });
}

template <class T> INLINE T atomic_store(T* cell, T value) {
    if (__isShared(cell)) atomic_swap(cell, value);
    else *(volatile T*)cell = value;
    return value;
}

template <class T> INLINE T atomic_compare_exchange(T* cell, T expected, T value) {
    if constexpr (is_word<T>) return from_bits<T>(atomicCAS((BitsOf<T>*)cell, bits_of(expected), bits_of(value)));
    else return atomic_update(cell, [=](T old) { return old == expected ? value : old; });
}

template <class T> INLINE T atomic_add(T* cell, T value) {
    if constexpr (is_float<T>) {
        // The instruction for f32 flushes subnormal operands and results. From 2^-101 on, a value absorbs a subnormal
        // number, and no sum with it is one.
        if (sizeof(T) == 8 || (bits_of(value) << 1) >= (127u - 101) << 24) return atomicAdd(cell, value);
        return atomic_update(cell, [=](T old) { return old + value; });
    } else if constexpr (is_word<T>) {
        return (T)atomicAdd((BitsOf<T>*)cell, bits_of(value));
    } else {
        return atomic_update(cell, [=](T old) { return wrap<T>((u32)old + (u32)value); });
    }
}

template <class T> INLINE T atomic_sub(T* cell, T value) {
    if constexpr (is_float<T>) return atomic_add(cell, -value);
    else return atomic_add(cell, wrap<T>(0 - (u64)value));
}

#define INTEGER_ATOMIC(name, instruction, Operand, next)                                                 \
    template <class T> INLINE T name(T* cell, T value) {                                                 \
        if constexpr (is_word<T> && !is_float<T>) return (T)instruction((Operand*)cell, (Operand)value); \
        else return atomic_update(cell, [=](T old) { return (T)(next); });                               \
    }
INTEGER_ATOMIC(atomic_min, atomicMin, T, lesser(old, value))
INTEGER_ATOMIC(atomic_max, atomicMax, T, greater(old, value))
INTEGER_ATOMIC(atomic_and, atomicAnd, BitsOf<T>, old & value)
INTEGER_ATOMIC(atomic_or, atomicOr, BitsOf<T>, old | value)
INTEGER_ATOMIC(atomic_xor, atomicXor, BitsOf<T>, old ^ value)
