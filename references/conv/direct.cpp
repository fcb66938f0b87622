#include "references/conv/direct.hpp"

#include <algorithm>

#include <Eigen/Core>

#include "references/conv/indexing.hpp"
#include "references/matrix_product.hpp"

namespace nnbench {
namespace {

constexpr Index tile_pixels = 240;
constexpr Index tile_filters = 256;
constexpr Index tile_terms = 128;
constexpr Index max_cached_taps = 512;

/// Gathers columns of the im2col matrix for a tile of pixels.
class Patches {
public:
    Patches(const ConvShape& shape, std::span<const ConvCoverage::Pixel> pixels, const HostTensor& x)
        : shape_(shape),
          indexing_(ConvIndexing::of_x(shape)),
          x_(x),
          pixels_(pixels),
          cached_taps_(std::min(shape.taps(), max_cached_taps), -1),
          offsets_(cached_taps_.size() * pixels.size()) {
        for (const auto& pixel : pixels) points_.push_back(point_at(shape, &ConvAxis::out, pixel.position));
    }

    /// In f32, which holds every dtype and is one instruction away from f16.
    void gather(Index channel, Index tap, float* column) {
        const Index start = indexing_.index(0, channel, 0);
        for (const Index offset : offsets(tap))
            *column++ = offset == padding ? 0 : static_cast<float>(x_[start + offset]);
    }

private:
    static constexpr Index padding = -1;

    /// Where in x each pixel finds channel 0 of a tap. All channels share these.
    std::span<const Index> offsets(Index tap) {
        const Index entry = tap % std::ssize(cached_taps_);
        const auto row = std::span(offsets_).subspan(entry * pixels_.size(), pixels_.size());
        if (cached_taps_[entry] == tap) return row;
        cached_taps_[entry] = tap;
        const ConvPoint tap_point = point_at(shape_, &ConvAxis::filter, tap);
        for (std::size_t pixel = 0; pixel < row.size(); ++pixel) {
            ConvPoint input{};
            bool is_inside = true;
            for (int number = 0; number < 3; ++number) {
                const ConvAxis& axis = shape_.axes[number];
                input[number] =
                    points_[pixel][number] * axis.stride - axis.pad + tap_point[number] * axis.dilation;
                is_inside = is_inside && input[number] >= 0 && input[number] < axis.in;
            }
            row[pixel] = is_inside ? indexing_.index(pixels_[pixel].sample, 0,
                                                     position_of(shape_, &ConvAxis::in, input))
                                   : padding;
        }
        return row;
    }

    const ConvShape& shape_;
    ConvIndexing indexing_;
    const HostTensor& x_;
    std::span<const ConvCoverage::Pixel> pixels_;
    std::vector<ConvPoint> points_;
    std::vector<Index> cached_taps_;
    HostArray<Index> offsets_;
};

void compute_tile(const ConvShape& shape, const ConvCoverage& coverage, const Tensors& inputs,
                  IndexRange ordinals, IndexRange filters, ConvSums& result) {
    const auto pixels = coverage.pixels(ordinals);
    Patches patches(shape, pixels, inputs.at("x"));
    const HostTensor& w = inputs.at("w");
    const ConvIndexing w_indexing = ConvIndexing::of_w(shape);
    const Index reduction = shape.reduction();
    Eigen::MatrixXd columns(ordinals.size(), std::min(reduction, tile_terms));
    Eigen::VectorXf column(ordinals.size());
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
                patches.gather(group * w_indexing.channels + place.channel, place.position, column.data());
                columns.col(term) = column.cast<double>();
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
