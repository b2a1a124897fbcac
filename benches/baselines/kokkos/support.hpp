// Views, timing and groups of elements, for the Kokkos peers.
#pragma once

#include <Kokkos_Core.hpp>

#include "../problems.hpp"

using Space = Kokkos::PEER_SPACE;
using Range = Kokkos::RangePolicy<Space>;
template <class Data> using View = Kokkos::View<Data, Space>;

constexpr bool on_gpu = !Kokkos::SpaceAccessibility<Space, Kokkos::HostSpace>::accessible;

template <class T, class Element> void assign(View<T*> view, Element element) {
    Kokkos::parallel_for(Range(0, view.size()), KOKKOS_LAMBDA(size_t i) { view(i) = T(element(i)); });
}

template <class T> View<T*> input(uint64_t stream, size_t size) {
    View<T*> view("input", size);
    assign(view, KOKKOS_LAMBDA(size_t i) { return noise(stream, i); });
    return view;
}

// A view in the form that the checks take.
template <class T> struct Buffer {
    View<T*> view;

    size_t size() const { return view.size(); }

    std::vector<T> gather(const std::vector<size_t>& positions) const {
        size_t count = positions.size();
        View<size_t*> where("positions", count);
        View<T*> from = view, found("values", count);
        Kokkos::deep_copy(where, Kokkos::View<const size_t*, Kokkos::HostSpace>(positions.data(), count));
        assign(found, KOKKOS_LAMBDA(size_t k) { return from(where(k)); });
        std::vector<T> values(count);
        Kokkos::deep_copy(Kokkos::View<T*, Kokkos::HostSpace>(values.data(), count), found);
        return values;
    }
};

// Gives `view` to `check`, and then zeroes it, so that no form passes on the result of another.
template <class T, class Check> void check_and_clear(View<T*> view, Check check) {
    check(Buffer<T>{view});
    Kokkos::deep_copy(view, T(0));
}

template <class Work> double measure(Work work, size_t batch = 1) {
    return median_micros(batch, work, [] { Space().fence(); });
}

// The tuned peer has the best time of all forms, the plain one among them.
inline void report_forms(std::initializer_list<double> micros) {
    report("kokkos-plain", *micros.begin());
    report("kokkos-tuned", std::min(micros));
}

// Times, checks and reports each form of a workload. The first is the plain one.
template <class Check, class... Forms> void compare(Check check, Forms... forms) {
    auto checked = [&](auto form) {
        double micros = measure(form);
        check();
        return micros;
    };
    report_forms({checked(forms)...});
}

// `n` elements in groups of `width`, one group for each index. A GPU's groups interleave, so that accesses coalesce.
// The elements that are left over go to the index `whole`.
template <int width> struct Groups {
    size_t n, whole = n / width;

    Range range() const { return Range(0, (n + width - 1) / width); }

    KOKKOS_FUNCTION size_t element(size_t group, int k) const { return on_gpu ? group + k * whole : group * width + k; }

    template <class Visit> KOKKOS_FUNCTION void leftovers(Visit visit) const {
        for (size_t i = whole * width; i < n; i++) visit(i);
    }
};

// The sum of `term(first)` to `term(end - 1)` on one thread. g++ vectorises it if `term` holds pointers, not views.
template <class T, class Term> KOKKOS_INLINE_FUNCTION T line_sum(size_t first, size_t end, Term term) {
    T sum = 0;
#if defined(_OPENMP) && !defined(__CUDA_ARCH__)
#pragma omp simd reduction(+ : sum)
#endif
    for (size_t i = first; i < end; i++) sum += term(i);
    return sum;
}

template <class T, class Term> T plain_sum(size_t n, Term term) {
    T sum;
    Kokkos::parallel_reduce(Range(0, n), KOKKOS_LAMBDA(size_t i, T & total) { total += term(i); }, sum);
    return sum;
}

// Several terms for each index keep more loads in flight on a GPU, and vectorise on a CPU.
template <class T, class Term> T grouped_sum(size_t n, Term term) {
    constexpr int width = on_gpu ? 4 : 1024;
    Groups<width> groups{n};
    auto add = KOKKOS_LAMBDA(size_t group, T & total) {
        if (group == groups.whole) return groups.leftovers([&](size_t i) { total += term(i); });
        if (on_gpu) total += line_sum<T>(0, width, [&](int k) { return term(groups.element(group, k)); });
        else total += line_sum<T>(group * width, (group + 1) * width, term);
    };
    T sum;
    Kokkos::parallel_reduce(groups.range(), add, sum);
    return sum;
}
