// Finding cycles in a batch of small universes, as gpulife/backends/batch.py describes it.
// The fingerprints are [slot][universe].

#include "hashing.cuh"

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

// Under a rule that varies (gpulife/backends/varying_batch.py), a warp for each universe of the working copy
// keeps its first `words` in `earlier`, and fingerprints them with the job's parity.
KERNEL remember(Array<const u64> cells, Array<u64> earlier, i64 words, i64 apart, Array<u64> fingerprints,
                Array<const i64> chosen, BatchJob job) {
    for (i64 index = thread_index() / 32; index < job.chosen; index += thread_count() / 32) {
        u64 total = 0;
        for (i64 word = lane_index(); word < words; word += 32) {
            const u64 own = cells[index * apart + word];
            earlier[index * apart + word] = own;
            total += mix(own + GOLDEN * (word + 1));
        }
        total = warp_sum(total);
        if (lane_index() == 0) fingerprints[job.slot * job.universes + chosen[index]] = total + job.parity;
    }
}
