// parallel_for over tiles of the last two axes. A thread takes UNROLL neighbouring rows, so a stencil reuses its loads.

template <class Body> INLINE void run(const Launch& launch, Body body) {
    const auto &rows = launch.axis[RANK - 2], &columns = launch.axis[RANK - 1];
    u64 column = (u64)blockIdx.x * blockDim.x + threadIdx.x;
    u64 row = (blockIdx.y * blockDim.y + threadIdx.y) * UNROLL;
    if (column >= columns.extent) return;
    Index index = locate<RANK - 2>(launch, blockIdx.z);
    index.along[RANK - 1] = columns.start + column;
    auto visit = [&](u64 row) {
        index.along[RANK - 2] = rows.start + row;
        body(index);
    };
    if (UNROLL > 1 && row + UNROLL <= rows.extent) {
#pragma unroll
        for (u32 k = 0; k < UNROLL; k++) visit(row + k);
    } else {
#pragma unroll 1
        for (u32 k = 0; k < UNROLL && row + k < rows.extent; k++) visit(row + k);
    }
}
