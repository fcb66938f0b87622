#include "references/conv/direct.hpp"

#include <algorithm>

#include <Eigen/Core>

#include "references/conv/patches.hpp"
#include "references/matrix_product.hpp"

namespace nnbench {
namespace {

constexpr Index tile_pixels = 240;
constexpr Index tile_filters = 256;
constexpr Index tile_terms = 128;

void compute_tile(const ConvShape& shape, const ConvCoverage& coverage, const Tensors& inputs,
                  IndexRange ordinals, IndexRange filters, ConvSums& result) {
    const auto pixels = coverage.pixels(ordinals);
    Patches patches(shape, pixels, inputs.at("x"));
    const HostTensor& w = inputs.at("w");
    const ConvIndexing w_indexing = ConvIndexing::of_w(shape);
    const Index reduction = shape.reduction();
    Eigen::MatrixXd columns(ordinals.size(), std::min(reduction, tile_terms));
    Eigen::MatrixXd weights;
    Eigen::MatrixXd sums;
    Eigen::VectorXd squares;

    for (Index first = filters.begin; first < filters.end; first += sums.cols()) {
        const Index group = first / shape.filters_per_group();
        const Index count = std::min(filters.end, (group + 1) * shape.filters_per_group()) - first;
        weights.resize(columns.cols(), count);
        sums.setZero(ordinals.size(), count);
        squares.setZero(ordinals.size());
        for (Index done = 0; done < reduction; done += tile_terms) {
            const Index terms = std::min(tile_terms, reduction - done);
            for (Index term = 0; term < terms; ++term) {
                const auto place = w_indexing.place(done + term);
                patches.gather(group * w_indexing.channels + place.channel, place.position,
                               &columns(0, term));
                squares += columns.col(term).cwiseAbs2();
            }
            for (Index filter = 0; filter < count; ++filter)
                w.load((first + filter) * reduction + done, std::span(&weights(0, filter), terms));
            multiply_matrices(StridedMatrix::of(columns.leftCols(terms)),
                              StridedMatrix::of(weights.topRows(terms)), sums.data(), OldSums::added_to);
        }
        for (Index filter = 0; filter < count; ++filter) {
            const double bias = shape.bias ? inputs.at("bias")[first + filter] : 0;
            for (Index row = 0; row < ordinals.size(); ++row)
                result.values[pixels[row].slot + (first + filter) * pixels[row].channel_step] =
                    sums(row, filter) + bias;
        }
        // Of the tiles that share a group, only the first writes its norms.
        if (first % shape.filters_per_group() != 0) continue;
        for (Index row = 0; row < ordinals.size(); ++row)
            result.window_norms[(ordinals.begin + row) * shape.groups + group] = std::sqrt(squares[row]);
    }
}

}  // namespace

ConvSums direct_convolution(const ConvShape& shape, const ConvCoverage& coverage, const Tensors& inputs) {
    ConvSums result{.values = HostArray<double>(coverage.size() * shape.k),
                    .window_norms = HostArray<float>(coverage.size() * shape.groups)};
    const Index filter_tiles = ceil_div(shape.k, tile_filters);
    const Index tiles = ceil_div(coverage.size(), tile_pixels) * filter_tiles;
    // Starting a thread costs more than a few small tiles.
    const Index grain = ceil_div(Index{1} << 12, std::min(shape.k, tile_filters) * shape.reduction());
    parallel_for(tiles, grain, [&](Index begin, Index end) {
        for (Index tile = begin; tile < end; ++tile) {
            const Index pixel = tile / filter_tiles * tile_pixels;
            const Index filter = tile % filter_tiles * tile_filters;
            compute_tile(shape, coverage, inputs, {pixel, std::min(pixel + tile_pixels, coverage.size())},
                         {filter, std::min(filter + tile_filters, shape.k)}, result);
        }
    });
    return result;
}

}  // namespace nnbench
