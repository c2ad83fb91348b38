// Makes a draw and acts on the cells that it picks. gpulife/backends/draws.py defines and explains draws, and
// gpulife/backends/packed/varying.py the actions. Each thread takes whole blocks, of one bundle by BLOCK_ROWS.
//
// "variant.cuh" is generated. It has the constants of those files, and this draw's DIGITS, ACTION and PLANES.
// IN_BATCH says that it acts on several `grids` of plain words, each with its own seed, and not on a packed grid.

#include "layout.cuh"
#include "variant.cuh"

struct Four {
    u32 words[4];
};

DEVICE Four philox(u32 a, u32 b, u32 c, u32 d, u64 seed) {
#pragma unroll
    for (u32 round = 0; round < 10; ++round) {
        const u64 first = u64(a) * 0xD2511F53u, second = u64(c) * 0xCD9E8D57u;
        a = u32(second >> 32) ^ b ^ (u32(seed) + round * 0x9E3779B9u);
        c = u32(first >> 32) ^ d ^ (u32(seed >> 32) + round * 0xBB67AE85u);
        b = u32(second), d = u32(first);
    }
    return {{a, b, c, d}};
}

// Its state is the first three words.
DEVICE u32 sfc32(Four& state, u32 counter) {
    const u32 b = state.words[1], c = state.words[2], word = state.words[0] + b + counter;
    state = {{b ^ b >> 9, c * 9, __funnelshift_l(c, c, 21) + word}};
    return word;
}

// Acts on the bundle at an index of the draw's first plane.
DEVICE void act(Array<const u64> source, Array<u64> target, i64 index, i64 apart, const Draw& draw, u64 picks) {
    u64 old[PLANES], alive = 0;
#pragma unroll
    for (int plane = 0; plane < PLANES; ++plane) {
        const bool is_replaced = ACTION == SELECT && draw.otherwise >= 0;
        old[plane] = is_replaced ? -u64(draw.otherwise >> plane & 1) : target[index + plane * apart];
        alive |= old[plane];
    }
#pragma unroll
    for (int plane = 0; plane < PLANES; ++plane) {
        const u64 picked = ACTION == KEEP   ? source[index + plane * apart]
                           : ACTION == FLIP ? (plane ? 0 : ~alive)
                                            : -u64(draw.number >> plane & 1);
        target[index + plane * apart] = (picks & picked) | (~picks & old[plane]);
    }
}

KERNEL __launch_bounds__(BLOCK_THREADS, 1)
apply_draw(Array<const u64> source, Array<u64> target, Layout layout, Moment moment, Draw draw, Array<const u32> limits,
           Array<const u64> seeds, i64 grids) {
    // The cells that events pick. Each thread has a column to itself, so no barrier is needed.
    __shared__ u32 events[2 * BLOCK_ROWS][BLOCK_THREADS];
    const i64 top = layout.first_row + draw.top, bottom = layout.first_row + draw.bottom;
    const i64 downs = (bottom + BLOCK_ROWS - 1) / BLOCK_ROWS - top / BLOCK_ROWS;
    for_each(grids * downs, layout.bundles, [&](i64 number, i64 bundle) {
        const i64 grid = IN_BATCH ? number / downs : 0, down = top / BLOCK_ROWS + number - grid * downs;
        const u64 seed = IN_BATCH ? seeds[grid] : moment.seed;
        const auto words = [&](u32 place, u32 call) {
            return philox(place, u32(down), u32(moment.generation), u32(moment.tag + 16 * draw.stream) + call, seed);
        };

        const u32 chance = words(u32(bundle), COUNT_CALL).words[0];
        if (draw.is_sparse && chance >= limits[0]) return;
#pragma unroll
        for (int word = 0; word < 2 * BLOCK_ROWS; ++word) events[word][threadIdx.x] = 0;
#pragma unroll 1
        for (int first = 0; chance < limits[first]; first += EVENTS_A_CALL) {
            const Four found = words(u32(bundle), FIRST_EVENT_CALL + first / EVENTS_A_CALL);
#pragma unroll
            for (int i = 0; i < EVENTS_A_CALL; ++i) {
                const u32 bits = found.words[i / 3] >> i % 3 * 10;
                if (chance >= limits[first + i]) goto listed;
                events[bits & 31][threadIdx.x] |= 1u << (bits >> 5 & 31);
            }
        }
    listed:
        const int start = int(greater(top - BLOCK_ROWS * down, 0ll));
        const int stop = int(lesser(bottom - BLOCK_ROWS * down, i64(BLOCK_ROWS)));
        const i64 row = BLOCK_ROWS * down + start - layout.first_row;
        i64 index = row_index(layout, grid * layout.planes + draw.first_plane, row) + bundle;
        int left_in_slice = int(lesser(layout.height - (layout.rows == layout.height ? row : row % layout.height), i64(BLOCK_ROWS)));
        Four states[2] = {words(2 * u32(bundle), DIGITS_CALL), words(2 * u32(bundle) + 1, DIGITS_CALL)};
#pragma unroll 1
        for (int skipped = 0; skipped < DIGITS * start; ++skipped) sfc32(states[0], skipped), sfc32(states[1], skipped);
#pragma unroll 1
        for (int y = start; y < stop; ++y) {
            u32 picks[2] = {};
#pragma unroll
            for (int phase = 0; phase < 2; ++phase) {
                // A digit of 1 adds the cells of a random word, and a 0 removes them.
#pragma unroll
                for (int digit = 0; digit < DIGITS; ++digit) {
                    const u32 word = sfc32(states[phase], y * DIGITS + digit);
                    picks[phase] = lop3<0xB8>(picks[phase], word, -u32(draw.threshold >> digit & 1));
                }
                picks[phase] = (picks[phase] | events[2 * y + phase][threadIdx.x]) ^ -u32(draw.inverted);
            }
            u64 both = u64(picks[1]) << 32 | picks[0];
            if (IN_BATCH) both = plain_word(both & bundle_mask(layout, bundle));
            if (DIGITS || both || (ACTION == SELECT && draw.otherwise >= 0))
                act(source, target, index, layout.plane_size / 2, draw, both);
            index += layout.pitch;
            if (--left_in_slice == 0) {
                index += (layout.slice_rows - layout.height) * layout.pitch;
                left_in_slice = int(lesser(layout.height, i64(BLOCK_ROWS)));
            }
        }
    });
}
