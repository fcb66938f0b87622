// Flash attention on Hopper's tensor cores.
//
// Workgroups are persistent. An item is 128 rows: the same queries of `packed` heads that share a key head. A
// producer copies its queries, and then tiles of KEYS keys and values in turn, into two rings in shared
// memory. Each of two warpgroups keeps the scores, the weights and the sums of 64 rows in registers. It works
// out one tile's softmax while the tensor cores multiply the tile before by its values, and the two take
// turns to start their products, so that one's exponentials overlap the other's. The tensor cores bound long
// sequences, and device memory a few queries.
#include "kernels/attention/hip/fragment_softmax.hiph"
#include "kernels/common/matrix/pipeline.hiph"

constexpr int tile_rows = 128;
/// A tile lies as panels of 64 columns, which is as wide as the swizzle. Columns past the dim are zeros.
constexpr int row_bytes = 128;
constexpr int panels = WIDTH / 64;
constexpr int query_bytes = panels * tile_rows * row_bytes;
constexpr int key_bytes = panels * KEYS * row_bytes;
constexpr float log2_e = 1.4426950408889634F;

constexpr PipelineShape query_pipeline{.stages = QUERY_STAGES, .consumers = 2};
constexpr PipelineShape key_pipeline{
    .stages = STAGES, .consumers = 2, .producer_registers = 40, .consumer_registers = 232};
using QueryRing = Ring<query_pipeline>;
using KeyRing = Ring<key_pipeline>;

/// One role's place in shared memory.
struct Stages {
    uint32_t base;
    QueryRing queries{base + QUERY_STAGES * query_bytes + STAGES * key_bytes};
    KeyRing keys{queries.barriers + QueryRing::barrier_bytes};

    DEVICE uint32_t query_tile() const { return base + queries.stage * query_bytes; }
    DEVICE uint32_t key_tile() const { return base + QUERY_STAGES * query_bytes + keys.stage * key_bytes; }
    DEVICE Mbarrier turn(int consumer) const {
        return {keys.barriers + KeyRing::barrier_bytes + 8 * consumer};
    }
};

struct Item {
    int sequence, split, first_head, first_query, first_key;
    int tiles;  ///< Of keys. At least one, though the mask may hide it all.
};

struct Schedule {
    Sizes sizes;
    uint32_t packed, items, run;

    DEVICE int tile_queries() const { return tile_rows / packed; }

    /// Neighbours share their keys, for the L2 cache. A head's tiles are taken from both ends in turn.
    DEVICE Item item(uint32_t number) const {
        const auto take = [&](uint32_t count) {
            const auto digit = static_cast<int>(number % count);
            number /= count;
            return digit;
        };
        const int query_tiles = (sizes.queries + tile_queries() - 1) / tile_queries();
        const int place = take(query_tiles);
        const int first_query = (place % 2 == 0 ? query_tiles - 1 - place / 2 : place / 2) * tile_queries();
        const int first_head = take(sizes.heads() / packed) * packed;
        const int split = take(sizes.splits);
        const int first_key = split * sizes.split_keys;
        const int admitted = sizes.admitted(min(first_query + tile_queries(), sizes.queries) - 1);
        const int keys = max(min(admitted - first_key, sizes.split_keys), 1);
        return {static_cast<int>(number), split, first_head, first_query, first_key,
                (keys + KEYS - 1) / KEYS};
    }

    /// A workgroup takes `run` neighbours at a time.
    DEVICE void for_each_item(const auto& work) const {
#pragma unroll 1
        for (uint32_t number = blockIdx.x * run; number < items;
             number += (number + 1) % run == 0 ? (gridDim.x - 1) * run + 1 : 1)
            work(item(number));
    }
};

