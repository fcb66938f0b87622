#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "references/conv/gradients/pixel_sums.hpp"
#include "references/conv/gradients/reference.hpp"
#include "references/conv/indexing.hpp"
#include "references/projection.hpp"
#include "references/rules/contraction.hpp"
#include "references/sampling.hpp"

namespace nnbench {
namespace {

/// A right kernel splits a longer sum. Without a limit, the bound on some million pixels would pass zeros.
constexpr Index most_serial_pixels = Index{1} << 20;

struct ChannelTotal {
    double sum = 0;
    rules::Magnitudes magnitudes;

    void add(const ChannelTotal& part) {
        const rules::Magnitudes& other = part.magnitudes;
        sum += part.sum;
        magnitudes = {.terms = magnitudes.terms + other.terms,
                      .sum = magnitudes.sum + other.sum,
                      .largest = std::max(magnitudes.largest, other.largest),
                      .norm = std::hypot(magnitudes.norm, other.norm),
                      .subnormal_norm = std::hypot(magnitudes.subnormal_norm, other.subnormal_norm)};
    }
};

/// Over all the pixels of each channel of x or dy.
std::vector<ChannelTotal> channel_totals(const HostTensor& tensor, const ConvIndexing& indexing,
                                         const Promise& promise) {
    constexpr Index block = 512;
    const rules::Factor factor(promise, tensor.spec().dtype);
    const Index pixels = tensor.elements() / indexing.channels;
    const Index grain = std::max({ceil_div(pixels, 64), ceil_div(element_grain, indexing.channels), block});
    std::vector parts(ceil_div(pixels, grain), std::vector<ChannelTotal>(indexing.channels));
    parallel_for(pixels, grain, [&](Index begin, Index end) {
        std::vector<Index> offsets;
        std::vector<double> values;
        for (Index first = begin; first < end; first += block) {
            offsets.clear();
            for (Index pixel = first; pixel < std::min(first + block, end); ++pixel)
                offsets.push_back(indexing.index(pixel / indexing.positions, 0, pixel % indexing.positions));
            values.resize(offsets.size());
            for (Index channel = 0; channel < indexing.channels; ++channel) {
                const Index start = indexing.index(0, channel, 0);
                std::ranges::transform(offsets, values.begin(),
                                       [&](Index offset) { return tensor[start + offset]; });
                parts[begin / grain][channel].add(
                    {std::reduce(values.begin(), values.end()), rules::Magnitudes::of(values, factor)});
            }
        }
    });
    for (const auto& part : std::span(parts).subspan(1)) {
        for (Index channel = 0; channel < indexing.channels; ++channel)
            parts.front()[channel].add(part[channel]);
    }
    return std::move(parts.front());
}

ChannelReader channels_of(const ConvShape& shape, const HostTensor& dy) {
    return [&dy, indexing = ConvIndexing::of_y(shape)](
               Index channel, std::span<const ConvCoverage::Pixel> pixels, double* values) {
        for (const auto& pixel : pixels)
            *values++ = dy[indexing.index(pixel.sample, channel, pixel.position)];
    };
}

/// Runs of filters at both ends and at a random place, of about 2^37 FLOPs and 2^24 values each.
std::vector<IndexRange> sample_filters(const Case& problem, const ConvShape& shape, Noise noise) {
    const double affordable = std::min(0x1p37 / problem.flops * static_cast<double>(shape.k),
                                       0x1p24 / static_cast<double>(shape.reduction()));
    const Index run = std::clamp<Index>(static_cast<Index>(affordable), 1, shape.k);
    const Index middle = noise.integer(0, 0, shape.k - run);
    return merge_ranges({{0, run}, {middle, middle + run}, {shape.k - run, shape.k}});
}

/// A weighted sum of a group's filters is the gradient of one filter, whose dy is that sum of the channels.
auto wgrad_projection_check(const ConvShape& shape, const HostTensor& x, const HostTensor& dy, Noise noise) {
    const auto project = [shape, &x, read = channels_of(shape, dy)](std::span<const double> weights) {
        ConvShape narrow = shape;
        narrow.k = shape.groups;
        const auto read_sum = [&](Index group, std::span<const ConvCoverage::Pixel> pixels, double* sums) {
            std::vector<double> values(pixels.size());
            std::fill_n(sums, pixels.size(), 0.0);
            for (Index filter = 0; filter < std::ssize(weights); ++filter) {
                read(group * std::ssize(weights) + filter, pixels, values.data());
                for (std::size_t pixel = 0; pixel < values.size(); ++pixel)
                    sums[pixel] += weights[filter] * values[pixel];
            }
        };
        const PixelSums sums = sum_over_pixels(narrow, x, read_sum, {0, narrow.k}, {0, shape.reduction()});
        return std::vector<double>(sums.values.begin(), sums.values.end());
    };
    const auto element = [shape, &x, read = channels_of(shape, dy)](Index index) {
        const Index filter = index / shape.reduction();
        const Index column = index % shape.reduction();
        return sum_over_pixels(shape, x, read, {filter, filter + 1}, {column, column + 1}).values.front();
    };
    return projection_check({shape.groups, shape.filters_per_group(), shape.reduction()}, noise, project,
                            element);
}

struct WgradBounds {
    ConvShape shape;
    const HostTensor* x = nullptr;
    const HostTensor* dy = nullptr;
    DType dw_dtype{};
    DType dbias_dtype{};
    std::vector<IndexRange> filters;
    std::vector<std::vector<double>> column_norms;  ///< For each range of `filters`, as PixelSums has them.

