// Steps small patterns on open planes until their populations repeat. The tiles, rounds, places and slots are
// those of gpulife/backends/sparse_plane.py, which goes on from what this writes.
//
// A warp takes one pattern after another, and steps four awake tiles at a time. Each of a tile's eight lanes
// holds four rows of its window, so the first and the last hold the halo. A slot has two copies of its tile,
// for even and odd rounds. They are equal whenever it sleeps.
//
// "variant.cuh" is generated. It has the circuit of one column, `turn`, as for sweep_step.cu, and
//   BACKGROUND   the background's state at even generations
//   TILE, ROUND  as in sparse_plane.py
//   SIDE, SLOTS  the tiles across a warp's directory, and those in its pool

#include "prelude.cuh"
#include "variant.cuh"

using u16 = unsigned short;

static_assert(TILE == 24 && ROUND == 4, "a halo is one lane's rows");
constexpr int STRIPS = TILE / ROUND, SLOT_STRIPS = 2 * PLANES * STRIPS, TILE_WORDS = 1 + PLANES * TILE;
constexpr u32 INSIDE = 0x0FFFFFF0, LEFT = 0xF0, RIGHT = 0x0F000000;
constexpr int MIDDLE = SIDE / 2 * (SIDE + 1), NOWHERE = SIDE + 1, RIM = 4;

struct alignas(16) Strip {
    u32 rows[ROUND];
};

struct Lists {
    u16 places[SLOTS], awake[SLOTS], free[SLOTS];
    u8 is_awake[SLOTS], is_occupied[SLOTS];
};

DEVICE void step_round(Strip (&window)[PLANES]) {
    for (int generation = 0; generation < ROUND; ++generation) {
        u32 rows[PLANES][ROUND + 2], carried[CARRIED] = {};
#pragma unroll
        for (int plane = 0; plane < PLANES; ++plane) {
            rows[plane][0] = __shfl_up_sync(ALL_LANES, window[plane].rows[ROUND - 1], 1);
            rows[plane][ROUND + 1] = __shfl_down_sync(ALL_LANES, window[plane].rows[0], 1);
#pragma unroll
            for (int y = 0; y < ROUND; ++y) rows[plane][1 + y] = window[plane].rows[y];
        }
#pragma unroll
        for (int top = 0; top < ROUND + 2; top += 2) {
            u32 in[PLANES][SLICES][2][1], out[PLANES][2][1];
#pragma unroll
            for (int i = 0; i < PLANES * SLICES * 2; ++i) {
                const int plane = i / 2 / SLICES, side = i / 2 % SLICES - SLICES / 2, y = i % 2;
                const u32 row = rows[plane][top + y];
                in[plane][side + SLICES / 2][y][0] = side < 0 ? row << 1 : row >> side;
            }
            turn(in, out, carried, 0);
#pragma unroll
            for (int i = 0; i < PLANES * 2; ++i)
                if (top) window[i / 2].rows[top - 2 + i % 2] = out[i / 2][i % 2][0];
        }
    }
}

// Every lane of the warp holds the same values, and calls each method.
struct Plane {
    Array<u16> directory;
    Array<Strip> pool;
    Lists& lists;
    int slots = 1, free = 0, awake = 0, copy = 0;
    bool is_cramped = false;  // a tile that the next round needs is past the rim, or has no slot

    DEVICE Strip& strip(int slot, int which, int plane, int number) const {
        return pool[slot * SLOT_STRIPS + (which * PLANES + plane) * STRIPS + number];
    }

    // Any lane may ask for a place, and gets its slot.
    DEVICE int wake(int place, bool wanted) {
        int slot = wanted ? directory[place] : 0;
        while (const u32 asking = __ballot_sync(ALL_LANES, wanted && !slot && !is_cramped)) {
            const int first = __shfl_sync(ALL_LANES, place, __ffs(asking) - 1), x = first % SIDE, y = first / SIDE;
            is_cramped = (!free && slots == SLOTS) || lesser(x, y) < RIM || greater(x, y) >= SIDE - RIM;
            if (is_cramped) break;
            const int blank = free ? lists.free[--free] : slots++;
            if (place == first && wanted) directory[first] = slot = blank, lists.places[blank] = first;
        }
        if (slot) lists.is_awake[slot] = 1;
        __syncwarp();
        return slot;
    }