/// Fills the stages in the order in which they are multiplied: a tile's keys come before the last one's
/// values.
DEVICE void produce(Stages stages, const Schedule& schedule, const TensorMap& q, const TensorMap& k,
                    const TensorMap& v) {
    schedule.for_each_item([&](const Item& item) {
        stages.queries.wait_until_empty();
        stages.queries.filled().arrive_expect_tx(panels * schedule.packed * schedule.tile_queries() *
                                                 row_bytes);
#pragma unroll
        for (int panel = 0; panel < panels; ++panel)
            tma_load(stages.query_tile() + panel * tile_rows * row_bytes, q, stages.queries.filled(),
                     64 * panel, item.first_head, item.first_query, item.sequence);
        stages.queries.advance();

        const int kv_head = item.first_head / schedule.sizes.group;
        const auto load = [&](const TensorMap& map, int tile) {
            stages.keys.wait_until_empty();
            stages.keys.filled().arrive_expect_tx(key_bytes);
#pragma unroll
            for (int panel = 0; panel < panels; ++panel)
                tma_load(stages.key_tile() + panel * KEYS * row_bytes, map, stages.keys.filled(), 64 * panel,
                         kv_head, item.first_key + tile * KEYS, item.sequence);
            stages.keys.advance();
        };
#pragma unroll 1
        for (int tile = 0; tile <= item.tiles; ++tile) {
            if (tile < item.tiles) load(k, tile);
            if (tile > 0) load(v, tile - 1);
        }
    });
}

struct Consumer {
    Stages stages;
    const Schedule& schedule;
    int warp;
    /// The first warpgroup has the first turn.
    uint32_t turn_parity = warp < 4;

    DEVICE int own_row(int which) const { return 16 * warp + threadIdx.x % 32 / 4 + 8 * which; }

    DEVICE void wait_for_turn() {
        stages.turn(warp / 4).wait(turn_parity);
        turn_parity ^= 1;
    }

    DEVICE void pass_turn() const {
        if (threadIdx.x % 32 == 0) stages.turn(1 - warp / 4).arrive();
    }

    /// Waits for the next stage. Gives its address, and the barrier that releases it.
    DEVICE uint32_t take_stage(Mbarrier& emptied) {
        stages.keys.wait_until_full();
        const uint32_t address = stages.key_tile();
        emptied = stages.keys.emptied();
        stages.keys.advance();
        return address;
    }

    DEVICE void start_scores(float (&scores)[KEYS / 2], uint32_t key_tile) const {
        const auto queries = SharedMatrix<row_bytes>::at(stages.query_tile() + warp / 4 * 64 * row_bytes);
        const auto keys = SharedMatrix<row_bytes>::at(key_tile);
        fence_operand(scores);
        wgmma_fence();
#pragma unroll
        for (int step = 0; step < WIDTH / 16; ++step) {
            wgmma_async(Factors<T>{}, scores,
                        (queries + (step / 4 * tile_rows * row_bytes + step % 4 * 32)).descriptor(),
                        (keys + (step / 4 * KEYS * row_bytes + step % 4 * 32)).descriptor(), step > 0);
        }
        wgmma_commit_group();
    }

    DEVICE static void start_sums(float (&sums)[WIDTH / 2], uint32_t (&weights)[KEYS / 16][4],
                                  uint32_t value_tile) {
        const auto values = SharedMatrix<row_bytes, 8 * row_bytes, KEYS * row_bytes>::at(value_tile);
        fence_operand(sums);
#pragma unroll
        for (auto& words : weights) fence_operand(words);
        wgmma_fence();
#pragma unroll
        for (int step = 0; step < KEYS / 16; ++step)
            wgmma_async(Factors<T, Major::k, Major::mn>{}, sums, weights[step],
                        (values + 16 * step * row_bytes).descriptor(), 1);
        wgmma_commit_group();
    }

    /// Leaves the item's weighted values in `sums`.
    DEVICE Softmax attend(const Item& item, float (&sums)[WIDTH / 2]) {
        const Sizes& sizes = schedule.sizes;
        const int admitted[2] = {sizes.admitted(item.first_query + own_row(0) / schedule.packed),
                                 sizes.admitted(item.first_query + own_row(1) / schedule.packed)};
        const int admitted_by_all = sizes.admitted(item.first_query);
        Softmax softmax;
        float scores[KEYS / 2];
        uint32_t weights[KEYS / 16][4];
        Mbarrier keys_read, values_read;
        const auto weigh = [&](int tile) {
            fence_operand(scores);
            KeyRing::release(keys_read);
            const int first_key = item.first_key + tile * KEYS;
            if (first_key + KEYS > admitted_by_all) mask(scores, admitted, first_key);
            softmax.weigh(scores, sizes.scale * log2_e);
        };
        const auto finish_sums = [&] {
            wgmma_wait_group<0>();
            fence_operand(sums);
            KeyRing::release(values_read);
        };

        stages.queries.wait_until_full();
        start_scores(scores, take_stage(keys_read));
        wgmma_wait_group<0>();
        weigh(0);
        round_weights(weights, scores);
#pragma unroll 1
        for (int tile = 1; tile < item.tiles; ++tile) {
            const uint32_t key_tile = take_stage(keys_read);
            wait_for_turn();
            start_scores(scores, key_tile);
            softmax.rescale(sums);
            start_sums(sums, weights, take_stage(values_read));
            pass_turn();
            wgmma_wait_group<1>();
            weigh(tile);
            finish_sums();
            round_weights(weights, scores);
        }
        QueryRing::release(stages.queries.emptied());
        stages.queries.advance();
        softmax.rescale(sums);
        start_sums(sums, weights, take_stage(values_read));
        finish_sums();
        return softmax;
    }

