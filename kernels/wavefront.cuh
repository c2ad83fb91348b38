// Takes a column of cells DEPTH generations by a rule's circuit, as a wavefront that streams down the grid.
//
// Each lane takes one bundle of 64 cells, and each turn of its loop loads two more rows of it. They pass
// through DEPTH stages in registers: each stage is one generation, lags a row behind the stage before, and
// keeps only what it needs of its last two rows. Neighbouring lanes hold neighbouring bundles and trade their
// edge words by shuffle. No shared memory or barrier is needed.
//
// "variant.cuh" is generated. It has the circuit, `turn`, with its constants PLANES, SLICES and CARRIED, and
//   DEPTH        generations a pass
//   DEAD_EDGES   planes to keep at the background beyond the edges: 0 unless the grid is a plane
//   BACKGROUNDS  whether that background is ever 1
//   MULTIPLIES   whether to shift by multiplying

#include "layout.cuh"
#include "variant.cuh"

static_assert(DEPTH <= 30, "a stage finds its rows in 32 bits of history");
static_assert(SLICES == 1 || DEPTH == 1, "slices are not fused");

// The words of the next phase that lie partly in a neighbouring lane. Each RING lanes are joined end to end.
template <int RING = 0>
struct Beside {
    // 2 and 2^31, hidden from the compiler. Multiplying by them shifts on the FMA pipe, which is
    // otherwise idle, in two instructions; a funnel shift takes one on the ALU, which is the limit.
    u32 two, half;

    DEVICE u32 of_lane(u32 word, int step) const {
        if (RING) return __shfl_sync(ALL_LANES, word, lane_index() & -RING | lane_index() + step & RING - 1);
        return step < 0 ? __shfl_up_sync(ALL_LANES, word, 1) : __shfl_down_sync(ALL_LANES, word, 1);
    }

    // A word as it is one bit further left, or with BITS = -1 further right.
    template <int BITS>
    DEVICE u32 shifted(u32 word) const {
        if constexpr (BITS > 0) {
            const u32 neighbour = of_lane(word, -1);
            return MULTIPLIES ? word * two + __umulhi(neighbour, two) : __funnelshift_l(neighbour, word, 1);
        }
        const u32 neighbour = of_lane(word, 1);
        return MULTIPLIES ? neighbour * half + __umulhi(word, half) : __funnelshift_r(word, neighbour, 1);
    }
};

using Rows = u32[PLANES][SLICES][2][2];

DEVICE void load_rows(Rows& rows, Array<const u64> source, const Layout& layout) {
#pragma unroll
    for (int plane = 0; plane < PLANES; ++plane)
#pragma unroll
        for (int slice = 0; slice < SLICES; ++slice)
#pragma unroll
            for (int y = 0; y < 2; ++y) {
                const i64 offset = plane * layout.plane_size + (slice - SLICES / 2) * layout.slice_size;
                const u64 bundle = __ldg(&source[(offset >> 1) + y * layout.pitch]);
                rows[plane][slice][y][0] = u32(bundle);
                rows[plane][slice][y][1] = u32(bundle >> 32);
            }
}

// Pushes two rows `in`, and gives `out` the two that are DEPTH rows above them, DEPTH generations on.
// With dead edges it also moves on `loaded_row`, the number of the first row in, and `rows_inside`, whose bit n is
// whether the row n above the newest is on the plane. `cells` has the columns that are.
template <class Lanes>
DEVICE void push_rows(Rows& in, u32 (&out)[PLANES][2][2], u32 (&carried)[DEPTH][CARRIED], const Lanes& beside,
                      const Pass& pass, i64& loaded_row, u32& rows_inside, u64 cells) {
    if (DEAD_EDGES)
#pragma unroll
        for (int y = 0; y < 2; ++y) rows_inside = 2 * rows_inside + (u64(loaded_row++) < u64(pass.dead_edge_height));
#pragma unroll
    for (int stage = 0; stage < DEPTH; ++stage) {
        turn(in, out, carried[stage], beside);
        const u32 background = BACKGROUNDS && (stage % 2 ? pass.background : pass.next_background) ? ~0u : 0u;
#pragma unroll
        for (int plane = 0; plane < PLANES; ++plane)
#pragma unroll
            for (int y = 0; y < 2; ++y)
#pragma unroll
                for (int x = 0; x < 2; ++x) {
                    u32 word = out[plane][y][x];
                    if (plane < DEAD_EDGES) {
                        const u32 row = u32(int(rows_inside << (29 - stage + y)) >> 31);
                        const u32 column = u32(cells >> 32 * x);
                        word = plane == 0 && BACKGROUNDS ? lop3<0xCA>(row & column, word, background)
                                                         : word & row & column;
                    }
                    in[plane][0][y][x] = word;
                }
    }
}