    // Lists the tiles to step next, and frees the blank ones that sleep.
    DEVICE void make_lists() {
        const u32 earlier_lanes = (1u << lane_index()) - 1;
        free = awake = 0;
        for (int first = 1; first < slots; first += 32) {
            const int slot = first + lane_index();
            const bool is_awake = slot < slots && lists.is_awake[slot];
            const bool is_free = slot < slots && !is_awake && !lists.is_occupied[slot];
            const u32 waking = __ballot_sync(ALL_LANES, is_awake), freed = __ballot_sync(ALL_LANES, is_free);
            if (is_awake) lists.awake[awake + __popc(waking & earlier_lanes)] = slot, lists.is_awake[slot] = 0;
            if (is_free) {
                lists.free[free + __popc(freed & earlier_lanes)] = slot;
                if (lists.places[slot]) directory[lists.places[slot]] = 0, lists.places[slot] = 0;
            }
            awake += __popc(waking), free += __popc(freed);
        }
        __syncwarp();
    }

    // Takes this lane's row of a window. Returns the population.
    DEVICE int start(u32 row) {
        const int lane = lane_index(), down = (lane + TILE - ROUND) / TILE, y = (lane + TILE - ROUND) % TILE;
        for (int across = 0; across < 3; ++across) {
            const int slot = wake(MIDDLE + (down - 1) * SIDE + across - 1, true);
            strip(slot, 0, 0, y / ROUND).rows[y % ROUND] = u32(u64(row) << TILE >> across * TILE) & INSIDE;
            lists.is_occupied[slot] = 1;
        }
        __syncwarp();
        make_lists();
        return warp_sum(__popc(row));
    }

    // Steps a round, and returns the population's gain.
    DEVICE int advance() {
        const int lane = lane_index(), part = lane % 8, tile_lane = lane - part;
        const bool is_own = part >= 1 && part <= STRIPS;
        const int source = part == 0 ? -SIDE : is_own ? 0 : SIDE, number = (part + STRIPS - 1) % STRIPS;
        // Each of a tile's lanes wakes one of its neighbours, if cells have changed in the strips next to that.
        const int near = part + part / 4, dx = near % 3 - 1, dy = near / 3 - 1;
        const u32 near_lanes = (dy < 0 ? 0x02u : dy > 0 ? 0x40u : 0x7Eu) << tile_lane, own_lanes = 0x7Eu << tile_lane;
        int gain = 0;
        for (int first = 0; first < awake; first += 4) {
            const int slot = first + lane / 8 < awake ? lists.awake[first + lane / 8] : 0;
            const int place = slot ? lists.places[slot] : NOWHERE;
            const int west = directory[place + source - 1], middle = directory[place + source];
            const int east = directory[place + source + 1];
            Strip before[PLANES], window[PLANES];
#pragma unroll
            for (int plane = 0; plane < PLANES; ++plane) {
                const Strip left = strip(west, copy, plane, number), right = strip(east, copy, plane, number);
                before[plane] = strip(middle, copy, plane, number);
#pragma unroll
                for (int y = 0; y < ROUND; ++y)
                    window[plane].rows[y] =
                        (left.rows[y] >> TILE | before[plane].rows[y] | right.rows[y] << TILE) ^ -u32(BACKGROUND);
            }
            step_round(window);
            u32 changes = 0, cells = 0;
#pragma unroll
            for (int y = 0; y < ROUND; ++y) {
                u32 was = 0, is = 0;
#pragma unroll
                for (int plane = 0; plane < PLANES; ++plane) {
                    const u32 row = window[plane].rows[y] = (window[plane].rows[y] ^ -u32(BACKGROUND)) & INSIDE;
                    was |= before[plane].rows[y], is |= row, changes |= row ^ before[plane].rows[y];
                }
                gain += __popc(is) - __popc(was), cells |= is;
            }
#pragma unroll
            for (int plane = 0; plane < PLANES; ++plane)
                if (is_own && slot) strip(slot, 1 - copy, plane, number) = window[plane];
            const u32 left = __ballot_sync(ALL_LANES, changes & LEFT), right = __ballot_sync(ALL_LANES, changes & RIGHT);
            const u32 any = __ballot_sync(ALL_LANES, changes), occupied = __ballot_sync(ALL_LANES, cells);
            if (part == 0 && slot) {
                lists.is_occupied[slot] = (occupied & own_lanes) != 0;
                if (any & own_lanes) lists.is_awake[slot] = 1;
            }
            wake(place + dy * SIDE + dx, (dx < 0 ? left : dx > 0 ? right : any) & near_lanes);
        }
        copy = 1 - copy;
        make_lists();
        return warp_sum(is_own ? gain : 0);
    }

