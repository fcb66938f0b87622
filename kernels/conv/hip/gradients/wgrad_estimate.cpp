// A model of wgrad_wgmma.hip's time on an H100, in a multiprocessor's cycles. Its terms follow the hardware,
// and its constants are fitted to the measured times of many configurations of many layers.

#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/conv/hip/estimates.hpp"
#include "kernels/conv/hip/gradients/wgrad_tiling.hpp"

namespace nnbench::conv_hip {
namespace {

class WgradEstimate {
public:
    WgradEstimate(const WgradTiling& tiling, const Job& job, const DeviceInfo& device)
        : tiling_(tiling), job_(job), device_(device), tiles_(tiling.tiles()), steps_(tiling.steps()) {}

    [[nodiscard]] WgradShares even(Index parts) const { return {tiles_ * parts, parts, steps_, parts}; }

    /// One workgroup on each unit. Those that stream store more often, and so get fewer steps.
    [[nodiscard]] std::optional<WgradShares> streamed() const {
        const Index units = device_.compute_units;
        const Index even_parts = units / tiles_;
        const Index streaming = units - tiles_ * even_parts;
        if (streaming == 0) return std::nullopt;
        const double extra_steps = real(streaming * ceil_div(tiles_, streaming)) * tile_sums() * 4 *
                                   register_store_byte / step_cycles(1);
        const Index even_steps =
            even_parts * std::llround((real(tiles_ * steps_) + extra_steps) / real(units));
        if (even_steps < even_parts || tiles_ * (steps_ - even_steps) < streaming) return std::nullopt;
        const Index parts = even_parts + (tiles_ % streaming == 0 ? 1 : 2);
        return WgradShares{units, even_parts, even_steps, parts};
    }

    [[nodiscard]] double cycles() const {
        const WgradShares& shares = tiling_.shares;
        const double waves = real(ceil_div(shares.workgroups, device_.compute_units));
        const double busy = real(shares.workgroups) / waves / device_.compute_units;
        const double step = step_cycles(busy);
        const double store = store_cycles();
        double longest =
            shares.even_parts == 0 ? 0 : real(ceil_div(shares.even_steps, shares.even_parts)) * step + store;
        if (const Index streaming = tiling_.streaming_workgroups(); streaming > 0) {
            longest = std::max(longest, real(ceil_div(tiles_ * (steps_ - shares.even_steps), streaming)) *
                                                step * streaming_penalty +
                                            real(ceil_div(tiles_, streaming) + 1) * store);
        }
        const ConvShape& shape = tiling_.shape();
        const Index inputs = shape.c * std::min(shape.in_positions(), shape.out_positions() * shape.taps());
        const double memory = real(2 * shape.n * (inputs + shape.k * shape.out_positions())) / memory_rate;
        const double adding =
            tiling_.writes_dw()
                ? 0
                : adding_latency + real(shares.parts * tiling_.packing.w.bytes(DType::f32)) / parts_rate;
        return launch_cycles + pack_cycles(tiling_.packing.x) + pack_cycles(dy_pack(shape)) +
               slowest({waves * (longest + workgroup_latency), memory}, memory_loss) + adding;
    }

private:
    // Launches and memory. Rates are the whole device's, in bytes a cycle.
    static constexpr double launch_cycles = 9310;
    static constexpr double workgroup_latency = 1740;
    static constexpr double pack_launch = 1740;
    static constexpr double packing_rate = 1690;
    static constexpr double adding_latency = 1690;
    static constexpr double parts_rate = 1800;
    static constexpr double memory_rate = 1930;
    static constexpr double memory_loss = 0.386;

    // A step. Copies take cycles for each row, and more for each of its bytes.
    static constexpr double step_latency = 14.8;
    static constexpr double product_share = 0.775;
    static constexpr double copy_cycles = 3.91;
    static constexpr double box_row_cycles = 0.674;
    static constexpr double im2col_row_cycles = 0.992;
    static constexpr double padded_row_cycles = 0.945;
    static constexpr double byte_cycles = 0.00492;
    static constexpr double halo_byte_cycles = 0.00823;
    static constexpr double split_line_cycles = 0.765;
    static constexpr double split_sector_cycles = 1.49;
    static constexpr double refill_latency = 903;
    static constexpr double idle_share = 0.192;
    static constexpr double step_loss = 0.129;
    static constexpr double streaming_penalty = 1.05;

