// A model of wgrad_wgmma.hip's time on an H100, in a multiprocessor's cycles.

#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/conv/hip/gradients/wgrad_tiling.hpp"

namespace nnbench::conv_hip {
namespace {

class WgradEstimate {
public:
    WgradEstimate(const WgradTiling& tiling, const Job& job, const DeviceInfo& device)
        : tiles_(tiling.tiles()),
          steps_(tiling.steps()),
          units_(device.compute_units),
          step_(step_cycles(tiling)),
          store_(real(tiling.consumers() * tiling.columns() * 256) / real(tiling.merged) / unit_rate),
          part_(real(tiling.packing.w.bytes(DType::f32)) / parts_rate),
          packs_(pack_cycles(tiling.packing.x, job.dtype) + pack_cycles(dy_pack(tiling.shape()), job.dtype)) {
    }

    [[nodiscard]] WgradShares even(Index parts) const { return {tiles_ * parts, parts, steps_, parts}; }

    /// One workgroup on each unit. Those that stream store more often, and so get fewer steps.
    [[nodiscard]] std::optional<WgradShares> streamed() const {
        const Index even_parts = units_ / tiles_;
        const Index streaming = units_ - tiles_ * even_parts;
        if (streaming == 0) return std::nullopt;
        const double extra_steps = real(streaming * ceil_div(tiles_, streaming)) * store_ / step_;
        const Index even_steps =
            even_parts * std::llround((real(tiles_ * steps_) + extra_steps) / real(units_));
        if (even_steps < even_parts || tiles_ * (steps_ - even_steps) < streaming) return std::nullopt;
        const Index parts = even_parts + (tiles_ % streaming == 0 ? 1 : 2);
        return WgradShares{units_, even_parts, even_steps, parts};
    }

    [[nodiscard]] double cycles(const WgradShares& shares) const {
        double longest = shares.even_parts == 0
                             ? 0
                             : real(ceil_div(shares.even_steps, shares.even_parts)) * step_ + store_;
        if (const Index streaming = shares.workgroups - tiles_ * shares.even_parts; streaming > 0) {
            longest =
                std::max(longest, real(ceil_div(tiles_ * (steps_ - shares.even_steps), streaming)) * step_ +
                                      real(ceil_div(tiles_, streaming) + 1) * store_);
        }
        return packs_ + real(ceil_div(shares.workgroups, units_)) * (longest + launch) +
               real(shares.parts) * part_;
    }

private:
    // In bytes a cycle: between one compute unit and the L2 cache, and then for the whole device.
    static constexpr double unit_rate = 34;
    static constexpr double halo_rate = 44;
    static constexpr double parts_rate = 850;
    static constexpr double memory_rate = 1400;
    static constexpr double launch = 3000;

    static double real(Index count) { return static_cast<double>(count); }

    static double pack_cycles(const Pack& pack, DType dtype) {
        return pack.is_needed ? launch + 2 * real(pack.bytes(dtype)) / memory_rate : 0;
    }

    static double step_cycles(const WgradTiling& tiling) {
        // A narrow product waits for shared memory.
        const double products =
            real(tiling.lines * tiling.consumers() * std::max(2 * tiling.columns(), 64 + tiling.columns())) /
            8;
        // Copies are slow on short rows, and on those that start within a sector.
        const Index x_row_bytes =
            std::max<Index>(tiling.row_bytes, 48) * (tiling.shape().c % 16 == 0 ? 2 : 3) / 2;
        const double loads = real(tiling.dy_rows() * tiling.dy_row_bytes + tiling.x_rows() * x_row_bytes) /
                             (tiling.feed == Feed::halo ? halo_rate : unit_rate);
        return std::max(products, loads) + 0.1 * std::min(products, loads) + 30;
    }

    Index tiles_;
    Index steps_;
    Index units_;
    double step_;
    double store_;
    double part_;
    double packs_;
};

}  // namespace

void choose_shares(WgradTiling& tiling, const Job& job, const DeviceInfo& device) {
    const WgradEstimate estimate(tiling, job, device);
    tiling.shares = {};
    const auto consider = [&](const WgradShares& shares) {
        const double cycles = estimate.cycles(shares);
        if (tiling.shares.workgroups > 0 && cycles >= tiling.cycles) return;
        tiling.shares = shares;
        tiling.cycles = cycles;
    };
    for (Index parts = std::clamp<Index>(device.compute_units / tiling.tiles(), 1, tiling.steps()); parts > 0;
         parts = parts * 3 / 4)
        consider(estimate.even(parts));
    if (const auto shares = estimate.streamed()) consider(*shares);
}

}  // namespace nnbench::conv_hip
