// A matrix product on Hopper's tensor cores, on kernels/common/matrix/pipeline.hiph.
//
// One thread feeds STAGES stages with tensor copies, whose zeros for what is out of range pad every edge.
// CONSUMERS warpgroups each keep BLOCKS x 64 rows x COLUMNS in registers. The tensor cores bound large tiles,
// the L2 cache bounds those between, and memory bounds a product with few rows.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/matmul/hip/wgmma_epilogue.hiph"

/// One chunk of a factor in a stage: `lines` rows of 128 bytes, or panels of 64 lines with a row for each
/// term.
template <bool is_k_major, int lines, bool is_shared>
struct Chunk {
    static constexpr Major major = is_k_major ? Major::k : Major::mn;
    static constexpr int panels = is_k_major ? 1 : lines / 64;
    static constexpr int panel_rows = is_k_major ? lines : chunk_terms;
    static constexpr int panel_bytes = panel_rows * 128;
    static constexpr int bytes = panels * panel_bytes;
    using Matrix = SharedMatrix<128, 1024, is_k_major ? 0 : panel_bytes>;

    DEVICE static void load(uint32_t to, const TensorMap& map, Mbarrier barrier, int line, int term,
                            int matrix) {
        const int own_rows = is_shared ? blockIdx.x % 2 * (panel_rows / 2) : 0;
#pragma unroll
        for (int panel = 0; panel < panels; ++panel) {
            const uint32_t box = to + panel * panel_bytes + own_rows * 128;
            const int along = is_k_major ? term : line + 64 * panel;
            const int down = (is_k_major ? line : term) + own_rows;
            if constexpr (is_shared) {
                tma_load_multicast(box, map, barrier, 0b11, along, down, matrix);
            } else {
                tma_load(box, map, barrier, along, down, matrix);
            }
        }
    }

    /// Of a block of 64 lines, either way, and of 32 bytes of their reduction.
    DEVICE static int offset(int block, int slice) {
        return block * 64 * 128 + slice * (is_k_major ? 32 : 16 * 128);
    }
};

/// With under 64 rows only A_LINES are loaded. The rest of the block reads b, for sums that are never stored.
using ChunkA = Chunk<A_IS_K_MAJOR, A_LINES, SHARES_A>;
using ChunkB = Chunk<B_IS_K_MAJOR, COLUMNS, SHARES_B>;
constexpr PipelineShape matmul_pipeline{.stages = STAGES,
                                        .consumers = CONSUMERS,
                                        .producer_registers = CONSUMERS > 1 ? 40 : 232,
                                        .consumer_registers = 232,
                                        .cluster = cluster};
using MatmulRing = Ring<matmul_pipeline>;

/// Byte offsets, from a multiple of the swizzle's period.
namespace layout {
constexpr int chunk = ChunkA::bytes + ChunkB::bytes;
constexpr int stage = CHUNKS * chunk;
constexpr int scratch = STAGES * stage;
constexpr int barriers = scratch + CONSUMERS * 4 * scratch_bytes;
static_assert(barriers >= scratch - chunk + tile_rows * 128);
static_assert(swizzle_period + barriers + MatmulRing::barrier_bytes <= SHARED_BYTES);
}  // namespace layout

struct Loader {
    using Sums = BlockSums[BLOCKS];
    static constexpr bool is_async = true;

    const TensorMap& a;
    const TensorMap& b;
    uint32_t stages;

    DEVICE void prefetch() const {
        prefetch_tensormap(a);
        prefetch_tensormap(b);
    }

    DEVICE void produce(MatmulRing start, int warp) const {
        if (warp != 0 || !elect_sync()) return;
        if (FOLLOWS_PACK) wait_for_previous_launch();
        produce_by_copies<Work>(start, [&](const Work& work, int step, const MatmulRing& ring) {
            ring.filled().arrive_expect_tx(layout::stage);
#pragma unroll
            for (int chunk = 0; chunk < CHUNKS; ++chunk) {
                const uint32_t to = stages + ring.stage * layout::stage + chunk * layout::chunk;
                const int term = (step * CHUNKS + chunk) * chunk_terms;
                ChunkB::load(to + ChunkA::bytes, b, ring.filled(), work.first_column, term, work.matrix);
                ChunkA::load(to, a, ring.filled(), work.first_row, term, work.matrix);
            }
        });
    }

    DEVICE void prepare(const MatmulRing&, uint32_t) const {}

    DEVICE void multiply(Sums& sums, const MatmulRing& ring, int, int consumer, bool add,
                         const auto& on_previous_done) const {
        const uint32_t stage = stages + ring.stage * layout::stage;
        const auto rows = ChunkA::Matrix::at(stage + ChunkA::offset(consumer * BLOCKS, 0));
        const auto columns = ChunkB::Matrix::at(stage + ChunkA::bytes);
        multiply_slices<4 * CHUNKS>(
            Factors<T, ChunkA::major, ChunkB::major>{}, sums,
            [&](int block, int slice) {
                return (rows + (slice / 4 * layout::chunk + ChunkA::offset(block, slice % 4))).descriptor();
            },
            [&](int, int slice) {
                return (columns + (slice / 4 * layout::chunk + ChunkB::offset(0, slice % 4))).descriptor();
            },
            add, on_previous_done);
    }
};

extern "C" __global__ void __launch_bounds__((CONSUMERS + 1) * warpgroup_size, 1)
    wgmma(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
          const __grid_constant__ Target c, const T* __restrict__ bias) {
    char* shared = swizzle_aligned_shared();
    if (SPLITS > 1) launch_dependents();
    run_pipeline<Work>(MatmulRing{shared_address(shared) + layout::barriers},
                       Loader{a, b, shared_address(shared)}, Epilogue{c, bias, shared + layout::scratch});
}
