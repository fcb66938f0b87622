#include "kernels/conv/hip/wgmma_tiling.hpp"

#include <algorithm>
#include <optional>

namespace nnbench::conv_hip {
namespace {

constexpr Index most_stages = 8;
constexpr Index swizzle_period = 1024;

// A multiprocessor's rates in bytes a cycle, and delays in cycles.
constexpr double shared_rate = 128;
constexpr double memory_rate = 13;
constexpr double store_rate = 32;
constexpr double copy_latency = 1200;
constexpr double launch_latency = 4000;

/// The copy engine takes as long over a row of 32 bytes as over one of 64.
constexpr double input_row_cycles(Index row_bytes) {
    return row_bytes == 128 ? 3.3 : 2.2;
}

/// Less, since all multiprocessors ask for the same weights at about the same time.
constexpr double weight_row_cycles(Index row_bytes) {
    return row_bytes == 128 ? 2.4 : 1.8;
}

/// The work of one configuration on one shape.
class Estimate {
public:
    Estimate(const Job& job, const WgmmaTiling& tiling, const DeviceInfo& device)
        : shape_(job.shape),
          device_(device),
          tiling_(tiling),
          floats_(job.splits_floats()),
          output_bytes_(size_of(tiling.splits > 1 ? DType::f32 : job.dtype)) {
        const ConvShape& shape = job.shape;
        const bool halo = tiling.feed == Feed::halo;
        const Index step_taps = halo ? shape.axes[1].filter * shape.axes[2].filter : 1;
        slices_ = step_taps * tiling.row_bytes / 32;
        steps_ = shape.taps() / step_taps *
                 ceil_div(shape.channels_per_group() * size_of(job.dtype), tiling.row_bytes);
        input_rows_ = halo ? tiling.box[0] * tiling.halo(shape, 1) * tiling.halo(shape, 2) : tiling.pixels();
        weight_rows_ = step_taps * tiling.columns * (floats_ ? 2 : 1);
    }

    /// The tiling with the rest filled in, if it fits.
    std::optional<WgmmaTiling> complete() {
        if (tiling_.splits > steps_ || !fit_registers()) return std::nullopt;
        const Index column_tiles = shape_.groups * ceil_div(shape_.filters_per_group(), tiling_.columns);
        tiling_.work_items = row_tiles() * column_tiles * tiling_.splits;
        const bool reuses_weights =
            column_tiles * tiling_.splits == 1 && tiling_.work_items > device_.compute_units;
        if (!(reuses_weights && fit_shared(true)) && !fit_shared(false)) return std::nullopt;
        tiling_.cycles = cycles();
        return tiling_;
    }

private:
    [[nodiscard]] Index row_tiles() const {
        if (tiling_.feed == Feed::im2col)
            return ceil_div(shape_.n * shape_.out_positions(), tiling_.pixels());
        const auto& [depth, height, width] = shape_.axes;
        return shape_.n * ceil_div(depth.out, tiling_.box[0]) * ceil_div(height.out, 8 * tiling_.box[1]) *
               ceil_div(width.out, 8 * tiling_.box[2]);
    }

    bool fit_registers() {
        constexpr Index for_addresses = 32;
        const Index free =
            tiling_.consumer_registers() - for_addresses - tiling_.blocks * tiling_.columns / 2;
        // ptxas also holds each single instruction to the count at launch.
        if (tiling_.columns / 2 + for_addresses > tiling_.launch_registers()) return false;
        if (!floats_) return free >= 0;
        // A step is unrolled, and a longer one takes seconds to compile.
        if (slices_ * tiling_.blocks > 36) return false;
        for (const Index run : {6, 4, 3, 2, 1}) {
            tiling_.run = run;
            if (slices_ % run == 0 && tiling_.columns / 2 + 8 * run <= free) return true;
        }
        return false;
    }

    bool fit_shared(bool resident) {
        const bool has_scratch = output_bytes_ == 2;
        const Index weights = weight_rows_ * tiling_.row_bytes;
        const Index barriers = 8 * (2 * most_stages + tiling_.consumers);
        const Index fixed = swizzle_period + barriers + (resident ? steps_ * weights : 0) +
                            (has_scratch ? tiling_.consumers * 4 * WgmmaTiling::scratch_bytes : 0);
        const Index stage =
            round_up(input_rows_ * tiling_.row_bytes, swizzle_period) + (resident ? 0 : weights);
        tiling_.resident = resident;
        tiling_.stages = std::min(most_stages, (device_.shared_memory_bytes - fixed) / stage);
        tiling_.shared_bytes = fixed + tiling_.stages * stage;
        return tiling_.stages >= (resident ? 3 : 2);
    }

