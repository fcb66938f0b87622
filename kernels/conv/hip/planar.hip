// A convolution with channels first on Hopper's tensor cores, which take 16-bit planes as they lie.
//
// It runs on kernels/common/matrix/pipeline.hiph. A product's rows are 64 filters, and its columns a run of
// RUN_PIXELS of a plane. The two consumers share the run or, with few filters, the weights. A step is
// CHUNK_CHANNELS under one row of the filter. Copies and products cannot start one pixel further on, so each
// tap of the row has sums of its own, over the same inputs, and the epilogue adds them with a shift. For that
// a run is whole lines. RESIDENT weights are loaded once and stay. The tensor cores bound it.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/common/matrix/pipeline.hiph"
#include "kernels/common/matrix/tensor_store.hiph"
#include "kernels/conv/hip/shape.hiph"

constexpr int columns = ceil_div(RUN_PIXELS, 16) * 16;
constexpr int tile_runs = 2 * 64 / TILE_FILTERS;
constexpr int chunks = ceil_div(channels, CHUNK_CHANNELS);
constexpr int steps = Depth::filter * Height::filter * chunks;
constexpr Index plane_pixels = Height::out * Width::out;
constexpr Index plane_runs = ceil_div(plane_pixels, RUN_PIXELS);
constexpr Index filter_tiles = ceil_div(filters, TILE_FILTERS);

// A run's inputs are panels of 64 pixels, with a row for each channel. A tap's weights have one for each
// filter.
constexpr int panel_bytes = CHUNK_CHANNELS * 128;
constexpr int run_bytes = ceil_div(columns, 64) * panel_bytes;
constexpr int weight_row_bytes = CHUNK_CHANNELS * sizeof(T);
constexpr int matrix_bytes = TILE_FILTERS * weight_row_bytes;
constexpr int step_weight_bytes = Width::filter * matrix_bytes;
constexpr int scratch_bytes = 16 * 128;

constexpr PipelineShape planar_pipeline{.stages = STAGES,
                                        .consumers = 2,
                                        .producer_registers = 24,
                                        .consumer_registers = 240,
                                        .staggers = RESIDENT};
using PlanarRing = Ring<planar_pipeline>;

/// Byte offsets, from a multiple of the swizzle's period.
namespace layout {
constexpr int weights = STAGES * tile_runs * run_bytes;
constexpr int scratch = weights + (RESIDENT ? steps : STAGES) * step_weight_bytes;
constexpr int barriers = scratch + 8 * scratch_bytes;
static_assert(swizzle_period + barriers + PlanarRing::barrier_bytes <= SHARED_BYTES);
}  // namespace layout

struct Work {
    static constexpr Index count = ceil_div(samples * Depth::out * plane_runs, tile_runs) * filter_tiles;

    Index first_run, first_filter;
    Range steps;
    bool copies_weights;

    DEVICE static Work numbered(Index item) {
        return {item / filter_tiles * tile_runs,
                item % filter_tiles * TILE_FILTERS,
                {0, ::steps},
                !RESIDENT || item == blockIdx.x};
    }

    /// Its `w` counts the pixels of the plane, and its sample may lie past the last.
    DEVICE Position run(int number) const {
        const Position at = Position::of(first_run + number, Depth::out, 1, plane_runs);
        return {at.n, at.d, 0, at.w * RUN_PIXELS};
    }
};

using PixelSums = float[columns / 2];
using TapSums = PixelSums[Width::filter];

struct Loader {
    /// One block, since the epilogue needs all the taps together.
    using Sums = float[1][Width::filter * columns / 2];
    static constexpr bool is_async = true;

    const TensorMap& x;
    const TensorMap& w;
    uint32_t shared;

    DEVICE uint32_t inputs_of(const PlanarRing& ring, int run) const {
        return shared + (ring.stage * tile_runs + run) * run_bytes;
    }

    DEVICE uint32_t weights_of(const PlanarRing& ring, int step) const {
        return shared + layout::weights + (RESIDENT ? step : ring.stage) * step_weight_bytes;
    }

    DEVICE void prefetch() const {
        prefetch_tensormap(x);
        prefetch_tensormap(w);
    }

    DEVICE void load(const Work& work, int step, const PlanarRing& ring) const {
        const int channel = step % chunks * CHUNK_CHANNELS;
        const int first_tap = step / chunks * Width::filter;
        const Position tap = Position::of_tap(first_tap);
        ring.filled().arrive_expect_tx(tile_runs * run_bytes + (work.copies_weights ? step_weight_bytes : 0));
#pragma unroll
        for (int number = 0; number < tile_runs; ++number) {
            const Position run = work.run(number);
#pragma unroll
            for (int pixel = 0; pixel < columns; pixel += 64) {
                tma_load(inputs_of(ring, number) + pixel / 64 * panel_bytes, x, ring.filled(),
                         run.w + pixel + Height::input(0, tap.h) * Width::in, Depth::input(run.d, tap.d),
                         channel, run.n);
            }
        }
        if (!work.copies_weights) return;
        if (step == 0) wait_for_previous_launch();
#pragma unroll
        for (int number = 0; number < Width::filter; ++number) {
            tma_load(weights_of(ring, step) + number * matrix_bytes, w, ring.filled(), channel,
                     first_tap + number, work.first_filter);
        }
    }

