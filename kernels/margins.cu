// Carries out the plans of gpulife/backends/margins.py, in which a negative source is the background.
// A word that is both cells and margin may be read while it is written, but its cells do not change.

#include "layout.cuh"

DEVICE void copy_pieces(Array<u32> cells, Array<const i64> pieces, i64 count, i64 target, i64 source, u32 fill) {
    // The pieces of one word are adjacent, so it is written once.
    u32 word = 0;
    for (i64 piece = 0; piece < 4 * count; piece += 4) {
        const i64 into = pieces[piece], from = pieces[piece + 1];
        const u32 bits = source < 0 || from < -(1ll << 39) ? fill : cells[source + from];
        word |= __funnelshift_l(bits, bits, u32(pieces[piece + 2])) & u32(pieces[piece + 3]);
        if (piece + 4 == 4 * count || pieces[piece + 4] != into) cells[target + into] = word, word = 0;
    }
}

KERNEL wrap(Array<u32> cells, Layout layout, i64 planes, Array<const i64> pieces, i64 piece_count,
            Array<const i64> margin_rows, i64 row_count, i64 background) {
    for (i64 plane = 0; plane < planes; ++plane) {
        const i64 start = plane * layout.plane_size, whole_words = layout.width / 64 * 2;
        const u32 fill = plane == 0 && background ? ~0u : 0u;
        for (i64 row = thread_index(); row < layout.rows; row += thread_count()) {
            const i64 offset = 2 * row_index(layout, plane, row);
            copy_pieces(cells, pieces, piece_count, offset, offset, fill);
        }
        for_each(row_count, whole_words + 1, [&](i64 row, i64 word) {
            const i64 target = start + margin_rows[2 * row], source = margin_rows[2 * row + 1];
            if (word == whole_words)
                copy_pieces(cells, pieces, piece_count, target, source < 0 ? source : start + source, fill);
            else
                cells[target + word] = source < 0 ? fill : cells[start + source + word];
        });
    }
}

KERNEL gather(Array<u32> cells, Layout layout, i64 planes, Array<const i64> words, i64 word_count,
              Array<const i64> starts, Array<const i64> copies, i64 background) {
    for_each(planes, word_count, [&](i64 plane, i64 index) {
        const i64 start = plane * layout.plane_size;
        u32 word = cells[start + words[index]];
        for (i64 copy = starts[index]; copy < starts[index + 1]; ++copy) {
            const i64 source = copies[copy] >> 5, bit = copies[copy] & 31;
            const u32 cell = source < 0 ? plane == 0 && background : cells[start + (source >> 5)] >> (source & 31) & 1;
            word = (word & ~(1u << bit)) | cell << bit;
        }
        cells[start + words[index]] = word;
    });
}

KERNEL mark_margins(Array<const u64> cells, Array<const u64> earlier, Layout layout, i64 depth, Array<u64> changed) {
    const auto compare = [&](i64 y, i64 run) {
        const i64 nearest = lesser(greater(y, 0ll), layout.height - 1);
        for (i64 plane = 0; plane < layout.planes; ++plane) {
            const i64 index = row_index(layout, plane, y) + run;
            if (cells[index] != earlier[index])
                atomicOr(&changed[(1 + nearest / BAND_ROWS) * layout.pitch + 1 + run],
                         1ull << nearest % BAND_ROWS / TILE_ROWS);
        }
    };
    for_each(layout.height, 2 + layout.runs - layout.width / 64,
             [&](i64 y, i64 side) { compare(y, side == 0 ? -1 : layout.runs + 1 - side); });
    for_each(2 * depth, layout.runs + 2,
             [&](i64 row, i64 run) { compare(row < depth ? row - depth : layout.height + row - depth, run - 1); });
}
