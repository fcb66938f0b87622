#include "references/conv/gradients/col2im.hpp"

#include <algorithm>
#include <cmath>

#include <Eigen/Core>

#include "references/conv/indexing.hpp"
#include "references/matrix_product.hpp"

namespace nnbench {
namespace {

constexpr Index col2im_rows = 256;
constexpr Index col2im_columns = 512;
constexpr Index col2im_terms = 256;

/// Neighbouring pixels in one line of dx.
struct PixelRun {
    Index sample = 0;
    ConvPoint start{};
    Index first = 0;  ///< Among the tile's pixels.
    Index size = 0;
};

/// A pixel of dy that reaches a run, through some taps of one row of the filter.
struct Reach {
    const PixelRun* run = nullptr;
    Index dy_index = 0;  ///< Of channel 0.
    Index corner = 0;    ///< Where in the run its first tap lands.
};

class DgradTile {
public:
    DgradTile(const ConvShape& shape, const ConvCoverage& coverage, IndexRange ordinals, const HostTensor& dy,
              std::span<const double> weights, ConvSums& result)
        : shape_(shape),
          dy_(dy),
          dy_indexing_(ConvIndexing::of_y(shape)),
          weights_(weights),
          result_(result),
          first_ordinal_(ordinals.begin),
          pixels_(coverage.pixels(ordinals)) {
        for (Index number = 0; const auto& pixel : pixels_) {
            const ConvPoint point = point_at(shape, &ConvAxis::in, pixel.position);
            const bool follows = number > 0 && point[2] > 0 && pixels_[number - 1].sample == pixel.sample &&
                                 pixels_[number - 1].position + 1 == pixel.position;
            if (!follows) runs_.push_back({pixel.sample, point, number});
            ++runs_.back().size;
            ++number;
        }
    }

    void compute(IndexRange groups, std::span<const double> bias) {
        const Index channels = shape_.channels_per_group();
        for (const auto& pixel : pixels_) {
            for (Index channel = groups.begin * channels; channel < groups.end * channels; ++channel)
                result_.values[pixel.slot + channel * pixel.channel_step] = bias[channel];
        }
        squares_.setZero(std::ssize(pixels_), groups.size());
        for (Index line = 0; line < shape_.axes[0].filter * shape_.axes[1].filter; ++line) {
            const std::vector<Reach> all = reaches(line);
            for (Index first = 0; first < std::ssize(all); first += col2im_rows) {
                const auto rows =
                    std::span(all).subspan(first, std::min(col2im_rows, std::ssize(all) - first));
                for (Index group = groups.begin; group < groups.end; ++group)
                    add_products(rows, line, group, squares_.col(group - groups.begin));
            }
        }
        for (Index pixel = 0; pixel < squares_.rows(); ++pixel) {
            for (Index group = groups.begin; group < groups.end; ++group) {
                result_.window_norms[(first_ordinal_ + pixel) * shape_.groups + group] =
                    std::sqrt(squares_(pixel, group - groups.begin));
            }
        }
    }

private:
    /// `line` numbers the filter's rows, across its depth and height.
    [[nodiscard]] std::vector<Reach> reaches(Index line) const {
        const auto& [depth, height, width] = shape_.axes;
        const auto output_of = [](const ConvAxis& axis, Index input, Index tap) -> Index {
            const Index distance = input + axis.pad - tap * axis.dilation;
            const bool is_output =
                distance >= 0 && distance % axis.stride == 0 && distance / axis.stride < axis.out;
            return is_output ? distance / axis.stride : -1;
        };
        std::vector<Reach> found;
        for (const PixelRun& run : runs_) {
            ConvPoint output{output_of(depth, run.start[0], line / height.filter),
                             output_of(height, run.start[1], line % height.filter)};
            if (output[0] < 0 || output[1] < 0) continue;
            const Index start = run.start[2] + width.pad;
            const Index last = std::min((start + run.size - 1) / width.stride, width.out - 1);
            output[2] =
                ceil_div(std::max<Index>(start - (width.filter - 1) * width.dilation, 0), width.stride);
            for (; output[2] <= last; ++output[2]) {
                found.push_back(
                    {&run, dy_indexing_.index(run.sample, 0, position_of(shape_, &ConvAxis::out, output)),
                     output[2] * width.stride - start});
            }
        }
        return found;
    }

    /// Calls `use(row, pixel)` for each row whose tap lands in its run.
    void for_each_landing(std::span<const Reach> rows, Index tap, const auto& use) const {
        for (Index row = 0; row < std::ssize(rows); ++row) {
            const Index at = rows[row].corner + tap * shape_.axes[2].dilation;
            if (at >= 0 && at < rows[row].run->size) use(row, rows[row].run->first + at);
        }
    }

