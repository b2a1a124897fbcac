// The mean plaquette of a field of complex 3×3 matrices, with a thread for each site. Each entry of each axis's links
// is an array over the sites, so a warp's 16-byte loads are contiguous.
#pragma once

#include "support.cuh"

struct Link {
    double2 at[3][3];
};

PORTABLE inline double2 link_entry(size_t site, unsigned entry) {
    return make_double2(noise(0, 36 * site + entry), noise(1, 36 * site + entry));
}

// The sum of the real traces around the six squares at a site. `entry(site, k)` is entry k % 9 of axis k / 9.
#pragma nv_exec_check_disable
template <class Entry> PORTABLE inline double site_squares(unsigned size, unsigned site, Entry entry) {
    auto ahead = [&](unsigned stride) { return site / stride % size == size - 1 ? site - (size - 1) * stride : site + stride; };
    auto path = [&](unsigned first, unsigned corner, unsigned second) {
        Link a, b, product;
        for (int k = 0; k < 9; k++) {
            a.at[k / 3][k % 3] = entry(site, 9 * first + k);
            b.at[k / 3][k % 3] = entry(corner, 9 * second + k);
        }
        for (int k = 0; k < 9; k++) {
            double2 sum = make_double2(-0.0, -0.0);
            for (int j = 0; j < 3; j++) {
                double2 x = a.at[k / 3][j], y = b.at[j][k % 3];
                sum.x = sum.x + x.x * y.x - x.y * y.y;
                sum.y = sum.y + x.x * y.y + x.y * y.x;
            }
            product.at[k / 3][k % 3] = sum;
        }
        return product;
    };
    double sum = 0;
    for (unsigned mu = 0, mu_stride = 1; mu < 3; mu++, mu_stride *= size) {
        for (unsigned nu = mu + 1, nu_stride = mu_stride * size; nu < 4; nu++, nu_stride *= size) {
            Link there = path(mu, ahead(mu_stride), nu), back = path(nu, ahead(nu_stride), mu);
            for (int k = 0; k < 9; k++) {
                double2 x = there.at[k / 3][k % 3], y = back.at[k / 3][k % 3];
                sum = sum + x.x * y.x + x.y * y.y;
            }
        }
    }
    return sum;
}

__global__ void links_kernel(double2* links, size_t sites) {
    if (size_t i = thread_index(); i < 36 * sites) links[i] = link_entry(i % sites, unsigned(i / sites));
}

constexpr unsigned sites_per_block = 128;

// Adds to `*total`, and clears `*next_total` so that the next launch needs no memset.
__global__ void __launch_bounds__(sites_per_block)
    plaquette_kernel(const double2* __restrict__ links, unsigned size, unsigned sites, double* total, double* next_total) {
    unsigned site = unsigned(thread_index());
    auto entry = [=](unsigned at, unsigned k) { return __ldg(links + size_t(k) * sites + at); };
    double sum = warp_sum(site < sites ? site_squares(size, site, entry) : 0.0);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum / 18);
    if (site == 0) *next_total = 0;
}

inline void plaquette(size_t n) {
    unsigned size = unsigned(n), sites = size * size * size * size;
    Buffer<double2> links(36 * size_t(sites));
    links_kernel<<<blocks(links.size(), block_size), block_size>>>(links.data(), sites);
    Buffer<double> totals(2);
    size_t slot = 0;
    double micros = measure([&] {
        slot = 1 - slot;
        plaquette_kernel<<<blocks(sites, sites_per_block), sites_per_block>>>(links.data(), size, sites,
                                                                              totals.data() + slot, totals.data() + 1 - slot);
    });
    check_sum(totals.to_host()[slot], sites, [=](size_t site) { return site_squares(size, unsigned(site), link_entry) / 18; });
    report(hand_written, micros);
}
