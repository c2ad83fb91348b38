// Carries out a Waking of gpulife/backends/packed/tile_bitmaps.py.

#include "layout.cuh"

// A link may also pass on a mark that another has just made, which only wakes a tile early.
KERNEL cross_seams(Array<u64> changed, Array<const i64> links, i64 count) {
    for (i64 link = 4 * thread_index(); link < 4 * count; link += 4 * thread_count()) {
        const u64 source = links[link + 1] < 0 ? ~0ull : changed[links[link + 1]];
        const int rotation = int(links[link + 2]);
        const u64 marks = (source << rotation | source >> (64 - rotation) % 64) & links[link + 3];
        if (marks) atomicOr(&changed[links[link]], marks);
    }
}

KERNEL spread_marks(Array<const u64> changed, Array<u64> awake, Spread spread, Array<const i64> offsets, i64 count) {
    for_each(spread.bands, spread.columns, [&](i64 band, i64 column) {
        const i64 entry = spread.origin + band * spread.pitch + column;
        u64 marks = 0;
        for (i64 number = 0; number < count;) {
            const i64 down = offsets[number] >> 6, near = entry + down * spread.pitch;
            u64 upper = 0, lower = 0;
            for (i64 side = near - spread.sideways; side <= near + spread.sideways; ++side)
                upper |= changed[side], lower |= changed[side + spread.pitch];
            for (; number < count && offsets[number] >> 6 == down; ++number) {
                const int bits = int(offsets[number] & 63);
                marks |= upper >> bits | lower << 1 << (63 - bits);
            }
        }
        awake[entry] = marks;
    });
}