    // Stores, in cycles for each byte.
    static constexpr double register_store_byte = 0.0593;
    static constexpr double short_store_byte = 0.302;
    static constexpr double copy_store_byte = 0.0288;
    static constexpr double copy_store_row = 0.277;

    [[nodiscard]] double pack_cycles(const Pack& pack) const {
        return pack.is_needed ? pack_launch + 2 * real(pack.bytes(job_.dtype)) / packing_rate : 0;
    }

    [[nodiscard]] double tile_sums() const {
        return real(tiling_.consumers() * 64 * tiling_.columns()) / real(tiling_.merged);
    }

    [[nodiscard]] double store_cycles() const {
        return tile_sums() * real(tiling_.sum_bytes()) *
               (tiling_.store_buffers(device_) > 0
                    ? copy_store_byte + copy_store_row / real(tiling_.store_bytes())
                : tiling_.writes_dw() ? short_store_byte
                                      : register_store_byte);
    }

    /// Of a row of a tensor with so many channels. One that starts within a cache line or a sector costs
    /// more.
    [[nodiscard]] double row_cycles(Index row_bytes, Index channels) const {
        return real(row_bytes) * (tiling_.feed == Feed::halo ? halo_byte_cycles : byte_cycles) +
               (2 * channels % row_bytes == 0 ? 0 : split_line_cycles) +
               (channels % 16 == 0 ? 0 : split_sector_cycles);
    }

    /// `busy` is the share of the units that compete for the L2 cache.
    [[nodiscard]] double step_cycles(double busy) const {
        const ConvShape& shape = tiling_.shape();
        const double columns = real(tiling_.columns());
        // A narrow product waits for shared memory.
        const double products = real(tiling_.lines * tiling_.consumers()) * product_share *
                                std::max(2 * columns, 64 + columns) / 8;
        const bool is_halo = tiling_.feed == Feed::halo;
        const double x_row = is_halo || is_pointwise(shape)
                                 ? box_row_cycles
                                 : im2col_row_cycles + padded_row_cycles * padded_share(shape);
        const double loads =
            real(tiling_.filter_chunks + (is_halo ? 1 : tiling_.panels)) * copy_cycles +
            (idle_share + (1 - idle_share) * busy) *
                (real(tiling_.dy_rows()) *
                     (box_row_cycles + row_cycles(tiling_.dy_row_bytes, round_up(shape.k, 8))) +
                 real(tiling_.x_rows()) * (x_row + row_cycles(tiling_.row_bytes, shape.c)));
        const double refill = (refill_latency + loads) / real(tiling_.stages(device_) - 1);
        return slowest({products, std::max(loads, refill)}, step_loss) + step_latency;
    }

    const WgradTiling& tiling_;
    const Job& job_;
    const DeviceInfo& device_;
    Index tiles_;
    Index steps_;
};

}  // namespace

void choose_shares(WgradTiling& tiling, const Job& job, const DeviceInfo& device) {
    const WgradEstimate estimate(tiling, job, device);
    WgradTiling tried = tiling;
    tiling.shares = {};
    const auto consider = [&](const WgradShares& shares) {
        tried.shares = shares;
        tried.cycles = WgradEstimate(tried, job, device).cycles();
        if (tiling.shares.workgroups == 0 || tried.cycles < tiling.cycles) tiling = tried;
    };
    for (Index parts = std::clamp<Index>(device.compute_units / tiling.tiles(), 1, tiling.steps()); parts > 0;
         parts = parts * 3 / 4)
        consider(estimate.even(parts));
    if (const auto shares = estimate.streamed()) consider(*shares);
}

}  // namespace nnbench::conv_hip
