#include "cases/conv/gradients/mirrored_data.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "cases/random_values.hpp"
#include "references/conv/indexing.hpp"

namespace nnbench {
namespace {

constexpr Index mirrored_x = 3;
/// Times 3 it overflows f16, and it has few enough bits for bf16.
constexpr Index mirrored_outlier = 30'720;
constexpr Index mirrored_outliers = 16;

/// Outputs whose taps all lie inside the input form two halves. Each pairs up with the one `half` later.
struct MirrorAxis {
    explicit MirrorAxis(const ConvAxis& axis)
        : in(axis.in), out(axis.out), first(ceil_div(axis.pad, axis.stride)) {
        const Index last_corner = axis.in - 1 + axis.pad - (axis.filter - 1) * axis.dilation;
        const Index end = last_corner < 0 ? 0 : std::min(axis.out, last_corner / axis.stride + 1);
        half = std::max<Index>(end - first, 0) / 2;
        period = half > 0 ? half * axis.stride : axis.in;
    }

    Index in;
    Index out;
    Index first;
    Index half = 0;
    Index period = 0;  ///< Of x.
};

/// `values_at(pixel)` gives a function of the channel, so that the divisions that place a pixel are done
/// once.
void fill_by_pixel(HostTensor& tensor, const ConvIndexing& indexing, const auto& values_at) {
    const Index grain = ceil_div(element_grain, indexing.channels);
    parallel_for(tensor.elements() / indexing.channels, grain, [&](Index begin, Index end) {
        for (Index pixel = begin; pixel < end; ++pixel) {
            const auto value_at = values_at(pixel);
            const Index sample = pixel / indexing.positions;
            const Index position = pixel % indexing.positions;
            for (Index channel = 0; channel < indexing.channels; ++channel)
                tensor.set(indexing.index(sample, channel, position), static_cast<double>(value_at(channel)));
        }
    });
}

class MirroredData {
public:
    MirroredData(const ConvShape& shape, const Capacity& capacity, Noise noise)
        : axes_{MirrorAxis({.in = shape.n, .out = shape.n}), MirrorAxis(shape.axes[0]),
                MirrorAxis(shape.axes[1]), MirrorAxis(shape.axes[2])},
          x_indexing_(ConvIndexing::of_x(shape)),
          dy_indexing_(ConvIndexing::of_y(shape)),
          x_noise_(noise.stream("x")),
          dy_noise_(noise.stream("dy")) {
        const Index pixels = shape.n * shape.out_positions();
        Index unpaired = 1;
        for (const MirrorAxis& axis : axes_) unpaired *= axis.out - 2 * axis.half;
        // What does not cancel gets half of the result's range for single pixels, and half for pairs.
        const Index room = capacity.results.integer_range() / 2;
        single_period_ = ceil_div(unpaired, exact_terms(room, mirrored_x)) | 1;
        adding_period_ = std::max<Index>(ceil_div(pixels, exact_terms(room, 2 * mirrored_x)) | 1, 5);
        outlier_period_ = std::max<Index>(ceil_div(pixels, mirrored_outliers) | 1, 7);
        cancelling_ = std::clamp<Index>(exact_product(capacity.sums.integer_range() / 2, pixels) / mirrored_x,
                                        1, std::min<Index>(capacity.factors.integer_range(), 2048));
    }

    void fill_x(HostTensor& x) const {
        Index keys = 1;
        for (const MirrorAxis& axis : axes_) keys *= axis.period;
        fill_by_pixel(x, x_indexing_, [&](Index pixel) {
            Index key = 0;
            for (int number = 3; number >= 0; pixel /= axes_[number--].in)
                key = key * axes_[number].period + pixel % axes_[number].in % axes_[number].period;
            return [&, key](Index channel) {
                return signed_integer(x_noise_, channel * keys + key, 1, mirrored_x);
            };
        });
    }

    void fill_dy(HostTensor& dy) const {
        fill_by_pixel(dy, dy_indexing_, [&](Index pixel) {
            return [this, pixel, mirror = mirror_of(pixel)](Index filter) -> Index {
                if (mirror.first_pixel)
                    return paired(*mirror.first_pixel, filter, *mirror.first_pixel != pixel);
                return (mirror.ordinal + filter) % single_period_ == 0 ? draw(pixel, filter, 1, 1) : 0;
            };
        });
    }

private:
    struct Mirror {
        std::optional<Index> first_pixel;  ///< Of its pair, if it has one.
        Index ordinal = 0;                 ///< Otherwise, among the single pixels.
    };

    [[nodiscard]] Mirror mirror_of(Index pixel) const {
        Index pitch = axes_[0].out * dy_indexing_.positions;
        Index ordinal = 0;
        for (const MirrorAxis& axis : axes_) {
            pitch /= axis.out;
            const Index at = pixel / pitch % axis.out;
            if (at >= axis.first && at < axis.first + 2 * axis.half)
                return {.first_pixel = at >= axis.first + axis.half ? pixel - axis.half * pitch : pixel};
            ordinal = ordinal * (axis.out - 2 * axis.half) + (at < axis.first ? at : at - 2 * axis.half);
        }
        return {.ordinal = ordinal};
    }

    [[nodiscard]] Index paired(Index first_pixel, Index filter, bool is_second) const {
        if ((first_pixel + filter) % adding_period_ == 0) return draw(first_pixel, filter, 1, 1);
        const Index value = (first_pixel + filter) % outlier_period_ == 1
                                ? draw(first_pixel, filter, mirrored_outlier, mirrored_outlier)
                                : draw(first_pixel, filter, 1, cancelling_);
        return is_second ? -value : value;
    }

    [[nodiscard]] Index draw(Index pixel, Index filter, Index low, Index high) const {
        return signed_integer(dy_noise_, pixel * dy_indexing_.channels + filter, low, high);
    }

    std::array<MirrorAxis, 4> axes_;  ///< The samples come first.
    ConvIndexing x_indexing_;
    ConvIndexing dy_indexing_;
    Noise x_noise_;
    Noise dy_noise_;
    Index single_period_ = 1;
    Index adding_period_ = 1;
    Index outlier_period_ = 1;
    Index cancelling_ = 1;
};

}  // namespace

Tensors mirrored_wgrad_inputs(const Case& problem, const Capacity& capacity, Noise noise) {
    const MirroredData data(ConvShape::of(problem), capacity, noise);
    Tensors inputs = allocate_inputs(problem);
    data.fill_x(inputs.at("x"));
    data.fill_dy(inputs.at("dy"));
    return inputs;
}

}  // namespace nnbench
