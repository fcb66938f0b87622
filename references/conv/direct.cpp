#include "references/conv/direct.hpp"

#include <algorithm>
#include <array>

#include <Eigen/Core>

#include "references/conv/patches.hpp"
#include "references/matrix_product.hpp"

namespace nnbench {
namespace {

constexpr Index tile_pixels = 240;
constexpr Index tile_filters = 256;
constexpr Index tile_terms = 128;

/// Some pixels' outputs in some filters.
class ConvTile {
public:
    ConvTile(const ConvShape& shape, const ConvCoverage& coverage, const Tensors& inputs, IndexRange ordinals,
             ConvSums& result)
        : shape_(shape),
          inputs_(inputs),
          w_(inputs.at("w")),
          ordinals_(ordinals),
          pixels_(coverage.pixels(ordinals)),
          patches_(shape, pixels_, inputs.at("x")),
          result_(result) {}

    void compute(IndexRange filters) {
        if (shape_.layout == Layout::last && shape_.groups > 1 && shape_.c == shape_.groups &&
            shape_.k == shape_.groups) {
            compute_depthwise(filters);
            return;
        }
        const Index group_filters = shape_.filters_per_group();
        for (Index first = filters.begin, end = 0; first < filters.end; first = end) {
            end = std::min(filters.end, round_up(first + 1, group_filters));
            compute_in_group(first / group_filters, {first, end});
        }
    }

private:
    /// With channels last its channels are the vectors, and it needs no matrix product.
    void compute_depthwise(IndexRange filters) {
        Eigen::ArrayXd weights(filters.size());
        Eigen::ArrayXXd values(filters.size(), ordinals_.size());
        Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(values.rows(), values.cols());
        Eigen::ArrayXXd squares = sums;
        for (Index tap = 0; tap < shape_.taps(); ++tap) {
            for (Index filter = 0; filter < filters.size(); ++filter)
                weights[filter] = w_[(filters.begin + filter) * shape_.taps() + tap];
            patches_.gather_rows(filters, tap, values.data(), values.rows());
            sums += values.colwise() * weights;
            squares += values.square();
        }
        store(filters, sums.matrix());
        norms().middleRows(filters.begin, filters.size()) = squares.sqrt().cast<float>();
    }

    /// Where it can, it keeps the order of x in the patches, and that of y in the sums.
    void compute_in_group(Index group, IndexRange filters) {
        const bool by_rows = shape_.layout == Layout::last && shape_.channels_per_group() >= 8;
        const Index reduction = shape_.reduction();
        const Index count = ordinals_.size();
        sums_.setZero(by_rows ? filters.size() : count, by_rows ? count : filters.size());
        squares_.setZero(count);
        for (Index done = 0; done < reduction; done += tile_terms) {
            const IndexRange terms{done, std::min(done + tile_terms, reduction)};
            weights_.resize(terms.size(), filters.size());
            for (Index filter = 0; filter < filters.size(); ++filter)
                w_.load((filters.begin + filter) * reduction + done,
                        std::span(&weights_(0, filter), terms.size()));
            by_rows ? add_rows(group, terms) : add_columns(group, terms);
        }
        by_rows ? store(filters, sums_) : store(filters, sums_.transpose());
        // Of the tiles that share a group, only the first writes its norms.
        if (filters.begin % shape_.filters_per_group() == 0)
            norms().row(group) = squares_.sqrt().cast<float>();
    }

    void add_rows(Index group, IndexRange terms) {
        const Index channels = shape_.channels_per_group();
        values_.resize(terms.size(), ordinals_.size());
        for (Index first = terms.begin, end = 0; first < terms.end; first = end) {
            end = std::min(terms.end, round_up(first + 1, channels));
            const Index channel = group * channels + first % channels;
            patches_.gather_rows({channel, channel + end - first}, first / channels,
                                 &values_(first - terms.begin, 0), values_.rows());
        }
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
    const Index filter_tiles = ceil_div(shape.k, tile_filters);
    const Index tiles = ceil_div(coverage.size(), tile_pixels) * filter_tiles;
    // Starting a thread costs more than a few small tiles.
    const Index grain = ceil_div(Index{1} << 12, std::min(shape.k, tile_filters) * shape.reduction());
    parallel_for(tiles, grain, [&](Index begin, Index end) {
        for (Index tile = begin; tile < end; ++tile) {
            const Index pixel = tile / filter_tiles * tile_pixels;
            const Index filter = tile % filter_tiles * tile_filters;
            ConvTile(shape, coverage, inputs, {pixel, std::min(pixel + tile_pixels, coverage.size())}, result)
                .compute({filter, std::min(filter + tile_filters, shape.k)});
        }
    });
    return result;
}

}  // namespace nnbench
