// Filling, searching and measuring a batch of small universes, as gpulife/backends/batch.py describes it.
// The cells are plain words, [universe][plane][row][word], and the fingerprints are [slot][universe].

#include "hashing.cuh"

KERNEL fill_soups(Array<u64> cells, i64 universes, i64 planes, i64 rows, i64 width, i64 highest,
                  Array<const u64> seeds, Array<const u64> thresholds) {
    const int words = int((width + 63) / 64), size = int(rows) * words;
    for (i64 universe = thread_index() / 32; universe < universes; universe += thread_count() / 32)
        for (int place = lane_index(); place < size; place += 32) {
            const int row = place / words, word = place % words;
            const u64 counter = position_key(seeds[universe], row, word);
            const u64 inside = word == words - 1 ? ~0ull >> (-width & 63) : ~0ull;
            u64 states[MOST_PLANES] = {};
            draw_states(counter, live_cells(counter, thresholds[universe]), highest, planes, states);
#pragma unroll
            for (int plane = 0; plane < MOST_PLANES; ++plane)
                if (plane < planes) cells[(universe * planes + plane) * size + place] = states[plane] & inside;
        }
}

KERNEL find_cycles(Array<const u64> fingerprints, i64 universes, i64 remembered, Array<const i64> chosen, i64 count,
                   i64 generation, i64 longest, Array<i64> starts, Array<i64> periods) {
    const int size = int(remembered), now = int(generation % remembered), depth = int(lesser(generation, longest));
    for (i64 index = thread_index(); index < count; index += thread_count()) {
        const i64 universe = chosen[index];
        const auto earlier = [&](int by) {
            return fingerprints[(now - by + (now < by ? size : 0)) * universes + universe];
        };
        const u64 latest = earlier(0);
        int period = 0;
        // With no early exit, several loads are in flight at once.
#pragma unroll 8
        for (int by = depth; by > 0; --by) period = earlier(by) == latest ? by : period;
        if (!period) continue;
        int age = period;
        while (age < generation && earlier(age + 1) == earlier(age + 1 - period)) ++age;
        starts[universe] = generation - age;
        periods[universe] = period;
    }
}

// `totals` is [population, changed, digest][universe], and starts as 0.
KERNEL measure(Array<const u64> cells, Array<const u64> before, i64 universes, i64 planes, i64 rows, i64 words,
               Array<u64> totals) {
    const int size = int(rows * words);
    for (i64 universe = thread_index() / 32; universe < universes; universe += thread_count() / 32) {
        u64 population = 0, changed = 0, digest = 0;
        for (int place = lane_index(); place < size; place += 32) {
            u64 alive = 0, different = 0;
#pragma unroll 1
            for (int plane = 0; plane < planes; ++plane) {
                const i64 index = (universe * planes + plane) * size + place;
                const u64 plain = cells[index];
                if (plain) digest += word_hash(plane, place / int(words), place % int(words), plain);
                alive |= plain;
                different |= plain ^ before[index];
            }
            population += __popcll(alive);
            changed += __popcll(different);
        }
        add_from_warp(totals + universe, 0, population);
        add_from_warp(totals + universes + universe, 0, changed);
        add_from_warp(totals + 2 * universes + universe, 0, digest);
    }
}