    void add_products(std::span<const Reach> rows, Index line, Index group,
                      Eigen::Ref<Eigen::VectorXd> squares) {
        const Index filters = shape_.filters_per_group();
        const Index channels = shape_.channels_per_group();
        const Index taps = shape_.axes[2].filter;
        const Eigen::Map<const Eigen::MatrixXd> weights(
            &weights_[(group * shape_.taps() + line * taps) * channels * filters], filters, taps * channels);
        const Index filter_step = dy_indexing_.index(0, 1, 0);
        row_squares_.setZero(std::ssize(rows));

        for (Index done = 0; done < filters; done += col2im_terms) {
            gathered_.resize(std::min(col2im_terms, filters - done), std::ssize(rows));
            for (Index row = 0; row < gathered_.cols(); ++row) {
                const Index first = rows[row].dy_index + (group * filters + done) * filter_step;
                for (Index term = 0; term < gathered_.rows(); ++term)
                    gathered_(term, row) = static_cast<float>(dy_[first + term * filter_step]);
                row_squares_[row] += gathered_.col(row).squaredNorm();
            }
            for (Index column = 0; column < weights.cols(); column += col2im_columns) {
                const Index count = std::min(col2im_columns, weights.cols() - column);
                products_.resize(count, gathered_.cols());
                multiply_matrices(
                    StridedMatrix::of(weights.block(done, column, gathered_.rows(), count).transpose()),
                    StridedMatrix::of(gathered_), products_.data(), OldSums::replaced);
                scatter(rows, group, {column, column + count});
            }
        }
        for (Index tap = 0; tap < taps; ++tap)
            for_each_landing(rows, tap, [&](Index row, Index pixel) { squares[pixel] += row_squares_[row]; });
    }

    /// `columns` count the taps of a filter's row and, faster, the channels.
    void scatter(std::span<const Reach> rows, Index group, IndexRange columns) {
        const Index channels = shape_.channels_per_group();
        for (Index tap = columns.begin / channels; tap * channels < columns.end; ++tap) {
            const Index first = std::max(columns.begin, tap * channels);
            const Index count = std::min(columns.end, (tap + 1) * channels) - first;
            for_each_landing(rows, tap, [&](Index row, Index pixel) {
                const Index step = pixels_[pixel].channel_step;
                double* sums =
                    &result_.values[pixels_[pixel].slot + (group * channels + first - tap * channels) * step];
                const double* products = &products_(first - columns.begin, row);
                for (Index channel = 0; channel < count; ++channel) sums[channel * step] += products[channel];
            });
        }
    }

    const ConvShape& shape_;
    const HostTensor& dy_;
    ConvIndexing dy_indexing_;
    std::span<const double> weights_;
    ConvSums& result_;
    Index first_ordinal_;
    std::vector<ConvCoverage::Pixel> pixels_;
    std::vector<PixelRun> runs_;
    Eigen::MatrixXd gathered_;
    Eigen::MatrixXd products_;
    Eigen::MatrixXd squares_;
    Eigen::VectorXd row_squares_;
};

}  // namespace

ConvShape with_dx_as_output(const ConvShape& shape) {
    ConvShape swapped = shape;
    std::swap(swapped.c, swapped.k);
    for (ConvAxis& axis : swapped.axes) axis = {.in = axis.out, .out = axis.in, .filter = axis.filter};
    return swapped;
}

HostArray<double> weights_by_tap(const ConvShape& shape, const HostTensor& w) {
    const ConvIndexing indexing = ConvIndexing::of_w(shape);
    const Index filters = shape.filters_per_group();
    HostArray<double> weights(w.elements());
    parallel_for(shape.groups * shape.reduction(), ceil_div(element_grain, filters),
                 [&](Index begin, Index end) {
                     for (Index column = begin; column < end; ++column) {
                         const Index first =
                             indexing.index(column / shape.reduction() * filters, column % indexing.channels,
                                            column / indexing.channels % shape.taps());
                         for (Index filter = 0; filter < filters; ++filter)
                             weights[column * filters + filter] = w[first + filter * shape.reduction()];
                     }
                 });
    return weights;
}

ConvSums col2im_convolution(const ConvShape& shape, const ConvCoverage& coverage, const HostTensor& dy,
                            std::span<const double> weights, std::span<const double> bias) {
    ConvSums result{.values = HostArray<double>(coverage.size() * shape.c),
                    .window_norms = HostArray<float>(coverage.size() * shape.groups)};
    // A tile is to have some hundred pixels of dy under it.
    const Index pixels =
        col2im_rows * std::clamp<Index>(shape.in_positions() / shape.out_positions(), 1, 128);
    const Index groups = ceil_div(64, shape.channels_per_group());
    const Index group_tiles = ceil_div(shape.groups, groups);
    const Index grain = ceil_div(
        Index{1} << 12, std::min(shape.groups, groups) * shape.filters_per_group() * shape.reduction());
    parallel_for(ceil_div(coverage.size(), pixels) * group_tiles, grain, [&](Index begin, Index end) {
        for (Index tile = begin; tile < end; ++tile) {
            const Index pixel = tile / group_tiles * pixels;
            const Index group = tile % group_tiles * groups;
            DgradTile(shape, coverage, {pixel, std::min(pixel + pixels, coverage.size())}, dy, weights,
                      result)
                .compute({group, std::min(group + groups, shape.groups)}, bias);
        }
    });
    return result;
}

}  // namespace nnbench
