// Whether a configuration of wgmma.hip fits a multiprocessor's registers and shared memory.

#include <algorithm>
#include <numeric>

#include "kernels/conv/hip/wgmma_tiling.hpp"

namespace nnbench::conv_hip {
namespace {

constexpr Index swizzle_period = 1024;
constexpr Index address_registers = 32;

void count_work(WgmmaTiling& tiling, const Job& job, const DeviceInfo& device) {
    const ConvShape& shape = job.shape;
    Index row_tiles = ceil_div(job.pixels(), tiling.pixels());
    tiling.input_rows = tiling.pixels();
    const Index chunks = ceil_div(shape.channels_per_group() * size_of(job.dtype), tiling.row_bytes);
    tiling.steps = tiling.tap_steps = shape.taps() * chunks;
    if (tiling.feed == Feed::halo) {
        const auto& [depth, height, width] = shape.axes;
        tiling.step_taps = ceil_div(height.filter, height.stride) * ceil_div(width.filter, width.stride);
        tiling.steps = depth.filter * chunks * std::min(height.stride, height.filter) *
                       std::min(width.stride, width.filter);
        tiling.input_rows = tiling.box[0] * tiling.halo(shape, 1) * tiling.halo(shape, 2);
        row_tiles = tiling.halo_tiles(shape);
    }
    tiling.weight_rows = tiling.step_taps * tiling.columns * (job.splits_floats() ? 2 : 1);
    const Index column_tiles = shape.groups * ceil_div(shape.filters_per_group(), tiling.columns);
    tiling.work_items = job.places() * row_tiles * column_tiles * tiling.splits;
    // A workgroup that keeps its weights must meet the same filters in every item.
    const Index multiple = tiling.resident ? column_tiles : 1;
    tiling.workgroups = std::min(tiling.work_items, device.compute_units / multiple * multiple);
}

/// A thread's registers at launch are shared out anew between the producers and the consumers.
bool fit_registers(WgmmaTiling& tiling, const Job& job) {
    const Index at_launch = 512 / tiling.warpgroups() / 8 * 8;
    const Index sums = tiling.blocks * tiling.columns / 2;
    // ptxas also holds each single instruction to the count at launch.
    if (tiling.columns / 2 + address_registers > at_launch) return false;
    if (tiling.gathers()) {
        tiling.consumer_registers = std::max(at_launch, sums + address_registers + 8);
        const Index left = at_launch * tiling.warpgroups() - tiling.consumers * tiling.consumer_registers;
        tiling.producer_registers = left / 2 / 8 * 8;
        return tiling.producer_registers >= 2 * address_registers;
    }
    constexpr std::array<std::array<Index, 2>, 4> shares{{{232, 232}, {232, 40}, {160, 32}, {112, 32}}};
    tiling.consumer_registers = shares.at(tiling.consumers - 1)[0];
    tiling.producer_registers = shares.at(tiling.consumers - 1)[1];
    const Index free = tiling.consumer_registers - address_registers - sums;
    if (!job.splits_floats()) return free >= 0;
    // A step is unrolled, and a longer one takes seconds to compile.
    if (tiling.slices() * tiling.blocks > 36) return false;
    for (const Index run : {6, 4, 3, 2, 1}) {
        tiling.run = run;
        if (tiling.slices() % run == 0 && tiling.columns / 2 + 8 * run <= free) return true;
    }
    return false;
}

/// The bytes of a row that one thread makes.
Index unit_bytes(const Pack& pack, const Job& job, Index row_bytes) {
    const Index size = size_of(job.dtype);
    const Index load_terms = pack.load_terms(job.dtype);
    const Index terms = pack.gather.reduction();
    // A thread that makes a whole short row knows each term's tap when it is compiled.
    if (pack.gather.taps() > 1) return terms * size <= row_bytes && terms / load_terms <= 32 ? row_bytes : 16;
    if (pack.gather.layout == Layout::first) return std::min(row_bytes, 16 * size);
    // Single loads coalesce best, and are cheap where no position needs working out.
    return is_pointwise(job.shape) ? std::max<Index>(4, load_terms * size) : 16;
}

std::optional<GatherShare> share_of(const Pack& pack, const Job& job, Index row_bytes, Index slots,
                                    Index load_pixels, Index threads, Index registers) {
    constexpr Index most_unrolled_loads = 160;
    const Index size = size_of(job.dtype);
    const Index load_terms = pack.load_terms(job.dtype);
    GatherShare share{.load_pixels = load_pixels, .unit_bytes = unit_bytes(pack, job, row_bytes)};
    const Index terms = share.unit_bytes / size;
    share.unit_loads =
        (share.unit_bytes == row_bytes ? std::min(terms, pack.gather.reduction()) : terms) / load_terms;
    share.units = slots * row_bytes / share.unit_bytes;
    share.rounds = ceil_div(share.units, threads);
    const Index most = (registers - address_registers) / (share.unit_loads * ceil_div(load_terms * size, 4));
    if (most < 1 || share.rounds * share.unit_loads > most_unrolled_loads) return std::nullopt;
    share.batch = ceil_div(share.rounds, ceil_div(share.rounds, most));
    return share;
}

bool fit_input_gather(WgmmaTiling& tiling, const PackedJob& packed) {
    const Job& job = packed.job;
    const ConvShape& source = packed.x.gather;
    const ConvAxis& width = job.shape.axes[2];
    const bool is_halo = tiling.feed == Feed::halo;
    // With channels first, a 4-byte load brings two 16-bit pixels, if every pair is aligned.
    const bool loads_pairs =
        size_of(job.dtype) == 2 && packed.x.transposes() &&
        (is_halo ? width.in % 2 == 0 : is_pointwise(job.shape) && source.in_positions() % 2 == 0);
    Index slots = tiling.input_rows;
    if (loads_pairs) {
        const Index line = is_halo ? tiling.halo(job.shape, 2) : tiling.input_rows;
        slots = slots / line * ceil_div(line + width.pad % 2, 2);
    }
    const auto x_share = share_of(packed.x, job, tiling.row_bytes, slots, loads_pairs ? 2 : 1,
                                  256 / tiling.gather_teams, tiling.producer_registers);
    if (x_share) tiling.x_share = *x_share;
    return x_share.has_value();
}

bool fit_weight_gather(WgmmaTiling& tiling, const PackedJob& packed) {
    const auto w_share = share_of(packed.w, packed.job, tiling.row_bytes, tiling.steps * tiling.weight_rows,
                                  1, 128 * tiling.consumers, tiling.consumer_registers);
    if (w_share) tiling.w_share = *w_share;
    return w_share.has_value();
}

/// A scratch has room for several boxes, so that the next can be filled while one leaves.
bool fit_store(WgmmaTiling& tiling, const PackedJob& packed) {
    const ConvShape& shape = packed.job.shape;
    const Index size = size_of(tiling.output_dtype(packed.job));
    const bool is_last = shape.layout == Layout::last;
    // Row groups start at multiples of this many pixels, and hold a multiple of it.
    const Index row_multiple =
        std::gcd(8, tiling.feed == Feed::halo ? shape.axes[2].out : packed.job.pixels());
    // A copy is clipped only at the last filter of all, and its coordinates have 32 bits.
    const bool suits_copies = packed.job.pixels() < Index{1} << 30 &&
                              (shape.groups == 1 || shape.filters_per_group() % tiling.columns == 0);
    switch (tiling.store) {
        case Store::elements:
            return true;
        case Store::vectors:
            tiling.scratch_bytes = 1408;
            return size == 2 && (is_last ? shape.filters_per_group() % 8 == 0
                                         : packed.y_positions % 8 == 0 && row_multiple == 8);
        case Store::rows:
            tiling.store_bytes = std::gcd(16, row_multiple * shape.k * size);
            tiling.scratch_bytes = round_up(8 * shape.k * size, 16);
            return is_last && shape.groups == 1 && shape.k <= tiling.columns;
        case Store::tensor:
            // The last box may hang over the tile if it then hangs over y too.
            tiling.store_bytes = shape.k <= tiling.columns && tiling.columns * size > 64
                                     ? 128
                                     : std::gcd(128, tiling.columns * size);
            tiling.scratch_bytes = 2 * 16 * tiling.store_bytes;
            return suits_copies && is_last && shape.k * size % 16 == 0;
        case Store::planes:
            tiling.store_bytes = 128;
            tiling.scratch_bytes = 3 * tiling.plane_filters() * 128 / 4;
            return suits_copies && !is_last && size == 2 &&
                   (tiling.feed == Feed::halo ? tiling.block_width == 64 && row_multiple == 8
                                              : packed.y_positions % 64 == 0);
        case Store::lines:
            tiling.store_bytes = size * std::gcd(row_multiple, packed.y_positions);
            tiling.scratch_bytes = 2 * tiling.plane_filters() * 128 / 4;
            return !is_last && size == 2;
    }
    std::unreachable();
}

/// Only copies of single taps can leave some out, and only vectors can go to scattered pixels.
bool suits_phases(const WgmmaTiling& tiling) {
    return tiling.feed == Feed::im2col && !tiling.gathers() && !tiling.resident && tiling.splits == 1 &&
           tiling.store == Store::vectors;
}

/// Only tensor copies pick out a lattice, and only plain products take steps of different lengths.
bool suits_lattices(const WgmmaTiling& tiling, const Job& job) {
    return !tiling.gathers() && !tiling.gathers_weights && !job.splits_floats() &&
           !job.has_transposed_weights;
}

/// A step must hold all the channels of the groups, and a tile all their filters.
bool suits_joined_groups(const WgmmaTiling& tiling, const Job& job) {
    return tiling.row_bytes == 128 && tiling.columns == job.shape.filters_per_group() && !tiling.gathers() &&
           !tiling.gathers_weights;
}

bool fit_shared(WgmmaTiling& tiling, const PackedJob& packed, const DeviceInfo& device) {
    const Index weights = tiling.weight_rows * tiling.row_bytes / packed.joined;
    const Index all_weights = weights / tiling.step_taps * tiling.tap_steps;
    const Index inputs = round_up(tiling.input_rows * tiling.row_bytes, swizzle_period);
    const auto bytes = [&](Index stages) {
        return swizzle_period + stages * inputs +
               round_up(tiling.resident ? all_weights : stages * weights, swizzle_period) +
               4 * tiling.consumers * tiling.scratch_bytes + 8 * (2 * stages + tiling.consumers);
    };
    const Index all_steps =
        ceil_div(tiling.work_items, tiling.workgroups) * ceil_div(tiling.steps, tiling.splits);
    const Index least = std::max<Index>(tiling.resident && !tiling.gathers() ? 3 : 2, tiling.gather_teams);
    // What the stages leave is the L1 cache, which holds the loads of a gather while they are in flight.
    const Index most = tiling.gathers() ? 4 : 12;
    tiling.stages = std::max(least, std::min(most, all_steps));
    while (tiling.stages >= least && bytes(tiling.stages) > device.shared_memory_bytes) --tiling.stages;
    tiling.shared_bytes = bytes(tiling.stages);
    return tiling.stages >= least;
}

}  // namespace

std::optional<WgmmaTiling> fitted(WgmmaTiling tiling, const PackedJob& packed, const DeviceInfo& device) {
    if (packed.job.strided_dgrad && !suits_phases(tiling)) return std::nullopt;
    if (tiling.feed == Feed::halo && is_strided(packed.job.shape) && !suits_lattices(tiling, packed.job))
        return std::nullopt;
    if (packed.joined > 1 && !suits_joined_groups(tiling, packed.job)) return std::nullopt;
    if (!fit_store(tiling, packed)) return std::nullopt;
    count_work(tiling, packed.job, device);
    if (tiling.workgroups == 0 || tiling.splits > tiling.steps) return std::nullopt;
    // Weights that no second item uses gain nothing by staying.
    if (tiling.resident && !tiling.gathers_weights && tiling.work_items <= tiling.workgroups)
        return std::nullopt;
    if (!fit_registers(tiling, packed.job) || !fit_shared(tiling, packed, device) ||
        (tiling.gathers() && !fit_input_gather(tiling, packed)) ||
        (tiling.gathers_weights && !fit_weight_gather(tiling, packed))) {
        return std::nullopt;
    }
    tiling.cycles = estimated_cycles(tiling, packed, device);
    return tiling;
}

}  // namespace nnbench::conv_hip