    [[nodiscard]] Bounds operator()(const Promise& promise, const std::vector<Expected>& outputs) const {
        const auto inputs = channel_totals(*x, ConvIndexing::of_x(shape), promise);
        const auto gradients = channel_totals(*dy, ConvIndexing::of_y(shape), promise);
        Bounds bounds;
        for (const Expected& output : outputs) bounds.emplace_back(output.values.size());

        const ConvIndexing w_indexing = ConvIndexing::of_w(shape);
        const Index reduction = shape.reduction();
        Index rows_before = 0;
        for (std::size_t number = 0; number < filters.size(); rows_before += filters[number++].size()) {
            const IndexRange range = filters[number];
            parallel_for(range.size(), ceil_div(element_grain, reduction), [&](Index begin, Index end) {
                for (Index row = begin; row < end; ++row) {
                    const rules::Magnitudes& gradient = gradients[range.begin + row].magnitudes;
                    const rules::Contraction sum = contraction(promise, gradient);
                    const Index group = (range.begin + row) / shape.filters_per_group();
                    const double* norms =
                        &column_norms[number][(group - range.begin / shape.filters_per_group()) * reduction];
                    for (Index column = 0; column < reduction; ++column) {
                        // A column holds part of a channel, so the channel's other magnitudes are above its
                        // own.
                        rules::Magnitudes input =
                            inputs[group * w_indexing.channels + w_indexing.place(column).channel].magnitudes;
                        input.norm = norms[column];
                        const Index slot = (rows_before + row) * reduction + column;
                        bounds[0][slot] =
                            stored(promise, dw_dtype, sum.dot(outputs[0].values[slot], input, gradient));
                    }
                }
            });
        }
        if (!shape.bias) return bounds;
        for (Index filter = 0; filter < shape.k; ++filter) {
            const auto& [value, gradient] = gradients[filter];
            const auto terms = static_cast<double>(gradient.terms);
            const rules::Magnitudes ones{.sum = terms, .largest = 1, .norm = std::sqrt(terms)};
            bounds[1][filter] =
                stored(promise, dbias_dtype, contraction(promise, gradient).dot(value, ones, gradient));
        }
        return bounds;
    }

private:
    [[nodiscard]] rules::Contraction contraction(const Promise& promise,
                                                 const rules::Magnitudes& gradient) const {
        const Index terms =
            std::min(gradient.terms, most_serial_pixels + gradient.terms / most_serial_pixels);
        return {promise, x->spec().dtype, dy->spec().dtype, terms};
    }

    static float stored(const Promise& promise, DType dtype, const rules::Bounded<>& sum) {
        const NumberFormat format = format_of(dtype);
        return static_cast<float>(
            rules::store(intersection(format, format_of(promise.intermediates)), sum).error);
    }
};

}  // namespace

Reference wgrad_reference(const Case& problem, const Tensors& inputs, Noise noise) {
    const ConvShape shape = ConvShape::of(problem);
    const HostTensor& x = inputs.at("x");
    const HostTensor& dy = inputs.at("dy");
    const auto bounds = std::make_shared<WgradBounds>(
        WgradBounds{.shape = shape,
                    .x = &x,
                    .dy = &dy,
                    .dw_dtype = problem.tensor("dw").dtype,
                    .dbias_dtype = problem.tensor(shape.bias ? "dbias" : "dw").dtype,
                    .filters = is_sampled(problem) ? sample_filters(problem, shape, noise)
                                                   : std::vector{IndexRange{0, shape.k}}});

    Reference reference;
    Expected& dw = reference.outputs.emplace_back(Expected{.tensor = "dw"});
    for (const IndexRange& filters : bounds->filters) {
        PixelSums sums = sum_over_pixels(shape, x, channels_of(shape, dy), filters, {0, shape.reduction()});
        dw.ranges.push_back({filters.begin * shape.reduction(), filters.end * shape.reduction()});
        dw.values.insert(dw.values.end(), sums.values.begin(), sums.values.end());
        bounds->column_norms.push_back(std::move(sums.column_norms));
    }
    if (total_size(bounds->filters) < shape.k)
        dw.find_mismatches = wgrad_projection_check(shape, x, dy, noise.stream("projection"));
    if (shape.bias) {
        Expected& dbias =
            reference.outputs.emplace_back(Expected{.tensor = "dbias", .ranges = {{0, shape.k}}});
        for (const ChannelTotal& total : channel_totals(dy, ConvIndexing::of_y(shape), {}))
            dbias.values.push_back(total.sum);
    }
    reference.bounds = [bounds](const Promise& promise, const std::vector<Expected>& outputs) {
        return (*bounds)(promise, outputs);
    };
    return reference;
}

}  // namespace nnbench
