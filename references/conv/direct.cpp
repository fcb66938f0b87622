#include "references/conv/direct.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <Eigen/Core>

#include "references/conv/fixed_point.hpp"
#include "references/conv/patches.hpp"
#include "references/integer_product.hpp"
#include "references/matrix_product.hpp"
#include "references/widest_vectors.hpp"

namespace nnbench {
namespace {

constexpr Index tile_filters = 256;
constexpr Index tile_terms = 128;
/// Fewer make rows too short to gather one by one.
constexpr Index fewest_channels_in_a_row = 8;

/// Then its channels are the vectors, and it needs no matrix product.
bool is_depthwise_by_rows(const ConvShape& shape) {
    return shape.layout == Layout::last && shape.groups > 1 && shape.c == shape.groups &&
           shape.k == shape.groups;
}

/// A tile reads all its weights again, but without a matrix product its sums must stay in a nearer cache.
Index tile_pixels_for(const ConvShape& shape) {
    return is_depthwise_by_rows(shape) ? 48 : 480;
}

/// Their products and sums are exact, as they would be in f64, so the result has the same bits.
struct FixedPointFactors {
    /// None unless they pay for a copy of x.
    static std::optional<FixedPointFactors> of(ConvShape shape, const ConvCoverage& coverage,
                                               const Tensors& inputs) {
        constexpr Index fewest_filters = 16;
        if (!can_multiply_integers() || shape.channels_per_group() < fewest_channels_in_a_row ||
            shape.filters_per_group() < fewest_filters || coverage.size() < shape.n * shape.out_positions())
            return std::nullopt;
        auto w = FixedPointTensor::of(inputs.at("w"), ConvIndexing::of_w(shape));
        auto x = w ? FixedPointTensor::of(inputs.at("x"), ConvIndexing::of_x(shape)) : std::nullopt;
        if (!w || !x) return std::nullopt;
        shape.layout = Layout::last;
        return FixedPointFactors{shape, std::move(*x), std::move(*w)};
    }

    ConvShape shape;
    FixedPointTensor x;
    FixedPointTensor w;
};

/// Some pixels' outputs in some filters.
class ConvTile {
public:
    ConvTile(const ConvShape& shape, const ConvCoverage& coverage, const Tensors& inputs,
             const std::optional<FixedPointFactors>& fixed, IndexRange ordinals, ConvSums& result)
        : shape_(shape),
          inputs_(inputs),
          w_(inputs.at("w")),
          fixed_(fixed),
          ordinals_(ordinals),
          pixels_(coverage.pixels(ordinals)),
          patches_(fixed ? fixed->shape : shape, pixels_, inputs.at("x")),
          result_(result) {}

    void compute(IndexRange filters) {
        if (is_depthwise_by_rows(shape_)) {
            compute_depthwise(filters);
            return;
        }
        const Index group_filters = shape_.filters_per_group();
        for (Index first = filters.begin, end = 0; first < filters.end; first = end) {
            end = std::min(filters.end, round_up(first + 1, group_filters));
            const Index group = first / group_filters;
            squares_.setZero(ordinals_.size());
            fixed_ ? compute_in_fixed_point(*fixed_, group, {first, end})
                   : compute_in_doubles(group, {first, end});
            // Of the tiles that share a group, only the first writes its norms.
            if (first % group_filters == 0) norms().row(group) = squares_.sqrt().cast<float>();
        }
    }

private:
    void compute_depthwise(IndexRange filters) {
        Eigen::ArrayXd weights(filters.size());
        Eigen::ArrayXXd values(filters.size(), ordinals_.size());
        Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(values.rows(), values.cols());
        Eigen::ArrayXXd squares = sums;
        for (Index tap = 0; tap < shape_.taps(); ++tap) {
            for (Index filter = 0; filter < filters.size(); ++filter)
                weights[filter] = w_[(filters.begin + filter) * shape_.taps() + tap];
            patches_.gather_rows(filters, tap, values.data(), values.rows());
            for (Index pixel = 0; pixel < values.cols(); ++pixel) {
                sums.col(pixel) += values.col(pixel) * weights;
                squares.col(pixel) += values.col(pixel).square();
            }
        }
        store(filters, sums.matrix());
        norms().middleRows(filters.begin, filters.size()) = squares.sqrt().cast<float>();
    }

    /// Where it can, it keeps the order of x in the patches, and that of y in the sums.
    void compute_in_doubles(Index group, IndexRange filters) {
        const bool by_rows =
            shape_.layout == Layout::last && shape_.channels_per_group() >= fewest_channels_in_a_row;
        const Index reduction = shape_.reduction();
        const Index count = ordinals_.size();
        sums_.setZero(by_rows ? filters.size() : count, by_rows ? count : filters.size());
        for (Index done = 0; done < reduction; done += tile_terms) {
            const IndexRange terms{done, std::min(done + tile_terms, reduction)};
            weights_.resize(terms.size(), filters.size());
            for (Index filter = 0; filter < filters.size(); ++filter)
                w_.load((filters.begin + filter) * reduction + done,
                        std::span(&weights_(0, filter), terms.size()));
            by_rows ? add_rows(group, terms) : add_columns(group, terms);
        }
        by_rows ? store(filters, sums_) : store(filters, sums_.transpose());
    }