    DEVICE void produce(PlanarRing start, int warp) const {
        if (warp != 0 || !elect_sync()) return;
        produce_by_copies<Work>(
            start, [&](const Work& work, int step, const PlanarRing& ring) { load(work, step, ring); });
    }

    DEVICE void prepare(const PlanarRing&, uint32_t) const {}

    DEVICE void multiply(Sums& sums, const PlanarRing& ring, int step, int consumer, bool add,
                         const auto& on_previous_done) const {
        const auto weights = SharedMatrix<weight_row_bytes>::at(weights_of(ring, step) +
                                                                consumer / tile_runs * 64 * weight_row_bytes);
        const auto inputs = SharedMatrix<128, 1024, panel_bytes>::at(inputs_of(ring, consumer % tile_runs));
        multiply_slices<CHUNK_CHANNELS / 16>(
            Factors<T, Major::k, Major::mn>{}, reinterpret_cast<TapSums&>(sums),
            [&](int tap, int slice) { return (weights + (tap * matrix_bytes + slice * 32)).descriptor(); },
            [&](int, int slice) { return (inputs + slice * 16 * 128).descriptor(); }, add, on_previous_done);
    }
};

/// Of the two pixels of a filter that a lane has at `index`. Four lanes have eight pixels in a row.
DEVICE float2 add_taps(const TapSums& sums, int index) {
    if constexpr (Width::filter == 1) {
        return make_float2(sums[0][index], sums[0][index + 1]);
    } else {
        const PixelSums &left = sums[0], &middle = sums[Width::filter / 2], &right = sums[Width::filter - 1];
        const int lane = threadIdx.x % 32;
        const int pixel = index / 4 * 8;
        const float before = pixel % Width::out == 0 ? 0 : left[index - 3];
        const float after = (pixel + 8) % Width::out == 0 || pixel >= RUN_PIXELS ? 0 : right[index + 4];
        const float from_left =
            shuffle(lane % 4 == 3 ? before : left[index + 1], lane / 4 * 4 + (lane + 3) % 4);
        const float from_right = shuffle(lane % 4 == 0 ? after : right[index], lane / 4 * 4 + (lane + 1) % 4);
        return make_float2(from_left + middle[index] + right[index + 1],
                           left[index] + middle[index + 1] + from_right);
    }
}

/// A warp's 16 filters pass through its scratch, 64 pixels at a time, so that each lane stores 16 bytes.
struct Epilogue {
    static constexpr bool starts_sums = false;

    T* y;
    const T* bias;
    char* scratch;
    int first_row = 0;

    DEVICE void begin(int warp) {
        scratch += warp * scratch_bytes;
        first_row = warp / 4 / tile_runs * 64 + warp % 4 * 16;
    }

    DEVICE void finish() const {}

    DEVICE void store(const float (&sums)[Width::filter * columns / 2], const Work& work,
                      int consumer) const {
        const int lane = threadIdx.x % 32;
        const Position run = work.run(consumer % tile_runs);
        const Index first_filter = work.first_filter + first_row;
        if (run.n >= samples || first_filter >= filters) return;
        const float biases[2] = {bias_of(bias, min(first_filter + lane / 4, filters - 1)),
                                 bias_of(bias, min(first_filter + lane / 4 + 8, filters - 1))};
        const int own_pixel = lane % 8 * 8;
        const Index pixels_left = min(plane_pixels - run.w, Index{RUN_PIXELS}) - own_pixel;
        T* to = y + y_offset(run, first_filter + lane / 8) + own_pixel;
        PixelSums outputs;
#pragma unroll
        for (int first = 0; first < columns; first += 64) {
#pragma unroll
            for (int index = first / 2; index < first / 2 + 32 && index < columns / 2; index += 2) {
                const float2 pair = add_taps(reinterpret_cast<const TapSums&>(sums), index);
                outputs[index] = has_bias ? pair.x + biases[index / 2 % 2] : pair.x;
                outputs[index + 1] = has_bias ? pair.y + biases[index / 2 % 2] : pair.y;
            }
            fill_box<T, 128>(shared_address(scratch), outputs, first);
            __syncwarp();
#pragma unroll
            for (int row = 0; row < 16; row += 4) {
                const char* from = scratch + swizzled<128>((row + lane / 8) * 128 + own_pixel * sizeof(T));
                if (first < pixels_left && first_filter + row + lane / 8 < filters)
                    *reinterpret_cast<uint4*>(to + (row * out_positions + first)) =
                        *reinterpret_cast<const uint4*>(from);
            }
            __syncwarp();
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    planar(const __grid_constant__ TensorMap x, const __grid_constant__ TensorMap w,
           const T* __restrict__ bias, T* __restrict__ y) {
    char* shared = swizzle_aligned_shared();
    run_pipeline<Work>(PlanarRing{shared_address(shared) + layout::barriers},
                       Loader{x, w, shared_address(shared)}, Epilogue{y, bias, shared + layout::scratch});
}