    DEVICE int occupied_tiles() const {
        int count = 0;
        for (int slot = 1 + lane_index(); slot < slots; slot += 32) count += lists.is_occupied[slot];
        return warp_sum(count);
    }

    // Leaves the plane blank. If it `keeps` them, each tile goes into `words` as its place and its rows.
    DEVICE void finish(Array<u32> words, bool keeps) {
        const int lane = lane_index();
        i64 at = 0;
        for (int slot = 1; slot < slots; ++slot) {
            const int place = lists.places[slot];
            if (!place) continue;
            const bool is_kept = keeps && lists.is_occupied[slot];
            for (int plane = 0; plane < PLANES && lane < TILE; ++plane) {
                u32& row = strip(slot, copy, plane, lane / ROUND).rows[lane % ROUND];
                if (is_kept) words[at + 1 + plane * TILE + lane] = row;
                row = strip(slot, 1 - copy, plane, lane / ROUND).rows[lane % ROUND] = 0;
            }
            if (is_kept && lane == 0) words[at] = place;
            at += is_kept * TILE_WORDS;
            if (lane == 0) directory[place] = 0;
        }
        __syncwarp();
        for (int slot = lane; slot < slots; slot += 32) lists.is_occupied[slot] = 0;
        __syncwarp();
    }
};

// Whether the population has kept any of the longer periods for a while. Each lane tries its share of them.
DEVICE bool has_steady_period(Array<u32> populations, int now, const Steadiness& steadiness) {
    bool is_steady = false;
    const int longest = lesser(now / 2, int(steadiness.longest_period));
    for (int period = int(steadiness.common_period) + 1 + lane_index(); period < longest; period += 32) {
        const int since = now - greater(period, int(steadiness.look_every) / 2);
        int then = now;
        while (then > since && populations[then] == populations[then - period]) --then;
        is_steady |= then == since;
    }
    return __ballot_sync(ALL_LANES, is_steady);
}

// `counters` are the patterns that warps have taken, and the words that they have claimed. A pattern's row of
// `entries` is its first word, its rounds and its tiles. It stays 0 if there was no room for those.
KERNEL __launch_bounds__(BLOCK_THREADS)
step_until_steady(Array<const u32> windows, i64 patterns, Steadiness steadiness, i64 most_rounds, Array<u16> directories,
                  Array<Strip> pools, Array<u32> histories, Array<u64> counters, Array<u32> entries, Array<u32> words,
                  i64 most_words) {
    __shared__ Lists all_lists[BLOCK_THREADS / 32];
    const i64 warp = __shfl_sync(ALL_LANES, thread_index() / 32, 0);
    const int lane = lane_index();
    Lists& lists = all_lists[warp % (BLOCK_THREADS / 32)];
    const Array<u32> populations = histories + warp * (most_rounds + 1);
    for (int slot = lane; slot < SLOTS; slot += 32) lists.is_awake[slot] = lists.is_occupied[slot] = 0;
    const auto claim = [&](int counter, u64 count) {
        return i64(__shfl_sync(ALL_LANES, lane ? 0 : atomicAdd(&counters[counter], count), 0));
    };

    for (i64 pattern; (pattern = claim(0, 1)) < patterns;) {
        __syncwarp();
        Plane plane{directories + warp * SIDE * SIDE, pools + warp * SLOTS * SLOT_STRIPS, lists};
        int population = plane.start(windows[32 * pattern + lane]), now = 0;
        for (int steady = 0;; population += plane.advance(), ++now) {
            if (lane == 0) populations[now] = population;
            __syncwarp();
            const int then = now - int(steadiness.common_period);
            steady = then >= 0 && populations[then] == u32(population) ? steady + 1 : 0;
            if (steady >= steadiness.steady_for || population > steadiness.most_population) break;
            if (plane.is_cramped || now == most_rounds) break;
            if (now % int(steadiness.look_every) == 0 && has_steady_period(populations, now, steadiness)) break;
        }
        const int tiles = plane.occupied_tiles(), size = now + 1 + tiles * TILE_WORDS;
        const i64 first = claim(1, size);
        const bool has_room = first + size <= most_words;
        for (int then = lane; has_room && then <= now; then += 32) words[first + then] = populations[then];
        if (has_room && lane < 3) entries[3 * pattern + lane] = lane == 0 ? first : lane == 1 ? now : tiles;
        plane.finish(words + (first + now + 1), has_room);
    }
}