    void compute_in_fixed_point(const FixedPointFactors& fixed, Index group, IndexRange filters) {
        const Index reduction = shape_.reduction();
        const Index count = ordinals_.size();
        IntegerPanel rows(count, fixed.x.largest);
        sums_.setZero(filters.size(), count);
        for (Index done = 0; done < reduction; done += IntegerPanel::most_terms) {
            const IndexRange terms{done, std::min(done + IntegerPanel::most_terms, reduction)};
            for_each_tap(group, terms, [&](IndexRange channels, Index tap, Index offset) {
                patches_.gather_rows(fixed.x.multiples, channels, tap, &rows.values[offset],
                                     IntegerPanel::pitch);
            });
            with_widest_vectors([&, count, size = terms.size()](auto /*lanes*/) {
                for (Index pixel = 0; pixel < count; ++pixel) {
                    Index sum = 0;
                    for (const int value : std::span(&rows.values[pixel * IntegerPanel::pitch], size))
                        sum += static_cast<Index>(value * value);
                    squares_[pixel] += static_cast<double>(sum);
                }
            });
            add_integer_products({&fixed.w.multiples[filters.begin * reduction + done], filters.size(),
                                  reduction, fixed.w.largest},
                                 rows, terms.size(), sums_.data());
        }
        squares_ *= fixed.x.unit * fixed.x.unit;
        store(filters, sums_ * (fixed.x.unit * fixed.w.unit));
    }

    /// With channels last, calls `gather(channels, tap, offset)` for each tap's part of the terms.
    void for_each_tap(Index group, IndexRange terms, const auto& gather) const {
        const Index channels = shape_.channels_per_group();
        for (Index first = terms.begin, end = 0; first < terms.end; first = end) {
            end = std::min(terms.end, round_up(first + 1, channels));
            const Index channel = group * channels + first % channels;
            gather(IndexRange{channel, channel + end - first}, first / channels, first - terms.begin);
        }
    }

    void add_rows(Index group, IndexRange terms) {
        values_.resize(terms.size(), ordinals_.size());
        for_each_tap(group, terms, [&](IndexRange channels, Index tap, Index offset) {
            patches_.gather_rows(channels, tap, &values_(offset, 0), values_.rows());
        });
        squares_ += values_.colwise().squaredNorm().array();
        multiply_matrices(StridedMatrix::of(weights_.transpose()), StridedMatrix::of(values_), sums_.data(),
                          OldSums::added_to);
    }

    void add_columns(Index group, IndexRange terms) {
        const ConvIndexing indexing = ConvIndexing::of_w(shape_);
        values_.resize(ordinals_.size(), terms.size());
        for (Index term = 0; term < terms.size(); ++term) {
            const auto place = indexing.place(terms.begin + term);
            patches_.gather(group * indexing.channels + place.channel, place.position, &values_(0, term));
            squares_ += values_.col(term).array().square().transpose();
        }
        multiply_matrices(StridedMatrix::of(values_), StridedMatrix::of(weights_), sums_.data(),
                          OldSums::added_to);
    }

    /// `sums` has a row for each filter, and a column for each pixel.
    void store(IndexRange filters, const auto& sums) {
        std::array<double, tile_filters> biases;
        for (Index row = 0; row < filters.size(); ++row)
            biases[row] = shape_.bias ? inputs_.at("bias")[filters.begin + row] : 0;
        const auto store_one = [&](Index row, Index column) {
            const ConvCoverage::Pixel& pixel = pixels_[column];
            result_.values[pixel.slot + (filters.begin + row) * pixel.channel_step] =
                sums(row, column) + biases[row];
        };
        // In the order of memory.
        if (shape_.layout == Layout::last) {
            for (Index column = 0; column < sums.cols(); ++column) {
                for (Index row = 0; row < sums.rows(); ++row) store_one(row, column);
            }
        } else {
            for (Index row = 0; row < sums.rows(); ++row) {
                for (Index column = 0; column < sums.cols(); ++column) store_one(row, column);
            }
        }
    }

    /// A row for each group, and a column for each pixel.
    Eigen::Map<Eigen::ArrayXXf> norms() {
        return {&result_.window_norms[ordinals_.begin * shape_.groups], shape_.groups, ordinals_.size()};
    }

    const ConvShape& shape_;
    const Tensors& inputs_;
    const HostTensor& w_;
    const std::optional<FixedPointFactors>& fixed_;
    IndexRange ordinals_;
    std::vector<ConvCoverage::Pixel> pixels_;
    Patches patches_;
    ConvSums& result_;
    Eigen::MatrixXd values_;
    Eigen::MatrixXd weights_;
    Eigen::MatrixXd sums_;
    Eigen::Array<double, 1, Eigen::Dynamic> squares_;
};

}  // namespace

ConvSums direct_convolution(const ConvShape& shape, const ConvCoverage& coverage, const Tensors& inputs) {
    ConvSums result{.values = HostArray<double>(coverage.size() * shape.k),
                    .window_norms = HostArray<float>(coverage.size() * shape.groups)};
    const auto fixed = FixedPointFactors::of(shape, coverage, inputs);
    const Index tile_pixels = tile_pixels_for(shape);
    const Index filter_tiles = ceil_div(shape.k, tile_filters);
    const Index tiles = ceil_div(coverage.size(), tile_pixels) * filter_tiles;
    // Starting a thread costs more than a few small tiles.
    const Index grain = ceil_div(Index{1} << 12, std::min(shape.k, tile_filters) * shape.reduction());
    parallel_for(tiles, grain, [&](Index begin, Index end) {
        for (Index tile = begin; tile < end; ++tile) {
            const Index pixel = tile / filter_tiles * tile_pixels;
            const Index filter = tile % filter_tiles * tile_filters;
            ConvTile(shape, coverage, inputs, fixed, {pixel, std::min(pixel + tile_pixels, coverage.size())},
                     result)
                .compute({filter, std::min(filter + tile_filters, shape.k)});
        }
    });
    return result;
}

}  // namespace nnbench