    DEVICE void store(const Item& item, const float (&sums)[WIDTH / 2], const Softmax& softmax, T* o,
                      float* lse, float* partials) const {
        const Sizes& sizes = schedule.sizes;
        const int lane = threadIdx.x % 4;
#pragma unroll
        for (int which = 0; which < 2; ++which) {
            const int tile_query = own_row(which) / schedule.packed;
            const int query = item.first_query + tile_query;
            const int head = item.first_head + own_row(which) % schedule.packed;
            const int columns = tile_query < schedule.tile_queries() && query < sizes.queries ? sizes.dim : 0;
            const float total = wave_sum<4>(softmax.total[which]);
            const float factor = total > 0 ? fast_reciprocal(total) : 0;
            if (columns > 0 && lane == 0)
                sizes.store_lse(lse, partials, item.split, item.sequence, query, head,
                                softmax.maximum[which] * (1 / log2_e), total);
            const int64_t start = sizes.partial_row(item.split, sizes.row_at(item.sequence, query, head));
            const auto value = [&](int eight, int at) { return sums[4 * eight + 2 * which + at] * factor; };
            if (sizes.splits > 1) {
#pragma unroll
                for (int eight = 0; eight < WIDTH / 8; ++eight) {
                    if (8 * eight < columns)
                        store_floats(partials + start + 8 * eight + 2 * lane,
                                     {value(eight, 0), value(eight, 1)});
                }
                continue;
            }
            // Neighbouring lanes trade pairs, so that a row's four lanes fill a whole sector of 32 bytes.
#pragma unroll
            for (int eight = 0; eight < WIDTH / 8; eight += 2) {
                const uint32_t first = pack_pair<T>(value(eight, 0), value(eight, 1));
                const uint32_t second = pack_pair<T>(value(eight + 1, 0), value(eight + 1, 1));
                const bool is_odd = lane % 2 != 0;
                const uint32_t traded = shuffle_xor(is_odd ? first : second, 1);
                const int column = 8 * (eight + is_odd) + lane / 2 * 4;
                if (column < columns)
                    store_packed(o + start + column,
                                 Packed<T, 4>{is_odd ? traded : first, is_odd ? second : traded});
            }
        }
    }
};

extern "C" __global__ void __launch_bounds__(3 * warpgroup_size, 1)
    attend(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
           const __grid_constant__ TensorMap v, T* __restrict__ o, float* __restrict__ lse,
           float* __restrict__ partials, SIZE_PARAMETERS, uint32_t packed, uint32_t items, uint32_t run) {
    const Schedule schedule{{SIZE_ARGUMENTS}, packed, items, run};
    const Stages stages{shared_address(swizzle_aligned_shared())};
    const auto set_up = [&] {
        prefetch_tensormap(q);
        prefetch_tensormap(k);
        prefetch_tensormap(v);
        stages.turn(0).initialize(4);
        stages.turn(1).initialize(4);
        stages.queries.initialize_others();
        stages.queries.initialize_filled();
    };
    split_roles(
        stages.keys, set_up,
        [&](int warp) {
            if (warp == 0 && elect_sync()) produce(stages, schedule, q, k, v);
        },
        [&](int warp) {
            Consumer consumer{stages, schedule, warp};
            schedule.for_each_item([&](const Item& item) {
                float sums[WIDTH / 2] = {};
                const Softmax softmax = consumer.attend(item, sums);
                consumer.store(item, sums, softmax, o, lse, partials);
            });
        });
}