    [[nodiscard]] double step_cycles() const {
        const auto columns = static_cast<double>(tiling_.columns);
        const auto own_slices = static_cast<double>(slices_ * tiling_.blocks);
        const double products = floats_ ? 3 : 1;
        const double streamed_rows = tiling_.resident ? 0 : static_cast<double>(weight_rows_);
        const auto input_rows = static_cast<double>(input_rows_);

        const double runs = floats_ ? own_slices / tiling_.run : 0;
        const double own_tensor = own_slices * products * columns / 2 + 70 * runs;
        const double shared = (own_slices * tiling_.consumers * (64 + products * columns) * 32 +
                               (input_rows + streamed_rows) * tiling_.row_bytes) /
                              shared_rate;
        const double copies = input_rows * input_row_cycles(tiling_.row_bytes) +
                              streamed_rows * weight_row_cycles(tiling_.row_bytes);
        const double alone = own_tensor + (floats_ ? runs * (180 + columns) : 80);
        const double refill = (copy_latency + copies) / static_cast<double>(tiling_.stages - 1);
        // The limits never overlap perfectly.
        const double worst = std::max({own_tensor * tiling_.consumers, shared, copies, alone, refill});
        return 20 + worst + 0.05 * shared + 0.1 * copies + 0.02 * alone;
    }

    [[nodiscard]] double cycles() const {
        const double store =
            500 + static_cast<double>(output_bytes_ * tiling_.pixels() * tiling_.columns) / store_rate;
        const bool hides_stores = tiling_.resident && tiling_.consumers > 1;
        const double item = static_cast<double>(ceil_div(steps_, tiling_.splits)) * step_cycles() +
                            (hides_stores ? store / 4 : store);
        // Nothing overlaps the first inputs' way from memory, or the last store.
        const double ends = static_cast<double>(input_rows_ * tiling_.row_bytes) / memory_rate +
                            static_cast<double>(weight_rows_ * (tiling_.resident ? steps_ : 1)) *
                                weight_row_cycles(tiling_.row_bytes) +
                            (hides_stores ? store : 0);
        const double partial_bytes = 4.0 * static_cast<double>(shape_.n * shape_.out_positions() * shape_.k);
        const double adding = tiling_.splits == 1 ? 0
                                                  : launch_latency + tiling_.splits * partial_bytes /
                                                                         (16 * device_.compute_units);
        return launch_latency + ends + ceil_div(tiling_.work_items, device_.compute_units) * item + adding;
    }

    const ConvShape& shape_;
    const DeviceInfo& device_;
    WgmmaTiling tiling_;
    bool floats_;
    Index output_bytes_;
    Index slices_ = 0;
    Index steps_ = 0;
    Index input_rows_ = 0;
    Index weight_rows_ = 0;
};

/// Every row length, with every box or number of splits, for one tile size.
std::vector<WgmmaTiling> variants(const ConvShape& shape, DType dtype, WgmmaTiling tiling) {
    std::vector<WgmmaTiling> found;
    const Index blocks = tiling.consumers * tiling.blocks;
    for (const Index row_bytes : {128, 64, 32}) {
        // A row that reached into the next group would multiply its values by zeros, and spread its NaNs.
        if (shape.groups > 1 && shape.channels_per_group() * size_of(dtype) % row_bytes != 0) continue;
        tiling.row_bytes = row_bytes;
        if (tiling.feed == Feed::im2col) {
            for (const Index splits : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64}) {
                tiling.splits = splits;
                found.push_back(tiling);
            }
            continue;
        }
        for (Index high = 1; high <= blocks; ++high) {
            for (Index wide = 1; high * wide <= blocks; ++wide) {
                tiling.box = {blocks / (high * wide), high, wide};
                const bool fits_copy = std::max(tiling.halo(shape, 1), tiling.halo(shape, 2)) <= 256;
                if (blocks % (high * wide) == 0 && fits_copy) found.push_back(tiling);
            }
        }
    }
    return found;
}

}  // namespace

Index WgmmaTiling::halo(const ConvShape& shape, int axis) const {
    return 8 * box[axis] + (shape.axes[axis].filter - 1) * shape.axes[axis].dilation;
}

std::vector<WgmmaTiling> wgmma_tilings(const Job& job, Feed feed, const DeviceInfo& device) {
    const ConvShape& shape = job.shape;
    constexpr std::array<std::array<Index, 2>, 10> teams{
        {{1, 1}, {2, 1}, {2, 2}, {2, 3}, {2, 4}, {3, 1}, {3, 2}, {3, 4}, {4, 1}, {4, 2}}};
    std::vector<WgmmaTiling> found;
    for (const Index columns : {16, 32, 64, 96, 128, 160, 192, 256}) {
        for (const auto& [consumers, blocks] : teams) {
            std::optional<WgmmaTiling> best;
            for (const WgmmaTiling& variant :
                 variants(shape, job.dtype, {feed, consumers, blocks, columns})) {
                const auto tiling = Estimate(job, variant, device).complete();
                if (tiling && (!best || tiling->cycles < best->cycles)) best = tiling;
            }
            if (best) found.push_back(*best);
        }
        if (columns >= shape.filters_per_group()) break;
    }
    return found;
}

}  // namespace nnbench::conv_hip
