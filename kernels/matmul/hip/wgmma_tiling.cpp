// Which configurations of wgmma.hip fit a device, and how long each may take on an H100.

#include "kernels/matmul/hip/wgmma_tiling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "kernels/matmul/launch.hpp"

namespace nnbench::matmul {
namespace {

constexpr Index chunk_row_bytes = 128;

/// Two limits that overlap, though never perfectly.
double overlapped(double one, double other) {
    return std::pow(std::pow(one, 6) + std::pow(other, 6), 1.0 / 6);
}

double estimated_cycles(const WgmmaTiling& tiling, const WgmmaProblem& problem, Index items, Index steps,
                        const DeviceInfo& device) {
    // Fitted to 78 timed configurations of eight shapes. Rates are bytes in a cycle, and overheads are
    // cycles.
    constexpr double memory_rate = 1700;
    constexpr double cache_rate = 6900;
    constexpr double multiprocessor_rate = 64;
    constexpr double store_rate = 38;
    constexpr double item_overhead = 900;
    constexpr double cluster_overhead = 900;
    constexpr double finish_overhead = 3600;
    // The larger factor comes from memory while it is read, and so costs more.
    constexpr double streamed_weight = 1.6;
    // A row that starts within a sector of the cache takes one more.
    constexpr double ragged_weight = 1.8;
    // Memory is slower with fewer workgroups to ask for it.
    constexpr double idle_power = 0.11;

    const Shape& shape = problem.shape;
    const auto real = [](Index value) { return static_cast<double>(value); };
    const double columns = real(tiling.columns);
    // A narrow instruction waits for shared memory, and a lone warpgroup for its own products.
    const double instruction =
        std::max({columns / 2, 16 + columns / 4, tiling.consumers == 1 ? 5 + columns / 2 : 0});
    const double products = 4 * real(tiling.consumers * tiling.blocks) * instruction;
    const double a_bytes = real(std::min(tiling.a_lines, shape.m) * chunk_row_bytes);
    const double b_bytes = real(std::min(tiling.columns, shape.n) * chunk_row_bytes);
    const auto weight = [&](const Operand& operand, bool is_shared, Index other_lines) {
        return (is_shared ? 0.5 : 1) * (operand.lines > other_lines ? streamed_weight : 1) *
               (operand.pitch() * size_of(problem.dtype) % 32 != 0 ? ragged_weight : 1);
    };
    const double from_cache = a_bytes * weight(shape.a(), tiling.sharing == Sharing::a, shape.n) +
                              b_bytes * weight(shape.b(), tiling.sharing == Sharing::b, shape.m);
    const double feed = std::max((a_bytes + b_bytes) / multiprocessor_rate,
                                 from_cache * real(tiling.workgroups) / cache_rate);
    const Index output_size = size_of(tiling.output_dtype(problem.dtype));
    const double store = real(std::min(tiling.rows(), shape.m) * tiling.columns * output_size) / store_rate *
                         (tiling.stores_by_copies ? 1 : 2) * real(chunk_row_bytes + tiling.store_bytes) /
                         real(2 * tiling.store_bytes);
    const double item = real(ceil_div(steps, tiling.splits) * tiling.chunks) * overlapped(products, feed) +
                        store + item_overhead;
    const double memory = real(shape.batch * size_of(problem.dtype)) *
                          (real(shape.m + shape.n) * real(shape.k) + real(shape.m * shape.n)) / memory_rate *
                          std::pow(device.compute_units / real(tiling.workgroups), idle_power);
    const double finish =
        tiling.splits == 1
            ? 0
            : finish_overhead + real(2 * tiling.splits * shape.outputs() * output_size) / memory_rate;
    return overlapped(real(ceil_div(items, tiling.workgroups)) * item, memory) + finish +
           (tiling.cluster() > 1 ? cluster_overhead : 0);
}

std::optional<WgmmaTiling> fitted(WgmmaTiling tiling, const WgmmaProblem& problem, const DeviceInfo& device) {
    constexpr Index swizzle_period = 1024;
    const Shape& shape = problem.shape;
    const Index down = round_up(ceil_div(shape.m, tiling.rows()), tiling.sharing == Sharing::b ? 2 : 1);
    const Index across = round_up(ceil_div(shape.n, tiling.columns), tiling.sharing == Sharing::a ? 2 : 1);
    const Index items = shape.batch * down * across * tiling.splits;
    if (items > max_tiled_size || (tiling.splits > 1 && items > device.compute_units)) return std::nullopt;
    tiling.workgroups = std::min(items, device.compute_units / tiling.cluster() * tiling.cluster());

    // Each half of a shared box starts a period of the swizzle.
    tiling.a_lines = shape.a().is_k_major && tiling.rows() == 64
                         ? std::min<Index>(64, round_up(shape.m, 8 * tiling.cluster()))
                         : tiling.rows();
    const Index chunk_bytes = (tiling.a_lines + tiling.columns) * chunk_row_bytes;
    const Index all_chunks = ceil_div(shape.k * size_of(problem.dtype), chunk_row_bytes);
    // A step has a cost of its own, so small chunks come several at once.
    while (2 * tiling.chunks * chunk_bytes <= device.shared_memory_bytes / 6 &&
           16 * tiling.chunks * tiling.splits <= all_chunks)
        tiling.chunks *= 2;
    const Index steps = ceil_div(all_chunks, tiling.chunks);
    if (tiling.splits > steps) return std::nullopt;

    const Index output_size = size_of(tiling.output_dtype(problem.dtype));
    tiling.store_bytes = std::gcd(chunk_row_bytes, tiling.columns * output_size);
    tiling.stores_by_copies = shape.n * output_size % 16 == 0;
    const Index scratch = tiling.consumers * 4 * 2 * 16 * tiling.store_bytes;
    const auto bytes = [&](Index stages) {
        return swizzle_period + stages * tiling.chunks * chunk_bytes + scratch +
               8 * (2 * stages + tiling.consumers);
    };
    tiling.stages =
        std::clamp<Index>(ceil_div(items, tiling.workgroups) * ceil_div(steps, tiling.splits), 2, 12);
    while (tiling.stages >= 2 && bytes(tiling.stages) > device.shared_memory_bytes) --tiling.stages;
    if (tiling.stages < 2) return std::nullopt;
    tiling.shared_bytes = bytes(tiling.stages);
    tiling.cycles = estimated_cycles(tiling, problem, items, steps, device);
    return tiling;
}

}  // namespace

std::vector<WgmmaTiling> wgmma_tilings(const WgmmaProblem& problem, const DeviceInfo& device) {
    const Shape& shape = problem.shape;
    const Index column_step = shape.b().is_k_major ? 16 : 64;
    std::vector<WgmmaTiling> found;
    for (const auto& [consumers, blocks] : {std::pair<Index, Index>{1, 1}, {2, 1}, {2, 2}}) {
        const Index rows = consumers * blocks * 64;
        if (rows > 64 && shape.m <= rows / 2) continue;
        // The sums take at most 128 registers. The narrowest tile leaves a's unloaded rows something to read.
        for (Index columns = std::max<Index>(32, column_step); columns * blocks <= 256;
             columns += column_step) {
            for (const Sharing sharing : {Sharing::none, Sharing::a, Sharing::b}) {
                if (sharing != Sharing::none && !device.has(feature::clusters)) continue;
                if (sharing == Sharing::a ? shape.n <= columns : sharing == Sharing::b && shape.m <= rows)
                    continue;
                for (const Index splits : {1, 2, 3, 4, 6, 8, 16, 32, 64}) {
                    if (const auto tiling =
                            fitted({consumers, blocks, columns, sharing, splits}, problem, device))
                        found.push_back(*tiling);
                }
            }
            if (columns >= shape.n) break;
        }
    }
    std::ranges::stable_sort(found, {}, &WgmmaTiling::cycles);
    return found;
}

}  // namespace nnbench::matmul
