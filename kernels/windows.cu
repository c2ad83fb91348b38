// Steps the awake tiles of a packed grid by a rule's circuit (wavefront.cuh), and marks those that change.
// See gpulife/backends/packed/skipping.py and tile_bitmaps.py.
//
// A window is a stretch of awake rows in a strip of a few bundles. `list_windows` finds them, and each warp of
// `step_windows` takes several at once, from anywhere in the grid. A window's lanes are a ring: its last lane
// holds the 32 cells to the right of the strip, and then the 32 to the left.
//
// "variant.cuh" also has
//   WINDOW_LANES    one more than the bundles of a strip
//   TALLEST_WINDOW  in tiles
//   JOINED_GAP      the most sleeping tiles in a row that a window steps through, rather than end
//   TILE_COLUMNS    of the bitmaps, in a bundle

#include "wavefront.cuh"

constexpr int STRIP_BUNDLES = WINDOW_LANES - 1, WINDOWS_A_WARP = 32 / WINDOW_LANES, TILE_BITS = 32 / TILE_COLUMNS;
constexpr u64 LEFT_HALO = 0xFFFF0000FFFF0000;
static_assert(TALLEST_WINDOW <= 32 && WINDOW_LANES >= 4);

// The list starts with two counters, both 0 before `list_windows`.
constexpr int LISTED = 0, TAKEN = 1, FIRST_WINDOW = 2;

struct Window {
    i64 strip, first_tile;  // counted from the grid's first
    int tiles;

    DEVICE u64 packed() const { return u64(strip) << 40 | first_tile << 8 | tiles; }
    static DEVICE Window of(u64 packed) { return {i64(packed >> 40), i64(u32(packed >> 8)), int(packed & 255)}; }
};

DEVICE i64 first_entry(const Layout& layout, i64 band, i64 bundle) { return (band * layout.pitch + bundle) * TILE_COLUMNS; }

DEVICE u64 awake_tiles(Array<const u64> awake, const Layout& layout, i64 band, i64 bundle) {
    u64 tiles = 0;
    if (bundle < layout.bundles)
#pragma unroll
        for (int column = 0; column < TILE_COLUMNS; ++column) tiles |= awake[first_entry(layout, band, bundle) + column];
    return tiles;
}

// Calls visit(first tile, tiles) for windows that cover these tiles of a band. A long stretch is cut evenly.
template <class Visit>
DEVICE void for_each_window(u64 tiles, Visit visit) {
    while (tiles) {
        const int start = __popcll(~tiles & tiles - 1);
        int stop = start + 1;
        while (stop < 64 && tiles >> stop & (2 << JOINED_GAP) - 1) ++stop;
        const int parts = (stop - start - 1) / TALLEST_WINDOW + 1;
        for (int part = 0, top = start; part < parts; ++part) {
            const int height = (stop - top) / (parts - part);
            visit(top, height);
            top += height;
        }
        tiles = stop < 64 ? tiles >> stop << stop : 0;
    }
}

// A thread takes a strip of a band. Each block sorts its windows by height, since a warp takes as long as its tallest.
KERNEL __launch_bounds__(BLOCK_THREADS) list_windows(Array<const u64> awake, Array<u64> list, Layout layout, Pass pass) {
    __shared__ u32 places[TALLEST_WINDOW + 1];
    __shared__ u64 first;
    if (threadIdx.x <= TALLEST_WINDOW) places[threadIdx.x] = 0;
    const i64 strips = (layout.bundles + STRIP_BUNDLES - 1) / STRIP_BUNDLES;
    const i64 band = pass.top / BAND_ROWS + thread_index() / strips, strip = thread_index() % strips;
    const i64 tiles_left = (pass.bottom - band * BAND_ROWS + TILE_ROWS - 1) / TILE_ROWS;
    u64 tiles = 0;
    if (tiles_left > 0)
#pragma unroll
        for (int i = 0; i < STRIP_BUNDLES; ++i) tiles |= awake_tiles(awake, layout, band, strip * STRIP_BUNDLES + i);
    if (tiles_left > 0 && tiles_left < 64) tiles &= (1ull << tiles_left) - 1;
    __syncthreads();
    for_each_window(tiles, [&](int, int height) { atomicAdd(&places[height], 1u); });
    __syncthreads();
    if (threadIdx.x == 0) {
        u32 total = 0;
        for (int height = TALLEST_WINDOW; height; --height) {
            const u32 count = places[height];
            places[height] = total;
            total += count;
        }
        if (total) first = FIRST_WINDOW + atomicAdd(&list[LISTED], u64(total));
    }
    __syncthreads();
    for_each_window(tiles, [&](int top, int height) {
        list[first + atomicAdd(&places[height], 1u)] = Window{strip, 64 * band + top, height}.packed();
    });
}

