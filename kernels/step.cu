// Steps all of a packed grid by a rule's circuit: see wavefront.cuh.
//
// A warp's first and last lane only feed the other 30: errors creep in from their outer edges at a cell a
// generation, and never get across.

#include "wavefront.cuh"

constexpr int KEPT_LANES = 30;

// Steps `pairs` pairs of rows of one bundle, from row `top`. Every lane of the warp must give the same `pairs`.
DEVICE void stream(Array<const u64> grid, Array<u64> next, const Layout& layout, const Pass& pass, i64 bundle, i64 top,
                   int pairs, bool keeps) {
    const Beside<> beside{u32(pass.two), u32(pass.half)};
    const u64 cells = bundle_mask(layout, bundle);
    const i64 two_rows = 2 * layout.pitch, plane_bundles = layout.plane_size >> 1;
    i64 read = (layout.origin >> 1) + (top - DEPTH) * layout.pitch + bundle;
    i64 written = read - DEPTH * layout.pitch;
    i64 loaded_row = layout.first_row + top - DEPTH;
    u32 rows_inside = 0;
    const u32 stored_pairs = keeps ? pairs : 0;

    u32 carried[DEPTH][CARRIED] = {};
    Rows ahead;
    load_rows(ahead, grid + read, layout);

    const auto take_turn = [&](int pair) {
        Rows in;
#pragma unroll
        for (int i = 0; i < PLANES * SLICES * 4; ++i) (&in[0][0][0][0])[i] = (&ahead[0][0][0][0])[i];
        load_rows(ahead, grid + (read += two_rows), layout);
        const bool stores = u32(pair) < stored_pairs;

        u32 out[PLANES][2][2];
        push_rows(in, out, carried, beside, pass, loaded_row, rows_inside, cells);
#pragma unroll
        for (int plane = 0; plane < PLANES; ++plane)
#pragma unroll
            for (int y = 0; y < 2; ++y) {
                const u64 stepped = u64(out[plane][y][1]) << 32 | out[plane][y][0];
                if (stores) next[written + plane * plane_bundles + y * layout.pitch] = stepped;
            }
        written += two_rows;
    };

    // Too few warps fit to hide a load from device memory, so rows are prefetched into the L2 cache.
    // Four lanes span one sector, and each asks for it in another row.
    const i64 early = (8 + lane_index() % 4) * layout.pitch;
    // In one turn, a carried value is made while the one it replaces is still needed, which costs copies
    // and spills. Over two, the registers alternate.
#pragma unroll 1
    for (int pair = -DEPTH; pair < pairs; pair += 2) {
        if (DEPTH > 2 && pair + 6 < pairs)
#pragma unroll
            for (int plane = 0; plane < PLANES; ++plane) prefetch(grid + (read + early + plane * plane_bundles));
        take_turn(pair);
        take_turn(pair + 1);
    }
}

KERNEL __launch_bounds__(BLOCK_THREADS, 1)
step(Array<const u64> grid, Array<u64> next, Layout layout, Pass pass) {
    // The shuffle tells the compiler that this is the same across the warp, so that no branch diverges.
    const i64 warp = __shfl_sync(ALL_LANES, thread_index() / 32, 0);
    const int lane = lane_index();
    const bool is_inner = lane >= 1 && lane <= KEPT_LANES;
    const i64 rows = pass.bottom - pass.top, bands = (rows + pass.band_rows - 1) / pass.band_rows;

    // Bands follow each other along the lanes, margins and all, so no width leaves lanes idle.
    const i64 slots = layout.bundles + 2;
    if (warp * KEPT_LANES >= bands * slots) return;
    const i64 slot = lesser(warp * KEPT_LANES + lane, bands * slots - 1), bundle = slot % slots - 1;
    // The last band moves up to end with the rows, and repeats a few.
    const i64 top = pass.top + lesser(slot / slots * pass.band_rows, rows + rows % 2 - pass.band_rows);
    stream(grid, next, layout, pass, bundle, top, int(pass.band_rows / 2), is_inner && bundle >= 0 && bundle < layout.bundles);
}
