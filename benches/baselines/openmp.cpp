// The CPU workloads in C++ with OpenMP. The peer `openmp` uses `simd` where it helps, and `openmp-nosimd` is a
// reduction without it.
#include <omp.h>

#include <memory>

#include "problems.hpp"
#include "random.hpp"
#include "scans.hpp"

namespace {

// An array aligned to cache lines, whose pages are first touched by the threads that will use them.
template <class T> class Buffer {
  public:
    template <class Element> Buffer(size_t size, Element element) : size_(size) {
        data_.reset(static_cast<T*>(std::aligned_alloc(64, (size * sizeof(T) / 64 + 1) * 64)));
        if (!data_) throw std::bad_alloc();
#pragma omp parallel for
        for (size_t i = 0; i < size; i++) data_[i] = T(element(i));
    }

    T* data() const { return data_.get(); }
    size_t size() const { return size_; }

    std::vector<T> gather(const std::vector<size_t>& positions) const {
        std::vector<T> values;
        for (size_t position : positions) values.push_back(data_[position]);
        return values;
    }

  private:
    struct Free {
        void operator()(T* data) const { std::free(data); }
    };
    std::unique_ptr<T[], Free> data_;
    size_t size_;
};

template <class T> Buffer<T> zeros(size_t size) {
    return {size, [](size_t) { return 0; }};
}

template <class T> Buffer<T> input(uint64_t stream, size_t size) {
    return {size, [=](size_t i) { return noise(stream, i); }};
}

template <class Work> double measure(Work work) {
    return median_micros(1, work, [] {});
}

void histogram(size_t n) {
    Buffer<uint32_t> input(n, histogram_word);
    const uint32_t* words = input.data();
    uint32_t counts[256];
    double micros = measure([&] {
        std::fill_n(counts, 256, 0);
#pragma omp parallel for reduction(+ : counts[:256]) firstprivate(words, n)
        for (size_t i = 0; i < n; i++) counts[words[i] >> 24]++;
    });
    check_histogram(counts, n);
    report("openmp", micros);
}

// Times, checks and reports one way to compute a scalar.
template <class Work, class Check> void reduction(const char* peer, size_t n, Work work, Check check) {
    decltype(work()) result{};
    double micros = measure([&] { result = work(); });
    check(result, n);
    report(peer, micros);
}

// Runs the sum of `term(0)` to `term(n - 1)` with and without `simd`.
template <class T, class Term> void sums(size_t n, Term term, void (*check)(T, size_t)) {
    auto with_simd = [=] {
        T total = 0;
#pragma omp parallel for simd reduction(+ : total) firstprivate(term)
        for (size_t i = 0; i < n; i++) total += term(i);
        return total;
    };
    auto without_simd = [=] {
        T total = 0;
#pragma omp parallel for reduction(+ : total) firstprivate(term)
        for (size_t i = 0; i < n; i++) total += term(i);
        return total;
    };
    reduction("openmp", n, with_simd, check);
    reduction("openmp-nosimd", n, without_simd, check);
}

template <class T> void triad(size_t n) {
    auto out = zeros<T>(n), first = input<T>(0, n), second = input<T>(1, n);
    double micros = measure([n, a = out.data(), b = first.data(), c = second.data()] {
#pragma omp parallel for simd
        for (size_t i = 0; i < n; i++) a[i] = b[i] + T(triad_scale) * c[i];
    });
    check_triad(out);
    report("openmp", micros);
}

void dot(size_t n) {
    auto first = input<double>(0, n), second = input<double>(1, n);
    sums<double>(n, [b = first.data(), c = second.data()](size_t i) { return b[i] * c[i]; }, check_dot);
}

template <class T> void sum(size_t n) {
    auto values = input<T>(0, n);
    sums<T>(n, [x = values.data()](size_t i) { return x[i]; }, check_total<T>);
}

#pragma omp declare reduction(lowest : Located : omp_out = lower(omp_out, omp_in)) initializer(omp_priv = Located{})

void minloc(size_t n) {
    auto values = input<double>(0, n);
    const double* x = values.data();
    // A minimum with its index does not vectorise, so only a block whose plain minimum is a new best is searched.
    auto with_simd = [=] {
        constexpr size_t block = 256;
        Located best;
#pragma omp parallel for reduction(lowest : best)
        for (size_t begin = 0; begin < n; begin += block) {
            size_t end = std::min(begin + block, n);
            double least = best.value;
#pragma omp simd reduction(min : least)
            for (size_t i = begin; i < end; i++) least = x[i] < least ? x[i] : least;
            if (least < best.value) best = {least, size_t(std::find(x + begin, x + end, least) - x)};
        }
        return best;
    };
    auto without_simd = [=] {
        Located best;
#pragma omp parallel for reduction(lowest : best)
        for (size_t i = 0; i < n; i++) {
            if (x[i] < best.value) best = {x[i], i};
        }
        return best;
    };
    reduction("openmp", n, with_simd, check_minloc);
    reduction("openmp-nosimd", n, without_simd, check_minloc);
}

void stencil2d(size_t n) {
    auto out = zeros<double>(n * n), in = input<double>(0, n * n);
    double micros = measure([n, v = out.data(), u = in.data()] {
#pragma omp parallel for
        for (size_t i = 1; i < n - 1; i++) {
#pragma omp simd
            for (size_t c = i * n + 1; c < i * n + n - 1; c++) {
                v[c] = 0.2 * (u[c] + u[c - n] + u[c + n] + u[c - 1] + u[c + 1]);
            }
        }
    });
    check_stencil2d(out, n);
    report("openmp", micros);
}

void stencil3d(size_t n) {
    auto out = zeros<double>(n * n * n), in = input<double>(0, n * n * n);
    double micros = measure([n, v = out.data(), u = in.data()] {
#pragma omp parallel for collapse(2)
        for (size_t i = 1; i < n - 1; i++) {
            for (size_t j = 1; j < n - 1; j++) {
                size_t row = (i * n + j) * n, plane = n * n;
#pragma omp simd
                for (size_t c = row + 1; c < row + n - 1; c++) {
                    v[c] = 0.4 * u[c] + 0.1 * (u[c - plane] + u[c + plane] + u[c - n] + u[c + n] + u[c - 1] + u[c + 1]);
                }
            }
        }
    });
    check_stencil3d(out, n);
    report("openmp", micros);
}

// The grid is contiguous, so the fastest loop over it is a flat one.
void norm2d(size_t n) {
    auto grid = input<double>(0, n * n);
    sums<double>(n * n, [u = grid.data()](size_t c) { return u[c] * u[c]; }, check_norm);
}

void layout_copy(size_t n) {
    auto out = zeros<double>(n * n), in = input<double>(0, n * n);
    double micros = measure([n, v = out.data(), u = in.data()] {
        constexpr size_t tile = 32;
#pragma omp parallel for
        for (size_t left = 0; left < n; left += tile) {
            for (size_t top = 0; top < n; top += tile) {
                for (size_t j = left; j < std::min(left + tile, n); j++) {
                    for (size_t i = top; i < std::min(top + tile, n); i++) v[j * n + i] = u[i * n + j];
                }
            }
        }
    });
    check_transposed(out, n);
    report("openmp", micros);
}

void launch(size_t n) {
    auto values = input<double>(0, n);
    size_t launches = 0;
    double micros = measure([n, a = values.data(), &launches] {
#pragma omp parallel for simd
        for (size_t i = 0; i < n; i++) a[i] += 1.0;
        launches++;
    });
    check_incremented(values, launches);
    report("openmp", micros);
}

void heavy(size_t n) {
    auto out = zeros<uint32_t>(n);
    double micros = measure([n, words = out.data()] {
#pragma omp parallel for schedule(dynamic)
        for (size_t i = 0; i < n; i++) words[i] = heavy_work(i);
    });
    check_elements(out, 0, heavy_work);
    report("openmp", micros);
}

void gemv(size_t n) {
    auto out = zeros<double>(n), matrix = input<double>(0, n * n), in = input<double>(1, n);
    double micros = measure([&, y = out.data(), a = matrix.data(), x = in.data()] {
#pragma omp parallel for firstprivate(y, a, x, n)
        for (size_t i = 0; i < n; i++) {
            double sum = 0;
#pragma omp simd reduction(+ : sum)
            for (size_t j = 0; j < n; j++) sum += a[i * n + j] * x[j];
            y[i] = sum;
        }
    });
    check_gemv(out, n);
    report("openmp", micros);
}

void spmv(size_t n) {
    size_t rows = n * n * n, entries = sparse_points * rows;
    auto out = zeros<double>(rows), matrix = input<double>(0, entries), in = input<double>(1, rows);
    Buffer<uint32_t> starts(rows + 1, [](size_t i) { return sparse_points * i; });
    Buffer<uint32_t> places(entries, [=](size_t k) { return sparse_column(n, k); });
    double micros = measure([&, y = out.data(), values = matrix.data(), x = in.data(), offsets = starts.data(), columns = places.data()] {
#pragma omp parallel for firstprivate(y, values, x, offsets, columns)
        for (size_t i = 0; i < rows; i++) {
            double sum = 0;
            for (size_t k = offsets[i]; k < offsets[i + 1]; k++) sum += values[k] * x[columns[k]];
            y[i] = sum;
        }
    });
    check_spmv(out, n);
    report("openmp", micros);
}

// Fifty steps of conjugate gradients from their start, on a cube of side `n` with a border of zeros.
void cg(size_t n) {
    constexpr int steps = 50;
    const size_t side = n + 2, plane = side * side, cells = side * plane;
    auto solution = zeros<double>(cells), residual = zeros<double>(cells), direction = zeros<double>(cells), image = zeros<double>(cells);
    double *x = solution.data(), *r = residual.data(), *p = direction.data(), *ap = image.data(), rr = 0;
    auto interior = [=](auto term) {
        double sum = 0;
#pragma omp parallel for collapse(2) reduction(+ : sum) firstprivate(term)
        for (size_t i = 1; i <= n; i++) {
            for (size_t j = 1; j <= n; j++) {
#pragma omp simd reduction(+ : sum)
                for (size_t k = 1; k <= n; k++) sum += term(i * plane + j * side + k);
            }
        }
        return sum;
    };
    auto laplacian = [=](const double* u, size_t c) {
        return 6 * u[c] - (u[c - plane] + u[c + plane] + u[c - side] + u[c + side] + u[c - 1] + u[c + 1]);
    };
    double micros = measure([&] {
        rr = interior([=](size_t c) { return x[c] = 0, r[c] = p[c] = 1; });
        for (int step = 0; step < steps; step++) {
            double alpha = rr / interior([=](size_t c) { return p[c] * (ap[c] = laplacian(p, c)); }), before = rr;
            rr = interior([=](size_t c) { return x[c] += alpha * p[c], r[c] -= alpha * ap[c], r[c] * r[c]; });
            interior([=, beta = rr / before](size_t c) { return p[c] = r[c] + beta * p[c], 0.0; });
        }
    });
    check_close("the squared residual", rr, interior([=](size_t c) { return std::pow(1 - laplacian(x, c), 2); }), 1e-6 * rr);
    report("openmp", micros / steps);
}

void nbody(size_t n) {
    auto xs = input<float>(0, n), ys = input<float>(1, n), zs = input<float>(2, n), out = zeros<float>(3 * n);
    Buffer<float> masses(n, [=](size_t i) { return nbody_mass(i, n); });
    double micros = measure([n, x = xs.data(), y = ys.data(), z = zs.data(), mass = masses.data(), a = out.data()] {
#pragma omp parallel for
        for (size_t i = 0; i < n; i++) {
            float xi = x[i], yi = y[i], zi = z[i], ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
            for (size_t j = 0; j < n; j++) {
                float dx = x[j] - xi, dy = y[j] - yi, dz = z[j] - zi;
                float square = nbody_softening + dx * dx + dy * dy + dz * dz;
                float pull = mass[j] / (square * std::sqrt(square));
                ax += pull * dx;
                ay += pull * dy;
                az += pull * dz;
            }
            a[3 * i] = ax;
            a[3 * i + 1] = ay;
            a[3 * i + 2] = az;
        }
    });
    check_nbody(out, n);
    report("openmp", micros);
}

// Fills groups of 16 bytes, each from one block of Philox.
template <class T, class Store> void fill(size_t n, Moments moments, Store store) {
    constexpr size_t width = 16 / sizeof(T);
    size_t groups = (n + width - 1) / width;
    auto out = zeros<T>(groups * width);
    uint64_t step = random_seed;
    double micros = measure([&, a = out.data()] {
        uint64_t seed = step++;
#pragma omp parallel for firstprivate(a, seed)
        for (size_t first = 0; first < groups; first += 256) {
            size_t end = std::min(first + 256, groups);
#pragma GCC ivdep
            for (size_t group = first; group < end; group++) store(a + group * width, philox(group, 0, seed));
        }
    });
    check_moments(out, n, moments);
    report("openmp", micros);
}

// Each thread sums its part, and then scans it.
template <class T> void scan(size_t n) {
    Buffer<T> input(n, difference<T>), output = zeros<T>(n);
    std::vector<T> totals(omp_get_max_threads());
    double micros = measure([&] {
#pragma omp parallel
        {
            size_t parts = omp_get_num_threads(), part = omp_get_thread_num();
            size_t first = n * part / parts, end = n * (part + 1) / parts;
            const T* x = input.data();
            T *y = output.data(), total = 0, running = 0;
#pragma omp simd reduction(+ : total)
            for (size_t i = first; i < end; i++) total += x[i];
            totals[part] = total;
#pragma omp barrier
            for (size_t earlier = 0; earlier < part; earlier++) running += totals[earlier];
#pragma omp simd reduction(inscan, + : running)
            for (size_t i = first; i < end; i++) {
                running += x[i];
#pragma omp scan inclusive(running)
                y[i] = running;
            }
        }
    });
    check_scan<T>(output);
    report("openmp", micros);
}

void fill_u32(size_t n) {
    fill<uint32_t>(n, word_moments, [](uint32_t* out, Block words) {
        out[0] = words.x, out[1] = words.y, out[2] = words.z, out[3] = words.w;
    });
}

void fill_uniform(size_t n) {
    fill<double>(n, uniform_moments, [](double* out, Block words) {
        out[0] = unit(joined(words.x, words.y)), out[1] = unit(joined(words.z, words.w));
    });
}

void fill_normal(size_t n) {
    fill<double>(n, normal_moments, [](double* out, Block words) {
        double radius = std::sqrt(-2 * std::log(1 - unit(joined(words.x, words.y))));
        double angle = 2 * M_PI * unit(joined(words.z, words.w));
        out[0] = radius * std::cos(angle), out[1] = radius * std::sin(angle);
    });
}

template <size_t throws> void mc_pi(size_t n) {
    uint64_t step = random_seed;
    auto count = [&] {
        uint64_t hits = 0, seed = step++;
#pragma omp parallel for simd reduction(+ : hits) firstprivate(seed)
        for (size_t i = 0; i < n / throws; i++) hits += throws == 1 ? philox_hit(i, seed) : xoshiro_hits(i, seed);
        return hits;
    };
    reduction("openmp", n / throws * throws, count, check_hits);
}

}  // namespace

int main(int argc, char** argv) {
    const Workloads workloads = {
        {"triad_f64", triad<double>},
        {"triad_f32", triad<float>},
        {"dot_f64", dot},
        {"sum_f32", sum<float>},
        {"minloc_f64", minloc},
        {"stencil2d_f64", stencil2d},
        {"stencil3d_f64", stencil3d},
        {"norm2d_f64", norm2d},
        {"layout_copy_f64", layout_copy},
        {"launch_1k", launch},
        {"reduce_to_host_1k", sum<double>},
        {"scan_u32", scan<uint32_t>},
        {"scan_f64", scan<double>},
        {"fill_u32", fill_u32},
        {"fill_uniform_f64", fill_uniform},
        {"fill_normal_f64", fill_normal},
        {"mc_pi", mc_pi<1>},
        {"mc_pi_64", mc_pi<throws_each>},
        {"histogram256", histogram},
        {"heavy_64", heavy},
        {"nbody_f32", nbody},
        {"nbody_f32_exact", nbody},
        {"team_gemv_f64", gemv},
        {"spmv_csr_f64", spmv},
        {"cg_step_64", cg},
        {"cg_step_256", cg},
    };
    return run_peer(argc, argv, workloads);
}
