// The configurations of wgmma.hip that are worth an estimate.

#include "kernels/conv/hip/wgmma_tiling.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace nnbench::conv_hip {
namespace {

/// Common widths, and those that cover the filters with the least to spare.
std::set<Index> column_counts(Index filters) {
    constexpr Index most = 256;
    std::set<Index> counts;
    for (const Index count : {16, 32, 64, 96, 128, 160, 192, 256}) {
        if (count < filters) counts.insert(count);
    }
    const Index fewest_tiles = ceil_div(filters, most);
    for (const Index tiles : {fewest_tiles, fewest_tiles + 1})
        counts.insert(round_up(ceil_div(filters, tiles), 16));
    return counts;
}

class Choices {
public:
    Choices(const PackedJob& packed, const DeviceInfo& device)
        : packed_(packed), shape_(packed.job.shape), device_(device) {}

    std::vector<WgmmaTiling> all(Feed feed) && {
        constexpr std::array<std::array<Index, 2>, 10> teams{
            {{1, 1}, {2, 1}, {2, 2}, {2, 3}, {2, 4}, {3, 1}, {3, 2}, {3, 4}, {4, 1}, {4, 2}}};
        for (const Index columns : column_counts(shape_.filters_per_group())) {
            for (const auto& [consumers, blocks] : teams) {
                if (consumers > 1 &&
                    consumers * blocks * WgmmaTiling::block_pixels / 2 >= packed_.job.pixels())
                    continue;
                for (const Index row_bytes : {128, 64, 32}) {
                    if (!suits(row_bytes, feed)) continue;
                    const WgmmaTiling tiling{feed, consumers, blocks, columns, row_bytes};
                    feed == Feed::halo ? choose_boxes(tiling) : choose_splits(tiling);
                }
            }
        }
        return std::move(found_);
    }

private:
    [[nodiscard]] bool suits(Index row_bytes, Feed feed) const {
        const Index bytes = shape_.channels_per_group() * size_of(packed_.job.dtype);
        // A row that reached into the next group would multiply its values by zeros, and spread its NaNs.
        if (shape_.groups > 1 && bytes % row_bytes != 0) return false;
        if (row_bytes > 32 && row_bytes >= 2 * bytes) return false;
        if (row_bytes == 128 || (shape_.groups > 1 && bytes % (2 * row_bytes) != 0)) return true;
        // Short rows use memory badly. They must save padding, or room that a halo or split floats need.
        const bool has_many_taps = shape_.axes[1].filter * shape_.axes[2].filter > 9;
        const bool needs_room = packed_.job.splits_floats()
                                    ? row_bytes == 64
                                    : feed == Feed::halo && (row_bytes == 64 || has_many_taps);
        return needs_room || 10 * round_up(bytes, row_bytes) < 9 * round_up(bytes, 2 * row_bytes);
    }

    void choose_splits(WgmmaTiling tiling) {
        choose_loads(tiling);
        const Index tiles =
            ceil_div(packed_.job.pixels(), tiling.pixels()) * ceil_div(shape_.k, tiling.columns);
        for (const Index splits : {2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 64}) {
            if (tiles * splits > 4 * Index{device_.compute_units}) return;
            tiling.splits = splits;
            choose_store(tiling);
        }
    }

    /// Only the two boxes of each block width that load and compute the least go on.
    void choose_boxes(WgmmaTiling tiling) {
        const Index blocks = tiling.consumers * tiling.blocks;
        const bool is_first = shape_.layout == Layout::first;
        for (const Index block_width : {8, 64}) {
            // Long rows of pixels only help the loads and stores of channels first.
            if (block_width > 8 && (!is_first || shape_.axes[2].out <= 32)) return;
            tiling.block_width = block_width;
            std::multimap<Index, std::array<Index, 3>> boxes;
            for (Index high = 1; high <= blocks; ++high) {
                for (Index wide = 1; high * wide <= blocks; ++wide) {
                    tiling.box = {blocks / (high * wide), high, wide};
                    const Index lines = tiling.halo(shape_, 1);
                    const Index line = tiling.halo(shape_, 2);
                    const Index longest_side =
                        std::max({tiling.box[0] * shape_.axes[0].stride, lines * shape_.axes[1].stride,
                                  line * shape_.axes[2].stride});
                    if (blocks % (high * wide) != 0 || longest_side > 256) continue;
                    const Index rows = tiling.box[0] * lines * (line + (is_first ? 16 : 0));
                    boxes.emplace(tiling.halo_tiles(shape_) * (4 * tiling.pixels() + rows), tiling.box);
                }
            }
            for (const auto& [cost, box] : boxes | std::views::take(2)) {
                tiling.box = box;
                choose_loads(tiling);
            }
        }
    }

    void choose_loads(WgmmaTiling tiling) {
        const bool splits_floats = packed_.job.splits_floats();
        // Folding wide rows in registers has never been quicker than the copy engine.
        const ConvShape& source = packed_.x.gather;
        const bool is_narrow = source.channels_per_group() * size_of(packed_.job.dtype) < 32;
        const bool may_gather = packed_.x.is_needed && !splits_floats && (is_narrow || is_pointwise(source));
        for (const Index teams : {0, 1, 2, 4}) {
            if (teams > 0 && !may_gather) return;
            // And folding narrow ones in a launch of its own has never been quicker than a gather.
            if (teams == 0 && may_gather && source.taps() > 1) continue;
            tiling.gather_teams = teams;
            tiling.gathers_weights = false;
            for (const bool resident : {false, true}) {
                tiling.resident = resident;
                choose_store(tiling);
            }
            // Tensor copies are slow where all multiprocessors ask for the same parts of cache lines.
            tiling.gathers_weights =
                !splits_floats && !packed_.job.has_transposed_weights &&
                (packed_.w.is_needed || shape_.c * size_of(packed_.job.dtype) % 128 != 0);
            if (tiling.gathers_weights) choose_store(tiling);
        }
    }

    void choose_store(WgmmaTiling tiling) {
        std::optional<WgmmaTiling> best;
        for (const Store store :
             {Store::tensor, Store::planes, Store::lines, Store::vectors, Store::rows, Store::elements}) {
            tiling.store = store;
            const auto whole = fitted(tiling, packed_, device_);
            if (whole && (!best || whole->cycles < best->cycles)) best = whole;
        }
        if (best) found_.push_back(*best);
    }

    const PackedJob& packed_;
    const ConvShape& shape_;
    const DeviceInfo& device_;
    std::vector<WgmmaTiling> found_;
};

}  // namespace

std::vector<WgmmaTiling> wgmma_tilings(const PackedJob& packed, Feed feed, const DeviceInfo& device) {
    return Choices(packed, device).all(feed);
}

}  // namespace nnbench::conv_hip
