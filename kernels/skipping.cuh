// Reading a map of changes: see gpulife/backends/skipping.py.

#include "layout.cuh"

// The tiles of a band that a change in any of the warp's runs can reach, if it travels REACH rows.
// `marks` is the lane's entry for the band above.
template <int REACH>
DEVICE u64 awake_tiles(Array<const u64> marks, i64 pitch) {
    const u64 above = marks[0], own = marks[pitch], below = marks[2 * pitch];
    u64 awake = own;
    for (int distance = 1; distance <= (REACH + TILE_ROWS - 1) / TILE_ROWS; ++distance)
        awake |= own << distance | above >> (64 - distance) | own >> distance | below << (64 - distance);
    for (int distance = 16; distance; distance /= 2) awake |= __shfl_xor_sync(ALL_LANES, awake, distance);
    return __shfl_sync(ALL_LANES, awake, 0);
}

// Calls visit(start, stop) with the rows of each stretch of tiles, up to row `rows`.
template <class Visit>
DEVICE void for_each_stretch(u64 tiles, int rows, Visit visit) {
    while (tiles) {
        const u64 lowest = tiles & (~tiles + 1), stretch = tiles & ~(tiles + lowest);
        const int start = __popcll(lowest - 1) * TILE_ROWS, stop = lesser(rows, start + __popcll(stretch) * TILE_ROWS);
        if (stop <= start) return;
        visit(start, stop);
        tiles ^= stretch;
    }
}
