// Reading and marking bitmaps of tiles a bundle wide, for rows.cu.
// See gpulife/backends/packed/tile_bitmaps.py and skipping.py.

#include "layout.cuh"

// Changes in gpulife/backends/packed/stepper.py.
struct Changes {
    Array<const u64> awake;
    Array<u64> changed;
};

// Calls step(start, stop) for each stretch of the `rows` from `top` in which any lane that `keeps` its bundle is
// awake, and marks the tiles that it returns, counted from `start`. The rows lie within one band of the bitmaps.
template <class Step>
DEVICE void step_awake(const Changes& changes, const Layout& layout, i64 bundle, bool keeps, i64 top, int rows, Step step) {
    const i64 entry = top / BAND_ROWS * layout.pitch + bundle;
    const int first_tile = int(top % BAND_ROWS) / TILE_ROWS;
    u64 tiles = keeps ? changes.awake[entry] >> first_tile : 0, changed = 0;
    for (int distance = 16; distance; distance /= 2) tiles |= __shfl_xor_sync(ALL_LANES, tiles, distance);
    tiles = __shfl_sync(ALL_LANES, tiles, 0);  // tells the compiler that the loop does not diverge
    while (tiles) {
        const u64 lowest = tiles & (~tiles + 1), stretch = tiles & ~(tiles + lowest);
        const int start = __popcll(lowest - 1) * TILE_ROWS, stop = lesser(rows, start + __popcll(stretch) * TILE_ROWS);
        if (stop <= start) break;
        changed |= step(start, stop) << start / TILE_ROWS;
        tiles ^= stretch;
    }
    if (changed) atomicOr(&changes.changed[entry], changed << first_tile);
}
