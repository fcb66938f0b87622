#include "references/conv/gradients/pixel_sums.hpp"

#include <algorithm>
#include <cmath>

#include <Eigen/Core>

#include "references/conv/patches.hpp"
#include "references/matrix_product.hpp"

namespace nnbench {
namespace {

constexpr Index wgrad_pixels = 240;
constexpr Index wgrad_filters = 256;
constexpr Index wgrad_columns = 256;
/// It does not depend on the cores, so that the sums do not.
constexpr Index wgrad_tasks = 128;

/// One part of the pixels' share of a block of dw. A column of each matrix is a filter, or a group.
struct PartSums {
    Eigen::MatrixXd values;
    Eigen::MatrixXd squares;
};

struct WgradBlock {
    const ConvShape& shape;
    const HostTensor& x;
    const ChannelReader& dy;
    IndexRange filters;
    IndexRange columns;

    [[nodiscard]] Index group_of(Index filter) const { return filter / shape.filters_per_group(); }

    void sum_tile(IndexRange pixel_range, IndexRange own_filters, IndexRange own_columns,
                  PartSums& sums) const {
        const ConvCoverage coverage(shape, {pixel_range});
        const ConvIndexing w_indexing = ConvIndexing::of_w(shape);
        Eigen::MatrixXd inputs;
        Eigen::MatrixXd gradients;
        Eigen::MatrixXd tile = Eigen::MatrixXd::Zero(own_columns.size(), own_filters.size());
        const Index row = own_columns.begin - columns.begin;
        for (Index done = 0; done < coverage.size(); done += wgrad_pixels) {
            const auto pixels = coverage.pixels({done, std::min(done + wgrad_pixels, coverage.size())});
            Patches patches(shape, pixels, x);
            inputs.resize(std::ssize(pixels), own_columns.size());
            for (Index first = own_filters.begin; first < own_filters.end; first += gradients.cols()) {
                const Index group = group_of(first);
                for (Index term = 0; term < inputs.cols(); ++term) {
                    const auto place = w_indexing.place(own_columns.begin + term);
                    patches.gather(group * w_indexing.channels + place.channel, place.position,
                                   &inputs(0, term));
                }
                gradients.resize(inputs.rows(),
                                 std::min(own_filters.end, (group + 1) * shape.filters_per_group()) - first);
                for (Index filter = 0; filter < gradients.cols(); ++filter)
                    dy(first + filter, pixels, &gradients(0, filter));
                multiply_matrices(StridedMatrix::of(inputs.transpose()), StridedMatrix::of(gradients),
                                  &tile(0, first - own_filters.begin), OldSums::added_to);
                // Of the tiles that share a group, only the first adds up its squares.
                if (first != filters.begin && first % shape.filters_per_group() != 0) continue;
                for (Index term = 0; term < inputs.cols(); ++term)
                    sums.squares(row + term, group - group_of(filters.begin)) +=
                        inputs.col(term).squaredNorm();
            }
        }
        sums.values.block(row, own_filters.begin - filters.begin, tile.rows(), tile.cols()) = tile;
    }
};

}  // namespace

PixelSums sum_over_pixels(const ConvShape& shape, const HostTensor& x, const ChannelReader& dy,
                          IndexRange filters, IndexRange columns) {
    const WgradBlock block{shape, x, dy, filters, columns};
    const Index pixels = shape.n * shape.out_positions();
    const Index column_tiles = ceil_div(columns.size(), wgrad_columns);
    const Index tiles = ceil_div(filters.size(), wgrad_filters) * column_tiles;
    const Index part_pixels = std::max(ceil_div(pixels, ceil_div(wgrad_tasks, tiles)), 4 * wgrad_pixels);
    const Index groups = block.group_of(filters.end - 1) - block.group_of(filters.begin) + 1;
    std::vector<PartSums> parts(ceil_div(pixels, part_pixels));
    for (PartSums& part : parts) {
        part.values.setZero(columns.size(), filters.size());
        part.squares.setZero(columns.size(), groups);
    }
    parallel_for(std::ssize(parts) * tiles, 1, [&](Index task, Index /*end*/) {
        const auto piece = [](IndexRange whole, Index number, Index size) -> IndexRange {
            return {whole.begin + number * size, std::min(whole.begin + (number + 1) * size, whole.end)};
        };
        block.sum_tile(piece({0, pixels}, task / tiles, part_pixels),
                       piece(filters, task % tiles / column_tiles, wgrad_filters),
                       piece(columns, task % column_tiles, wgrad_columns), parts[task / tiles]);
    });

    PartSums& total = parts.front();
    for (const PartSums& part : std::span(parts).subspan(1)) {
        total.values += part.values;
        total.squares += part.squares;
    }
    PixelSums result{
        .values = HostArray<double>(total.values.data(), total.values.data() + total.values.size()),
        .column_norms = {total.squares.data(), total.squares.data() + total.squares.size()}};
    for (double& norm : result.column_norms) norm = std::sqrt(norm);
    return result;
}

}  // namespace nnbench