// Steps a lane's share of a window, which may have no tiles. Only awake tiles are written.
DEVICE void step_window(Array<const u64> grid, Array<u64> next, const Layout& layout, const Pass& pass,
                        Array<const u64> awake, Array<u64> changed, const Window& window) {
    const Beside<WINDOW_LANES> beside{u32(pass.two), u32(pass.half)};
    const int member = lane_index() % WINDOW_LANES;
    const bool is_halo = member == STRIP_BUNDLES;
    const i64 left = window.strip * STRIP_BUNDLES - 1, bundle = lesser(left + 1 + member, layout.bundles);
    const i64 band = window.first_tile / 64, top = window.first_tile * TILE_ROWS;
    const int own_pairs = int(lesser(i64(window.tiles) * TILE_ROWS, pass.bottom - top) + 1) / 2;
    int pairs = own_pairs;
    for (int distance = 16; distance >= WINDOW_LANES; distance /= 2)
        pairs = greater(pairs, __shfl_xor_sync(ALL_LANES, pairs, distance));
    pairs = __shfl_sync(ALL_LANES, pairs, 0);  // tells the compiler that the loop does not diverge

    const u32 kept_tiles = is_halo ? 0 : u32(awake_tiles(awake, layout, band, bundle) >> window.first_tile % 64);
    const u64 borrowed = is_halo ? LEFT_HALO : 0;
    const u64 cells = bundle_mask(layout, bundle) & ~borrowed | bundle_mask(layout, left) & borrowed;
    const i64 two_rows = 2 * layout.pitch, plane_bundles = layout.plane_size >> 1;
    const int to_left = int(left - bundle);
    i64 read = (layout.origin >> 1) + (top - DEPTH) * layout.pitch + bundle;
    i64 written = read - DEPTH * layout.pitch;
    i64 loaded_row = layout.first_row + top - DEPTH;
    i64 row_in_slice = SLICES > 1 ? top % layout.slice_rows : top;
    u32 rows_inside = 0, differences = 0, marks[TILE_COLUMNS] = {};

    u32 carried[DEPTH][CARRIED] = {};
    Rows ahead, ahead_left = {};
    const auto load = [&] {
        load_rows(ahead, grid + read, layout);
        if (is_halo) load_rows(ahead_left, grid + (read + to_left), layout);
    };
    load();

    const auto take_turn = [&](int pair, u32 tile) {
        Rows in;
#pragma unroll
        for (int i = 0; i < PLANES * SLICES * 4; ++i)
            (&in[0][0][0][0])[i] = lop3<0xCA>(u32(borrowed), (&ahead_left[0][0][0][0])[i], (&ahead[0][0][0][0])[i]);
        // A window that has ended stays where it is, while taller ones go on.
        if (pair < own_pairs) read += two_rows;
        load();
        const bool stores = u32(pair) < u32(own_pairs) && kept_tiles & tile;
        u64 before[PLANES][2] = {};  // what these words held one period ago
        if (stores)
#pragma unroll
            for (int i = 0; i < 2 * PLANES; ++i) {
                const i64 index = written + i / 2 * plane_bundles + i % 2 * layout.pitch;
                before[i / 2][i % 2] = DEPTH % 2 ? next[index] : grid[index];
            }

        u32 out[PLANES][2][2];
        push_rows(in, out, carried, beside, pass, loaded_row, rows_inside, cells);
#pragma unroll
        for (int y = 0; y < 2; ++y) {
            u64 differing = 0;
#pragma unroll
            for (int plane = 0; plane < PLANES; ++plane) {
                const u64 stepped = u64(out[plane][y][1]) << 32 | out[plane][y][0];
                if (stores) next[written + plane * plane_bundles + y * layout.pitch] = stepped;
                differing |= (stepped ^ before[plane][y]) & cells;
            }
            if (stores && row_in_slice < layout.height) differences |= u32(differing) | u32(differing >> 32);
            if (pair >= 0 && ++row_in_slice == layout.slice_rows && SLICES > 1) row_in_slice = 0;
        }
        written += two_rows;
    };

    // Each of four lanes prefetches another row of the two sectors around them.
    const i64 early = (8 + member % 4) * layout.pitch + lesser(left + member / 4 * 4, layout.bundles - 4) - bundle;
#pragma unroll 1
    for (int pair = -DEPTH; pair < pairs; pair += 2) {
        if (DEPTH > 2 && pair + 6 < own_pairs)
#pragma unroll
            for (int i = 0; i < 2 * PLANES; ++i) prefetch(grid + (read + early + i / 2 * plane_bundles + i % 2 * 4));
#pragma unroll
        for (int turn = 0; turn < 2; ++turn) {
            const u32 tile = 1u << ((pair + turn) >> 2 & 31);
            take_turn(pair + turn, tile);
            if (turn == 0 && DEPTH % 2 == 0) continue;  // the next turn is in the same tile
#pragma unroll
            for (int column = 0; column < TILE_COLUMNS; ++column)
                if (differences & ~0u >> (32 - TILE_BITS) << column * TILE_BITS) marks[column] |= tile;
            differences = 0;
        }
    }
#pragma unroll
    for (int column = 0; column < TILE_COLUMNS; ++column)
        if (marks[column])
            atomicOr(&changed[first_entry(layout, band, bundle) + column], u64(marks[column]) << window.first_tile % 64);
}

// A warp's first windows follow from its number, so that a few spread over the device. It then takes the next that are left.
KERNEL __launch_bounds__(BLOCK_THREADS, 1)
step_windows(Array<const u64> grid, Array<u64> next, Layout layout, Pass pass, Array<const u64> awake, Array<u64> changed,
             Array<u64> list) {
    const i64 count = __shfl_sync(ALL_LANES, list[LISTED], 0);
    for (i64 job = __shfl_sync(ALL_LANES, thread_index() / 32, 0); job * WINDOWS_A_WARP < count;) {
        const i64 number = job * WINDOWS_A_WARP + lane_index() / WINDOW_LANES;
        Window window = Window::of(list[FIRST_WINDOW + lesser(number, count - 1)]);
        if (number >= count) window.tiles = 0;
        step_window(grid, next, layout, pass, awake, changed, window);
        job = thread_count() / 32 + __shfl_sync(ALL_LANES, lane_index() ? 0 : atomicAdd(&list[TAKEN], 1ull), 0);
    }
}

KERNEL empty_list(Array<u64> list) {
    if (thread_index() < FIRST_WINDOW) list[thread_index()] = 0;
}
