// Seeded soups and the digest, as gpulife/backends/hashing.py defines and explains them.

#include "prelude.cuh"

constexpr u64 GOLDEN = 0x9E3779B97F4A7C15;
constexpr int MOST_PLANES = 8;

DEVICE u64 mix(u64 value) {
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
    value = (value ^ value >> 27) * 0x94D049BB133111EB;
    return value ^ value >> 31;
}

DEVICE u64 position_key(u64 key, u64 row, u64 word) {
    return mix(mix(mix(key + GOLDEN) + row * GOLDEN) + word * GOLDEN);
}

DEVICE u64 word_hash(u64 plane, u64 row, u64 word, u64 cells) { return mix(position_key(plane, row, word) ^ cells); }

DEVICE u64 live_cells(u64 counter, u64 threshold) {
    u64 undecided = ~0ull, alive = threshold >> 63 ? undecided : 0;
    for (threshold <<= 1; threshold && undecided; threshold <<= 1) {
        const u64 draw = mix(counter += GOLDEN);
        if (threshold >> 63) alive |= undecided & ~draw;
        undecided &= threshold >> 63 ? draw : ~draw;
    }
    return alive;
}

// `planes` starts as 0.
DEVICE void draw_states(u64 counter, u64 alive, int highest, int count, u64 (&planes)[MOST_PLANES]) {
    if (highest == 1) {
        planes[0] = alive;
        return;
    }
    counter = ~counter;
    while (alive) {
        u64 nonzero = 0, too_high = 0;
#pragma unroll
        for (int plane = 0; plane < MOST_PLANES; ++plane) {
            if (plane >= count) break;
            const u64 draw = mix(counter += GOLDEN) & alive;
            planes[plane] = (planes[plane] & ~alive) | draw;
            nonzero |= draw;
            too_high = highest >> plane & 1 ? too_high & draw : too_high | draw;
        }
        alive &= too_high | ~nonzero;
    }
}
